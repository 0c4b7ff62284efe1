"""Polynomials of a column: orthogonal over the training rows, as R's `poly` makes them, or raw."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import flag, whole_number
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.frames import numbers
from knnframe.core.placeholders import TuningRange, argument
from knnframe.core.selectors import Table
from knnframe.recipes.columns import number_column, present, without
from knnframe.recipes.step import FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import refuse_clashes, refuse_too_many

_LOWER_DEGREE = "Lower `degree`, or choose fewer columns."


@dataclass(frozen=True)
class FittedPoly(FittedAction):
    """Each column's recurrence, with a row for each degree: a centre, a carry and a length.

    The next polynomial is `(x - centre) * last - carry * the one before`, and its column is that
    over the length. Raw powers have centres and carries of 0, and lengths of 1.
    """

    recurrences: dict[str, Floats]
    keep_original_cols: bool

    def bake(self, table: Table) -> Table:
        baked = without(table, () if self.keep_original_cols else self.recurrences)
        for name, recurrence in self.recurrences.items():
            x = numbers(table[name])
            before, last = np.zeros_like(x), np.ones_like(x)
            for degree, (centre, carry, length) in enumerate(recurrence, 1):
                before, last = last, (x - centre) * last - carry * before
                new = _term_name(name, degree)
                baked[new] = number_column(new, last / length)
        return baked

    def origins(self) -> dict[str, str]:
        return {
            _term_name(name, degree + 1): name
            for name, recurrence in self.recurrences.items()
            for degree in range(len(recurrence))
        }

    def tidy(self) -> dict[str, Any]:
        degrees = [len(recurrence) for recurrence in self.recurrences.values()]
        return {"terms": list(self.recurrences), "degree": pl.Series(degrees, dtype=pl.Int64)}


def _term_name(column: str, degree: int) -> str:
    return f"{column}_poly_{degree}"


@dataclass(frozen=True)
class Poly(StepAction):
    name: ClassVar = "poly"
    words: ClassVar = "Make polynomials of {}"
    rescales: ClassVar = True
    degree: int = argument(whole_number, tuning=TuningRange((1, 2, 3), ends=(1, 3), whole_from=1))
    raw: bool = argument(flag)
    keep_original_cols: bool = argument(flag)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        rows = max(map(len, columns), default=0)
        refuse_too_many(len(columns) * self.degree, rows, "These polynomials", _LOWER_DEGREE)
        recurrences = {
            s.name: np.tile([0.0, 0.0, 1.0], (self.degree, 1)) if self.raw else self._orthogonal(s)
            for s in columns
        }
        fitted = FittedPoly(recurrences, self.keep_original_cols)
        refuse_clashes(fitted.origins(), training.table)
        return fitted

    def _orthogonal(self, series: pl.Series) -> Floats:
        x = present(series)
        if (distinct := len(np.unique(x))) <= self.degree:
            raise KnnframeError(
                f"Column {series.name!r} has {counted(distinct, 'distinct value')}, and a "
                f"polynomial of degree {self.degree} needs {self.degree + 1}. Leave the column "
                f"out of the step{', or lower `degree`' if distinct > 1 else ''}."
            )
        recurrence = np.empty((self.degree, 3))
        middle = x.mean()
        before, last = np.zeros_like(x), np.ones_like(x)
        squares, carry = float(len(x)), 0.0
        for row in recurrence:
            centre = middle + np.sum((x - middle) * last**2) / squares
            before, last = last, (x - centre) * last - carry * before
            new_squares = np.sum(last**2)
            row[:] = centre, carry, np.sqrt(new_squares)
            squares, carry = new_squares, new_squares / squares
        if not (np.isfinite(recurrence).all() and recurrence[:, 2].all()):
            raise KnnframeError(
                f"The powers of column {series.name!r} are too large or too small to hold. "
                "Lower `degree`, or change the column's units beforehand."
            )
        return recurrence
