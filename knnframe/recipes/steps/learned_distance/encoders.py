"""Columns as axes. An encoder gives an (axes, rows) array, in which each row stands alone."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from knnframe.core.array_columns import array_numbers
from knnframe.core.arrays import Floats
from knnframe.core.caching import cached_property
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import is_array, is_date, kind, numbers, unnamed
from knnframe.core.levels import Levels
from knnframe.recipes.columns import refuse_huge, unusable_predictor

_MOST_BINS = 12
_MOST_RAMPS = 1000  # over all the columns
_MOST_LEVELS = 100
_COLUMN_VARIANCE = 0.5  # what every column starts with, so that each has the same say
_FARTHEST_ELEMENT = 1e6  # in spreads of the whole Array; keeps any new row within Float32


class AxisKind(IntEnum):
    """Axes of one kind share a penalty in the score's regression."""

    LINE = 0
    RAMP = 1
    FLAG = 2
    ELEMENT = 3


def tamed(values: Floats) -> Floats:
    """Wild values pulled in: to the central 98%, widened at each end by half its length."""
    ordered, tail = np.sort(values), max(1, len(values) // 100)
    if len(values) <= 2 * tail or ordered[tail] == ordered[-1 - tail]:
        return values
    low, high = ordered[tail], ordered[-1 - tail]
    return np.clip(values, low - (high - low) / 2, high + (high - low) / 2)


def _measure(dtype: pl.DataType) -> str:
    """What a column counts. Columns of one measure are comparable, whatever their units."""
    if is_date(dtype):
        return "dates"
    if isinstance(dtype, pl.Duration):
        return "durations"
    if isinstance(dtype, pl.Time):
        return "times of day"
    return "numbers"


def _amounts(series: pl.Series) -> Floats:
    if isinstance(series.dtype, pl.Null):
        return np.full(len(series), np.nan)
    if is_date(series.dtype):
        return numbers(unnamed(series).dt.epoch("us"))
    if isinstance(series.dtype, pl.Duration):
        return numbers(unnamed(series).dt.total_microseconds())
    return numbers(series.to_physical() if isinstance(series.dtype, pl.Time) else series)


@dataclass(frozen=True, eq=False)
class NumberAxes:
    """A straight line, a ramp between each two quantiles, and a flag if there were gaps."""

    measure: str
    knots: Floats  # none if the column never varies
    fill: float
    flags_gaps: bool

    @classmethod
    def learn(cls, series: pl.Series, bins: int) -> Self:
        """Place the knots closer together in the tails, where thresholds often lie."""
        values, measure = _amounts(series), _measure(series.dtype)
        refuse_huge(series.name, values)
        known = tamed(values[~np.isnan(values)])
        if not len(known):
            return cls(measure, np.empty(0), 0.0, flags_gaps=False)
        shares = (1 - np.cos(np.linspace(0, np.pi, bins + 1))) / 2
        knots = np.unique(np.quantile(known, shares, method="nearest"))
        knots = knots if len(knots) > 1 else np.empty(0)
        return cls(measure, knots, float(np.median(known)), len(known) < len(values))

    @property
    def kinds(self) -> list[AxisKind]:
        """The kind of each axis."""
        ramps = [AxisKind.RAMP] * (len(self.knots) - 1)
        return [AxisKind.LINE] * bool(ramps) + ramps + [AxisKind.FLAG] * self.flags_gaps

    def encode(self, series: pl.Series) -> Floats:
        """The line stops half its length beyond the training range."""
        if _measure(series.dtype) != self.measure and series.null_count() < len(series):
            raise KnnframeError(
                f"Column {series.name!r} has type {series.dtype} in the new data, but held "
                f"{self.measure} in training. Cast it to match."
            )
        values, knots = _amounts(series), self.knots
        is_gap = np.isnan(values)
        axes = np.empty((len(knots) + self.flags_gaps, len(values)))
        if len(knots):
            values = np.where(is_gap, self.fill, values)
            np.clip((values - knots[0]) / (knots[-1] - knots[0]), -0.5, 1.5, out=axes[0])
            ramps = np.subtract(values, knots[:-1, None], out=axes[1 : len(knots)])
            ramps /= np.diff(knots)[:, None]
            np.clip(ramps, 0, 1, out=ramps)
        if self.flags_gaps:
            axes[-1] = is_gap
        return axes

    def starting_scales(self, axes: Floats) -> Floats:
        """The line gets half of the column's variance, and the ramps share the rest."""
        scales = np.full(len(axes), np.sqrt(_COLUMN_VARIANCE))
        if count := len(self.knots):
            variances = axes[:count].var(axis=1)
            variances[1:] = variances[1:].sum()
            scales[:count] = np.sqrt(_COLUMN_VARIANCE / 2 / np.where(variances, variances, 1))
        return scales


@dataclass(frozen=True, eq=False)
class LevelAxes:
    """A flag for each common level, and for gaps. Rare and unseen levels alike have none."""

    labels: tuple[str, ...]
    flags_gaps: bool

    @classmethod
    def learn(cls, series: pl.Series) -> Self:
        """Keep the commonest levels. One that is seen once, or in every row, tells nothing."""
        counts = Counter(series.cast(pl.String).to_list())
        telling = [label for label, count in counts.items() if 1 < count < len(series)]
        labels = sorted(label for label in telling if label is not None)
        commonest = sorted(labels, key=counts.__getitem__, reverse=True)[:_MOST_LEVELS]
        return cls(tuple(sorted(commonest)), None in telling)

    @property
    def kinds(self) -> list[AxisKind]:
        """The kind of each axis."""
        return [AxisKind.FLAG] * (len(self.labels) + self.flags_gaps)

    @cached_property
    def _levels(self) -> Levels:
        return Levels.of_text(self.labels)

    def encode(self, series: pl.Series) -> Floats:
        """Zeros and ones."""
        axes = np.empty((len(self.kinds), len(series)))
        if count := len(self.labels):
            axes[:count] = self._levels.encode(series) == np.arange(count)[:, None]
        if self.flags_gaps:
            axes[-1] = unnamed(series).is_null().to_numpy()
        return axes

    def starting_scales(self, axes: Floats) -> Floats:
        """Two levels start 1 apart."""
        return np.full(len(axes), np.sqrt(_COLUMN_VARIANCE))


@dataclass(frozen=True, eq=False)
class ElementAxes:
    """An Array keeps its geometry: an axis for each element, on one scale. A gap is the mean."""

    means: Floats
    spread: float  # of the whole Array; 0 if it never varies

    @classmethod
    def learn(cls, series: pl.Series) -> Self:
        """Find the centre and the spread of the values that are present."""
        values = array_numbers(series)
        refuse_huge(series.name, values.ravel())
        counts = np.count_nonzero(~np.isnan(values), axis=0)
        means = np.nansum(values, axis=0) / np.maximum(counts, 1)
        varies = (np.fmax.reduce(values) > np.fmin.reduce(values)).any()
        spread = np.sqrt(np.nansum((values - means) ** 2) / len(values))
        return cls(means, float(spread) if varies else 0.0)

    @property
    def kinds(self) -> list[AxisKind]:
        """The kind of each axis."""
        return [AxisKind.ELEMENT] * (len(self.means) if self.spread else 0)

    def encode(self, series: pl.Series) -> Floats:
        """The elements, centred and scaled."""
        axes = np.subtract(array_numbers(series).T, self.means[:, None], order="C")
        axes[np.isnan(axes)] = 0
        return np.clip(axes / self.spread, -_FARTHEST_ELEMENT, _FARTHEST_ELEMENT)

    def starting_scales(self, axes: Floats) -> Floats:
        """The whole Array counts as one column."""
        return np.full(len(axes), np.sqrt(_COLUMN_VARIANCE))


Encoder: TypeAlias = NumberAxes | LevelAxes | ElementAxes


def refuse_unencodable(series: pl.Series) -> None:
    """Refuse a type that no encoder takes."""
    dtype = series.dtype
    if kind(dtype) == "other" and not (is_array(dtype) or dtype.is_temporal() or dtype == pl.Null):
        raise unusable_predictor(series)


def learn_encoder(series: pl.Series, columns: int) -> Encoder:
    """The encoder that suits one of so many columns."""
    if is_array(series.dtype):
        return ElementAxes.learn(series)
    if kind(series.dtype) == "nominal":
        return LevelAxes.learn(series)
    # As in a histogram, the bins grow with the cube root of the rows.
    bins = min(round(0.6 * len(series) ** (1 / 3)), _MOST_RAMPS // columns, _MOST_BINS)
    return NumberAxes.learn(series, max(bins, 2))
