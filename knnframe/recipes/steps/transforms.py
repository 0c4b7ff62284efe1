"""Nonlinear transformations: log, Yeo-Johnson and polynomials."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import flag, number, whole_number
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.frames import numbers
from knnframe.core.hints import explains_calls
from knnframe.core.placeholders import Tune, TuningRange, argument
from knnframe.core.selectors import Columns, Table
from knnframe.rcompat.brent import minimum
from knnframe.rcompat.sums import total, variance
from knnframe.recipes.columns import map_columns, number_column, present, without
from knnframe.recipes.step import AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import refuse_clashes, refuse_too_many

_LOWER_DEGREE = "Lower `degree`, or choose fewer columns."

_NEGLIGIBLE = 0.001  # R treats a lambda this near to 0, 2 or a limit as being there


def _log(values: Floats, base: float = math.e) -> Floats:
    """The C library's logarithm, as in R. NumPy's own has another last bit on some processors."""
    if dedicated := {2.0: math.log2, 10.0: math.log10}.get(base):
        return np.fromiter(map(dedicated, values.data), np.float64, len(values))
    return pl.Series(values).log(base).to_numpy()


@dataclass(frozen=True)
class FittedLog(FittedAction):
    """A logarithm learns nothing but its columns."""

    columns: tuple[str, ...]
    base: float
    offset: float
    signed: bool

    def bake(self, table: Table) -> Table:
        return map_columns(table, self.columns, self._logarithm)

    def _logarithm(self, series: pl.Series) -> pl.Series:
        values = numbers(series)
        if self.signed:
            logs = np.sign(values) * _log(np.maximum(np.abs(values), 1), self.base)
            return number_column(series.name, logs + 0.0)  # adding turns -0 into 0
        values = values + self.offset
        if count := int(np.count_nonzero(values <= 0)):
            raise KnnframeError(
                f"Column {series.name!r} has {counted(count, 'value')} at or below "
                f"{0 - self.offset:g}, where there is no logarithm. Use a larger `offset`, or "
                "signed=True, or step_yeo_johnson()."
            )
        return number_column(series.name, _log(values, self.base))

    def tidy(self) -> dict[str, Any]:
        return {"terms": self.columns, "base": np.full(len(self.columns), self.base)}


@dataclass(frozen=True)
class Log(StepAction):
    name: ClassVar = "log"
    words: ClassVar = "Take the logarithm of {}"
    rescales: ClassVar = True
    learns: ClassVar = "nothing"
    base: float = argument(number, low=0, inclusive=False)
    offset: float = argument(number)
    signed: bool = argument(flag)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        if self.base == 1:
            raise KnnframeError("`base` cannot be 1. Use 2 or 10, or leave it out for base e.")
        if self.signed and self.offset:
            raise KnnframeError("Give `offset` or signed=True, not both.")
        return FittedLog(
            tuple(series.name for series in columns), self.base, self.offset, self.signed
        )


def _box_cox(values: Floats, power: float) -> Floats:
    if abs(power) < _NEGLIGIBLE:
        return _log(values).copy()  # Polars' own array is read-only
    # Unlike `**`, `float_power` is the C library's on every processor, so it has R's last bit.
    powers: Floats = np.float_power(values, power)
    return (powers - 1) / power


def _yeo_johnson(values: Floats, power: float) -> Floats:
    shifted, negative = np.abs(values) + 1, np.flatnonzero(values < 0)
    result = _box_cox(shifted, power)
    result[negative] = -_box_cox(shifted[negative], 2 - power)
    return result


@dataclass(frozen=True)
class FittedYeoJohnson(FittedAction):
    """The Yeo-Johnson lambda of each column that has one."""

    lambdas: dict[str, float]

    def bake(self, table: Table) -> Table:
        baked = dict(table)
        for name, power in self.lambdas.items():
            baked[name] = number_column(name, _yeo_johnson(numbers(table[name]), power))
        return baked

    def tidy(self) -> dict[str, Any]:
        return {"terms": list(self.lambdas), "value": np.array(list(self.lambdas.values()))}


def _limits(value: object, name: str) -> tuple[float, float]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise KnnframeError(f"`{name}` must be two numbers, such as (-5, 5), not {value!r}.")
    low, high = sorted(number(limit, name) for limit in value)
    return low, high


@dataclass(frozen=True)
class YeoJohnson(StepAction):
    name: ClassVar = "yeo_johnson"
    words: ClassVar = "Apply the Yeo-Johnson transformation to {}"
    rescales: ClassVar = True
    limits: tuple[float, float] = argument(_limits)
    num_unique: int = argument(whole_number)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        lambdas = {}
        for series in columns:
            values = numbers(series)
            values = values[~np.isnan(values)]
            if len(np.unique(values)) >= self.num_unique:
                power = self._maximum_likelihood(values)
                if min(abs(power - limit) for limit in self.limits) > _NEGLIGIBLE:
                    lambdas[series.name] = power
        return FittedYeoJohnson(lambdas)

    def _maximum_likelihood(self, values: Floats) -> float:
        # The likelihood can be so flat that rounding steers the search, so this rounds as R does.
        n, jacobian = len(values), total(np.sign(values) * _log(np.abs(values) + 1))

        def negative_log_likelihood(power: float) -> float:
            result = _yeo_johnson(values, power)
            spread = variance(result) * (n - 1) / n if np.isfinite(result).all() else 0
            if not 0 < spread < math.inf:
                return sys.float_info.max
            return n / 2 * math.log(spread) - (power - 1) * jacobian

        return minimum(negative_log_likelihood, *self.limits, tolerance=1e-4)


@dataclass(frozen=True)
class FittedPoly(FittedAction):
    """Each column's three-term recurrence, as in R's `poly`: (alpha, beta, norm) for each degree.

    The next polynomial is `(x - alpha) * last - beta * the one before`, and its column is that
    over the norm. Raw powers have alphas and betas of 0, and norms of 1.
    """

    recurrences: dict[str, Floats]
    keep_original_cols: bool

    def bake(self, table: Table) -> Table:
        baked = without(table, () if self.keep_original_cols else self.recurrences)
        for name, recurrence in self.recurrences.items():
            x = numbers(table[name])
            before, last = np.zeros_like(x), np.ones_like(x)
            for degree, (alpha, beta, norm) in enumerate(recurrence, 1):
                before, last = last, (x - alpha) * last - beta * before
                new = _term_name(name, degree)
                baked[new] = number_column(new, last / norm)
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
        mean = x.mean()
        before, last = np.zeros_like(x), np.ones_like(x)
        squares, beta = float(len(x)), 0.0
        for row in recurrence:
            alpha = mean + np.sum((x - mean) * last**2) / squares
            before, last = last, (x - alpha) * last - beta * before
            new_squares = np.sum(last**2)
            row[:] = alpha, beta, np.sqrt(new_squares)
            squares, beta = new_squares, new_squares / squares
        if not (np.isfinite(recurrence).all() and recurrence[:, 2].all()):
            raise KnnframeError(
                f"The powers of column {series.name!r} are too large or too small to hold. "
                "Lower `degree`, or change the column's units beforehand."
            )
        return recurrence


class TransformSteps(AddsSteps):
    """Missing values stay missing."""

    @explains_calls
    def step_log(
        self,
        *columns: Columns,
        base: float | Tune = math.e,
        offset: float | Tune = 0,
        signed: bool | Tune = False,
        id: str | None = None,
    ) -> Self:
        """Replace x by `log(x + offset)`. A value that has no logarithm is an error.

        `signed=True` gives `sign(x) * log(abs(x))`, and 0 between -1 and 1.

        Examples:
            >>> data = pl.DataFrame({"x": [0, 9, 99]})
            >>> kf.recipe("~ x", data).step_log("x", base=10, offset=1).prep().bake()["x"].to_list()
            [0.0, 1.0, 2.0]
        """
        return self._add(Log.of(base, offset, signed), columns, id)

    @explains_calls
    def step_yeo_johnson(
        self,
        *columns: Columns,
        limits: tuple[float, float] = (-5, 5),
        num_unique: int | Tune = 5,
        id: str | None = None,
    ) -> Self:
        """Make each column as nearly normal as a power can; zero and negative values are fine.

        A column is left alone if it has fewer than `num_unique` distinct values, or if its
        best lambda lies at one of the `limits`.
        """
        return self._add(YeoJohnson.of(limits, num_unique), columns, id)

    @explains_calls
    def step_poly(
        self,
        *columns: Columns,
        degree: int | Tune = 2,
        options: Mapping[Literal["raw"], bool] | None = None,
        keep_original_cols: bool = False,
        id: str | None = None,
    ) -> Self:
        """Replace each column by its polynomials up to `degree`: `x_poly_1`, `x_poly_2` and so on.

        Over the training rows they are uncorrelated and of length 1, as from R's `poly`.
        `options={"raw": True}` gives the plain powers instead.

        Examples:
            >>> rec = kf.recipe("~ x", pl.DataFrame({"x": [1, 2, 3]}))
            >>> rec.step_poly("x", options={"raw": True}).prep().bake().rows()
            [(1.0, 1.0), (2.0, 4.0), (3.0, 9.0)]
        """
        options = {} if options is None else options
        if not isinstance(options, Mapping) or set(options) - {"raw"}:
            raise KnnframeError(f'`options` can only be {{"raw": True}}, not {options!r}.')
        poly = Poly.of(degree, options.get("raw", False), keep_original_cols)
        return self._add(poly, columns, id)
