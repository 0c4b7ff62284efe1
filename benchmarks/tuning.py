"""`tune_grid` over 10 folds and K from 1 to 50, normalising in each fold."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import rankdata
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import knnframe as kf
from benchmarks import data, peers
from benchmarks.course import run_in_r
from benchmarks.timing import Result, against_fastest, race
from knnframe.core.arrays import Floats, Ints

KS = np.arange(1, 51)
Folds = list[tuple[Ints, Ints]]


def tuning_run(
    table: pl.DataFrame, folds: Any, spec: Any = None, grid: Any = None, **options: Any
) -> Callable[[], pl.DataFrame]:
    """What a user writes, from the recipe to the table of metrics."""
    is_regression = table["y"].dtype.is_float()
    spec = spec or kf.knn_spec(kf.tune(), mode="regression" if is_regression else "classification")
    metrics = [kf.rmse, kf.rsq] if is_regression else [kf.accuracy, kf.roc_auc]

    def run() -> pl.DataFrame:
        recipe = kf.recipe("y ~ .", table).step_normalize(kf.all_numeric_predictors())
        workflow = kf.workflow(recipe, spec)
        results = workflow.tune_grid(folds, {"neighbors": KS, **(grid or {})}, metrics, **options)
        return results.collect_metrics()

    return run


def _problem(
    rows: int, columns: int, shape: str = "Gaussian"
) -> tuple[Floats, Ints, Folds, Callable[[], pl.DataFrame]]:
    x, y = data.labelled(shape, rows, columns)
    table = data.frame(x, y)
    folds = kf.vfold_cv(table, seed=1)
    return x, y, [(s.training_rows, s.testing_rows) for s in folds], tuning_run(table, folds)


def _grid_search(x: Floats, y: Ints, folds: Folds) -> Floats:
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    grid, names = {"kneighborsclassifier__n_neighbors": KS}, ["accuracy", "roc_auc"]
    search = GridSearchCV(pipeline, grid, scoring=names, cv=folds, refit=False, n_jobs=2).fit(x, y)
    return np.array([search.cv_results_[f"mean_test_{name}"] for name in names])


def _expert_loop(search: peers.Search, x: Floats, y: Ints, folds: Folds) -> Floats:
    """One search for each fold, cumulative votes, and AUC by ranks."""
    scores = []
    for training, testing in folds:
        known, truth = x[training], y[testing] == 1
        mean, sd = known.mean(axis=0), known.std(axis=0)
        nearest = search((known - mean) / sd, (x[testing] - mean) / sd, KS[-1], 2)
        votes = y[training].take(nearest).cumsum(axis=1).T
        positives, negatives = truth.sum(), (~truth).sum()
        wins = rankdata(votes, axis=1)[:, truth].sum(axis=1) - positives * (positives + 1) / 2
        accuracy = ((2 * votes > KS[:, None]) == truth).mean(axis=1)
        scores.append([accuracy, wins / (positives * negatives)])
    return np.mean(scores, axis=0)


def _agreeing_race(
    x: Floats, folds: Folds, ours: Callable[[], pl.DataFrame], **others: Callable[[], Floats]
) -> dict[str, float]:
    times, values = race({"knnframe": ours, **others})
    means = values.pop("knnframe")["mean"].to_numpy().reshape(-1, 2).T
    for theirs in values.values():
        differing = set(KS[~(np.abs(means - theirs) <= 1e-9).all(axis=0)])
        assert not differing or differing <= _tied_ks(x, folds), f"The means differ at {differing}"
        np.testing.assert_allclose(means, theirs, atol=2e-5, rtol=0)  # a tie moves one row's vote
    return times


def _tied_ks(x: Floats, folds: Folds) -> set[int]:
    """The Ks at which some row's next neighbour is within a relative 1e-9 of its K-th.

    knnframe lets both vote, and the peers only one. Among millions of neighbours this happens.
    """
    tied = set()
    for training, testing in folds:
        scaled = StandardScaler().fit(x[training]).transform(x)
        searcher = NearestNeighbors(n_neighbors=KS[-1] + 1, n_jobs=-1).fit(scaled[training])
        distances = searcher.kneighbors(scaled[testing])[0]
        tied |= set(KS[(np.diff(distances) <= 1e-9 * distances[:, :-1]).any(axis=0)])
    return tied


def against_grid_search() -> Iterator[Result]:
    """tune_grid against GridSearchCV on a Pipeline with 2 jobs; accuracy and ROC AUC"""
    for rows, columns, target in (
        (333, 2, None),
        (5_000, 8, None),
        (20_000, 8, 150),
        (20_000, 16, 150),
    ):
        x, y, folds, ours = _problem(rows, columns)
        times = _agreeing_race(x, folds, ours, GridSearchCV=partial(_grid_search, x, y, folds))
        yield against_fastest(f"{rows:,} x {columns}", times, target)


def against_an_expert() -> Iterator[Result]:
    """tune_grid against a hand-written loop on the fastest exact search"""
    for rows, columns, shape in (
        (20_000, 8, "Gaussian"),
        (20_000, 16, "Gaussian"),
        (30_000, 40, "Gaussian"),
        (100_000, 8, "Gaussian"),
        (40_000, 12, "heavy-tailed"),
        (40_000, 12, "clustered"),
        (50_000, 3, "Gaussian"),
    ):
        x, y, folds, ours = _problem(rows, columns, shape)
        searches = peers.searches(columns)
        trials = {n: lambda m, s=s, x=x: s(x, x[:m], KS[-1], 2) for n, s in searches.items()}
        loops = {
            name: partial(_expert_loop, searches[name], x, y, folds)
            for name in peers.contenders(trials, rows // 10)
        }
        times = _agreeing_race(x, folds, ours, **loops)
        yield against_fastest(f"{shape}, {rows:,} x {columns}", times, 2)


def variants() -> Iterator[Result]:
    """other kinds of tuning run: at most twice the time of two classes"""
    for rows, columns in ((20_000, 8), (50_000, 16)):

        def run(classes: int | None = 2, size: Any = (rows, columns), **options: Any) -> Any:
            table = data.frame(*data.labelled("Gaussian", *size, classes))
            return tuning_run(table, kf.vfold_cv(table, seed=1), **options)

        kernels = ("triangular", "gaussian", "optimal")
        times, _ = race(
            {
                "two classes": run(),
                "10 classes": run(10),
                "regression": run(None),
                "save_pred": run(save_pred=True),
                **{f"{name} kernel": run(spec=kf.knn_spec(kf.tune(), name)) for name in kernels},
            }
        )
        base = times.pop("two classes")
        for name, seconds in times.items():
            yield Result(f"{name}, {rows:,} x {columns}", seconds, "two classes", base, 0.5)


def against_r() -> Iterator[Result]:
    """tuning with the kknn engine against R's tidymodels (needs Rscript on the PATH)"""
    if not shutil.which("Rscript"):
        return
    penguins = kf.datasets.penguins().drop_nulls().select("bill_len", "bill_dep", y="sex")
    sepals = kf.datasets.iris().select("Sepal.Length", "Sepal.Width", y="Species")
    for name, table, resample, target in (
        ("penguins", penguins, "vfold_cv", 50),
        ("Gaussian, 5,000 x 8", data.frame(*data.labelled("Gaussian", 5_000, 8)), "vfold_cv", 50),
        ("iris sepals", sepals, "vfold_cv", 5),
        (
            "small integers, 2,000 x 4",
            data.frame(*data.labelled("small integers", 2_000, 4)),
            "vfold_cv",
            5,
        ),
        ("penguins, 10 bootstraps", penguins, "bootstraps", 5),
    ):
        ours = tuning_run(
            table,
            getattr(kf, resample)(table, 10, seed=1),
            kf.nearest_neighbor(neighbors=kf.tune()),
        )
        times, values = race({"knnframe": ours})
        theirs = run_in_r("kknn.R", resample, table)
        np.testing.assert_allclose(values["knnframe"]["mean"], theirs["mean"], atol=1e-9, rtol=0)
        yield Result(name, times["knnframe"], "tidymodels", theirs["seconds"][0], target)
