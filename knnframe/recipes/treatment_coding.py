"""R's treatment coding: predictors as the numbers that a model formula makes of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.array_columns import widened
from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import Remedy
from knnframe.core.frames import columns, is_array, kind, numbers, unnamed
from knnframe.core.levels import Levels
from knnframe.core.selectors import Table
from knnframe.recipes.columns import level_codes, refuse_array_gaps, refuse_incomplete
from knnframe.recipes.step_checks import refuse_too_many

_FEWER_LEVELS = Remedy(
    "If it is an ID, leave it out; otherwise pool its rare values with step_other().",
    command="Leave it out of the formula, or pass --distance learned.",
)
_ALLOW_UNSEEN = (
    "Add step_novel() and then step_dummy() to a recipe, or pool rare levels with step_other()."
)


def indicator_columns(codes: Ints, levels: Levels, first: int = 1) -> Iterator[Floats]:
    """A column of 0 and 1 for each level from position `first` on; NaN where a code is -1."""
    gaps = np.flatnonzero(codes < 0)
    for code in range(first, len(levels)):
        values = (codes == code).astype(np.float64)
        values[gaps] = np.nan
        yield values


def refuse_too_many_dummies(widths: dict[str, int], rows: int) -> None:
    """Stop before the memory is taken. `widths` has the number that each text column makes."""
    if widths:
        widest = max(widths, key=widths.__getitem__)
        cause = f"Dummies, most of them for column {widest!r},"
        refuse_too_many(sum(widths.values()), rows, cause, _FEWER_LEVELS)


def term_names(column: str, levels: Levels | None) -> tuple[str, ...]:
    """R's names for the coded columns of one predictor: `bill_len`, `islandDream`, `flagTRUE`."""
    if levels is None:
        return (column,)
    labels = ("TRUE",) if levels.dtype == pl.Boolean else levels.labels[1:]
    return tuple(column + label for label in labels)


@dataclass(frozen=True)
class TreatmentCoding:
    """A number stays as it is; text and Booleans get a 0/1 column for each level but the first."""

    levels: dict[str, Levels | None]  # for each predictor or Array element; None for a number

    @classmethod
    def learn(cls, predictors: pl.DataFrame, *, drop_unused: bool = False) -> "TreatmentCoding":
        """Find the levels. An Enum keeps those that no row has, unless `drop_unused`."""
        refuse_incomplete(predictors)
        coding = cls({series.name: _levels(series, drop_unused) for series in widened(predictors)})
        coding._check_size(predictors.height)
        return coding

    @property
    def names(self) -> tuple[str, ...]:
        """R's name for each coded column."""
        return tuple(term for item in self.levels.items() for term in term_names(*item))

    @property
    def sources(self) -> tuple[str, ...]:
        """The predictor that each coded column came from."""
        return tuple(name for name, levels in self.levels.items() for _ in term_names(name, levels))

    def coded_columns(self, table: Table, remedy: str = "") -> Iterator[Floats]:
        """The coded columns, with NaN where a value is missing. `remedy` is for an unseen level."""
        for name, levels in self.levels.items():
            if levels is None:
                yield numbers(table[name])
            else:
                yield from indicator_columns(level_codes(table[name], levels, remedy), levels)

    def matrix(self, frame: pl.DataFrame) -> Floats:
        """A finite (rows, columns) array of our own, with no intercept."""
        for series in frame:
            if is_array(series.dtype):
                refuse_array_gaps(series)
        table = {series.name: series for series in columns(widened(frame), list(self.levels))}
        refuse_incomplete(pl.DataFrame(table))
        self._check_size(frame.height)
        matrix = np.empty((frame.height, len(self.sources)), order="F")
        for position, values in enumerate(self.coded_columns(table, _ALLOW_UNSEEN)):
            matrix[:, position] = values
        return matrix

    def _check_size(self, rows: int) -> None:
        sizes = {name: len(levels) - 1 for name, levels in self.levels.items() if levels}
        refuse_too_many_dummies(sizes, rows)


def _levels(series: pl.Series, drop_unused: bool) -> Levels | None:
    if kind(series.dtype) == "numeric":
        return None
    if drop_unused and isinstance(series.dtype, pl.Enum):
        return Levels.of_text(unnamed(series).unique().sort())
    return Levels.of(series)
