"""The three kinds of metric, which differ in what they give their kernel."""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Array, Floats
from knnframe.core.errors import Remedy, warn
from knnframe.core.levels import Levels
from knnframe.scoring.averages import Counts, class_average, class_weights
from knnframe.scoring.metric import Metric, estimator_for
from knnframe.scoring.observed import TruthAndPredictions


@dataclass(frozen=True, repr=False)
class ClassMetric(Metric):
    """A metric of predicted classes, computed from confusion counts."""

    skips_undefined: bool = True  # whether an average leaves out classes that have no value

    kind = "class"
    _data_parameters = 1

    def _values(self, observed: TruthAndPredictions) -> Floats:
        return score_tables(self, observed.tables, observed.levels, observed.event)

    def _of_counts(self, counts: list[Floats]) -> Floats:
        return self._apply(counts[0].shape, lambda at: (Counts(*(c[at] for c in counts)),))


def score_tables(metric: ClassMetric, tables: Array, levels: Levels | None, event: int) -> Floats:
    """One value for each of the (candidates, predicted, true) tables."""
    tables = tables.astype(np.float64)
    if not metric.averages:
        return metric._apply(tables.shape[:1], lambda at: (tables[at],), event=event)
    counts, estimator = Counts.of(tables), estimator_for(metric, levels)
    if estimator == "binary":
        return metric._of_counts([count[:, event] for count in counts])
    if estimator == "micro":
        return metric._of_counts([count.sum(axis=-1) for count in counts])
    values = metric._of_counts(list(counts))
    weights = class_weights(counts.tp + counts.fn, estimator)
    if metric.skips_undefined and not np.isfinite(values[weights > 0]).all():
        weights[~np.isfinite(values)] = 0
        warn(
            f"{metric.name} is undefined for a class when {metric.undefined}. "
            f"Such classes were left out of its {estimator} average",
            Remedy("; kf.conf_mat() shows them"),
            ".",
        )
    return class_average(values, weights)


class ProbabilityMetric(Metric):
    """A metric of predicted probabilities."""

    kind = "probability"

    def _values(self, observed: TruthAndPredictions) -> Floats:
        scores = observed.scores if self.any_scores else observed.probabilities
        assert scores is not None
        return self._apply(
            scores.shape[:1],
            lambda at: (_read_only(observed.truth), _read_only(scores[at])),
            event=observed.event,
            estimator=estimator_for(self, observed.levels),
        )


class NumericMetric(Metric):
    """A metric of a regression's predictions."""

    kind = "numeric"

    def _values(self, observed: TruthAndPredictions) -> Floats:
        estimate = observed.estimate
        assert estimate is not None
        return self._apply(
            estimate.shape[:1], lambda at: (_read_only(observed.truth), _read_only(estimate[at]))
        )


def _read_only(values: Array) -> Array:
    """A view that a kernel cannot change, since the next metric reads the same numbers."""
    view = values.view()
    view.flags.writeable = False
    return view
