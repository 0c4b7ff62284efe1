"""The step that learns a distance."""

from dataclasses import dataclass
from typing import ClassVar, Self

import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.core.hints import explains_calls
from knnframe.core.limits import NEW_CELLS
from knnframe.core.selectors import Columns
from knnframe.core.threads import single_threaded_blas
from knnframe.recipes.columns import without
from knnframe.recipes.step import ANY_KIND, AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import refuse_clashes
from knnframe.recipes.steps.learned_distance.encoders import refuse_unencodable
from knnframe.recipes.steps.learned_distance.examples import Examples
from knnframe.recipes.steps.learned_distance.learning import learn_distance


@dataclass(frozen=True)
class LearnDistance(StepAction):
    name: ClassVar = "learn_distance"
    words: ClassVar = "Learn a distance from {}"
    accepts: ClassVar = ANY_KIND
    rescales: ClassVar = True
    learns_distance: ClassVar = True

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        if not columns:
            raise KnnframeError("No columns were chosen. Choose kf.all_predictors().")
        for series in columns:
            refuse_unencodable(series)
        examples = Examples.of(*training.outcome())
        with single_threaded_blas():  # the last bits of a product depend on the threads
            learned = learn_distance(columns, examples)
        cells = len(learned.axes()) * len(columns[0])
        NEW_CELLS.check(cells, "The learned distance", "Choose fewer columns, or sample the rows.")
        refuse_clashes(learned.axes(), without(training.table, learned.columns))
        return learned


class DistanceSteps(AddsSteps):
    """The step that replaces columns by coordinates in which near rows have like outcomes."""

    @explains_calls
    def step_learn_distance(self, *columns: Columns, id: str | None = None) -> Self:
        """Learn from the outcome how much each column, and each part of its range, should count.

        It is a whole recipe by itself: it takes numbers, text, Booleans, dates and Arrays, with
        gaps, outliers and unseen levels. The columns are replaced by coordinates for a Euclidean
        distance, so a later scaling step, the kknn engine, another `dist_power` and cosine are
        refused. It has nothing to tune, and draws nothing from the random stream.

        After `prep`, `tidy` gives each column's part of the distance, which `autoplot` draws.

        Args:
            *columns: Usually `kf.all_predictors()`. A predictor that is left out must be scaled
                by another step.
            id: A name for the step; "learn_distance" unless given.

        Examples:
            >>> rec = kf.recipe("Species ~ .", kf.datasets.iris())
            >>> parts = rec.step_learn_distance(kf.all_predictors()).prep().tidy(1)
            >>> parts.filter(pl.col("value") > 0.25)["terms"].to_list()
            ['Petal.Length', 'Petal.Width']
        """
        return self._add(LearnDistance(), columns, LearnDistance.name if id is None else id)
