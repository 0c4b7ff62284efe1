"""What a model learns to predict: classes or numbers."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Ints
from knnframe.core.errors import Argument, KnnframeError, Message, Remedy, counted, listed
from knnframe.core.frames import floats, kind, nan_as_null, numbers, unique, unnamed, unusable
from knnframe.core.levels import Levels
from knnframe.core.limits import SCORED_CLASSES

Mode: TypeAlias = Literal["classification", "regression"]
"""Whether a model predicts classes or numbers."""
MODES: tuple[Mode, ...] = ("classification", "regression")

_MOST_CLASS_CODES = 20
_RARE_OF_EVEN_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Outcome:
    """An outcome column as an array: positions among `levels`, or numbers if there are none."""

    name: str
    values: Array
    levels: Levels | None

    @classmethod
    def of(cls, series: pl.Series, levels: Levels | None) -> "Outcome":
        """Read a complete column, given what `outcome_levels` found in the whole frame."""
        series = nan_as_null(series)
        if missing := series.null_count():
            raise KnnframeError(
                f"The outcome {series.name!r} is missing in {counted(missing, 'row')}. "
                f"Leave them out before splitting: data.drop_nulls({series.name!r}), "
                "after fill_nan(None) if they are NaN."
            )
        if levels is None:
            return cls(series.name, np.array(numbers(series)), None)
        codes = levels.encode(series)
        if (codes < 0).any():
            unknown = unnamed(series).filter(codes < 0).unique().sort()
            raise KnnframeError(
                f"The outcome {series.name!r} has {listed(unknown)}, "
                f"but the model's classes are {listed(levels.values)}."
            )
        return cls(series.name, codes, levels)

    def of_rows(self, rows: Ints) -> "Outcome":
        """The outcome of the rows at these positions."""
        return Outcome(self.name, self.values.take(rows), self.levels)

    def column(self) -> pl.Series:
        """The outcome as a column, of the same type as the predictions."""
        if self.levels is None:
            return pl.Series(self.name, self.values)
        return self.levels.decode(self.values, self.name)

    @property
    def mode(self) -> Mode:
        """Whether it holds classes or numbers."""
        return "regression" if self.levels is None else "classification"

    @property
    def width(self) -> int:
        """How many numbers a prediction has: one for each class, or just one."""
        return 1 if self.levels is None else len(self.levels)

    @property
    def rare_class(self) -> int | None:
        """The position of the smallest class that occurs, if it is rare: of two, below 35%."""
        if self.levels is None:
            return None
        sizes = np.bincount(self.values)
        rarest = int(np.where(sizes, sizes, sizes.sum()).argmin())
        return rarest if sizes[rarest] < _RARE_OF_EVEN_SHARE * sizes[sizes > 0].mean() else None


def outcome_levels(series: pl.Series, mode: Mode | None) -> Levels | None:
    """The classes to predict, or None for regression. With no mode, a plain outcome decides."""
    series = nan_as_null(series)
    if kind(series.dtype) == "other":
        raise unusable(series, "as the outcome")
    if series.null_count() == len(series):
        raise KnnframeError(f"The outcome {series.name!r} has no values to learn from.")
    if (mode or _evident_mode(series)) == "regression":
        if kind(series.dtype) == "nominal":
            raise KnnframeError(
                f"Regression needs numbers, but the outcome {series.name!r} is text. Use ",
                Argument("mode", "classification"),
                Remedy(
                    ", or cast the column to a number.",
                    command=", or mend the cells that are not numbers.",
                ),
            )
        return None
    _refuse_many_classes(series)
    levels = Levels.of(series)
    if "class" in levels.labels:
        raise KnnframeError(
            f"The outcome {series.name!r} has a class called 'class', whose probability column "
            "would clash with '.pred_class'. Rename that class."
        )
    return levels


def _refuse_many_classes(series: pl.Series) -> None:
    SCORED_CLASSES.check(
        len(series.dtype.categories if isinstance(series.dtype, pl.Enum) else unique(series)),
        f"The outcome {series.name!r}",
        Message(
            "Merge the rare ones; or, if it is an amount, ",
            Remedy("cast it to a number for ", command="pass "),
            Argument("mode", "regression"),
            ".",
        ),
    )


def holds_amounts(series: pl.Series) -> bool:
    """Whether its values are plainly amounts, and could not be class codes."""
    with suppress(KnnframeError):
        return outcome_levels(series, None) is None
    return False


def _evident_mode(series: pl.Series) -> Mode:
    if kind(series.dtype) != "numeric":
        return "classification"
    values = floats(unnamed(series).drop_nulls())
    if not np.isfinite(values).all() or (values != np.floor(values)).any():
        return "regression"
    if values.min() >= 0 and values.max() <= 1:
        return "classification"
    distinct, repeats = np.unique(values, return_counts=True)
    unbroken = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
    if len(distinct) <= _MOST_CLASS_CODES or (unbroken and repeats.min() > 1):
        raise KnnframeError(
            f"The outcome {series.name!r} holds whole numbers ({listed(map(int, distinct), 5)}), "
            "which could be classes or amounts. Say which",
            Remedy(" in the spec"),
            ": ",
            Argument("mode", "classification"),
            " or ",
            Argument("mode", "regression"),
            ".",
        )
    return "regression"
