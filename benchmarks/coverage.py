"""Whether prediction intervals keep their level on real tables: `python -m benchmarks.coverage`."""

import os
import sys
import warnings
from collections.abc import Iterator

import polars as pl

import knnframe as kf
from benchmarks.tables import REGRESSION, table

LEVELS = (0.8, 0.9, 0.95)
TOLERANCE = 0.02
SEEDS = (1, 2, 3)


def _workflows(data: pl.DataFrame) -> dict[str, kf.Workflow]:
    numbers, text = kf.all_numeric_predictors(), kf.all_nominal_predictors()
    complete = kf.recipe("y ~ .", data).step_impute_median(numbers).step_unknown(text)
    complete = complete.step_novel(text).step_zv(kf.all_predictors())
    scaled = complete.step_normalize(numbers).step_dummy(text).step_zv(kf.all_predictors())
    learned = complete.step_learn_distance(kf.all_predictors())
    knn = kf.knn_spec(10, "triangular", mode="regression")
    return {
        "knn": kf.workflow(scaled, knn),
        "learned distance": kf.workflow(learned, knn),
        "linear": kf.workflow(scaled, kf.linear_reg()),
    }


def _trials(name: str, seed: int) -> Iterator[dict[str, object]]:
    """The share of testing rows inside their intervals, by model, source and level."""
    split = kf.initial_validation_split(table(name), prop=(0.5, 0.2), seed=seed)
    training, testing = split.training(), split.testing()
    for model, workflow in _workflows(training).items():
        fitted = workflow.fit(training)
        sources = {
            "held-out rows": split.validation(),
            "10 folds": workflow.fit_resamples(kf.vfold_cv(training, seed=seed), save_pred=True),
            "bootstraps": workflow.fit_resamples(kf.bootstraps(training, 5, seed=seed)),
        }
        for source, held_out in sources.items():
            banded = fitted.add_intervals(held_out)
            for level in LEVELS:
                lower, upper = banded.predict(testing, type="pred_int", level=level)
                covered = testing["y"].is_between(lower, upper).mean()
                yield {"model": model, "source": source, "level": level, "covered": covered}


def main() -> int:
    os.environ["TQDM_DISABLE"] = "1"
    warnings.simplefilter("ignore", kf.KnnframeWarning)
    trials = [trial for name in REGRESSION for seed in SEEDS for trial in _trials(name, seed)]
    means = pl.DataFrame(trials).group_by("model", "source", "level", maintain_order=True).mean()
    is_missed = abs(means["covered"] - means["level"]) > TOLERANCE
    print(f"Mean coverage over {len(REGRESSION)} tables and {len(SEEDS)} splits of each")
    for (model, source, level, covered), missed in zip(means.rows(), is_missed, strict=True):
        print(
            f"  {model:<17} {source:<14} {level:.2f} {covered:.3f} {'MISSED' if missed else 'met'}"
        )
    return int(is_missed.any())


if __name__ == "__main__":
    sys.exit(main())
