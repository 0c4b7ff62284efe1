"""Approximate squared distances from one matrix product, with our own bound on their error.

Points x and queries q are centred and scaled. Their squared distance is D = N - 2 x.q, where
N = |x|^2 + |q|^2. The *score* of the pair is the product of a point's row and a query's:

    s = [x, (1 - c)|x|^2, 1] . [-2q, 1, (1 - c)|q|^2] = D - c N,   c = (2d + 16) u,

for d columns and the unit roundoff u. Rounding moves s by at most c N + eta, where eta covers
underflow. Taking c N off beforehand puts that error on one side:

    s - eta <= D <= s + 2 c N + eta.

Suppose that k points score t or less. What can a true neighbour score?

1. |x| <= |q| + sqrt(D), so N <= 3|q|^2 + 2D.
2. By the right-hand bound, each of those k points has D <= (t + 6c|q|^2 + eta) / (1 - 4c).
3. A true neighbour is no farther, and by the left-hand bound it scores at most its D + eta.

`SketchedQueries.limits` rounds that up to the *limit* (t + slack)(1 + 8c), with a *slack* of
7c|q|^2 + 2 eta. It holds no term in x, so an outlier among the points cannot loosen it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import CACHED_NUMBERS, Array, Floats, blocks
from knnframe.core.threads import map_threads
from knnframe.search.shortlist.protocol import TooCoarseToRank, kth_smallest

# Subtracting a larger number could overflow, and make a near point look far.
_LARGEST_CENTRE = 2.0**970
# Coordinates are scaled to a usual spread of about 1, then clipped so that squares fit float32.
_LARGEST_COORDINATE = 2.0**45
# A query with a larger |q|^2 is left to another method. The rest are far from any clipped point.
_LARGEST_QUERY_NORM = 2.0**80
# A clipped point scores above this, but lower than it should, so such a score proves nothing.
# A limit this high is replaced by one that lets every point through.
_LARGEST_SOUND_LIMIT = 2.0**88
NO_LIMIT = 2.0**112
NEVER = 2.0**120  # a score above every limit, for padding

ROWS_MULTIPLE = 64  # `padded_rows` has a multiple of this many
UNDERFLOW = 2.0**-100  # eta, for each column
# Covers the tie tolerance, and the low bits that `PassingPairs` drops from scores.
_TRUNCATION = 2.0**-14
_MOST_LOOSE_SHARE = 0.02
_NUMBERS_PER_TASK = 1 << 19


@dataclass(frozen=True, eq=False)
class SketchedQueries:
    """Queries in the form that `Sketch.rows` multiplies, with each one's rounding slack."""

    rows: Array  # [-2q, 1, (1 - c)|q|^2]
    slack: Floats
    rounding: float  # c

    def limits(self, kth_scores: Array, slack: Floats) -> Array:
        """The highest score that a true neighbour can have, if k points score `kth_scores`."""
        widened = (np.maximum(kth_scores, 0) + slack) * (1 + 8 * self.rounding + _TRUNCATION)
        return np.where(widened < _LARGEST_SOUND_LIMIT, widened, NO_LIMIT).astype(np.float32)

    def first_limits(self, minima: Array, queries: slice, k: int) -> tuple[Array, int]:
        """These queries' limits, from `group_minima` of their scores, and how many are loose.

        A limit is loose when its slack, not the data, lets most points through: the query lies far
        from the centre compared with the distance to its neighbours.
        """
        kth = kth_smallest(minima, k)
        slack = self.slack[queries]
        limits = self.limits(kth, slack)
        suspect = np.flatnonzero(4 * slack > kth)
        if not len(suspect):
            return limits, 0
        let_through = np.count_nonzero(minima[:, suspect] <= limits[suspect], axis=0)
        return limits, int(np.count_nonzero(let_through > 2 * k + 16))

    def check_precision(self, loose: int) -> None:
        """Give up on float32 when more than a few of the limits are loose."""
        if self.rows.dtype == np.float32 and loose > _MOST_LOOSE_SHARE * len(self.rows):
            raise TooCoarseToRank


class Sketch:
    """Points in the form that scores them by one matrix product."""

    def __init__(self, points: Array, dtype: type[np.floating]) -> None:
        self.columns = points.shape[1]
        self.rounding = _rounding(self.columns, dtype)
        # A sample's median, and the spread of its middle three quarters: outliers move neither.
        sample = np.sort(points[:: max(1, len(points) // 64)].astype(np.float64), axis=0)
        median = sample[len(sample) // 2]
        self.centre = np.where(np.abs(median) < _LARGEST_CENTRE, median, 0)
        outer = len(sample) // 8
        half_spread = (sample[-1 - outer] / 2 - sample[outer] / 2).max()  # halves stay finite
        half_spread = half_spread or float(points.max()) / 2 - float(points.min()) / 2
        self.scale = 2.0 ** min(1000, -int(np.frexp(half_spread)[1]))  # a power of 2 is exact
        self._dtype = dtype
        self.padded_rows = self._augmented(points, padding=-len(points) % ROWS_MULTIPLE)
        self.rows = self.padded_rows[: len(points)]

    def coordinates(self, queries: Floats) -> Array:
        """The queries, centred and scaled as the points are."""
        return self._augmented(queries)[:, :-2]

    def of_queries(self, queries: Floats) -> SketchedQueries:
        """The queries, ready to be multiplied with `rows`."""
        rows = self._augmented(queries)
        norms = rows[:, -2].astype(np.float64)
        if (too_far := norms >= _LARGEST_QUERY_NORM).any():
            raise TooCoarseToRank(too_far)
        slack = 7 * self.rounding * norms + 2 * self.columns * UNDERFLOW
        return SketchedQueries(as_queries(rows), slack, self.rounding)

    def _augmented(self, points: Array, padding: int = 0) -> Array:
        return augmented(points, self._centred, self.columns, self._dtype, padding)

    def _centred(self, points: Array) -> Floats:
        with np.errstate(over="ignore"):
            centred: Floats = points - self.centre
            centred *= self.scale
        return centred.clip(-_LARGEST_COORDINATE, _LARGEST_COORDINATE, out=centred)


def augmented(
    points: Array,
    embed: Callable[[Array], Floats],
    width: int,
    dtype: type[np.floating],
    padding: int = 0,
) -> Array:
    """[x, (1 - c)|x|^2, 1] for each point's `width` coordinates x, then rows that never score."""
    rows = np.empty((len(points) + padding, width + 2), dtype)
    rows[len(points) :] = 0
    rows[len(points) :, -2] = NEVER
    widest, kept = max(width, points.shape[1]), 1 - _rounding(width, dtype)

    def fill(task: slice) -> None:
        source, target = points[task], rows[task]
        for block in blocks(len(source), 2 * CACHED_NUMBERS // widest):
            target[block, :-2] = coordinates = embed(source[block])
            target[block, -2] = np.einsum("ij,ij->i", coordinates, coordinates) * kept
            target[block, -1] = 1

    map_threads(fill, blocks(len(points), _NUMBERS_PER_TASK // widest))
    return rows


def as_queries(rows: Array) -> Array:
    """Turn `augmented` rows, in place, into the form [-2q, 1, (1 - c)|q|^2]."""
    norms = rows[:, -2].copy()
    rows *= -2
    rows[:, -2], rows[:, -1] = 1, norms
    return rows


def _rounding(width: int, dtype: type[np.floating]) -> float:
    """c. Coordinates and norms round in float64, so beside float64 scores u is doubled."""
    return (2 * width + 16) * max(float(np.finfo(dtype).epsneg), 2.0**-52)
