"""knn3's votes in many resamples of the same rows, from one search of them all.

A resample only says how many times each row is present. So where the predictors are the same in
every resample, a held-out row's voters are the first present rows on its list of neighbours.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Bools, Floats, Ints
from knnframe.models.knn.r.knn3 import Knn3Engine, coded_matrix
from knnframe.models.knn.r.knn3_ties import within_tolerance
from knnframe.models.knn.r.r_search import without_repeats
from knnframe.models.outcome import Outcome

_MOST_NUMBERS = 8_000_000


@dataclass(frozen=True, eq=False)
class SharedNeighbors:
    """Each row's nearest among all the rows, and their squared distances: (rows, places)."""

    rows: Ints
    keys: Floats
    outcome: Outcome

    @classmethod
    def search(
        cls, predictors: pl.DataFrame, outcome: Outcome, k: int, fewest_rows: int
    ) -> Self | None:
        """Lists that nearly always reach k of a resample's rows. None if they are too large."""
        count = predictors.height
        places = min(count, math.ceil((k + 4 * math.sqrt(k) + 9) * count / fewest_rows))
        if count * places * outcome.width > _MOST_NUMBERS:
            return None
        engine = Knn3Engine.learn(predictors, outcome, power=2)
        queries, query_of_row = without_repeats(coded_matrix(engine.coding, predictors))
        rows, keys = np.empty((len(queries), places), np.intp), np.empty((len(queries), places))
        for found in engine.space.nearest_rows(queries, places):
            rows[found.positions] = found.rows[:, :places]
            keys[found.positions] = found.keys[:, :places]
        return cls(rows[query_of_row], keys[query_of_row], outcome)

    def means(self, training: Ints, testing: Ints, ks: list[int]) -> tuple[Floats, Bools]:
        """Each class's share of the voters, or their mean: (ks, `outcome.width`, testing rows).

        Also the testing rows that need a search of their own: their lists are too short, or the
        order of the training rows may decide who votes.
        """
        # With the places first, the sums run along whole rows, which is several times faster.
        rows, keys = self.rows.take(testing, 0).T.copy(), self.keys.take(testing, 0).T.copy()
        copies = np.bincount(training, minlength=len(self.rows)).take(rows)
        so_far, values = copies.cumsum(axis=0), self.outcome.values.take(rows)
        last, each = len(keys) - 1, np.arange(len(testing))
        means = np.empty((len(ks), self.outcome.width, len(testing)))
        unsettled = np.zeros(len(testing), dtype=bool)
        for answers, k in zip(means, ks, strict=True):
            kth = keys[np.minimum((so_far < k).sum(axis=0), last), each]
            places = (keys <= within_tolerance(kth)).sum(axis=0)
            voters = so_far[places - 1, each]
            unsettled |= (places > last) | ((voters >= 2 * k) & (keys[places - 1, each] > kth))
            used = int(places.max(initial=0))
            votes = copies[:used] * (np.arange(used)[:, None] < places)
            voters = np.maximum(voters, 1)
            if self.outcome.levels is None:
                answers[0] = (votes * values[:used]).sum(axis=0) / voters
            else:
                for level, shares in enumerate(answers):
                    shares[:] = (votes * (values[:used] == level)).sum(axis=0) / voters
        return means, unsettled
