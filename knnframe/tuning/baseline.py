"""Whether a model beats the baseline, for the advice, the report and the command alike.

The baseline is the best constant for the metric, chosen on the training rows: one of the classes,
the mean or a percentile. A metric of probabilities gets the classes' shares.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from knnframe.core.arrays import Array, Floats
from knnframe.core.caching import cached_property
from knnframe.core.errors import KnnframeError, Message, Remedy, collected_warnings, counted, listed
from knnframe.core.frames import column, floats, kind, unusable
from knnframe.models.predictions import Predictions
from knnframe.models.spec import Spec
from knnframe.resampling.split import Split
from knnframe.scoring.metric import Metric, loss_sign, score_arrays
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.tuning.comparison import ROUNDING, Comparison, Performance, Verdict
from knnframe.tuning.scores import Scores, Summary
from knnframe.tuning.selection import metric_position

_PERCENTILES = np.array(sorted(range(101), key=lambda percent: abs(percent - 50))) / 100
_ROWS_TO_SCREEN_BY = 1001
_CELLS_SCREENED = 2_000_000  # of confusion matrices: of very many classes, the commonest are tried
_SHUFFLES = 199
_FEWEST_ROWS_FOR_ADVICE = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class BaselineComparison(Comparison):
    """A model against the best constant for a metric."""

    constant: str  # what the baseline always predicts, in words
    is_fair: bool  # no constant is perfect or undefined, so the metric can tell it from a model

    @property
    def verdict(self) -> Verdict:
        """On a lone split, "better" also takes a permutation test.

        Where a few rows make the difference, the bootstrap cannot see the mistakes that they lack.
        """
        verdict, is_lone = super().verdict, len(self.ours.run.resamples) == 1
        return "tied" if verdict == "better" and is_lone and self._p_value > self.alpha else verdict

    @cached_property
    def _p_value(self) -> float:
        """How often the run's best does as well once the outcomes are shuffled."""
        ours = self.ours
        observed, generator = ours.observed, np.random.default_rng(1)
        shuffled = (
            replace(observed, truth=generator.permutation(observed.truth)) for _ in range(_SHUFFLES)
        )
        own = _losses(ours.metric, observed)[ours.candidate]
        as_good = sum(_losses(ours.metric, one).min() <= own for one in shuffled)
        return float(1 + self.tests * as_good) / (1 + _SHUFFLES)


