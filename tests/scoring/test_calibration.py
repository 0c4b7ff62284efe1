"""The calibration curve, and what the charts of curves say of the positive class."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve

import knnframe as kf

RNG = np.random.default_rng(1)
CHANCES = RNG.random(300)
DATA = pl.DataFrame({"y": np.where(RNG.random(300) < CHANCES**2, "b", "a"), ".pred_b": CHANCES})


def test_bins_are_scikit_learns_and_limits_are_wilsons():
    curve = kf.calibration_curve(DATA, "y", event="b", num_breaks=7, conf_level=0.8)
    rates, predicted = calibration_curve(DATA["y"] == "b", CHANCES, n_bins=7, strategy="uniform")
    np.testing.assert_allclose(curve.select("event_rate", "predicted"), np.c_[rates, predicted])
    for events, total, *limits in curve.select("events", "total", "lower", "upper").rows():
        assert limits == pytest.approx(list(binomtest(events, total).proportion_ci(0.8, "wilson")))


def test_a_probability_on_an_edge_is_not_split_by_rounding():
    data = pl.DataFrame({"y": [0, 1, 1, 0], ".pred_1": [0.3, 1 - 0.7, 1.0, 0.0]})
    assert kf.calibration_curve(data, "y")["total"].to_list() == [1, 2, 1]


def test_each_group_and_class_has_a_curve():
    iris = kf.datasets.iris()
    scored = kf.knn_spec(20).fit("Species ~ .", iris).augment(iris)
    models = pl.concat([scored.with_columns(model=name) for name in (1, 2)])
    curves = kf.calibration_curve(models, "Species", by="model")
    totals = curves.group_by("model", ".level").agg(pl.sum("events", "total"))
    assert totals.select("events", "total").rows() == [(50, 150)] * 6
    assert len(curves.autoplot().to_dict()["concat"]) == 3


def test_scores_that_are_not_probabilities_are_refused():
    with pytest.raises(kf.KnnframeError, match="from 0 to 1"):
        kf.calibration_curve(truth=[0, 1], estimate=[20.0, 70.0])


@pytest.mark.parametrize("curve", [kf.roc_curve, kf.pr_curve, kf.calibration_curve])
def test_a_chart_names_the_positive_class(curve):
    assert "The positive class is a." in curve(DATA, "y").autoplot().title.subtitle
    named = curve(DATA, "y", event="b")
    assert "The positive class is b." in kf.autoplot(named.head(5)).title.subtitle
    both = pl.concat([named, curve(DATA, "y", event="a")])
    assert "The positive class" not in str(kf.autoplot(both).title.subtitle)


def test_the_precision_recall_chart_has_the_prevalence_unless_its_end_is_cut_off():
    curve = kf.pr_curve(DATA, "y", event="b")
    assert curve.autoplot().layer[0].data["y"].item() == pytest.approx((DATA["y"] == "b").mean())
    assert "prevalence" not in str(kf.autoplot(curve.head(20)).title.subtitle)
