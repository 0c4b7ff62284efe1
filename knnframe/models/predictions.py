"""What a model predicts, as arrays and as R's `.pred` columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.levels import Levels


@dataclass(frozen=True, eq=False)
class Predictions:
    """The predictions of one or more candidates for the same rows. A plain fit is one candidate."""

    estimate: Array  # (candidates, rows): positions among the levels, or numbers
    probabilities: Floats | None = None  # (candidates, classes, rows)
    spread: Floats | None = None  # (candidates, rows): of a regression's voters, if asked for

    @classmethod
    def empty(cls, candidates: int, levels: Levels | None) -> "Predictions":
        """The predictions for no rows."""
        if levels is None:
            return cls(np.empty((candidates, 0)))
        return cls(np.empty((candidates, 0), np.intp), np.empty((candidates, len(levels), 0)))

    @classmethod
    def side_by_side(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """The same candidates' predictions for several sets of rows, joined."""
        return parts[0] if len(parts) == 1 else cls._joined(parts, axis=-1)

    @classmethod
    def in_order(cls, parts: Sequence[tuple[list[int], "Predictions"]]) -> "Predictions":
        """Blocks of candidates, each with their positions, joined in order of position."""
        if len(parts) == 1:
            return parts[0][1]
        order = np.argsort([position for positions, _ in parts for position in positions])
        return cls._joined([part for _, part in parts], axis=0).of_candidates(order)

    @classmethod
    def _joined(cls, parts: Sequence["Predictions"], axis: int) -> "Predictions":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        joined: list[Any] = [
            None if any(array is None for array in arrays) else np.concatenate(arrays, axis)
            for arrays in fields
        ]
        return cls(*joined)

    def of_candidates(self, candidates: Ints) -> "Predictions":
        """The predictions of the candidates at these positions."""
        return self._taken(candidates, axis=0)

    def of_rows(self, rows: Ints) -> "Predictions":
        """The predictions for the rows at these positions."""
        return self._taken(rows, axis=-1)

    def _taken(self, positions: Ints, axis: int) -> "Predictions":
        taken: list[Any] = [
            None if array is None else array.take(positions, axis) for array in vars(self).values()
        ]
        return Predictions(*taken)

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
