"""`train` and its result. tests/r/course_scripts.py holds its numbers to caret's."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import knnframe as kf
from knnframe.models.knn.r.r_search import RSearchSpace
from knnframe.rcompat.stream import current_stream

CV = kf.train_control("cv", number=3)
APART = pl.DataFrame({"x": [*range(20), *range(100, 120)], "y": ["a"] * 20 + ["b"] * 20})


@pytest.fixture(scope="module")
def model(iris):
    control = kf.train_control("cv", save_predictions=True)
    return kf.train(
        "Species ~ .", iris, pre_process=["center", "scale"], tr_control=control, seed=1
    )


def test_it_prints_like_a_lesson(model):
    assert repr(model).splitlines() == [
        "K-nearest neighbours",
        "",
        "150 samples",
        "4 predictors",
        "3 classes: 'setosa', 'versicolor', 'virginica'",
        "",
        "Pre-processing: center (4), scale (4)",
        "Resampling: Cross-Validated (10 fold)",
        "Summary of sample sizes: 135, 135, 135, 135, 135, 135, ...",
        "",
        "  k   Accuracy      Kappa",
        "  5  0.9600000  0.9400000",
        "  7  0.9666667  0.9500000",
        "  9  0.9600000  0.9400000",
        "",
        "The final model has k = 7, for the largest Accuracy.",
    ]
    assert "AccuracySD" in model._repr_html_()


def test_the_resamples_are_those_of_the_best_k(model):
    best = model.results.filter(k=7)
    assert model.resample.columns == ["Accuracy", "Kappa", "Resample"]
    assert model.resample["Resample"][0] == "Fold01"
    assert model.resample["Kappa"].mean() == pytest.approx(best["Kappa"].item())
    assert model.resample["Kappa"].std() == pytest.approx(best["KappaSD"].item())


def test_of_equally_good_candidates_every_part_takes_the_largest_k():
    model = kf.train("y ~ x", APART, tr_control=CV, tune_grid={"k": [5, 9, 3]}, seed=1)
    assert model.results["Accuracy"].to_list() == [1, 1, 1]
    assert model.best_tune.item() == model.final_model.spec.neighbors == 9
    assert model.tuning.show_best("accuracy")["k"][0] == 9


@pytest.mark.parametrize("pre_process", ["scale", None])
def test_one_search_in_each_resample_serves_every_k(monkeypatch, pre_process):
    searches, search = [], RSearchSpace.nearest_rows

    def counted(self, queries, k, *others, **options):
        searches.append(k)
        return search(self, queries, k, *others, **options)

    monkeypatch.setattr(RSearchSpace, "nearest_rows", counted)
    kf.train("y ~ x", APART, tr_control=CV, tune_length=4, pre_process=pre_process, seed=1)
    assert len(searches) == 3


def test_unscaled_predictors_get_advice(penguins):
    with pytest.warns(kf.KnnframeWarning, match="swamps"):
        model = kf.train("sex ~ bill_dep + body_mass", penguins, tr_control=CV, seed=1)
    assert sum("swamps" in note for note in model.tuning.advice) == 1


def test_its_own_seed_leaves_the_stream_alone(iris):
    kf.set_seed(5)
    shared = kf.train("Species ~ Sepal.Width", iris, tr_control=CV)
    before = current_stream().fingerprint()
    private = kf.train("Species ~ Sepal.Width", iris, tr_control=CV, seed=5)
    assert private.results.equals(shared.results)
    assert current_stream().fingerprint() == before


def test_a_recipe_serves_in_place_of_the_formula(model, iris):
    recipe = kf.recipe("Species ~ .", iris).step_normalize(kf.all_numeric_predictors())
    assert kf.train(recipe, iris, tr_control=model.control, seed=1).results.equals(model.results)
    with pytest.raises(kf.KnnframeError, match="own steps"):
        kf.train(recipe, iris, pre_process="range")


def test_a_rare_level_has_its_dummy_in_every_resample():
    data = APART.with_columns(g=pl.Series(["rare"] + ["usual"] * 39))
    with pytest.warns(kf.KnnframeWarning, match="In 1 of 3 resamples: .* cannot scale 'gusual'"):
        model = kf.train("y ~ .", data, tr_control=CV, pre_process="range", seed=1)
    assert model.predict({"x": [3], "g": ["rare"]}).item() == "a"


def test_it_predicts_saves_and_plots(model, iris, tmp_path):
    chances = model.predict(iris, type="prob")
    paths = tmp_path / "method.knn", tmp_path / "function.knn"
    model.save(paths[0])
    kf.save(model, paths[1])
    for other in (*map(kf.load, paths), pickle.loads(pickle.dumps(model))):
        assert other.predict(iris, type="prob").equals(chances)
    assert kf.predict(model, iris.lazy(), type="prob").collect().equals(chances)
    assert model.augment(iris).select(chances.columns).equals(chances)
    assert model.autoplot().title.text == "accuracy against K"


@pytest.mark.slow
def test_its_report_names_the_resampling(model, tmp_path):
    assert "Cross-Validated (10 fold)" in model.report(tmp_path / "iris.html").read_text("utf-8")


def test_two_class_codes_make_a_regression_and_say_so():
    data = APART.with_columns(y=(pl.col("y") == "b").cast(pl.Int64))
    with pytest.warns(kf.KnnframeWarning, match=r"data.cast\(\{'y': pl.String\}\)"):
        assert kf.train("y ~ x", data, tr_control=CV, seed=1).metric == "RMSE"
    assert kf.train("y ~ x", data.cast({"y": pl.String}), tr_control=CV).metric == "Accuracy"


def test_sens_is_for_the_first_level_even_of_booleans():
    data = pl.DataFrame({"x": np.arange(60) % 2, "y": np.arange(60) < 9})
    with pytest.warns(kf.KnnframeWarning, match="No candidate beats the baseline"):
        model = kf.train("y ~ x", data, metric="Sens", tr_control=CV, tune_length=1, seed=1)
    assert model.results.select("Sens", "Spec").row(0) == (1, 0)
    assert "The positive class is False." in repr(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "rf"}, "'knn', 'glm', 'lm'"),
        ({"method": "lm"}, "holds classes"),
        ({"metric": "ROC"}, "need two classes, but 'Species' has 3"),
        ({"metric": "RMSE"}, "'Accuracy', 'Kappa'"),
        ({"pre_process": "centre"}, "Did you mean 'center'"),
        ({"pre_process": ["range", "scale"]}, "would undo"),
        ({"tr_control": "cv"}, "train_control"),
        ({"tune_grid": {"neighbors": [3]}}, "'k'"),
        ({"tune_grid": 3}, "tune_grid"),
        ({"tune_grid": {"k": [3]}, "method": "glm"}, "nothing to tune"),
        ({"tune_length": 10**12}, "exceeds the 150"),
    ],
)
def test_mistakes_are_explained(iris, options, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.train("Species ~ .", iris, **options)


def test_repeats_are_for_repeated_folds_alone():
    with pytest.warns(kf.KnnframeWarning, match="repeatedcv"):
        assert kf.train_control("cv", repeats=3) == kf.train_control("cv")


def test_a_boolean_outcome_keeps_carets_positive_class_in_the_final_model(iris):
    data = iris.select("Sepal.Length", y=pl.col("Species") == "virginica")
    model = kf.train("y ~ .", data, metric="Sens", tr_control=kf.train_control("cv"), seed=1)
    assert model.tuning.event is False
    assert model.final_model.event is False
    scored = model.augment(data)
    assert_frame_equal(kf.sens(scored, "y"), kf.sens(scored.drop(".event"), "y", event=False))


def test_charts_take_the_result_for_its_final_model(model, iris):
    for draw in (kf.plot_boundary, lambda fit: kf.plot_neighbors(fit, iris[0])):
        assert draw(model).to_dict()["datasets"] == draw(model.final_model).to_dict()["datasets"]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("importance", r"Write model\.final_model\.importance"),
        ("collect_predictions", r"Write model\.tuning\.collect_predictions"),
        ("bestTune", "Did you mean 'best_tune'"),
        ("set_event", 'event="yes" to a metric or a chart'),
        ("varImp", r"importance\(data\)"),
    ],
)
def test_a_name_that_it_lacks_is_pointed_to(model, name, advice):
    with pytest.raises(AttributeError, match=advice):
        getattr(model, name)
