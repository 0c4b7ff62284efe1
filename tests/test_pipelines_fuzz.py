"""Whole pipelines, made at random.

A valid one must run to its end. One with odd frames, names and formulas must give a sound result
or a `KnnframeError`.
"""

import inspect
import warnings
from collections import Counter
from contextlib import suppress

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import HealthCheck, given, note, settings, strategies as st
from polars.testing import assert_frame_equal

import knnframe as kf
from tests.random_pipelines import (
    COEFFICIENT_SPECS,
    KNN_ENGINES,
    Chooser,
    a_formula,
    a_frame,
    a_recipe,
    a_spec,
    a_valid_workflow,
    classes,
    numbers,
    some_resamples,
    spoiled,
    with_decisions,
)

METRICS = [item for _, item in inspect.getmembers(kf) if isinstance(item, kf.Metric)]


def metrics_for(levels):
    if levels is None:
        return [metric for metric in METRICS if metric.kind == "numeric"]
    suitable = [metric for metric in METRICS if len(levels) == 2 or not metric.two_classes_only]
    return [metric for metric in suitable if metric.kind != "numeric"]


def values_to_try(tunable):
    return [0, 0.3, 1] if tunable.id == "threshold" else [1, 3]


def check_numbers(table, names, nulls=False):
    """The columns are finite. With `nulls`, undefined values may be null, but never NaN."""
    for name in names:
        values = table.get_column(name).alias("value")
        assert np.isfinite((values.drop_nulls() if nulls else values).to_numpy()).all(), table


def check_predictions(fitted, new):
    predicted = fitted.predict(new)
    assert predicted.shape == (new.height, 1)
    if fitted.levels is None:
        check_numbers(predicted, [".pred"])
    else:
        assert set(predicted[".pred_class"]) <= set(fitted.levels.values)
        chances = fitted.predict(new, type="prob").to_numpy()
        assert chances.shape == (new.height, len(fitted.levels))
        assert (chances >= 0).all()
        np.testing.assert_allclose(chances.sum(axis=1), 1)


def check_decisions(fitted, new):
    scored = fitted.augment(new)
    assert scored[".event"].cast(pl.String).unique().to_list() == [fitted.event]
    if fitted.threshold is not None:
        is_likely = scored[f".pred_{fitted.event}"] >= fitted.threshold
        assert (scored[".pred_class"] == fitted.event).to_list() == is_likely.to_list()


def check_intervals(banded, new, folder):
    narrow, wide = (banded.predict(new, type="pred_int", level=level) for level in (0.5, 0.8))
    ends = [wide[:, 0], narrow[:, 0], banded.predict(new)[:, 0], narrow[:, 1], wide[:, 1]]
    assert (np.diff(ends, axis=0) >= 0).all()
    assert_frame_equal(banded.predict(new.lazy(), type="pred_int", level=0.8).collect(), wide)
    if banded.spec.engine != "sklearn":
        banded.save(folder / "banded.knn")
        assert kf.load(folder / "banded.knn").predict(new, type="pred_int", level=0.8).equals(wide)


def check_explanation(fitted, new):
    """The neighbours' weights make up the prediction."""
    voters = fitted.explain(new)
    rows, weights = voters[".row"].to_numpy(), voters[".weight"].to_numpy()
    np.testing.assert_allclose(np.bincount(rows, weights), np.ones(new.height))
    shares = voters.select(cs.starts_with(".share_")).to_numpy().sum(axis=1)
    assert (np.isclose(shares, 1) | (shares == 0)).all()
    assert fitted.explain(new, top=1).height == new.height
    outcomes = voters.get_column(fitted.outcome)
    if fitted.levels is None:
        votes, predicted = outcomes.to_numpy(), fitted.predict(new)
    else:
        votes = (outcomes == fitted.levels.values[0]).to_numpy()
        predicted = fitted.predict(new, type="prob")
    np.testing.assert_allclose(np.bincount(rows, weights * votes), predicted[:, 0], atol=1e-9)


def fit_and_predict(choose, workflow, data, folder):
    values = {t.id: choose.pick(values_to_try(t)) for t in workflow.tunables}
    fitted = workflow.finalize_workflow(values).fit(data)
    assert fitted.outcome in repr(fitted)
    check_predictions(fitted, data.head(choose.pick([100], [0, 1])))
    with suppress(kf.KnnframeError):
        remade = {
            s.name: spoiled(choose, (numbers if s.dtype.is_numeric() else classes)(choose, 5))
            for s in data
        }
        check_predictions(fitted, pl.DataFrame(remade))
    with choose.may_refuse(type(fitted.spec) in COEFFICIENT_SPECS):
        assert fitted.tidy().height
        assert fitted.glance().height == 1
    if fitted.spec.engine != "sklearn":
        fitted.save(folder / "model.knn")
        loaded = kf.load(folder / "model.knn")
        answers = []
        for model in (fitted, loaded):
            kf.set_seed(1)
            answers.append(model.predict(data))
        assert answers[0].equals(answers[1])
    augmented = fitted.augment(data)
    assert augmented.columns[-data.width :] == data.columns
    assert fitted.augment(data.lazy()).collect().shape == augmented.shape
    assert augmented.height == data.height
    by = choose.pick([None], data.columns)
    metrics = choose.pick([metrics_for(fitted.levels)], [METRICS])
    for score in (kf.metrics, choose.pick(metrics), choose.pick(metrics)):
        with choose.may_refuse():
            check_numbers(score(augmented, fitted.outcome, by=by), [".estimate"], nulls=True)
    for table in (kf.conf_mat, kf.roc_curve, kf.pr_curve):
        with choose.may_refuse(fitted.levels is not None):
            assert repr(table(augmented, fitted.outcome))
    if workflow.event is not None:
        check_decisions(fitted, data)
    if not choose.oddness and fitted.spec.engine in KNN_ENGINES:
        check_explanation(fitted, data.head(5))


