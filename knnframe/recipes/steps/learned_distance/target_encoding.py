"""Target encoding (Micci-Barreca, 2001): each level as its mean outcome, shrunk towards 0."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.frames import unnamed
from knnframe.core.levels import Levels
from knnframe.recipes.steps.learned_distance.examples import Examples

# Shrinking adds so many rows with an outcome of 0 to each level.
_PRIOR_ROWS = 2.0 ** np.arange(-5, 9)
_PRIOR_ROWS_OF_NO_SIGNAL = 1e4
_LEAST_GAIN = 6  # in the squared error of a unit-variance outcome; luck gives about a chi-squared


@dataclass(frozen=True, eq=False)
class TargetEncoding:
    """An axis for each column of the centred outcome. Missing and unseen values are at 0."""

    levels: Levels
    effects: Floats  # (axes, 1 + levels), with those zeros first
    prior_rows: float

    @classmethod
    def learn(cls, series: pl.Series, distinct: Examples, with_copies: Examples) -> Self:
        """Shrink by the amount that has the least leave-one-out error.

        Levels that show no signal, or that only copies of a row share, still stay slightly apart.
        That costs an ID nothing, and lets the rows of a lookup table find their own kind.
        """
        labels = unnamed(with_copies.values_of(series)).cast(pl.String).drop_nulls()
        levels = Levels.of_text(labels.unique().sort())
        counts, sums, squares = _totals(series, levels, distinct)
        # A row's left-out prediction is its level's other rows times this. With their squared
        # errors multiplied out, the gain over predicting 0 needs only each level's totals.
        factors = 1 / (np.maximum(counts - 1, 0) + _PRIOR_ROWS[:, None])
        gains = (factors * (2 - (counts - 2) * factors)) @ (sums**2).sum(axis=0)
        gains -= (factors * (2 + factors)) @ squares
        prior_rows = float(_PRIOR_ROWS[gains.argmax()])
        if gains.max() < _LEAST_GAIN:
            counts, sums, _ = _totals(series, levels, with_copies)
            prior_rows = _PRIOR_ROWS_OF_NO_SIGNAL
        return cls(levels, sums / (counts + prior_rows), prior_rows)

    def encode(self, series: pl.Series) -> Floats:
        """Each row's effects."""
        return self.effects[:, self.levels.encode(series) + 1]

    def self_influence(self, series: pl.Series, distinct: Examples, sample: Examples) -> Floats:
        """What each sampled row's own outcome adds to its effects. A new row's adds nothing."""
        counts, sums, _ = _totals(series, self.levels, distinct)
        codes = self.levels.encode(sample.values_of(series)) + 1
        positions = np.searchsorted(distinct.rows, sample.rows)
        own = np.array([values[positions] for values in distinct.outcome_columns()]) * (codes > 0)
        left_out: Floats = (sums[:, codes] - own) / (counts[codes] - 1 + self.prior_rows)
        return self.effects[:, codes] - left_out


def _totals(series: pl.Series, levels: Levels, examples: Examples) -> tuple[Ints, Floats, Floats]:
    """Each level's rows, its sum of each outcome column, and its sum of all their squares."""
    codes, size = levels.encode(examples.values_of(series)) + 1, len(levels) + 1
    sums, squares = [], np.zeros(size)
    for values in examples.outcome_columns():
        known = values * (codes > 0)
        sums.append(np.bincount(codes, known, size))
        squares += np.bincount(codes, known**2, size)
    return np.bincount(codes, minlength=size), np.array(sums), squares
