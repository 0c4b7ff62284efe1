"""Scoring values that have no frame around them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import knnframe as kf
from knnframe.scoring.metric_set import BUILT_IN

CHANCES = np.array([0.9, 0.4, 0.4, 0.0, 0.6])
DATA = pl.DataFrame(
    {"y": list("aabbb"), ".pred_class": list("abbba"), ".pred_a": CHANCES, ".pred_b": 1 - CHANCES}
)
NUMBERS = pl.DataFrame({"y": [1.0, 2.5, 4.0], ".pred": [1.5, 2.0, 6.0]})
COLUMN_OF_KIND = {"class": ".pred_class", "probability": ".pred_a", "numeric": ".pred"}


@pytest.mark.parametrize("form", [pl.Series, list, tuple, np.array, pd.Series])
@pytest.mark.parametrize("metric", BUILT_IN.values(), ids=BUILT_IN)
def test_every_metric_gives_what_it_gives_for_a_frame(metric, form):
    data = NUMBERS if metric.kind == "numeric" else DATA
    truth, estimate = (form(data[name].to_list()) for name in ("y", COLUMN_OF_KIND[metric.kind]))
    assert metric(truth=truth, estimate=estimate).equals(metric(data, "y"))


def test_sets_matrices_and_curves():
    classes = {"truth": DATA["y"], "estimate": DATA[".pred_class"].alias("y")}
    assert kf.conf_mat(**classes, event="b") == kf.conf_mat(DATA, "y", event="b")
    assert kf.metrics(**classes).equals(kf.metrics(DATA, "y"))
    assert kf.roc_curve(truth=DATA["y"], estimate=CHANCES).equals(kf.roc_curve(DATA, "y"))
    both = kf.metric_set(kf.recall, kf.roc_auc)
    assert both(truth=DATA["y"], estimate=DATA.drop("y")).equals(both(DATA, "y"))


@pytest.mark.parametrize("estimate", [DATA[".pred_b"], DATA[:, 2:], DATA[:, 2:].to_numpy()])
def test_probabilities_keep_their_class(estimate):
    assert kf.roc_auc(truth=DATA["y"], estimate=estimate).equals(kf.roc_auc(DATA, "y"))


def test_declared_levels_keep_their_order():
    truth = pd.Series(pd.Categorical(list("aabbb"), ["b", "a"]))
    assert kf.conf_mat(truth=truth, estimate=list("abbba")).positive == "b"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kf.rmse(truth=[1, 2], estimate=[1]), "2 values, but `estimate` has 1"),
        (lambda: kf.rmse(truth=[1, 2]), "`estimate` must be a Series"),
        (lambda: kf.rmse(truth=[1, 2], estimate=".pred"), "`estimate` must be a Series"),
        (lambda: kf.rmse(truth=NUMBERS, estimate=[1, 2, 3]), "one column"),
        (lambda: kf.rmse(truth=[1], estimate=[1], by="g"), "`by` needs a frame"),
        (lambda: kf.rmse([1, 2], [1, 2]), "truth=values, estimate=values"),
        (lambda: kf.rmse(NUMBERS, NUMBERS["y"]), "leave the frame out"),
        (lambda: kf.error_cost(truth=list("abc"), estimate=list("abc")), "for two classes"),
        (lambda: kf.error_cost(DATA, "y", false_negative=-1), "`false_negative` must be"),
    ],
)
def test_wrong_calls_get_a_plain_message(call, message):
    with pytest.raises(kf.KnnframeError, match=message):
        call()


@pytest.mark.parametrize("metric", [kf.recall, kf.average_precision])
def test_a_frame_given_as_the_estimate_brings_its_positive_class(metric):
    scored = DATA.with_columns(pl.lit("b").alias(".event"))
    assert metric(truth=DATA["y"], estimate=scored).equals(metric(DATA, "y", event="b"))
