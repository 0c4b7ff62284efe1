"""`tune_grid` over `loo_cv` gives the same from one search as it does fold by fold."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.tuning import run
from tests.models.knn.test_leave_one_out import LEFT_OUT_SHAPES

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")

ALL, TEXT = kf.all_numeric_predictors(), kf.all_nominal_predictors()
ONE_SEARCH = {
    "dummies": lambda r: r.step_dummy(TEXT),
    "normalize": lambda r: r.step_dummy(TEXT).step_normalize(ALL),
    "normalize first": lambda r: r.step_normalize("a", "b").step_dummy(TEXT),
    "normalize an array": lambda r: r.step_dummy(TEXT).step_normalize("pair"),
    "center": lambda r: r.step_dummy(TEXT).step_center("a"),
    "center, scale": lambda r: r.step_dummy(TEXT).step_center(ALL).step_scale(ALL),
    "scale, center": lambda r: r.step_dummy(TEXT).step_scale(ALL).step_center(ALL),
    "integer": lambda r: r.step_novel("text").step_integer("text").step_normalize(ALL),
    "log": lambda r: r.step_rm("text").step_log("size").step_normalize(ALL),
    "remove later": lambda r: r.step_normalize(ALL).step_rm("text", "a"),
}
FOLD_BY_FOLD = {
    "range": lambda r: r.step_dummy(TEXT).step_range(ALL),
    "factor": lambda r: r.step_dummy(TEXT).step_scale("a", factor=3),
    "log later": lambda r: r.step_dummy(TEXT).step_scale("size").step_log("size"),
    "numbered amounts": lambda r: r.step_dummy(TEXT).step_integer("a"),
    "pca": lambda r: r.step_dummy(TEXT).step_pca("a", "b", num_comp=1),
}


def table(shape, rows, classes, seed):
    rng = np.random.default_rng(seed)
    x = LEFT_OUT_SHAPES[shape](rng, (rows, 4))
    y = rng.permutation(np.resize(["no", "yes"], rows)) if classes else rng.normal(size=rows)
    text = rng.permutation(np.resize(["p", "q", "r"], rows))
    columns = {"a": x[:, 0], "b": x[:, 1], "pair": x[:, 2:], "size": rng.integers(1, 4, rows)}
    return pl.DataFrame(columns | {"text": text, "y": y})


def tuned(data, steps, *, fold_by_fold=False, kernel="triangular"):
    """The metrics, the predictions, and whether one search made them."""
    workflow = kf.workflow(
        steps(kf.recipe("y ~ .", data)), kf.knn_spec(kf.tune(), kernel, dist_power=kf.tune())
    )
    grid, metrics = {"neighbors": [1, 4], "dist_power": [1, 2]}, [kf.rmse]
    if data["y"].dtype == pl.String:
        workflow = workflow.add_tailor(kf.tailor().adjust_probability_threshold(kf.tune()))
        grid, metrics = grid | {"threshold": [0.31, 0.77]}, [kf.accuracy, kf.brier_class]
    found, in_one_search = [], run.in_one_search

    def noted(*args):
        found.append(None if fold_by_fold else in_one_search(*args))
        return found[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "in_one_search", noted)
        results = workflow.tune_grid(kf.loo_cv(data, seed=1), grid, metrics, save_pred=True)
    return results.collect_metrics(), results.collect_predictions(), found[0] is not None


@pytest.mark.slow
@pytest.mark.parametrize("steps", ONE_SEARCH)
@settings(max_examples=10)
@given(
    shape=st.sampled_from(list(LEFT_OUT_SHAPES)),
    rows=st.integers(6, 24),
    classes=st.booleans(),
    kernel=st.sampled_from(["rectangular", "triangular", "optimal"]),
    seed=st.integers(0, 1000),
)
def test_one_search_equals_the_folds(steps, shape, rows, classes, kernel, seed):
    data = table(shape, rows, classes, seed)
    *quick, was_one_search = tuned(data, ONE_SEARCH[steps], kernel=kernel)
    *slow, _ = tuned(data, ONE_SEARCH[steps], kernel=kernel, fold_by_fold=True)
    assert was_one_search
    for ours, theirs in zip(quick, slow, strict=True):
        assert_frame_equal(ours, theirs, abs_tol=1e-6)


@pytest.mark.parametrize("steps", FOLD_BY_FOLD)
def test_recipes_that_learn_more_go_fold_by_fold(steps):
    assert not tuned(table("gaussian", 9, False, 0), FOLD_BY_FOLD[steps])[2]


def test_a_level_that_one_row_holds_is_unseen_in_its_fold():
    data = table("gaussian", 9, False, 0)
    data[0, "text"] = "lone"
    with pytest.raises(kf.KnnframeError, match="lone"):
        tuned(data, ONE_SEARCH["dummies"])
