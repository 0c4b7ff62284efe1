"""What a shortlister promises, and the array routines with which they all pick out low scores."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from knnframe.core.arrays import Array, Bools, Floats, Ints

MOST_SHORTLISTED = 1_000_000  # the memory cap: pairs in the shortlist of one batch of queries


class ShortlistTooLong(Exception):
    """The batch's shortlist passes the memory cap. Search it in parts."""


class TooCoarseToRank(Exception):
    """The method cannot rank the neighbours of the `marked` queries, or all. Use a finer one."""

    def __init__(self, marked: Bools | bool = True) -> None:
        self.marked = marked


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Possible neighbours, query after query. The nearer to sorted, the less work is left."""

    counts: Ints  # points for each query
    points: Ints

    @classmethod
    def joined(cls, parts: Iterable[tuple[Ints, Ints]], queries: int) -> "Shortlist":
        """From blocks of queries, each giving its pairs' queries, and their points by query."""
        counts, points, held = [], [], 0
        for query, point in parts:
            check_room(held := held + len(point), queries)
            counts.append(np.bincount(query))
            points.append(point)
        return cls(np.concatenate(counts), np.concatenate(points))


class Shortlister(Protocol):
    """A way of making shortlists over a fixed set of points."""

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """At least each query's k nearest points and all that tie with the k-th.

        k is at most the number of points. May raise `ShortlistTooLong` or `TooCoarseToRank`.
        """

    def locality(self, queries: Floats) -> Ints:
        """A key by which to sort queries, for a method that is faster on a batch of near ones."""
        return np.zeros(len(queries), dtype=np.uint8)


def check_room(pairs: int, queries: int) -> None:
    """Hold the memory cap. A lone query has room, as it has at most one pair for each point."""
    if pairs > MOST_SHORTLISTED and queries > 1:
        raise ShortlistTooLong


def true_positions(mask: Bools) -> Ints:
    """`np.flatnonzero` of a mostly false mask, made faster by skipping 8 flags at once."""
    if mask.size % 8:
        return mask.ravel().nonzero()[0]
    words = mask.ravel().view(np.uint64)
    word = (words != 0).nonzero()[0]
    flag = words.take(word).view(np.bool_).nonzero()[0]
    positions: Ints = word.take(flag >> 3) << 3 | flag & 7
    return positions


def group_minima(scores: Array, k: int) -> Array:
    """(groups, queries): the least score in each of several disjoint groups of rows.

    The k-th smallest of these is no lower than the k-th smallest score, so it is a safe bound.
    With 4k groups or more (or else one for each row) it is nearly as low, and far cheaper to find.
    """
    rows, queries = scores.shape
    depth = max(1, rows // max(64, 4 * k))  # rows in a group; any left over are ignored
    groups = rows // depth
    minima: Array = np.minimum.reduce(scores[: depth * groups].reshape(depth, -1))
    return minima.reshape(groups, queries)


def kth_smallest(values: Array, k: int) -> Array:
    """The k-th smallest of each column."""
    by_column = values.T.copy()
    by_column.partition(k - 1, axis=1)
    return by_column[:, k - 1]
