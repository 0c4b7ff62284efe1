"""A report's answers stay true on odd data and odd choices."""

import numpy as np
import polars as pl
import pytest

import knnframe as kf

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")

X = np.random.default_rng(1).normal(size=(300, 4))
DATA = pl.DataFrame(X[:, :3], ["a", "b", "noise"]).with_columns(
    amount=np.exp(X[:, 0] + X[:, 3] / 2),
    y=np.where(X[:, 0] + X[:, 3] > 1.6, "yes", "no"),
    grade=np.array(list("pqr"))[np.digitize(X[:, 0] + X[:, 3], [-0.3, 1.8])],
    same=0.1,
)
SPLIT = kf.initial_split(DATA, seed=1)
FOLDS = kf.vfold_cv(SPLIT.training(), 5, seed=1)


def knn(formula, k=7):
    return kf.workflow(formula, kf.knn_spec(k))


def test_the_outcomes_range_has_decimals_only_where_it_has_fractions(read):
    data = DATA.with_columns(count=np.linspace(5, 12.5, 300))
    text, _ = read(knn("count ~ a").fit_resamples(kf.vfold_cv(data, 2, seed=1), kf.rmse))
    assert "a number from 5 to 12.5." in text


def test_rounding_is_no_difference(said):
    for results in (knn("same ~ a").last_fit(SPLIT), knn("same ~ a").fit_resamples(FOLDS)):
        assert "for rmse, so the two are level." in said(results)
    rivals = kf.workflow_set("same ~ a", [kf.knn_spec(7), kf.linear_reg(), kf.null_model()])
    assert "worse" not in rivals.workflow_map(FOLDS).compare_models()["verdict"]


@pytest.mark.parametrize("rows", [[3], [5, 6]])
def test_a_few_test_rows_rule_out_no_luck(said, rows):
    split = kf.manual_split(DATA, train=range(10, 300), test=rows)
    text = said(knn("amount ~ noise").last_fit(split), baseline="b")
    assert text.count("So few rows cannot rule out luck.") == 2
    assert "unlikely to be luck" not in text


def test_nor_do_folds_of_a_few_rows_that_agree(said):
    data = pl.DataFrame({"x": [1.0, 2.0, 1.1, 2.1], "y": list("abab")})
    folds = kf.vfold_cv(data, 2, strata="y", pool=0, seed=1)
    assert "guessing? Perhaps." in said(knn("y ~ x", 1).fit_resamples(folds, kf.accuracy))


def test_a_score_that_is_undefined_is_not_called_unfair(said):
    for metrics, words in [
        ([kf.f_meas], "cannot say, as f_meas is undefined here."),
        ([kf.f_meas, kf.roc_auc], "for roc_auc (f_meas is undefined here)."),
    ]:
        assert words in said(knn("y ~ a", 150).last_fit(SPLIT, metrics, event="yes"))


def test_a_lead_in_some_of_the_resamples_says_so(said):
    results = knn("y ~ a", 25).fit_resamples(kf.vfold_cv(DATA, seed=2), kf.precision, event="yes")
    defined = results.collect_metrics()["n"].item()
    assert 2 <= defined < 10
    assert f"in the {defined} resamples where both have a score" in said(results)


def test_the_rivals_meet_the_tested_candidate_and_not_its_workflows_best(said):
    formulas = {"one": "amount ~ a", "all": "amount ~ a + b + noise"}
    rivals = kf.workflow_set(formulas, {"knn": kf.knn_spec(kf.tune())})
    rivals = rivals.workflow_map(FOLDS, grid={"neighbors": [9, 170]})
    best, poor = (said(rivals, last_fit=knn("amount ~ a", k).last_fit(SPLIT)) for k in (9, 170))
    assert "its rivals? Yes." in best
    assert "its rivals? Yes." not in poor
    assert "for one_knn (K = 170). The workflow all_knn is better by" in poor


def test_advice_on_one_class_is_about_the_model_and_the_rows_of_the_page(said):
    tailor = kf.tailor().adjust_probability_threshold(kf.tune())
    workflow = knn("y ~ a", 15).add_tailor(tailor).set_event("yes")
    results = workflow.tune_grid(FOLDS, {"threshold": [0, 0.2]}, kf.roc_auc)  # a tie
    final = workflow.finalize_workflow({"threshold": 0.2}).last_fit(SPLIT)
    assert "for every held-out row" in said(results)
    assert "for every held-out row" not in said(results, last_fit=final)

    # The folds have too few rows to outvote "no", and the last fit has enough.
    results = knn("y ~ a", 25).fit_resamples(kf.vfold_cv(DATA[:60], 2, seed=1), kf.accuracy)
    assert "for every held-out row" in said(results)
    text = said(results, last_fit=knn("y ~ a", 25).last_fit(SPLIT))
    assert "It catches none" not in text
    assert "for every held-out row" not in text


def test_an_average_over_classes_is_called_so(said):
    for outcome, is_averaged in [("grade", True), ("y", False)]:
        text = said(knn(f"{outcome} ~ a").fit_resamples(FOLDS, kf.recall))
        assert ("with each class in turn as the positive one" in text) == is_averaged


@pytest.mark.parametrize(
    ("outcome", "values", "message"),
    [
        ("amount", pl.when(pl.col("a") > 0).then("a"), "a number, in every.*none in 36 rows"),
        ("amount", pl.col("y"), "String, which cannot be used as numbers"),
        ("y", pl.concat_list("a"), "cannot be used as `baseline`"),
    ],
)
def test_a_column_that_holds_no_predictions_is_refused(said, outcome, values, message):
    split = kf.initial_split(DATA.with_columns(rule=values), seed=1)
    with pytest.raises(kf.KnnframeError, match=message):
        said(knn(f"{outcome} ~ a").last_fit(split), baseline="rule")
