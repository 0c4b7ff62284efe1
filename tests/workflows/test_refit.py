"""`refit` gives what the original workflow gives, also after saving and loading."""

from pathlib import Path

import polars as pl
import polars.selectors as cs
import pytest

import knnframe as kf
from tests.random_pipelines import Chooser, a_valid_workflow

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")

PENGUINS = kf.datasets.penguins().drop_nulls()
FIRST, LATER = PENGUINS[::4], PENGUINS[::3]


def reloaded(fitted, folder):
    fitted.save(folder / "model.knn")
    return kf.load(folder / "model.knn")


def scored(fitted, data):
    kf.set_seed(1)
    return fitted.augment(data)


def test_the_recipe_model_threshold_and_class_are_kept(tmp_path):
    recipe = (
        kf.recipe("sex ~ .", FIRST)
        .step_dummy(kf.all_nominal_predictors())
        .step_interact(kf.starts_with("BILL"), cs.ends_with("mass"))
        .step_normalize(kf.all_numeric_predictors() - cs.by_name("year"))
        .step_rm("year")
    )
    post = kf.tailor().adjust_probability_threshold(0.2)
    workflow = kf.workflow(recipe, kf.knn_spec(9), post).set_event("male")
    expected = workflow.fit(LATER)
    for fitted in (workflow.fit(FIRST), reloaded(workflow.fit(FIRST), tmp_path)):
        assert scored(fitted.refit(LATER), PENGUINS).equals(scored(expected, PENGUINS))
        assert repr(fitted.refit(LATER)) == repr(expected)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_any_workflow_is_refitted_after_loading(seed, tmp_path):
    data, workflow = a_valid_workflow(Chooser(seed, oddness=0))
    values = {item.id: item.range.usual[0] if item.range else 2 for item in workflow.tunables}
    workflow = workflow.finalize_workflow(values)
    fitted = workflow.fit(data[:-10], seed=1)
    if workflow.spec.engine != "sklearn":
        fitted = reloaded(fitted, tmp_path)
    expected = workflow.fit(data, seed=2)
    assert scored(fitted.refit(data, seed=2), data).equals(scored(expected, data))


def test_the_scale_is_kept_and_the_intervals_are_dropped():
    workflow = kf.workflow("body_mass ~ bill_len", kf.knn_spec()).set_outcome_scale("log")
    banded = workflow.fit(FIRST).add_intervals(PENGUINS[1::4])
    with pytest.warns(kf.KnnframeWarning, match="intervals"):
        refitted = banded.refit(LATER)
    assert refitted.intervals is None
    assert refitted.predict(FIRST).equals(workflow.fit(LATER).predict(FIRST))


def test_other_rows_change_neither_the_mode_nor_the_thresholds_class():
    regression = kf.knn_spec(2).fit("y ~ x", {"x": [1, 2], "y": [0.5, 1.0]})
    assert regression.refit({"x": [1, 2], "y": [0, 1]}).predict({"x": [0]}).item() == 0.5
    data = pl.DataFrame({"x": [1, 2, 3, 4], "y": ["no", "no", "no", "yes"]})
    workflow = kf.workflow("y ~ x", kf.knn_spec(4), kf.tailor().adjust_probability_threshold(0.25))
    wary = workflow.fit(data.cast({"y": pl.Enum(["yes", "no"])}))
    assert wary.refit(data).predict({"x": [0]}).item() == "yes"


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_is_refused_with_the_remedy(version):
    old = kf.load(Path(__file__).parents[1] / f"saving/saved/version{version}/kknn.knn")
    with pytest.raises(kf.KnnframeError, match=r"format 1 or 2.*fit\(\) it"):
        old.refit(old.training)
