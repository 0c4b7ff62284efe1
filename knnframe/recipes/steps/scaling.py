"""Centring and scaling: the steps normalize, center, scale and range, and R's `scale`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.array_columns import as_array, elements, numbers_or_rows
from knnframe.core.arrays import Floats
from knnframe.core.checks import flag, number
from knnframe.core.errors import KnnframeError, Remedy, listed, warn
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import is_array
from knnframe.core.hints import explains_calls
from knnframe.core.placeholders import Tune, argument
from knnframe.core.selectors import Columns, Table, all_numeric, as_selector
from knnframe.rcompat.sums import is_constant, mean, mean_sd, total
from knnframe.recipes.columns import (
    Statistic,
    as_statistic,
    map_columns,
    number_column,
    present,
    statistic_of,
    terms_and_values,
    too_large,
)
from knnframe.recipes.step import AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import errors_attributed_to, refuse_wrong_types


@dataclass(frozen=True)
class FittedCenterOrScale(FittedAction):
    """`(x - mean) / sd`, or either half of it."""

    columns: tuple[str, ...]
    means: Mapping[str, Statistic]
    sds: Mapping[str, Statistic]

    def bake(self, table: Table) -> Table:
        return map_columns(table, self.columns, self._scaled)

    def _scaled(self, series: pl.Series) -> pl.Series:
        values = numbers_or_rows(series) - self.means.get(series.name, 0.0)
        if self.sds:
            values /= self.sds[series.name]
        return number_column(series.name, values)

    def tidy(self) -> dict[str, Any]:
        terms, values = terms_and_values(self.means or self.sds)
        return {"terms": terms, "value": values}


@dataclass(frozen=True)
class FittedNormalize(FittedCenterOrScale):
    """Both means and sds, so `tidy` says which each value is."""

    def tidy(self) -> dict[str, Any]:
        (terms, means), (_, sds) = terms_and_values(self.means), terms_and_values(self.sds)
        statistics = ["mean"] * len(terms) + ["sd"] * len(terms)
        return {"terms": terms * 2, "statistic": statistics, "value": np.append(means, sds)}


def _centers_and_spreads(
    function: str,
    columns: list[pl.Series],
    estimate: Callable[[Floats], tuple[float, float]] = mean_sd,
    factor: float = 1,
) -> tuple[dict[str, Statistic], dict[str, Statistic]]:
    """Each column's centre, and `factor` times its spread: 1, with a warning, if it is constant."""
    centers, spreads, constant = {}, {}, []
    for series in columns:
        own_centers, own_spreads = [], []
        for part in elements(series):
            center, spread = estimate(present(part))
            if not math.isfinite(spread):
                raise too_large(part.name)
            if is_constant(center, spread):
                spread = 1.0
                if not is_array(series.dtype):  # no step could remove a single element
                    constant.append(series.name)
            own_centers.append(center)
            own_spreads.append(spread * factor)
        centers[series.name] = as_statistic(series, own_centers)
        spreads[series.name] = as_statistic(series, own_spreads)
    if constant:
        warn(
            f"{function}() cannot scale {listed(constant)}: the training values are all the same, "
            "so they cannot tell rows apart. ",
            Remedy(
                "Remove such columns first with step_zv().",
                command="Leave them out of the formula.",
            ),
        )
    return centers, spreads


@dataclass(frozen=True)
class Normalize(StepAction):
    name: ClassVar = "normalize"
    words: ClassVar = "Centre and scale {}"
    takes_arrays: ClassVar = True
    rescales: ClassVar = True
    learns: ClassVar = "center_and_scale"

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        means, sds = _centers_and_spreads("step_normalize", columns)
        return FittedNormalize(tuple(means), means, sds)


@dataclass(frozen=True)
class Center(StepAction):
    name: ClassVar = "center"
    words: ClassVar = "Centre {}"
    takes_arrays: ClassVar = True
    learns: ClassVar = "center_and_scale"

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        means = {series.name: statistic_of(series, mean) for series in columns}
        return FittedCenterOrScale(tuple(means), means, {})


