"""The default engine's vote, for a batch of new rows and for many rules at once.

Neighbours at the same distance form a group, whose position is the number of rows nearer than it.
A group votes when its position is below K, so ties at the K-th distance need no special case.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.caching import cached_property
from knnframe.models.knn.engine import VoteRule
from knnframe.models.knn.kernels import KERNELS, DistanceKernel, relative_distances
from knnframe.models.predictions import Predictions
from knnframe.search.distance import TIE_TOLERANCE
from knnframe.search.neighbors import Neighbors


def needs_bandwidth(rule: VoteRule) -> bool:
    """Whether the rule's weights depend on the first distance beyond the voters."""
    return not rule.is_plain and isinstance(KERNELS[rule.kernel], DistanceKernel)


@dataclass(frozen=True, eq=False)
class VoteCounter:
    """Neighbours with their outcomes. Arrays have the new rows on their last axis."""

    neighbors: Neighbors
    outcomes: Array  # for each entry: its class, or its rows' mean
    classes: int | None
    predictors: int
    largest_k: int

    @property
    def rows(self) -> int:
        """How many new rows there are."""
        return len(self.neighbors.counts)

    def predictions(self, rules: Sequence[VoteRule]) -> Predictions:
        """Every rule's answers."""
        if all(rule.is_plain for rule in rules):
            votes = self._plain_votes([rule.neighbors for rule in rules])
        else:
            votes = np.stack([self._weighted_votes(rule) for rule in rules])
        shares = votes[:, :-1] / votes[:, -1:]
        if self.classes is None:
            return Predictions(shares[:, 0])

        top = shares.max(axis=1, keepdims=True)
        is_top = shares >= top * (1 - TIE_TOLERANCE)
        if votes.dtype.kind == "f":
            np.copyto(shares, top, where=is_top)  # so that the winner always has the top share
        for position, rule in enumerate(rules):
            if rule.vote_ties == "nearest":
                places = np.where(is_top[position], self._nearest_positions, np.inf)
                is_top[position] = places == places.min(axis=0)
        return Predictions(_first_true(is_top), shares)

    def weights(self, rule: VoteRule) -> Floats:
        """(K, rows): the weight of one voter in the group at each position."""
        k, kernel = rule.neighbors, KERNELS[rule.kernel]
        if rule.is_plain:
            return np.ones((k, self.rows))
        if isinstance(kernel, DistanceKernel):
            return kernel.weigh(relative_distances(self._distances[:k], self._distances[k]), k)
        by_position = kernel.weigh(k, self.predictors)
        weights = np.repeat(by_position[:, None], self.rows, axis=1)
        # A group of several rows shares the weights of the positions that it fills.
        position, row, size = (part[self._tied_groups[0] < k] for part in self._tied_groups)
        running = np.concatenate([[0], np.cumsum(by_position)])
        weights[position, row] = (
            running[np.minimum(position + size, k)] - running[position]
        ) / size
        return weights

    def voter_weights(self, rule: VoteRule) -> tuple[Ints, Floats]:
        """The entries that vote, and their weights, which add up to 1 for each new row."""
        found = self.neighbors
        voting = np.flatnonzero(found.rows_nearer < rule.neighbors)
        owners = found.owners[voting]
        weights = self.weights(rule)[found.rows_nearer[voting], owners]
        if found.copies is not None:
            weights *= found.copies[voting]
        return voting, weights / np.bincount(owners, weights)[owners]

    def _plain_votes(self, ks: list[int]) -> Array:
        """(rules, outcomes + 1, rows), from one running total over the distinct values of K."""
        distinct = sorted(set(ks))
        # The group at each position first votes at this one of the distinct Ks.
        joins_at = np.searchsorted(distinct, np.arange(self.largest_k + 1), side="right")
        totals = self._totals(joins_at.take(self._positions), len(distinct))
        for step in range(1, len(totals)):
            totals[step] += totals[step - 1]
        return totals if ks == distinct else totals[np.searchsorted(distinct, ks)]

    def _weighted_votes(self, rule: VoteRule) -> Floats:
        """(outcomes + 1, rows)."""
        groups = self._group_totals[: rule.neighbors]
        votes: Floats = np.einsum("pr,por->or", self.weights(rule), groups)
        return votes

    def _totals(self, bins: Ints, count: int) -> Array:
        """(count, outcomes + 1, rows): each bin's rows by class, or their sum; then their number.

        Entries in the bin numbered `count` are left out.
        """
        copies, width = self.neighbors.copies, (self.classes or 1) + 1
        size = (count + 1) * width * self.rows
        cells = bins * (width * self.rows) + self.neighbors.owners  # of [bin, 0, row], flattened
        if self.classes is None:
            sums = self.outcomes if copies is None else self.outcomes * copies
            totals = np.bincount(cells, sums, size) + np.bincount(cells + self.rows, copies, size)
            return totals.reshape(-1, width, self.rows)[:-1]
        cells += self.outcomes * self.rows
        totals = np.bincount(cells, copies, size).reshape(-1, width, self.rows)[:-1]
        totals[:, -1] = totals[:, :-1].sum(axis=1)
        return totals

    @cached_property
    def _positions(self) -> Ints:
        """Each entry's position. All that lie beyond every K share the position `largest_k`."""
        return np.minimum(self.neighbors.rows_nearer, self.largest_k)

    @cached_property
    def _group_totals(self) -> Floats:
        """`_totals`, with a bin for each position."""
        return self._totals(self._positions, self.largest_k).astype(np.float64, copy=False)

    @cached_property
    def _tied_groups(self) -> tuple[Ints, Ints, Ints]:
        """The position, new row and size of each group of several rows."""
        sizes = self._group_totals[:, -1]
        position, row = np.nonzero(sizes > 1)
        return position, row, sizes[position, row].astype(np.intp)

    @cached_property
    def _distances(self) -> Floats:
        """(largest K + 1, rows): the distance of the first group at or after each position.

        Past the last training row it is twice the farthest distance, so that all keep a say.
        """
        found = self.neighbors
        farthest = found.distances[found.starts + found.counts - 1]
        beyond = farthest + np.minimum(farthest, np.finfo(np.float64).max - farthest)
        distances = np.tile(np.where(farthest > 0, beyond, 1), self.largest_k + 1)
        np.minimum.at(distances, self._positions * self.rows + found.owners, found.distances)
        return np.minimum.accumulate(distances.reshape(-1, self.rows)[::-1], axis=0)[::-1]

    @cached_property
    def _nearest_positions(self) -> Ints:
        """(classes, rows): the position of each class's nearest row."""
        nearest = np.full((self.classes or 1) * self.rows, self.largest_k)
        np.minimum.at(nearest, self.outcomes * self.rows + self.neighbors.owners, self._positions)
        return nearest.reshape(-1, self.rows)


def _first_true(flags: Array) -> Ints:
    """`argmax` along the middle axis, which NumPy does so slowly that tuning would show it."""
    none_yet = ~flags[:, 0]
    first = none_yet.astype(np.min_scalar_type(flags.shape[1]))
    for position in range(1, flags.shape[1] - 1):
        none_yet &= ~flags[:, position]
        first += none_yet
    return first.astype(np.intp)
