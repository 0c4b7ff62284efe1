"""Charts over predictor space follow the fitted model, and predict their grid in blocks."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.inspection import plane
from knnframe.inspection.by_k import estimates_by_k


def table(rows=80, columns=3):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    return pl.DataFrame(x, orient="row").with_columns(
        y=pl.Series(np.where(x[:, 0] > x[:, 1] / 10, "yes", "no"))
    )


def boundary(workflow, data, **options):
    return workflow.fit(data).plot_boundary(outcome_type=True, **options)


def explorer(workflow, data, **options):
    return workflow.explore_k(kf.initial_split(data, seed=1), neighbors=[1, 5], **options)


each_chart = pytest.mark.parametrize("draw", [boundary, explorer])
KNN = kf.workflow("y ~ .", kf.knn_spec())


@pytest.mark.slow
@each_chart
def test_blocks_do_not_change_the_picture(draw, monkeypatch):
    whole = draw(KNN, table()).to_dict()["datasets"]
    monkeypatch.setattr(plane, "_NUMBERS_AT_ONCE", 7001)
    assert draw(KNN, table()).to_dict()["datasets"] == whole


@pytest.mark.slow
@each_chart
def test_a_wide_grid_is_never_held_whole(draw, monkeypatch):
    draw(KNN, table())  # imports
    monkeypatch.setattr(plane, "_NUMBERS_AT_ONCE", 300_000)
    data = table().with_columns(e=np.random.default_rng(1).normal(size=(80, 300)))
    tracemalloc.start()
    draw(KNN, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 2**20


@pytest.mark.slow
@each_chart
def test_the_models_own_positive_class_is_used_unless_the_call_names_one(draw):
    named = KNN.set_event("yes")
    assert "positive class is yes" in draw(named, table()).to_json()
    assert "positive class is no" in draw(named, table(), event_level="first").to_json()


def test_answers_by_k_follow_the_threshold():
    data, post = table(), kf.tailor().adjust_probability_threshold(0.1)
    fitted = KNN.add_tailor(post).fit(data)
    expected = fitted.predict(data).to_series()
    assert not expected.equals(KNN.fit(data).predict(data).to_series())
    assert estimates_by_k(fitted, data, [5])[0].tolist() == expected.to_physical().to_list()


@pytest.mark.slow
@each_chart
def test_very_wide_rows_get_a_coarser_grid(draw, monkeypatch):
    asked, grid = [], plane.Plane.grid
    monkeypatch.setattr(plane.Plane, "grid", lambda p, cells: asked.append(cells) or grid(p, cells))
    draw(KNN, table())
    draw(KNN, table().with_columns(e=np.random.default_rng(1).normal(size=(80, 1999)))).to_dict()
    assert asked == [200, 99]


@pytest.mark.parametrize("type", ["class", "prob"])
def test_a_picture_with_no_boundary_says_so(type):
    data = table().with_columns(y=pl.Series(["yes"] + ["no"] * 79))
    notes = KNN.fit(data).plot_boundary(type=type).title.subtitle
    assert "The predicted class is no everywhere in view." in notes
    assert "line is drawn" not in str(notes)
    assert "everywhere" not in str(KNN.fit(table()).plot_boundary(type=type).title.subtitle)
