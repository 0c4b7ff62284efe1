"""A fit knows its own candidate by the columns that the steps chose, and by their values."""

from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

import knnframe as kf
from knnframe.pipeline.fitted_pipeline import is_fit_of
from knnframe.workflows.workflow import pipeline_of
from tests.random_pipelines import Chooser, a_valid_workflow
from tests.saving.saved.make import with_other_types

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")

RNG = np.random.default_rng(1)
DATA = pl.DataFrame({name: RNG.normal(size=40) for name in ["a1", "A2", "b", "c", "y"]})
DATA = DATA.with_columns(group=pl.Series(["p", "q"] * 20))
FOLDS = kf.vfold_cv(DATA, v=2, seed=1)
BASE = kf.recipe("y ~ .", DATA).step_dummy(cs.enum())
ANY_CASE, LOWER_CASE = kf.starts_with("a"), kf.starts_with("a", ignore_case=False)


def with_intervals(fitted_recipe, resampled_recipe, path):
    kf.workflow(fitted_recipe, kf.knn_spec()).fit(DATA).save(path / "model.knn")
    results = kf.knn_spec().fit_resamples(resampled_recipe, FOLDS)
    return kf.load(path / "model.knn").add_intervals(results)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (BASE.step_rm(ANY_CASE), BASE.step_rm(LOWER_CASE)),
        (BASE.step_scale("b", factor=2), BASE.step_scale("b", factor=2.0000001)),
        (BASE.step_interact("a1:b + A2:c"), BASE.step_interact("a1:c + A2:b")),
        (
            BASE.step_impute_linear("b", impute_with=ANY_CASE),
            BASE.step_impute_linear("b", impute_with=LOWER_CASE),
        ),
    ],
)
def test_other_columns_or_values_make_another_candidate(one, other, tmp_path):
    assert with_intervals(one, one, tmp_path).intervals is not None
    with pytest.raises(kf.KnnframeError, match="No candidate"):
        with_intervals(one, other, tmp_path)


def test_another_way_to_choose_the_same_columns_is_the_same_candidate(tmp_path):
    banded = with_intervals(BASE.step_range(ANY_CASE), BASE.step_range("a1", "A2"), tmp_path)
    assert len(banded.intervals.scores) == DATA.height


def test_a_file_of_format_2_knows_its_candidate():
    old = kf.load(Path(__file__).parents[1] / "saving/saved/version2/intervals.knn")
    data = with_other_types(kf.datasets.penguins().drop_nulls()[::8])

    def results(degree):
        recipe = (
            kf.recipe("flipper_len ~ bill + seen + island + body_mass", data)
            .step_date("seen", features=["doy"], keep_original_cols=False)
            .step_poly("body_mass", degree=degree)
            .step_integer("island")
            .step_normalize(kf.all_predictors())
        )
        return old.spec.fit_resamples(recipe, kf.vfold_cv(data, v=2, seed=1))

    assert len(old.add_intervals(results(2)).intervals.scores) == data.height
    with pytest.raises(kf.KnnframeError, match="No candidate"):
        old.add_intervals(results(3))


@pytest.mark.parametrize("seed", range(20))
def test_any_fit_knows_its_own_workflow(seed):
    data, workflow = a_valid_workflow(Chooser(seed, oddness=0))
    values = {item.id: item.range.usual[0] if item.range else 2 for item in workflow.tunables}
    workflow = workflow.finalize_workflow(values)
    assert is_fit_of(workflow.fit(data, seed=1), pipeline_of(workflow, data))
