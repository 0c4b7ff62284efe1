"""Steps that shift and stretch numbers: normalize, center, scale and range."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import flag, number
from knnframe.core.errors import KnnframeError, listed, warn
from knnframe.core.frames import numbers
from knnframe.core.hints import explains_calls
from knnframe.core.placeholders import Tune, argument
from knnframe.core.selectors import Columns, Table
from knnframe.rcompat.sums import is_constant, mean, mean_sd
from knnframe.recipes.columns import map_columns, number_column, present, too_large
from knnframe.recipes.step import AddsSteps, FittedAction, StepAction, TrainingTable


def _warn_constant(function: str, names: list[str]) -> None:
    """Say that these columns have no spread to divide by."""
    if names:
        warn(
            f"{function}() cannot scale {listed(names)}: the training values are all the same, "
            "so they cannot tell rows apart. Remove such columns first with step_zv()."
        )


@dataclass(frozen=True)
class FittedCenterOrScale(FittedAction):
    """`(x - mean) / sd`, or either half of it."""

    columns: tuple[str, ...]
    means: dict[str, float]
    sds: dict[str, float]

    def bake(self, table: Table) -> Table:
        return map_columns(table, self.columns, self._scaled)

    def _scaled(self, series: pl.Series) -> pl.Series:
        values = numbers(series) - self.means.get(series.name, 0.0)
        if self.sds:
            values /= self.sds[series.name]
        return number_column(series.name, values)

    def tidy(self) -> dict[str, Any]:
        values = [*self.means.values(), *self.sds.values()]
        return {"terms": self.columns, "value": np.array(values)}


@dataclass(frozen=True)
class FittedNormalize(FittedCenterOrScale):
    """Both means and sds, so `tidy` says which each value is."""

    def tidy(self) -> dict[str, Any]:
        statistics = pl.Series(["mean"] * len(self.means) + ["sd"] * len(self.sds), dtype=pl.String)
        values = super().tidy()["value"]
        return {"terms": self.columns * 2, "statistic": statistics, "value": values}


def means_and_sds(
    function: str,
    columns: list[pl.Series],
    estimate: Callable[[Floats], tuple[float, float]] = mean_sd,
) -> tuple[dict[str, float], dict[str, float]]:
    """Each column's mean and what to divide it by: 1, with a warning, if it is constant."""
    means, sds, constant = {}, {}, []
    for series in columns:
        center, spread = estimate(present(series))
        if not math.isfinite(spread):
            raise too_large(series.name)
        if is_constant(center, spread):
            constant.append(series.name)
            spread = 1.0
        means[series.name], sds[series.name] = center, spread
    _warn_constant(function, constant)
    return means, sds


@dataclass(frozen=True)
class Normalize(StepAction):
    name: ClassVar = "normalize"
    words: ClassVar = "Centre and scale {}"
    rescales: ClassVar = True
    learns: ClassVar = "center_and_scale"

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        means, sds = means_and_sds("step_normalize", columns)
        return FittedNormalize(tuple(means), means, sds)


@dataclass(frozen=True)
class Center(StepAction):
    name: ClassVar = "center"
    words: ClassVar = "Centre {}"
    learns: ClassVar = "center_and_scale"

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        means = {series.name: mean(present(series)) for series in columns}
        return FittedCenterOrScale(tuple(means), means, {})


@dataclass(frozen=True)
class Scale(StepAction):
    name: ClassVar = "scale"
    words: ClassVar = "Scale {}"
    rescales: ClassVar = True
    learns: ClassVar = "center_and_scale"
    factor: float = argument(number, low=0, inclusive=False)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        _, sds = means_and_sds("step_scale", columns)
        return FittedCenterOrScale(
            tuple(sds), {}, {name: sd * self.factor for name, sd in sds.items()}
        )


@dataclass(frozen=True)
class FittedRange(FittedAction):
    """Each column's training range, mapped onto `low` to `high`."""

    ranges: dict[str, tuple[float, float]]
    low: float
    high: float
    clipping: bool

    def bake(self, table: Table) -> Table:
        baked = dict(table)
        for name, (least, most) in self.ranges.items():
            values = numbers(table[name]) - least
            values *= self.high - self.low
            values /= 1.0 if is_constant(least, most - least) else most - least
            values += self.low
            if self.clipping:
                np.clip(values, self.low, self.high, out=values)
            baked[name] = number_column(name, values)
        return baked

    def tidy(self) -> dict[str, Any]:
        least, most = np.array(list(self.ranges.values())).reshape(-1, 2).T
        return {"terms": list(self.ranges), "min": least, "max": most}


@dataclass(frozen=True)
class Range(StepAction):
    name: ClassVar = "range"
    words: ClassVar = "Rescale {} to a range"
    rescales: ClassVar = True
    min: float = argument(number)
    max: float = argument(number)
    clipping: bool = argument(flag)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        if self.min >= self.max:
            raise KnnframeError(f"`min` ({self.min:g}) must be below `max` ({self.max:g}).")
        ranges, constant = {}, []
        for series in columns:
            values = present(series)
            least, most = ranges[series.name] = float(values.min()), float(values.max())
            if math.isinf(most - least):
                raise too_large(series.name)
            if is_constant(least, most - least):
                constant.append(series.name)
        _warn_constant("step_range", constant)
        return FittedRange(ranges, self.min, self.max, self.clipping)


class ScalingSteps(AddsSteps):
    """Missing values are passed over in learning, and stay missing."""

    @explains_calls
    def step_normalize(self, *columns: Columns, id: str | None = None) -> Self:
        """Give each column mean 0 and standard deviation 1, so that none swamps the distance.

        A constant column is only centred, with a warning.

        Examples:
            >>> data = pl.DataFrame({"x": [10, 20, 30], "y": ["a", "b", "a"]})
            >>> rec = kf.recipe("y ~ x", data).step_normalize(kf.all_numeric_predictors())
            >>> rec.prep().bake()["x"].to_list()
            [-1.0, 0.0, 1.0]
        """
        return self._add(Normalize(), columns, id)

    @explains_calls
    def step_center(self, *columns: Columns, id: str | None = None) -> Self:
        """Subtract each column's training mean."""
        return self._add(Center(), columns, id)

    @explains_calls
    def step_scale(
        self, *columns: Columns, factor: float | Tune = 1, id: str | None = None
    ) -> Self:
        """Divide each column by `factor` times its training standard deviation."""
        return self._add(Scale.of(factor), columns, id)

    @explains_calls
    def step_range(
        self,
        *columns: Columns,
        min: float | Tune = 0,
        max: float | Tune = 1,
        clipping: bool | Tune = True,
        id: str | None = None,
    ) -> Self:
        """Map each column's training range onto `min` to `max`.

        New values beyond it are clipped, unless `clipping=False`. A constant column becomes
        `min`, with a warning.
        """
        return self._add(Range.of(min, max, clipping), columns, id)
