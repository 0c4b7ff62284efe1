"""The learned distance beside early-stopped LightGBM, on real tables of 5,000 rows and more.

They come from R's modeldata, ggplot2, mlbench, mlr3data and nycflights13. Each method chooses its
settings on the same validation rows, is fitted again to all the training rows, and is tested once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

import knnframe as kf
from benchmarks.accuracy import SkillResult, Task, kriging_grid, learned_recipe, tuned_knn
from benchmarks.timing import Result, once
from benchmarks.unseen_tables import frame_from_r

_MOST_HELD_OUT, _MOST_TESTED, _MOST_VALIDATED = 20_000, 5_000, 2_500
_NEIGHBORS = (3, 5, 8, 12, 18, 25, 35, 50, 70, 100, 150, 250)
_MOST_BELOW_LIGHTGBM = 0.01


@dataclass(frozen=True)
class LargeTable:
    """A data set in R, and the arguments of `transform` that give it the outcome `y`."""

    package: str
    data_set: str
    changes: str
    left_out: tuple[str, ...]

    def read(self) -> pl.DataFrame:
        rows = f"get(data({self.data_set}, package = '{self.package}'))"
        # A prefix keeps a level such as "3" from being read back as a number.
        as_text = "function(x) if (is.factor(x)) `levels<-`(x, paste0('_', levels(x))) else x"
        table = frame_from_r(f"data.frame(lapply(transform({rows}, {self.changes}), {as_text}))")
        table = table.drop(self.left_out).drop_nulls("y")
        return table.cast({"y": pl.Float64}) if table["y"].dtype.is_numeric() else table


def _outcome(package: str, data_set: str, outcome: str, *left_out: str) -> LargeTable:
    return LargeTable(package, data_set, f"y = {outcome}", (outcome, *left_out))


_DESIGN_TABLES = {
    "churn": _outcome("modeldata", "mlc_churn", "churn"),
    "deliveries": _outcome("modeldata", "deliveries", "time_to_delivery"),
    "hotel": _outcome("modeldata", "hotel_rates", "avg_price_per_room", "arrival_date"),
    "bike": _outcome("mlr3data", "bike_sharing", "count", "date"),
    "kc_housing": LargeTable("mlr3data", "kc_housing", "y = log(price)", ("price", "date")),
    "diamonds": LargeTable("ggplot2", "diamonds", "width = y, y = log(price)", ("price",)),
    "flights": LargeTable(
        "nycflights13",
        "flights",
        "y = ifelse(arr_delay >= 30, 'late', 'on time'), day = as.POSIXlt(time_hour)$yday + 1",
        (
            *("year", "month", "hour", "minute", "time_hour", "flight"),
            *("dep_time", "dep_delay", "arr_time", "arr_delay", "air_time"),
        ),
    ),
    "letter": _outcome("mlbench", "LetterRecognition", "lettr"),
}
_UNSEEN_TABLES = {
    "satellite": _outcome("mlbench", "Satellite", "classes"),
    "shuttle": _outcome("mlbench", "Shuttle", "Class"),
    "optdigits": _outcome("mlr3data", "optdigits", "binaryclass"),
    "weather": _outcome("nycflights13", "weather", "pressure", "year", "time_hour"),
}


def _ours(task: Task, validated: int) -> tuple[float, float]:
    """The skill, and the seconds that learning from the training rows and baking them takes."""
    grid = pl.DataFrame({"neighbors": _NEIGHBORS, "weight_func": "triangular"})
    if not task.classes:
        grid = pl.concat([grid.with_columns(nugget=0.25), kriging_grid(task)], how="diagonal")
    recipe, validation = learned_recipe(task.train), kf.manual_split(task.train, range(validated))
    return tuned_knn(task, recipe, grid, [validation]), once(recipe.prep)[0]


def _lightgbm(task: Task, validated: int) -> tuple[float, float]:
    """The skill, and the seconds of the first fit, which stops early."""
    import lightgbm

    rows = pl.concat([task.train, task.test]).drop("y").cast({pl.Boolean: pl.Int8})
    x = rows.cast({pl.String: pl.Categorical}).to_pandas()
    train, test, y = x[: task.train.height], x[task.train.height :], task.train["y"].to_numpy()
    model: Any = (lightgbm.LGBMClassifier if task.classes else lightgbm.LGBMRegressor)(
        n_estimators=3000,
        learning_rate=0.05,
        num_leaves=63,
        subsample=0.8,
        subsample_freq=1,
        colsample_bytree=0.8,
        verbose=-1,
    )
    codes = np.unique(y, return_inverse=True)[1] if task.classes else y  # `eval_y` takes no text
    stopping = {
        "eval_X": train[:validated],
        "eval_y": codes[:validated],
        "callbacks": [lightgbm.early_stopping(50, verbose=False)],
    }
    seconds, _ = once(lambda: model.fit(train[validated:], codes[validated:], **stopping))
    model.set_params(n_estimators=model.best_iteration_).fit(train, y)
    return task.skill_of(model, test), seconds


def _compared(tables: dict[str, LargeTable], has_targets: bool) -> Iterator[Result]:
    figures = []
    for name, source in tables.items():
        table = source.read()
        table = table[np.random.default_rng(0).permutation(table.height)]
        held = min(table.height // 4, _MOST_HELD_OUT)
        task = Task.of(table[held:], table[:held].head(_MOST_TESTED))
        validated = min(task.train.height // 5, _MOST_VALIDATED)
        ours, our_seconds = _ours(task, validated)
        theirs, their_seconds = _lightgbm(task, validated)
        figures.append((ours, theirs, our_seconds, their_seconds))
        work, target = f"{name}, {table.height:,} rows", -_MOST_BELOW_LIGHTGBM
        yield SkillResult(work, ours, "LightGBM", theirs, target if has_targets else None)
        yield Result("  learning", our_seconds, "LightGBM", their_seconds)
    means, totals = np.mean(figures, axis=0), np.sum(figures, axis=0)
    yield SkillResult("mean skill", means[0], "LightGBM", means[1], 0 if has_targets else None)
    yield Result("learning, in all", totals[2], "LightGBM", totals[3], 1 if has_targets else None)


def large_skill() -> Iterator[Result]:
    """the learned distance beside LightGBM on eight large tables, which were used to design it"""
    return _compared(_DESIGN_TABLES, has_targets=True)


def unseen_large_skill() -> Iterator[Result]:
    """the learned distance beside LightGBM on four large tables that were not used to design it"""
    return _compared(_UNSEEN_TABLES, has_targets=False)
