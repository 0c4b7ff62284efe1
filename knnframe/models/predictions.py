"""What a model predicts, as arrays and as R's `.pred` columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.levels import Levels


@dataclass(frozen=True, eq=False)
class Predictions:
    """The answers of one or more candidates for the same rows. A plain fit is one candidate."""

    estimate: Array  # (candidates, rows): positions among the levels, or numbers
    probabilities: Floats | None = None  # (candidates, classes, rows)

    @classmethod
    def empty(cls, candidates: int, levels: Levels | None) -> "Predictions":
        """The answers for no rows."""
        if levels is None:
            return cls(np.empty((candidates, 0)))
        return cls(np.empty((candidates, 0), np.intp), np.empty((candidates, len(levels), 0)))

    @classmethod
    def side_by_side(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """The same candidates' answers for several sets of rows, joined."""
        if len(parts) == 1:
            return parts[0]
        chances = [part.probabilities for part in parts if part.probabilities is not None]
        estimate = np.concatenate([part.estimate for part in parts], axis=-1)
        return cls(estimate, np.concatenate(chances, axis=-1) if chances else None)

    def of_rows(self, rows: Ints) -> "Predictions":
        """The answers for the rows at these positions."""
        chances = None if self.probabilities is None else self.probabilities.take(rows, axis=-1)
        return Predictions(self.estimate.take(rows, axis=-1), chances)

    def estimate_column(self, levels: Levels | None) -> pl.Series:
        """`.pred_class` or `.pred`, one candidate after another."""
        if levels is None:
            return pl.Series(".pred", self.estimate.ravel())
        return levels.decode(self.estimate.ravel(), ".pred_class")

    def probability_columns(self, levels: Levels | None) -> list[pl.Series]:
        """`.pred_<level>` for each class, one candidate after another."""
        if levels is None or self.probabilities is None:
            return []
        return [
            pl.Series(name, self.probabilities[:, position].ravel())
            for position, name in enumerate(levels.probability_columns)
        ]
