"""Whole pipelines, made at random.

A valid one must run to its end. One with odd frames, names and formulas must give a sound result
or a `KnnframeError`.
"""

import datetime as dt
import inspect
import warnings
from collections import Counter
from contextlib import nullcontext, suppress
from decimal import Decimal

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import HealthCheck, given, note, settings, strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import knnframe as kf
from knnframe.models.knn.kernels import KERNELS

ODD_NAMES = [
    *("", " ", "*", "^a.*$", "^.*$", "a.b", "w [kg]", "a b", "é", "1", "a:b", "a+b", "~", "."),
    *(".pred", ".pred_class", ".pred_a", ".resid", ".row", ".config", ".metric", ".estimate"),
    *("id", "id2", "neighbors", "mean", "n", "truth", "literal", "column_0", "PC1", "x_a", "len"),
    *("(Intercept)", "Freq", "count", "{x}", "<b>"),
]
ODD_LABELS = [
    *("", " ", "A", "a ", "*", "^a.*$", "NA", "null", "1", "1.0", "True", "é", "日本", "a\nb"),
    *("class", "new", "other", "unknown", ".pred", "</script>"),
]
USABLE_NAMES = ["y", "x", "*", "^a.*$", "a.b", "w [kg]", "a b", "é", "1", "a+b", "{x}", "<b>"]
USABLE_LABELS = ["a", "b", "c", "B", "NA", "1", "True", "é", "日本", "</script>"]
ODD_FORMULAS = [
    *("", "~", "{y}", "{y} ~", "~ .", ". ~ .", "{y} ~ {y}", "{y} ~ 1", "{y} ~ 0 + {x}", "{y} ~ `"),
    *("{y} ~ log({x})", "{y} ~ {x} * {x}", "{y} ~ . - {x}", "{y} ~ {x} + {x}", "{y} ~ - {x}"),
    *("{y} + {x} ~ .", "{y} ~ {x} ~ {x}", "{y} ~ ({x})", "{y} ~ {x} +", "{y} ~ absent", "{y}~.-."),
]
NUMBER_TYPES = [
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.Float16, pl.Float32),
    *(pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.UInt128, pl.Decimal(12, 2)),
]
OTHER_VALUES = [
    *(dt.date(2020, 1, 1), dt.datetime(2020, 1, 1), dt.time(1), dt.timedelta(1)),
    *(b"a", [1.0], {"a": 1}, None, object(), np.zeros(2)),
]
EXTREMES = [
    pl.Series([-(2**63), 2**63 - 1, 0]),
    pl.Series([2**64 - 1, 2**64 - 2, 0], dtype=pl.UInt64),
    pl.Series([-128, 127, 0], dtype=pl.Int8),
    pl.Series([-(2**126), 2**126, 1], dtype=pl.Int128),
    pl.Series([3e38, -3e38, 1e-45], dtype=pl.Float32),
    pl.Series([1.7e308, -1.7e308, 5e-324]),
    pl.Series([1.7e308, 1.6e308, 1.5e308]),
    pl.Series([0.0, -0.0, 5e-324]),
    pl.Series([0.1, 0.1, 0.1]),
    pl.Series([Decimal("1e30"), Decimal("0.01"), Decimal(0)]),
]
NUMBER_STEPS = [
    *("normalize", "center", "scale", "range", "log", "yeo_johnson", "pca", "corr", "zv", "nzv"),
    *("impute_mean", "impute_median", "impute_knn", "impute_linear", "naomit"),
]
TEXT_STEPS = ["dummy", "novel", "unknown", "other", "impute_mode", "impute_knn", "zv", "nzv", "rm"]
METRICS = [item for _, item in inspect.getmembers(kf) if isinstance(item, kf.Metric)]
KNN_ENGINES = ["numpy", "kknn", "knn3"]
COEFFICIENT_SPECS = (type(kf.linear_reg()), type(kf.logistic_reg()))


class Chooser:
    """Choices that are mostly ordinary, so that each oddity gets past the checks for the others."""

    def __init__(self, seed, oddness):
        self.rng, self.oddness = np.random.default_rng(seed), oddness

    def may_refuse(self, is_valid=True):
        """Lets a plain error pass, unless nothing is odd and the call suits the pipeline."""
        return nullcontext() if is_valid and not self.oddness else suppress(kf.KnnframeError)

    def odd(self):
        return self.rng.random() < self.oddness

    def pick(self, usual, odd=()):
        options = list(odd if odd and self.odd() else usual)
        return options[self.rng.integers(len(options))]


