"""`tune_grid` over `loo_cv` and K from 1 to 50, beside one search with cumulative votes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from sklearn.neighbors import NearestNeighbors

import knnframe as kf
from benchmarks import data
from benchmarks.timing import Result, against_fastest, race
from benchmarks.tuning import KS
from knnframe.core.arrays import Floats, Ints


def _ours(table: pl.DataFrame, normalizes: bool) -> Floats:
    recipe = kf.recipe("y ~ .", table)
    if normalizes:
        recipe = recipe.step_normalize(kf.all_numeric_predictors())
    workflow = kf.workflow(recipe, kf.knn_spec(kf.tune(), mode="classification"))
    results = workflow.tune_grid(kf.loo_cv(table, seed=1), {"neighbors": KS}, kf.accuracy)
    return results.collect_metrics()["mean"].to_numpy()


def _one_search(algorithm: str, x: Floats, y: Ints, normalizes: bool) -> Floats:
    """This scales only once, so each row has a small part in its own scale."""
    if normalizes:
        x = (x - x.mean(axis=0)) / x.std(axis=0)
    searcher = NearestNeighbors(n_neighbors=KS[-1], algorithm=algorithm, n_jobs=-1).fit(x)
    votes = y.take(searcher.kneighbors(return_distance=False)).cumsum(axis=1)
    return ((2 * votes > KS) == y[:, None]).mean(axis=0)


def one_search(rows: int = 8_000) -> Iterator[Result]:
    """leave-one-out tuning, with the making of its folds, against one scikit-learn search"""
    x, y = data.labelled("Gaussian", rows, 8)
    for normalizes in (False, True):
        calls = {
            f"scikit-learn {algorithm}": partial(_one_search, algorithm, x, y, normalizes)
            for algorithm in ("brute", "kd_tree")
        }
        times, scores = race({"knnframe": partial(_ours, data.frame(x, y), normalizes), **calls})
        for theirs in scores.values():
            np.testing.assert_allclose(
                scores["knnframe"], theirs, atol=10 / rows if normalizes else 1e-12
            )
        work = f"{rows:,} x 8, {'step_normalize' if normalizes else 'no steps'}"
        yield against_fastest(work, times)
