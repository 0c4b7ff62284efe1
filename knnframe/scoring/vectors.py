"""Truth and predictions that are given as values, with no frame around them."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import polars as pl

from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.frame_intake import values_as_frame
from knnframe.core.frames import frame_of
from knnframe.core.levels import Level
from knnframe.scoring.shared_classes import EVENT_COLUMN


class ArrayConvertible(Protocol):
    """A NumPy array, or a Series of Polars or pandas."""

    def __array__(self) -> object: ...


Vector: TypeAlias = ArrayConvertible | Sequence[Level | None]
"""A column's values: a Series, a list or an array."""

TRUTH = "truth"


def frame_of_vectors(caller: str, truth: object, estimate: object) -> pl.DataFrame:
    """A frame of the column `TRUTH` and then the predictions, matched by position."""
    true, predicted = _columns(caller, truth, TRUTH), _columns(caller, estimate, "estimate")
    if true.width != 1:
        raise KnnframeError(f"`truth` must be one column of values, not {true.width:,}.")
    if true.height != predicted.height:
        raise KnnframeError(
            f"`truth` has {counted(true.height, 'value')}, but `estimate` has "
            f"{predicted.height:,}. Give the truth of the same rows that were predicted."
        )
    # A name such as `.pred_yes` says whose probabilities these are, so it is kept.
    ours = [series for series in predicted if series.name.startswith(".pred")]
    others = [
        series.alias("estimate" if predicted.width == 1 else f"estimate {number}")
        for number, series in enumerate(predicted, start=1)
    ]
    ours += [series for series in predicted if ours and series.name == EVENT_COLUMN]
    return frame_of([true.to_series().alias(TRUTH), *(ours or others)])


def _columns(caller: str, values: object, argument: str) -> pl.DataFrame:
    if (frame := values_as_frame(values, argument)) is not None:
        return frame
    raise KnnframeError(
        f"With no frame, `{argument}` must be a Series, a list or an array, not "
        f"{described(values)}: {caller}(truth=values, estimate=values)."
    )