def numbers(choose, rows):
    if choose.odd():
        return choose.pick(EXTREMES).gather(choose.rng.integers(3, size=rows))
    if choose.odd():
        return pl.Series(choose.rng.integers(choose.pick([2, 4, 100]), size=rows)).cast(
            choose.pick(NUMBER_TYPES)
        )
    unit = choose.pick([1.0], [1e-310, 1e-200, 1e-20, 1e20, 1e154, 1e200, 1e307])
    return pl.Series(choose.rng.uniform(choose.pick([-1, 0.1]), 5, rows) * unit)


def classes(choose, rows):
    labels = list(
        dict.fromkeys(choose.pick([s], ODD_LABELS) for s in "bac"[: choose.pick([2, 2, 3], [1])])
    )
    codes = choose.rng.integers(len(labels), size=rows)
    if choose.odd():
        labels.append("rare")
        codes[: choose.pick([0, 1, 2])] = len(labels) - 1
    dtype = choose.pick([pl.String, pl.String, pl.Categorical, pl.Enum(labels), pl.Boolean])
    if dtype == pl.Boolean:
        return pl.Series(codes == 1)
    return pl.Series(labels, dtype=dtype).gather(codes)


def spoiled(choose, series):
    """Now and then, a column of an unusable type, or with gaps or infinity."""
    if not choose.odd():
        return series
    if choose.pick([True, False, False, False]):
        return pl.Series([choose.pick(OTHER_VALUES)] * len(series))
    bad = choose.pick([None, None, np.nan, np.inf, -np.inf]) if series.dtype.is_float() else None
    padded = pl.concat([series, pl.Series([bad], dtype=series.dtype)])
    is_bad = choose.rng.random(len(series)) < choose.pick([0.05, 0.1, 0.3, 1])
    return padded.gather(np.where(is_bad, len(series), np.arange(len(series))))


def a_frame(choose, has_classes, has_text):
    """The outcome comes first."""
    rows = choose.pick([24, 40], [0, 1, 2, 3, 5, 8])
    makers = [choose.pick([classes] if has_classes else [numbers], [classes, numbers]), numbers]
    makers += [numbers] * choose.pick([0, 1, 2]) + [classes] * has_text * choose.pick([1, 2])
    return pl.DataFrame(
        {
            choose.pick([name], ODD_NAMES): spoiled(choose, make(choose, rows))
            for name, make in zip("yxuvst", makers, strict=False)
        }
    )


def a_formula(choose, data):
    y, *others = (f"`{name}`" for name in data.columns)
    usual = ["{y} ~ .", "{y} ~ {all}"]
    return choose.pick(usual, usual * 10 + ODD_FORMULAS).format(
        y=y, x=choose.pick(others or [y]), all=" + ".join(others)
    )


def a_recipe(choose, formula, data):
    recipe = kf.recipe(formula, data)
    odd_columns = [kf.all_predictors(), kf.everything(), cs.numeric(), *data.columns]
    for _ in range(choose.pick([0, 1, 2, 3])):
        step, usual = choose.pick(
            [(step, kf.all_numeric_predictors()) for step in NUMBER_STEPS]
            + [(step, kf.all_nominal_predictors()) for step in TEXT_STEPS]
            + [(step, data.columns[0]) for step in ("upsample", "downsample")]
            + [("interact", ":".join(f"`{name}`" for name in data.columns[1:3]))]
        )
        recipe = getattr(recipe, f"step_{step}")(choose.pick([usual], odd_columns))
    if choose.pick([True, True, False]):
        recipe = recipe.step_dummy(kf.all_nominal_predictors(), one_hot=choose.pick([True, False]))
    return recipe


def a_spec(choose, has_classes):
    model = choose.pick(KNN_ENGINES * 2 + ["linear", "null", "scikit"])
    mode = choose.pick(["classification" if has_classes else "regression", None])
    if model == "linear":
        return kf.logistic_reg() if has_classes else kf.linear_reg()
    if model == "null":
        return kf.null_model(mode)
    if model == "scikit":
        tree = DecisionTreeClassifier if has_classes else DecisionTreeRegressor
        return kf.sklearn_spec(tree(), max_depth=kf.tune())
    neighbors = kf.tune(choose.pick([""], ODD_NAMES))
    if model == "knn3":
        return kf.knn_spec(neighbors, mode=mode, engine=model)
    power = choose.pick([2, 2, 1], [0.001, 0.5, 3, 100, 1e6])
    return kf.knn_spec(neighbors, choose.pick(KERNELS), power, mode, model)


