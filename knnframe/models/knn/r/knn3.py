"""The knn3 and class engines: caret's `knn3` and `knnreg`, and `class::knn`, to the digit."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Bools, Floats, Ints, ranges, run_numbers, run_starts
from knnframe.core.errors import Argument, KnnframeError
from knnframe.core.limits import NEIGHBORS_HELD
from knnframe.core.threads import check_abandoned
from knnframe.models.knn.engine import KnnEngine, Voters, VoteRule, rule_blocks
from knnframe.models.knn.r.r_search import (
    NearestRows,
    RSearchSpace,
    overflow_unit,
    running_bounds,
    without_repeats,
)
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.predictors import refuse_no_predictors
from knnframe.rcompat.stream import current_stream
from knnframe.recipes.treatment_coding import TreatmentCoding

# Squared distances that differ by less than this proportion count as tied.
TOLERANCE = 1e-4


def within_tolerance(keys: Floats) -> Floats:
    """The largest squared distances that are tied with these."""
    with np.errstate(over="ignore"):
        return keys * (1 + TOLERANCE)


def voter_counts(keys: Floats, ks: Ints) -> tuple[Ints, Bools]:
    """How many of the sorted `keys` are tied with the k-th or nearer, and where fewer may vote.

    knn3's list has room for 2k - 1 rows, and grows for exact ties only. So when more rows than
    that are tied, some of them inexactly, the order of the training rows decides which stay.
    """
    kth = keys[:, ks - 1]
    counts = np.count_nonzero(keys[:, None] <= within_tolerance(kth)[:, :, None], axis=2)
    farthest = np.take_along_axis(keys, counts - 1, axis=1)
    return counts, (counts >= 2 * ks) & (farthest > kth)


def replayed_voters(rows: list[int], keys: list[float], k: int) -> list[int]:
    """The voters, nearest first, after knn3 has gone through these training rows in order."""
    kept_keys, kept_rows = [np.inf] * k, [-1] * k
    limit = np.inf
    for row, key in zip(rows, keys, strict=True):
        if key <= limit:
            place = bisect_right(kept_keys, key)
            kept_keys.insert(place, key)
            kept_rows.insert(place, row)
            if kept_keys[-1] > kept_keys[k - 1]:
                del kept_keys[-1], kept_rows[-1]
            limit = kept_keys[k - 1] * (1 + TOLERANCE)
    return [row for row, key in zip(kept_rows, kept_keys, strict=True) if key <= limit and row >= 0]


def drawn_winners(probabilities: Floats) -> Ints:
    """The top class of each column of `probabilities`, with all the draws that knn3 makes."""
    stream = current_stream()
    _challenge_draws(probabilities)  # knn3 spends these too, to no effect

    tops = probabilities == probabilities.max(axis=0)
    rivals = np.count_nonzero(tops, axis=0)
    tied = np.flatnonzero(rivals > 1)
    picks = np.zeros(len(rivals), dtype=np.intp)
    if len(tied):
        runs = groupby(rivals[tied].tolist())
        picks[tied] = np.concatenate([stream.indices(size, len(list(run))) for size, run in runs])
    winners: Ints = (np.cumsum(tops, axis=0) > picks).argmax(axis=0)
    return winners


def surviving_winners(probabilities: Floats) -> Ints:
    """The top class of each column of `probabilities`, by the draws of `class::knn`.

    The n-th of the tied classes takes the lead with probability 1 / n.
    """
    tops = probabilities == probabilities.max(axis=0)
    takes_lead = tops & (np.cumsum(tops, axis=0) * _challenge_draws(probabilities) < 1)
    winners: Ints = len(probabilities) - 1 - takes_lead[::-1].argmax(axis=0)
    return winners


def _challenge_draws(probabilities: Floats) -> Floats:
    """A uniform number for each class that equals the best before it, and 0 for the others."""
    best_before = np.zeros_like(probabilities)
    np.maximum.accumulate(probabilities[:-1], axis=0, out=best_before[1:])
    draws, challenges = np.zeros(probabilities.T.shape), (probabilities == best_before).T
    if count := int(np.count_nonzero(challenges)):
        draws[challenges] = current_stream().uniforms(count)
    return draws.T


@dataclass(frozen=True, eq=False)
class Knn3Engine(KnnEngine):
    """A plain vote by Euclidean distance, in which rows nearly tied with the K-th vote too."""

    _winners = staticmethod(drawn_winners)
    takes_kernel_and_power = False
    notes = (
        "Predictors are not scaled, unless the recipe scales them.",
        "Rows tied with the K-th vote too; a tied vote is drawn at random, as in R.",
    )

    coding: TreatmentCoding
    space: RSearchSpace
    outcome: Outcome

    @classmethod
    def learn(cls, predictors: pl.DataFrame, outcome: Outcome, power: float) -> Self:
        """Code text as R's formula does."""
        refuse_no_predictors(predictors)
        coding = TreatmentCoding.learn(predictors)
        columns = np.ascontiguousarray(_coded_matrix(coding, predictors).T)
        position = {name: at for at, name in enumerate(coding.levels)}
        sources = np.array([position[name] for name in coding.sources] or [0])
        space = RSearchSpace(columns, np.ones(len(columns)), sources, len(coding.levels), power)
        return cls(coding, space, outcome)

    def predict(
        self, new: pl.DataFrame, rules: Sequence[VoteRule]
    ) -> Iterator[tuple[slice, Predictions]]:
        """Search once. Each rule in turn draws from the stream what one `predict` draws in R."""
        queries, query_of_row = without_repeats(_coded_matrix(self.coding, new))
        parts = rule_blocks(rules, new.height, self.outcome)
        ks = np.array([rule.neighbors for rule in rules])
        batches = self.space.nearest_rows(queries, int(ks.max()), TOLERANCE, keep=len(parts) > 1)
        for part in parts:
            means = self._means(batches, len(queries), ks[part]).take(query_of_row, axis=2)
            if self.outcome.levels is None:
                yield part, Predictions(means[:, 0])
            else:
                yield part, Predictions(np.array(list(map(self._winners, means))), means)

    def voters(self, new: pl.DataFrame, rule: VoteRule) -> Voters:
        """The K neighbours of each new row and the rows tied with them, all of equal weight."""
        queries, query_of_row = without_repeats(_coded_matrix(self.coding, new))
        ks = np.array([rule.neighbors])
        starts, counts = np.zeros((2, len(queries)), dtype=np.intp)
        rows: list[Ints] = [np.empty(0, dtype=np.intp)]
        distances, total = [np.empty(0)], 0
        for found in map(_ties_by_row, self.space.nearest_rows(queries, rule.neighbors, TOLERANCE)):
            most, doubtful = voter_counts(found.keys, ks)
            voting = np.arange(found.rows.shape[1]) < most
            for query, _, replayed in self._replays(found, ks, doubtful):
                voting[query] = np.isin(found.rows[query], replayed)
            sizes = voting.sum(axis=1)
            counts[found.positions] = sizes
            starts[found.positions] = total + run_starts(sizes)
            total += int(sizes.sum())
            _check_voters(total)
            rows.append(found.rows[voting])
            distances.append(self.space.distances(found)[voting])
        counts = counts[query_of_row]
        _check_voters(int(counts.sum()))
        entries = ranges(starts[query_of_row], counts)
        new_row, training_row = run_numbers(counts), np.concatenate(rows)[entries]
        return Voters(
            new_row,
            training_row,
            np.concatenate(distances)[entries],
            1 / counts[new_row],
            lambda at: self.space.shares(queries, query_of_row[new_row[at]], training_row[at]),
        )

    def _means(self, batches: Iterable[NearestRows], queries: int, ks: Ints) -> Floats:
        """Each class's probability, or the voters' mean: (ks, `outcome.width`, queries)."""
        means = np.empty((len(ks), self.outcome.width, queries))
        for batch in map(_ties_by_row, batches):
            for found in batch.pieces(batch.rows.shape[1] * (len(ks) + self.outcome.width)):
                counts, doubtful = voter_counts(found.keys, ks)
                each_query = np.arange(len(found))[:, None]
                by_k = self._running_means(found.rows)[each_query, counts - 1]
                for query, column, replayed in self._replays(found, ks, doubtful):
                    by_k[query, column] = self._running_means(np.array([replayed]))[0, -1]
                means[:, :, found.positions] = by_k.transpose(1, 2, 0)
        return means

    def _running_means(self, rows: Ints) -> Floats:
        """The prediction if the first 1, 2, ... of the rows voted: (queries, places, width)."""
        values = self.outcome.values[rows][:, :, None]
        voters = np.arange(1, rows.shape[1] + 1)[:, None]
        if self.outcome.levels is not None:
            votes: Ints = np.cumsum(values == np.arange(self.outcome.width), axis=1)
            return votes / voters
        unit = overflow_unit(values)
        return np.cumsum(values / unit, axis=1) / voters * unit

    def _replays(
        self, found: NearestRows, ks: Ints, doubtful: Bools
    ) -> Iterator[tuple[int, int, list[int]]]:
        """A query, a position in `ks` and the voters, wherever row order decides who votes."""
        for query in np.flatnonzero(doubtful.any(axis=1)).tolist():
            check_abandoned()
            columns = np.flatnonzero(doubtful[query])
            keys = self.space.all_keys(found.take(slice(query, query + 1)))
            bounds = within_tolerance(running_bounds(keys, int(ks[columns].max())))
            shortlist = np.flatnonzero((keys <= bounds) & (keys < np.inf))
            rows, their_keys = shortlist.tolist(), keys[0, shortlist].tolist()
            for column in columns.tolist():
                yield query, column, replayed_voters(rows, their_keys, int(ks[column]))


