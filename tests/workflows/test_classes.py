"""Classes that only the test rows hold, and outcomes with very many classes."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.tuning import fold_work

KNN = kf.workflow("y ~ x", kf.knn_spec(3))


def with_odd_test_row(classes, dtype=pl.String):
    labels = [*np.repeat(list(classes), 20), "odd"]
    data = pl.DataFrame({"x": np.arange(len(labels)) / 7, "y": pl.Series(labels, dtype=dtype)})
    return kf.manual_split(data, (pl.int_range(pl.len()) % 4 == 0) | (pl.col("y") == "odd"))


@pytest.mark.parametrize("score", [KNN.last_fit, KNN.fit_resamples])
def test_a_class_that_only_the_test_rows_hold_is_named(score):
    with pytest.raises(kf.KnnframeError, match="Only the test rows have 'odd' in 'y'"):
        score(with_odd_test_row("ab"))
    for split in with_odd_test_row("abc"), with_odd_test_row("ab", pl.Enum(["a", "b", "odd"])):
        with pytest.warns(kf.KnnframeWarning, match="Only the test rows have 'odd' in 'y'"):
            score(split, kf.accuracy)


def test_folds_in_blocks_of_rows_score_the_same(iris, monkeypatch):
    def scores():
        folds = kf.vfold_cv(iris, 3, seed=1)
        results = kf.knn_spec(kf.tune()).tune_grid("Species ~ .", folds, metrics=kf.accuracy)
        return results.collect_metrics()

    whole = scores()
    monkeypatch.setattr(fold_work, "_CELLS_AT_ONCE", 60)
    assert scores().equals(whole)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")
@pytest.mark.parametrize("score", [KNN.last_fit, KNN.fit_resamples])
def test_accuracy_on_many_classes_holds_no_probability_for_each(score):
    codes = np.arange(70_000) % 2000
    x = codes + np.random.default_rng(1).uniform(0, 0.1, len(codes))
    split = kf.initial_time_split(pl.DataFrame({"x": x, "y": codes.astype(str)}), prop=0.1)
    tracemalloc.start()
    results = score(split, kf.accuracy)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert results.collect_metrics(summarize=False)[".estimate"].item() == 1
    assert peak < 500e6  # all the probabilities take 1 GB
