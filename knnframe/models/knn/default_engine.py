"""The default engine: the textbook rule, in which row and column order never matter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.caching import cached_property
from knnframe.core.errors import Argument, KnnframeError, counted
from knnframe.core.limits import EXPLAINED_CELLS
from knnframe.models.knn.default_vote import needs_bandwidth
from knnframe.models.knn.engine import KnnEngine, Voters, VoteRule, weighted_spreads
from knnframe.models.knn.vote_tally import VoteTally, in_row_order, point_outcomes
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.predictors import numeric_matrix
from knnframe.search.cosine import CosineIndex, unit_rows
from knnframe.search.distance import distance_shares
from knnframe.search.duplicates import find_duplicates
from knnframe.search.index import NeighborIndex
from knnframe.search.neighbors import Neighbors


@dataclass(frozen=True, eq=False)
class DefaultEngine(KnnEngine):
    """Training rows and their outcomes. The search index is built on first use, and kept."""

    notes = ("no scaling but the recipe's; rows tied at the K-th distance all vote",)
    takes_vote_ties = True
    takes_cosine = True
    leaves_rows_out = True

    rows: Array
    outcome: Outcome
    power: float
    distance: str = "minkowski"

    @classmethod
    def learn(cls, predictors: pl.DataFrame, outcome: Outcome, power: float) -> Self:
        """Keep the rows as they are: all must be numbers."""
        return cls(numeric_matrix(predictors, narrow=True), outcome, power)

    def by_cosine(self) -> Self:
        """The same rows, to be searched by cosine distance."""
        _refuse_zeros(self.rows, "training row")
        return replace(self, distance="cosine")

    def predict(
        self, new: pl.DataFrame, rules: Sequence[VoteRule]
    ) -> Iterator[tuple[slice, Predictions]]:
        """Search once for the largest K, and count every rule's votes from that."""
        queries = self._queries(new)
        query_of_row = None
        if repeats := find_duplicates(queries):
            queries, query_of_row = queries[repeats.first_rows], repeats.group_of_rows()
        k = max(rule.neighbors for rule in rules)
        search = partial(self.index.search, queries, k, beyond=any(map(needs_bandwidth, rules)))
        for run, parts in self._tally.answers(search, rules, len(queries), new.height):
            if parts:
                yield run, in_row_order(parts, query_of_row)
            else:
                yield run, Predictions.empty(len(rules[run]), self.outcome.levels)

    def predict_with_spread(
        self, new: pl.DataFrame, rule: VoteRule, outcomes: Floats
    ) -> tuple[Floats, Floats]:
        """Both come from one search."""
        estimates, spreads = np.empty(new.height), np.empty(new.height)
        variances = self._point_variances

        def keep(batch: Neighbors) -> None:
            for queries, answers in self._tally.count(batch, [rule]):
                estimates[queries] = answers.estimate[0]
            counter = self._tally.counter(batch, rule.neighbors)
            voting, weights = counter.voter_weights(rule)
            means, within = counter.outcomes[voting], variances[batch.points[voting]]
            spreads[batch.queries] = weighted_spreads(batch.owners[voting], weights, means, within)

        self.index.search(self._queries(new), rule.neighbors, keep, beyond=needs_bandwidth(rule))
        return estimates, spreads

    def voters(self, new: pl.DataFrame, rule: VoteRule) -> Voters:
        """The K neighbours of each new row and the rows tied with the K-th."""
        return self._voters(self._queries(new), rule)

    def voters_among_others(self, rule: VoteRule, origins: Ints, asked: Ints) -> Voters:
        """For the `asked` training rows, the voters once all rows of their origin are left out."""
        own_origins = origins[asked]

        def others(found: Neighbors) -> Neighbors:
            own = np.repeat(own_origins[found.queries], found.counts)
            return found.without(origins[found.points] == own)

        return self._voters(self.rows[asked], rule, int(np.bincount(origins).max()), others)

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
        tally = VoteTally(self.outcome, self.outcome.values, self.rows.shape[1])
        sizes: list[int] = []  # of the batches so far; threads may append to a list at once

        def voter_fields(batch: Neighbors) -> list[Array]:
            sizes.append(len(batch.points) if batch.copies is None else int(batch.copies.sum()))
            cells = sum(sizes) * len(no_voters)
            EXPLAINED_CELLS.check(cells, "The voters", "Ask about fewer rows at a time.")
            found = eligible(self.index.as_rows(batch))
            votes, weights = tally.counter(found, k).voter_weights(rule)
            new_rows = found.queries[found.owners[votes]]
            return [new_rows, found.points[votes], found.distances[votes], weights]

        batches = self.index.search(queries, k + spare, voter_fields, beyond=needs_bandwidth(rule))
        fields = [np.concatenate(field) for field in zip(no_voters, *batches, strict=True)]
        order = fields[0].argsort(kind="stable")
        new_row, training_row, distance, weight = (field[order] for field in fields)

        def shares(entries: Ints) -> Floats:
            theirs, ours = self.rows[training_row[entries]], queries[new_row[entries]]
            if self.distance == "cosine":
                theirs, ours = unit_rows(theirs), unit_rows(ours)
            gaps = np.subtract(theirs, ours, dtype=np.float64)
            gaps[distance[entries] == 0] = 0  # rows in one direction may differ by rounding
            return distance_shares(gaps, self.power)

        return Voters(new_row, training_row, distance, weight, shares)

    def _queries(self, new: pl.DataFrame) -> Array:
        queries = numeric_matrix(new, narrow=True)
        if self.distance == "cosine":
            _refuse_zeros(queries, "new row")
        return queries

    @property
    def labels(self) -> Ints | None:
        """The classes, which keep equal rows apart in an index."""
        return None if self.outcome.levels is None else self.outcome.values

    @cached_property
    def index(self) -> NeighborIndex:
        """The training rows, ready to be searched."""
        if self.distance == "cosine":
            return CosineIndex(self.rows, self.labels)
        return NeighborIndex(self.rows, self.power, self.labels)

    @cached_property
    def _tally(self) -> VoteTally:
        outcomes = point_outcomes(self.outcome, self.index.duplicates)
        return VoteTally(self.outcome, outcomes, self.rows.shape[1])

    @cached_property
    def _point_variances(self) -> Floats:
        """The variance of the outcome among each point's rows."""
        values, groups = self.outcome.values, self.index.duplicates
        if groups is None:
            return np.zeros(len(values))
        points = groups.group_of_rows()
        return weighted_spreads(points, 1 / groups.sizes[points], values) ** 2


def _refuse_zeros(rows: Array, kind: str) -> None:
    if zeros := len(rows) - int(np.count_nonzero(rows.any(axis=1))):
        raise KnnframeError(
            f"Every predictor is 0 in {counted(zeros, kind)}, after any steps. Such a row has no "
            "direction, and so no cosine distance. Leave those rows out, or use ",
            Argument("distance", "minkowski"),
            ".",
        )
