"""A positive class that was named once holds everywhere afterwards."""

import polars as pl
import pytest

import knnframe as kf

FORMULA = "status ~ temp_anomaly + nitrate"


@pytest.fixture(scope="module")
def split(kelp):
    return kf.initial_split(kelp, seed=1)


@pytest.fixture(scope="module")
def second(kelp):
    """The class that is not positive by default."""
    return kelp["status"].max()


def recall_by_hand(frame, positive):
    return (frame.filter(pl.col("status") == positive)[".pred_class"] == positive).mean()


def recall(frame, **options):
    return kf.recall(frame, "status", **options)[".estimate"].item()


NAMINGS = {
    "set_event": lambda wf, split, name: wf.set_event(name).last_fit(split, kf.recall),
    "event": lambda wf, split, name: wf.last_fit(split, kf.recall, event=name),
    "metric set": lambda wf, split, name: wf.last_fit(split, kf.metric_set(kf.recall, event=name)),
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_a_last_fit_its_frames_and_its_saved_model_agree(naming, split, second, tmp_path):
    final = NAMINGS[naming](kf.workflow(FORMULA, kf.knn_spec()), split, second)
    right = recall_by_hand(final.augment(), second)
    assert right != recall(final.augment(), event_level="first")
    final.extract_workflow().save(tmp_path / "model.knn")
    loaded = kf.load(tmp_path / "model.knn")
    frames = [
        final.collect_predictions(),
        final.augment(),
        loaded.augment(split.testing()),
        loaded.augment(split.testing().lazy()).collect(),
    ]
    assert [recall(frame) for frame in frames] == pytest.approx([right] * 4)
    assert final.collect_metrics()[".estimate"].item() == pytest.approx(right)
    assert loaded.predict(split.testing()).columns == [".pred_class"]
    assert loaded.importance(split.testing(), kf.recall, 1)["baseline"][0] == pytest.approx(right)
    assert f"Positive class: {second!r}" in repr(loaded)


def test_tuning_hands_the_class_on(split, second):
    wf = kf.workflow(FORMULA, kf.knn_spec(kf.tune()))
    options = {"grid": {"neighbors": [5]}, "metrics": kf.recall, "save_pred": True}
    named = wf.tune_grid(split, event=second, **options)
    assert wf.set_event(second).tune_grid(split, **options).event == second
    for summarize in (False, True):
        held_out = named.collect_predictions(summarize)
        assert recall(held_out) == pytest.approx(named.collect_metrics()["mean"].item())
    assert named.extract_workflow().event == second
    assert named.select_best().columns == ["neighbors", ".config"]
    mapped = kf.workflow_set(FORMULA, wf.spec).workflow_map(split, event=second, **options)
    assert mapped.collect_predictions()[".event"].unique().to_list() == [second]
    assert mapped.extract_workflow("formula_nearest_neighbor").event == second


def test_event_level_is_for_one_call(split):
    final = kf.workflow(FORMULA, kf.knn_spec()).last_fit(split, event_level="second")
    assert ".event" not in final.collect_predictions().columns + final.augment().columns


@pytest.mark.parametrize(
    ("formula", "event", "message"),
    [(FORMULA, "helthy", "Did you mean 'healthy'"), ("nitrate ~ temp_anomaly", 1, "regression")],
)
def test_a_class_that_cannot_be_positive_stops_the_fit(kelp, formula, event, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.workflow(formula, kf.knn_spec()).set_event(event).fit(kelp)