@dataclass(frozen=True)
class Scale(StepAction):
    name: ClassVar = "scale"
    words: ClassVar = "Scale {}"
    takes_arrays: ClassVar = True
    rescales: ClassVar = True
    learns: ClassVar = "center_and_scale"
    factor: float = argument(number, low=0, inclusive=False)

    @property
    def standardizes(self) -> bool:
        return self.factor == 1

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        _, sds = _centers_and_spreads("step_scale", columns, factor=self.factor)
        return FittedCenterOrScale(tuple(sds), {}, sds)


@dataclass(frozen=True)
class FittedRange(FittedAction):
    """Each column's training range, mapped onto `low` to `high`."""

    ranges: dict[str, tuple[Statistic, Statistic]]
    low: float
    high: float
    clipping: bool

    def bake(self, table: Table) -> Table:
        baked = dict(table)
        for name, (least, most) in self.ranges.items():
            values = numbers_or_rows(table[name]) - least
            values *= self.high - self.low
            ends = zip(np.atleast_1d(least), np.subtract(most, least).ravel(), strict=True)
            values /= [1.0 if is_constant(start, span) else span for start, span in ends]
            values += self.low
            if self.clipping:
                np.clip(values, self.low, self.high, out=values)
            baked[name] = number_column(name, values)
        return baked

    def tidy(self) -> dict[str, Any]:
        terms, least = terms_and_values({name: ends[0] for name, ends in self.ranges.items()})
        _, most = terms_and_values({name: ends[1] for name, ends in self.ranges.items()})
        return {"terms": terms, "min": least, "max": most}


@dataclass(frozen=True)
class Range(StepAction):
    name: ClassVar = "range"
    words: ClassVar = "Rescale {} to a range"
    takes_arrays: ClassVar = True
    rescales: ClassVar = True
    min: float = argument(number)
    max: float = argument(number)
    clipping: bool = argument(flag)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        if self.min >= self.max:
            raise KnnframeError(f"`min` ({self.min:g}) must be below `max` ({self.max:g}).")
        lows, _ = _centers_and_spreads("step_range", columns, lambda x: (float(x.min()), np.ptp(x)))
        ranges = {s.name: (lows[s.name], statistic_of(s, np.max)) for s in columns}
        return FittedRange(ranges, self.min, self.max, self.clipping)


class ScalingSteps(AddsSteps):
    """Missing values are passed over in learning, and stay missing.

    An Array stays one column, and each of its elements is scaled by itself.
    """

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


@explains_calls
def scale(data: FrameLike, *columns: Columns) -> pl.DataFrame:
    """Give the columns (by default, all the numeric ones) mean 0 and standard deviation 1.

    Other columns pass through. Scaling before splitting lets the test rows influence the
    training rows; `step_normalize` in a recipe avoids that.

    Examples:
        >>> kf.scale(pl.DataFrame({"x": [10, 20, 30], "y": [1, 2, 4]}), "x").rows()
        [(-1.0, 1), (0.0, 2), (1.0, 4)]
    """
    table = as_frame(data).to_dict()
    with errors_attributed_to("scale"):
        names = as_selector(columns or all_numeric()).resolve(table, roles={})
        table |= {name: as_array(table[name]) for name in names}
        chosen = [table[name] for name in names]
        refuse_wrong_types(chosen, ("numeric", "boolean"), arrays=True)
        means, sds = _centers_and_spreads("scale", [s for s in chosen if len(s)], _mean_and_spread)
        return pl.DataFrame(FittedCenterOrScale(tuple(names), means, sds).bake(table))


def _mean_and_spread(values: Floats) -> tuple[float, float]:
    """`scale` rounds at other points than `sd` does, and the last bit decides ties."""
    center, sd = mean_sd(values)
    if not 1e-150 < sd < 1e150:  # the squares would not fit
        return center, sd
    return center, math.sqrt(total((values - center) ** 2) / (len(values) - 1))
