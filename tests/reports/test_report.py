"""What a report holds, read from its HTML."""

import html
import json
import re
import sys

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.core.errors import collected_warnings
from knnframe.rcompat.stream import current_stream

BILL = "sex ~ bill_len + bill_dep"
CURVES = ["ROC curve", "Precision-recall curve"]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Write a report, without the slow bundle, and give its text and its charts' titles."""
    monkeypatch.setitem(sys.modules, "vl_convert", None)

    def written(results, **options):
        page = results.report(tmp_path / "report.html", **options).read_text(encoding="utf-8")
        specs = re.findall(r'<script type="application/json">(.*?)</script>', page)
        body = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
        text = " ".join(html.unescape(re.sub(r"<.*?>", " ", body)).split())
        return text, [json.loads(spec)["title"]["text"].split(":")[0] for spec in specs]

    return written


@pytest.fixture(scope="module")
def folds(penguins):
    return kf.vfold_cv(penguins, v=3, seed=1)


def tuned(folds, formula=BILL, metrics=kf.accuracy, **options):
    workflow = kf.workflow(formula, kf.knn_spec(kf.tune()))
    return workflow.tune_grid(folds, {"neighbors": [1, 7, 199]}, metrics, **options)


def test_tuning_results_show_what_they_hold(read, folds):
    results = tuned(folds, event="male")
    text, charts = read(results)
    assert charts == ["accuracy against K", "Decision regions for sex"]
    k, mean, std_err = results.show_best(n=1).select("neighbors", "mean", "std_err").row(0)
    null = results.null_metrics()["mean"].item()
    for words in (f"Best K {k} ", f"K = {k} {mean:.4f} ± {std_err:.4f}", f"Null model {null:.4f}"):
        assert words in text
    for words in ("positive class is male", "female (165), male (168)", "save_pred=True"):
        assert words in text
    assert f"knnframe {kf.__version__}" in text

    text, charts = read(tuned(folds, save_pred=True))
    assert charts == ["accuracy against K", "Confusion matrix", *CURVES, "Decision regions for sex"]
    assert "save_pred" not in text


def test_a_last_fit_shows_its_test_rows(read, iris):
    recipe = kf.recipe("Species ~ .", iris).step_normalize(kf.all_numeric_predictors())
    final = kf.workflow(recipe, kf.nearest_neighbor()).last_fit(kf.initial_split(iris, seed=1))
    text, charts = read(final)
    assert charts == ["Confusion matrix", *CURVES]  # four predictors do not fit one picture
    scores = [table[".estimate"][0] for table in (final.collect_metrics(), final.null_metrics())]
    assert "accuracy {:.4f} {:.4f}".format(*scores) in text
    assert recipe.describe()[0] in text
    assert "divided by its standard deviation" in text


def test_a_regression_shows_predicted_against_observed(read, folds):
    results = kf.workflow("body_mass ~ flipper_len", kf.linear_reg()).fit_resamples(
        folds, save_pred=True
    )
    assert read(results)[1] == ["Predicted against observed", "Fitted curve for body_mass"]


def test_a_workflow_set_is_ranked_by_the_chosen_metric(read, folds):
    models = {"null": kf.null_model(), "knn": kf.knn_spec(kf.tune())}
    results = kf.workflow_set({"bill": BILL}, models).workflow_map(folds, save_pred=True, seed=1)
    text, charts = read(results, metric=kf.brier_class)
    assert "Best workflow bill_knn by brier_class" in text
    assert charts[:2] == ["Workflows ranked by brier_class", "brier_class against K"]
    assert charts[2:5] == ["Confusion matrix", *CURVES]


def test_a_workflow_set_is_ranked_by_default_as_rank_results_ranks_it(read, folds):
    models = {"few": kf.knn_spec(3), "many": kf.knn_spec(99)}
    results = kf.workflow_set({"bill": BILL}, models).workflow_map(folds, seed=1)
    text, charts = read(results)
    assert f"Best workflow {results.rank_results()['wflow_id'][0]} by roc_auc" in text
    assert charts[0] == "Workflows ranked by roc_auc"


