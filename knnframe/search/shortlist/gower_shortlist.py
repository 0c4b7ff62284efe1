"""Which donors are worth measuring by Gower's distance, so that large data need not try all.

Between rows and donors that each have gaps in the same places, Gower's distance is a Manhattan
distance over the columns that both have. The shared search finds the nearest by that, which
in few columns need not look at every donor. Where gaps are scattered, `gower_bound.py` serves.
"""

from collections.abc import Iterator

import numpy as np

from knnframe.core.arrays import Bools, Floats, Ints, blocks
from knnframe.search.index import NeighborIndex
from knnframe.search.shortlist.gower_bound import NUMBERS_PER_COLUMN, GowerBound
from knnframe.search.shortlist.lower_bound import MOST_EMBEDDED_BYTES

_FEWEST_ROWS = 20
_FEWEST_DONORS = 1000
_MOST_LEVELS = 64
_SPARE_PLACES = 3
_ROUNDING = 1e-9
# Measuring this share of the donors costs as much as bounding them all.
_MOST_COMMON_SHARE = 0.1
_BOUNDS_AT_ONCE = 1 << 20


def shortlists(
    rows: Floats, donors: Floats, ranges: Floats, count: int
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Groups of rows, each with donors for each row (rows, n) and donors for all of them.

    Together those hold a row's `count` nearest, and all that tie with them. A group with no
    donors of its own has every donor in common. A place of -1 is empty.
    """
    places = count + _SPARE_PLACES
    unlisted = np.ones(rows.shape[1], dtype=bool)
    can_bound = 4 * NUMBERS_PER_COLUMN * donors.size <= MOST_EMBEDDED_BYTES
    row_groups = _alike_in_gaps(rows, _FEWEST_ROWS)
    few_levels = not (donors[np.isnan(ranges)] >= _MOST_LEVELS).any()
    if row_groups and few_levels:
        donor_groups = _alike_in_gaps(donors, max(_FEWEST_DONORS, places))
        is_common = np.ones(donors.shape[1], dtype=bool)
        for _, members in donor_groups:
            is_common[members] = False
        if can_bound and is_common.mean() > _MOST_COMMON_SHARE:
            row_groups = []
        for has, group in row_groups:
            own, complete = [], np.ones(len(group), dtype=bool)
            for they_have, members in donor_groups:
                if (shared := has & they_have).any():
                    both = np.hstack([rows[shared][:, group], donors[shared][:, members]])
                    points = _points(both, ranges[shared])
                    index = NeighborIndex(points[len(group) :], power=1)
                    nearest, distances = index.nearest(points[: len(group)], places)
                    own.append(members[nearest])
                    complete &= (
                        distances[:, -1] > distances[:, count - 1] * (1 + _ROUNDING) + _ROUNDING
                    )
            if own:
                unlisted[group[complete]] = False
                yield group[complete], np.hstack(own)[complete], np.flatnonzero(is_common)
    rest = np.flatnonzero(unlisted)
    if can_bound and len(rest) >= _FEWEST_ROWS and donors.shape[1] >= _FEWEST_DONORS:
        bound = GowerBound(donors, ranges)
        for block in blocks(len(rest), max(8, _BOUNDS_AT_ONCE // donors.shape[1])):
            yield rest[block], bound.shortlist(rows[:, rest[block]], count), rest[:0]
    else:
        yield rest, np.empty((len(rest), 0), dtype=np.intp), np.arange(donors.shape[1])


def _alike_in_gaps(values: Floats, fewest: int) -> list[tuple[Bools, Ints]]:
    """Large groups of rows that have the same columns: which those are, and the rows."""
    if values.shape[1] < fewest:
        return []
    present = ~np.isnan(values)
    patterns = np.zeros(values.shape[1], dtype=np.intp)
    for has in present[~present.all(axis=1)]:
        patterns = 2 * patterns + has
        patterns = (np.bincount(patterns) > 0).cumsum()[patterns]  # renumbered, to stay small
    groups = [
        np.flatnonzero(patterns == p) for p in np.flatnonzero(np.bincount(patterns) >= fewest)
    ]
    return [(present[:, group[0]], group) for group in groups]


def _points(values: Floats, ranges: Floats) -> Floats:
    """Rows whose Manhattan distances are the sums of Gower's terms."""
    return np.column_stack(
        [
            (column[:, None] == np.unique(column)) / 2
            if np.isnan(spread)
            else (column - column[-1]) / spread
            for column, spread in zip(values, ranges, strict=True)
        ]
    )