@dataclass(frozen=True, eq=False)
class ClassEngine(Knn3Engine):
    """`class::knn`. Its voters are knn3's. Only the draw that settles a tied vote differs."""

    _winners = staticmethod(surviving_winners)

    @classmethod
    def learn(cls, predictors: pl.DataFrame, outcome: Outcome, power: float) -> Self:
        """Refuse a regression, which `class::knn` does not have."""
        if outcome.levels is None:
            raise KnnframeError(
                f"The class engine predicts classes, but {outcome.name!r} was read as amounts. "
                "Use ",
                Argument("mode", "classification"),
                ", or for amounts ",
                Argument("engine", "knn3"),
                ".",
            )
        return super().learn(predictors, outcome, power)

    def predict_left_out(self, k: int) -> Predictions:
        """Each training row's class by the vote of the others, as `class::knn.cv` gives it."""
        batches = self.space.nearest_rows(self.space.columns.T, k + 1, TOLERANCE)
        others = (found.without_own_rows() for found in batches)
        probabilities = self._means(others, len(self.space), np.array([k]))
        return Predictions(self._winners(probabilities[0])[None], probabilities)


def _coded_matrix(coding: TreatmentCoding, predictors: pl.DataFrame) -> Floats:
    """The predictors as the numbers that distances are measured on."""
    matrix = coding.matrix(predictors)
    # Text with a single level has no dummies. If that leaves no column, all rows are equally near.
    return matrix if matrix.shape[1] else np.zeros((len(matrix), 1))


def _ties_by_row(found: NearestRows) -> NearestRows:
    """Equally distant rows in their own order, which is the order in which R adds them up."""
    order = np.lexsort((found.rows, found.keys), axis=1)
    return replace(found, rows=np.take_along_axis(found.rows, order, axis=1))


def _check_voters(count: int) -> None:
    NEIGHBORS_HELD.check(count, "The voters", "Ask about fewer rows at a time.")
