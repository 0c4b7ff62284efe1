"""Shortlists from a lower bound on every distance: best for many correlated columns.

One float32 product bounds all the distances from below. A query's best few points by that bound
are measured, which gives it a limit. Only the points whose bound is within it are measured too.

An embedding f of width m has |f(x) - f(q)|^2 <= D + 4uN (see `embeddings.py`). As in `sketch.py`,
a pair's score is

    s = [f(x), (1 - c)|f(x)|^2, 1] . [-2f(q), 1, (1 - c)|f(q)|^2] = |f(x) - f(q)|^2 - c N.

The m + 2 terms' sizes add up to at most 2N. Rounding the factors to float32 moves each term by
2u of its size, and adding them up by (m + 2)u more. So c = (2m + 16)u covers that and the 4uN:

    s <= D + eta,

where eta covers underflow. A limit comes from exact distances, so no bound above is needed.
"""

from collections.abc import Iterator

import numpy as np

from knnframe.core.arrays import CACHED_NUMBERS, Array, Floats, Ints, blocks, unravel
from knnframe.core.threads import check_abandoned
from knnframe.search.distance import TIE_TOLERANCE, pair_distances
from knnframe.search.shortlist.embeddings import Embedding
from knnframe.search.shortlist.protocol import (
    Shortlist,
    Shortlister,
    TooCoarseToRank,
    check_room,
    group_minima,
    kth_smallest,
    true_positions,
)
from knnframe.search.shortlist.sketch import NO_LIMIT, UNDERFLOW, as_queries, augmented

# Scores are made a tile of points at a time, and while it is in the cache, each group of `_DEPTH`
# points gets its least score. Most of the scores are then never read again.
_DEPTH = 16
_GROUPS_PER_TILE = 32
_TILE = _DEPTH * _GROUPS_PER_TILE
_MOST_QUERIES = 240
_MOST_SCORES = 15_000_000


class LowerBound(Shortlister):
    """Scores every pair by the bound, and measures the few that it cannot rule out.

    It gives up on a batch in which it would measure more than `most_share` of the pairs.
    """

    def __init__(
        self, points: Array, power: float, embedding: Embedding, most_share: float = 1
    ) -> None:
        self._points, self._power, self._embedding = points, power, embedding
        self._most_share = most_share
        self._rows = augmented(points, embedding, embedding.width, np.float32, -len(points) % _TILE)

    def shortlist(self, queries: Array, k: int) -> Shortlist:
        """Each query's k nearest points and those that nearly tie with the k-th, nearest first."""
        size = max(1, min(_MOST_QUERIES, _MOST_SCORES // len(self._rows), len(queries)))
        buffer = np.empty(len(self._rows) * size, np.float32)
        parts = (self._nearest(queries[block], k, buffer) for block in blocks(len(queries), size))
        return Shortlist.joined(parts, len(queries))

    def share_within(self, queries: Array, distances: Floats) -> float:
        """The share of the pairs that the bound cannot put beyond their query's distance."""
        scores = self._rows[: len(self._points)] @ self._query_rows(queries).T
        return float(np.mean(scores <= self._limits(distances)))

    def _nearest(self, queries: Array, k: int, buffer: Array) -> tuple[Ints, Ints]:
        """Pairs of a query and a point, by query and then distance."""
        scores = _Scores(self._rows, self._query_rows(queries), buffer)
        query, point, distance = np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)
        reach, numbers = np.full(len(queries), np.inf), np.arange(len(queries))
        allowed = self._most_share * len(self._points) * max(len(queries), 16)
        done = np.full(len(queries), -np.inf, np.float32)
        for is_first in (True, False):
            limits = scores.lowest(2 * k + 6) if is_first else self._limits(reach)
            for more_queries, more_points in scores.between(done, limits):
                if (allowed := allowed - len(more_points)) < 0:
                    raise TooCoarseToRank
                more = pair_distances(self._points, more_points, queries, more_queries, self._power)
                near = more <= reach[more_queries]
                query = np.concatenate([query, more_queries[near]])
                point = np.concatenate([point, more_points[near]])
                distance = np.concatenate([distance, more[near]])
                check_room(len(point), len(queries))
            order = np.lexsort((distance, query))
            with np.errstate(over="ignore"):
                kth = order[query[order].searchsorted(numbers) + (k - 1)]
                reach = distance[kth] * (1 + 2 * TIE_TOLERANCE)
            order = order[distance[order] <= reach[query[order]]]
            query, point, distance, done = query[order], point[order], distance[order], limits
        return query, point

    def _limits(self, distances: Floats) -> Array:
        """The highest score that a point within each distance can have."""
        with np.errstate(over="ignore"):
            sums = (distances * self._embedding.scale ** (1 / self._power)) ** self._power
            sums = sums * (1 + 2.0**-20) + self._rows.shape[1] * UNDERFLOW  # and so rounds up
        limits: Array = np.minimum(sums, NO_LIMIT).astype(np.float32)
        return limits

    def _query_rows(self, queries: Array) -> Array:
        return as_queries(augmented(queries, self._embedding, self._embedding.width, np.float32))


class _Scores:
    """Every point's score for some queries, written into `buffer`."""

    def __init__(self, points: Array, queries: Array, buffer: Array) -> None:
        self._queries, columns = len(queries), queries.T.copy()
        self._scores = buffer[: len(points) * len(queries)]
        tiles = self._scores.reshape(-1, _TILE, len(queries))
        minima = np.empty((len(tiles), _GROUPS_PER_TILE * len(queries)), np.float32)
        for number, tile in enumerate(tiles):
            check_abandoned()
            np.matmul(points[number * _TILE : (number + 1) * _TILE], columns, out=tile)
            np.minimum.reduce(tile.reshape(_DEPTH, -1), out=minima[number])
        self._minima = minima.reshape(-1, len(queries))  # (groups, queries)

    def lowest(self, count: int) -> Array:
        """For each query, a score that `count` points are within, or else that all are."""
        if len(self._minima) < count:
            return np.full(self._queries, NO_LIMIT, np.float32)
        return np.minimum(kth_smallest(group_minima(self._minima, count), count), NO_LIMIT)

    def between(self, low: Array, high: Array) -> Iterator[tuple[Ints, Ints]]:
        """Some at a time, the pairs of a query and a point that score above `low`, up to `high`."""
        layer = _GROUPS_PER_TILE * self._queries
        groups = true_positions(self._minima <= high)
        for block in blocks(len(groups), CACHED_NUMBERS // _DEPTH):
            check_abandoned()
            tile, within = unravel(groups[block], layer)
            query = within % self._queries
            cells = (tile * (_DEPTH * layer) + within)[:, None] + np.arange(_DEPTH) * layer
            scores = self._scores.take(cells)
            passing = cells[(scores <= high[query, None]) & (scores > low[query, None])]
            yield unravel(passing, self._queries)[::-1]
