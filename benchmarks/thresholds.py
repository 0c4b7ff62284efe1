"""Tuning a threshold together with K."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import knnframe as kf
from benchmarks import data
from benchmarks.timing import Result, race
from benchmarks.tuning import KS


def with_k() -> Iterator[Result]:
    """50 K by 20 thresholds over 10 folds, by cost and ROC AUC: at most 3 times the 50 K alone"""
    plain = kf.workflow("y ~ .", kf.knn_spec(kf.tune(), mode="classification")).set_event(1)
    tailored = plain.add_tailor(kf.tailor().adjust_probability_threshold(kf.tune()))
    metrics = [kf.error_cost, kf.roc_auc]
    for rows, columns in ((333, 2), (5_000, 8), (50_000, 3)):
        folds = kf.vfold_cv(data.frame(*data.labelled("Gaussian", rows, columns)), seed=1)
        grid = {"neighbors": KS, "threshold": np.linspace(0, 1, 20)}
        times, _ = race(
            {
                "both": partial(tailored.tune_grid, folds, grid, metrics),
                "K alone": partial(plain.tune_grid, folds, {"neighbors": KS}, metrics),
            }
        )
        yield Result(f"{rows:,} x {columns}", times["both"], "K alone", times["K alone"], 1 / 3)
