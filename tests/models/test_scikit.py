import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import knnframe as kf
from knnframe.models.outcome import Outcome, outcome_levels

X = pl.DataFrame({"x": [1.0, 2.0, 8.0, 9.0]})
Y = pl.Series("y", ["c", "c", "a", "a"], pl.Enum(["c", "b", "a"]))


def train(spec, predictors=X, outcome=Y):
    return spec.train(predictors, Outcome.of(outcome, outcome_levels(outcome, spec.mode)))


def test_probabilities_follow_the_levels_and_an_absent_class_gets_zero():
    model = train(kf.sklearn_spec(DecisionTreeClassifier))
    assert model.predict(X).estimate.tolist() == [[0, 0, 2, 2]]
    assert model.predict(X).probabilities[0].tolist() == [[1, 1, 0, 0], [0] * 4, [0, 0, 1, 1]]
    assert model.predict(X.clear()).probabilities.shape == (1, 3, 0)


def test_arguments_can_name_classes():
    spec = kf.sklearn_spec(DummyClassifier(strategy="constant"), constant="a")
    assert train(spec).predict(X).estimate.tolist() == [[2] * 4]


def test_an_estimator_without_probabilities_gives_none():
    assert train(kf.sklearn_spec(SVC())).predict(X).probabilities is None


def test_marks_are_filled_and_the_given_estimator_is_untouched():
    pipeline = make_pipeline(StandardScaler(), Ridge(alpha=kf.tune("penalty")))
    spec = kf.sklearn_spec(pipeline)
    assert (spec.mode, [mark.id for mark in spec.tunables]) == ("regression", ["penalty"])
    model = train(spec.with_values({"penalty": 4.0}), outcome=X["x"])
    assert model.predict(X).estimate[0] == pytest.approx([3, 3.5, 6.5, 7])
    assert pipeline[-1].alpha == kf.tune("penalty")
    assert not hasattr(pipeline[-1], "coef_")


def test_a_class_can_be_given_another_estimator():
    spec = kf.sklearn_spec(BaggingClassifier, estimator=SVC(), estimator__C=kf.tune())
    assert [mark.id for mark in spec.tunables] == ["estimator__C"]


def test_the_seed_decides_the_result(iris):
    def chances(seed, **args):
        kf.set_seed(seed)
        spec = kf.sklearn_spec(RandomForestClassifier, n_estimators=3, **args)
        rows = iris.drop("Species")
        return train(spec, rows, iris["Species"]).predict(rows).probabilities

    assert np.array_equal(chances(1), chances(1))
    assert not np.array_equal(chances(1), chances(2))
    assert np.array_equal(chances(1, random_state=5), chances(2, random_state=5))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: kf.sklearn_spec(DecisionTreeClassifier, maxdepth=2), "Did you mean 'max_depth'"),
        (lambda: kf.sklearn_spec("forest"), "classifier or regressor"),
        (lambda: kf.sklearn_spec(StandardScaler), "classifier or regressor"),
        (lambda: kf.sklearn_spec(VotingClassifier), "needs 'estimators'"),
        (lambda: kf.sklearn_spec(Ridge).set_mode("classification"), "Ridge is for regression"),
        (lambda: train(kf.sklearn_spec(SVC, C=-1)), "SVC could not be fitted.*'C'"),
        (lambda: train(kf.sklearn_spec(SVC, C=kf.tune())), "still tune"),
        (lambda: train(kf.sklearn_spec(SVC), Y.to_frame()), "step_dummy"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(kf.KnnframeError, match=message):
        mistake()


@pytest.mark.slow
def test_importing_knnframe_leaves_optional_and_slow_packages_alone():
    late = "{'sklearn', 'fastexcel', 'clevercsv', 'charset_normalizer'}"
    code = f"import sys, knnframe; print({late} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "argument", "values"),
    [
        (DecisionTreeClassifier, "max_features", [1, 0.5, 1.0, "sqrt"]),
        (DecisionTreeClassifier, "max_depth", [2, None]),
        (DecisionTreeClassifier, "class_weight", [None, {"setosa": 2}]),
        (SVC, "gamma", ["scale", 0.1]),
        (MLPClassifier(max_iter=2), "hidden_layer_sizes", [(2,), (2, 3)]),
    ],
)
def test_grid_values_reach_the_estimator_as_given(monkeypatch, iris, estimator, argument, values):
    spec, seen = kf.sklearn_spec(estimator, **{argument: kf.tune()}), []
    kind = type(spec.estimator)
    fit = kind.fit
    monkeypatch.setattr(kind, "fit", lambda e, *a: seen.append(getattr(e, argument)) or fit(e, *a))
    workflow, split = kf.workflow("Species ~ .", spec), kf.initial_split(iris, seed=1)
    results = workflow.tune_grid(split, {argument: values}, kf.accuracy, save_pred=True)
    assert repr(seen) == repr(values)
    best = values[results.collect_metrics()["mean"].arg_max()]
    for row in (results.select_best(), results.show_best(n=1), results.select_best().to_dicts()[0]):
        assert repr(workflow.finalize_workflow(row).spec.arguments[argument]) == repr(best)
    assert results.collect_predictions(True, results.select_best()).height == split.sizes[1]
    assert results.autoplot().to_dict()["datasets"]


def test_numbers_stay_a_column_of_numbers_where_their_type_means_nothing(iris):
    spec, split = kf.sklearn_spec(SVC, C=kf.tune()), kf.initial_split(iris, seed=1)
    results = spec.tune_grid("Species ~ .", split, {"C": [0.1, 1, 10]}, kf.accuracy)
    assert results.collect_metrics()["C"].to_list() == [0.1, 1, 10]


@pytest.mark.parametrize(
    "estimator", [DecisionTreeClassifier(), make_pipeline(SimpleImputer(), SVC())]
)
def test_gaps_reach_an_estimator_that_takes_them(estimator):
    gappy = pl.DataFrame({"x": [None, None, 0, 1, 9, 10], "y": list("aabbbb")})
    assert kf.sklearn_spec(estimator).fit("y ~ x", gappy).predict(gappy)[1:3, 0].to_list() == [
        "a",
        "b",
    ]
    with pytest.raises(kf.KnnframeError, match="step_impute_mean"):
        kf.sklearn_spec(SVC).fit("y ~ x", gappy)


def test_a_pipeline_that_names_columns_gets_them(penguins):
    coded = make_column_transformer((OneHotEncoder(), ["island"]), (StandardScaler(), ["bill_len"]))
    pipeline = make_pipeline(coded, SVC())
    fitted = kf.workflow("species ~ bill_len + island", kf.sklearn_spec(pipeline)).fit(penguins)
    frame = penguins.to_pandas()
    theirs = pipeline.fit(frame[["bill_len", "island"]], frame["species"]).predict(frame)
    assert fitted.predict(penguins)[".pred_class"].to_list() == list(theirs)
