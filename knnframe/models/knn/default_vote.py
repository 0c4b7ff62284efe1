"""The default engine's last stage, from weights to predictions, for many rules at once.

A prediction is the sum of weight times outcome over the voters, divided by the sum of the weights.
Where tied rows weigh the same, their outcomes are added up first, once for every rule.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.caching import cached_property
from knnframe.core.limits import NEIGHBORS_HELD
from knnframe.core.threads import map_threads
from knnframe.models.knn.engine import VoteRule, rescaled, rule_blocks, weighted_spreads
from knnframe.models.knn.kernels import KERNELS, WEIGHT_FUNCS
from knnframe.models.knn.neighborhoods import Neighborhoods, Space
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.search.distance import TIE_TOLERANCE
from knnframe.search.duplicates import Duplicates
from knnframe.search.neighbors import Neighbors

# Calls its argument with each batch of neighbours, and lists the results.
Search: TypeAlias = Callable[[Callable[[Neighbors], Any]], list[Any]]
# Some queries' positions, and their predictions.
Predicted: TypeAlias = tuple[Ints, Predictions]

_TOTALS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class PointOutcomes:
    """The outcomes of an index's points, each of which stands for one or more equal rows."""

    outcome: Outcome
    groups: Duplicates | None

    def values(self, found: Neighbors) -> Array:
        """Each entry's class, or the mean outcome of its rows."""
        return self._values.take(found.points)

    def variances(self, found: Neighbors) -> Floats | float:
        """The variance of the outcome among each entry's rows."""
        return 0.0 if self.groups is None else self._variances.take(found.points)

    @cached_property
    def _values(self) -> Array:
        values, groups = self.outcome.values, self.groups
        if groups is None or self.outcome.levels is not None:
            return values if groups is None else values[groups.first_rows]
        return np.add.reduceat(values[groups.members], groups.starts) / groups.sizes

    @cached_property
    def _variances(self) -> Floats:
        assert self.groups is not None
        points = self.groups.group_of_rows()
        return weighted_spreads(points, 1 / self.groups.sizes[points], self.outcome.values) ** 2


