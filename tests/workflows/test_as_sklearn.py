"""A workflow works wherever scikit-learn takes an estimator."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import knnframe as kf

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")
PREDICTORS = ["bill_len", "body_mass", "island"]


@pytest.fixture(scope="module")
def workflow(penguins):
    recipe = kf.recipe("sex ~ " + " + ".join(PREDICTORS), penguins)
    recipe = recipe.step_normalize(kf.all_numeric_predictors()).step_dummy("island")
    return kf.workflow(recipe, kf.knn_spec(kf.tune("k")))


@pytest.fixture(params=["polars", "pandas"])
def xy(request, penguins):
    data = penguins if request.param == "polars" else penguins.to_pandas()
    return data[PREDICTORS], data["sex"]


def test_a_grid_search_gives_the_numbers_of_tune_grid(workflow, penguins, xy):
    folds = kf.vfold_cv(penguins, 3, seed=1)
    rows = [(split.training_rows, split.testing_rows) for split in folds]
    grid = {"k": [3, 15], "weight_func": ["cos"]}
    search = GridSearchCV(kf.as_sklearn(workflow), grid, scoring="roc_auc", cv=rows).fit(*xy)
    ours = workflow.update_model(kf.knn_spec(kf.tune("k"), "cos"))
    means = ours.tune_grid(folds, {"k": [3, 15]}, kf.roc_auc).collect_metrics()["mean"]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], means)


def test_shuffling_a_predictor_costs_accuracy(workflow, xy):
    model = kf.as_sklearn(workflow).set_params(k=9).fit(*xy)
    model = pickle.loads(pickle.dumps(model))
    assert permutation_importance(model, *xy, n_repeats=2, random_state=0).importances_mean[1] > 0.1


def test_a_clone_is_unfitted_and_has_its_own_parameters(workflow, xy):
    model = kf.as_sklearn(workflow).set_params(k=3).fit(*xy)
    copy = clone(model).set_params(dist_power=1)
    assert (copy.get_params()["k"], model.get_params()["dist_power"]) == (3, 2)
    assert is_classifier(copy)
    with pytest.raises(NotFittedError):
        copy.predict(xy[0])
    with pytest.raises(kf.KnnframeError, match="still tune"):
        kf.as_sklearn(workflow).fit(*xy)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ a + b"])
def test_a_pipeline_may_hand_over_an_array(penguins, formula):
    x, y = penguins.select(a="flipper_len", b="bill_dep"), penguins["bill_len"]
    knn = kf.as_sklearn(kf.workflow(formula, kf.knn_spec(mode="regression")))
    assert is_regressor(knn)
    scaled = kf.scale(x).with_columns(y=y)
    expected = kf.knn_spec().fit("y ~ .", scaled).predict(scaled)[".pred"]
    np.testing.assert_allclose(make_pipeline(StandardScaler(), knn).fit(x, y).predict(x), expected)
    assert len(cross_val_score(kf.as_sklearn(kf.workflow(formula, kf.knn_spec())), x, y)) == 5


def test_probabilities_are_in_the_order_of_the_sorted_classes():
    y = pl.Series(["b", "a"], dtype=pl.Enum(["b", "unused", "a"]))
    x = pl.DataFrame({"x": [0, 1]})
    model = kf.as_sklearn(kf.workflow("y ~ x", kf.knn_spec(1))).fit(x, y)
    assert model.classes_.tolist() == ["a", "b"]
    assert model.predict_proba(x).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("codes", [[2, 10], [0.5, 1.0]])
def test_a_pandas_categorical_of_numbers_is_predicted_as_numbers(codes):
    data = pl.DataFrame({"x": [1, 2, 8, 9], "y": np.repeat(codes, 2)}).to_pandas()
    X, y = data[["x"]], data["y"].astype("category")
    model = kf.as_sklearn(kf.workflow("y ~ x", kf.knn_spec(1))).fit(X, y)
    assert model.classes_.tolist() == codes
    assert model.predict(X).tolist() == y.tolist()
    assert model.predict_proba(X)[:, 1].tolist() == [0, 0, 1, 1]
