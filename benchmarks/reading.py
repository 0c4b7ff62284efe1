"""`read_data` beside Polars's own reader, which makes none of its checks."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import knnframe as kf
from benchmarks.timing import Result, against_fastest, race


def _files(rows: int, folder: Path) -> Iterator[tuple[str, Path]]:
    random = np.random.default_rng(1)
    labels = pl.Series(["north", "south", "east"]).gather(random.integers(0, 3, rows))
    decimals = pl.DataFrame(random.normal(size=(rows, 6))).with_columns(y=labels)
    counts = pl.DataFrame(random.integers(0, 1_000, (rows, 6))).with_columns(y=labels)
    mixed = pl.DataFrame(
        {
            "id": np.arange(rows),
            "depth": pl.Series(random.gamma(2, 9, rows).round(2)).scatter(range(5, rows, 50), None),
            "cover": random.random(rows).round(4),
            "count": random.poisson(20, rows),
            "site": labels.shuffle(2),
            "y": labels,
        }
    )
    path = folder / "table.csv"
    for name, table in {"decimals": decimals, "whole numbers": counts, "mixed": mixed}.items():
        table.write_csv(path)
        yield name, path
    mixed.write_csv(path, quote_style="non_numeric")
    yield "mixed, text in quotes", path
    mixed.write_csv(path, line_terminator="\r\n")
    yield "mixed, Windows line ends", path


def large_csv(rows: int = 1_000_000) -> Iterator[Result]:
    """clean CSV files of 1,000,000 rows, in at most three times as long as Polars takes"""
    with tempfile.TemporaryDirectory() as folder:
        for name, path in _files(rows, Path(folder)):
            times, frames = race(
                {"knnframe": partial(kf.read_data, path), "Polars": partial(pl.read_csv, path)}
            )
            assert_frame_equal(frames["knnframe"], frames["Polars"], check_exact=True)
            yield against_fastest(f"read_data, {name}", times, 1 / 3)