def some_resamples(choose, data):
    strata = choose.pick([None, data.columns[0]], data.columns)
    return choose.pick(
        [
            lambda: kf.vfold_cv(data, v=2, repeats=choose.pick([1, 2]), strata=strata),
            lambda: kf.bootstraps(data, times=2, strata=strata),
            lambda: kf.mc_cv(data, times=2, strata=strata),
            lambda: kf.initial_split(data, strata=strata),
            lambda: kf.initial_validation_split(data, strata=strata).validation_set(),
        ],
        [
            lambda: kf.loo_cv(data.head(6)),
            lambda: kf.group_vfold_cv(data, choose.pick(data.columns), v=2),
        ],
    )()


def metrics_for(has_classes):
    return [metric for metric in METRICS if (metric.kind != "numeric") == has_classes]


def check_numbers(table, names, nulls=False):
    """The columns are finite. With `nulls`, undefined values may be null, but never NaN."""
    for name in names:
        values = table.get_column(name).alias("value")
        assert np.isfinite((values.drop_nulls() if nulls else values).to_numpy()).all(), table


def check_predictions(fitted, new):
    predicted = fitted.predict(new)
    assert predicted.shape == (new.height, 1)
    if fitted.levels is None:
        check_numbers(predicted, [".pred"])
    else:
        assert set(predicted[".pred_class"]) <= set(fitted.levels.values)
        chances = fitted.predict(new, type="prob").to_numpy()
        assert chances.shape == (new.height, len(fitted.levels))
        assert (chances >= 0).all()
        np.testing.assert_allclose(chances.sum(axis=1), 1)


def fit_and_predict(choose, workflow, data, folder):
    fitted = workflow.finalize_workflow({t.id: choose.pick([1, 3]) for t in workflow.tunables})
    fitted = fitted.fit(data)
    assert fitted.outcome in repr(fitted)
    check_predictions(fitted, data.head(choose.pick([100], [0, 1])))
    with suppress(kf.KnnframeError):
        remade = {
            s.name: spoiled(choose, (numbers if s.dtype.is_numeric() else classes)(choose, 5))
            for s in data
        }
        check_predictions(fitted, pl.DataFrame(remade))
    with choose.may_refuse(type(fitted.spec) in COEFFICIENT_SPECS):
        assert fitted.tidy().height
        assert fitted.glance().height == 1
    if fitted.spec.engine != "sklearn":
        fitted.save(folder / "model.knn")
        loaded = kf.load(folder / "model.knn")
        answers = []
        for model in (fitted, loaded):
            kf.set_seed(1)
            answers.append(model.predict(data))
        assert answers[0].equals(answers[1])
    augmented = fitted.augment(data)
    assert augmented.columns[-data.width :] == data.columns
    assert fitted.augment(data.lazy()).collect().shape == augmented.shape
    assert augmented.height == data.height
    by = choose.pick([None], data.columns)
    metrics = choose.pick([metrics_for(fitted.levels is not None)], [METRICS])
    for score in (kf.metrics, choose.pick(metrics), choose.pick(metrics)):
        with choose.may_refuse():
            check_numbers(score(augmented, fitted.outcome, by=by), [".estimate"], nulls=True)
    for table in (kf.conf_mat, kf.roc_curve, kf.pr_curve):
        with choose.may_refuse(fitted.levels is not None):
            assert repr(table(augmented, fitted.outcome))


def tune_and_finish(choose, workflow, data, folder):
    split = kf.initial_split(data, strata=choose.pick([None, data.columns[0]]))
    resamples = some_resamples(choose, split.training())
    grid = {t.id: choose.pick([[1, 3]], [[1], [2, 9, 12]]) for t in workflow.tunables}
    grid = choose.pick([grid], [None, 3]) if grid else None
    metrics = choose.pick([None], [kf.metric_set(metric) for metric in METRICS])
    results = workflow.tune_grid(resamples, grid, metrics, save_pred=True)
    assert "candidate" in repr(results)
    summary = results.collect_metrics()
    check_numbers(summary, ["mean", "std_err"], nulls=True)
    candidates = summary[".config"].n_unique()
    assert results.collect_metrics(type="wide").height == candidates
    check_numbers(results.collect_metrics(summarize=False), [".estimate"], nulls=True)
    with choose.may_refuse():
        held_out = sum(part.testing().height for part in results.scores.resamples)
        assert results.collect_predictions().height == held_out * candidates
        assert results.collect_predictions(summarize=True).height <= held_out * candidates
    with choose.may_refuse(
        len(results.scores.resamples) > 1 and workflow.spec.engine in KNN_ENGINES
    ):
        assert results.select_by_one_std_err().height == 1
    best = results.select_best()
    assert best.height == 1
    with choose.may_refuse(not data.dtypes[0].is_numeric()):
        assert results.conf_mat_resampled(best)["Freq"].sum() > 0
    final = workflow.finalize_workflow(best).last_fit(split, metrics)
    check_numbers(final.collect_metrics(), [".estimate"], nulls=True)
    check_predictions(final.extract_workflow(), split.testing())
    assert final.collect_predictions().height == split.testing().height


