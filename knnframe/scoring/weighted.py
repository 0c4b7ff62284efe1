"""The built-in metrics for many bootstrap samples at once, without copying any rows.

A sample is told by its `counts`: how often each bundle of rows was drawn. They are shaped
(bundles, samples). Each form does once whatever the samples share, and returns a function of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.scoring import numeric_metrics, probability_metrics
from knnframe.scoring.averages import class_average, class_weights
from knnframe.scoring.metric import Kernel, Metric, estimator_for
from knnframe.scoring.metric_kinds import ClassMetric, score_tables
from knnframe.scoring.observed import TruthAndPredictions

OfCounts: TypeAlias = Callable[[Floats], Floats]

_MOST_RANKED_CLASSES = 20
_CANCELLATION = 1e-12  # a variance this much smaller than the mean square is rounding error


@dataclass(frozen=True, eq=False)
class BundledRows:
    """One candidate's predictions, with the bundle that each row is drawn in."""

    observed: TruthAndPredictions
    bundle: Ints

    def means(self, *terms: Array) -> OfCounts:
        """Each term's mean over the rows drawn: (terms, samples)."""
        sums = np.array([np.bincount(self.bundle, term) for term in terms])
        sizes = np.bincount(self.bundle).astype(float)
        # `einsum` adds in one order, whatever the number of threads.
        return lambda counts: (
            np.einsum("tb,bs->ts", sums, counts) / np.einsum("b,bs->s", sizes, counts)
        )

    def tallies(self, bins: Ints, count: int) -> OfCounts:
        """How many of the rows drawn are in each bin: (count, samples)."""
        from scipy.sparse import csr_array  # slow to import

        shape = (count, int(self.bundle.max()) + 1)
        members = csr_array((np.ones(len(bins)), (bins, self.bundle)), shape)
        return lambda counts: np.asarray(members @ counts)


def weighted_form(metric: Metric, rows: BundledRows) -> OfCounts | None:
    """The metric's value in each sample. None if it can only be had by scoring copies of rows."""
    if isinstance(metric, ClassMetric):
        return _of_tables(metric, rows)
    if metric.any_scores and rows.observed.classes > _MOST_RANKED_CLASSES:
        return None
    form = _FORMS.get(metric.kernel)
    return None if form is None or metric.options else form(metric, rows)


def _of_tables(metric: ClassMetric, rows: BundledRows) -> OfCounts:
    observed, size = rows.observed, rows.observed.classes
    assert observed.estimate is not None
    cells = rows.tallies(observed.estimate[0].astype(np.intp) * size + observed.truth, size**2)
    return lambda counts: score_tables(
        metric, cells(counts).T.reshape(-1, size, size), observed.levels, observed.event
    )


def _amounts(rows: BundledRows) -> tuple[Floats, Floats]:
    assert rows.observed.estimate is not None
    return rows.observed.truth, rows.observed.estimate[0]


def _mean_error(error: Callable[[Floats, Floats], Floats], power: float = 1) -> "_Form":
    def form(_: Metric, rows: BundledRows) -> OfCounts:
        means = rows.means(error(*_amounts(rows)))
        return lambda counts: means(counts)[0] ** power

    return form


def _r_squared(_: Metric, rows: BundledRows, *, traditional: bool) -> OfCounts:
    truth, estimate = _amounts(rows)
    y, guess = truth - truth.mean(), estimate - estimate.mean()
    means = rows.means(y, y**2, guess, guess**2, y * guess, (truth - estimate) ** 2)

    def variance(mean: Floats, square: Floats) -> Floats:
        return np.where(square - mean**2 > _CANCELLATION * square, square - mean**2, np.nan)

    def values(counts: Floats) -> Floats:
        y, y_squared, guess, guess_squared, product, squared_error = means(counts)
        if traditional:
            return np.asarray(1 - squared_error / variance(y, y_squared))
        covariance = product - y * guess
        slopes = covariance / variance(y, y_squared), covariance / variance(guess, guess_squared)
        return np.asarray(np.minimum(np.multiply(*slopes), 1))

    return values


def _brier(_: Metric, rows: BundledRows) -> OfCounts:
    observed = rows.observed
    assert observed.probabilities is not None
    is_true = observed.truth == np.arange(observed.classes)[:, None]
    errors = (observed.probabilities[0] - is_true) ** 2
    means = rows.means(errors[observed.event] if len(errors) <= 2 else errors.sum(axis=0) / 2)
    return lambda counts: means(counts)[0]


def _log_loss(_: Metric, rows: BundledRows) -> OfCounts:
    truth, probabilities = rows.observed.truth, rows.observed.probabilities
    assert probabilities is not None
    means = rows.means(probability_metrics.log_loss(probabilities[0, truth, np.arange(len(truth))]))
    return lambda counts: means(counts)[0]


