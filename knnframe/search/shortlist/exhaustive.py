"""Shortlists from every exact distance: slow, but right for any power and any numbers."""

import numpy as np

from knnframe.core.arrays import CACHED_NUMBERS, Array, Floats, blocks, unravel
from knnframe.core.threads import check_abandoned
from knnframe.search.distance import TIE_TOLERANCE, minkowski
from knnframe.search.shortlist.low_values import group_minima, kth_smallest
from knnframe.search.shortlist.protocol import Shortlist, Shortlister, check_room

_DISTANCES_PER_BLOCK = 1 << 20
_WORTH_IMPORTING_SCIPY = 10_000_000


class Exhaustive(Shortlister):
    """Measures every pair."""

    def __init__(self, points: Array, power: float) -> None:
        self.points, self.power = points.astype(np.float64, copy=False), power

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """The points no farther than a bound on each query's k-th distance, nearest first."""
        counts, found, held = [], [], 0
        use_scipy = self.power == 1 and self.points.size * len(queries) > _WORTH_IMPORTING_SCIPY
        for block in blocks(len(queries), _DISTANCES_PER_BLOCK // len(self.points)):
            distances = (self._manhattan if use_scipy else self._distances)(queries[block])
            with np.errstate(over="ignore"):
                limits = kth_smallest(group_minima(distances, k), k) * (1 + 2 * TIE_TOLERANCE)
            point, query = unravel(np.flatnonzero(distances <= limits), len(limits))
            held += len(point)
            check_room(held, len(queries))
            counts.append(np.bincount(query))
            found.append(point[np.lexsort((distances[point, query], query))])
        return Shortlist(np.concatenate(counts), np.concatenate(found))

    def _distances(self, queries: Floats) -> Floats:
        """Every distance, shaped (points, queries)."""
        distances = np.empty((len(self.points), len(queries)))
        for block in blocks(len(self.points), CACHED_NUMBERS // queries.size):
            check_abandoned()
            with np.errstate(over="ignore"):
                gaps = (self.points[block, None] - queries).reshape(-1, queries.shape[1])
            distances[block] = minkowski(gaps, self.power).reshape(-1, len(queries))
        return distances

    def _manhattan(self, queries: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        check_abandoned()
        return cdist(self.points, queries, "cityblock")
