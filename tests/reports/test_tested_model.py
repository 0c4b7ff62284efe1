"""A report ties its last fit to the right candidate, and words the page to suit."""

import pickle

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.core.errors import Message
from knnframe.reports import figures
from knnframe.reports.study import Study
from knnframe.scoring.metric import UndefinedMetric, undefined_metrics

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")

KNN = kf.workflow("y ~ a + b", kf.knn_spec(kf.tune()))
GRID = {"neighbors": [1, 25]}


@pytest.fixture(scope="module")
def split():
    x = np.random.default_rng(1).normal(size=(600, 3))
    y = np.where(x.sum(axis=1) > 1.45, "yes", "no")
    return kf.initial_split(pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}), seed=1)


@pytest.fixture(scope="module")
def five_folds(split):
    return kf.vfold_cv(split.training(), 5, seed=1)


def last_fit_at(split, k, threshold=None):
    workflow = KNN.finalize_workflow({"neighbors": k}).set_event("yes")
    if threshold is not None:
        workflow = workflow.add_tailor(kf.tailor().adjust_probability_threshold(threshold))
    return workflow.last_fit(split, kf.accuracy)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("k", "word", "other"), [(25, "chosen", "best"), (1, "best", "chosen"), (7, "best", "chosen")]
)
def test_the_ring_is_called_chosen_only_if_it_was_tested(
    read, tmp_path, split, five_folds, k, word, other
):
    results = KNN.tune_grid(five_folds, GRID, kf.accuracy, event="yes")
    text, _ = read(results, last_fit=last_fit_at(split, k))
    assert ("is not the model that was tested" in text) == (word == "best")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"{word}: K = 25" in page
    assert f"{other}: K = 25" not in page


def test_a_threshold_added_later_keeps_a_ranking_by_probabilities_only(
    read, said, split, five_folds
):
    results = KNN.tune_grid(five_folds, GRID, [kf.roc_auc, kf.accuracy], event="yes")
    final = last_fit_at(split, 25, threshold=0.2)
    text, _ = read(results, last_fit=final, metric="roc_auc")
    assert "threshold of 0.2. It had the best roc_auc" in text
    assert "probability is at least 0.2" in text
    assert "It was not a candidate" in said(results, last_fit=final, metric="accuracy")


def test_the_remedy_for_two_positive_classes_keeps_the_one_that_was_named(said, split, five_folds):
    with pytest.raises(kf.KnnframeError, match=r"workflow_map\(\) again with event='yes'"):
        said(KNN.tune_grid(five_folds, GRID), last_fit=last_fit_at(split, 25))


def test_advice_on_an_undefined_metric_is_known_by_its_type_not_its_words():
    note = Message("In 2 folds: ", Message(UndefinedMetric("precision"), " has no value."))
    assert undefined_metrics(pickle.loads(pickle.dumps(note))) == {"precision"}
    assert undefined_metrics("precision is undefined") == set()


def test_the_simplest_k_gets_its_best_threshold(five_folds):
    workflow = KNN.add_tailor(kf.tailor().adjust_probability_threshold(kf.tune())).set_event("yes")
    grid = {"neighbors": [25], "threshold": [step / 50 for step in range(1, 50)]}
    results = workflow.tune_grid(five_folds, grid)
    assert results.select_by_one_std_err().equals(results.select_best())
    first = results.select_by_one_std_err(kf.desc("neighbors"))
    assert first["threshold"][0] < results.select_best()["threshold"][0]


def test_repeats_of_one_split_give_no_verdict(said, split):
    models = {"knn": kf.knn_spec(), "null": kf.null_model()}
    rivals = kf.workflow_set({"ab": "y ~ a + b"}, models).workflow_map(resamples=[split] * 3)
    with pytest.raises(kf.KnnframeError, match="all hold out the same rows"):
        rivals.compare_models()
    assert "unlikely to be luck" not in said(rivals)


def test_a_manual_split_in_time_must_train_on_the_past():
    data = pl.DataFrame({"t": [3, 4, 1, 2]})
    scheme = kf.manual_split(data, train=[2, 3], time="t").scheme
    assert (scheme.kind, scheme.index) == ("time", "t")
    with pytest.raises(kf.KnnframeError, match="later than a testing row"):
        kf.manual_split(data, train=[0, 1], time="t")
    with pytest.raises(kf.KnnframeError, match="every row needs a time"):
        kf.manual_split(pl.DataFrame({"t": [1, None]}), train=[0], time="t")


def test_the_page_warns_that_pr_auc_flatters_the_null_model(said, five_folds):
    results = KNN.tune_grid(five_folds, GRID, [kf.roc_auc, kf.pr_auc], event="yes")
    assert results.null_metrics().filter(pl.col(".metric") == "pr_auc")["mean"][0] > 0.5
    assert "pr_auc is too high" in said(results)
    results = KNN.tune_grid(five_folds, GRID, kf.average_precision, event="yes")
    assert results.null_metrics()["mean"][0] < 0.3
    assert "pr_auc is too high" not in said(results)


def test_a_threshold_is_charted_only_for_metrics_that_it_can_move(read, five_folds):
    tailor = kf.tailor().adjust_probability_threshold(kf.tune())
    workflow = kf.workflow("y ~ a + b", kf.knn_spec(25), tailor).set_event("yes")
    metrics = [kf.accuracy, kf.roc_auc, kf.brier_class]
    _, charts = read(workflow.tune_grid(five_folds, {"threshold": [0.2, 0.4, 0.6]}, metrics))
    assert [title for title in charts if "against" in title] == ["accuracy against threshold"]


def test_a_rare_class_is_calibrated_in_narrower_bins(monkeypatch):
    rng = np.random.default_rng(1)
    x = rng.random(4000)
    data = pl.DataFrame({"x": x, "y": rng.random(4000) < x / 5})
    final = kf.logistic_reg().last_fit("y ~ x", kf.initial_split(data, seed=1))
    curves = []
    monkeypatch.setattr(figures, "calibration_chart", curves.append)
    figures.prediction_figures(Study.of(final, None, None))
    assert kf.calibration_curve(final.collect_predictions(), "y").height <= 3
    assert curves[0].height >= 8