def against_baseline(
    run: Scores, metric: Metric, candidate: int | None = None, workflows: int = 1
) -> BaselineComparison:
    """A candidate, by default the run's best, which may have been picked among `workflows`."""
    outcome, event = run.scorer.outcome, run.scorer.event
    truth = np.sort(outcome.values[run.training_rows])

    def losses(constants: Array, truth: Array) -> Floats:
        estimate = np.broadcast_to(constants[:, None], (len(constants), len(truth)))
        return _losses(metric, TruthAndPredictions(truth, estimate, None, outcome.levels, event))

    def best_of(constants: Array) -> int:
        """The first constant is the null model's. Only its strongest rival meets all the rows."""
        sample = truth[
            np.linspace(0, len(truth) - 1, min(len(truth), _ROWS_TO_SCREEN_BY), dtype=int)
        ]
        rival = 1 + _first_best(losses(constants[1:], sample)) if len(constants) > 1 else 0
        return rival * _first_best(losses(constants[[0, rival]], truth))

    is_fair = not metric.rewards_a_constant
    predict: Callable[[Split], Predictions] = run.scorer.null_predictions
    if metric.kind == "probability":
        constant = "the classes' shares of the training rows"
    elif outcome.levels is not None:
        commonest = np.argsort(-np.bincount(truth, minlength=outcome.width), kind="stable")
        level = commonest[best_of(commonest[: max(2, _CELLS_SCREENED // outcome.width**2)])]
        constant, predict = f"“{outcome.levels.labels[level]}”", _always(lambda _: level)
        # A constant's recall is perfect, but not its F score.
        if not is_fair and outcome.width == 2:
            perfect = TruthAndPredictions(truth, truth[None], None, outcome.levels, event)
            is_fair = _losses(metric, perfect)[0] < losses(np.array([level]), truth)[0]
    elif best := best_of(np.append(truth.mean(), np.quantile(truth, _PERCENTILES))):
        share = _PERCENTILES[best - 1]
        constant = "the median" if share == 0.5 else f"the {share:.0%} quantile"
        predict = _always(lambda split: np.quantile(outcome.values[split.training_rows], share))
    else:
        constant = "the mean"
    ours, theirs = Performance.of(run, metric, candidate), _rival(run, metric, predict)
    is_fair = is_fair and not math.isnan(ours.score - theirs.score)
    return BaselineComparison(ours, theirs, tests=workflows, constant=constant, is_fair=is_fair)


def against_column(ours: Performance, name: str, workflows: int = 1) -> Comparison:
    """A model against a column of the user's own predictions: classes, or amounts."""
    run, levels = ours.run, ours.run.scorer.outcome.levels
    series = column(run.resamples.data, name, "the data (`baseline`)")
    if kind(series.dtype) == "other":
        raise unusable(series, "as `baseline`")
    values = floats(series) if levels is None else levels.encode(series)
    is_lacking = ~np.isfinite(values) if levels is None else values < 0
    if lacking := int(is_lacking[np.unique(run.resamples.testing_rows)].sum()):
        wanted = "a number" if levels is None else f"one of the classes {listed(levels.values)}"
        raise KnnframeError(
            f"`baseline` needs a prediction, {wanted}, in every held-out row, but {name!r} has "
            f"none in {counted(lacking, 'row')}. Fill them, or drop them before splitting."
        )
    theirs = _rival(run, ours.metric, lambda split: Predictions(values[None, split.testing_rows]))
    return Comparison(ours, theirs, tests=workflows)


def baseline_advice(run: Scores) -> list[str]:
    """Advice if no candidate beats the baseline on the first metric that can tell.

    A clear win on another metric clears it: a rare class may be ranked well and never predicted.
    """
    comparisons = (against_baseline(run, metric) for metric in run.metrics)
    fair = (comparison for comparison in comparisons if comparison.is_fair)
    if (first := next(fair, None)) is None or first.difference > 0:
        return []
    metric = first.ours.metric
    fact = (
        f"No candidate beats the baseline on {metric.name}: the best gets {first.ours.score:.3g}, "
        f"and always predicting {first.constant} gets {first.theirs.score:.3g}. "
    )
    # A metric that is about one class of two weighs the two kinds of mistake differently.
    if run.thresholds is None and (metric.two_classes_only or metric.rewards_a_constant):
        remedy = Remedy(
            "add a kf.tailor() with a tuned threshold. To compare workflows that have one, use "
            "kf.as_workflow_set().",
            command="pass --miss-cost.",
        )
        return [Message(fact, "The likeliest class is not always the best decision: ", remedy)]
    for other in fair:
        std_err = run.summary.std_err[metric_position(run, other.ours.metric), other.ours.candidate]
        if other.difference > 2 * std_err:
            return []
    remedy = Remedy("scale them, or widen the grid.", command="or widen --neighbors.")
    return [Message(fact, "Try other predictors, ", remedy)]


def one_class_advice(run: Scores, candidate: int, spec: Spec) -> list[str]:
    """Advice if the chosen candidate gave all the held-out rows one class, though they differ."""
    outcome = run.scorer.outcome
    [sole, *others] = {fold.sole_classes[candidate] for fold in run.folds}
    if outcome.levels is None or others or sole < 0 or spec.traits.ignores_predictors:
        return []
    truth = outcome.values[run.resamples.testing_rows]
    if len(truth) < _FEWEST_ROWS_FOR_ADVICE or (truth == sole).all():
        return []
    remedy: str = "Try other predictors, or balance the classes."
    if run.thresholds is not None:
        remedy = Remedy(
            "If a metric such as recall chose its threshold, choose by one that counts both kinds "
            "of mistake, such as error_cost or bal_accuracy.",
            command="Check --event and --miss-cost, or try other predictors.",
        )
    elif outcome.width == 2:
        remedy = Remedy(
            "To catch the other class, tune a probability threshold with kf.tailor().",
            command="To catch the other class, name it with --event and pass --miss-cost.",
        )
    label = outcome.levels.labels[sole]
    return [Message(f"This model predicts “{label}” for every held-out row. ", remedy)]


def _losses(metric: Metric, observed: TruthAndPredictions) -> Floats:
    """Each candidate's; infinite where the metric is undefined."""
    with collected_warnings():  # that a constant has no precision, say, is no news to the user
        [scores] = score_arrays([metric], observed)
    return np.where(np.isnan(scores), np.inf, loss_sign(metric) * scores)


def _first_best(losses: Floats) -> int:
    return int(np.isclose(losses, losses.min(), rtol=ROUNDING, atol=0).argmax())


def _always(constant: Callable[[Split], object]) -> Callable[[Split], Predictions]:
    return lambda split: Predictions(np.full((1, split.sizes[1]), constant(split)))


def _rival(run: Scores, metric: Metric, predict: Callable[[Split], Predictions]) -> Performance:
    by_fold, first = run.of_rival(predict, [metric])[:, 0], predict(run.scored_splits[0])
    return Performance(run, metric, 0, Summary.of(by_fold).mean, by_fold, first)
