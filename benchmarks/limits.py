"""Peak memory at every stated limit, extrapolated from a modest size; and on wide or tied data."""

import gzip
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import knnframe as kf
from benchmarks import data
from benchmarks.memory_use import growth_mb, in_a_fresh_process
from benchmarks.timing import Result
from knnframe.core import limits

Call = Callable[[], Any]

_LAPTOP_MB = 16_000
_FIXED_MB = 20  # what a first call takes at any size


class Case(NamedTuple):
    """`setup(size)` gives a call that makes `size` of what the limit counts."""

    limit: limits.Limit
    work: str
    setup: Callable[[int], Call]
    size: int
    growth: int = 1  # memory goes with this power of the size


def _table(rows: int, columns: int = 2, classes: int = 2) -> pl.DataFrame:
    x = np.random.default_rng(0).normal(size=(rows, columns))
    return data.frame(x).with_columns(y=(pl.int_range(rows) % classes).cast(pl.String))


def _levels(rows: int, levels: int) -> pl.DataFrame:
    codes = pl.int_range(rows, eager=True) % levels
    return pl.DataFrame({"g": codes.cast(pl.String), "y": np.random.default_rng(0).random(rows)})


def _dummies(spec: Any, cells: int, predict: bool = True, levels: int = 400) -> Call:
    table = _levels(cells // levels, levels)
    recipe = kf.recipe("y ~ g", table).step_dummy("g", one_hot=True)
    workflow = kf.workflow(recipe.step_normalize(kf.all_predictors()), spec)
    if not predict:
        return lambda: workflow.fit(table)
    return lambda: workflow.fit(table).predict(table.head(2))


def _dummies_filtered(columns: int) -> Call:
    recipe = kf.recipe("y ~ g", _levels(columns, columns)).step_dummy("g", one_hot=True)
    return recipe.step_corr(kf.all_predictors()).prep


def _upsampling(rows: int) -> Call:
    table = _table(1000)
    recipe = kf.recipe("y ~ .", table).step_upsample("y", over_ratio=rows / 1000)
    return lambda: kf.knn_spec().fit(recipe, table).predict(table)


def _searching(engine: str, rows: int) -> Call:
    table = _table(rows)
    return lambda: kf.knn_spec(engine=engine).fit("y ~ .", table).predict(table.head(2000))


def _large_grid(candidates: int) -> Call:
    table = _table(100)
    spec = kf.knn_spec(kf.tune(), kf.tune(), kf.tune())
    kernels = ["rectangular", "triangular", "inv", "cos", "rank"]
    powers = np.linspace(1, 2, candidates // 400).tolist()
    grid = {"neighbors": range(1, 81), "weight_func": kernels, "dist_power": powers}
    return lambda: spec.tune_grid("y ~ .", kf.vfold_cv(table, seed=1), grid).collect_metrics()


def _many_resamples(times: int) -> Call:
    table = _table(40)
    return lambda: kf.null_model().fit_resamples("y ~ .", kf.bootstraps(table, times, seed=1))


def _large_k(engine: str, neighbors: int) -> Call:
    split = kf.manual_split(_table(21_000), train=range(1000))
    k = neighbors // 20_000
    spec, grid = kf.knn_spec(kf.tune(), engine=engine), {"neighbors": [*range(1, 60), k]}
    return lambda: spec.tune_grid("y ~ .", split, grid, kf.accuracy)


def _saved_predictions(held: int) -> Call:
    table = _table(held // 50).with_columns(y=pl.int_range(pl.len()) / 7)
    spec, folds = kf.knn_spec(kf.tune()), kf.vfold_cv(table, v=5, seed=1)
    grid = {"neighbors": range(1, 51)}
    return lambda: spec.tune_grid("y ~ .", folds, grid, save_pred=True).collect_predictions()


def _draws(function: Callable[[int], Any], count: int) -> Call:
    return partial(function, count)


def _bootstraps(numbers: int) -> Call:
    return partial(kf.bootstraps, _table(numbers // 50), 50)


def _many_classes(classes: int) -> Call:
    table = _table(3 * classes, classes=classes)
    fitted = kf.knn_spec().fit("y ~ .", table)
    return lambda: kf.conf_mat(fitted.augment(table), "y").summary()


def _explaining(cells: int) -> Call:
    fitted, new = kf.knn_spec(50).fit("y ~ .", _table(2000)), _table(cells // 500)
    return lambda: fitted.explain(new)


def _exploring(positions: int, classes: int, rows: int = 1000, columns: int = 2) -> Call:
    table = _table(rows, columns, classes)
    workflow, split = kf.workflow("y ~ .", kf.knn_spec()), kf.initial_split(table, seed=1)
    return lambda: workflow.explore_k(split, neighbors=range(1, positions + 1)).to_json()


def _panels(panels: int, rows: int = 1000, columns: int = 2) -> Call:
    fitted = kf.knn_spec().fit("y ~ .", _table(rows, columns))
    return lambda: fitted.plot_boundary(neighbors=range(1, panels + 1)).to_json()


def _drawn_matrix(cells: int) -> Call:
    table = _table(1000, classes=int(cells**0.5))
    matrix = kf.conf_mat(kf.knn_spec().fit("y ~ .", table).augment(table), "y")
    return lambda: matrix.autoplot().to_json()


def _joining(cells: int) -> Call:
    """One column makes the most matches of the fewest cells."""
    table = _table(cells // 400).select("x0")
    return partial(kf.join_nearest, table, on="x0", neighbors=100)


def _unpacking(size: int) -> Call:
    """One digit in each cell makes the most cells of the fewest bytes."""
    folder = tempfile.TemporaryDirectory()
    packed = gzip.compress(b"a,b,c,d\n" + b"1,2,3,4\n" * (size // 8))
    Path(folder.name, "digits.csv.gz").write_bytes(packed)
    return lambda: kf.read_data(Path(folder.name, "digits.csv.gz"))


def _embeddings(dtype: pl.DataType) -> Call:
    values = np.random.default_rng(0).standard_normal((50_000, 384), np.float32)
    table = _table(50_000).select("y", e=pl.Series(values).cast(dtype))
    return lambda: kf.knn_spec().fit("y ~ e", table)


def _nine_points(top: int | None) -> Call:
    x = np.random.default_rng(0).integers(3, size=(15_000, 2))
    fitted = kf.knn_spec().fit("y ~ .", data.frame(x).with_columns(y=_table(15_000)["y"]))

    def explain() -> None:
        with suppress(kf.KnnframeError):  # a refusal counts, if it comes before the memory is taken
            fitted.explain(top=top)

    return explain


CASES = [
    *(
        Case(limits.NEW_CELLS, f"dummies, {name}", partial(_dummies, spec), 12_000_000)
        for name, spec in {
            "knn_spec": kf.knn_spec(),
            "kknn": kf.nearest_neighbor(),
            "knn3": kf.knn_spec(engine="knn3"),
            "linear_reg": kf.linear_reg(),
        }.items()
    ),
    Case(limits.NEW_COLUMNS, "dummies, step_corr", _dummies_filtered, 1500, growth=2),
    Case(limits.NEW_ROWS, "step_upsample", _upsampling, 2_000_000),
    *(
        Case(limits.TRAINING_ROWS, f"2 columns, {name}", partial(_searching, name), 1_000_000)
        for name in ("numpy", "kknn")
    ),
    Case(limits.GRID_CANDIDATES, "10 folds", _large_grid, 4000),
    Case(limits.RESAMPLES, "fit_resamples", _many_resamples, 2000),
    *(
        Case(limits.NEIGHBORS_HELD, f"tuning, {name}", partial(_large_k, name), 10_000_000)
        for name in ("numpy", "kknn")
    ),
    Case(limits.PREDICTIONS_HELD, "collect_predictions", _saved_predictions, 5_000_000),
    *(
        Case(limits.RANDOM_NUMBERS, function.__name__, partial(_draws, function), 5_000_000)
        for function in (kf.runif, kf.rnorm, kf.sample)
    ),
    Case(limits.RESAMPLED_ROWS, "bootstraps", _bootstraps, 10_000_000),
    Case(limits.SCORED_CLASSES, "augment, conf_mat", _many_classes, 2000, growth=2),
    Case(limits.EXPLAINED_CELLS, "explain", _explaining, 20_000_000),
    Case(limits.JOINED_CELLS, "join_nearest", _joining, 20_000_000),
    Case(limits.EXPLORED_NEIGHBORS, "explore_k", partial(_exploring, classes=2), 100),
    Case(limits.EXPLORED_CLASSES, "explore_k", partial(_exploring, 50), 30),
    Case(limits.CHART_PANELS, "plot_boundary", _panels, 12),
    Case(limits.CELLS_DRAWN, "conf_mat's chart", _drawn_matrix, 10_000),
    Case(limits.UNPACKED_BYTES, "read_data", _unpacking, 10_000_000),
]


def _peak_mb(setup: Callable[..., Call], *args: Any) -> float:
    os.environ["TQDM_DISABLE"] = "1"
    warnings.simplefilter("ignore", kf.KnnframeWarning)
    return growth_mb(setup(*args))[0]


def at_limit(case: Case) -> Result:
    """Fixed costs are multiplied too, so the figure errs on the high side."""
    used = in_a_fresh_process(_peak_mb, case.setup, case.size)
    work = f"{case.limit.most:,} {case.limit.what}: {case.work}, {used:.0f} MB at {case.size:,}"
    expected = used * (case.limit.most / case.size) ** case.growth
    return Result(work, expected, "a laptop", _LAPTOP_MB, 1, "MB")


def at_the_limits() -> Iterator[Result]:
    """peak memory at each limit, extrapolated from a smaller size"""
    return map(at_limit, CASES)


def awkward_shapes() -> Iterator[Result]:
    """peak memory on wide or tied data"""
    fitting = partial(_dummies, kf.knn_spec(), 50_000_000, predict=False, levels=2000)
    one_copy = 50_000 * 384 * 4 / 2**20
    for work, cap, setup in [
        ("dummies, normalise, fit: 25,000 x 2,000", 16 * 50_000_000 / 2**20 + _FIXED_MB, fitting),
        ("plot_boundary, 200 x 5,000", 500, partial(_panels, 1, 200, 5000)),
        ("explore_k, 200 x 5,000", 500, partial(_exploring, 50, 2, 200, 5000)),
        ("explain, 15,000 rows on nine points", 256, partial(_nine_points, None)),
        ("the same with top=5", 256, partial(_nine_points, 5)),
        *(
            (f"fit, 50,000 x 384 as {name}", one_copy + _FIXED_MB, partial(_embeddings, dtype))
            for name, dtype in [("Array", pl.Array(pl.Float32, 384)), ("List", pl.List(pl.Float32))]
        ),
    ]:
        yield Result(work, in_a_fresh_process(_peak_mb, setup), "the cap", cap, 1, "MB")
