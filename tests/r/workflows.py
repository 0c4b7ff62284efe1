"""Each tuning and workflow verb. `python -m tests.r.render` turns these into workflows.R."""

import polars as pl

import knnframe as kf
from tests.r.running import read, with_levels


def fit_with_a_text_predictor():
    """A workflow's formula makes dummies; a bare spec and a recipe pass the text through."""
    data = read("knnframe/datasets/data/penguins.csv", classes="sex").drop_nulls()
    data = with_levels(data, "island", ["Biscoe", "Dream", "Torgersen"])
    new = data.tail(6)
    formula = "sex ~ bill_len + bill_dep + island"
    model = kf.nearest_neighbor("classification", neighbors=15)
    kf.set_seed(1)
    fitted = kf.workflow().add_formula(formula).add_model(model).fit(data)
    yield "classes", fitted.predict(new)
    yield "probabilities", fitted.predict(new, type="prob")
    yield "augment", fitted.augment(new)
    yield "bare spec", kf.fit(model, formula, data).augment(new)
    wf = kf.workflow().add_recipe(kf.recipe(formula, data)).add_model(model)
    yield "recipe", wf.fit(data).predict(new, type="prob")
    yield "logistic", kf.workflow(formula, kf.logistic_reg()).fit(data).tidy()
    yield "bare logistic", kf.fit(kf.logistic_reg(), formula, data).augment(new)
    yield "next uniform", kf.runif(1)


def fit_a_regression():
    data = read("knnframe/datasets/data/iris.csv")
    new = data.tail(4)
    kf.set_seed(2)
    fitted = kf.workflow("Sepal.Length ~ .", kf.nearest_neighbor("regression")).fit(data)
    yield "predict", fitted.predict(new)
    yield "augment", fitted.augment(new)
    yield "bare linear", kf.fit(kf.linear_reg(), "Sepal.Length ~ .", data).augment(new)
    yield "next uniform", kf.runif(1)


def fit_a_null_model():
    """Only a recipe workflow's `fit` draws, by the number of rows that the recipe was given."""
    data = read("tests/r/data/homes.csv", classes="grade")
    model = kf.null_model(mode="classification").set_engine("parsnip")
    wf = kf.workflow(kf.recipe("grade ~ rooms", data.head(40)), model)
    kf.set_seed(3)
    yield "recipe", wf.fit(data).augment(data.head(2))
    yield "after recipe", kf.runif(1)
    yield "formula", kf.workflow("grade ~ rooms", model).fit(data).predict(data.head(2))
    yield "after formula", kf.runif(1)
    yield "bare spec", kf.fit(model, "grade ~ rooms", data).predict(data.head(2), type="prob")
    yield "after bare spec", kf.runif(1)
    yield "resampled", wf.fit_resamples(kf.vfold_cv(data, v=3)).collect_metrics()
    yield "after resampling", kf.runif(1)
    yield "last fit", wf.last_fit(kf.initial_split(data)).collect_metrics()
    yield "after last fit", kf.runif(1)


def resample():
    data = read("tests/r/data/homes.csv", classes="grade").head(40)
    kf.set_seed(4)
    folds = kf.vfold_cv(data, v=2, repeats=3)
    model = kf.nearest_neighbor("classification", neighbors=4)
    res = model.fit_resamples("grade ~ rooms + price", folds, save_pred=True)
    yield "metrics", res.collect_metrics()
    yield "by fold", res.collect_metrics(summarize=False)
    yield "wide", res.collect_metrics(type="wide")
    yield "wide by fold", res.collect_metrics(summarize=False, type="wide")
    yield "predictions", res.collect_predictions()
    yield "averaged", res.collect_predictions(summarize=True)
    yield "confusion", res.conf_mat_resampled()
    yield "show best", res.show_best(metric="accuracy")
    yield "best", res.select_best(metric="accuracy")
    yield "next uniform", kf.runif(1)


