"""The best constant for a metric, and the verdicts and advice that rest on it."""

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from benchmarks import error_rates, verdicts
from knnframe.core.errors import collected_warnings
from knnframe.tuning.baseline import against_baseline

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")

RNG = np.random.default_rng(1)
X, NOISE = RNG.normal(size=(2, 400))
DATA = pl.DataFrame(
    {"x": X, "noise": NOISE, "amount": np.exp(X), "y": np.where(X + NOISE[::-1] > 0.8, "bad", "ok")}
)
SPLIT, FOLDS = kf.initial_split(DATA, seed=1), kf.vfold_cv(DATA, 4, seed=1)
COST = kf.metric_tweak("cost", kf.error_cost, false_negative=5)
TUNED_THRESHOLD = kf.tailor().adjust_probability_threshold(kf.tune())


@kf.numeric_metric("minimize")
def pinball(truth, estimate):
    return np.maximum(0.9 * (truth - estimate), 0.1 * (estimate - truth)).mean()


@pytest.mark.parametrize(
    ("outcome", "metric", "words", "constant", "is_fair"),
    [
        ("amount", kf.rmse, "the mean", pl.Series.mean, True),
        ("amount", kf.mae, "the median", pl.Series.median, True),
        ("amount", pinball, "the 90% quantile", lambda y: y.quantile(0.9, "linear"), True),
        ("y", kf.accuracy, "“ok”", lambda _: "ok", True),
        ("y", COST, "“bad”", lambda _: "bad", True),
        ("y", kf.f_meas, "“bad”", lambda _: "bad", True),
        ("y", kf.recall, "“bad”", lambda _: "bad", False),
    ],
)
def test_the_baseline_is_the_best_constant_for_the_metric(
    outcome, metric, words, constant, is_fair
):
    workflow = kf.workflow(f"{outcome} ~ noise", kf.knn_spec())
    for results in (workflow.last_fit(SPLIT, metric), workflow.fit_resamples(FOLDS, metric)):
        expected = [
            metric(
                split.testing().with_columns(guess=pl.lit(constant(split.training()[outcome]))),
                outcome,
                "guess",
            )[".estimate"].item()
            for split in results.scores.resamples
        ]
        found = against_baseline(results.scores, metric)
        assert (found.constant, found.is_fair) == (words, is_fair)
        assert found.theirs.score == pytest.approx(np.mean(expected))


def test_leave_one_out_has_one_constant_for_all_its_rows():
    results = kf.workflow("amount ~ x", kf.knn_spec()).fit_resamples(kf.loo_cv(DATA), kf.mae)
    expected = (DATA["amount"] - DATA["amount"].median()).abs().mean()
    assert against_baseline(results.scores, kf.mae).theirs.score == pytest.approx(expected)


def test_a_lead_that_a_few_rows_make_needs_the_permutation_test():
    # The model lets six rows through. All six are "ok", as one random six in nine would be.
    training = pl.DataFrame({"x": [0.0] * 9 + [1.0], "y": ["bad"] * 9 + ["ok"]})
    testing = pl.DataFrame({"x": [1.0] * 6 + [0.0] * 94, "y": ["ok"] * 70 + ["bad"] * 30})
    final = kf.knn_spec(1).last_fit("y ~ x", kf.make_splits(training, testing), COST)
    found = against_baseline(final.scores, COST)
    assert found.lead.lower > 0
    assert found.verdict == "tied"


def test_a_plain_vote_that_loses_on_cost_is_told_to_tune_a_threshold():
    steep = kf.metric_tweak("cost", kf.error_cost, false_negative=20)
    results = kf.workflow("y ~ x", kf.knn_spec(25)).fit_resamples(FOLDS, [steep, kf.roc_auc])
    [advice] = results.advice
    assert "No candidate beats the baseline on cost" in advice
    assert "always predicting “bad”" in advice
    assert "as_workflow_set" in advice


def test_a_chosen_candidate_that_predicts_one_class_is_pointed_out():
    workflow = kf.workflow("y ~ x", kf.knn_spec(25), TUNED_THRESHOLD).set_event("bad")
    results = workflow.tune_grid(FOLDS, {"threshold": [0, 0.3]}, [kf.recall, kf.bal_accuracy])
    for metric, expected in [("recall", 1), ("bal_accuracy", 0)]:
        with collected_warnings() as notes:
            best = results.select_best(metric)
        for said in (notes, workflow.finalize_workflow(best).last_fit(SPLIT).advice):
            assert " ".join(said).count("predicts “bad” for every held-out row") == expected
    assert kf.null_model().last_fit("y ~ x", SPLIT).advice == ()


def quick_only(names, *quick):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in names]


@pytest.mark.parametrize("name", quick_only(verdicts.SETTINGS, "small_cost", "skewed_in_logs"))
def test_noise_is_seldom_called_better_than_guessing(name):
    assert verdicts.yes_rates(verdicts.SETTINGS[name], 0, runs=8).max() <= 1 / 8


@pytest.mark.parametrize("name", quick_only(["balanced", "cost", "groups"], "balanced"))
def test_a_modest_signal_is_mostly_found(name):
    assert verdicts.yes_rates(verdicts.SETTINGS[name], verdicts.MODEST_SIGNAL, runs=3).min() > 0.5


@pytest.mark.slow
def test_intervals_hold_for_groups_of_like_rows():
    assert error_rates.miss_rates(*error_rates.INTERVAL_CASES["rmse, 20 groups"], 15).max() < 0.15
