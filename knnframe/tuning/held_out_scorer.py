"""Scoring predictions for held-out rows, beside the null model."""

from dataclasses import dataclass

import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import collected_warnings
from knnframe.models.null import null_model
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.pipeline.pipeline import Pipeline
from knnframe.scoring.metric_set import MetricSet, MetricsLike, as_metric_set
from knnframe.scoring.shared_classes import EventLevel


@dataclass(frozen=True, eq=False)
class HeldOutScorer:
    """Scores predictions for some rows of one frame, whose whole outcome column it holds."""

    outcome: Outcome
    metrics: MetricSet
    event: int

    @classmethod
    def of(
        cls,
        pipeline: Pipeline,
        data: pl.DataFrame,
        metrics: MetricsLike | None,
        event_level: EventLevel | None,
    ) -> "HeldOutScorer":
        """A scorer for this frame. The classes come from all of it, so every fold has the same."""
        outcome = pipeline.outcome_in(data)
        chosen = as_metric_set(metrics, outcome.levels)
        return cls(
            outcome, chosen, chosen.event_position(outcome.levels, pipeline.event, event_level)
        )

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
