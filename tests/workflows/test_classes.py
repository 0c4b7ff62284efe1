"""Classes that only the test rows hold, and outcomes with very many classes."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.core.limits import Limit
from knnframe.pipeline import fitted_pipeline
from knnframe.tuning import fold_work
from knnframe.workflows import last_fit, lazy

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


def many_classes(rows):
    codes = np.arange(rows) % 500
    x = codes + np.random.default_rng(1).uniform(0, 0.1, rows)
    return pl.DataFrame({"x": x, "y": codes.astype(str)})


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
def test_accuracy_on_many_classes_holds_no_probability_for_each(score, monkeypatch):
    monkeypatch.setattr(fold_work, "_CELLS_AT_ONCE", 500_000)
    monkeypatch.setattr(fitted_pipeline, "_NUMBERS_PER_BLOCK", 500_000)
    monkeypatch.setattr(last_fit, "PREDICTIONS_HELD", Limit("predictions", 500_000))
    split = kf.initial_time_split(many_classes(22_000), prop=0.1)
    tracemalloc.start()
    results = score(split, kf.accuracy)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert results.collect_metrics(summarize=False)[".estimate"].item() == 1
    assert peak < 50e6  # all the probabilities take 79 MB


def test_lazy_batches_are_sized_by_their_output(monkeypatch):
    monkeypatch.setattr(lazy, "_CELLS_PER_BATCH", 1000)
    heights = []

    def widened(rows):
        heights.append(rows.height)
        return rows.with_columns(pl.lit(0).alias(str(at)) for at in range(98))

    assert lazy.in_batches(many_classes(30).lazy(), widened).collect().shape == (30, 100)
    assert max(heights) == 10
