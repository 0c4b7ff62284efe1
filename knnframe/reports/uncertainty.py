"""How sure a report can be: intervals for the test's scores, and for one model's lead."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.reports.digits import Digits
from knnframe.reports.study import Entrant, Study
from knnframe.scoring.metric import Metric
from knnframe.tuning import selection
from knnframe.tuning.comparison import comparison_table
from knnframe.tuning.results import TuneResults
from knnframe.tuning.score_intervals import differences_from_null
from knnframe.workflows.last_fit import LastFit

_MOST_SAMPLES, _FEWEST_SAMPLES = 1001, 99
_PREDICTIONS_SAMPLED = 20_000_000  # beyond this, a large test set gets fewer samples
_MOST_COMPARED_ON_ONE_SPLIT = 200_000  # predictions, over all candidates


class Interval(NamedTuple):
    """An estimate and its limits, which are NaN where they are not known."""

    estimate: float
    lower: float = math.nan
    upper: float = math.nan

    @property
    def digits(self) -> Digits:
        """As many as its width supports."""
        return Digits.of(self.estimate, (self.upper - self.lower) / 2)

    def limits(self, digits: Digits) -> str:
        """`0.61 to 0.75`, or nothing if there is no width to tell of."""
        return f"{digits(self.lower)} to {digits(self.upper)}" if self.upper > self.lower else ""

    def as_lead(self, metric: Metric) -> "Interval":
        """A difference of scores, signed so that more is better."""
        return self if metric.direction == "maximize" else self.reversed()

    def reversed(self) -> "Interval":
        """The same difference, taken the other way round."""
        return Interval(-self.estimate, -self.upper, -self.lower)


@dataclass(frozen=True)
class FinalScores:
    """A last fit's scores, and its leads over the null model, by metric."""

    scores: dict[str, Interval]
    leads: dict[str, Interval]
    samples: int

    @classmethod
    def of(cls, final: LastFit) -> "FinalScores":
        """From the bootstrap, with a seed of its own so that a page can be made again."""
        scorer, (_, rows) = final.scores.scorer, final.scores.resamples[0].sizes
        affordable = _PREDICTIONS_SAMPLED // max(1, rows * scorer.outcome.width)
        times = max(_FEWEST_SAMPLES, min(_MOST_SAMPLES, affordable))
        scores = _intervals(final.int_pctl(times=times, seed=1), ".metric", ".estimate")
        gaps = _intervals(differences_from_null(final.scores, times), ".metric", ".estimate")
        return cls(scores, {m.name: gaps[m.name].as_lead(m) for m in scorer.metrics.metrics}, times)


def lead_over_null(entrant: Entrant, metric: Metric) -> Interval:
    """How far a run's best candidate is ahead of the null model on the same resamples."""
    run = entrant.results
    assert isinstance(run, TuneResults)
    runs = {"model": run, "null": _null_run(run)}
    return _lead(runs, replace(entrant, id="model"), Entrant("null", runs["null"], 0), metric)


def lead_over_rival(study: Study, rival: Entrant) -> Interval:
    """How far the best workflow is ahead of another, as `compare_models` has it."""
    return _lead(dict(study.runs), study.leaders[0], rival, study.metric)


def resamples_won(one: Entrant, other: Entrant | None, metric: Metric) -> tuple[int, int]:
    """In how many resamples `one` scored better than `other` or the null model, and of how many."""
    scores = one.results.scores
    at = selection.metric_position(scores, metric)
    theirs = (
        np.array([fold.null_scores[at] for fold in scores.folds])
        if other is None
        else other.results.scores.by_fold[:, at, other.position]
    )
    gaps = scores.by_fold[:, at, one.position] - theirs
    wins = gaps > 0 if metric.direction == "maximize" else gaps < 0
    return int(wins.sum()), int((~np.isnan(gaps)).sum())


def _lead(runs: dict[str, TuneResults], one: Entrant, other: Entrant, metric: Metric) -> Interval:
    """With no limits where the test does not hold, or would take too long."""
    untested = Interval(one.score(metric)[0] - other.score(metric)[0]).as_lead(metric)
    scores = one.results.scores
    if len(scores.resamples) == 1:
        candidates = sum(run.scores.candidates.height for run in runs.values())
        predictions = candidates * scores.resamples[0].sizes[1] * scores.scorer.outcome.width
        if predictions > _MOST_COMPARED_ON_ONE_SPLIT:
            return untested
    try:
        gaps = _intervals(comparison_table(runs, metric, 0.05), "wflow_id", "difference")
    except KnnframeError:
        return untested
    if next(iter(gaps)) == one.id:
        return gaps[other.id].as_lead(metric).reversed()
    return gaps[one.id].as_lead(metric)


def _null_run(run: TuneResults) -> TuneResults:
    """The null model's scores, which every run holds, as a run of their own."""
    scores = run.scores
    predictions = None
    if len(scores.resamples) == 1:
        [split] = scores.resamples
        predictions = scores.scorer.null_predictions(split.training_rows, split.testing_rows)
    folds = tuple(
        replace(fold, scores=fold.null_scores[:, None], predictions=predictions)
        for fold in scores.folds
    )
    return replace(run, scores=replace(scores, candidates=scores.candidates[0], folds=folds))


def _intervals(table: pl.DataFrame, key: str, estimate: str) -> dict[str, Interval]:
    numbers = table.select(estimate, ".lower", ".upper").fill_null(math.nan)
    return {name: Interval(*row) for name, row in zip(table[key], numbers.rows(), strict=True)}
