"""Every metric, table and curve against yardstick."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.core.errors import collected_warnings
from tests.r import reference

R = reference("scoring")


def case_frame(name):
    case = R["classification"][name]
    classes = pl.Enum(case["levels"])
    return pl.DataFrame(case["data"], strict=False).cast({"truth": classes, ".pred_class": classes})


def assert_same(result, expected):
    expected = pl.DataFrame(expected, strict=False).cast(dict(result.schema))
    assert_frame_equal(result, expected, rel_tol=0, abs_tol=1e-9)


@pytest.mark.parametrize("case", R["classification"])
def test_classification_metrics(case):
    data = case_frame(case)
    for score in R["classification"][case]["scores"]:
        with collected_warnings() as warnings:
            result = getattr(kf, score["name"])(data, "truth", **dict(score["options"]))
        if score["value"] is None:
            assert any("undefined (null) when" in message for message in warnings), score
        value = None if score["value"] is None else pytest.approx(score["value"], abs=1e-9)
        assert result.row(0) == (score["name"], score["estimator"], value), score


@pytest.mark.parametrize("case", R["tables"])
def test_tables_and_curves(case):
    data, expected = case_frame(case), R["tables"][case]
    assert_same(kf.conf_mat(data, "truth").tidy(), expected["tidy"])
    assert_same(kf.summary(kf.conf_mat(data, "truth")), expected["summary"])
    assert_same(kf.roc_curve(data, "truth"), expected["roc_curve"])
    assert_same(kf.pr_curve(data, "truth"), expected["pr_curve"])
    assert_same(kf.metrics(data, "truth", kf.starts_with(".pred_")), expected["metrics"])
    halves = data.with_columns(half=pl.Series(["y", "x"] * (len(data) // 2)))
    chosen = kf.metric_set(kf.roc_auc, kf.accuracy, kf.kap)
    assert_same(chosen(halves, "truth", by="half"), expected["grouped"])


def test_regression_metrics():
    data = pl.DataFrame(R["regression"]["data"])
    chosen = kf.metric_set(kf.rmse, kf.rsq, kf.rsq_trad, kf.mae, kf.mape)
    assert_same(chosen(data, "truth"), R["regression"]["scores"])
    assert_same(kf.metrics(data, "truth", ".pred"), R["regression"]["metrics"])
