"""Splits, folds and recipe steps on 1,000,000 rows."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from sklearn import decomposition, feature_selection, impute, preprocessing

import knnframe as kf
from benchmarks import data
from benchmarks.timing import LEVEL, Result, against_fastest, once, race
from benchmarks.tuning import tuning_run

ROWS = 1_000_000


@cache
def _table() -> pl.DataFrame:
    return data.frame(*data.labelled("Gaussian", ROWS, 8))


@cache
def _tuning_seconds() -> float:
    return once(tuning_run(_table(), kf.vfold_cv(_table(), seed=1)))[0]


def _beside_tuning(work: str, seconds: float) -> Result:
    return Result(work, seconds, "the tuning run", _tuning_seconds(), 10)


def splits() -> Iterator[Result]:
    """splits and folds on 1,000,000 x 8: under a tenth of the tuning run that they feed"""
    table = _table().with_columns(g=pl.int_range(ROWS) % 5_000)
    for name, options in (
        ("initial_split", {}),
        ("initial_split", {"strata": "x0"}),
        ("initial_validation_split", {"strata": "y"}),
        ("vfold_cv", {}),
        ("vfold_cv", {"strata": "y"}),
        ("group_vfold_cv", {"group": "g", "v": 10}),
        ("mc_cv", {"times": 10}),
        ("bootstraps", {"times": 10}),
        ("create_folds", {"y": "y"}),
        ("create_data_partition", {"y": "y"}),
    ):
        times, _ = race({name: partial(getattr(kf, name), table, seed=1, **options)})
        yield _beside_tuning(f"{name} {' '.join(options)}", times[name])


def steps() -> Iterator[Result]:
    """prep and bake on 1,000,000 rows: level with scikit-learn, and a tenth of the tuning run"""
    rng, numbers = np.random.default_rng(0), _table().drop("y")
    gaps = numbers.with_columns(pl.when(pl.int_range(ROWS) % 50 > 0).then(pl.col("x0", "x1")))
    text = pl.DataFrame({name: rng.choice(list("abcdefgh"), ROWS) for name in "pq"})
    text_gaps = text.select(pl.when(pl.int_range(ROWS) % 50 > 0).then(pl.all()))
    classes = numbers.with_columns(y=pl.Series(rng.choice(["a", "b", "b"], ROWS)))
    every = kf.all_predictors()
    cases: list[tuple[str, pl.DataFrame, Any, Callable[[], Any] | None]] = [
        ("normalize", numbers, every, preprocessing.StandardScaler),
        ("center", numbers, every, partial(preprocessing.StandardScaler, with_std=False)),
        ("scale", numbers, every, partial(preprocessing.StandardScaler, with_mean=False)),
        ("range", numbers, every, partial(preprocessing.MinMaxScaler, clip=True)),
        (
            "log",
            numbers.select(pl.all().exp()),
            every,
            partial(preprocessing.FunctionTransformer, np.log, validate=True),
        ),
        (
            "yeo_johnson",
            numbers[:, :2],
            every,
            partial(preprocessing.PowerTransformer, standardize=False),
        ),
        ("pca", numbers, every, partial(decomposition.PCA, 5)),
        ("zv", numbers, every, feature_selection.VarianceThreshold),
        ("impute_mean", gaps, every, impute.SimpleImputer),
        ("impute_median", gaps, every, partial(impute.SimpleImputer, strategy="median")),
        (
            "impute_mode",
            text_gaps,
            every,
            partial(impute.SimpleImputer, strategy="most_frequent", missing_values=None),
        ),
        (
            "dummy",
            text,
            every,
            partial(preprocessing.OneHotEncoder, drop="first", sparse_output=False),
        ),
        (
            "interact",
            numbers[:, :2],
            "~ x0:x1",
            partial(preprocessing.PolynomialFeatures, interaction_only=True, include_bias=False),
        ),
        *((name, numbers, every, None) for name in ("nzv", "corr")),
        *((name, text_gaps, every, None) for name in ("novel", "unknown", "other")),
        ("rm", numbers, "x0", None),
        ("naomit", gaps, every, None),
        ("impute_linear", gaps.drop("x1"), "x0", None),
        ("impute_knn", gaps.drop("x1"), "x0", None),
        *((name, classes, "y", None) for name in ("upsample", "downsample")),
    ]
    for name, table, columns, peer in cases:
        recipe = getattr(kf.recipe("~ .", table), f"step_{name}")(columns)
        calls = {"knnframe": lambda recipe=recipe: recipe.prep().bake(None)}
        if peer:
            calls["scikit-learn"] = lambda peer=peer, table=table: peer().fit_transform(table)
        times, values = race(calls)
        if peer:
            # Scaling differs by n against n - 1, and PCA by centring and signs.
            if name != "pca":
                ours, theirs = values["knnframe"][:1000].to_numpy(), values["scikit-learn"][:1000]
                assert (ours == theirs).all() or np.allclose(ours, theirs, atol=1e-3), name
            yield against_fastest(f"step_{name}", times, LEVEL)
        else:
            yield _beside_tuning(f"step_{name}", times["knnframe"])
