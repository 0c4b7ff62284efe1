"""Prediction intervals by locally weighted split conformal prediction (Lei et al., 2018)."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import proportion
from knnframe.core.errors import Argument, KnnframeError, Remedy, counted
from knnframe.pipeline.outcome_scale import OutcomeScale, to_outcome_units

# A few neighbours can agree by chance, so their spread is at least this much of a mean error.
_FLOOR_IN_MEAN_ERRORS = 0.75


@dataclass(frozen=True, eq=False)
class ConformalIntervals:
    """Conformity scores: absolute held-out errors, each divided by its neighbours' spread.

    A model without neighbours has a spread of 0, so the floor gives all its intervals one width.
    """

    scores: Floats  # ascending; one for each distinct held-out row
    spread_floor: float

    @classmethod
    def of(cls, errors: Floats, spreads: Floats, distinct_rows: int) -> Self:
        """Learn from held-out predictions, of which a row may have several."""
        floor = _FLOOR_IN_MEAN_ERRORS * float(abs(errors).mean()) or 1.0
        scores = np.sort(abs(errors) / np.maximum(spreads, floor))
        # Holding a row out again adds no evidence, so keep evenly spaced scores, one for each row.
        ranks = -(-np.arange(1, distinct_rows + 1) * len(scores) // distinct_rows)
        return cls(scores[ranks - 1], floor)

    def bounds(
        self, estimates: Floats, spreads: Floats, level: float, scale: OutcomeScale = "identity"
    ) -> pl.DataFrame:
        """`.pred_lower` and `.pred_upper` for new rows, from estimates on the model's scale."""
        half_width = self._score_at(level) * np.maximum(spreads, self.spread_floor)
        lower, upper = (to_outcome_units(estimates + sign * half_width, scale) for sign in (-1, 1))
        return pl.DataFrame({".pred_lower": lower, ".pred_upper": upper})

    def _score_at(self, level: float) -> float:
        # As typed, since 0.9 in binary is a little more, and would ask for one row too many.
        share = Fraction(str(proportion(level, "level")))
        # A new row's score is equally likely to take any place among the held-out ones.
        rank = math.ceil(share * (len(self.scores) + 1))
        if rank > len(self.scores):
            raise KnnframeError(
                f"Intervals at a level of {level:g} need at least "
                f"{math.ceil(share / (1 - share)):,} held-out rows, but these come from "
                f"{len(self.scores):,}. Lower ",
                Argument("level"),
                Remedy(", or give add_intervals() more rows.", command="."),
            )
        return float(self.scores[rank - 1])

    def __repr__(self) -> str:
        return f"Prediction intervals from {counted(len(self.scores), 'held-out row')}"
