"""The class engine: `knn` from R's class package, to the digit."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import Argument, KnnframeError
from knnframe.models.knn.r.knn3 import Knn3Engine
from knnframe.models.knn.r.knn3_ties import surviving_winners
from knnframe.models.outcome import Outcome


@dataclass(frozen=True, eq=False)
class ClassEngine(Knn3Engine):
    """The voters are knn3's. Only the draw that settles a tied vote differs."""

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

    def _winners(self, shares: Floats) -> Ints:
        return surviving_winners(shares)