def _by_falling_score(rows: BundledRows, column: int, labels: Ints, merged: Array) -> OfCounts:
    """The rows drawn at each step down a class's scores: (steps, labels, samples).

    `merged` says for each label whether a run of scores that it has to itself may be one step.
    """
    _, rank = np.unique(-rows.observed.scores[0, column], return_inverse=True)
    some_label = np.empty(rank.max() + 1, np.intp)
    some_label[rank] = labels
    is_pure = (np.bincount(rank, labels != some_label[rank]) == 0) & merged[some_label]
    continues = is_pure[1:] & is_pure[:-1] & (some_label[1:] == some_label[:-1])
    step = np.concatenate([[0], np.cumsum(~continues)])
    steps = int(step[-1]) + 1
    tallies = rows.tallies(step[rank] * len(merged) + labels, steps * len(merged))
    return lambda counts: tallies(counts).reshape(steps, len(merged), -1)


def _ranked_classes(metric: Metric, observed: TruthAndPredictions) -> tuple[str, list[int]]:
    estimator = estimator_for(metric, observed.levels)
    return estimator, [observed.event] if estimator == "binary" else list(range(observed.classes))


def _roc_area(metric: Metric, rows: BundledRows) -> OfCounts:
    truth, classes = rows.observed.truth, rows.observed.classes
    estimator, ranked = _ranked_classes(metric, rows.observed)
    class_sizes = rows.tallies(truth, classes)
    lines = [_by_falling_score(rows, c, truth, np.ones(classes, bool)) for c in ranked]

    def values(counts: Floats) -> Floats:
        sizes = class_sizes(counts).T
        wins = np.empty((len(sizes), len(ranked), classes))
        for position, (positive, line) in enumerate(zip(ranked, lines, strict=True)):
            drawn = line(counts)
            above = drawn[:, positive].cumsum(axis=0) - drawn[:, positive] / 2
            wins[:, position] = np.einsum("ts,tcs->sc", above, drawn)
        is_rival = np.not_equal.outer(ranked, range(classes))
        wins, pairs = wins * is_rival, sizes[:, ranked, None] * sizes[:, None] * is_rival
        if estimator == "hand_till":
            areas = (wins / pairs).reshape(len(sizes), -1)
            return class_average(areas, np.isfinite(areas).astype(float))
        areas = wins.sum(axis=-1) / pairs.sum(axis=-1)
        return class_average(areas, class_weights(sizes[:, ranked], estimator))

    return values


def _precision_area(metric: Metric, rows: BundledRows, *, trapezoids: bool) -> OfCounts:
    estimator, ranked = _ranked_classes(metric, rows.observed)
    lines = [
        _by_falling_score(rows, c, (rows.observed.truth != c) + 0, np.array([False, True]))
        for c in ranked
    ]

    def values(counts: Floats) -> Floats:
        sums, sizes = np.empty((2, counts.shape[1], len(ranked)))
        for position, line in enumerate(lines):
            drawn = line(counts)
            found, false_alarms = drawn.cumsum(axis=0).swapaxes(0, 1)
            called = found + false_alarms
            height = np.divide(found, called, out=np.ones(called.shape), where=called > 0)
            if trapezoids:
                height = (height + np.vstack([np.ones_like(height[0]), height[:-1]])) / 2
            sums[:, position] = np.einsum("ts,ts->s", drawn[:, 0], height)
            sizes[:, position] = found[-1]
        return class_average(sums / sizes, class_weights(sizes, estimator))

    return values


_Form: TypeAlias = Callable[[Metric, BundledRows], OfCounts]
_FORMS: dict[Kernel, _Form] = {
    numeric_metrics.rmse.kernel: _mean_error(lambda y, guess: (y - guess) ** 2, power=0.5),
    numeric_metrics.mae.kernel: _mean_error(lambda y, guess: abs(y - guess)),
    numeric_metrics.mape.kernel: _mean_error(lambda y, guess: 100 * abs((y - guess) / y)),
    numeric_metrics.rsq.kernel: partial(_r_squared, traditional=False),
    numeric_metrics.rsq_trad.kernel: partial(_r_squared, traditional=True),
    probability_metrics.brier_class.kernel: _brier,
    probability_metrics.mn_log_loss.kernel: _log_loss,
    probability_metrics.roc_auc.kernel: _roc_area,
    probability_metrics.pr_auc.kernel: partial(_precision_area, trapezoids=True),
    probability_metrics.average_precision.kernel: partial(_precision_area, trapezoids=False),
}
