"""Neighbours by cosine distance: 1 minus the cosine of the angle between two rows.

That is half the squared Euclidean distance between the rows at unit length, so the Euclidean
search finds them, and small angles lose no digits to the subtraction from 1.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from knnframe.core.arrays import CACHED_NUMBERS, Array, Floats, Ints, blocks
from knnframe.core.threads import map_threads
from knnframe.search.distance import TIE_TOLERANCE
from knnframe.search.index import NeighborIndex
from knnframe.search.neighbors import Neighbors

T = TypeVar("T")

# Queries are lifted this far off the points, along one more axis. The search's relative tolerance
# then ties all rows whose direction is the query's but for rounding, as 0 and 1e-16 would not be.
LIFT = 1e-10
_NUMBERS_PER_TASK = 1 << 20


class CosineIndex(NeighborIndex):
    """Finite training rows, none of them all zeros, ready to be searched by cosine distance."""

    def __init__(self, rows: Array, labels: Ints | None = None) -> None:
        super().__init__(unit_rows(rows, lift=0.0), 2.0, labels)
        self._given = rows

    def __reduce__(self) -> tuple[Any, ...]:
        return CosineIndex, (self._given, self._labels)

    def search(
        self, queries: Array, k: int, use: Callable[[Neighbors], T], *, past_ties: bool = False
    ) -> list[T]:
        """As for any index, with cosine distances."""

        def use_cosines(found: Neighbors) -> T:
            return use(replace(found, distances=cosine_distances(found.distances)))

        return super().search(unit_rows(queries, LIFT), k, use_cosines, past_ties=past_ties)


def cosine_distances(lengths: Floats) -> Floats:
    """From the Euclidean distances between `unit_rows` and lifted queries."""
    distances = np.minimum((lengths * lengths - LIFT**2) / 2, 2)
    distances[lengths <= LIFT * (1 + TIE_TOLERANCE / 2)] = 0
    return distances


def unit_rows(rows: Array, lift: float | None = None) -> Floats:
    """Each row at a length of 1, with one more column that holds `lift`, if that is given."""
    columns = rows.shape[1]
    units = np.empty((len(rows), columns + (lift is not None)))

    def fill(task: slice) -> None:
        source, target = rows[task], units[task]
        target[:, columns:] = lift or 0
        for block in blocks(len(source), CACHED_NUMBERS // columns):
            # These ratios can be squared safely, and are the same for all multiples of a row.
            ratios = source[block].astype(np.float64)
            ratios /= np.abs(ratios).max(axis=1, keepdims=True)
            lengths = np.sqrt(np.einsum("ij,ij->i", ratios, ratios))
            np.divide(ratios, lengths[:, None], out=target[block, :columns])

    map_threads(fill, blocks(len(rows), _NUMBERS_PER_TASK // columns))
    return units
