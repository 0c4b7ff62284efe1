"""The first half of a search: a cheap list that is sure to hold every true neighbour."""

from dataclasses import dataclass
from typing import Protocol

from knnframe.core.arrays import Array, Floats, Ints

# The memory cap: a batch of queries may hold this many candidates.
MOST_CANDIDATES = 1_000_000


class CrowdedError(Exception):
    """The batch has more candidates than the memory cap allows. Search it in parts."""


class BlurredError(Exception):
    """The method's arithmetic cannot rank these queries' neighbours. Use a more precise one."""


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


def kth_bound(scores: Array, k: int) -> tuple[Array, Array]:
    """For each column, a score that at least k rows do not exceed; and the scores it came from.

    The k-th smallest of some groups' minima is nearly as low as the k-th smallest of all the
    scores, and a minimum is far cheaper than a partition.
    """
    rows, queries = scores.shape
    depth = max(1, rows // max(64, 4 * k))
    groups = rows // depth
    minima = scores[: depth * groups].reshape(depth, -1).min(axis=0)
    minima = minima.reshape(groups, queries).T.copy()
    minima.partition(k - 1, axis=1)
    return minima[:, k - 1], minima
