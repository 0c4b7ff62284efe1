"""Gower's distance with R's rounding, and the nearest rows with R's choice among ties."""

import numpy as np

from knnframe.core.arrays import Bools, Floats


def gower_distances(rows: Floats, donors: Floats, ranges: Floats, has_gaps: Bools) -> Floats:
    """(rows, donors): one minus the mean similarity. Its rounding decides what is a tie."""
    similarity = np.zeros((rows.shape[1], donors.shape[-1]))
    shared = np.full(similarity.shape, float(np.count_nonzero(~has_gaps)))
    for ours, theirs, spread, gappy in zip(rows, donors, ranges, has_gaps, strict=True):
        gaps = np.abs(ours[:, None] - theirs)
        alike = 1 - (np.minimum(gaps, 1) if np.isnan(spread) else gaps / spread)
        if gappy:
            absent = np.isnan(alike)
            alike[absent] = 0
            shared += ~absent
        similarity += alike
    return np.where(shared > 0, 1 - similarity / np.maximum(shared, 1), np.inf)


def is_nearest(distances: Floats, count: int) -> Bools:
    """The `count` smallest of each row, with ties settled as R settles them.

    Later donors win. But when a single place is left, it goes to the last tied donor before
    the last closer one, or failing that to the first tied donor.
    """
    cut = np.partition(distances, count - 1, axis=1)[:, count - 1, None]
    chosen = (distances <= cut) & (distances < np.inf)
    for row in np.flatnonzero(np.count_nonzero(chosen, axis=1) > count):
        closer = np.flatnonzero(distances[row] < cut[row])
        tied = np.flatnonzero(distances[row] == cut[row])
        chosen[row, tied] = False
        places = count - len(closer)
        if places > 1:
            chosen[row, tied[-places:]] = True
        else:
            before = int(tied.searchsorted(closer[-1])) if len(closer) else 0
            chosen[row, tied[max(before - 1, 0)]] = True
    return chosen
