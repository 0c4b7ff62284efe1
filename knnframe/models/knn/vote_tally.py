"""From one search to every rule's predictions, within a bounded amount of memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from knnframe.core.arrays import Array, Ints
from knnframe.core.limits import NEIGHBORS_HELD
from knnframe.core.threads import map_threads
from knnframe.models.knn.default_vote import VoteCounter
from knnframe.models.knn.engine import VoteRule, rule_blocks
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.search.duplicates import Duplicates
from knnframe.search.neighbors import Neighbors

# Calls its argument with each batch of neighbours, and lists the results.
Search: TypeAlias = Callable[[Callable[[Neighbors], Any]], list[Any]]
# Some queries' positions, and their answers.
Answered: TypeAlias = tuple[Ints, Predictions]

_TOTALS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class VoteTally:
    """What the default engine needs, besides the neighbours, to count their votes."""

    outcome: Outcome
    point_outcomes: Array  # each point's class, or the mean outcome of its rows
    predictors: int

    def counter(self, neighbors: Neighbors, largest_k: int) -> VoteCounter:
        """The neighbours with their outcomes."""
        classes = None if self.outcome.levels is None else len(self.outcome.levels)
        voting = self.point_outcomes.take(neighbors.points)
        return VoteCounter(neighbors, voting, classes, self.predictors, largest_k)

    def answers(
        self, search: Search, rules: Sequence[VoteRule], queries: int, rows: int
    ) -> Iterator[tuple[slice, list[Answered]]]:
        """Search once, then answer a block of rules at a time. The queries stand for `rows`."""
        # With one block of rules, each batch is counted and let go. With more, all are kept.
        rule_runs = rule_blocks(rules, rows, self.outcome)
        kept = None
        if len(rule_runs) > 1:
            k = max(rule.neighbors for rule in rules)
            NEIGHBORS_HELD.check(queries * k, f"K = {k:,}", "Use a smaller K, or more folds.")
            kept = search(lambda batch: batch)
        for run in rule_runs:
            count = partial(self.count, rules=rules[run])
            counted = search(count) if kept is None else map_threads(count, kept)
            yield run, [part for batch in counted for part in batch]

    def count(self, batch: Neighbors, rules: Sequence[VoteRule]) -> list[Answered]:
        """The batch's queries and their answers, in parts small enough for the cache."""
        k = max(rule.neighbors for rule in rules)
        depth = len(rules) + (0 if all(rule.is_plain for rule in rules) else k)
        return [
            (part.queries, self.counter(part, k).predictions(rules))
            for part in batch.parts(_TOTALS_AT_ONCE // (depth * (self.outcome.width + 1)))
        ]


def in_row_order(parts: list[Answered], query_of_row: Ints | None = None) -> Predictions:
    """The answers of one or more parts, in the order of the rows that the queries stand for."""
    queries = np.concatenate([positions for positions, _ in parts])
    joined = Predictions.side_by_side([answers for _, answers in parts])
    if query_of_row is None and (queries[1:] > queries[:-1]).all():
        return joined
    places = np.empty_like(queries)
    places[queries] = np.arange(len(queries))
    return joined.of_rows(places if query_of_row is None else places[query_of_row])


def point_outcomes(outcome: Outcome, groups: Duplicates | None) -> Array:
    """Each point's class, or the mean outcome of its rows."""
    if groups is None:
        return outcome.values
    if outcome.levels is not None:
        return outcome.values[groups.first_rows]
    return np.add.reduceat(outcome.values[groups.members], groups.starts) / groups.sizes