def run_pipeline(seed, oddness, folder):
    """The names of the paths that ran to their end, each with its engine."""
    choose, finished = Chooser(seed, oddness), []
    has_classes = choose.pick([True, False])
    data = a_frame(choose, has_classes, has_text=choose.pick([True, False]))
    kf.set_seed(seed)
    with warnings.catch_warnings(), suppress(kf.KnnframeError):
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", kf.KnnframeWarning)
        formula = a_formula(choose, data)
        preprocessor = choose.pick(
            [lambda: formula, *[lambda: a_recipe(choose, formula, data)] * 2]
        )
        workflow = kf.workflow(preprocessor(), a_spec(choose, has_classes))
        for path in (fit_and_predict, tune_and_finish):
            with suppress(kf.KnnframeError):
                path(choose, workflow, data, folder)
                finished.append((path.__name__, workflow.spec.engine))
    return finished


def a_valid_workflow(choose):
    """A frame, and a workflow that suits it: steps in a sensible order, on columns that exist."""
    rows, has_classes = choose.pick([80, 120]), choose.pick([True, False])
    spec = a_spec(choose, has_classes)
    class_count = 2 if type(spec) in COEFFICIENT_SPECS else choose.pick([2, 3])
    y, *names = choose.rng.permutation(USABLE_NAMES)[:5].tolist()

    def labels(count):
        values = choose.rng.permutation(USABLE_LABELS)[:count].tolist()
        dtype = choose.pick([pl.String, pl.Categorical, pl.Enum(values)])
        return pl.Series(values, dtype=dtype).gather(choose.rng.permutation(rows) % count)

    def amounts():
        values = pl.Series(choose.rng.uniform(1, 100, rows))
        return values.cast(choose.pick([pl.Float64, pl.Float32, pl.Int64, pl.UInt8]))

    outcome = labels(class_count) if has_classes else pl.Series(choose.rng.normal(size=rows))
    columns = {y: outcome, **{name: amounts() for name in names[:3]}}
    if choose.pick([True, False]):
        columns[names[3]] = labels(choose.pick([2, 3]))
    formula = f"`{y}` ~ ."
    if choose.pick([True, False, False, False]):
        if spec.engine == "numpy":  # the default engine takes text only through a recipe
            columns.pop(names[3], None)
        return pl.DataFrame(columns), kf.workflow(formula, spec)

    numeric, nominal = kf.all_numeric_predictors(), kf.all_nominal_predictors()
    imputer = choose.pick([None, "impute_mean", "impute_median", "impute_knn"])
    if imputer:
        columns[names[0]] = columns[names[0]].scatter([3, 17, 40], None)
    stages = [
        ([imputer], numeric),
        ([None, "log", "yeo_johnson"], numeric),
        ([None, "other", "impute_mode", "novel", "unknown"], nominal),
        ([None, "upsample", "downsample"] if has_classes else [None], y),
        ([None, "corr", "nzv"], numeric),
        (["dummy"], nominal),
        (["zv"], numeric),
        ([None, "normalize", "center", "scale", "range"], numeric),
        ([None, None, "pca"], numeric),
    ]
    data = pl.DataFrame(columns)
    recipe = kf.recipe(formula, data)
    for steps, selector in stages:
        if step := choose.pick(steps):
            recipe = getattr(recipe, f"step_{step}")(selector)
    return data, kf.workflow(recipe, spec)


@pytest.mark.parametrize("seed", range(60))
def test_a_valid_pipeline_runs_to_its_end(seed, tmp_path):
    choose = Chooser(seed, oddness=0)
    kf.set_seed(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", kf.KnnframeWarning)
        data, workflow = a_valid_workflow(choose)
        fit_and_predict(choose, workflow, data, tmp_path)
        tune_and_finish(choose, workflow, data, tmp_path)


def test_a_pipeline_ends_in_a_sound_result_or_a_plain_error(tmp_path):
    finished, examples = Counter(), 200

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 2**31 - 1), st.sampled_from([0.03, 0.1, 0.2, 0.4]))
    def check(seed, oddness):
        note(f"run_pipeline({seed}, {oddness}, folder)")
        finished.update(run_pipeline(seed, oddness, tmp_path))

    check()
    assert finished.total() > 2 * examples / 5
    assert {engine for _, engine in finished} >= {"numpy", "kknn", "knn3", "parsnip", "sklearn"}
    assert {path for path, _ in finished} == {"fit_and_predict", "tune_and_finish"}