def average_tied_votes():
    """With two voters, averaged probabilities are often tied."""
    data = read("tests/r/data/homes.csv", classes="sold").head(30)
    kf.set_seed(5)
    model = kf.nearest_neighbor("classification", neighbors=2, weight_func="rectangular")
    wf = kf.workflow("sold ~ rooms + price", model)
    once = wf.fit_resamples(kf.vfold_cv(data, v=3), save_pred=True)
    yield "held out once", once.collect_predictions(summarize=True)
    often = wf.fit_resamples(kf.bootstraps(data, times=4), save_pred=True)
    yield "held out often", often.collect_predictions(summarize=True)
    scores = kf.metric_set(kf.accuracy)
    votes = wf.fit_resamples(kf.bootstraps(data, times=6), metrics=scores, save_pred=True)
    yield "classes only", votes.collect_predictions(summarize=True)


def tune_one_parameter():
    data = read("knnframe/datasets/data/kelp.csv", classes="status").head(45)
    kf.set_seed(6)
    folds = kf.vfold_cv(data, v=3)
    model = kf.nearest_neighbor("classification", neighbors=kf.tune("k"))
    wf = kf.workflow("status ~ temp_anomaly + nitrate", model)
    res = wf.tune_grid(folds, grid={"k": [12, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}, save_pred=True)
    best = res.select_best(metric="brier_class")
    yield "metrics", res.collect_metrics()
    yield "wide", res.collect_metrics(type="wide")
    yield "show best", res.show_best()
    yield "show ties", res.show_best(metric="accuracy", n=20)
    yield "best by default", res.select_best()
    yield "best", best
    yield "smallest", res.select_by_one_std_err("k", metric="roc_auc")
    yield "largest", res.select_by_one_std_err(kf.desc("k"), metric="brier_class")
    yield "predictions", res.collect_predictions(parameters=best)
    yield "averaged", res.collect_predictions(summarize=True, parameters=best)
    yield "confusion", res.conf_mat_resampled(parameters=best)
    yield "refit", wf.finalize_workflow(best).fit(data).augment(data.head(3))
    yield "by hand", wf.finalize_workflow({"k": 4}).fit(data).augment(data.head(3))
    yield "next uniform", kf.runif(1)
    yield "integer grid", wf.tune_grid(folds, grid=4).collect_metrics()
    yield "after integer grid", kf.runif(1)


def tune_recipe_and_model():
    data = read("knnframe/datasets/data/kelp.csv").head(24)
    kf.set_seed(7)
    folds = kf.mc_cv(data, times=3)
    rec = kf.recipe("nitrate ~ temp_anomaly + status", data).step_dummy("status")
    rec = rec.step_pca(kf.all_predictors(), num_comp=kf.tune())
    model = kf.nearest_neighbor("regression", neighbors=kf.tune(), weight_func=kf.tune())
    grid = pl.DataFrame(
        {
            "weight_func": ["inv", "cos", "inv", "cos"],
            "num_comp": [2, 1, 1, 2],
            "neighbors": [3, 5, 3, 3],
        }
    )
    scores = kf.metric_set(kf.rsq, kf.mae)
    res = kf.tune_grid(model, rec, folds, grid=grid, metrics=scores, save_pred=True)
    yield "metrics", res.collect_metrics()
    yield "by fold", res.collect_metrics(summarize=False)
    yield "wide", res.collect_metrics(type="wide")
    yield "wide by fold", res.collect_metrics(summarize=False, type="wide")
    yield "predictions", res.collect_predictions()
    yield "averaged", res.collect_predictions(summarize=True)
    yield "show best", res.show_best(n=3)
    yield "simplest", res.select_by_one_std_err("num_comp", kf.desc("neighbors"), metric="mae")
    yield "by kernel", res.select_by_one_std_err(kf.desc("weight_func"), metric="mae")
    yield "next uniform", kf.runif(1)


def update_and_last_fit():
    data = read("tests/r/data/homes.csv", classes="sold")
    kf.set_seed(8)
    split = kf.initial_split(data, prop=0.9)
    wf = kf.workflow(kf.recipe("sold ~ rooms", data), kf.logistic_reg())
    rec = kf.recipe("sold ~ price + heating", data).step_impute_mode("heating")
    wf = wf.update_recipe(rec.step_normalize("price"))
    yield "new recipe", wf.last_fit(split).collect_metrics()
    final = wf.update_model(kf.nearest_neighbor("classification")).last_fit(split)
    yield "metrics", final.collect_metrics()
    yield "unsummarized", final.collect_metrics(summarize=False)
    yield "wide", final.collect_metrics(type="wide")
    yield "predictions", final.collect_predictions()
    yield "workflow", final.extract_workflow().predict(data.head(3), type="prob")
    yield "recipe", final.extract_recipe().tidy(2)
    yield "baked", final.extract_workflow().extract_recipe().bake(data.head(3))
    wf = kf.workflow("sold ~ rooms", kf.logistic_reg()).update_formula("sold ~ price")
    yield "new formula", wf.last_fit(split).collect_predictions()
    yield "next uniform", kf.runif(1)


def last_fit_on_a_validation_split():
    data = read("tests/r/data/homes.csv")
    kf.set_seed(9)
    split = kf.initial_validation_split(data, prop=(0.7, 0.15))
    wf = kf.workflow("price ~ rooms + floor", kf.nearest_neighbor("regression"))
    res = wf.fit_resamples(split.validation_set(), save_pred=True)
    yield "validation metrics", res.collect_metrics()
    yield "validation predictions", res.collect_predictions()
    final = wf.last_fit(split)
    yield "metrics", final.collect_metrics()
    yield "predictions", final.collect_predictions()
    yield "next uniform", kf.runif(1)


def compare_workflows():
    """The first few K vote alike, and the null model ignores the recipe, so ranks are tied."""
    data = read("tests/r/data/homes.csv", classes="sold").head(36)
    kf.set_seed(10)
    folds = kf.vfold_cv(data, v=3)
    rec = kf.recipe("sold ~ rooms + price", data).step_normalize(kf.all_predictors())
    knn = kf.nearest_neighbor("classification", neighbors=kf.tune())
    null = kf.null_model(mode="classification").set_engine("parsnip")
    members = kf.workflow_set(
        {"scaled": rec, "plain": "sold ~ price"},
        {"knn": knn, "glm": kf.logistic_reg(), "base": null},
    )
    res = members.workflow_map(
        "tune_grid", resamples=folds, grid={"neighbors": [1, 2, 7]}, save_pred=True
    )
    yield "next uniform", kf.runif(1)
    yield "metrics", res.collect_metrics()
    yield "by fold", res.collect_metrics(summarize=False)
    yield "ranks", res.rank_results()
    yield "by accuracy", res.rank_results(rank_metric="accuracy")
    yield "by area", res.rank_results(rank_metric="roc_auc")
    yield "by loss", res.rank_results(rank_metric="brier_class")
    yield "best of each", res.rank_results(rank_metric="accuracy", select_best=True)
    yield "best by default", res.rank_results(select_best=True)
    yield "best predictions", res.collect_predictions(select_best=True)
    yield "best by area", res.rank_results(rank_metric="roc_auc", select_best=True)
    best = res.extract_workflow_set_result("plain_knn").select_best(metric="accuracy")
    wf = res.extract_workflow(id="plain_knn").finalize_workflow(best)
    yield "refit", wf.fit(data).predict(data.head(3), type="prob")
    yield "after ranking", kf.runif(1)


def map_with_a_seed():
    data = read("tests/r/data/homes.csv").head(32)
    kf.set_seed(11)
    folds = kf.vfold_cv(data, v=2)
    knn = kf.nearest_neighbor("regression", neighbors=kf.tune())
    members = kf.workflow_set(
        {"size": "price ~ rooms + floor"}, {"knn": knn, "lm": kf.linear_reg()}
    )
    scores = kf.metric_set(kf.rsq, kf.mae)
    res = members.workflow_map(resamples=folds, grid=3, metrics=scores, save_pred=True, seed=5)
    yield "after a seed", kf.runif(1)
    yield "ranks", res.rank_results()
    yield "predictions", res.collect_predictions()
    yield "best predictions", res.collect_predictions(summarize=False, select_best=True)
    yield "drawn seed", members.workflow_map(resamples=folds, grid=3).collect_metrics()
    yield "next uniform", kf.runif(1)


def pair_workflows():
    data = read("tests/r/data/homes.csv")
    kf.set_seed(12)
    folds = kf.vfold_cv(data, v=2)
    formulas = {"size": "price ~ rooms", "height": "price ~ floor"}
    models = {"lm": kf.linear_reg(), "knn": kf.nearest_neighbor("regression")}
    res = kf.workflow_set(formulas, models, cross=False).workflow_map(
        "fit_resamples", resamples=folds
    )
    yield "ranks", res.rank_results()
    yield "next uniform", kf.runif(1)
