"""Splits in time and by hand, row samples, and the date, polynomial and integer steps."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn import model_selection, preprocessing

import knnframe as kf
from benchmarks.timing import Result, against_fastest, race

SIZES = (1_000, 1_000_000)

Call = Callable[[], Any]


def _calls(rows: int) -> dict[str, tuple[Call, str, Call]]:
    """Our call, with a peer's name and call."""
    rng = np.random.default_rng(0)
    days = pl.Series(np.sort(rng.integers(18_000, 19_000, rows))).cast(pl.Date)
    text = rng.choice(list("aabc"), rows)
    table = pl.DataFrame({"day": days, "x": rng.normal(size=rows), "g": text})
    first, second, tenth = table[: rows // 2], table[rows // 2 :], rows // 10
    day, other = pl.col("day").dt, "scikit-learn"

    def step(name: str, column: str, **options: Any) -> Call:
        recipe = kf.recipe(f"~ {column}", table)
        return lambda: getattr(recipe, f"step_{name}")(column, **options).prep().bake()

    def rows_of(windows: kf.Resamples) -> list[Any]:
        return [(split.training_rows, split.testing_rows) for split in windows]

    def peer_windows(count: int) -> Call:
        return lambda: list(model_selection.TimeSeriesSplit(count).split(table))

    return {
        "sliding_window": (
            lambda: rows_of(
                kf.sliding_window(
                    table, lookback=None, assess_stop=tenth, step=tenth, skip=tenth - 1
                )
            ),
            other,
            peer_windows(9),
        ),
        "sliding_period": (
            lambda: rows_of(kf.sliding_period(table, "day", "quarter", lookback=None)),
            other,
            peer_windows(11),
        ),
        "make_splits": (
            lambda: kf.make_splits(first, second),
            "Polars",
            lambda: pl.concat([first, second], rechunk=True),
        ),
        "slice_sample": (
            lambda: kf.slice_sample(table, prop=0.5),
            "Polars",
            lambda: table.sample(fraction=0.5, shuffle=True),
        ),
        "step_date": (
            step("date", "day", label=False),
            "Polars",
            lambda: table.select(dow=day.weekday(), month=day.month(), year=day.year()),
        ),
        "step_poly": (
            step("poly", "x", degree=3),
            other,
            lambda: preprocessing.PolynomialFeatures(3).fit_transform(table[["x"]]),
        ),
        "step_integer": (
            step("integer", "g"),
            other,
            lambda: preprocessing.OrdinalEncoder().fit_transform(table[["g"]]),
        ),
    }


def time_and_codes(sizes: tuple[int, ...] = SIZES) -> Iterator[Result]:
    """time splits, row samples, and the date, polynomial and integer steps, small and large"""
    for rows in sizes:
        for work, (ours, peer, theirs) in _calls(rows).items():
            times, _ = race({"knnframe": ours, peer: theirs})
            yield against_fastest(f"{work}, {rows:,} rows", times)
