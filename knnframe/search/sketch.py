"""Rough squared distances from one matrix product, with a bound on how wrong they can be.

With points x and queries q centred and scaled, the score of a pair is

    s = [x, (1 - c)|x|^2, 1] . [-2q, 1, (1 - c)|q|^2],   c = (2d + 16) u,

for d columns and the unit roundoff u. Rounding moves s by at most c N + eta, where
N = |x|^2 + |q|^2 and eta covers underflow. So the true squared distance D has

    s - eta <= D <= s + 2 c N + eta.

As N <= 3|q|^2 + 2D, once k points score t or less, no true neighbour can score more than
`Probes.limits(t)`. The bound depends on the query alone, so a training outlier cannot loosen it.
"""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Array, Floats, blocks
from knnframe.core.threads import map_threads
from knnframe.search.shortlist import BlurredError, kth_smallest

# Coordinates are scaled to at most 2^30, so squares are far from both ends of float32.
_POINT_EXPONENT = 30
_LARGEST_QUERY_NORM = 2.0**100
_LARGEST_LIMIT = 2.0**110
NEVER = 2.0**120  # a score above every limit, for padding
ROWS_MULTIPLE = 64
_UNDERFLOW = 2.0**-100
# Covers the tie tolerance, and the low bits that `Candidates` drops from scores.
_TRUNCATION = 2.0**-14
_MOST_BLURRED_SHARE = 0.02
_CACHED_NUMBERS = 1 << 15
_NUMBERS_PER_TASK = 1 << 19


@dataclass(frozen=True, eq=False)
class Probes:
    """Queries in the form that `Sketch.rows` multiplies, with each one's rounding slack."""

    rows: Array  # [-2q, 1, (1 - c)|q|^2]
    slack: Floats
    rounding: float  # c

    def limits(self, kth_scores: Array, slack: Floats) -> Array:
        """The highest score that a true neighbour can have, if k points score `kth_scores`."""
        widened = (np.maximum(kth_scores, 0) + slack) * (1 + 8 * self.rounding + _TRUNCATION)
        return np.minimum(widened, _LARGEST_LIMIT).astype(np.float32)

    def first_limits(self, minima: Array, queries: slice, k: int) -> tuple[Array, int]:
        """Limits from `group_minima` of some points' scores, and how many of them are blurred.

        A query is blurred when its slack, not the data, lets most points through: it lies far
        from the centre compared with the distance to its neighbours.
        """
        kth = kth_smallest(minima, k)
        slack = self.slack[queries]
        limits = self.limits(kth, slack)
        doubtful = np.flatnonzero(4 * slack > kth)
        if not len(doubtful):
            return limits, 0
        let_through = np.count_nonzero(minima[:, doubtful] <= limits[doubtful], axis=0)
        return limits, int(np.count_nonzero(let_through > 2 * k + 16))

    def check_blur(self, blurred: int) -> None:
        """Give up on float32 when it blurs more than a few of the queries."""
        if self.rows.dtype == np.float32 and blurred > _MOST_BLURRED_SHARE * len(self.rows):
            raise BlurredError


class Sketch:
    """Points in the form that scores them by one matrix product."""

    def __init__(self, points: Floats, dtype: type[np.floating]) -> None:
        self.columns = points.shape[1]
        self.rounding = (2 * self.columns + 16) * float(np.finfo(dtype).epsneg)
        # The median, as one outlier would drag a mean far from every query.
        sample = np.sort(points[:: max(1, len(points) // 64)], axis=0)
        self.centre = sample[len(sample) // 2]
        # A power of two scales exactly. Halving first keeps the span finite.
        half_span = points.max() / 2 - points.min() / 2
        self.scale = 2.0 ** min(1000, _POINT_EXPONENT - 1 - int(np.frexp(half_span)[1]))
        self.padded_rows = np.zeros(
            (len(points) + -len(points) % ROWS_MULTIPLE, self.columns + 2), dtype
        )
        self.padded_rows[len(points) :, -2] = NEVER
        self.rows = self._augmented(points, self.padded_rows[: len(points)])

    def probes(self, queries: Floats) -> Probes:
        """The queries, ready to be multiplied with `rows`."""
        rows = self._augmented(queries, np.empty((len(queries), self.columns + 2), self.rows.dtype))
        norms = rows[:, -2].astype(np.float64)
        if not (norms < _LARGEST_QUERY_NORM).all():
            raise BlurredError
        rows *= -2
        rows[:, -2], rows[:, -1] = 1, norms
        slack = 7 * self.rounding * norms + 2 * self.columns * _UNDERFLOW
        return Probes(rows, slack, self.rounding)

    def _augmented(self, points: Floats, rows: Array) -> Array:
        """Fill `rows` with [x, (1 - c)|x|^2, 1] for each point."""

        def fill(task: slice) -> None:
            source, target = points[task], rows[task]
            with np.errstate(over="ignore"):
                for block in blocks(len(source), _CACHED_NUMBERS // self.columns):
                    centred = source[block] - self.centre
                    centred *= self.scale
                    target[block, :-2] = centred
                    target[block, -2] = np.einsum("ij,ij->i", centred, centred) * (
                        1 - self.rounding
                    )
                    target[block, -1] = 1

        map_threads(fill, blocks(len(points), _NUMBERS_PER_TASK // self.columns))
        return rows
