"""A lower bound on Gower's distance, wherever the gaps fall.

Each column has a map f whose |f(x) - f(q)|^2 is at most its term of the distance. With m = 1 where
a value is present, and m = f = 0 where it is not, two products give the sum of those bounds over
the shared columns, and the number of such columns:

    [f(x), |f(x)|^2, m(x)] . [-2f(q), m(q), |f(q)|^2]   and   m(x) . m(q).

Rounding is as in `lower_bound.py`: at most c N in the sum. So it moves their ratio by at most
c times the largest part of N that one column can hold.
"""

from collections.abc import Callable

import numpy as np

from knnframe.core.arrays import Array, Bools, Floats, Ints, ranges, unravel
from knnframe.rcompat.gower_arithmetic import gower_distances
from knnframe.search.shortlist.embeddings import Ramps, is_usable_spread
from knnframe.search.shortlist.low_values import group_minima, kth_smallest, true_positions
from knnframe.search.shortlist.lower_bound import product_rounding

_BINS = 6
_LEVEL_SLOTS = 8  # levels that share a slot only weaken the bound
NUMBERS_PER_COLUMN = _LEVEL_SLOTS + 2


def listed_distances(
    rows: Floats, donors: Floats, listed: Ints, spreads: Floats, has_gaps: Bools
) -> Floats:
    """Each row's distances to its listed donors. An empty place, of -1, is infinitely far."""
    distances = gower_distances(rows, donors[:, listed], spreads, has_gaps)
    distances[listed < 0] = np.inf
    return distances


class GowerBound:
    """Donors, shaped (columns, n), in the form that bounds their distances by one product."""

    def __init__(self, donors: Floats, spreads: Floats) -> None:
        self._donors, self._spreads = donors, spreads
        self._maps = [_column_map(*column) for column in zip(donors, spreads, strict=True)]
        coordinates, squares, present = self._embedded(donors)
        self._rows = np.hstack([coordinates, squares, present])
        self._present, self._largest_square = present, float(squares.max())

    def shortlist(self, rows: Floats, count: int) -> Ints:
        """(rows, places): donors that hold each row's `count` nearest and their ties, then -1."""
        coordinates, squares, present = self._embedded(rows)
        bounds = self._rows @ np.hstack([-2 * coordinates, present, squares]).T
        with np.errstate(invalid="ignore"):
            bounds /= self._present @ present.T
        # Sharing no column leaves 0 / 0, and such a donor is never listed.
        np.fmin(bounds, np.inf, out=bounds)
        largest = np.finfo(np.float32).max

        tried = min(2 * count + 6, len(bounds))
        lowest = kth_smallest(group_minima(bounds, tried), tried)
        best = _within(bounds, np.minimum(lowest, largest), count)
        has_gaps = np.ones(len(rows), dtype=bool)
        distances = listed_distances(rows, self._donors, best, self._spreads, has_gaps)
        rounding = product_rounding(self._rows.shape[1])
        slack = rounding * (1 + self._largest_square + float(squares.max()))
        limits = kth_smallest(distances.T, count) * (1 + rounding) + slack
        return _within(bounds, np.minimum(limits, largest).astype(np.float32), count)

    def _embedded(self, values: Floats) -> tuple[Array, Array, Array]:
        """f, and for each column |f|^2 and m, each with a row for each of the values' rows."""
        present = ~np.isnan(values)
        parts = [
            (embed(np.nan_to_num(column)[:, None]) * has[:, None]).astype(np.float32)
            for embed, column, has in zip(self._maps, values, present, strict=True)
        ]
        squares = np.column_stack([np.einsum("ij,ij->i", part, part) for part in parts])
        return np.hstack(parts), squares, present.T.astype(np.float32)


def _column_map(column: Floats, spread: float) -> Callable[[Floats], Floats]:
    known = column[~np.isnan(column)]
    if np.isnan(spread):
        slots = np.arange(min(_LEVEL_SLOTS, known.max(initial=0) + 1))
        return lambda codes: (codes % _LEVEL_SLOTS == slots) * 0.5**0.5
    if len(known) and is_usable_spread(spread):
        return Ramps.of(known[:, None], _BINS, spread)
    return lambda values: values[:, :0]


def _within(bounds: Array, limits: Array, fewest_places: int) -> Ints:
    """(rows, places): the donors whose bounds are within each row's limit, then -1."""
    donor, row = unravel(true_positions(bounds <= limits), len(limits))
    counts = np.bincount(row, minlength=len(limits))
    listed = np.full((len(limits), max(counts.max(), fewest_places)), -1)
    places = ranges(np.arange(len(limits)) * listed.shape[1], counts)
    listed.ravel()[places] = donor[row.astype(np.int16).argsort(kind="stable")]
    return listed
