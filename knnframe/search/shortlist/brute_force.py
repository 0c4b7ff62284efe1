"""Shortlists from every pair of a query and a point: by rough scores, or by exact distances."""

import math
from itertools import pairwise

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
        self.sketch, self._height = sketch, len(sketch.padded_rows)

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """The points that score within each query's limit."""
        sketched = self.sketch.of_queries(queries)
        pairs = PassingPairs(sketched, k)
        # A narrow product is slow, so a block may outgrow the cache to reach 32 queries.
        block_size = max(
            _SCORES_PER_TILE // self._height // 16 * 16, min(32, _MOST_SCORES // self._height)
        )
        loose = 0
        for block in blocks(len(queries), block_size):
            check_abandoned()
            scores = self._scores(sketched.rows[block].T.copy(), block)
            limits, newly_loose = sketched.first_limits(group_minima(scores, k), block, k)
            loose += newly_loose
            sketched.check_precision(loose)
            # NumPy is slow on short rows, so several points' scores are compared as one row.
            repeated = limits[None].repeat(math.gcd(self._height, ROWS_MULTIPLE), axis=0).ravel()
            hits = true_positions(scores.reshape(-1, len(repeated)) <= repeated)
            slots, of_query = unravel(hits, len(limits))
            pairs.add(of_query + block.start, scores.take(hits), slots)
        return pairs.shortlist()

    def _scores(self, columns: Array, block: slice) -> Array:
        """(points, queries), for a block of the queries, given as columns."""
        scores: Array = self.sketch.padded_rows @ columns
        return scores


class GroupScan(FullScan):
    """Scans for each query only the `size` points from its own start, and numbers them from 0."""

    def __init__(self, sketch: Sketch, starts: Ints, size: int) -> None:
        self.sketch, self._starts, self._height = sketch, starts, size

    def _scores(self, columns: Array, block: slice) -> Array:
        starts = self._starts[block]
        scores = np.empty((self._height, len(starts)), columns.dtype)
        edges = np.flatnonzero(np.diff(starts, prepend=-1, append=-1)).tolist()
        for first, end in pairwise(edges):  # queries of one group share a product
            points = self.sketch.rows[starts[first] : starts[first] + self._height]
            np.matmul(points, columns[:, first:end], out=scores[:, first:end])
        return scores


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
