"""Whether `compare_models` and `int_pctl` err as seldom as they claim, by simulation.

`python -m benchmarks.error_rates [runs]`. Each rate should be at most about 5%.
"""

import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

import knnframe as kf
from knnframe.resampling.split import Scheme
from knnframe.tuning.baseline import against_baseline
from knnframe.tuning.comparison import Comparison

ALPHA = 0.05
_NAMES = list("abcde")
_POPULATION = 400_000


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


def _skewed(rng: np.random.Generator, count: int) -> pl.DataFrame:
    return _rows(rng, count, False).with_columns(pl.col("y").exp())


def _grouped(rng: np.random.Generator, count: int, classes: bool) -> pl.DataFrame:
    """Groups of 20 like rows."""
    groups = np.arange(count) // 20
    rows = _rows(rng, count // 20, classes)[groups]
    return rows.with_columns(pl.col("a") + rng.normal(size=count) / 10, group=groups)


Draw = Callable[[np.random.Generator, int], pl.DataFrame]
_CLASSES, _AMOUNTS = partial(_rows, classes=True), partial(_rows, classes=False)
INTERVAL_CASES: dict[str, tuple[Draw, int, kf.Metric]] = {
    "accuracy, 100 rows": (_CLASSES, 100, kf.accuracy),
    "roc_auc, 100 rows": (_CLASSES, 100, kf.roc_auc),
    "rmse, 100 rows": (_AMOUNTS, 100, kf.rmse),
    "mae, 500 skewed rows": (_skewed, 500, kf.mae),
    "accuracy, 20 groups": (partial(_grouped, classes=True), 400, kf.accuracy),
    "rmse, 20 groups": (partial(_grouped, classes=False), 400, kf.rmse),
    "rmse, 10 groups": (partial(_grouped, classes=False), 200, kf.rmse),
}


def miss_rates(draw: Draw, tested: int, metric: kf.Metric, runs: int) -> np.ndarray:
    """How often the intervals of the score, and of its lead over the baseline, miss the truth."""
    rng, workflow = np.random.default_rng(tested), kf.workflow("y ~ a + b", kf.knn_spec(15))
    training = draw(rng, 200)

    def compared(count: int) -> Comparison:
        split = kf.make_splits(training, draw(rng, count))
        if "group" in training.columns:
            split = replace(split, scheme=Scheme(group="group"))
        return against_baseline(workflow.last_fit(split, metric).scores, metric)

    truth = compared(_POPULATION)
    found = (compared(tested) for _ in range(runs))
    limits = np.array([[one.ours.interval[1:], one.lead[1:]] for one in found])
    true = np.array([truth.ours.score, truth.difference])
    return 1 - np.mean((limits[..., 0] <= true) & (true <= limits[..., 1]), axis=0)


def missed_scores(runs: int) -> Iterator[tuple[str, float]]:
    """How often an interval misses the fitted model's score on a very large sample."""
    for name, case in INTERVAL_CASES.items():
        yield from zip(
            (name, "    its lead over the baseline"), miss_rates(*case, runs), strict=True
        )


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
