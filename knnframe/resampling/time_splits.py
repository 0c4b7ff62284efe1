"""Splits for rows in time order, which learn from the past and test on what follows."""

from __future__ import annotations

from datetime import date, datetime, time
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.checks import flag, instance, one_of, proportion, whole_number
from knnframe.core.errors import KnnframeError, counted, warn
from knnframe.core.frame_intake import FrameLike
from knnframe.core.frames import column, floats, is_date, type_name, unnamed
from knnframe.core.hints import explains_calls
from knnframe.core.levels import numbered
from knnframe.core.limits import RESAMPLES
from knnframe.resampling.assembly import frame_to_split, refuse_missing
from knnframe.resampling.split import Resamples, Scheme, Split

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


@explains_calls
def initial_time_split(data: FrameLike, prop: float = 0.75) -> Split:
    """Train on the first share `prop` of the rows, and test on the rest. Sort by time first.

    Examples:
        >>> kf.initial_time_split(pl.DataFrame({"day": range(10)}), prop=0.8).testing_rows
        array([8, 9])
    """
    frame = frame_to_split(data)
    cut = int(frame.height * proportion(prop, "prop"))
    if not cut:
        raise KnnframeError(
            f"`prop` leaves no training rows: {frame.height:,} rows are too few for that share. "
            "Raise it, or use more rows."
        )
    return Split(frame, range(cut), range(cut, frame.height), scheme=Scheme("time"))


@explains_calls
def sliding_window(
    data: FrameLike,
    *,
    lookback: int | None = 0,
    assess_start: int = 1,
    assess_stop: int | None = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
) -> Resamples:
    """Resamples that slide down the rows, each testing on rows after those it learns from.

    Args:
        data: Rows in time order.
        lookback: How many rows before the current one to learn from too. None, R's `Inf`, takes
            them all, so that the window grows.
        assess_start: The first testing row, counted on from the current one.
        assess_stop: The last testing row, counted likewise. None takes all the rest.
        complete: Whether to leave out the first windows, which are short of `lookback`.
        step: Keep one window in every `step`.
        skip: How many windows to leave out at the start, before `step` applies.

    Examples:
        >>> kf.sliding_window(pl.DataFrame({"day": range(10)}), lookback=3, assess_stop=2, step=2)
        Sliding windows, on 10 rows
              id  training  testing
          Slice1         4        2
          Slice2         4        2
          Slice3         4        2
    """
    frame = frame_to_split(data)
    rows = np.arange(frame.height)
    return _windows(
        frame, rows, "row", None, lookback, assess_start, assess_stop, complete, step, skip
    )


@explains_calls
def sliding_period(
    data: FrameLike,
    index: str,
    period: Period,
    *,
    lookback: int | None = 0,
    assess_start: int = 1,
    assess_stop: int | None = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
    every: int = 1,
    origin: date | None = None,
) -> Resamples:
    """Like `sliding_window`, but counting periods of the calendar in place of rows.

    `index` names a Date or Datetime column, which must be sorted. Days and longer periods follow
    the clock of its time zone. `every` joins that many periods into one. They are counted from
    `origin`, or else from 1 January 1970, so weeks start on Thursdays unless `origin` is another
    day. The other arguments are those of `sliding_window`.

    Examples:
        >>> from datetime import date
        >>> days = pl.date_range(date(2024, 1, 1), date(2024, 4, 30), eager=True).to_frame("day")
        >>> kf.sliding_period(days, "day", "month", lookback=1)
        Sliding windows, by month of 'day', on 121 rows
              id  training  testing
          Slice1        60       31
          Slice2        60       30
    """
    frame = frame_to_split(data)
    every = whole_number(every, "every")
    times = _period_numbers(column(frame, index, "the data (`index`)"), period, origin) // every
    unit = period if every == 1 else f"{every}-{period} period"
    return _windows(
        frame, times, unit, index, lookback, assess_start, assess_stop, complete, step, skip
    )


def time_column(resamples: Resamples) -> str | None:
    """A column by which every split is known to test on rows no earlier than it learns from."""
    if resamples.scheme.index is not None or resamples.scheme.is_random:
        return resamples.scheme.index
    dates = date_columns(resamples.data)
    return next((name for name in dates if goes_forward(resamples, dates[name])), None)


