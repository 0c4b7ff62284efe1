"""`set_outcome_scale("log")` gives what learning the logs by hand, and turning them back, gives."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import knnframe as kf

RNG = np.random.default_rng(1)
X, Z = RNG.uniform(0, 3, (2, 160))
DATA = pl.DataFrame({"x": X, "z": Z, "y": np.exp(6 + X + RNG.normal(0, 0.3, 160)).astype(int)})
TRAIN, TEST = DATA[:100], DATA[100:]
SPECS = [kf.knn_spec(7, "triangular"), kf.nearest_neighbor(), kf.linear_reg()]


def logged(data):
    return data.with_columns(pl.col("y").log())


def in_logs(spec=SPECS[0], preprocessor="y ~ ."):
    return kf.workflow(preprocessor, spec).set_outcome_scale("log")


def assert_is_exp_of(actual, logs):
    np.testing.assert_allclose(actual.to_numpy(), np.exp(logs.to_numpy()), rtol=1e-10)


@pytest.mark.parametrize("spec", SPECS)
def test_predictions_and_intervals_are_learned_in_logs(spec, tmp_path):
    by_hand = kf.workflow("y ~ .", spec).fit(logged(TRAIN)).add_intervals(logged(TEST))
    in_logs(spec).fit(TRAIN).add_intervals(TEST).save(tmp_path / "model.knn")
    fitted = kf.load(tmp_path / "model.knn")
    for type in ("numeric", "pred_int"):
        assert_is_exp_of(fitted.predict(TEST.lazy(), type).collect(), by_hand.predict(TEST, type))
    scored = fitted.augment(TEST)
    assert scored[".resid"].equals(scored["y"] - scored[".pred"])
    assert fitted.extract_recipe().bake()["y"].equals(TRAIN["y"])
    assert "learns the log" in repr(fitted)


@pytest.mark.parametrize("spec", [SPECS[0], SPECS[2]])
def test_intervals_from_resamples_are_learned_in_logs(spec):
    def bounds(workflow, data):
        results = workflow.fit_resamples(kf.vfold_cv(data, 3, seed=1), save_pred=True)
        return workflow.fit(data).add_intervals(results).predict(TEST, "pred_int")

    by_hand = bounds(kf.workflow("y ~ .", spec), logged(TRAIN))
    assert_is_exp_of(bounds(in_logs(spec), TRAIN), by_hand)


def test_results_on_another_scale_give_no_intervals():
    results = kf.workflow("y ~ .", SPECS[0]).fit_resamples(kf.vfold_cv(TRAIN, 3, seed=1))
    with pytest.raises(kf.KnnframeError, match="No candidate"):
        in_logs().fit(TRAIN).add_intervals(results)


@pytest.mark.parametrize("resample", [lambda data: kf.vfold_cv(data, 4), kf.loo_cv])
def test_tuning_scores_in_the_outcomes_units(resample):
    def tuned(workflow, data):
        kf.set_seed(1)
        return workflow.tune_grid(resample(data), {"neighbors": [3, 9]}, kf.mae, save_pred=True)

    spec = kf.knn_spec(kf.tune())
    results, plain = tuned(in_logs(spec), TRAIN), kf.workflow("y ~ .", spec)
    saved = results.collect_predictions()
    assert_is_exp_of(saved[".pred"], tuned(plain, logged(TRAIN)).collect_predictions()[".pred"])
    errors = saved.group_by("neighbors").agg(mean=(pl.col("y") - pl.col(".pred")).abs().mean())
    scores = results.collect_metrics().select("neighbors", "mean")
    assert_frame_equal(scores, errors.sort("neighbors"), rel_tol=1e-10)
    assert results.null_metrics().equals(tuned(plain, TRAIN).null_metrics())
    assert results.extract_workflow().outcome_scale == "log"


def test_the_explanation_gives_the_prediction():
    fitted = in_logs().fit(TRAIN)
    logs = (pl.col(".weight") * pl.col("y").log()).sum()
    by_row = fitted.explain(TEST).group_by(".row", maintain_order=True).agg(logs=logs)
    assert_is_exp_of(fitted.predict(TEST)[".pred"], by_row["logs"])


@pytest.mark.slow
def test_a_step_that_uses_the_outcome_sees_the_logs():
    recipe = kf.recipe("y ~ .", TRAIN).step_learn_distance(kf.all_predictors())
    by_hand = kf.workflow(recipe, SPECS[0]).fit(logged(TRAIN))
    assert_is_exp_of(in_logs(SPECS[0], recipe).fit(TRAIN).predict(TEST), by_hand.predict(TEST))


def test_zero_is_refused_only_where_it_is_learned_from():
    data = DATA.with_columns(DATA["y"].scatter(159, 0))
    final = in_logs().last_fit(kf.initial_time_split(data))
    assert final.collect_predictions()["y"][-1] == 0
    for learn in (in_logs().fit, final.extract_workflow().add_intervals):
        with pytest.raises(kf.KnnframeError, match="'y' is 0 or less in 1 row"):
            learn(data[120:])


def test_classes_and_other_scales_are_refused():
    with pytest.raises(kf.KnnframeError, match="log scale is for a regression"):
        in_logs(preprocessor="Species ~ .").fit(kf.datasets.iris())
    with pytest.raises(kf.KnnframeError, match="'identity', 'log'"):
        in_logs().set_outcome_scale("sqrt")
