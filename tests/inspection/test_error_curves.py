"""`error_curve` and `bias_variance`, against separate fits."""

import numpy as np
import polars as pl
import pytest

import knnframe as kf

CLASSES, NUMBERS = "sex ~ bill_len + bill_dep", "body_mass ~ bill_len + bill_dep"


@pytest.fixture(scope="module")
def split(penguins):
    return kf.initial_split(penguins, seed=1)


@pytest.mark.parametrize("engine", ["numpy", "kknn"])
@pytest.mark.parametrize(("formula", "metric"), [(CLASSES, kf.error_rate), (NUMBERS, kf.rmse)])
def test_an_error_curve_equals_a_fit_for_each_k(split, engine, formula, metric):
    recipe = kf.recipe(formula, split.data).step_normalize(kf.all_predictors())
    knn = kf.workflow(recipe, kf.knn_spec(kf.tune("k"), engine=engine))
    fits = [knn.finalize_workflow({"k": k}).fit(split.training()) for k in (1, 4, 30)]
    expected = [
        metric(fitted.augment(rows), recipe.outcome)[".estimate"].item()
        for fitted in fits
        for rows in (split.training(), split.testing())
    ]
    curve = knn.error_curve(split, [30, 1, 4, 4])
    assert curve["neighbors"].to_list() == [1, 1, 4, 4, 30, 30]
    assert curve[".estimate"].to_list() == pytest.approx(expected, abs=1e-9)


def test_training_error_counts_each_learned_row_once(split):
    recipe = kf.recipe("species ~ bill_len + bill_dep", split.data).step_upsample("species")
    curve = kf.workflow(recipe, kf.knn_spec()).error_curve(split, seed=1)
    learned = recipe.prep(split.training()).training_rows
    assert len(set(learned)) < len(learned)
    assert curve["n"].to_list() == [len(set(learned)), 84] * 50


def test_an_error_curve_leaves_the_stream_alone(split):
    kf.set_seed(1)
    kf.workflow(CLASSES, kf.knn_spec(engine="knn3")).error_curve(split, [2, 4])
    assert kf.runif(1) == kf.runif(1, seed=1)


def predictions_of_each_sample(formula, split, times):
    kf.set_seed(7)
    samples = [split.training()[np.sort(kf.sample(249, 124))] for _ in range(times)]
    fits = [kf.knn_spec(3).fit(formula, sample) for sample in samples]
    return np.array([fit.predict(split.testing()).to_series().to_list() for fit in fits])


def test_bias_and_variance_of_numbers(split):
    each, truth = predictions_of_each_sample(NUMBERS, split, 5), split.testing()["body_mass"]
    parts = kf.workflow(NUMBERS, kf.knn_spec()).bias_variance(split, 3, times=5, seed=7)
    bias, variance = np.mean((each.mean(axis=0) - truth.to_numpy()) ** 2), each.var(axis=0).mean()
    assert parts.row(0)[2:] == pytest.approx((bias, variance, bias + variance))


def test_bias_and_variance_of_classes(split):
    says_male = predictions_of_each_sample(CLASSES, split, 5) == "male"
    is_male, consensus = (split.testing()["sex"] == "male").to_numpy(), says_male.mean(axis=0) > 0.5
    parts = kf.workflow(CLASSES, kf.knn_spec()).bias_variance(split, 3, times=5, seed=7)
    pairs = (consensus, is_male), (says_male, consensus), (says_male, is_male)
    assert parts.row(0)[2:] == pytest.approx([np.mean(a != b) for a, b in pairs])


def test_a_larger_k_trades_variance_for_bias_on_rows_that_were_not_drawn():
    x = kf.runif(300, seed=1)
    data = pl.DataFrame({"x": x, "y": np.sin(9 * x) + kf.rnorm(300, 0, 0.2, seed=2)})
    parts = kf.bias_variance(kf.workflow("y ~ x", kf.knn_spec()), data, [1, 9, 150], seed=1)
    assert parts["variance"].is_sorted(descending=True)
    assert parts["bias"][2] > 5 * parts["bias"][1]
    assert parts["error"][0] == pytest.approx(2 * 0.2**2, rel=0.3)  # noise in both rows


def test_mistakes_get_a_plain_message(split):
    knn = kf.workflow(CLASSES, kf.knn_spec())
    for call, message in [
        (lambda: knn.error_curve(split, [250]), "at most 249"),
        (lambda: knn.error_curve(split, []), "empty"),
        (lambda: knn.error_curve(split, [2.5]), "whole number"),
        (lambda: knn.error_curve(split.data), "initial_split"),
        (lambda: kf.error_curve(knn.fit(split.data), split), "not yet fitted"),
        (lambda: knn.update_model(kf.logistic_reg()).error_curve(split), "knn_spec"),
        (lambda: knn.update_model(kf.knn_spec(5, kf.tune())).error_curve(split), "weight_func"),
        (lambda: knn.bias_variance(split, [200]), "prop=0.5"),
        (lambda: knn.bias_variance(split, times=1), "from 2 up"),
    ]:
        with pytest.raises(kf.KnnframeError, match=message):
            call()
