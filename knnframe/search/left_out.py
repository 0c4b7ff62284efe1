"""Each row's neighbours among the other rows, from one index of them all.

If columns are divided by the other rows' standard deviation, every row has a distance of its own.
The index uses the deviations s of all the rows. Row i uses s_i, which stretches each column by
s / s_i, so no distance is less than the index's times the least of these stretches. A row asks the
index for a few spare neighbours and measures them by its own scale. It is settled once that bound
puts every unlisted point out of reach; until then it asks for more.

A recipe rounds each value that it centres or scales, so its distances lie in a small interval
around those measured here. A row whose ties could differ within those intervals is given up.
The method is ours.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from knnframe.core.arrays import CACHED_NUMBERS, Bools, Floats, Ints, blocks
from knnframe.search.distance import TIE_TOLERANCE, minkowski
from knnframe.search.index import NeighborIndex
from knnframe.search.neighbors import Neighbors, in_order

T = TypeVar("T")

_ROUNDOFF = 2.0**-53
# A row with more of a column's sum of squares than this leaves too few digits to the rest.
_MOST_LEVERAGE = 0.75
# A larger relative error in a distance would show in a kernel's weights.
_MOST_ERROR = 1e-7
# Within these sizes, differences and their quotients neither overflow nor vanish.
_SMALLEST_SD, _LARGEST_VALUE = 1e-280, 1e280


def without_own_row(found: Neighbors, own_points: Ints) -> Neighbors:
    """The batch, less one row of each query's own point. `own_points` has one for every query."""
    is_own = found.points == np.repeat(own_points[found.queries], found.counts)
    if found.copies is None:
        return found.without(is_own)
    copies = found.copies - is_own
    return replace(found, copies=copies).without(copies == 0)


def points_of_rows(index: NeighborIndex) -> Ints:
    """The point that stands for each training row."""
    groups = index.duplicates
    return np.arange(len(index.rows)) if groups is None else groups.group_of_rows()


@dataclass(frozen=True, eq=False)
class OwnScales:
    """Rows, and how each would be centred and scaled if it were left out."""

    rows: Floats
    common: Floats  # the rows, centred and scaled by the statistics of them all
    sds: Floats  # (rows, columns): what each row divides by
    least_stretch: Floats  # for each row
    noise: Floats  # (rows, columns): the rounding error of a difference, at the row's scale
    scale_error: float  # the relative error that rounding adds to every distance
    is_usable: Bools  # whether the above can be trusted for the row

    @classmethod
    def of(cls, rows: Floats, centred: Bools, scaled: Bools) -> Self:
        """Take each row out of the sums of squares of all the rows."""
        count = len(rows)
        columns = np.ascontiguousarray(rows.T)  # so that NumPy adds them in pairs
        varies = (columns != columns[:, :1]).any(axis=1)
        scaled = scaled & varies
        with np.errstate(all="ignore"):
            means = columns.mean(axis=1)
            deviations = columns - means[:, None]
            deviations -= deviations.mean(axis=1, keepdims=True)
            largest = np.abs(deviations).max(axis=1)
            squares = (deviations / largest[:, None]) ** 2
            totals = squares.sum(axis=1)
            leverage = np.where(scaled, squares.T * (count / (count - 1) / totals), 0)
            sd = np.where(scaled, largest * np.sqrt(totals / (count - 1)), 1)
            # With two rows, the one that is left has no deviation.
            kept = (1 - np.minimum(leverage, _MOST_LEVERAGE)) * (count - 1) / max(count - 2, 1)
            sds = np.where(scaled, sd * np.sqrt(kept), 1)

            # The others' mean is at most twice as far from a row as the mean of all is.
            sizes = np.where(centred, 2 * np.abs(deviations.T), np.abs(rows) + np.abs(means))
            sizes += 8 * _ROUNDOFF * np.abs(means)
            noise = np.where(scaled | (centred & varies), 4 * _ROUNDOFF * sizes / sds, 0)
            # A recipe takes its deviations about a rounded mean.
            offset = np.max(4 * _ROUNDOFF * np.abs(means) / sd, where=scaled, initial=0)
            scale_error = float((256 + 2 * rows.shape[1]) * _ROUNDOFF + offset**2)
            common = np.where(scaled, rows - np.where(centred, means, 0), rows) / sd
        is_in_range = scale_error < _MOST_ERROR and sd.min() > _SMALLEST_SD
        is_in_range = is_in_range and np.abs(rows).max() < _LARGEST_VALUE
        is_usable = (leverage.max(axis=1) <= _MOST_LEVERAGE) & is_in_range
        return cls(rows, common, sds, (sd / sds).min(axis=1), noise, scale_error, is_usable)


