"""Truth and predictions as arrays: what every metric is computed from."""

from dataclasses import dataclass, replace

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.caching import cached_property
from knnframe.core.levels import Levels

# Scoring works on about this many numbers at a time, so that its scratch arrays stay in cache.
BLOCK_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class TruthAndPredictions:
    """The truth for some rows, and what one or more candidates predicted for them."""

    truth: Array  # (rows,): positions among the levels, or numbers
    estimate: Array | None  # (candidates, rows)
    probabilities: Floats | None  # (candidates, classes, rows)
    levels: Levels | None
    event: int
    is_complement: bool = False  # the positive class's probability is only known as 1 - the other's

    @property
    def classes(self) -> int:
        """How many classes there are; none in a regression."""
        return len(self.levels or ())

    @property
    def candidates(self) -> int:
        """How many candidates made predictions."""
        return max(len(part) for part in (self.estimate, self.probabilities) if part is not None)

    @property
    def scores(self) -> Floats:
        """Numbers in exactly the probabilities' order: `1 - p` would tie all tiny values of p."""
        assert self.probabilities is not None
        return -self.probabilities[:, ::-1] if self.is_complement else self.probabilities

    @cached_property
    def tables(self) -> Ints:
        """Confusion counts, shaped (candidates, predicted class, true class)."""
        assert self.estimate is not None
        size = self.classes
        cells = np.multiply(self.estimate, size, dtype=np.intp)
        cells += self.truth
        cells[1:] += np.arange(1, len(cells))[:, None] * size**2
        counts = np.bincount(cells.ravel(), minlength=len(cells) * size**2)
        return counts.reshape(len(cells), size, size)

    def of_candidates(self, block: slice) -> "TruthAndPredictions":
        """Some candidates, laid out row by row, since NumPy's order of adding follows layout."""
        estimate, probabilities = (
            None if part is None else np.ascontiguousarray(part[block])
            for part in (self.estimate, self.probabilities)
        )
        return replace(self, estimate=estimate, probabilities=probabilities)

    def of_rows(self, rows: Ints) -> "TruthAndPredictions":
        """Some of the rows, with the same levels."""
        estimate, probabilities = (
            None if part is None else part.take(rows, axis=-1)
            for part in (self.estimate, self.probabilities)
        )
        return replace(self, truth=self.truth[rows], estimate=estimate, probabilities=probabilities)