def test_a_run_given_a_seed_shows_that_one(read, folds):
    kf.set_seed(77)
    final = kf.workflow(BILL, kf.knn_spec()).last_fit(folds[0], seed=6)
    text, _ = read(tuned(folds, seed=5), last_fit=final)
    assert re.findall(r"Seed: (\d+)", text) == ["5"]
    assert "The last fit was given seed=6." in text
    workflows = kf.workflow_set(BILL, kf.knn_spec())
    shown = {"6": final, "8": workflows.workflow_map(folds, seed=8)}
    for seed, results in (shown | {"77": workflows.workflow_map(folds)}).items():
        assert re.findall(r"Seed: (\d+)", read(results)[0]) == [seed]


def test_advice_is_shown_but_not_warned_again_and_the_stream_stays(read, folds):
    kf.set_seed(77)
    workflow = kf.workflow("sex ~ bill_len + body_mass", kf.knn_spec(kf.tune(), engine="knn3"))
    with pytest.warns(kf.KnnframeWarning, match="swamps"):
        results = workflow.tune_grid(folds, {"neighbors": [100, 150, 200]})
    before = current_stream().fingerprint()
    text, _ = read(results)
    assert current_stream().fingerprint() == before
    assert text.count("swamps") == text.count("edge of the grid") == text.count("Seed: 77.") == 1


def test_an_undefined_metric_is_called_so(read, penguins):
    folds = kf.loo_cv(penguins.head(12))
    with collected_warnings():
        results = kf.workflow(BILL, kf.knn_spec(kf.tune())).tune_grid(folds, {"neighbors": [1, 3]})
    assert "Resampled roc_auc undefined" in read(results)[0]


def test_without_the_export_extra_it_says_that_it_needs_the_internet(read, folds, tmp_path):
    assert re.search("need an internet.*pip install vl-convert-python", read(tuned(folds))[0])
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count('<script src="https') == 3


def test_a_stray_space_in_a_class_can_be_seen(read):
    data = pl.DataFrame({"x": np.arange(600) / 7, "y": ["a", "a ", "b"] * 200})
    with collected_warnings():
        text, _ = read(tuned(kf.vfold_cv(data, v=2, seed=1), "y ~ x"))
    assert "with the classes a (200), 'a ' (200), b (200)" in text


def test_large_results_make_a_small_page(read, tmp_path):
    x = np.random.default_rng(1).normal(size=(40_000, 3))
    data = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x.sum(axis=1) > 0})
    results = kf.workflow("y ~ .", kf.logistic_reg()).last_fit(kf.initial_split(data, 0.5, seed=1))
    assert "2,000 of the 20,000" in read(results)[0]
    assert (tmp_path / "report.html").stat().st_size < 1_000_000


def test_mistakes_are_explained_and_write_nothing(folds, tmp_path, iris):
    results, path = tuned(folds), tmp_path / "out.html"
    other = kf.workflow("Species ~ .", kf.knn_spec()).last_fit(kf.initial_split(iris, seed=1))
    for call, message in [
        (lambda: kf.report(results.collect_metrics(), path), "takes the result of"),
        (lambda: kf.workflow_set(BILL, kf.knn_spec()).report(path), "no results yet"),
        (lambda: results.report(tmp_path / "data.csv"), "must end in .html"),
        (lambda: results.report(tmp_path / "a" / "out.html"), "no folder"),
        (lambda: results.report(path, metric="acuracy"), "Did you mean 'accuracy'"),
        (lambda: results.report(path, last_fit=other), "same outcome"),
    ]:
        with pytest.raises(kf.KnnframeError, match=message):
            call()
    assert not list(tmp_path.iterdir())
