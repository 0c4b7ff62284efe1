"""How far the scores on one set of held-out rows could be off: bootstrap intervals."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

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


class Interval(NamedTuple):
    """An estimate and its limits, which are NaN where they are not known."""

    estimate: float
    lower: float = math.nan
    upper: float = math.nan

    @classmethod
    def percentile(cls, estimate: float, replicates: Floats, alpha: float = 0.05) -> "Interval":
        """The percentile interval of the bootstrap replicates that are defined."""
        defined = replicates[~np.isnan(replicates)]
        if math.isnan(estimate) or not len(defined):
            return cls(estimate)
        return cls(estimate, *np.quantile(defined, [alpha / 2, 1 - alpha / 2], method="weibull"))

    @property
    def verdict(self) -> Literal["better", "worse", "tied"] | None:
        """What it says, as one model's lead over another. None if it has no limits."""
        if math.isnan(self.lower):
            return None
        return "better" if self.lower > 0 else "worse" if self.upper < 0 else "tied"

    def reversed(self) -> "Interval":
        """The same difference, taken the other way round."""
        return Interval(-self.estimate, -self.upper, -self.lower)

    def oriented(self, metric: Metric) -> "Interval":
        """A difference of scores as a lead, of which more is better; or a lead as a difference."""
        return self if metric.direction == "maximize" else self.reversed()


def percentile_intervals(
    scores: Scores, metrics: MetricsLike | None, times: int, alpha: float, seed: int | None
) -> pl.DataFrame:
    """A last fit's metrics as `.estimate`, between their `.lower` and `.upper` limits."""
    scorer, observed = scores.scorer, held_out_predictions(scores, scores.folds[0].predictions)
    chosen = scorer.metrics if metrics is None else as_metric_set(metrics, observed.levels)
    if metrics is not None and (chosen.event, chosen.event_level) != (None, None):
        observed = replace(observed, event=chosen.event_position(observed.levels))
    if chosen.needs_probabilities and observed.probabilities is None:
        raise KnnframeError("This model gives no probabilities. Choose class metrics.")
    times, alpha = whole_number(times, "times"), proportion(alpha, "alpha")
    RESAMPLES.check(times, "`times`", "A few thousand are enough.")
    if (times + 1) * alpha < 2:
        raise KnnframeError(
            f"With alpha={alpha:g}, none of {times:,} samples would fall outside the interval. "
            f"Raise `times` to at least {math.ceil(2 / alpha):,}, and best to 1,000 or more."
        )
    with seeded(seed):
        replicates = bootstrap_scores(chosen.metrics, observed, times)[:, 0]
    estimates, limits = score_arrays(chosen.metrics, observed), []
    for metric, [estimate], values in zip(chosen.metrics, estimates, replicates, strict=True):
        _warn_if_unreliable(metric, values)
        limits.append(Interval.percentile(estimate, values, alpha)[1:])
    lower, upper = pl.DataFrame(limits, [".lower", ".upper"], orient="row").fill_nan(None)
    table = metric_frame(chosen.metrics, estimates, observed.levels)
    return table.select(".metric", ".estimator", lower, ".estimate", upper)


def held_out_predictions(scores: Scores, predictions: Predictions | None) -> TruthAndPredictions:
    """The truth of a run's only split, with some predictions for its rows."""
    assert predictions is not None
    return scores.scorer.observed(predictions, scores.resamples.testing_rows)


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


def _warn_if_unreliable(metric: Metric, values: Floats) -> None:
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
