"""Charts say something, say it in plain numbers, and can be saved under a limit on memory."""

import re
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.plots.prediction_charts import time_chart
from tests.plots import gallery


def notes(chart):
    return " ".join(chart.title.subtitle)


def test_curves_that_coincide_are_named():
    truth = ["a", "a", "b", "b", "b"]
    scores = {"one": [9, 8, 3, 2, 1], "two": [7, 7, 1, 1, 1], "worse": [9, 2, 3, 1, 1]}
    curves = pl.concat(
        kf.roc_curve({"y": truth, ".pred_a": np.divide(score, 10)}, "y").with_columns(
            model=pl.lit(name)
        )
        for name, score in scores.items()
    )
    assert "hide each other: 'one', 'two'." in notes(kf.autoplot(curves))
    chart = kf.autoplot(curves.filter(pl.col("model") != "two"))
    assert "hide each other" not in chart.to_json()
    assert not re.search('"-?inf"', chart.to_json())


def test_a_rare_class_fills_its_calibration_chart():
    rows = {"y": [1] + [0] * 19, ".pred_1": [0.2] * 10 + [0.05] * 10}
    dots = kf.calibration_curve(rows, "y").autoplot().to_dict()["layer"][-1]["encoding"]
    assert dots["x"]["scale"]["domain"] == dots["y"]["scale"]["domain"] == pytest.approx([0, 0.24])


@pytest.mark.slow
def test_a_probability_metric_is_not_drawn_against_the_threshold():
    post = kf.tailor().adjust_probability_threshold(kf.tune())
    workflow = kf.workflow(gallery.SEX, kf.knn_spec(kf.tune()), post)
    grid = {"neighbors": [5, 9], "threshold": [0.2, 0.4, 0.6, 0.8]}
    results = workflow.tune_grid(gallery.FOLDS, grid, ["accuracy", "roc_auc"])
    assert results.autoplot(metric="accuracy").title.text == "accuracy against threshold"
    chart = results.autoplot(metric="roc_auc", rank_metric="accuracy")
    assert chart.title.text == "roc_auc against K"
    assert sorted(chart.layer[0].data["x"]) == [5, 9]
    assert "chosen: K" in chart.to_json()


@pytest.mark.parametrize(("days", "values"), [(365, {0, 7}), (3500, {2})])
def test_a_time_chart_keeps_weekends_or_averages_whole_weeks(days, values):
    monday = date(2001, 1, 1)
    times = pl.date_range(monday, monday + timedelta(days - 1), eager=True).alias("day")
    chart = time_chart(times, {"trips": 7.0 * (np.arange(days) % 7 >= 5)}, "trips")
    assert set(chart.data["y"]) == values


@pytest.mark.slow
def test_a_curve_is_added_to_every_panel():
    truth = kf.chart({"flipper_len": [170, 230], "true.mass": [3000, 6000]}).mark_line()
    panels = gallery.fit("body_mass ~ flipper_len").plot_boundary(neighbors=[1, 25])
    added = (panels + truth.encode(x="flipper_len", y="true.mass")).to_dict()
    assert [panel["title"]["text"] for panel in added["concat"]] == ["K = 1", "K = 25"]
    assert [p["layer"][-1]["encoding"]["y"]["title"] for p in added["concat"]] == ["true.mass"] * 2
    assert [len(panel.layer) for panel in panels.concat] == [2, 2]


def test_a_vote_in_logs_is_called_a_geometric_mean():
    workflow = kf.workflow("y ~ x", kf.knn_spec(2)).set_outcome_scale("log")
    chart = workflow.fit({"x": [0, 2, 9], "y": [10.0, 1000, 5.5]}).plot_neighbors({"x": 1})
    assert notes(chart) == "Prediction: 100, the geometric mean of the neighbours."


UNDER_A_LIMIT = """
import resource
import knnframe as kf
final = kf.knn_spec().last_fit("Species ~ .", kf.initial_split(kf.datasets.iris(), seed=1))
resource.setrlimit(resource.RLIMIT_AS, (30 * 2**30,) * 2)
final.report("report.html")
final.autoplot().save("chart.html", inline=True)
final.autoplot().save("chart.png")
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_pages_are_written_where_vl_convert_would_abort(tmp_path):
    pytest.importorskip("vl_convert")
    command = [sys.executable, "-c", UNDER_A_LIMIT]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "This page needs the internet" in run.stderr
    assert run.stderr.endswith("Save it as .html.\n")
    assert "ulimit -v" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "cdn.jsdelivr.net" in (tmp_path / "chart.html").read_text(encoding="utf-8")
