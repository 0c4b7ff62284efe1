"""Intervals, comparisons, calibration and costs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn import calibration, metrics
from sklearn.neighbors import KNeighborsRegressor

import knnframe as kf
from benchmarks import data
from benchmarks.timing import Result, against_fastest, race

_TIMES = 1001
Peer = tuple[Callable[..., float], str]  # a metric of scikit-learn, and the column that it scores
_FOR_CLASSES: list[Peer] = [
    (metrics.accuracy_score, ".pred_class"),
    (metrics.roc_auc_score, ".pred_1"),
    (metrics.brier_score_loss, ".pred_1"),
]
_FOR_AMOUNTS: list[Peer] = [(metrics.root_mean_squared_error, ".pred"), (metrics.r2_score, ".pred")]


def _bootstrap_loop(scored: pl.DataFrame, outcome: str, peers: Sequence[Peer]) -> Any:
    rng, truth = np.random.default_rng(1), scored[outcome].to_numpy()
    guesses = [(metric, scored[name].to_numpy()) for metric, name in peers]
    samples = (rng.integers(len(truth), size=len(truth)) for _ in range(_TIMES))
    values = [[metric(truth[rows], guess[rows]) for metric, guess in guesses] for rows in samples]
    return np.quantile(values, [0.025, 0.975], axis=0)


def score_intervals(sizes: Sequence[int] = (100, 2000, 25_000)) -> Iterator[Result]:
    """int_pctl beside a loop over scikit-learn's metrics, 1,001 samples"""
    cases = [
        ("KNN classes", kf.knn_spec(15), "y", None, _FOR_CLASSES),
        ("logistic", kf.logistic_reg(), "y", None, _FOR_CLASSES),
        ("KNN amounts", kf.knn_spec(15), "x0", [kf.rmse, kf.rsq_trad], _FOR_AMOUNTS),
    ]
    for rows in sizes:
        table = data.frame(*data.labelled("Gaussian", 4 * rows, 6))
        for name, spec, outcome, chosen, peers in cases:
            final = spec.last_fit(f"{outcome} ~ .", kf.initial_split(table, seed=1), chosen)
            loop = partial(_bootstrap_loop, final.augment(), outcome, peers)
            times, found = race({"knnframe": partial(final.int_pctl, seed=1), "scikit-learn": loop})
            ours, theirs = found["knnframe"][[".lower", ".upper"]], found["scikit-learn"]
            assert (abs(ours.to_numpy().T - theirs) <= np.ptp(theirs, axis=0) / 4).all()
            yield against_fastest(f"int_pctl, {name}, {rows:,} testing rows", times, 20)


def _calls(rows: int) -> dict[str, dict[str, Callable[[], Any]]]:
    table = data.frame(*data.labelled("Gaussian", rows, 6))
    split, folds = kf.initial_split(table, seed=1), kf.vfold_cv(table, seed=1)
    training, new = split.training(), split.testing()
    workflow = kf.workflow("x0 ~ .", kf.knn_spec(10))
    fitted, results = workflow.fit(training), workflow.fit_resamples(kf.vfold_cv(training, seed=1))
    banded, scored = fitted.add_intervals(new), kf.knn_spec(10).fit("y ~ .", training).augment(new)
    peer = KNeighborsRegressor(10, n_jobs=-1).fit(training.drop("x0"), training["x0"])
    search = partial(peer.kneighbors, new.drop("x0"))
    rivals = kf.workflow_set("y ~ .", [kf.knn_spec(10), kf.logistic_reg()]).workflow_map(folds)
    truth, classes = scored["y"], scored[".pred_class"]
    return {
        "add_intervals, rows": {
            "knnframe": partial(fitted.add_intervals, new),
            "scikit-learn": search,
        },
        "add_intervals, 10 folds": {"knnframe": partial(fitted.add_intervals, results)},
        "pred_int": {"knnframe": partial(banded.predict, new, "pred_int"), "scikit-learn": search},
        "pred_int, lazily": {"knnframe": lambda: banded.predict(new.lazy(), "pred_int").collect()},
        "compare_models": {"knnframe": rivals.compare_models},
        "calibration_curve": {
            "knnframe": partial(kf.calibration_curve, scored, "y"),
            "scikit-learn": partial(
                calibration.calibration_curve, truth, scored[".pred_1"], n_bins=10
            ),
        },
        "error_cost on vectors": {
            "knnframe": partial(kf.error_cost, truth=truth, estimate=classes, false_negative=5),
            "scikit-learn": partial(metrics.confusion_matrix, truth, classes),
        },
    }


def decisions(sizes: Sequence[int] = (300, 100_000)) -> Iterator[Result]:
    """prediction intervals, compare_models, calibration and costs, on 300 and 100,000 rows"""
    for rows in sizes:
        for name, calls in _calls(rows).items():
            work, times = f"{name}, {rows:,} rows", race(calls)[0]
            yield (
                against_fastest(work, times, None)
                if len(times) > 1
                else Result(work, *times.values())
            )
