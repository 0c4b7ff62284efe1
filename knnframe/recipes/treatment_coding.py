"""R's treatment coding: predictors as the numbers that a model formula makes of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import KnnframeError, listed
from knnframe.core.frames import columns, floats, kind, unnamed
from knnframe.core.levels import Levels
from knnframe.models.predictors import refuse_incomplete
from knnframe.recipes.step_checks import refuse_too_many

_FEWER_LEVELS = "Leave out columns that name rows, or pool rare levels with step_other()."


@dataclass(frozen=True)
class TreatmentCoding:
    """A number stays as it is; text and Booleans get a 0/1 column for each level but the first."""

    levels: dict[str, Levels | None]  # for each predictor, in order; None for a number

    @classmethod
    def learn(cls, predictors: pl.DataFrame, *, drop_unused: bool = False) -> "TreatmentCoding":
        """Find the levels. An Enum keeps those that no row has, unless `drop_unused`."""
        refuse_incomplete(predictors)
        coding = cls({series.name: _levels(series, drop_unused) for series in predictors})
        coding._check_size(predictors.height)
        return coding

    @property
    def names(self) -> tuple[str, ...]:
        """R's name for each column of the matrix: `bill_len`, `islandDream`, `flagTRUE`."""
        return tuple(
            name + suffix for name, levels in self.levels.items() for suffix in _suffixes(levels)
        )

    @property
    def sources(self) -> tuple[str, ...]:
        """The predictor that each column of the matrix came from."""
        return tuple(name for name, levels in self.levels.items() for _ in _suffixes(levels))

    def matrix(self, frame: pl.DataFrame) -> Floats:
        """A finite (rows, columns) array of our own, with no intercept."""
        predictors = columns(frame, list(self.levels))
        refuse_incomplete(pl.DataFrame({series.name: series for series in predictors}))
        self._check_size(frame.height)
        matrix = np.zeros((frame.height, len(self.sources)), order="F")
        start = 0
        for series, levels in zip(predictors, self.levels.values(), strict=True):
            if levels is None:
                matrix[:, start] = floats(series)
            else:
                codes = _known_codes(series, levels)
                rows = np.flatnonzero(codes)
                matrix[rows, start + codes[rows] - 1] = 1
            start += len(_suffixes(levels))
        return matrix

    def _check_size(self, rows: int) -> None:
        sizes = {name: len(levels) - 1 for name, levels in self.levels.items() if levels}
        if sizes:
            cause = f"Coding the levels of {listed(sorted(sizes, key=lambda n: -sizes[n]), 3)}"
            refuse_too_many(sum(sizes.values()), rows, cause, _FEWER_LEVELS)


def _levels(series: pl.Series, drop_unused: bool) -> Levels | None:
    if kind(series.dtype) == "numeric":
        return None
    if drop_unused and isinstance(series.dtype, pl.Enum):
        return Levels.of_text(_distinct(series))
    return Levels.of(series)


def _distinct(series: pl.Series) -> pl.Series:
    return unnamed(series).unique().sort()


def _suffixes(levels: Levels | None) -> tuple[str, ...]:
    if levels is None:
        return ("",)
    return ("TRUE",) if levels.dtype == pl.Boolean else levels.labels[1:]


def _known_codes(series: pl.Series, levels: Levels) -> Ints:
    codes = levels.encode(series)
    if (codes < 0).any():
        raise KnnframeError(
            f"Column {series.name!r} has {listed(_distinct(series.filter(codes < 0)))}, "
            "which no training row had. Add step_novel() and then step_dummy() to a recipe, "
            "or pool rare levels with step_other()."
        )
    return codes