class OwnScaleSearch:
    """Searches for each row among the others, at the scale that the others give it."""

    def __init__(self, scales: OwnScales, power: float, labels: Ints | None) -> None:
        self._scales, self._power = scales, power
        self.index = NeighborIndex(scales.common, power, labels, unrounded=scales.rows)
        groups = self.index.duplicates
        self._points = scales.rows if groups is None else scales.rows[groups.first_rows]
        self._own_points = points_of_rows(self.index)

    def search(self, k: int, use: Callable[[Neighbors], T], *, past_ties: bool) -> list[T]:
        """As `NeighborIndex.search`, for every row but those that are given up."""
        results: list[T] = []
        unsettled, asked = np.flatnonzero(self._scales.is_usable), k + 3 + k // 16
        while len(unsettled):
            rows, asked = unsettled, min(asked, len(self._own_points))

            def settle(batch: Neighbors, rows: Ints = rows) -> tuple[list[T], Ints]:
                found, lacking = self._settled(batch, rows[batch.queries], k, past_ties)
                return [use(found)] if len(found.queries) else [], lacking

            batches = self.index.search(self._scales.common[rows], asked, settle, past_ties=True)
            results += [result for used, _ in batches for result in used]
            unsettled, asked = np.concatenate([lacking for _, lacking in batches]), 2 * asked
        return results

    def _settled(
        self, batch: Neighbors, rows: Ints, k: int, past_ties: bool
    ) -> tuple[Neighbors, Ints]:
        """The neighbours of the rows that are settled, and the rows that must ask for more."""
        lower_bounds = self._lower_bounds(batch, rows)
        listed = without_own_row(replace(batch, queries=rows), self._own_points)
        distances, errors = self._measured(listed)
        points, distances = in_order(listed.counts, listed.owners, listed.points, distances)
        copies = None
        if (groups := self.index.duplicates) is not None:
            copies = groups.sizes[points] - (points == self._own_points[rows][listed.owners])
        found = Neighbors(rows, listed.counts, points, distances, copies)

        needed = np.add.reduceat(found.rows_nearer < k, found.starts, dtype=np.intp) + past_ties
        farthest = distances[found.starts + np.minimum(needed, found.counts) - 1]
        reach = farthest * (1 + 2 * TIE_TOLERANCE + 2 * _MOST_ERROR)
        is_complete = ((lower_bounds > reach) & (needed <= found.counts)) | (lower_bounds == np.inf)
        is_reliable = (errors < _MOST_ERROR) & _has_clear_ties(found, errors)
        return found.of_queries(is_complete & is_reliable), rows[is_reliable & ~is_complete]

    def _lower_bounds(self, batch: Neighbors, rows: Ints) -> Floats:
        """For each row, a distance at its own scale that no unlisted point is within."""
        scales = self._scales
        last = batch.distances[batch.starts + batch.counts - 1]
        # Both the index's values and the recipe's are rounded. Below a power of 1, it is the
        # distance to that power that obeys the triangle inequality.
        root = min(self._power, 1)
        noise = minkowski(scales.noise[rows], self._power) ** root
        lower_bounds = np.maximum((last * scales.least_stretch[rows]) ** root - 3 * noise, 0)
        lower_bounds = lower_bounds ** (1 / root) * (1 - 2 * scales.scale_error)
        return np.where(batch.counts < len(self._points), lower_bounds, np.inf)

    def _measured(self, listed: Neighbors) -> tuple[Floats, Floats]:
        """Each entry's distance, and for each row a bound on their relative error."""
        scales, rows = self._scales, listed.queries[listed.owners]
        distances, widths = np.empty(len(rows)), np.empty(len(rows))
        for block in blocks(len(rows), CACHED_NUMBERS // 2 // self._points.shape[1]):
            diffs = self._points.take(listed.points[block], axis=0)
            diffs -= scales.rows.take(rows[block], axis=0)
            noise = scales.noise.take(rows[block], axis=0) * (diffs != 0)  # equals round alike
            diffs = np.abs(diffs) / scales.sds.take(rows[block], axis=0)
            distances[block] = minkowski(diffs, self._power)
            if self._power >= 1:
                widths[block] = np.einsum("ij->i", noise)
            else:
                least = minkowski(np.maximum(diffs - noise, 0), self._power)
                widths[block] = minkowski(diffs + noise, self._power) - least
        with np.errstate(all="ignore"):
            errors = np.where(widths == 0, 0, widths / distances)
        return distances, np.maximum.reduceat(errors, listed.starts) + scales.scale_error


def _has_clear_ties(found: Neighbors, errors: Floats) -> Bools:
    """Whether each query's ties stay as they are when its distances move by its relative error."""
    distances, error = found.distances, 3 * errors[found.owners]
    stands_apart = np.ones(len(distances), dtype=bool)
    stands_apart[1:] = distances[1:] > distances[:-1] * (1 + TIE_TOLERANCE + error[1:])
    stands_apart[found.starts] = True
    # Any other entry must be tied for sure with the last one that stands apart.
    first = distances[stands_apart][np.cumsum(stands_apart) - 1]
    is_clear = stands_apart | (distances <= first * (1 + TIE_TOLERANCE - error))
    clear: Bools = np.logical_and.reduceat(is_clear, found.starts)
    return clear
