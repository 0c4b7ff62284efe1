"""The work of one resample: learn each recipe, predict with each candidate, and score."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.threads import check_abandoned
from knnframe.models.null import null_model
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.pipeline.advice import Advice
from knnframe.rcompat.stream import private_stream
from knnframe.resampling.split import Split
from knnframe.scoring.metric_set import MetricSet
from knnframe.tuning.candidates import Candidates


@dataclass(frozen=True, eq=False)
class HeldOutScorer:
    """Scores predictions for some rows of one frame, whose whole outcome column it holds."""

    outcome: Outcome
    metrics: MetricSet
    event: int

    def score(self, predictions: Predictions, rows: Ints) -> Floats:
        """(metrics, candidates)."""
        truth, levels = self.outcome.values.take(rows), self.outcome.levels
        return self.metrics.score(
            truth, predictions.estimate, predictions.probabilities, levels, self.event
        )

    @property
    def null_guess(self) -> str:
        """What the null model always predicts, in words."""
        return "the mean" if self.outcome.levels is None else "the commonest class"

    def null_scores(self, training_rows: Ints, testing_rows: Ints) -> Floats:
        """(metrics,): what always predicting the commonest class, or the mean, would score."""
        model = null_model().train(_no_columns(training_rows), self.outcome.of_rows(training_rows))
        # Some metrics are undefined for a constant prediction. That is no news to the user.
        with collected_warnings():
            return self.score(model.predict(_no_columns(testing_rows)), testing_rows)[:, 0]


def _no_columns(rows: Ints) -> pl.DataFrame:
    return pl.DataFrame(height=len(rows))


@dataclass(frozen=True, eq=False)
class FoldResult:
    """What one resample gives back."""

    scores: Floats  # (metrics, candidates); NaN where undefined
    null_scores: Floats  # (metrics,)
    predictions: Predictions | None
    warnings: tuple[str, ...]
    advice: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """What all the resamples of a run have in common."""

    candidates: Candidates
    scorer: HeldOutScorer
    advice: Advice
    save_pred: bool
    stream_key: int

    def run(self, number: int, split: Split) -> FoldResult:
        """Score every candidate on one split, with a random stream of the split's own."""
        try:
            with private_stream(self.stream_key, number):
                return self._run(split, wants_advice=number == 0)
        except KnnframeError as error:
            where = " ".join(split.ids.values())
            raise KnnframeError(f"In {where}: {self.advice.added_to(error)}") from None

    def _run(self, split: Split, wants_advice: bool) -> FoldResult:
        training_rows, testing_rows = split.training_rows, split.testing_rows
        training, testing = split.data[training_rows], split.data[testing_rows]
        scores = np.empty((len(self.scorer.metrics.metrics), len(self.candidates)))
        kept: list[tuple[list[int], Predictions]] = []
        advice: tuple[str, ...] = ()
        first = 0
        with collected_warnings() as warnings:
            for group in self.candidates.groups:
                prepared = group.recipe.prep(training)
                predictors = prepared.training_predictors
                outcome = self.scorer.outcome.of_rows(training_rows[prepared.training_rows])
                new = prepared.bake_predictors(testing)
                spec = group.specs[0]
                if wants_advice and first == 0:
                    advice = self.advice.on(prepared, spec, warnings)
                for block, answers in spec.predict_candidates(
                    group.specs, predictors, outcome, new
                ):
                    check_abandoned()
                    positions = [first + position for position in block]
                    scores[:, positions] = self.scorer.score(answers, testing_rows)
                    if self.save_pred:
                        kept.append((positions, answers))
                first += len(group.specs)
        null_scores = self.scorer.null_scores(training_rows, testing_rows)
        predictions = Predictions.in_order(kept) if self.save_pred else None
        return FoldResult(scores, null_scores, predictions, tuple(warnings), advice)
