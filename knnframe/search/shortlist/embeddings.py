"""Maps f under which a squared Euclidean distance is a lower bound on a costlier distance.

The maps are ours. Each has |f(x) - f(q)|^2 <= D + 4uN. D is the sum of |difference| ** power times
`scale`, N is |f(x)|^2 + |f(q)|^2, and u is float32's unit roundoff. They work in float64, whose own
rounding takes a small part of that allowance. A sample only shapes them: the bound holds for any
rows.

A map gives each row `width` coordinates. Its `scale` makes usual sums of powers suit float32.
"""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints

_ROUNDOFF = 2.0**-24
# Clipping brings no two rows farther apart, and keeps all squares within float32.
_LARGEST_COORDINATE = 2.0**40
_NARROWEST_BIN = 2.0**-100  # as a share of the widest


@dataclass(frozen=True, eq=False)
class LeadingAxes:
    """For Euclidean distance: a row along some orthonormal axes, and the length of the rest.

    With y along the axes and r no less than the length of the rest, x.q <= y_x.y_q + r_x r_q.
    So the bound holds but for what r adds to |x|^2, which is u|x|^2 to outweigh its rounding.
    """

    centre: Floats
    stretch: float
    axes: Floats  # (columns, axes), roughly by falling spread

    @classmethod
    def of(cls, sample: Floats, count: int, spread: float) -> Self:
        """Axes near the sample's principal ones. Poor axes would only weaken the bound."""
        some = np.sort(sample[:: 1 + len(sample) // 64], axis=0)
        centre = some[len(some) // 2]
        with np.errstate(over="ignore"):
            centred = (sample - centre) / spread
        centred = centred.clip(-64, 64).astype(np.float32)  # so that no outlier takes the digits
        # Two steps of subspace iteration, from some of the rows.
        axes = centred[np.linspace(0, len(sample) - 1, count).astype(np.intp)].T
        for _ in range(2):
            axes = np.linalg.qr((centred.T @ (centred @ axes.astype(np.float32))).astype(float))[0]
        along = (centred @ axes.astype(np.float32)).astype(np.float64)
        return cls(centre, 1 / spread, axes @ np.linalg.eigh(along.T @ along)[1][:, ::-1])

    @property
    def scale(self) -> float:
        return self.stretch**2

    @property
    def width(self) -> int:
        return int(self.axes.shape[1]) + 1

    def __call__(self, rows: Array) -> Floats:
        with np.errstate(over="ignore"):
            centred = rows.astype(np.float64)
            centred -= self.centre
            centred *= self.stretch
        centred.clip(-_LARGEST_COORDINATE, _LARGEST_COORDINATE, out=centred)
        along = centred @ self.axes
        rest = np.vecdot(centred, centred) * (1 + _ROUNDOFF) - np.vecdot(along, along)
        return np.column_stack([along, np.sqrt(np.maximum(rest, 0))])


@dataclass(frozen=True, eq=False)
class PiecewiseLinear:
    """For Manhattan distance: a piecewise-linear encoding, with a coordinate for each bin.

    The part g of a difference that lies in a bin of width w counts g^2 / w, which is at most g.
    It is exactly g for values on the edges, so a column with few values loses nothing.
    """

    columns: Ints  # of each bin
    low: Floats
    high: Floats
    bin_scales: Floats
    unit: float

    @classmethod
    def of(cls, sample: Floats, bins: int, spread: float) -> Self:
        """Up to `bins` equal bins over most of each column, or one between each two values."""
        ordered = np.sort(sample[:: 1 + len(sample) // 512], axis=0).clip(-1e200, 1e200)
        outer = len(ordered) // 100
        edges = np.linspace(ordered[outer], ordered[-1 - outer], bins + 1)
        for column in np.flatnonzero((ordered[1:] != ordered[:-1]).sum(axis=0) <= bins):
            values = np.unique(ordered[:, column])
            edges[:, column] = np.pad(values, (0, bins + 1 - len(values)), mode="edge")
        widths = np.diff(edges, axis=0)
        relative = widths / spread
        kept = np.nonzero((relative > _NARROWEST_BIN) & (relative < _LARGEST_COORDINATE))
        bin_scales = 1 / np.sqrt(widths[kept] * spread)
        return cls(kept[1], edges[:-1][kept], edges[1:][kept], bin_scales, spread)

    @property
    def scale(self) -> float:
        return 1 / self.unit

    @property
    def width(self) -> int:
        return len(self.columns)

    def __call__(self, rows: Array) -> Floats:
        encoded: Floats = rows.take(self.columns, axis=1).astype(np.float64, copy=False)
        np.maximum(encoded, self.low, out=encoded)
        np.minimum(encoded, self.high, out=encoded)
        encoded -= (self.low + self.high) / 2
        encoded *= self.bin_scales
        return encoded


Embedding: TypeAlias = LeadingAxes | PiecewiseLinear
