import pickle
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.resampling.split import Scheme
from knnframe.resampling.time_splits import time_column
from tests.r import reference

DAYS = pl.DataFrame(
    {
        "day": pl.date_range(date(2024, 1, 1), date(2024, 4, 29), eager=True),
        "x": np.arange(120.0) % 7 + np.arange(120.0) / 999,
        "y": np.arange(120.0) % 7,
    }
)


def ends(rows):
    assert (np.diff(rows) == 1).all()
    return [rows[0], len(rows)] if len(rows) else [0, 0]


@pytest.mark.filterwarnings("ignore:There are no rows to test on:knnframe.KnnframeWarning")
@pytest.mark.parametrize("case", reference("time_splits"))
def test_rows_and_labels_are_rsamples(case):
    data, args = pl.DataFrame({"row": range(case["n"])}), dict(case["args"])
    if "zone" in case:
        times = pl.from_epoch(pl.Series(case["seconds"], dtype=pl.Int64))
        if case["zone"] == "date":
            data = data.with_columns(t=times.dt.date())
        else:
            zoned = times.dt.replace_time_zone("UTC").dt.convert_time_zone(case["zone"])
            data = data.with_columns(t=zoned)
        args["origin"] = case["origin"] and datetime.fromisoformat(case["origin"])
    assert kf.initial_time_split(data, case["prop"]).sizes[0] == case["first_part"]
    if not any(row[3] for row in case["rows"]):
        with pytest.raises(kf.KnnframeError, match="No window has rows to test on"):
            getattr(kf, case["name"])(data, **args)
        return
    made = getattr(kf, case["name"])(data, **args)
    assert [ends(s.training_rows) + ends(s.testing_rows) for s in made] == case["rows"]
    assert [split.ids["id"] for split in made] == case["ids"]


def test_time_splits_say_how_they_were_made():
    windows = kf.sliding_period(DAYS, "day", "month", lookback=None)
    assert windows.scheme == windows[1:].scheme == Scheme("time", index="day")
    assert kf.initial_time_split(DAYS).scheme == kf.sliding_window(DAYS).scheme == Scheme("time")
    assert not windows.scheme.is_random


def test_expanding_windows_hold_no_row_numbers():
    windows = kf.sliding_window(pl.DataFrame({"x": np.zeros(100_000)}), lookback=None, step=1000)
    assert len(pickle.dumps(windows)) < 1.1 * len(pickle.dumps(windows.data))


def test_an_origin_moves_the_start_of_the_week():
    for origin, weekday in [(None, 4), (date(2024, 1, 1), 1)]:
        weeks = kf.sliding_period(DAYS, "day", "week", origin=origin)
        assert {split.testing()["day"][0].isoweekday() for split in weeks} == {weekday}


def test_windows_with_nothing_to_test_on_can_be_left_out():
    gappy = DAYS.filter(pl.col("day").dt.month() != 3)
    with pytest.warns(kf.KnnframeWarning, match=r"1 of the 2 windows.*if split.sizes\[1\]"):
        windows = kf.sliding_period(gappy, "day", "month")
    kept = [split for split in windows if split.sizes[1]]
    results = kf.workflow("y ~ x", kf.knn_spec(3, mode="regression")).fit_resamples(kept)
    assert results.collect_metrics()["n"].max() == 1


def by_month(data, **arguments):
    return kf.sliding_period(data, "day", "month", **arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: by_month(DAYS[[0, 2, 1, 50]]), "not in time order: row 2 "),
        (lambda: by_month(DAYS.with_columns(pl.col("day").shift())), "1 missing value"),
        (lambda: by_month(DAYS.cast({"day": pl.String})), "must hold dates"),
        (lambda: by_month(DAYS, lookback=4), "spans 4 months"),
        (lambda: by_month(DAYS, origin="2024-01-01"), "`origin` must be a date"),
        (lambda: by_month(DAYS, origin=datetime(2024, 1, 1, tzinfo=UTC)), "without a time zone"),
        (lambda: kf.sliding_period(DAYS, "day", "months"), "Did you mean 'month'"),
        (lambda: kf.sliding_period(DAYS, "days", "month"), "Did you mean 'day'"),
        (lambda: kf.sliding_window(DAYS, assess_start=0), "`assess_start` must be"),
        (lambda: kf.sliding_window(DAYS, assess_start=3), "`assess_stop` must be .* from 3"),
        (lambda: kf.sliding_window(DAYS, lookback=10**30), "spans 120 rows"),
        (lambda: kf.initial_time_split(DAYS, 0.001), "no training rows"),
    ],
)
def test_mistakes_get_a_plain_message(call, message):
    with pytest.raises(kf.KnnframeError, match=message):
        call()


def test_only_a_checked_column_is_said_to_order_the_rows():
    dates = pl.DataFrame({"day": pl.Series([2, 1, 3, 3, 5, 4], dtype=pl.Int32).cast(pl.Date)})
    for split, expected in [
        (kf.initial_time_split(dates, 0.5), "day"),  # in order across the cut, though not sorted
        (kf.manual_split(dates, test=[4, 5]), "day"),
        (kf.manual_split(dates, test=[5]), None),
        (kf.initial_time_split(dates.reverse(), 0.5), None),
        (kf.initial_time_split(dates.cast(pl.Int32), 0.5), None),
        (kf.manual_split(dates.cast(pl.Int32), test=[4, 5], time="day"), "day"),
    ]:
        assert time_column(kf.manual_rset([split])) == expected
