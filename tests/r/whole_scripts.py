"""Fixed whole scripts. `python -m tests.r.render` turns them into whole_scripts.R.

data/homes.csv is made up: whole numbers with heavy ties, text, and gaps in age, area and heating.
"""

import polars as pl

import knnframe as kf
from tests.r.running import read, with_levels


def penguin_sexes():
    """Two classes, with a second set of folds to show where the stream stands."""
    data = read("knnframe/datasets/data/penguins.csv", classes="sex").drop_nulls()
    kf.set_seed(1)
    split = kf.initial_split(data, strata="sex")
    rec = kf.recipe("sex ~ bill_len + bill_dep", split.training())
    rec = rec.step_normalize(kf.all_numeric_predictors())
    folds = kf.vfold_cv(split.training(), v=5, strata="sex")
    wf = kf.workflow(rec, kf.nearest_neighbor("classification", neighbors=kf.tune()))
    res = wf.tune_grid(folds, grid={"neighbors": [3, 5, 9]})
    yield "split", split
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "more folds", kf.vfold_cv(split.training(), v=5)
    yield "next uniform", kf.runif(1)
    best = res.select_best(metric="roc_auc")
    final = wf.finalize_workflow(best).last_fit(split)
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()


def kelp_second_level():
    """Two classes, the second being the event."""
    data = read("knnframe/datasets/data/kelp.csv", classes="status")
    kf.set_seed(2)
    split = kf.initial_split(data, prop=0.8, strata="status")
    train = split.training()
    rec = kf.recipe("status ~ temp_anomaly + nitrate", train)
    rec = rec.step_center(kf.all_numeric_predictors())
    rec = rec.step_scale(kf.all_numeric_predictors())
    folds = kf.vfold_cv(train, v=3, repeats=2, strata="status")
    model = kf.nearest_neighbor("classification", neighbors=kf.tune(), weight_func="rectangular")
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.sens, kf.spec, kf.f_meas, kf.pr_auc)
    res = wf.tune_grid(
        folds,
        grid=kf.grid_regular(kf.neighbors((1, 30)), levels=4),
        metrics=scores,
        event_level="second",
    )
    best = res.select_best(metric="f_meas")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores, event_level="second")
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def penguin_sexes_with_text():
    """Two classes, text predictors, and an integer grid, which seeds the stream again."""
    data = read("knnframe/datasets/data/penguins.csv", classes="sex").drop_nulls("sex")
    kf.set_seed(3)
    split = kf.initial_split(data, prop=0.8, strata="sex")
    train = split.training()
    rec = kf.recipe("sex ~ bill_len + body_mass + island + species", train)
    rec = rec.step_dummy(kf.all_nominal_predictors())
    rec = rec.step_range(kf.all_numeric_predictors())
    folds = kf.mc_cv(train, times=3, strata="sex")
    model = kf.nearest_neighbor("classification", neighbors=kf.tune())
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.kap, kf.mn_log_loss)
    res = wf.tune_grid(folds, grid=4, metrics=scores)
    best = res.select_by_one_std_err(kf.desc("neighbors"), metric="kap")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def homes_sold():
    """Two classes, with gaps in numbers and in text."""
    data = read("tests/r/data/homes.csv", classes="sold")
    kf.set_seed(4)
    split = kf.initial_split(data, strata="sold")
    train = split.training()
    rec = kf.recipe("sold ~ rooms + age + area + heating + view", train)
    rec = rec.step_impute_median("age")
    rec = rec.step_impute_linear("area", impute_with=["rooms"])
    rec = rec.step_impute_mode("heating")
    rec = rec.step_other("view", threshold=0.2)
    rec = rec.step_dummy(kf.all_nominal_predictors(), one_hot=True)
    folds = kf.bootstraps(train, times=3)
    model = kf.nearest_neighbor("classification", neighbors=kf.tune(), weight_func=kf.tune())
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.mcc, kf.roc_auc)
    res = wf.tune_grid(
        folds, grid={"neighbors": [3, 8], "weight_func": ["rank", "inv"]}, metrics=scores
    )
    best = res.select_best(metric="mcc")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def homes_sold_logistic():
    """Two classes by logistic regression, with only the recipe tuned."""
    data = read("tests/r/data/homes.csv", classes="sold")
    data = with_levels(data, "sold", ["yes", "no"])
    kf.set_seed(5)
    split = kf.initial_split(data)
    train = split.training()
    rec = kf.recipe("sold ~ rooms + floor + age + area + heating", train)
    rec = rec.step_impute_mean(kf.all_numeric_predictors())
    rec = rec.step_unknown("heating")
    rec = rec.step_log("age")
    rec = rec.step_corr(kf.all_numeric_predictors(), threshold=kf.tune())
    folds = kf.vfold_cv(train, v=3)
    model = kf.logistic_reg()
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.accuracy, kf.brier_class)
    res = wf.tune_grid(folds, grid={"threshold": [0.5, 0.99]}, metrics=scores)
    best = res.select_best(metric="brier_class")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def iris_sepals():
    """Three classes with heavy ties, from a formula."""
    data = read("knnframe/datasets/data/iris.csv", classes="Species")
    kf.set_seed(6)
    split = kf.initial_split(data, strata="Species")
    train = split.training()
    folds = kf.vfold_cv(train, v=5, strata="Species")
    model = kf.nearest_neighbor("classification", neighbors=kf.tune())
    wf = kf.workflow("Species ~ Sepal.Length + Sepal.Width", model)
    scores = kf.metric_set(kf.accuracy, kf.roc_auc, kf.brier_class)
    res = wf.tune_grid(folds, grid={"neighbors": [1, 2, 4, 7, 15]}, metrics=scores)
    best = res.select_best(metric="accuracy")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def penguin_species():
    """Three classes, with gaps, tuned components and a validation set."""
    data = read("knnframe/datasets/data/penguins.csv", classes="species")
    kf.set_seed(7)
    split = kf.initial_validation_split(data, strata="species")
    train = split.training()
    rec = kf.recipe("species ~ bill_len + bill_dep + flipper_len + body_mass + sex", train)
    rec = rec.step_impute_mean(kf.all_numeric_predictors())
    rec = rec.step_unknown("sex")
    rec = rec.step_normalize(kf.all_numeric_predictors())
    rec = rec.step_pca(kf.all_numeric_predictors(), num_comp=kf.tune())
    folds = split.validation_set()
    model = kf.nearest_neighbor("classification", neighbors=kf.tune("k"))
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.bal_accuracy, kf.mn_log_loss)
    res = wf.tune_grid(folds, grid={"k": [9, 3], "num_comp": [1, 3]}, metrics=scores)
    best = res.select_best(metric="mn_log_loss")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def homes_grades():
    """Four classes, heavy ties, text passed to the engine, and grouped folds."""
    data = read("tests/r/data/homes.csv", classes="grade")
    kf.set_seed(8)
    split = kf.initial_split(data, strata="grade")
    train = split.training()
    rec = kf.recipe("grade ~ rooms + floor + heating", train)
    rec = rec.step_unknown("heating")
    folds = kf.group_vfold_cv(train, "site", v=4)
    model = kf.nearest_neighbor("classification", neighbors=kf.tune(), dist_power=kf.tune())
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.precision, kf.recall, kf.roc_auc)
    res = wf.tune_grid(
        folds, grid=pl.DataFrame({"neighbors": [9, 4, 4], "dist_power": [1, 2, 1]}), metrics=scores
    )
    best = res.select_by_one_std_err("neighbors", metric="roc_auc")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def homes_grades_filtered():
    """Four classes, a column with another role, and filters."""
    data = read("tests/r/data/homes.csv", classes="grade")
    kf.set_seed(9)
    split = kf.initial_split(data, prop=0.7)
    train = split.training()
    rec = kf.recipe("grade ~ .", train)
    rec = rec.update_role("site", new_role="id")
    rec = rec.step_rm("price", "sold", "heating")
    rec = rec.step_impute_knn("age", "area", neighbors=kf.tune("donors"), impute_with=["floor"])
    rec = rec.step_novel("view")
    rec = rec.step_dummy("view")
    rec = rec.step_zv(kf.all_predictors())
    rec = rec.step_nzv(kf.all_predictors())
    folds = kf.vfold_cv(train, v=3)
    model = kf.nearest_neighbor("classification", neighbors=6, weight_func="gaussian")
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.j_index, kf.average_precision)
    res = wf.tune_grid(folds, grid={"donors": [1, 5]}, metrics=scores)
    best = res.select_best(metric="j_index")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def penguin_mass():
    """Regression from a formula with text, on a random grid."""
    data = read("knnframe/datasets/data/penguins.csv").drop_nulls()
    kf.set_seed(10)
    split = kf.initial_split(data, prop=0.8, strata="body_mass")
    train = split.training()
    folds = kf.vfold_cv(train, v=4, strata="body_mass")
    model = kf.nearest_neighbor("regression", neighbors=kf.tune())
    wf = kf.workflow("body_mass ~ flipper_len + species + sex", model)
    scores = kf.metric_set(kf.rmse, kf.rsq)
    res = wf.tune_grid(folds, grid=kf.grid_random(kf.neighbors((1, 25)), size=4), metrics=scores)
    best = res.select_by_one_std_err(kf.desc("neighbors"), metric="rmse")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def iris_lengths():
    """Regression with heavy ties and a plain vote."""
    data = read("knnframe/datasets/data/iris.csv")
    kf.set_seed(11)
    split = kf.initial_split(data)
    train = split.training()
    rec = kf.recipe("Sepal.Length ~ Petal.Width", train)
    rec = rec.step_normalize(kf.all_numeric_predictors())
    folds = kf.bootstraps(train, times=3, strata="Sepal.Length")
    model = kf.nearest_neighbor(
        "regression", neighbors=kf.tune(), weight_func="rectangular", dist_power=1
    )
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.mae, kf.mape, kf.rsq_trad)
    res = wf.tune_grid(folds, grid={"neighbors": [1, 5, 12]}, metrics=scores)
    best = res.select_best(metric="mae")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def home_prices():
    """Regression with gaps, text and transformed predictors."""
    data = read("tests/r/data/homes.csv")
    kf.set_seed(12)
    split = kf.initial_split(data, strata="price")
    train = split.training()
    rec = kf.recipe("price ~ rooms + age + area + heating", train)
    rec = rec.step_impute_median(kf.all_numeric_predictors())
    rec = rec.step_impute_mode("heating")
    rec = rec.step_yeo_johnson("age")
    rec = rec.step_interact("~ rooms:area")
    rec = rec.step_dummy(kf.all_nominal_predictors())
    rec = rec.step_normalize(kf.all_numeric_predictors())
    folds = kf.mc_cv(train, prop=0.7, times=3)
    model = kf.nearest_neighbor(
        "regression", neighbors=kf.tune(), weight_func="triangular", dist_power=1.5
    )
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.rmse, kf.mae)
    res = wf.tune_grid(folds, grid=kf.grid_regular(kf.neighbors(), levels=3), metrics=scores)
    best = res.select_best(metric="rmse")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def home_prices_linear():
    """Linear regression, with rare levels pooled by a tuned share."""
    data = read("tests/r/data/homes.csv")
    kf.set_seed(13)
    split = kf.initial_split(data)
    train = split.training()
    rec = kf.recipe("price ~ rooms + floor + age + view", train)
    rec = rec.step_impute_mean("age")
    rec = rec.step_other("view", threshold=kf.tune())
    rec = rec.step_dummy("view")
    folds = kf.vfold_cv(train, v=3, repeats=2)
    model = kf.linear_reg()
    wf = kf.workflow(rec, model)
    scores = kf.metric_set(kf.rmse, kf.rsq)
    res = wf.tune_grid(folds, grid={"threshold": [0.2, 0.45]}, metrics=scores)
    best = res.select_best(metric="rsq")
    final = wf.finalize_workflow(best).last_fit(split, metrics=scores)
    yield "folds", folds
    yield "metrics", res.collect_metrics()
    yield "best", best
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def penguin_mass_straightened():
    """Regression where the Yeo-Johnson likelihood is so flat that rounding picks the lambda."""
    data = read("knnframe/datasets/data/penguins.csv").drop_nulls().head(200)
    kf.set_seed(14)
    split = kf.initial_validation_split(data)
    rec = kf.recipe("body_mass ~ bill_dep + flipper_len", split.training())
    rec = rec.step_yeo_johnson(kf.all_predictors())
    model = kf.nearest_neighbor("regression", neighbors=kf.tune(), weight_func="triangular")
    wf = kf.workflow(rec, model)
    res = wf.tune_grid(split.validation_set(), grid={"neighbors": [3, 9]})
    final = wf.finalize_workflow(res.select_best(metric="rmse")).last_fit(split)
    yield "metrics", res.collect_metrics()
    yield "baked", final.extract_recipe().bake(data.head(3))
    yield "last metrics", final.collect_metrics()
    yield "last predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)
