"""Which period of the calendar each time falls in, counted as R's warp package counts them."""

from datetime import date, datetime, time
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.checks import instance, one_of
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import is_date, unnamed
from knnframe.resampling.assembly import refuse_gaps

Period: TypeAlias = Literal["year", "quarter", "month", "week", "day", "hour", "minute", "second"]

# The unit that a period is counted in, and how many of them it lasts.
_LENGTHS = {
    "year": ("year", 1),
    "quarter": ("month", 3),
    "month": ("month", 1),
    "week": ("day", 7),
    "day": ("day", 1),
    "hour": ("second", 3600),
    "minute": ("second", 60),
    "second": ("second", 1),
}


def period_numbers(index: pl.Series, period: Period, origin: date | None) -> Ints:
    """For each of the sorted times, how many whole periods lie between `origin` and it."""
    unit, length = _LENGTHS[one_of(period, "period", get_args(Period))]
    _refuse_unfit(index)
    start = _origin_like(index, date(1970, 1, 1) if origin is None else origin)
    numbers = (_count(unnamed(index), unit) - _count(start, unit)) // length
    # Where clocks go back across midnight, the repeated minutes stay in the later day.
    return np.maximum.accumulate(numbers)


def _refuse_unfit(index: pl.Series) -> None:
    name = index.name
    if not is_date(index.dtype):
        raise KnnframeError(
            f"Column {name!r} has type {index.dtype}, but `index` must hold dates. Convert text "
            f"with data.with_columns(pl.col({name!r}).str.to_datetime()), or count rows with "
            "kf.sliding_window()."
        )
    refuse_gaps(index, "a time")
    ticks = unnamed(index).to_physical().to_numpy()
    if len(backwards := np.flatnonzero(ticks[1:] < ticks[:-1])):
        raise KnnframeError(
            f"Column {name!r} is not in time order: row {backwards[0] + 1:,} is earlier than the "
            f"row before it. Sort first, with data.sort({name!r}, maintain_order=True)."
        )


def _origin_like(index: pl.Series, origin: date) -> pl.Series:
    """The origin as a column in the time zone of the index."""
    instance(origin, "origin", date, "a date, such as datetime.date(2024, 1, 1)")
    start = pl.Series(
        [origin if isinstance(origin, datetime) else datetime.combine(origin, time())]
    )
    zone = getattr(index.dtype, "time_zone", None)
    if getattr(start.dtype, "time_zone", None) not in (None, zone):
        raise KnnframeError(
            f"`origin` is not in the time zone of column {index.name!r} ({zone or 'it has none'}). "
            "Give it without a time zone, and it is read by that column's clock."
        )
    if start.dtype == pl.Datetime("us", zone):
        return start
    placed = start.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if placed.has_nulls():
        raise KnnframeError(f"The clocks of {zone} skip {origin}. Choose another `origin`.")
    return placed


def _count(times: pl.Series, unit: str) -> Ints:
    if unit == "second":
        return (times.dt.epoch("ms") // 1000).to_numpy()
    if unit == "day":
        return times.dt.date().to_physical().cast(pl.Int64).to_numpy()
    years = times.dt.year().cast(pl.Int64)
    return (years if unit == "year" else years * 12 + times.dt.month()).to_numpy()
