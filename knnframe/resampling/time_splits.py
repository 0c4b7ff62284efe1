"""Splits for rows in time order, which learn from the past and test on what follows."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.checks import flag, proportion, whole_number
from knnframe.core.errors import KnnframeError, counted, warn
from knnframe.core.frame_intake import FrameLike
from knnframe.core.frames import column
from knnframe.core.hints import explains_calls
from knnframe.core.levels import numbered
from knnframe.core.limits import RESAMPLES
from knnframe.resampling.assembly import frame_to_split
from knnframe.resampling.periods import Period, period_numbers
from knnframe.resampling.scheme import Scheme
from knnframe.resampling.split import Resamples, Split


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
    window = _Window.checked(lookback, assess_start, assess_stop, complete, step, skip)
    splits = window.splits(frame, np.arange(frame.height), "row", Scheme("time"))
    return Resamples(frame, splits, window.title)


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
    window = _Window.checked(lookback, assess_start, assess_stop, complete, step, skip)
    every = whole_number(every, "every")
    times = period_numbers(column(frame, index, "the data (`index`)"), period, origin) // every
    unit = period if every == 1 else f"{every}-{period} period"
    splits = window.splits(frame, times, unit, Scheme("time", index=index))
    return Resamples(frame, splits, f"{window.title}, by {unit} of {index!r}")


@dataclass(frozen=True)
class _Window:
    lookback: int | None
    assess_start: int
    assess_stop: int | None
    complete: bool
    step: int
    skip: int

    @classmethod
    def checked(
        cls,
        lookback: object,
        start: object,
        stop: object,
        complete: object,
        step: object,
        skip: object,
    ) -> "_Window":
        first = whole_number(start, "assess_start")
        return cls(
            _reach(lookback, "lookback", 0),
            first,
            _reach(stop, "assess_stop", first),
            flag(complete, "complete"),
            whole_number(step, "step"),
            whole_number(skip, "skip", 0),
        )

    @property
    def title(self) -> str:
        return "Expanding windows" if self.lookback is None else "Sliding windows"

    def splits(
        self, data: pl.DataFrame, times: Ints, unit: str, scheme: Scheme
    ) -> tuple[Split, ...]:
        """A split for each place where the window stops. `times` numbers each row's `unit`."""
        times = times - times[0]
        span = int(times[-1]) + 1
        now = times[np.diff(times, prepend=-1) > 0]  # they are sorted, which `unique` ignores
        if self.complete and self.lookback is not None:
            now = now[now >= self.lookback]
        if self.assess_stop is not None:
            now = now[now < span - self.assess_stop]
        now = now[self.skip :: self.step]
        RESAMPLES.check(len(now), "This call", "Raise `step`.")

        def rows_before(offset: int) -> list[int]:
            return list(times.searchsorted(now + max(-span, min(offset, span))).tolist())

        bounds = zip(
            rows_before(-span if self.lookback is None else -self.lookback),
            rows_before(1),
            rows_before(self.assess_start),
            rows_before(span if self.assess_stop is None else self.assess_stop + 1),
            strict=True,
        )
        splits = tuple(
            Split(data, range(first, last), range(start, stop), {"id": label}, scheme)
            for label, (first, last, start, stop) in zip(
                numbered("Slice", len(now)), bounds, strict=True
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
        return splits


def _reach(value: object, argument: str, minimum: int) -> int | None:
    """A whole number, or None for no end."""
    if value is None or (isinstance(value, float) and value == np.inf):
        return None
    return whole_number(value, argument, minimum)
