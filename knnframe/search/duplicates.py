"""Equal rows, collapsed so that each is searched once."""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import (
    CACHED_NUMBERS,
    Floats,
    Ints,
    blocks,
    ranges,
    run_numbers,
    sorted_within_ties,
)

_FEWEST_ROWS = 500
_FEWEST_SAMPLED_REPEATS = 16


@dataclass(frozen=True, eq=False)
class Duplicates:
    """Groups of equal rows."""

    members: Ints  # row numbers, group after group, ascending in each
    starts: Ints  # of each group, in `members`
    sizes: Ints

    @property
    def first_rows(self) -> Ints:
        """One row to stand for each group."""
        return self.members[self.starts]

    def group_of_rows(self) -> Ints:
        """Each row's group."""
        groups = np.empty_like(self.members)
        groups[self.members] = run_numbers(self.sizes)
        return groups

    def rows_of(self, groups: Ints, counts: Ints) -> Ints:
        """The first `counts` rows of each of these groups."""
        return self.members[ranges(self.starts[groups], counts)]


def find_duplicates(rows: Floats, labels: Ints | None = None) -> Duplicates | None:
    """Group rows that are equal, and have equal labels. None if a sample shows few repeats.

    Missing a repeat costs time but changes no result.
    """
    if len(rows) < _FEWEST_ROWS:
        return None
    # Of n rows, a sample of 8 sqrt(n) is enough to meet repeats that are common.
    sample = np.sort(_hashes(rows[:: max(1, int(len(rows) ** 0.5 / 8))]))
    if np.count_nonzero(sample[1:] == sample[:-1]) < _FEWEST_SAMPLED_REPEATS:
        return None

    # Sorting by hash brings equal rows together. `differs` marks where a new group starts.
    hashes = _hashes(rows)
    if labels is not None:
        hashes += labels * np.e
    order = hashes.argsort()
    hashes = hashes[order]
    differs = hashes[1:] != hashes[:-1]
    if labels is not None:
        differs |= np.diff(labels[order]) != 0
    # Unequal rows may share a hash, so the rows themselves have the last word.
    alike = np.flatnonzero(~differs)
    for block in blocks(len(alike), CACHED_NUMBERS // rows.shape[1]):
        at = alike[block]
        unequal = rows.take(order[at], axis=0) != rows.take(order[at + 1], axis=0)
        differs[at[np.flatnonzero(unequal) // rows.shape[1]]] = True
    starts = np.flatnonzero(np.concatenate([[True], differs]))
    return Duplicates(sorted_within_ties(order, differs), starts, np.diff(starts, append=len(rows)))


def _hashes(rows: Floats) -> Floats:
    """One number for each row: the same for equal rows, and seldom for others."""
    weights = np.sqrt(np.arange(2, rows.shape[1] + 2) * np.pi + 1)
    hashes: Floats = np.einsum("ij,j->i", rows, weights)
    return hashes