def tune_and_finish(choose, workflow, data, folder):
    split = kf.initial_split(data, strata=choose.pick([None, data.columns[0]]))
    # A stratified split lists its rows class by class, which would leave windows with one class.
    shuffled = split.training()[choose.rng.permutation(split.training().height)]
    resamples = some_resamples(choose, shuffled)
    grid = {t.id: choose.pick([values_to_try(t)], [[1], [2, 9, 12]]) for t in workflow.tunables}
    grid = choose.pick([grid], [None, 3]) if grid else None
    metrics = choose.pick([None], [kf.metric_set(metric) for metric in METRICS])
    results = workflow.tune_grid(resamples, grid, metrics, save_pred=True)
    assert "candidate" in repr(results)
    summary = results.collect_metrics()
    check_numbers(summary, ["mean", "std_err"], nulls=True)
    candidates = summary[".config"].n_unique()
    assert results.collect_metrics(type="wide").height == candidates
    is_pooled = results.scores.is_pooled
    with choose.may_refuse(not is_pooled):
        check_numbers(results.collect_metrics(summarize=False), [".estimate"], nulls=True)
    with choose.may_refuse():
        held_out = sum(part.testing().height for part in results.scores.resamples)
        assert results.collect_predictions().height == held_out * candidates
        assert results.collect_predictions(summarize=True).height <= held_out * candidates
    has_std_err = len(results.scores.resamples) > 1 and not is_pooled
    tunes_only_k = workflow.spec.engine in KNN_ENGINES and len(workflow.tunables) == 1
    with choose.may_refuse(has_std_err and tunes_only_k):
        assert results.select_by_one_std_err().height == 1
    best = results.select_best()
    assert best.height == 1
    with choose.may_refuse(not data.dtypes[0].is_numeric()):
        assert results.conf_mat_resampled(best)["Freq"].sum() > 0
    final = workflow.finalize_workflow(best).last_fit(split, metrics)
    check_numbers(final.collect_metrics(), [".estimate"], nulls=True)
    check_predictions(final.extract_workflow(), split.testing())
    assert final.collect_predictions().height == split.testing().height
    with choose.may_refuse():
        check_numbers(final.int_pctl(), [".lower", ".upper"], nulls=True)
    if final.extract_workflow().levels is None and not choose.oddness:
        fitted = workflow.finalize_workflow(best).fit(results.scores.resamples.data)
        banded = fitted.add_intervals(choose.pick([split.testing(), results]))
        check_intervals(banded, split.testing(), folder)


def run_pipeline(seed, oddness, folder):
    """The names of the paths that ran to their end, each with its engine."""
    choose, finished = Chooser(seed, oddness), []
    has_classes = choose.pick([True, False])
    data = a_frame(choose, has_classes, has_text=choose.pick([True, False]))
    kf.set_seed(seed)
    with warnings.catch_warnings(), suppress(kf.KnnframeError):
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", kf.KnnframeWarning)
        formula = a_formula(choose, data)
        preprocessor = choose.pick(
            [lambda: formula, *[lambda: a_recipe(choose, formula, data)] * 2]
        )
        workflow = kf.workflow(preprocessor(), a_spec(choose, has_classes))
        if data.dtypes[0] == pl.String and not data.to_series().has_nulls():
            workflow = with_decisions(choose, workflow, data.to_series())
        for path in (fit_and_predict, tune_and_finish):
            with suppress(kf.KnnframeError):
                path(choose, workflow, data, folder)
                finished.append((path.__name__, workflow.spec.engine))
    return finished


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_a_valid_pipeline_runs_to_its_end(seed, tmp_path):
    choose = Chooser(seed, oddness=0)
    kf.set_seed(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", kf.KnnframeWarning)
        data, workflow = a_valid_workflow(choose)
        workflow = with_decisions(choose, workflow, data.to_series())
        fit_and_predict(choose, workflow, data, tmp_path)
        tune_and_finish(choose, workflow, data, tmp_path)


@pytest.mark.slow
def test_a_pipeline_ends_in_a_sound_result_or_a_plain_error(tmp_path):
    finished, examples = Counter(), 200

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 2**31 - 1), st.sampled_from([0.03, 0.1, 0.2, 0.4]))
    def check(seed, oddness):
        note(f"run_pipeline({seed}, {oddness}, folder)")
        finished.update(run_pipeline(seed, oddness, tmp_path))

    check()
    assert finished.total() > 2 * examples / 5
    assert {engine for _, engine in finished} >= {*KNN_ENGINES, "parsnip", "sklearn"}
    assert {path for path, _ in finished} == {"fit_and_predict", "tune_and_finish"}
