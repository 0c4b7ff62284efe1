"""What every model promises, in every engine and mode."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

import knnframe as kf
from knnframe.models.spec import Spec

# Advice has its own tests. Here the null model would be told that its rsq is undefined.
pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")

FORESTS = {"classification": ExtraTreesClassifier, "regression": ExtraTreesRegressor}
SPECS = [
    *(
        spec
        for mode, forest in FORESTS.items()
        for spec in (
            kf.knn_spec(mode=mode),
            kf.knn_spec(weight_func="gaussian", dist_power=1, mode=mode),
            kf.nearest_neighbor(mode),
            kf.knn_spec(mode=mode, engine="knn3"),
            kf.null_model(mode),
            kf.boost_tree(mode, trees=3),
            kf.sklearn_spec(forest(n_estimators=3, min_samples_leaf=3)),
        )
    ),
    kf.knn_spec(mode="classification", engine="class"),
    kf.linear_reg(),
    kf.logistic_reg(),
]


@pytest.fixture(params=SPECS, ids=lambda spec: f"{spec.name}-{spec.engine}-{spec.mode}")
def spec(request):
    return request.param


@pytest.fixture
def data(spec):
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 80))
    y = a + b + rng.normal(size=80)
    outcome = y if spec.mode == "regression" else np.where(y > 0, "yes", "no")
    return pl.DataFrame({"a": a, "b": b, "group": rng.choice(["p", "q"], 80), "y": outcome})


@pytest.fixture
def workflow(spec, data):
    return kf.workflow(kf.recipe("y ~ .", data).step_dummy("group"), spec)


def answers(fitted, rows):
    kf.set_seed(1)
    return fitted.augment(rows)


def repickled(value):
    return pickle.loads(pickle.dumps(value))


def test_the_suite_has_every_spec_engine_and_mode():
    def descendants(cls):
        return [found for child in cls.__subclasses__() for found in (child, *descendants(child))]

    assert {(type(spec), spec.engine, spec.mode) for spec in SPECS} == {
        (cls, engine, mode)
        for cls in descendants(Spec)
        if cls.__module__.startswith("knnframe.")
        for engine in cls.engines
        for mode in cls.modes
        if (engine, mode) != ("class", "regression")  # as in R, there is none
    }


def test_inputs_are_unchanged(workflow, data):
    rows, before = data.to_dict(as_series=False), repr(workflow)
    fitted = workflow.fit(data)
    first = answers(fitted, data)
    workflow.fit(data.head(40)).predict(data)
    workflow.fit_resamples(kf.vfold_cv(data, v=2, seed=1))
    workflow.last_fit(kf.initial_split(data, seed=1))
    assert data.to_dict(as_series=False) == rows
    assert repr(workflow) == before
    assert_frame_equal(answers(fitted, data), first, check_exact=True)


def test_the_same_seed_gives_the_same_result(workflow, data):
    def script():
        kf.set_seed(7)
        split = kf.initial_split(data)
        results = workflow.fit_resamples(kf.vfold_cv(split.training(), v=2), save_pred=True)
        final = workflow.last_fit(split)
        tables = [results.collect_predictions(), final.collect_predictions()]
        return [*tables, workflow.fit(data).augment(data)]

    for first, second in zip(script(), script(), strict=True):
        assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize("rows", [0, 1])
def test_zero_rows_and_one_give_the_same_schema(workflow, data, rows):
    fitted = workflow.fit(data)
    for type in ["numeric"] if fitted.levels is None else ["class", "prob"]:
        few = fitted.predict(data.head(rows), type)
        assert (few.height, few.schema) == (rows, fitted.predict(data, type).schema)
    few = fitted.augment(data.head(rows))
    assert (few.height, few.schema) == (rows, fitted.augment(data).schema)


def test_learning_from_no_rows_is_refused(spec, data):
    with pytest.raises(kf.KnnframeError, match="to learn from"):
        spec.fit("y ~ a + b", data.clear())


def test_learning_from_one_row_predicts_its_outcome(spec, data):
    if "neighbors" in spec.arguments:
        spec = spec.set_args(neighbors=1)
    if spec.engine == "glm" or (spec.name, spec.mode) == ("boost_tree", "classification"):
        with pytest.raises(
            kf.KnnframeError, match="two classes" if spec.engine == "glm" else "2 classes"
        ):
            spec.fit("y ~ a + b", data.head(1))
    else:
        predicted = spec.fit("y ~ a + b", data.head(1)).predict(data.head(3))
        assert predicted.to_series().to_list() == pytest.approx([data["y"][0]] * 3)


def test_a_subset_of_rows_gets_the_same_answers(workflow, data):
    fitted = workflow.fit(data.head(50))
    whole = answers(fitted, data)
    for rows in ([60], [79, 3, 3, 55], list(range(79, 40, -1))):
        assert_frame_equal(answers(fitted, data[rows]), whole[rows], check_exact=True)


def test_specs_workflows_and_fits_survive_pickling(spec, workflow, data):
    expected = answers(workflow.fit(data, seed=1), data)
    for fitted in (
        workflow.update_model(repickled(spec)).fit(data, seed=1),
        repickled(workflow).fit(data, seed=1),
        repickled(workflow.fit(data, seed=1)),
    ):
        assert_frame_equal(answers(fitted, data), expected, check_exact=True)


def test_results_survive_pickling(workflow, data):
    resampled = workflow.fit_resamples(kf.vfold_cv(data, v=2, seed=1), save_pred=True)
    for results in (resampled, workflow.last_fit(kf.initial_split(data, seed=1))):
        for table in (kf.collect_metrics, kf.collect_predictions):
            assert_frame_equal(table(repickled(results)), table(results), check_exact=True)


def test_new_columns_are_matched_by_name(workflow, data):
    fitted = workflow.fit(data)
    shuffled = data.select("group", "b", pl.lit("unused").alias("extra"), "a")
    assert_frame_equal(fitted.predict(shuffled), fitted.predict(data))
    for wrong in (data.drop("b"), data.with_columns(b=pl.lit("text"))):
        with pytest.raises(kf.KnnframeError, match="'b'"):
            fitted.predict(wrong)


@pytest.mark.parametrize("bad", [None, np.nan, np.inf])
def test_an_incomplete_row_is_never_lost(spec, data, bad):
    holed = data.with_columns(data["b"].clone().scatter(1, bad))
    fitted = spec.fit("y ~ a + b", data)
    if spec.name == "null_model":  # it never reads the predictors
        assert fitted.predict(holed).height == data.height
        return
    if spec.name == "sklearn_spec" and bad not in (np.inf, -np.inf):  # these forests take gaps
        assert spec.fit("y ~ a + b", holed).predict(holed).drop_nulls().height == data.height
        return
    for use in (fitted.predict, lambda rows: spec.fit("y ~ a + b", rows)):
        with pytest.raises(kf.KnnframeError, match=r"1 row: 'b'.*step_impute|'b' has 1 infinite"):
            use(holed)


def test_a_spec_autocompletes_its_verbs_and_settings_only():
    offered = {name for name in dir(kf.knn_spec()) if not name.startswith("_")}
    assert {"fit", "tune_grid", "set_args", "neighbors", "kernel"} <= offered
    assert not offered & {"train", "traits", "predict_candidates", "rule", "phrases"}
