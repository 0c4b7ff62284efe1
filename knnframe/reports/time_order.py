"""Whether a model was scored on rows later than those it learned from, and when those were."""

import polars as pl

from knnframe.core.frames import is_date, unnamed
from knnframe.resampling.split import Resamples


def is_in_time_order(resamples: Resamples) -> bool:
    """Splits in time are, and so are the user's own that hold out the later of some dated rows."""
    if resamples.scheme.kind != "manual":
        return resamples.scheme.kind == "time"
    return _sorted_dates(resamples.data) is not None and all(
        split.training_rows.max(initial=-1) < split.testing_rows.min(initial=resamples.data.height)
        for split in resamples
    )


def row_times(resamples: Resamples) -> pl.Series:
    """The dates or numbers that order the rows, or else the rows' own numbers."""
    if resamples.scheme.index is not None:
        times = resamples.data.get_column(resamples.scheme.index)
        if is_date(times.dtype) or times.dtype.is_numeric():
            return times
        return unnamed(times).rank("dense").alias(f"{times.name}, counted in order")
    dates = _sorted_dates(resamples.data)
    return pl.int_range(resamples.data.height, eager=True).alias("row") if dates is None else dates


def _sorted_dates(data: pl.DataFrame) -> pl.Series | None:
    dates = (series for series in data if is_date(series.dtype))
    return next((s for s in dates if unnamed(s).is_sorted() and s[0] not in (None, s[-1])), None)