@dataclass(frozen=True, eq=False)
class VoteTally:
    """Turns the batches of one search into predictions, within a bounded amount of memory."""

    space: Space
    points: PointOutcomes
    with_spread: bool = False

    def predict(
        self, search: Search, rules: Sequence[VoteRule], rows: int
    ) -> Iterator[tuple[slice, list[Predicted]]]:
        """Search once, then predict a block of rules at a time. The queries stand for `rows`."""
        # With one block of rules, each batch is counted and let go. With more, all are kept.
        rule_runs = rule_blocks(rules, rows, self.points.outcome)
        kept = None
        if len(rule_runs) > 1:
            k = max(rule.neighbors for rule in rules)
            remedy = "Use a smaller K, or more folds."
            NEIGHBORS_HELD.check(len(self.space.queries) * k, f"K = {k:,}", remedy)
            kept = search(lambda batch: batch)
        for run in rule_runs:
            count = partial(self.count, rules=rules[run])
            counted = search(count) if kept is None else map_threads(count, kept)
            yield run, [part for batch in counted for part in batch]

    def count(self, batch: Neighbors, rules: Sequence[VoteRule]) -> list[Predicted]:
        """The batch's queries and their predictions, in parts small enough for the cache."""
        k = max(rule.neighbors for rule in rules)
        depth = len(rules) + (0 if all(rule.is_plain for rule in rules) else k)
        depth += k * sum(rule.kernel not in KERNELS for rule in rules)
        outcome, predicted = self.points.outcome, []
        classes = None if outcome.levels is None else outcome.width
        for part in batch.parts(_TOTALS_AT_ONCE // (depth * (outcome.width + 1))):
            near = Neighborhoods(part, k, self.space)
            counter = _VoteCounter(near, rules, self.points.values(part), classes)
            predictions = counter.predictions()
            if self.with_spread:
                spread = counter.spreads(self.points.variances(part))
                predictions = replace(predictions, spread=spread)
            predicted.append((part.queries, predictions))
        return predicted


@dataclass(frozen=True, eq=False)
class _VoteCounter:
    """Neighbours with their outcomes. Arrays have the queries on their last axis."""

    near: Neighborhoods
    rules: Sequence[VoteRule]
    outcomes: Array
    classes: int | None
    _known_weights: dict[VoteRule, Floats] = field(default_factory=dict)

    def predictions(self) -> Predictions:
        """Every rule's predictions."""
        rules = self.rules
        if all(rule.is_plain for rule in rules):
            votes = self._plain_votes([rule.neighbors for rule in rules])
        else:
            votes = np.stack([self._weighted_votes(rule) for rule in rules])
        means = votes[:, :-1] / votes[:, -1:]  # of a class's indicator, this is its probability
        if self.classes is None:
            return Predictions(means[:, 0])

        top = means.max(axis=1, keepdims=True)
        is_top = means >= top * (1 - TIE_TOLERANCE)
        if votes.dtype.kind == "f":
            np.copyto(means, top, where=is_top)  # so that no class is more probable than the winner
        for position, rule in enumerate(rules):
            if rule.vote_ties == "nearest":
                places = np.where(is_top[position], self._nearest_positions, np.inf)
                is_top[position] = places == places.min(axis=0)
        return Predictions(_first_true(is_top), means)

    def spreads(self, variances: Floats | float) -> Floats:
        """(rules, queries): the voters' standard deviation, by the sizes of their weights."""
        owners = self.near.found.owners
        sizes = (rescaled(np.abs(self._weights(rule)), owners) for rule in self.rules)
        return np.array([weighted_spreads(owners, own, self.outcomes, variances) for own in sizes])

    def _weights(self, rule: VoteRule) -> Floats:
        """For each entry. A kernel is asked about all its rules at once, so as to share work."""
        if rule not in self._known_weights:
            alike = [other for other in self.rules if other.kernel == rule.kernel]
            weights = WEIGHT_FUNCS[rule.kernel].weights(self.near, alike)
            self._known_weights.update(zip(alike, weights, strict=True))
        return self._known_weights[rule]

    def _plain_votes(self, ks: list[int]) -> Array:
        """(rules, outcomes + 1, queries), from one running total over the distinct values of K."""
        near, distinct = self.near, sorted(set(ks))
        # The group at each position first votes at this one of the distinct Ks.
        joins_at = np.searchsorted(distinct, np.arange(near.largest_k + 1), side="right")
        totals = self._totals(joins_at.take(near.positions), len(distinct), near.found.copies)
        for step in range(1, len(totals)):
            totals[step] += totals[step - 1]
        return totals if ks == distinct else totals[np.searchsorted(distinct, ks)]

    def _weighted_votes(self, rule: VoteRule) -> Floats:
        """(outcomes + 1, queries)."""
        votes: Floats
        if kernel := KERNELS.get(rule.kernel):
            weights = kernel.group_weights(self.near, rule.neighbors)
            votes = np.einsum("pq,poq->oq", weights, self._group_totals[: rule.neighbors])
        else:
            one_bin = np.zeros(len(self.outcomes), np.intp)
            votes = np.squeeze(self._totals(one_bin, 1, self._weights(rule)), 0)
        return votes

    def _totals(self, bins: Ints, count: int, weights: Array | None) -> Array:
        """(count, outcomes + 1, queries): each bin's weighted outcomes, and then its weight.

        Entries in the bin numbered `count` are left out.
        """
        queries, width = len(self.near), (self.classes or 1) + 1
        size = (count + 1) * width * queries
        cells = bins * (width * queries) + self.near.found.owners  # of [bin, 0, query], flattened
        if self.classes is None:
            sums = self.outcomes if weights is None else self.outcomes * weights
            totals = np.bincount(cells, sums, size) + np.bincount(cells + queries, weights, size)
            return totals.reshape(-1, width, queries)[:-1]
        cells += self.outcomes * queries
        totals = np.bincount(cells, weights, size).reshape(-1, width, queries)[:-1]
        totals[:, -1] = totals[:, :-1].sum(axis=1)
        return totals

    @cached_property
    def _group_totals(self) -> Floats:
        """`_totals`, with a bin for each position."""
        totals = self._totals(self.near.positions, self.near.largest_k, self.near.found.copies)
        return totals.astype(np.float64, copy=False)

    @cached_property
    def _nearest_positions(self) -> Ints:
        """(classes, queries): the position of each class's nearest row."""
        near = self.near
        nearest = np.full((self.classes or 1) * len(near), near.largest_k)
        np.minimum.at(nearest, self.outcomes * len(near) + near.found.owners, near.positions)
        return nearest.reshape(-1, len(near))


def _first_true(flags: Array) -> Ints:
    """`argmax` along the middle axis, which NumPy does so slowly that tuning would show it."""
    none_yet = ~flags[:, 0]
    first = none_yet.astype(np.min_scalar_type(flags.shape[1]))
    for position in range(1, flags.shape[1] - 1):
        none_yet &= ~flags[:, position]
        first += none_yet
    return first.astype(np.intp)


def in_row_order(parts: list[Predicted], query_of_row: Ints | None = None) -> Predictions:
    """The predictions of one or more parts, in the order of the rows that the queries stand for."""
    queries = np.concatenate([positions for positions, _ in parts])
    joined = Predictions.side_by_side([predictions for _, predictions in parts])
    if query_of_row is None and (queries[1:] > queries[:-1]).all():
        return joined
    places = np.empty_like(queries)
    places[queries] = np.arange(len(queries))
    return joined.of_rows(places if query_of_row is None else places[query_of_row])