def goes_forward(resamples: Resamples, times: pl.Series) -> bool:
    """Whether every split tests on times no earlier than those that it learns from."""
    ticks = floats(times.to_physical())  # a missing time is NaN, which fmax and fmin pass over
    return all(
        np.fmax.reduce(ticks[split.training_rows], initial=-np.inf)
        <= np.fmin.reduce(ticks[split.testing_rows], initial=np.inf)
        for split in resamples
    )


def date_columns(data: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns that hold more than one date, and so could order the rows."""
    dates = {series.name: unnamed(series) for series in data if is_date(series.dtype)}
    return {name: times for name, times in dates.items() if times.min() != times.max()}


def _windows(
    data: pl.DataFrame,
    times: Ints,
    unit: str,
    index: str | None,
    lookback: int | None,
    assess_start: int,
    assess_stop: int | None,
    complete: bool,
    step: int,
    skip: int,
) -> Resamples:
    """A split for each place where the window stops. `times` numbers each row's `unit`."""
    assess_start = whole_number(assess_start, "assess_start")
    lookback = _window_extent(lookback, "lookback", 0)
    assess_stop = _window_extent(assess_stop, "assess_stop", assess_start)
    times = times - times[0]
    span = int(times[-1]) + 1
    now = times[np.diff(times, prepend=-1) > 0]  # they are sorted, which `unique` ignores
    if flag(complete, "complete") and lookback is not None:
        now = now[now >= lookback]
    if assess_stop is not None:
        now = now[now < span - assess_stop]
    now = now[whole_number(skip, "skip", 0) :: whole_number(step, "step")]
    RESAMPLES.check(len(now), "This call", "Raise `step`.")

    def rows_before(offset: int) -> list[int]:
        return list(times.searchsorted(now + max(-span, min(offset, span))).tolist())

    analysis = map(range, rows_before(-span if lookback is None else -lookback), rows_before(1))
    ends = rows_before(span if assess_stop is None else assess_stop + 1)
    assessment = map(range, rows_before(assess_start), ends)
    splits = tuple(
        Split(data, past, future, {"id": label}, Scheme("time", index=index))
        for label, past, future in zip(
            numbered("Slice", len(now)), analysis, assessment, strict=True
        )
    )
    untested = sum(split.sizes[1] == 0 for split in splits)
    if untested == len(splits):
        raise KnnframeError(
            f"No window has rows to test on, in data that spans {counted(span, unit)}. "
            "Lower `lookback`, `skip`, `assess_start` or `assess_stop`, or use more rows."
        )
    if untested:
        warn(
            f"There are no rows to test on in {untested:,} of the {len(splits):,} windows. "
            "To leave those out, use [split for split in windows if split.sizes[1]]."
        )
    title = "Expanding windows" if lookback is None else "Sliding windows"
    return Resamples(data, splits, title if index is None else f"{title}, by {unit} of {index!r}")


def _window_extent(value: object, argument: str, minimum: int) -> int | None:
    """A whole number, or None for an unbounded window."""
    if value is None or (isinstance(value, float) and value == np.inf):
        return None
    return whole_number(value, argument, minimum)


def _period_numbers(index: pl.Series, period: Period, origin: date | None) -> Ints:
    """How many whole periods lie between `origin` and each sorted time, as R's warp counts."""
    unit, length = _LENGTHS[one_of(period, "period", get_args(Period))]
    _check_index(index)
    start = _origin_like(index, date(1970, 1, 1) if origin is None else origin)
    numbers = (_units_elapsed(unnamed(index), unit) - _units_elapsed(start, unit)) // length
    # Where clocks go back across midnight, the repeated minutes stay in the later day.
    return np.maximum.accumulate(numbers)


def _check_index(index: pl.Series) -> None:
    name = index.name
    if not is_date(index.dtype):
        raise KnnframeError(
            f"Column {name!r} has type {type_name(index.dtype)}, but `index` must hold dates. "
            f"Convert text with data.with_columns(pl.col({name!r}).str.to_datetime()), or "
            "count rows with kf.sliding_window()."
        )
    refuse_missing(index, "a time")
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


def _units_elapsed(times: pl.Series, unit: str) -> Ints:
    if unit == "second":
        return (times.dt.epoch("ms") // 1000).to_numpy()
    if unit == "day":
        return times.dt.date().to_physical().cast(pl.Int64).to_numpy()
    years = times.dt.year().cast(pl.Int64)
    return (years if unit == "year" else years * 12 + times.dt.month()).to_numpy()
