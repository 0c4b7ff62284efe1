"""Fixed scripts of `class::knn` and `caret::train`, on data with many ties.

`python -m tests.r.render` turns them into course_scripts.R.
"""

import knnframe as kf
from tests.r.running import read, select_columns


def class_knn_on_sepals():
    """An even K and three classes, so that many votes are tied."""
    data = read("knnframe/datasets/data/iris.csv", classes="Species")
    kf.set_seed(1)
    split = kf.initial_split(data, prop=0.6)
    training = split.training()
    known = select_columns(training, ["Sepal.Length", "Sepal.Width"])
    new = select_columns(split.testing(), ["Sepal.Length", "Sepal.Width"])
    yield "one neighbour", kf.knn(known, new, training["Species"])
    yield "two", kf.knn(known, new, training["Species"], k=2, prob=True)
    yield "all of them", kf.knn(known, new, training["Species"], k=90)
    yield "next uniform", kf.runif(1)


def train_with_each_scheme():
    """One seed for all, so that each call must leave the stream where caret does."""
    data = read("knnframe/datasets/data/iris.csv", classes="Species")
    formula = "Species ~ Sepal.Length + Sepal.Width"
    kf.set_seed(2)
    model = kf.train(formula, data, method="knn")
    yield "boot", model.results
    control = kf.train_control("cv", number=5)
    model = kf.train(formula, data, method="knn", tr_control=control, tune_grid={"k": [6, 2, 4]})
    yield "cv", model.results
    yield "predictions", model.predict(data.head(70))
    control = kf.train_control("repeatedcv", number=3, repeats=2)
    model = kf.train(formula, data, method="knn", tr_control=control, pre_process="range")
    yield "repeatedcv", model.results
    control = kf.train_control("LGOCV", number=4, p=0.6)
    model = kf.train(formula, data, method="knn", tr_control=control, metric="Kappa", tune_length=5)
    yield "LGOCV", model.results
    yield "best", model.best_tune
    control = kf.train_control("LOOCV")
    model = kf.train(formula, data, method="knn", tr_control=control, tune_grid={"k": [2, 4]})
    yield "LOOCV", model.results
    yield "next uniform", kf.runif(1)


def train_two_classes():
    """Text predictors, whose dummies are scaled too."""
    data = read("knnframe/datasets/data/penguins.csv", classes="sex").drop_nulls()
    formula = "sex ~ island + flipper_len + species"
    control = kf.train_control("cv", number=4, class_probs=True, summary_function="twoClassSummary")
    steps = ["center", "scale"]
    kf.set_seed(3)
    model = kf.train(
        formula, data, method="knn", tr_control=control, pre_process=steps, metric="ROC"
    )
    yield "knn", model.results
    yield "probabilities", model.predict(data.head(12), type="prob")
    model = kf.train(formula, data, method="glm", tr_control=control, metric="ROC")
    yield "glm", model.results
    yield "glm's parameter", model.best_tune
    yield "next uniform", kf.runif(1)


def train_regressions():
    """The folds are stratified by bins of the outcome."""
    data = read("knnframe/datasets/data/penguins.csv").drop_nulls()
    formula = "body_mass ~ flipper_len + sex"
    control = kf.train_control("cv", number=4)
    kf.set_seed(4)
    model = kf.train(
        formula, data, method="knn", tr_control=control, pre_process="scale", metric="MAE"
    )
    yield "knn", model.results
    yield "best", model.best_tune
    model = kf.train(formula, data, method="lm", tr_control=control)
    yield "lm", model.results
    yield "predictions", model.predict(data.head(5))
    yield "next uniform", kf.runif(1)
