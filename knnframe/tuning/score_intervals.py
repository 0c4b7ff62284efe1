"""How far the scores on one set of held-out rows could be off: bootstrap intervals."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import proportion, whole_number
from knnframe.core.errors import KnnframeError, collected_warnings, warn
from knnframe.core.limits import RESAMPLES
from knnframe.core.threads import check_abandoned
from knnframe.models.predictions import Predictions
from knnframe.rcompat.stream import current_stream, seeded
from knnframe.scoring.metric import Metric, metric_frame, score_arrays
from knnframe.scoring.metric_set import MetricsLike, as_metric_set
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.tuning.scores import Scores


def percentile_intervals(
    scores: Scores, metrics: MetricsLike | None, times: int, alpha: float, seed: int | None
) -> pl.DataFrame:
    """A last fit's metrics as `.estimate`, between their `.lower` and `.upper` limits."""
    scorer, observed = scores.scorer, held_out_predictions(scores)
    chosen = scorer.metrics if metrics is None else as_metric_set(metrics, observed.levels)
    if metrics is not None and (chosen.event, chosen.event_level) != (None, None):
        observed = replace(observed, event=chosen.event_position(observed.levels))
    if chosen.needs_probabilities and observed.probabilities is None:
        raise KnnframeError("This model gives no probabilities. Choose class metrics.")
    samples = _samples(chosen.metrics, observed, times, alpha, seed)[:, 0]
    for metric, values in zip(chosen.metrics, samples, strict=True):
        _advise(metric, values)
    estimates = score_arrays(chosen.metrics, observed)[:, 0]
    return _table(chosen.metrics, observed, estimates, samples, alpha)


def differences_from_null(
    scores: Scores, times: int = 1001, alpha: float = 0.05, seed: int | None = 1
) -> pl.DataFrame:
    """As `percentile_intervals`, for each metric less the null model's on the same rows."""
    [split], [fold], metrics = scores.resamples, scores.folds, scores.scorer.metrics.metrics
    null = scores.scorer.null_predictions(split.training_rows, split.testing_rows)
    assert fold.predictions is not None
    both = Predictions.in_order([([0], fold.predictions), ([1], null)])
    observed = held_out_predictions(scores, both)
    samples = _samples(metrics, observed, times, alpha, seed)
    estimates = fold.scores[:, 0] - fold.null_scores
    return _table(metrics, observed, estimates, samples[:, 0] - samples[:, 1], alpha)


def held_out_predictions(scores: Scores, answers: Predictions | None = None) -> TruthAndPredictions:
    """The truth of a run's only split, with its saved predictions or else with `answers`."""
    [split], [fold], outcome = scores.resamples, scores.folds, scores.scorer.outcome
    answers = answers or fold.predictions
    assert answers is not None
    truth, event = outcome.values[split.testing_rows], scores.scorer.event
    return TruthAndPredictions(
        truth, answers.estimate, answers.probabilities, outcome.levels, event
    )


def bootstrap_scores(
    metrics: Sequence[Metric], observed: TruthAndPredictions, times: int
) -> Floats:
    """(metrics, candidates, times); NaN where undefined. All candidates get the same samples."""
    generator, rows = np.random.default_rng(current_stream().index(2**31 - 1)), len(observed.truth)
    values = np.empty((len(metrics), observed.candidates, times))
    with collected_warnings():  # what is undefined in a sample says nothing of the rows themselves
        for sample in range(times):
            check_abandoned()
            drawn = observed.of_rows(generator.integers(rows, size=rows))
            values[..., sample] = score_arrays(metrics, drawn)
    return values


def _samples(
    metrics: Sequence[Metric],
    observed: TruthAndPredictions,
    times: int,
    alpha: float,
    seed: int | None,
) -> Floats:
    times, alpha = whole_number(times, "times"), proportion(alpha, "alpha")
    RESAMPLES.check(times, "`times`", "A few thousand are enough.")
    if (times + 1) * alpha < 2:
        raise KnnframeError(
            f"With alpha={alpha:g}, none of {times:,} samples would fall outside the interval. "
            f"Raise `times` to at least {math.ceil(2 / alpha):,}, and best to 1,000 or more."
        )
    with seeded(seed):
        return bootstrap_scores(metrics, observed, times)


def _advise(metric: Metric, values: Floats) -> None:
    defined = values[~np.isnan(values)]
    if 0 < len(defined) < len(values):
        warn(
            f"{metric.name} is undefined in {len(values) - len(defined):,} of {len(values):,} "
            "bootstrap samples, which its interval leaves out. It needs more testing rows."
        )
    if len(defined) and np.ptp(defined) == 0:
        warn(
            f"{metric.name} is {defined[0]:g} in every bootstrap sample, so its interval has no "
            "width. The bootstrap cannot show mistakes of a kind that these rows do not have."
        )


def _table(
    metrics: Sequence[Metric],
    observed: TruthAndPredictions,
    estimates: Floats,
    samples: Floats,
    alpha: float,
) -> pl.DataFrame:
    limits = np.full((len(metrics), 2), np.nan)
    for position, values in enumerate(samples):
        defined = values[~np.isnan(values)]
        if len(defined) and not np.isnan(estimates[position]):
            limits[position] = np.quantile(defined, [alpha / 2, 1 - alpha / 2], method="weibull")
    lower, upper = (
        pl.Series(name, values, nan_to_null=True)
        for name, values in zip((".lower", ".upper"), limits.T, strict=True)
    )
    table = metric_frame(metrics, estimates[:, None], observed.levels)
    return table.select(".metric", ".estimator", lower, ".estimate", upper)
