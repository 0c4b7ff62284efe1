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
_MOST_BINS_IN_ALL = 1000  # over all the columns
_MOST_LEVELS = 100
_COLUMN_VARIANCE = 0.5  # what every column starts with, so that all count equally
_FARTHEST_ELEMENT = 1e6  # in sds of the whole Array; keeps any new row within Float32


class AxisKind(IntEnum):
    """Axes of one kind share a penalty in the score's regression."""

    LINEAR = 0
    BIN = 1
    INDICATOR = 2
    ELEMENT = 3


def winsorised(values: Floats) -> Floats:
    """Clipped to the central 98% of the values, widened at each end by half its length."""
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


def _as_numbers(series: pl.Series) -> Floats:
    if isinstance(series.dtype, pl.Null):
        return np.full(len(series), np.nan)
    if is_date(series.dtype):
        return numbers(unnamed(series).dt.epoch("us"))
    if isinstance(series.dtype, pl.Duration):
        return numbers(unnamed(series).dt.total_microseconds())
    return numbers(series.to_physical() if isinstance(series.dtype, pl.Time) else series)


@dataclass(frozen=True, eq=False)
class NumberAxes:
    """A linear axis, a piecewise-linear encoding, and an indicator if values were missing.

    The encoding (Gorishniy et al., 2022) has an axis for each bin between two knots, which rises
    from 0 to 1 across that bin.
    """

    measure: str
    knots: Floats  # none if the column never varies
    fill: float
    flags_gaps: bool

    @classmethod
    def learn(cls, series: pl.Series, bins: int) -> Self:
        """Place the knots closer together in the tails, where thresholds often lie."""
        values, measure = _as_numbers(series), _measure(series.dtype)
        refuse_huge(series.name, values)
        known = winsorised(values[~np.isnan(values)])
        if not len(known):
            return cls(measure, np.empty(0), 0.0, flags_gaps=False)
        probabilities = (1 - np.cos(np.linspace(0, np.pi, bins + 1))) / 2
        knots = np.unique(np.quantile(known, probabilities, method="nearest"))
        knots = knots if len(knots) > 1 else np.empty(0)
        return cls(measure, knots, float(np.median(known)), len(known) < len(values))

    @property
    def kinds(self) -> list[AxisKind]:
        """The kind of each axis."""
        bins = [AxisKind.BIN] * (len(self.knots) - 1)
        return [AxisKind.LINEAR] * bool(bins) + bins + [AxisKind.INDICATOR] * self.flags_gaps

    def encode(self, series: pl.Series) -> Floats:
        """The linear axis is clipped half its length beyond the training range."""
        if _measure(series.dtype) != self.measure and series.null_count() < len(series):
            raise KnnframeError(
                f"Column {series.name!r} has type {series.dtype} in the new data, but held "
                f"{self.measure} in training. Cast it to match."
            )
        values, knots = _as_numbers(series), self.knots
        is_missing = np.isnan(values)
        axes = np.empty((len(knots) + self.flags_gaps, len(values)))
        if len(knots):
            values = np.where(is_missing, self.fill, values)
            np.clip((values - knots[0]) / (knots[-1] - knots[0]), -0.5, 1.5, out=axes[0])
            bins = np.subtract(values, knots[:-1, None], out=axes[1 : len(knots)])
            bins /= np.diff(knots)[:, None]
            np.clip(bins, 0, 1, out=bins)
        if self.flags_gaps:
            axes[-1] = is_missing
        return axes

    def starting_scales(self, axes: Floats) -> Floats:
        """The linear axis gets half of the column's variance, and the bins share the rest."""
        scales = np.full(len(axes), np.sqrt(_COLUMN_VARIANCE))
        if count := len(self.knots):
            variances = axes[:count].var(axis=1)
            variances[1:] = variances[1:].sum()
            scales[:count] = np.sqrt(_COLUMN_VARIANCE / 2 / np.where(variances, variances, 1))
        return scales


@dataclass(frozen=True, eq=False)
class LevelAxes:
    """An indicator for each common level, and for missing values. Other levels are all zeros."""

    labels: tuple[str, ...]
    flags_gaps: bool

    @classmethod
    def learn(cls, series: pl.Series) -> Self:
        """Keep the commonest levels. One that is seen once, or in every row, tells nothing."""
        counts = Counter(series.cast(pl.String).to_list())
        informative = [label for label, count in counts.items() if 1 < count < len(series)]
        labels = sorted(label for label in informative if label is not None)
        commonest = sorted(labels, key=counts.__getitem__, reverse=True)[:_MOST_LEVELS]
        return cls(tuple(sorted(commonest)), None in informative)

    @property
    def kinds(self) -> list[AxisKind]:
        """The kind of each axis."""
        return [AxisKind.INDICATOR] * (len(self.labels) + self.flags_gaps)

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
    """An Array keeps its geometry: an axis for each element, on one scale, mean-imputed."""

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
    bins = min(round(0.6 * len(series) ** (1 / 3)), _MOST_BINS_IN_ALL // columns, _MOST_BINS)
    return NumberAxes.learn(series, max(bins, 2))
