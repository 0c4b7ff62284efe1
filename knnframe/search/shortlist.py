"""The first half of a search: a cheap list that is sure to hold every true neighbour."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from knnframe.core.arrays import Array, Bools, Floats, Ints

# The memory cap: a batch of queries may hold this many candidates.
MOST_CANDIDATES = 1_000_000
_FEWEST_FLAGS_TO_SKIP = 50_000


class CrowdedError(Exception):
    """The batch has more candidates than the memory cap allows. Search it in parts."""


class BlurredError(Exception):
    """The method's arithmetic cannot rank the `marked` queries' neighbours. Use a finer one."""

    def __init__(self, marked: Bools) -> None:
        self.marked = marked


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Candidate points, one query's after another. The nearer to sorted, the less work is left."""

    counts: Ints
    points: Ints


class Shortlister(Protocol):
    """A way of making shortlists over a fixed set of points."""

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """At least each query's k nearest points and all that tie with the k-th."""


def check_room(candidates: int, queries: int) -> None:
    """Hold the memory cap. A lone query always has room: it cannot exceed the points."""
    if candidates > MOST_CANDIDATES and queries > 1:
        raise CrowdedError


def passing(mask: Bools) -> Ints:
    """`np.flatnonzero` of a mostly false mask, three times as fast by skipping 8 flags at once."""
    if mask.size % 8 or mask.size < _FEWEST_FLAGS_TO_SKIP:
        return mask.ravel().nonzero()[0]
    words = mask.ravel().view(np.uint64)
    word = (words != 0).nonzero()[0]
    flag = words.take(word).view(np.bool_).nonzero()[0]
    positions: Ints = word.take(flag >> 3) << 3 | flag & 7
    return positions


def group_minima(scores: Array, k: int) -> Array:
    """(groups, queries): the least of each group of rows of `scores`, for at least 4k groups.

    The k-th smallest of these is nearly as low as the k-th smallest score, and no lower; and a
    minimum is far cheaper than a partition.
    """
    rows, queries = scores.shape
    depth = max(1, rows // max(64, 4 * k))
    groups = rows // depth
    minima: Array = np.minimum.reduce(scores[: depth * groups].reshape(depth, -1))
    return minima.reshape(groups, queries)


def kth_smallest(values: Array, k: int) -> Array:
    """The k-th smallest of each column."""
    by_column = values.T.copy()
    by_column.partition(k - 1, axis=1)
    return by_column[:, k - 1]
