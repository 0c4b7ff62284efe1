"""What `explore_k` puts in its chart. tests/plots/test_in_browser.py moves the slider."""

import json

import polars as pl
import pytest

import knnframe as kf
from knnframe.rcompat.stream import current_stream

BILL = "sex ~ bill_len + bill_dep"


@pytest.fixture(scope="module")
def split(penguins):
    return kf.initial_split(penguins, seed=1)


def table_with(chart, field):
    [rows] = [rows for rows in chart.to_dict()["datasets"].values() if field in rows[0]]
    return pl.DataFrame(rows)


@pytest.mark.slow
def test_fifty_values_of_k_on_penguins_stay_under_two_megabytes(split):
    chart = kf.workflow(BILL, kf.knn_spec(kf.tune())).explore_k(split)
    assert table_with(chart, "across")["k"].unique().sort().to_list() == list(range(1, 51))
    assert len(json.dumps(chart.to_dict())) < 2_000_000


def test_the_panels_agree_when_ties_are_drawn_at_random(split):
    workflow, before = kf.workflow(BILL, kf.knn_spec(engine="knn3")), current_stream().fingerprint()
    chart = workflow.explore_k(split, [2, 4, 6, 8])
    cells = table_with(chart, "count").filter(pl.col("row") != pl.col("column"))
    wrong = cells.group_by("k").agg(pl.sum("count")).sort("k")["count"]
    assert current_stream().fingerprint() == before
    assert wrong.equals(workflow.error_curve(split, [2, 4, 6, 8]).filter(set="test")["wrong"])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (BILL, {"neighbors": [1, 250]}, "249 training rows"),
        (BILL, {"neighbors": range(1, 1000)}, "slider positions"),
        (BILL, {"event": "mail"}, "Did you mean 'male'"),
        (BILL, {"neighbors": 3, "x": "bill_length"}, "Did you mean 'bill_len'"),
    ],
)
def test_mistakes_are_explained(split, formula, options, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.workflow(formula, kf.knn_spec()).explore_k(split, **options)
