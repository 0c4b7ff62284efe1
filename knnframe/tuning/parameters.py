"""Tuning parameters: the values that an argument may take in a grid."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from knnframe.core.arrays import Array, Floats
from knnframe.core.checks import instance, number, one_of, one_or_several, whole_number
from knnframe.core.errors import KnnframeError, listed
from knnframe.core.hints import explains_calls
from knnframe.models.knn.kernels import WEIGHT_FUNCS
from knnframe.models.knn.knn_spec import TUNED_KERNELS, KernelName
from knnframe.rcompat.sampling import runif
from knnframe.rcompat.stream import current_stream


@dataclass(frozen=True)
class Span:
    """A parameter that takes numbers from `low` to `high`. `id` is its column in a grid."""

    id: str
    low: float
    high: float
    whole: bool = False

    def evenly(self, count: int) -> Array:
        """Evenly spaced values, from one end to the other. Whole numbers round down, as in R."""
        values = np.linspace(self.low, self.high, count)
        return np.unique(np.floor(values).astype(np.int64) if self.whole else values)

    def at_random(self, size: int) -> Array:
        """Values drawn with replacement."""
        if self.whole:
            return int(self.low) + current_stream().indices(int(self.high - self.low) + 1, size)
        return runif(size, self.low, self.high)

    def at(self, quantiles: Floats) -> Array:
        """The values that lie at these quantiles of the range."""
        values = self.low + (self.high - self.low) * quantiles
        return np.rint(values).astype(np.int64) if self.whole else values

    def __repr__(self) -> str:
        numbers = "whole numbers" if self.whole else "numbers"
        return f"<parameter {self.id!r}: {numbers} from {self.low:g} to {self.high:g}>"


@dataclass(frozen=True)
class Choice:
    """A parameter that takes one of some names. `id` is its column in a grid."""

    id: str
    values: tuple[str, ...]

    def evenly(self, count: int) -> Array:
        """The first `count` values, as in R."""
        return np.array(self.values[:count])

    def at_random(self, size: int) -> Array:
        """Values drawn with replacement."""
        return np.array(self.values)[current_stream().indices(len(self.values), size)]

    def at(self, quantiles: Floats) -> Array:
        """The values that lie at these quantiles of the range."""
        return np.array(self.values)[(quantiles * len(self.values)).astype(np.intp)]

    def __repr__(self) -> str:
        return f"<parameter {self.id!r}: {listed(self.values, most=len(self.values))}>"


Parameter: TypeAlias = Span | Choice

_LARGEST_WHOLE = 2**31 - 1


@explains_calls
def neighbors(range: Sequence[int] = (1, 10), *, id: str = "neighbors") -> Span:
    """K, for `grid_regular` and `grid_random`. `range` holds the lowest and highest values.

    `id` names the grid's column, to match a `tune("name")`.

    Examples:
        >>> kf.neighbors((1, 50))
        <parameter 'neighbors': whole numbers from 1 to 50>
    """
    return _whole_span(id, range, minimum=1)


@explains_calls
def weight_func(
    values: KernelName | Iterable[KernelName] | None = None, *, id: str = "weight_func"
) -> Choice:
    """The kernels to try. As in R, the default is all but "optimal" and "kriging".

    Examples:
        >>> kf.weight_func(["rectangular", "gaussian"])
        <parameter 'weight_func': 'rectangular', 'gaussian'>
    """
    given = TUNED_KERNELS if values is None else one_or_several(values)
    names = dict.fromkeys(one_of(name, "values", WEIGHT_FUNCS) for name in given)
    if not names:
        raise KnnframeError(f"`values` names no kernel. Choose from {listed(WEIGHT_FUNCS, 11)}.")
    return Choice(_column_name(id), tuple(names))


@explains_calls
def dist_power(range: Sequence[float] = (1, 2), *, id: str = "dist_power") -> Span:
    """The power of the distance, over `range`: 1 is Manhattan and 2 is Euclidean."""
    number(_ends(range)[0], "range", 0, inclusive=False)
    return _span(id, range)


@explains_calls
def num_comp(range: Sequence[int] = (1, 4), *, id: str = "num_comp") -> Span:
    """How many components `step_pca` keeps, over `range`."""
    return _whole_span(id, range, minimum=0)


@explains_calls
def threshold(range: Sequence[float] = (0, 1), *, id: str = "threshold") -> Span:
    """The threshold of `step_corr`, `step_other` or `step_pca`, over `range`."""
    return _span(id, range)


@explains_calls
def over_ratio(range: Sequence[float] = (0.8, 1.2), *, id: str = "over_ratio") -> Span:
    """The size to which `step_upsample` raises a class, relative to the largest, over `range`."""
    return _span(id, range)


@explains_calls
def under_ratio(range: Sequence[float] = (0.8, 1.2), *, id: str = "under_ratio") -> Span:
    """The size to which `step_downsample` cuts a class, relative to the smallest, over `range`."""
    return _span(id, range)


@explains_calls
def freq_cut(range: Sequence[float] = (5, 25), *, id: str = "freq_cut") -> Span:
    """`step_nzv`'s limit on the ratio of the two commonest values' counts, over `range`."""
    return _span(id, range)


@explains_calls
def unique_cut(range: Sequence[float] = (0, 100), *, id: str = "unique_cut") -> Span:
    """`step_nzv`'s limit on the percentage of distinct values, over `range`."""
    return _span(id, range)


def _span(id: str, range: object) -> Span:
    return Span(_column_name(id), *_ends(range))


def _whole_span(id: str, range: object, minimum: int) -> Span:
    low, high = (whole_number(end, "range", minimum) for end in _ends(range, _LARGEST_WHOLE))
    return Span(_column_name(id), low, high, whole=True)


def _ends(range: object, largest: float = np.inf) -> tuple[float, float]:
    """The lowest and highest values, from a pair or from a Python range."""
    if isinstance(range, builtins.range) and range and range.step == 1:
        range = (range[0], range[-1])
    if isinstance(range, np.ndarray):
        range = range.tolist()
    if isinstance(range, list | tuple) and len(range) == 2:
        low, high = (number(end, "range", 0, largest) for end in range)
        if low <= high:
            return low, high
    raise KnnframeError(
        f"`range` must be the lowest and the highest value, such as (1, 10), not {range!r}. "
        'To try exact values, give tune_grid() a dict, as in grid={"neighbors": [1, 3, 5]}.'
    )


def _column_name(id: object) -> str:
    return instance(id, "id", str, 'a column name such as "k"')
