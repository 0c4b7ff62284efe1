"""Scoring predictions for held-out rows, beside the null model."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import KnnframeError, listed
from knnframe.core.levels import Level
from knnframe.models.null import null_model
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.pipeline.pipeline import Pipeline
from knnframe.pipeline.positive_class import event_or_own, named_class
from knnframe.resampling.split import Split
from knnframe.scoring.metric import score_arrays
from knnframe.scoring.metric_set import MetricSet, MetricsLike, as_metric_set
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.scoring.shared_classes import EventLevel, event_position


@dataclass(frozen=True, eq=False)
class HeldOutScorer:
    """Scores predictions for some rows of one frame, whose whole outcome column it holds."""

    outcome: Outcome
    metrics: MetricSet
    event: int  # the positive class's position
    named_event: Level | None = None  # that class, if the results carry it
    is_event_chosen: bool = False  # by name or by position

    @classmethod
    def of(
        cls,
        pipeline: Pipeline,
        data: pl.DataFrame,
        metrics: MetricsLike | None,
        event: Level | None,
        event_level: EventLevel | None,
    ) -> "HeldOutScorer":
        """A scorer for this frame. The classes come from all of it, so every fold has the same."""
        outcome = pipeline.outcome_in(data)
        levels, chosen = outcome.levels, as_metric_set(metrics, outcome.levels)
        own = named_class(levels, pipeline.event)
        if event is None and event_level is None:
            event, event_level = chosen.event, chosen.event_level
        position = event_position(levels, event_or_own(own, event, event_level), event_level)
        # A threshold means nothing without its class, so even one chosen by position is carried.
        has_threshold = pipeline.tailor.threshold is not None
        is_carried = own is not None or event is not None or (has_threshold and event_level)
        named = levels.values[position] if levels and is_carried else None
        if has_threshold and own is not None and named != own:
            raise KnnframeError(
                f"The workflow's threshold is for {own!r}, but this call makes {named!r} the "
                "positive class. Leave out `event` and `event_level`, or change set_event()."
            )
        return cls(outcome, chosen, position, named, named is not None or event_level is not None)

    def observed(self, predictions: Predictions, rows: Ints) -> TruthAndPredictions:
        """The predictions beside the truth of their rows."""
        truth, levels = self.outcome.values.take(rows), self.outcome.levels
        return TruthAndPredictions(
            truth, predictions.estimate, predictions.probabilities, levels, self.event
        )

    def score(self, predictions: Predictions, rows: Ints) -> Floats:
        """(metrics, candidates); NaN, with a warning, where a metric is undefined."""
        if not self.metrics.needs_probabilities:
            predictions = Predictions(predictions.estimate)
        elif predictions.probabilities is None:
            names = [metric.name for metric in self.metrics.metrics if metric.kind == "probability"]
            raise KnnframeError(
                f"This model gives no probabilities, which {listed(names)} would need. "
                "Choose class metrics, as in metrics=kf.metric_set(kf.accuracy)."
            )
        return score_arrays(self.metrics.metrics, self.observed(predictions, rows))

    def score_shared(self, predictions: Predictions, model: Ints, rows: Ints) -> Floats:
        """`score` for candidates with their own classes, but the probabilities of their `model`."""
        of_classes = [metric for metric in self.metrics.metrics if metric.kind == "class"]
        others = MetricSet(self.metrics.metrics[len(of_classes) :])  # class metrics come first
        first = np.unique(model, return_index=True)[1]
        of_models = replace(predictions, estimate=predictions.estimate[first])
        by_class = score_arrays(of_classes, self.observed(Predictions(predictions.estimate), rows))
        return np.vstack([by_class, replace(self, metrics=others).score(of_models, rows)[:, model]])

    def null_predictions(self, split: Split) -> Predictions:
        """The commonest class of the training rows, or their mean, for each testing row."""
        training, testing = (pl.DataFrame(height=rows) for rows in split.sizes)
        model = null_model().train(training, self.outcome.of_rows(split.training_rows))
        return model.predict(testing)


def check_test_classes(outcome: Outcome, split: Split) -> list[str]:
    """Advice if only the testing rows have some class. A third one, beside two, is refused.

    Folds of the training rows are then scored as two classes, and the test would be as three.
    An Enum has the same classes throughout, as R's factors do.
    """
    if outcome.levels is None:
        return []
    learned = np.unique(outcome.values[split.training_rows])
    unlearned = np.setdiff1d(outcome.values[split.testing_rows], learned)
    if not len(unlearned):
        return []
    labels = listed(outcome.levels.values[position] for position in unlearned)
    problem = f"Only the test rows have {labels} in {outcome.name!r}, which no model can then learn"
    remedy = "Correct the label if it is a mistake, or drop those rows before splitting."
    if len(learned) == 2 and not isinstance(split.data.schema[outcome.name], pl.Enum):
        raise KnnframeError(f"{problem}; the training rows have two classes. {remedy}")
    return [f"{problem}, and which lowers scores that average over the classes. {remedy}"]
