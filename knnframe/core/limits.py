"""Sizes past which input is refused before the memory is taken."""

from dataclasses import dataclass

from knnframe.core.errors import KnnframeError


@dataclass(frozen=True)
class Limit:
    """The most of something that one call may make."""

    what: str
    most: int

    def check(self, size: int, cause: str, remedy: str) -> None:
        """Refuse `size` if it is over the limit. `cause` is the subject of the sentence."""
        if size > self.most:
            raise KnnframeError(
                cause, f" would make {size:,} {self.what}; the limit is {self.most:,}. ", remedy
            )


GRID_CANDIDATES = Limit("candidates", 100_000)
NEW_COLUMNS = Limit("columns", 10_000)
NEW_ROWS = Limit("rows", 100_000_000)
NEW_CELLS = Limit("cells (rows x new columns)", 250_000_000)
NEIGHBORS_HELD = Limit("neighbours held at once (rows x K)", 200_000_000)
PREDICTIONS_HELD = Limit("predictions held at once", 100_000_000)
RESAMPLES = Limit("resamples", 100_000)
TRAINING_ROWS = Limit("rows to search", 100_000_000)
RANDOM_NUMBERS = Limit("random numbers", 200_000_000)
SCORED_CLASSES = Limit("classes", 2_000)
EXPLAINED_CELLS = Limit("cells (neighbours x columns)", 100_000_000)
JOINED_CELLS = Limit("cells (matches x columns)", 500_000_000)
EXPLORED_NEIGHBORS = Limit("slider positions", 300)
EXPLORED_CLASSES = Limit("classes to explore", 30)
CHART_PANELS = Limit("panels", 36)
CELLS_DRAWN = Limit("cells", 10_000)
UNPACKED_BYTES = Limit("bytes when unpacked", 500_000_000)
RESAMPLED_ROWS = Limit("row numbers in resamples", 1_000_000_000)
