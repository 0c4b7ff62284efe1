"""Whether `compare_models` and `int_pctl` err as seldom as they claim, by simulation.

`python -m benchmarks.error_rates [runs]`. Each rate should be at most about 5%.
"""

import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

import knnframe as kf
from knnframe.tuning.baseline import against_baseline

ALPHA = 0.05
_NAMES = list("abcde")
_POPULATION = 200_000


def _rows(rng: np.random.Generator, count: int, classes: bool) -> pl.DataFrame:
    """Every predictor says as much about `y` as any other, so models on one each are equal."""
    signal = rng.normal(size=count)
    columns = {name: signal + rng.normal(size=count) for name in _NAMES}
    y = signal + rng.normal(size=count) / 2
    return pl.DataFrame({**columns, "y": y > 0.5 if classes else y})


def _called_different(
    seed: int, models: int, draw: Callable[..., kf.Resamples | kf.Split], classes: bool, tuned: bool
) -> bool:
    data = _rows(np.random.default_rng(seed), 200, classes)
    spec = kf.knn_spec(kf.tune() if tuned else 9)
    rivals = kf.workflow_set([f"y ~ {name}" for name in _NAMES[:models]], spec).workflow_map(
        draw(data, seed=seed),
        grid={"neighbors": range(1, 41, 2)} if tuned else None,
        metrics=kf.accuracy if classes else kf.rmse,
        save_pred=True,
    )
    return "worse" in rivals.compare_models(alpha=ALPHA)["verdict"]


def false_verdicts(runs: int) -> Iterator[tuple[str, float]]:
    """How often any of several equally good workflows is called worse."""
    repeated = partial(kf.vfold_cv, v=5, repeats=3)
    cases = {
        "2 models, 10 folds, rmse": (2, kf.vfold_cv, False, False),
        "2 models, 10 folds, accuracy": (2, kf.vfold_cv, True, False),
        "2 models, 3 x 5 folds, accuracy": (2, repeated, True, False),
        "2 models, 15 Monte Carlo splits, rmse": (2, partial(kf.mc_cv, times=15), False, False),
        "2 tuned models, 10 folds, accuracy": (2, kf.vfold_cv, True, True),
        "5 models, 10 folds, rmse": (5, kf.vfold_cv, False, False),
        "2 models, one split, rmse": (2, kf.initial_split, False, False),
    }
    for name, case in cases.items():
        yield name, float(np.mean([_called_different(seed, *case) for seed in range(runs)]))


def missed_scores(runs: int) -> Iterator[tuple[str, float]]:
    """How often an interval misses the fitted model's score on a very large sample."""
    for classes, tested in ((True, 100), (True, 500), (False, 100), (False, 500), (False, 5000)):
        rng = np.random.default_rng(tested)
        training, population = _rows(rng, 200, classes), _rows(rng, _POPULATION, classes)
        workflow = kf.workflow("y ~ a + b", kf.knn_spec(15))
        whole = workflow.last_fit(kf.make_splits(training, population))
        truth = whole.collect_metrics()[".estimate"]
        first = whole.scores.scorer.metrics.metrics[0]
        true_gain = against_baseline(whole.scores, first).difference
        misses, gain_misses = [], []
        for seed in range(runs):
            final = workflow.last_fit(kf.make_splits(training, _rows(rng, tested, classes)))
            limits = final.int_pctl(seed=seed)
            gain = against_baseline(final.scores, first).lead
            misses.append(~truth.is_between(limits[".lower"], limits[".upper"]))
            gain_misses.append(not gain.lower <= true_gain <= gain.upper)
        names = limits[".metric"]
        for metric, rate in zip(names, np.mean(misses, axis=0), strict=True):
            yield f"{metric}, {tested:,} testing rows", rate
        yield f"{names[0]} less the null model's, {tested:,} rows", float(np.mean(gain_misses))


def main() -> int:
    os.environ["TQDM_DISABLE"] = "1"
    warnings.simplefilter("ignore", kf.KnnframeWarning)
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    most, missed = ALPHA + 3 * math.sqrt(ALPHA * (1 - ALPHA) / runs), False
    print(f"{runs:,} runs each. A rate above {most:.1%} is more than chance would give.")
    for simulation in (false_verdicts, missed_scores):
        print(simulation.__doc__)
        for name, rate in simulation(runs):
            print(f"  {name:<48} {rate:6.1%} {'MISSED' if rate > most else 'met'}", flush=True)
            missed |= rate > most
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
