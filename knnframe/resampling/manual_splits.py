"""A split whose testing rows the user chooses."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Ints
from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError, counted, first_line, listed
from knnframe.core.frame_intake import FrameLike
from knnframe.core.frames import require_columns
from knnframe.core.hints import explains_calls
from knnframe.resampling.assembly import frame_to_split
from knnframe.resampling.split import Split


@explains_calls
def manual_split(data: FrameLike, test: pl.Expr | pl.Series | Array | Sequence[int]) -> Split:
    """Hold out the rows that `test` picks, and train on all the others.

    `test` is a Polars condition, a True or False for each row, or row positions counted from 0
    (the testing rows keep their order).

    Examples:
        >>> kf.manual_split(kf.datasets.kelp(), pl.col("set") == "test")
        <train/test split: 210 training and 90 testing, of 300 rows>
        >>> kf.manual_split(kf.datasets.iris(), kf.sample(150, 50, seed=1))
        <train/test split: 100 training and 50 testing, of 150 rows>
    """
    frame = frame_to_split(data)
    picks = _as_array(_evaluated(frame, test) if isinstance(test, pl.Expr) else test)
    rows = (_from_mask if picks.dtype == bool else _from_positions)(picks, frame.height)
    if len(rows) in (0, frame.height):
        raise KnnframeError(
            f"`test` picks {'all' if len(rows) else 'none'} of the {frame.height:,} rows. "
            "It must leave some rows for training and some for testing."
        )
    return Split(frame, None, rows)


def _evaluated(data: pl.DataFrame, test: pl.Expr) -> pl.Series:
    try:
        result = data.select(test)
    except pl.exceptions.PolarsError as error:
        reason = first_line(error)
    else:
        if result.width == 1:
            return result.to_series()
        reason = f"it gives {counted(result.width, 'column')}, not one"
    require_columns(data.columns, test.meta.root_names(), "the data (`test`)")
    raise KnnframeError(f"The condition in `test` does not work on this data: {reason}.")


def _as_array(test: object) -> Array:
    """Booleans or numbers, in one dimension and with none missing."""
    if isinstance(test, pl.Series) and test.has_nulls():
        raise KnnframeError(
            f"`test` is missing for {counted(test.null_count(), 'row')}. Say where they go: "
            "(condition).fill_null(False) puts them with the training rows."
        )
    try:
        picks = np.asarray(test)
    except ValueError:  # lists of unequal lengths
        picks = np.array(None)
    if picks.ndim != 1 or picks.dtype.kind not in "biuf":
        raise KnnframeError(
            '`test` must be a condition such as pl.col("year") == 2009, a True or False for each '
            f"row, or a list of row positions, with none missing; got {described(test)}. "
            "For a random share of the rows, use kf.initial_split()."
        )
    return picks


def _from_mask(mask: Array, n: int) -> Ints:
    if len(mask) != n:
        raise KnnframeError(
            f"`test` has {counted(len(mask), 'True or False value')}, but the data has {n:,} rows. "
            "Give one for each row."
        )
    return np.flatnonzero(mask)


def _from_positions(positions: Array, n: int) -> Ints:
    is_row = (positions >= 0) & (positions < n) & (positions == np.floor(positions))
    if not is_row.all():
        raise KnnframeError(
            f"`test` holds {listed(positions[~is_row].tolist())}, but row positions are whole "
            f"numbers from 0 to {n - 1:,}. Subtract 1 from R's row numbers."
        )
    rows = positions.astype(np.intp)
    repeated = np.flatnonzero(np.bincount(rows) > 1)
    if len(repeated):
        raise KnnframeError(
            f"`test` repeats the row positions {listed(repeated.tolist())}. Give each once; "
            "if these are 0/1 flags, compare them with 1 to get True and False."
        )
    return rows
