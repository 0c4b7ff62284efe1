"""The checks on new rows, on the 40 real tables: false alarms, catches, and the time they add."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

import knnframe as kf
from benchmarks import data
from benchmarks.tables import tables
from benchmarks.timing import Result, race
from benchmarks.unseen_tables import unseen_tables
from knnframe.pipeline.fitted_pipeline import predict_arrays
from knnframe.pipeline.new_data import TrainingProfile

_BATCH_SIZES = [1, 3, 10, 30, 100, 1000]
_BATCHES_OF_EACH = 4
_UNIT_CHANGES = [1000, 100, 2.54, 1 / 2.54, 1 / 100, 1 / 1000]


def _fits() -> Iterator[tuple[str, kf.FittedWorkflow, pl.DataFrame]]:
    """Each table's model, which takes missing values and new levels, and its held-out rows."""
    for name, table in chain(tables(), unseen_tables()):
        split = kf.initial_split(table, seed=1)
        recipe = (
            kf.recipe("y ~ .", table)
            .step_impute_median(kf.all_numeric_predictors())
            .step_novel(kf.all_nominal_predictors())
            .step_unknown(kf.all_nominal_predictors())
            .step_normalize(kf.all_numeric_predictors())
            .step_dummy(kf.all_nominal_predictors())
        )
        yield name, kf.workflow(recipe, kf.knn_spec()).fit(split.training()), split.testing()


def _percent(work: str, count: int, total: int, most: float | None = None) -> Result:
    target = None if most is None else 1
    return Result(f"{work} (of {total:,})", 100 * count / total, "", most or 0, target, "%")


def false_alarms() -> Iterator[Result]:
    """advice on held-out rows, shuffled or sorted by a column, in under 1% of batches"""
    random, alarms, batches = np.random.default_rng(1), Counter[str](), Counter[str]()
    for name, fitted, test in _fits():
        profile = TrainingProfile(fitted.recipe, fitted.training)
        for key in [None, *test.columns]:
            rows = test[random.permutation(test.height)] if key is None else test.sort(key)
            for size in _BATCH_SIZES:
                starts = random.permutation(range(0, test.height, size))
                for start in starts[: _BATCHES_OF_EACH * (10 if key is None else 1)]:
                    groups = [name, f"{'shuffled' if key is None else 'sorted'}, {size} rows"]
                    batches.update(groups)
                    alarms.update(groups if profile.advice(rows.slice(start, size)) else [])
    for group in sorted(batches, key=lambda group: group.endswith("rows")):
        if alarms[group] or group.endswith("rows"):
            yield _percent(f"false alarms: {group}", alarms[group], batches[group], 1)


def catches() -> Iterator[Result]:
    """changes of unit in 100 held-out rows; flags on unchanged rows; how even novelty is"""
    counts = Counter[str]()
    novelty = []
    for _, fitted, test in _fits():
        if test.height < 100:
            continue
        rows, profile = test.sample(100, seed=1), TrainingProfile(fitted.recipe, fitted.training)
        unchanged = fitted.check_new_data(rows)
        counts.update(checks=unchanged.height, flags=int(unchanged["flagged"].sum()))
        novelty.extend(fitted.predict(test, type="novelty")[".novelty"])
        for name in unchanged.filter(check="range")["terms"][:10]:
            old = fitted.training[name].cast(pl.Float64)
            if old.n_unique() < 10:  # codes and flags have no unit
                continue
            for factor in _UNIT_CHANGES:
                changed = rows.with_columns(rows[name] * float(factor))
                outside = (
                    1 - changed[name].is_between(old.min(), old.max()).to_frame().mean().item()
                )
                kind = "outside" if outside > 0.5 else "inside"
                flags = fitted.check_new_data(changed).filter(terms=name)["flagged"]
                is_caught = repr(name) in profile.advice(changed) if outside > 0.5 else flags.any()
                counts.update([kind] if is_caught else [kind, f"missed {kind}"])
    yield _percent("predict misses: mostly outside", counts["missed outside"], counts["outside"])
    yield _percent("check_new_data misses: the rest", counts["missed inside"], counts["inside"])
    yield _percent("flags on unchanged rows", counts["flags"], counts["checks"])
    for cut in (0.1, 0.5, 0.9, 0.99):
        yield _percent(f"novelty below {cut}", sum(n < cut for n in novelty), len(novelty))


def _large_fits() -> Iterator[tuple[str, kf.FittedWorkflow, pl.DataFrame]]:
    x, y = data.labelled("Gaussian", 22_000, 400)
    arrays = pl.DataFrame({"x": x.astype(np.float32), "y": y})
    for name, table in (("400 columns", data.frame(x, y)), ("an Array of 400", arrays)):
        yield name, kf.knn_spec().fit("y ~ .", table[:20_000]), table[20_000:]


def _first_check(fitted: kf.FittedWorkflow, rows: pl.DataFrame) -> str:
    return TrainingProfile(fitted.recipe, fitted.training).advice(rows)


def added_time() -> Iterator[Result]:
    """the check in predict adds at most a tenth to the time, or 2 ms; a fit's first takes longer"""
    timed = ("ames", "cells", "credit", "hotel", "iris", "meats")
    for name, fitted, test in chain((fit for fit in _fits() if fit[0] in timed), _large_fits()):
        profile = TrainingProfile(fitted.recipe, fitted.training)
        for rows in (test.head(1), test):
            calls: dict[str, Callable[[], object]] = {
                "check": partial(profile.advice, rows),
                "first check": partial(_first_check, fitted, rows),
                "predict": partial(predict_arrays, fitted, rows),
            }
            times, _ = race(calls)
            allowed = max(times["predict"] / 10, 0.002)
            for check in ("check", "first check"):
                yield Result(
                    f"{name}, {rows.height:,} rows, {check}", times[check], "allowed", allowed
                )
