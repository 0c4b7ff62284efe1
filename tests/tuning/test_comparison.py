"""`compare_models`."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import knnframe as kf

RNG = np.random.default_rng(1)
A, B, C = RNG.normal(size=(3, 200))
DATA = pl.DataFrame({"a": A, "b": B, "c": C, "y": A + B + RNG.normal(size=200) / 2})
FOLDS = kf.vfold_cv(DATA, v=5, repeats=2, seed=1)
FORMULAS = {"a": "y ~ a", "both": "y ~ a + b", "all": "y ~ ."}


def scored(formulas=FORMULAS, resamples=FOLDS, spec=None, **options):
    rivals = kf.workflow_set(formulas, {"m": spec or kf.linear_reg()})
    return rivals.workflow_map(resamples, **options)


@pytest.mark.parametrize("metric", ["rmse", "rsq"])
@pytest.mark.parametrize(("names", "pairs"), [(["a", "both"], 1), (list(FORMULAS), 3)])
def test_the_limits_are_the_corrected_t_tests_shared_among_the_pairs(metric, names, pairs):
    rivals = scored({name: FORMULAS[name] for name in names})
    table = kf.compare_models(rivals, metric=metric, alpha=0.1)
    folds = rivals.collect_metrics(summarize=False).filter(pl.col(".metric") == metric)
    best, worst = (folds.filter(wflow_id=table["wflow_id"][at])[".estimate"] for at in (0, -1))
    gaps = worst - best
    scale = np.sqrt((1 / 10 + 1 / 4) * gaps.var())
    limits = stats.t.interval(1 - 0.1 / pairs, 9, gaps.mean(), scale)
    assert table.row(-1) == pytest.approx(("a_m", worst.mean(), gaps.mean(), *limits, "worse"))
    assert table.row(0)[2:] == (0, None, None, "best")


def test_a_needless_predictor_is_a_tie():
    table = scored().compare_models()
    assert table.columns == ["wflow_id", "mean", "difference", ".lower", ".upper", "verdict"]
    assert table["verdict"].to_list() == ["best", "tied", "worse"]


def test_identical_workflows_tie():
    assert scored(["y ~ a", "y ~ a"]).compare_models().row(1)[2:] == (0, 0, 0, "tied")


@pytest.mark.filterwarnings("ignore:One split")
@pytest.mark.parametrize("resamples", [FOLDS, kf.initial_split(DATA, seed=1)])
def test_the_best_of_many_candidates_gets_wider_limits_than_it_would_alone(resamples):
    formulas, options = {"a": "y ~ a", "both": "y ~ a + b"}, {"save_pred": True}
    grid = {"neighbors": range(2, 30)}
    tuned = scored(formulas, resamples, kf.knn_spec(kf.tune()), grid=grid, **options)
    best = [tuned.extract_workflow_set_result(id).show_best("rmse", 1) for id in tuned.workflows]
    specs = {f"m{at}": kf.knn_spec(row["neighbors"].item()) for at, row in enumerate(best)}
    alone = kf.workflow_set(formulas, specs, cross=False).workflow_map(resamples, **options)
    (_, mean, gap, low, high, _), plain = tuned.compare_models().row(1), alone.compare_models()
    assert (mean, gap) == pytest.approx(plain.row(1)[1:3])
    assert low < plain[".lower"][1]
    assert high > plain[".upper"][1]


def test_one_split_says_what_it_can_show():
    split = kf.initial_split(DATA, prop=0.5, seed=1)
    with pytest.raises(kf.KnnframeError, match="One split cannot.*save_pred=True"):
        scored(resamples=split).compare_models()
    rivals = scored(["y ~ a", "y ~ a + b"], split, metrics=kf.mae, save_pred=True)
    with pytest.warns(kf.KnnframeWarning, match="only compare these fitted models"):
        _, _, gap, low, high, verdict = rivals.compare_models().row(1)
    misses = rivals.collect_predictions().select((pl.col("y") - pl.col(".pred")).abs())["y"]
    gaps = misses[:100] - misses[100:]
    assert (gap, verdict) == (pytest.approx(gaps.mean()), "worse")
    assert high - low == pytest.approx(2 * 1.96 * gaps.std() / 10, rel=0.08)


def test_a_workflow_with_no_score_gets_no_verdict():
    rivals = kf.workflow_set("y ~ a", [kf.null_model(), kf.linear_reg()])
    with pytest.warns(kf.KnnframeWarning, match="rsq is undefined"):
        table = rivals.workflow_map(FOLDS).compare_models("rsq")
    assert table.row(1) == ("formula_null_model", None, None, None, None, None)


@pytest.mark.parametrize(
    ("formulas", "resamples", "message"),
    [
        (FORMULAS, kf.bootstraps(DATA, 3, seed=1), "bootstraps"),
        (FORMULAS, kf.sliding_window(DATA, lookback=99, assess_stop=30, step=30), "in time"),
        (["y ~ a + b", "y ~ ."], kf.loo_cv(DATA.head(20)), "every fold here has one row"),
        ("y ~ a", FOLDS, "one workflow"),
    ],
)
def test_what_the_test_does_not_hold_for_is_refused(formulas, resamples, message):
    with pytest.raises(kf.KnnframeError, match=message):
        scored(formulas, resamples).compare_models()
