"""Nothing undoes a learned distance in silence."""

import polars as pl
import pytest

import knnframe as kf

IRIS = kf.datasets.iris().with_columns(grams=pl.col("Sepal.Width").reverse() * 1000)
RECIPE = kf.recipe("Species ~ .", IRIS)
LEARNED = RECIPE.step_learn_distance(kf.all_predictors())


@pytest.mark.parametrize(
    "spec",
    [
        kf.knn_spec(5).set_engine("kknn"),
        kf.knn_spec(5, dist_power=1),
        kf.knn_spec(5, dist_power=kf.tune()),
        kf.knn_spec(5, distance="cosine"),
    ],
)
def test_another_distance_is_refused(spec):
    with pytest.raises(kf.KnnframeError, match=r"^A learned distance is Euclidean"):
        kf.workflow(LEARNED, spec).tune_grid(kf.vfold_cv(IRIS, v=2, seed=1))


@pytest.mark.parametrize("spec", [kf.knn_spec(5), kf.knn_spec(5).set_engine("knn3")])
def test_euclidean_engines_take_it(spec):
    predicted = kf.workflow(LEARNED, spec).fit(IRIS).predict(IRIS, type="prob")
    assert predicted[".pred_setosa"][:50].min() == 1


def test_a_predictor_outside_the_step_must_be_scaled():
    partly = RECIPE.step_learn_distance(kf.all_predictors() - "grams")
    with pytest.raises(kf.KnnframeError, match=r"'grams' is outside .* step_normalize\('grams'\)"):
        kf.workflow(partly, kf.knn_spec(5)).fit(IRIS)
    assert kf.workflow(partly.step_normalize("grams"), kf.knn_spec(5)).fit(IRIS).advice == ()


def test_components_of_the_axes_are_not_outsiders():
    partly = RECIPE.step_learn_distance(kf.all_predictors() - "grams")
    reduced = partly.step_pca(kf.all_predictors() - "grams", num_comp=2)
    with pytest.raises(kf.KnnframeError, match="'grams' is outside"):
        kf.workflow(reduced, kf.knn_spec(5)).fit(IRIS)
    fitted = kf.workflow(reduced.step_rm("grams"), kf.knn_spec(5)).fit(IRIS)
    assert fitted.extract_recipe().bake()["PC1"].std() > 3
