"""Working memory, and scoring a file that is larger than it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import knnframe as kf
from benchmarks import data
from benchmarks.memory_use import CAP_MB, growth_mb, in_a_fresh_process
from benchmarks.timing import Result
from benchmarks.tuning import tuning_run


def _predicting_mb(shape: str, rows: int, queries: int, columns: int) -> float:
    table = data.frame(*data.labelled(shape, rows + queries, columns))
    is_new = pl.int_range(table.height) % (table.height // queries) == 0
    fitted, new = kf.knn_spec(50).fit("y ~ .", table.filter(~is_new)), table.filter(is_new)
    fitted.predict(new.head(300))  # builds the index, which does not count
    return growth_mb(lambda: fitted.predict(new))[0]


def _tuning_mb(rows: int, classes: int) -> float:
    table = data.frame(*data.labelled("Gaussian", rows, 8, classes))
    return growth_mb(tuning_run(table, kf.vfold_cv(table, seed=1)))[0]


def memory() -> Iterator[Result]:
    """working memory beyond the inputs, the index and the outputs, at K = 50"""
    sizes = [(shape, 100_000, 50_000, 24) for shape in data.SHAPES]
    sizes += [("Gaussian", 100_000, 100_000, 8), ("Gaussian", 1_000_000, 1_000_000, 8)]
    for shape, rows, queries, columns in [*sizes, ("Gaussian", 20_000, 20_000, 800)]:
        used = in_a_fresh_process(_predicting_mb, shape, rows, queries, columns)
        work = f"predict {queries:,}, {shape}, {rows:,} x {columns}"
        yield Result(work, used, "the cap", CAP_MB, 1, "MB")
    for rows, classes in ((20_000, 2), (100_000, 10), (200_000, 2)):
        used = in_a_fresh_process(_tuning_mb, rows, classes)
        work = f"tune_grid with its indexes, {rows:,} x 8, {classes} classes"
        yield Result(work, used, "the cap", CAP_MB, 1, "MB")


def _streaming(source: Path, rows: int) -> tuple[float, float]:
    fitted = kf.knn_spec(10).fit("y ~ .", data.frame(*data.labelled("Gaussian", 20_000, 4)))
    target = source.with_name("scored.parquet")
    growth = growth_mb(lambda: fitted.augment(pl.scan_parquet(source)).sink_parquet(target))
    scored = pl.scan_parquet(target)
    assert scored.select((pl.col("n") == pl.int_range(pl.len())).sum()).collect().item() == rows
    tail = scored.tail(1000).collect()
    assert tail[".pred_class"].equals(fitted.predict(tail).to_series())
    return growth


def lazy() -> Iterator[Result]:
    """scan_parquet, augment and sink_parquet, in flat memory"""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "new.parquet")
        for rows in (2_000_000, 20_000_000):
            x = np.random.default_rng(0).normal(size=(rows, 4))
            data.frame(x).with_row_index("n").write_parquet(source)
            used, seconds = in_a_fresh_process(_streaming, source, rows)
            yield Result(f"{rows:,} rows in {seconds:.1f} s", used, "the cap", CAP_MB, 1, "MB")
