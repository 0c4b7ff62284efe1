"""What every exported metric promises, and what users' own metrics get."""

import doctest
import inspect
import pickle

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.core.errors import collected_warnings
from knnframe.scoring.metric import score_arrays
from knnframe.scoring.metric_set import BUILT_IN
from knnframe.scoring.observed import TruthAndPredictions

EXPORTED = {name: item for name, item in inspect.getmembers(kf) if isinstance(item, kf.Metric)}
CLASSES = pl.DataFrame(
    {"y": list("aabbb"), ".pred_class": list("abbba"), ".pred_a": [0.9, 0.4, 0.4, 0.0, 0.6]}
)
NUMBERS = pl.DataFrame({"y": [1.0, 2.5, 4.0], ".pred": [1.5, 2.0, 6.0]})


@pytest.fixture(params=EXPORTED)
def metric(request):
    return EXPORTED[request.param]


@pytest.fixture
def data(metric):
    return NUMBERS if metric.kind == "numeric" else CLASSES


def test_every_metric_is_exported_under_its_name():
    assert EXPORTED == BUILT_IN


def test_repeatable_and_leaves_its_input_alone(metric, data):
    before = data.rows()
    first = metric(data, "y")
    assert first.schema == {".metric": pl.String, ".estimator": pl.String, ".estimate": pl.Float64}
    assert first.equals(metric(data.lazy(), truth="y"))
    assert first.equals(kf.metric_set(metric)(data.to_pandas(), "y"))
    assert data.rows() == before


def test_zero_rows_give_null_and_a_warning(metric, data):
    with pytest.warns(kf.KnnframeWarning, match="no rows"):
        assert metric(data.clear(), "y")[".estimate"].to_list() == [None]
    assert metric(data.clear().with_columns(g=1), "y", by="g").shape == (0, 4)


def test_one_row_gives_a_number_or_says_why_not(metric, data):
    with collected_warnings() as warnings:
        value = metric(data.head(1), "y")[".estimate"].item()
    assert warnings if value is None else np.isfinite(value) and not warnings


def test_missing_rows_are_left_out_aloud(metric, data):
    gaps = pl.concat([data.head(1).with_columns(y=None), data], how="vertical_relaxed")
    with pytest.warns(kf.KnnframeWarning, match="left out 1 row of .* in 'y'"):
        assert metric(gaps, "y").equals(metric(data, "y"))


def test_pickles(metric, data):
    copy = pickle.loads(pickle.dumps(metric))
    assert copy == metric
    assert copy(data, "y").equals(metric(data, "y"))


def test_is_documented_with_examples_that_run(metric):
    assert metric.__doc__ == metric.kernel.__doc__
    examples = doctest.DocTestParser().get_doctest(metric.__doc__, {"kf": kf, "pl": pl}, "", "", 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@kf.numeric_metric("minimize")
def worst_miss(truth, estimate, scale=1):
    return scale * np.max(abs(estimate - truth))


@kf.class_metric("minimize")
def miss_rate(counts):
    return counts.fn / (counts.fn + counts.tp) if counts.fn else 0


def test_a_users_metric_scores_each_candidate_separately():
    chosen = kf.metric_set(worst_miss, kf.metric_tweak("double", worst_miss, scale=2))
    scores = score_arrays(
        chosen.metrics,
        TruthAndPredictions(np.zeros(2), np.array([[1.0, 2.0], [5.0, 3.0]]), None, None, 0),
    )
    assert scores.tolist() == [[2, 5], [4, 10]]


def test_a_users_class_metric_gets_events_and_averages():
    assert miss_rate(CLASSES, "y", event="b")[".estimate"].item() == pytest.approx(1 / 3)
    assert miss_rate(CLASSES, "y", estimator="macro")[".estimate"].item() == pytest.approx(5 / 12)


@pytest.mark.parametrize(
    ("kernel", "vectorized"),
    [(lambda y, p: y - p, False), (lambda y, p: np.mean(y - p), True), (lambda y, p: None, False)],
)
def test_a_kernel_must_give_one_number(kernel, vectorized):
    with pytest.raises(kf.KnnframeError, match="must return (one|a) number"):
        kf.numeric_metric("minimize", vectorized=vectorized)(kernel)(NUMBERS, "y")


def test_sets_tweaks_and_users_metrics_pickle():
    chosen = kf.metric_set(miss_rate, kf.metric_tweak("f2", kf.f_meas, beta=2), event="b")
    assert pickle.loads(pickle.dumps(chosen)) == chosen
