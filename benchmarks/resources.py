"""Working memory, and scoring a file that is larger than it."""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread
from typing import Any

import numpy as np
import polars as pl

import knnframe as kf
from benchmarks import data
from benchmarks.timing import Result, once
from benchmarks.tuning import tuning_run

_CAP_MB = 256


def _in_a_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def _anonymous_mb() -> float:
    """Resident memory, without mapped files, which the system may drop at any time."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) / 1024


def _growth_mb(call: Callable[[], Any]) -> tuple[float, float]:
    """How far memory rises while `call` runs, sampled every 2 ms; and its seconds."""
    readings, done = [_anonymous_mb()], Event()

    def watch() -> None:
        while not done.wait(0.002):
            readings.append(_anonymous_mb())

    watcher = Thread(target=watch)
    watcher.start()
    seconds, _ = once(call)
    done.set()
    watcher.join()
    return max(readings) - readings[0], seconds


def _predicting_mb(shape: str, rows: int, queries: int, columns: int) -> float:
    table = data.frame(*data.labelled(shape, rows + queries, columns))
    is_new = pl.int_range(table.height) % (table.height // queries) == 0
    fitted, new = kf.knn_spec(50).fit("y ~ .", table.filter(~is_new)), table.filter(is_new)
    fitted.predict(new.head(300))  # builds the index, which does not count
    return _growth_mb(lambda: fitted.predict(new))[0]


def _tuning_mb(rows: int, classes: int) -> float:
    table = data.frame(*data.labelled("Gaussian", rows, 8, classes))
    return _growth_mb(tuning_run(table, kf.vfold_cv(table, seed=1)))[0]


def memory() -> Iterator[Result]:
    """working memory beyond the inputs, the index and the outputs, at K = 50"""
    sizes = [(shape, 100_000, 50_000, 24) for shape in data.SHAPES]
    sizes += [("Gaussian", 100_000, 100_000, 8), ("Gaussian", 1_000_000, 1_000_000, 8)]
    for shape, rows, queries, columns in [*sizes, ("Gaussian", 20_000, 20_000, 800)]:
        used = _in_a_fresh_process(_predicting_mb, shape, rows, queries, columns)
        work = f"predict {queries:,}, {shape}, {rows:,} x {columns}"
        yield Result(work, used, "the cap", _CAP_MB, 1, "MB")
    for rows, classes in ((20_000, 2), (100_000, 10), (200_000, 2)):
        used = _in_a_fresh_process(_tuning_mb, rows, classes)
        work = f"tune_grid with its indexes, {rows:,} x 8, {classes} classes"
        yield Result(work, used, "the cap", _CAP_MB, 1, "MB")


def _streaming(source: Path, rows: int) -> tuple[float, float]:
    fitted = kf.knn_spec(10).fit("y ~ .", data.frame(*data.labelled("Gaussian", 20_000, 4)))
    target = source.with_name("scored.parquet")
    growth = _growth_mb(lambda: fitted.augment(pl.scan_parquet(source)).sink_parquet(target))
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
            used, seconds = _in_a_fresh_process(_streaming, source, rows)
            yield Result(f"{rows:,} rows in {seconds:.1f} s", used, "the cap", _CAP_MB, 1, "MB")
