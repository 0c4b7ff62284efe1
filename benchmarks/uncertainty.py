"""Intervals, comparisons, calibration and costs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sklearn import calibration, metrics
from sklearn.neighbors import KNeighborsRegressor

import knnframe as kf
from benchmarks import data
from benchmarks.timing import Result, against_fastest, race

_SECONDS_ALLOWED = 5


def score_intervals(rows: int = 25_000) -> Iterator[Result]:
    """int_pctl and a report, on 25,000 testing rows"""
    split = kf.initial_split(data.frame(*data.labelled("Gaussian", 4 * rows, 6)), seed=1)
    cases = [
        ("KNN classes", kf.knn_spec(15), "y"),
        ("logistic", kf.logistic_reg(), "y"),
        ("KNN amounts", kf.knn_spec(15), "x0"),
    ]
    for name, spec, outcome in cases:
        final = spec.last_fit(f"{outcome} ~ .", split)
        with TemporaryDirectory() as folder:
            calls: dict[str, Callable[[], Any]] = {
                "int_pctl": partial(final.int_pctl, seed=1),
                "report": partial(final.report, Path(folder, "report.html")),
            }
            for call, seconds in race(calls)[0].items():
                work = f"{call}, {name}, {rows:,} testing rows"
                yield Result(work, seconds, "the limit", _SECONDS_ALLOWED, 1)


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
