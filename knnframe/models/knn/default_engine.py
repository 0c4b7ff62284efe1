"""The default engine: the textbook rule, in which row and column order never matter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Ints
from knnframe.core.caching import cached_property
from knnframe.core.limits import EXPLAINED_CELLS, NEIGHBORS_HELD
from knnframe.core.threads import map_threads
from knnframe.models.knn.default_vote import VoteCounter, needs_bandwidth
from knnframe.models.knn.engine import KnnEngine, Voters, VoteRule, rule_blocks
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.predictors import numeric_matrix
from knnframe.search.distance import distance_shares
from knnframe.search.duplicates import find_duplicates
from knnframe.search.index import NeighborIndex
from knnframe.search.neighbors import Neighbors

_TOTALS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class DefaultEngine(KnnEngine):
    """Training rows and their outcomes. The search index is built on first use, and kept."""

    notes = ("no scaling but the recipe's; rows tied at the K-th distance all vote",)
    takes_vote_ties = True

    rows: Array
    outcome: Outcome
    power: float

    @classmethod
    def learn(cls, predictors: pl.DataFrame, outcome: Outcome, power: float) -> Self:
        """Keep the rows as they are: all must be numbers."""
        return cls(numeric_matrix(predictors), outcome, power)

    def predict(
        self, new: pl.DataFrame, rules: Sequence[VoteRule]
    ) -> Iterator[tuple[slice, Predictions]]:
        """Search once for the largest K, and count every rule's votes from that."""
        queries = numeric_matrix(new)
        query_of_row = None
        if repeats := find_duplicates(queries):
            queries, query_of_row = queries[repeats.first_rows], repeats.group_of_rows()
        k = max(rule.neighbors for rule in rules)
        search = partial(self._index.search, queries, k, beyond=any(map(needs_bandwidth, rules)))

        # With one block of rules, each batch is counted and let go. With more, all are kept.
        rule_runs = rule_blocks(rules, new.height, self.outcome)
        kept = None
        if len(rule_runs) > 1:
            NEIGHBORS_HELD.check(len(queries) * k, f"K = {k:,}", "Use a smaller K, or more folds.")
            kept = search(lambda batch: batch)
        for run in rule_runs:
            count = partial(self._count, rules=rules[run])
            counted = search(count) if kept is None else map_threads(count, kept)
            parts = [part for batch in counted for part in batch]
            yield run, self._joined(parts, len(rules[run]), query_of_row)

    def voters(self, new: pl.DataFrame, rule: VoteRule) -> Voters:
        """The K neighbours of each new row and the rows tied with the K-th."""
        return self._voters(numeric_matrix(new), rule)

    def voters_among_others(self, rule: VoteRule, origins: Ints) -> Voters:
        """For each distinct origin, the voters once the rows of that origin are left out."""
        distinct, first, copies = np.unique(origins, return_index=True, return_counts=True)

        def others(found: Neighbors) -> Neighbors:
            own = np.repeat(distinct[found.queries], found.counts)
            return found.without(origins[found.points] == own)

        return self._voters(self.rows[first], rule, int(copies.max()), others)

    def _voters(
        self,
        queries: Array,
        rule: VoteRule,
        spare: int = 0,
        eligible: Callable[[Neighbors], Neighbors] = lambda found: found,
    ) -> Voters:
        """`eligible` may strike out up to `spare` of each query's neighbours."""
        k = rule.neighbors
        # The first four fields of `Voters`, empty, so that no queries still give the right types.
        no_voters = [np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty(0)]
        cells_per_voter = len(no_voters) + self.rows.shape[1]
        sizes: list[int] = []  # of the batches so far; threads may append to a list at once

        def voter_fields(batch: Neighbors) -> list[Array]:
            sizes.append(len(batch.points) if batch.copies is None else int(batch.copies.sum()))
            cells = sum(sizes) * cells_per_voter
            EXPLAINED_CELLS.check(cells, "The voters", "Ask about fewer rows at a time.")
            found = eligible(self._index.as_rows(batch))
            counter = self._counter(found, self.outcome.values, k)
            votes = found.rows_nearer < k
            owners = found.owners[votes]
            weights = counter.weights(rule)[found.rows_nearer[votes], owners]
            weights /= np.bincount(owners, weights)[owners]
            return [found.queries[owners], found.points[votes], found.distances[votes], weights]

        batches = self._index.search(queries, k + spare, voter_fields, beyond=needs_bandwidth(rule))
        fields = [np.concatenate(field) for field in zip(no_voters, *batches, strict=True)]
        order = fields[0].argsort(kind="stable")
        new_row, training_row, distance, weight = (field[order] for field in fields)
        shares = distance_shares(self.rows[training_row] - queries[new_row], self.power)
        return Voters(new_row, training_row, distance, weight, shares)

    @cached_property
    def _index(self) -> NeighborIndex:
        labels = None if self.outcome.levels is None else self.outcome.values
        return NeighborIndex(self.rows, self.power, labels)

    @cached_property
    def _point_outcomes(self) -> Array:
        """Each point's class, or the mean outcome of its rows."""
        values, groups = self.outcome.values, self._index.duplicates
        if groups is None:
            return values
        if self.outcome.levels is not None:
            return values[groups.first_rows]
        return np.add.reduceat(values[groups.members], groups.starts) / groups.sizes

    def _counter(self, neighbors: Neighbors, outcomes: Array, largest_k: int) -> VoteCounter:
        classes = None if self.outcome.levels is None else len(self.outcome.levels)
        voting = outcomes.take(neighbors.points)
        return VoteCounter(neighbors, voting, classes, self.rows.shape[1], largest_k)

    def _count(self, batch: Neighbors, rules: Sequence[VoteRule]) -> list[tuple[Ints, Predictions]]:
        """The batch's queries and their answers, in parts small enough for the cache."""
        k = max(rule.neighbors for rule in rules)
        depth = len(rules) + (0 if all(rule.kernel == "rectangular" for rule in rules) else k)
        return [
            (part.queries, self._counter(part, self._point_outcomes, k).predictions(rules))
            for part in batch.parts(_TOTALS_AT_ONCE // (depth * (self.outcome.width + 1)))
        ]

    def _joined(
        self, parts: list[tuple[Ints, Predictions]], rules: int, query_of_row: Ints | None
    ) -> Predictions:
        """The parts' answers, in the order of the new rows."""
        if not parts:
            return Predictions.empty(rules, self.outcome.levels)
        queries = np.concatenate([positions for positions, _ in parts])
        joined = Predictions.side_by_side([answers for _, answers in parts])
        if query_of_row is None and (queries[1:] > queries[:-1]).all():
            return joined
        places = np.empty_like(queries)
        places[queries] = np.arange(len(queries))
        return joined.of_rows(places if query_of_row is None else places[query_of_row])
