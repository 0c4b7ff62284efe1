import polars as pl
import pytest

import knnframe as kf

FORMULA = "sex ~ bill_len + bill_dep"
MODELS = {"knn": kf.knn_spec(kf.tune()), "logistic": kf.logistic_reg(), "null": kf.null_model()}
GRID = {"neighbors": [1, 9]}


@pytest.fixture(scope="module")
def folds(penguins):
    return kf.vfold_cv(penguins, v=4, seed=1)


@pytest.fixture(scope="module")
def mapped(folds):
    workflows = kf.workflow_set({"bill": FORMULA}, MODELS)
    return workflows.workflow_map("tune_grid", resamples=folds, grid=GRID, save_pred=True)


def test_each_workflow_scores_as_it_does_alone(mapped, folds):
    table = mapped.collect_metrics()
    assert table.columns[:5] == ["wflow_id", ".config", "preproc", "model", ".metric"]
    alone = kf.workflow(FORMULA, MODELS["knn"]).tune_grid(folds, GRID).collect_metrics()
    assert table.filter(wflow_id="bill_knn")["mean"].equals(alone["mean"])
    assert mapped.extract_workflow_set_result("bill_knn").collect_metrics().equals(alone)
    assert kf.extract_workflow(mapped, "bill_null").spec == MODELS["null"]
    assert table.filter(wflow_id="bill_null")["mean"].equals(mapped.null_metrics()["mean"])


def test_ranking(mapped):
    ranked = mapped.rank_results("brier_class").filter(pl.col(".metric") == "brier_class")
    assert ranked["rank"].to_list() == [1, 2, 3, 4]
    assert ranked["mean"].is_sorted()
    best = kf.rank_results(mapped, select_best=True)
    assert best.height == 3 * 3
    assert best["wflow_id"].unique(maintain_order=True).to_list() == [
        *("bill_knn", "bill_logistic", "bill_null")
    ]
    assert mapped.collect_predictions(select_best=True).height == 3 * 333


def test_one_split_as_a_wide_table(penguins):
    workflows = kf.workflow_set(FORMULA, [kf.knn_spec(), kf.null_model()])
    mapped = workflows.workflow_map(kf.initial_split(penguins, seed=1), metrics=["accuracy", "kap"])
    wide = mapped.collect_metrics(type="wide")
    assert wide["wflow_id"].to_list() == ["formula_nearest_neighbor", "formula_null_model"]
    assert wide["kap"][0] > 0.5
    assert wide["kap"][1] == 0


def test_mapping_draws_one_seed_from_the_stream(folds):
    kf.set_seed(1)
    kf.workflow_set(FORMULA, MODELS).workflow_map(folds, grid=4)
    after = kf.runif(1)
    kf.set_seed(1)
    kf.sample(10_000, 1)
    assert kf.runif(1) == after


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: kf.workflow_set(FORMULA, MODELS).rank_results(), "no results yet"),
        (lambda f: kf.workflow_set(FORMULA, MODELS).workflow_map("fit_resamples", f), "still tune"),
        (lambda f: kf.workflow_set(FORMULA, MODELS).workflow_map(f, grid={"k": [1]}), "tunes 'k'"),
        (lambda f: kf.workflow_set([FORMULA, "island ~ year"], MODELS).workflow_map(f), "outcomes"),
        (lambda f: kf.workflow_set([FORMULA] * 2, MODELS, cross=False), "as many"),
        (lambda f: kf.workflow_set(FORMULA, {}), "empty"),
    ],
)
def test_mistakes_get_plain_messages(folds, call, message):
    with pytest.raises(kf.KnnframeError, match=message):
        call(folds)


WARY = kf.workflow(FORMULA, MODELS["knn"], kf.tailor().adjust_probability_threshold(kf.tune()))


def test_whole_workflows_compete_at_their_own_thresholds(folds):
    cost = kf.metric_tweak("cost", kf.error_cost, false_negative=5, false_positive=1)
    grid, logistic = GRID | {"threshold": [0.15, 0.5]}, WARY.update_model(kf.logistic_reg())
    rivals = kf.as_workflow_set(knn=WARY.set_event("male"), logistic=logistic)
    mapped = rivals.workflow_map(folds, grid=grid, metrics=cost)
    alone = logistic.set_event("male").tune_grid(folds, {"threshold": [0.15, 0.5]}, cost)
    assert mapped.extract_workflow_set_result("logistic").show_best().equals(alone.show_best())
    assert alone.select_best()["threshold"].item() == 0.15


def test_one_metric_ranks_workflows_with_and_without_a_tuned_threshold(folds):
    rivals = kf.as_workflow_set(wary=WARY, plain=kf.workflow(FORMULA, kf.logistic_reg()))
    mapped = rivals.workflow_map(folds, grid=GRID | {"threshold": [0.3, 0.5]})
    assert mapped.rank_results().equals(mapped.rank_results("accuracy"))


@pytest.mark.parametrize(
    ("workflows", "message"),
    [
        ({}, "Give the workflows by id"),
        ({"knn": kf.knn_spec()}, "`knn` must be a workflow"),
        ({"a": WARY.set_event("male"), "b": WARY.set_event("female")}, "different positive"),
    ],
)
def test_what_makes_no_set_is_refused(workflows, message):
    with pytest.raises(kf.KnnframeError, match=message):
        kf.as_workflow_set(**workflows)
