"""Steps that drop or repeat training rows. Predicting passes over them."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints, rows_by_code
from knnframe.core.checks import number, whole_number
from knnframe.core.errors import KnnframeError, listed
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Levels
from knnframe.core.limits import NEW_CELLS, NEW_ROWS
from knnframe.core.placeholders import Tune, TuningRange, argument
from knnframe.core.selectors import Columns, Table
from knnframe.rcompat.stream import current_stream, seeded
from knnframe.rcompat.weighted_draws import weighted_draw
from knnframe.recipes.columns import level_counts, missing_rows, nothing_to_learn
from knnframe.recipes.step import (
    ANY_KIND,
    USABLE_KINDS,
    AddsSteps,
    FittedAction,
    FittedRowChoice,
    StepAction,
    TrainingTable,
    step_id,
)

_RATIOS = TuningRange((0.8, 1.0, 1.2), ends=(0.8, 1.2))


@dataclass(frozen=True)
class FittedOmitMissing(FittedRowChoice):
    """The rows with no missing value in these columns."""

    columns: tuple[str, ...]

    def rows(self, table: Table, height: int) -> Ints:
        keep = np.ones(height, dtype=bool)
        for name in self.columns:
            keep[missing_rows(table[name])] = False
        return np.flatnonzero(keep)

    def tidy(self) -> dict[str, Any]:
        return {"terms": self.columns}


@dataclass(frozen=True)
class OmitMissing(StepAction):
    name: ClassVar = "naomit"
    words: ClassVar = "Drop the rows with missing values in {}"
    accepts: ClassVar = ANY_KIND
    chooses_rows: ClassVar = True

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return FittedOmitMissing(tuple(series.name for series in columns))


@dataclass(frozen=True)
class FittedSampling(FittedRowChoice):
    """Each class drawn up or down to `target` rows. Missing values count as a last class."""

    column: str
    target: int
    upwards: bool
    seed: int
    # themis passes equal weights, which changes R's draws. Format version 1 drew without them.
    weighted: bool = False

    def rows(self, table: Table, height: int) -> Ints:
        levels = Levels.of(table[self.column])
        count = len(levels) + 1
        classes = rows_by_code(levels.encode(table[self.column]) % count, count)  # -1 goes last
        with seeded(self.seed):
            return np.concatenate([self._drawn(rows) for rows in classes])

    def _drawn(self, rows: Ints) -> Ints:
        count = len(rows)
        if count in (0, self.target):
            return rows
        stream = current_stream()
        size = max(count, self.target) if self.upwards else min(count, self.target)
        if self.weighted:
            return rows[weighted_draw(stream, np.ones(count), size, replace=self.upwards)]
        return rows[stream.indices(count, size) if self.upwards else stream.draw(count, size)]

    def tidy(self) -> dict[str, Any]:
        return {"terms": [self.column]}


def _class_counts(columns: list[pl.Series]) -> Ints:
    """The size of each class that the one chosen column has rows of."""
    if len(columns) != 1:
        found = listed(series.name for series in columns) or "none"
        raise KnnframeError(f"Choose one column of classes, usually the outcome; got {found}.")
    (series,) = columns
    levels = Levels.of(series)
    if any(isinstance(value, float) and not value.is_integer() for value in levels.values):
        raise KnnframeError(
            f"Column {series.name!r} holds measurements, not classes. Choose a column of classes."
        )
    counts = level_counts(series, levels)
    if not counts.any():
        raise nothing_to_learn(series.name)
    return counts[counts > 0]


@dataclass(frozen=True)
class Upsample(StepAction):
    name: ClassVar = "upsample"
    words: ClassVar = "Repeat rows of the rarer classes of {}"
    accepts: ClassVar = USABLE_KINDS
    chooses_rows: ClassVar = True
    adds_rows: ClassVar = True
    over_ratio: float = argument(number, low=0, high=1e9, inclusive=False, tuning=_RATIOS)
    seed: int = argument(whole_number, minimum=0)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        counts = _class_counts(columns)
        target = math.floor(counts.max() * self.over_ratio)
        rows, remedy = target * len(counts), "Lower `over_ratio`, or use step_downsample()."
        NEW_ROWS.check(rows, "Upsampling", remedy)
        NEW_CELLS.check(rows * len(training.table), "Upsampling", remedy)
        return FittedSampling(columns[0].name, target, upwards=True, seed=self.seed, weighted=True)


@dataclass(frozen=True)
class Downsample(StepAction):
    name: ClassVar = "downsample"
    words: ClassVar = "Drop rows of the commoner classes of {}"
    accepts: ClassVar = USABLE_KINDS
    chooses_rows: ClassVar = True
    under_ratio: float = argument(number, low=0, high=1e9, inclusive=False, tuning=_RATIOS)
    seed: int = argument(whole_number, minimum=0)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        target = math.floor(_class_counts(columns).min() * self.under_ratio)
        if not target:
            raise KnnframeError(
                f"An `under_ratio` of {self.under_ratio:g} leaves no rows. Raise it."
            )
        return FittedSampling(columns[0].name, target, upwards=False, seed=self.seed, weighted=True)


def _id_and_seed(name: str, id: str | None, seed: int | None) -> tuple[str, int]:
    """Drawn when the step is added, the seed first, as R's themis draws them."""
    seed = current_stream().index(100_000) + 1 if seed is None else seed
    return step_id(name, id), seed


class RowSteps(AddsSteps):
    """`skip=False` applies a step in `bake` as well, but never in predicting or scoring."""

    @explains_calls
    def step_naomit(self, *columns: Columns, skip: bool = True, id: str | None = None) -> Self:
        """Drop the training rows that have a missing value in any of the columns.

        `skip=False` drops them in `bake` too. Predicting never loses a row, so new rows must
        be complete or imputed.
        """
        return self._add(OmitMissing(), columns, id, skip)

    @explains_calls
    def step_upsample(
        self,
        *columns: Columns,
        over_ratio: float | Tune = 1,
        skip: bool = True,
        seed: int | None = None,
        id: str | None = None,
    ) -> Self:
        """Draw each class's training rows, with replacement, up to `over_ratio` times the largest.

        `seed` is drawn from the stream now, if not given. `skip=False` resamples in `bake`
        too, but never in predicting or scoring.

        Examples:
            >>> data = pl.DataFrame({"x": [1, 2, 3, 4], "y": ["a", "a", "a", "b"]})
            >>> kf.recipe("y ~ x", data).step_upsample("y").prep().bake()["x"].to_list()
            [1, 2, 3, 4, 4, 4]
        """
        id, seed = _id_and_seed(Upsample.name, id, seed)
        return self._add(Upsample.of(over_ratio, seed), columns, id, skip)

    @explains_calls
    def step_downsample(
        self,
        *columns: Columns,
        under_ratio: float | Tune = 1,
        skip: bool = True,
        seed: int | None = None,
        id: str | None = None,
    ) -> Self:
        """Cut each class's training rows at random, down to `under_ratio` times the smallest.

        `seed` and `skip` are as for `step_upsample`.
        """
        id, seed = _id_and_seed(Downsample.name, id, seed)
        return self._add(Downsample.of(under_ratio, seed), columns, id, skip)
