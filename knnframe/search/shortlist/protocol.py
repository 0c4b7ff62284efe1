"""The first half of a search: a cheap list that is sure to hold every true neighbour."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from knnframe.core.arrays import Bools, Floats, Ints

# The memory cap: a batch of queries may hold this many candidates.
MOST_CANDIDATES = 1_000_000


class TooManyCandidates(Exception):
    """The batch has more candidates than the memory cap allows. Search it in parts."""


class TooCoarseToRank(Exception):
    """The method's arithmetic cannot rank the `marked` queries' neighbours. Use a finer one."""

    def __init__(self, marked: Bools) -> None:
        self.marked = marked


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Candidate points, one query's after another. The nearer to sorted, the less work is left."""

    counts: Ints  # candidates for each query
    points: Ints


class Shortlister(Protocol):
    """A way of making shortlists over a fixed set of points."""

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """At least each query's k nearest points and all that tie with the k-th.

        k is at most the number of points. May raise `TooManyCandidates` or `TooCoarseToRank`.
        """

    def locality(self, queries: Floats) -> Ints:
        """A key by which to sort queries, for a method that is faster on a batch of near ones."""
        return np.zeros(len(queries), dtype=np.uint8)


def check_room(candidates: int, queries: int) -> None:
    """Hold the memory cap. A lone query has room, as it has at most one candidate per point."""
    if candidates > MOST_CANDIDATES and queries > 1:
        raise TooManyCandidates
