"""`knn` and `train` beside the R functions that they stand for."""

import io
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import knnframe as kf
from benchmarks import data
from benchmarks.timing import Result, race


def run_in_r(script: str, argument: str, table: pl.DataFrame) -> pl.DataFrame:
    """What an R script in this folder prints for a table, whose numbers it gets exactly."""
    command = ["Rscript", str(Path(__file__).with_name(script)), argument]
    as_hex = table.with_columns(pl.selectors.float().map_elements(float.hex, pl.String))
    done = subprocess.run(
        command, input=as_hex.write_csv(), capture_output=True, text=True, check=True
    )
    return pl.read_csv(io.StringIO(done.stdout))


def against_class_knn() -> Iterator[Result]:
    """`knn` with K 5 and as many test rows as training rows (needs Rscript on the PATH)"""
    if not shutil.which("Rscript"):
        return
    for rows in (300, 10_000):
        table = data.frame(*data.labelled("Gaussian", 2 * rows, 10))
        x = table.drop("y")
        ours = partial(kf.knn, x[:rows], x[rows:], table["y"][:rows], k=5, seed=1)
        times, values = race({"knnframe": ours})
        theirs = run_in_r("course.R", "knn", table)
        np.testing.assert_array_equal(values["knnframe"], theirs["answer"])
        yield Result(f"{rows:,} x 10", times["knnframe"], "class::knn", theirs["seconds"][0])


def against_caret() -> Iterator[Result]:
    """`train` with its default 25 bootstraps and three values of K (needs Rscript on the PATH)"""
    if not shutil.which("Rscript"):
        return
    for rows, target in ((300, None), (5_000, 10)):
        table = data.frame(*data.labelled("Gaussian", rows, 8))
        ours = partial(kf.train, "y ~ .", table.cast({"y": pl.String}), seed=1)
        times, values = race({"knnframe": ours})
        theirs = run_in_r("course.R", "train", table)
        accuracy = values["knnframe"].results["Accuracy"]
        np.testing.assert_allclose(accuracy, theirs["answer"], atol=1e-9, rtol=0)
        yield Result(f"{rows:,} x 8", times["knnframe"], "caret", theirs["seconds"][0], target)
