"""Whether a model beats the baseline, for a run's advice and its report alike."""

import math
from dataclasses import dataclass

import numpy as np

from knnframe.core.errors import Message, Remedy
from knnframe.models.predictions import Predictions
from knnframe.rcompat.stream import seeded
from knnframe.scoring.metric import Metric
from knnframe.tuning.comparison import Comparison, Performance
from knnframe.tuning.score_intervals import Interval, bootstrap_scores, held_out_predictions
from knnframe.tuning.scores import Scores
from knnframe.tuning.selection import metric_position


def against_baseline(run: Scores, metric: Metric, candidate: int | None = None) -> Comparison:
    """A candidate against the baseline: by default, the run's best by this metric."""
    at = metric_position(run, metric)
    by_fold = np.array([[fold.null_scores[at]] for fold in run.folds])
    predictions = _baseline_predictions(run) if len(run.resamples) == 1 else None
    baseline = Performance(run, metric, 0, run.null_summary.mean[at], by_fold, predictions)
    return Comparison(Performance.of(run, metric, candidate), baseline)


def fair_comparisons(run: Scores, candidate: int | None = None) -> dict[str, Comparison]:
    """`against_baseline` by each metric that can tell a model from a constant, by its name."""
    metrics = (metric for metric in run.scorer.metrics.metrics if not metric.rewards_a_constant)
    comparisons = {metric.name: against_baseline(run, metric, candidate) for metric in metrics}
    return {name: one for name, one in comparisons.items() if not math.isnan(one.difference)}


def baseline_advice(run: Scores) -> list[str]:
    """Advice if no candidate beats the baseline on the first metric that can tell.

    A clear win on another metric clears it: a rare class may be ranked well and never predicted.
    """
    if not (comparisons := list(fair_comparisons(run).values())):
        return []
    first, *others = comparisons
    if first.difference > 1e-12 * abs(first.theirs.score):
        return []
    for other in others:
        std_err = run.summary.std_err[metric_position(run, other.ours.metric), other.ours.candidate]
        if other.difference > 2 * std_err:
            return []
    return [
        Message(
            f"No candidate beats the null model, which always predicts {run.scorer.null_guess}: "
            f"the best {first.ours.metric.name} is {first.ours.score:.3g}, against its "
            f"{first.theirs.score:.3g}. Try other predictors, ",
            Remedy("scale them, or widen the grid.", command="or widen --neighbors."),
        )
    ]


@dataclass(frozen=True)
class FinalScores:
    """A last fit's scores and its leads over the baseline, by metric, with 95% limits."""

    scores: dict[str, Interval]
    leads: dict[str, Interval]
    samples: int

    @classmethod
    def of(cls, run: Scores, samples: int = 1001, seed: int = 1) -> "FinalScores":
        """From one paired bootstrap, whose samples are those of `int_pctl` with this seed."""
        [fold], metrics = run.folds, run.scorer.metrics.metrics
        assert fold.predictions is not None
        both = Predictions.in_order([([0], fold.predictions), ([1], _baseline_predictions(run))])
        with seeded(seed):
            replicates = bootstrap_scores(metrics, held_out_predictions(run, both), samples)
        scores, leads = {}, {}
        for metric, (ours, theirs) in zip(metrics, replicates, strict=True):
            observed = against_baseline(run, metric)
            scores[metric.name] = Interval.percentile(observed.ours.score, ours)
            difference = observed.ours.score - observed.theirs.score
            leads[metric.name] = Interval.percentile(difference, ours - theirs).oriented(metric)
        return cls(scores, leads, samples)


def _baseline_predictions(run: Scores) -> Predictions:
    [split] = run.resamples
    return run.scorer.null_predictions(split.training_rows, split.testing_rows)
