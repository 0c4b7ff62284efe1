"""What a model predicts, as arrays and as R's `.pred` columns."""

from dataclasses import dataclass

import polars as pl

from knnframe.core.arrays import Array, Floats
from knnframe.core.levels import Levels


@dataclass(frozen=True, eq=False)
class Predictions:
    """The answers of one or more candidates for the same rows. A plain fit is one candidate."""

    estimate: Array  # (candidates, rows): positions among the levels, or numbers
    probabilities: Floats | None = None  # (candidates, classes, rows)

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
