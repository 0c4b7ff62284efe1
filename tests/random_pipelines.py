"""Frames, recipes, specs and resamples, made at random: valid ones, and ones with oddities."""

import datetime as dt
from contextlib import nullcontext, suppress
from decimal import Decimal

import numpy as np
import polars as pl
import polars.selectors as cs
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
    *("poly", "integer", "learn_distance"),
]
TEXT_STEPS = ["dummy", "novel", "unknown", "other", "impute_mode", "impute_knn", "zv", "nzv", "rm"]
KNN_ENGINES = ["numpy", "kknn", "knn3", "class"]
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
    engines = [engine for engine in KNN_ENGINES if has_classes or engine != "class"]
    model = choose.pick(engines * 2 + ["numpy", "cosine", "linear", "null", "scikit"])
    mode = choose.pick(["classification" if has_classes else "regression", None])
    if model == "linear":
        return kf.logistic_reg() if has_classes else kf.linear_reg()
    if model == "null":
        return kf.null_model(mode)
    if model == "scikit":
        tree = DecisionTreeClassifier if has_classes else DecisionTreeRegressor
        return kf.sklearn_spec(tree(), max_depth=kf.tune())
    neighbors = kf.tune(choose.pick([""], ODD_NAMES))
    if model == "cosine":
        return kf.knn_spec(neighbors, choose.pick(KERNELS), mode=mode, distance="cosine")
    if model in ("knn3", "class"):
        return kf.knn_spec(neighbors, mode=mode, engine=model)
    power = choose.pick([2, 2, 1], [0.001, 0.5, 3, 100, 1e6])
    return kf.knn_spec(neighbors, choose.pick(KERNELS), power, mode, model)


def some_resamples(choose, data):
    strata = choose.pick([None, data.columns[0]], data.columns)
    late = data.height * 2 // 3

    def by_period(day):
        return lambda: kf.sliding_period(data.sort(day), day, "year", lookback=None, skip=1)

    return choose.pick(
        [
            lambda: kf.vfold_cv(data, v=2, repeats=choose.pick([1, 2]), strata=strata),
            lambda: kf.bootstraps(data, times=2, strata=strata),
            lambda: kf.mc_cv(data, times=2, strata=strata),
            lambda: kf.initial_split(data, strata=strata),
            lambda: kf.initial_validation_split(data, strata=strata).validation_set(),
            lambda: kf.initial_time_split(data),
            lambda: kf.sliding_window(data, lookback=None, assess_stop=8, step=8, skip=late),
            lambda: kf.manual_rset([kf.make_splits(data[:late], data[late:])] * 2),
            lambda: kf.loo_cv(data.head(30)),
            lambda: kf.sliding_window(data, lookback=None, skip=max(data.height - 6, 0)),
            *[by_period(day) for day in data.select(cs.date()).columns],
        ],
        [
            lambda: kf.loo_cv(data.head(6)),
            lambda: kf.group_vfold_cv(data, choose.pick(data.columns), v=2),
        ],
    )()


def can_learn_a_distance(spec):
    if not isinstance(spec, kf.KnnSpec):
        return False
    return spec.engine != "kknn" and spec.dist_power == 2 and spec.distance != "cosine"


def with_decisions(choose, workflow, outcome):
    """For two classes, often a named positive class and a threshold."""
    if outcome.dtype.is_numeric() or outcome.n_unique() != 2:
        return workflow
    if choose.pick([True, True, False]):
        workflow = workflow.set_event(choose.pick(outcome))
    if threshold := choose.pick([None, 0.3, kf.tune()]):
        workflow = workflow.add_tailor(kf.tailor().adjust_probability_threshold(threshold))
    return workflow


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
    if choose.pick([True, False, False]):
        dtype = choose.pick([pl.Array(pl.Float32, 3), pl.Array(pl.Float64, 3), pl.List(pl.Float64)])
        columns["embedding"] = pl.Series(choose.rng.normal(size=(rows, 3))).cast(dtype)
    formula = f"`{y}` ~ ."
    if choose.pick([True, False, False, False]):
        if spec.engine == "numpy":  # the default engine takes text only through a recipe
            columns.pop(names[3], None)
        return pl.DataFrame(columns), kf.workflow(formula, spec)
    if has_dates := choose.pick([True, False, False]):
        days = choose.rng.integers(3 * 365, size=rows)
        columns["day"] = pl.Series(np.datetime64("2021-01-01") + days.astype("timedelta64[D]"))

    numeric, nominal = kf.all_numeric_predictors(), kf.all_nominal_predictors()
    imputer = choose.pick([None, "impute_mean", "impute_median", "impute_knn"])
    if imputer:
        columns[names[0]] = columns[names[0]].scatter([3, 17, 40], None)
    plain = numeric - cs.matches("^embedding$")
    options = {"impute_knn": {"impute_with": plain | nominal}}
    stages = [
        ([imputer], plain),
        ([None, "log", "yeo_johnson"], plain),
        ([None, "other", "impute_mode", "novel", "unknown"], nominal),
        ([None, "upsample", "downsample"] if has_classes else [None], y),
        ([None, "corr", "nzv"], plain),
        ([None, None, "poly"], names[1]),
    ]
    data = pl.DataFrame(columns)
    recipe = kf.recipe(formula, data)
    if can_learn_a_distance(spec) and choose.pick([True, False]):
        stages.append((["learn_distance"], kf.all_predictors()))
    else:
        if has_dates:
            features = choose.pick([("decimal", "doy"), ("dow", "year")])
            recipe = recipe.step_date("day", features=features, keep_original_cols=False)
        stages += [
            (["dummy", "dummy", "integer"], nominal),
            (["zv"], numeric),
            ([None, "normalize", "center", "scale", "range"], numeric),
            ([None, None, "pca"], numeric),
        ]
    for steps, selector in stages:
        if step := choose.pick(steps):
            recipe = getattr(recipe, f"step_{step}")(selector, **options.get(step, {}))
    return data, kf.workflow(recipe, spec)
