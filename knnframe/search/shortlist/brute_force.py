"""Shortlists from every pair of a query and a point: by rough scores, or by exact distances."""

import numpy as np

from knnframe.core.arrays import CACHED_NUMBERS, Array, Floats, Ints, blocks, unravel
from knnframe.core.threads import check_abandoned
from knnframe.search.distance import TIE_TOLERANCE, minkowski
from knnframe.search.shortlist.passing_pairs import PassingPairs
from knnframe.search.shortlist.protocol import (
    Shortlist,
    Shortlister,
    group_minima,
    kth_smallest,
    true_positions,
)
from knnframe.search.shortlist.sketch import ROWS_MULTIPLE, Sketch

_SCORES_PER_TILE = 1 << 19
_MOST_SCORES = 1 << 22
_DISTANCES_PER_BLOCK = 1 << 20


class FullScan(Shortlister):
    """Scores a block of queries against all the points, and takes its limits from those scores."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """The points that score within each query's limit."""
        points = self.sketch.padded_rows
        sketched = self.sketch.of_queries(queries)
        pairs = PassingPairs(sketched, k)
        # A narrow product is slow, so a block may outgrow the cache to reach 32 queries.
        block_size = max(
            _SCORES_PER_TILE // len(points) // 16 * 16, min(32, _MOST_SCORES // len(points))
        )
        loose = 0
        for block in blocks(len(queries), block_size):
            check_abandoned()
            scores = points @ sketched.rows[block].T.copy()  # (points, queries)
            limits, newly_loose = sketched.first_limits(group_minima(scores, k), block, k)
            loose += newly_loose
            sketched.check_precision(loose)
            # NumPy is slow on short rows, so several points' scores are compared as one row.
            repeated = limits[None].repeat(ROWS_MULTIPLE, axis=0).ravel()
            hits = true_positions(scores.reshape(-1, len(repeated)) <= repeated)
            slots, of_query = unravel(hits, len(limits))
            pairs.add(of_query + block.start, scores.take(hits), slots)
        return pairs.shortlist()


class Exhaustive(Shortlister):
    """Measures every pair: slow, but right for any power and any numbers."""

    def __init__(self, points: Array, power: float) -> None:
        self.points, self.power = points.astype(np.float64, copy=False), power

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """The points no farther than a bound on each query's k-th distance, nearest first."""

        def nearest(block: slice) -> tuple[Ints, Ints]:
            distances = self._distances(queries[block])
            with np.errstate(over="ignore"):
                limits = kth_smallest(group_minima(distances, k), k) * (1 + 2 * TIE_TOLERANCE)
            point, query = unravel(np.flatnonzero(distances <= limits), len(limits))
            return query, point[np.lexsort((distances[point, query], query))]

        parts = blocks(len(queries), _DISTANCES_PER_BLOCK // len(self.points))
        return Shortlist.joined(map(nearest, parts), len(queries))

    def _distances(self, queries: Floats) -> Floats:
        """Every distance, shaped (points, queries)."""
        if self.power == 1:
            from scipy.spatial.distance import cdist  # slow to import

            check_abandoned()
            return cdist(self.points, queries, "cityblock")
        distances = np.empty((len(self.points), len(queries)))
        for block in blocks(len(self.points), CACHED_NUMBERS // queries.size):
            check_abandoned()
            with np.errstate(over="ignore"):
                diffs = (self.points[block, None] - queries).reshape(-1, queries.shape[1])
            distances[block] = minkowski(diffs, self.power).reshape(-1, len(queries))
        return distances
