"""Whether "Better than guessing?" holds: noise and a modest signal, from tuning to the verdict.

`python -m benchmarks.verdicts [runs] [setting ...]`. Noise should be called better in at most about
5% of runs, and the signal in most.
"""

import math
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

import knnframe as kf
from knnframe.reports.study import Study

ALPHA = 0.05
MODEST_SIGNAL = 1.0  # in units of the noise, so that it explains half of a latent variance
_COST = kf.metric_tweak("cost", kf.error_cost, false_negative=5)
_NEIGHBORS = [1, 3, 7, 15, 31, 63]
_THRESHOLDS = [step / 20 for step in range(1, 20)]

Outcome = Callable[[np.ndarray], np.ndarray]


def _top(share: float) -> Outcome:
    """Classes of exactly this balance, as in a designed study, which is the harder case."""
    return lambda latent: latent > np.quantile(latent, 1 - share)


@dataclass(frozen=True)
class Setting:
    """A kind of analysis."""

    outcome: Outcome
    metric: kf.Metric
    rows: int = 400
    group_size: int = 1
    tunes_threshold: bool = False
    learns_distance: bool = False
    learns_logs: bool = False
    workflows: int = 1
    tunes_on_one_split: bool = False


_with_threshold = partial(Setting, tunes_threshold=True)
SETTINGS = {
    "balanced": Setting(_top(0.5), kf.accuracy),
    "rare": Setting(_top(0.08), kf.roc_auc, rows=1000),
    "cost": _with_threshold(_top(0.28), _COST, rows=1000),
    "small_cost": _with_threshold(_top(0.28), _COST),
    "rare_cost": _with_threshold(_top(0.08), _COST, rows=2000),
    "validation_cost": _with_threshold(_top(0.28), _COST, rows=1000, tunes_on_one_split=True),
    "f_meas": _with_threshold(_top(0.2), kf.f_meas, rows=1000),
    # Precision chooses a threshold that flags a handful of rows, too few to tell from luck.
    "precision": _with_threshold(_top(0.3), kf.precision),
    "skewed": Setting(np.exp, kf.mae, rows=2000),
    "skewed_in_logs": Setting(np.exp, kf.mae, learns_logs=True),
    "learned": Setting(lambda latent: latent, kf.rmse, learns_distance=True),
    "groups": Setting(_top(0.5), kf.accuracy, rows=3000, group_size=10),
    "set": Setting(_top(0.5), kf.roc_auc, workflows=4),
}


def _table(setting: Setting, signal: float, seed: int) -> pl.DataFrame:
    """Only `a` can tell anything. The rows of a group are near copies of each other."""
    rng, groups = np.random.default_rng(seed), np.arange(setting.rows) // setting.group_size
    draws = rng.normal(size=(groups[-1] + 1, 5))[groups] + rng.normal(size=(setting.rows, 5)) / 10
    y = setting.outcome(signal * draws[:, 0] + draws[:, 4])
    return pl.DataFrame(draws[:, :4], list("abcd")).with_columns(y=y, group=groups)


def called_better(setting: Setting, signal: float, seed: int) -> tuple[bool, bool]:
    """Whether a report says yes: of the tuning alone, and with its last fit."""
    data = _table(setting, signal, seed)
    resamples: kf.Resamples | kf.Split
    if setting.group_size > 1:
        split = kf.group_vfold_cv(data, "group", 4, seed=seed)[0]
        resamples = kf.group_vfold_cv(split.training(), "group", 5, seed=seed)
    else:
        split = kf.initial_split(data, seed=seed)
        draw = kf.initial_split if setting.tunes_on_one_split else partial(kf.vfold_cv, v=5)
        resamples = draw(split.training(), seed=seed)

    workflows, grid = {}, dict[str, object](neighbors=_NEIGHBORS)
    for name in "abcd"[: setting.workflows]:
        recipe = kf.recipe(f"y ~ {name}" if setting.workflows > 1 else "y ~ a + b", data)
        if setting.learns_distance:
            recipe = recipe.step_learn_distance(kf.all_predictors())
        workflows[name] = kf.workflow(recipe, kf.knn_spec(kf.tune()))
        if setting.learns_logs:
            workflows[name] = workflows[name].set_outcome_scale("log")
        if setting.tunes_threshold:
            tailor = kf.tailor().adjust_probability_threshold(kf.tune())
            workflows[name], grid["threshold"] = workflows[name].add_tailor(tailor), _THRESHOLDS
    tuned = kf.as_workflow_set(**workflows).workflow_map(
        resamples,
        grid=grid,
        metrics=setting.metric,
        save_pred=setting.tunes_on_one_split,
        seed=seed,
    )
    best = tuned.rank_results()["wflow_id"][0]
    chosen = workflows[best].finalize_workflow(
        tuned.extract_workflow_set_result(best).select_best()
    )
    final = chosen.last_fit(split, setting.metric, seed=seed)
    return _says_yes(Study.of(tuned, None, None)), _says_yes(Study.of(tuned, None, final))


def _says_yes(study: Study) -> bool:
    comparison = study.fair_baseline
    # A model that is behind is never called better, which spares its bootstrap.
    return comparison is not None and comparison.difference > 0 and comparison.verdict == "better"


def yes_rates(setting: Setting, signal: float, runs: int) -> np.ndarray:
    """How often `called_better` is so, over this many seeds."""
    with warnings.catch_warnings(action="ignore", category=kf.KnnframeWarning):
        return np.mean([called_better(setting, signal, seed) for seed in range(runs)], axis=0)


def main() -> int:
    os.environ["TQDM_DISABLE"] = "1"
    runs, names = int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:] or SETTINGS
    most, missed = ALPHA + 2 * math.sqrt(ALPHA * (1 - ALPHA) / runs), False
    print(f"How often it says yes (tuning alone, with a last fit): {runs} runs of noise, and")
    print(f"{runs // 6} of a signal. For noise, over {most:.1%} is more than chance would give.")
    for name in names:
        noise = yes_rates(SETTINGS[name], 0, runs)
        signal = yes_rates(SETTINGS[name], MODEST_SIGNAL, runs // 6)
        is_missed = noise.max() > most or signal.min() <= 0.5
        rates = "noise {:5.1%} {:5.1%}   signal {:4.0%} {:4.0%}".format(*noise, *signal)
        print(f"  {name:<16} {rates}  {'MISSED' if is_missed else 'met'}", flush=True)
        missed |= is_missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
