"""Every decision of `knnframe tune`, made once from the options and the data.

`analysis.py` carries a plan out, and `script.py` writes it as Python. Neither decides anything.
"""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import polars as pl

from knnframe.cli.calls import Call, call
from knnframe.cli.options import READING_OPTIONS, USUAL_LARGEST_K
from knnframe.core.errors import KnnframeError, counted, listed, warn
from knnframe.core.formulas import parse_formula
from knnframe.core.frames import column, columns, kind, unnamed, unusable
from knnframe.core.levels import Levels
from knnframe.core.placeholders import tune
from knnframe.core.selectors import all_nominal_predictors, all_numeric_predictors, all_predictors
from knnframe.datasets.bundled import BUNDLED
from knnframe.models.knn.knn_spec import knn_spec
from knnframe.models.outcome import outcome_levels
from knnframe.models.spec import Spec
from knnframe.rcompat.stream import set_seed
from knnframe.reading.read_data import read_data
from knnframe.recipes.recipe import Recipe
from knnframe.resampling.folds import vfold_cv
from knnframe.resampling.holdouts import initial_split
from knnframe.resampling.split import Resamples, Split
from knnframe.scoring.metric_set import MetricSet, as_metric_set, metric_set
from knnframe.tuning.run import fewest_training_rows

_FEWEST_ROWS = 8
_FEWEST_ROWS_TO_STRATIFY_NUMBERS = 60


@dataclass(frozen=True)
class Splitting:
    """How the test set is kept aside, and the training rows are divided into folds."""

    seed: int
    split: Call[Split]
    folds: Call[Resamples]

    def draw(self, data: pl.DataFrame) -> tuple[Split, Resamples]:
        """Set the seed, and make the split and the folds."""
        set_seed(self.seed)
        split = self.split.run(data)
        return split, self.folds.run(split.training())


@dataclass(frozen=True, eq=False)
class Plan:
    """An analysis that suits the data, ready to be run or written out."""

    reading: Call[pl.DataFrame]
    is_bundled: bool
    data: pl.DataFrame  # as read, less the rows with no outcome
    outcome: str
    rows_left_out: int
    splitting: Splitting
    formula: str
    steps: Sequence[Call[Recipe]]
    spec: Call[Spec]
    metrics: Call[MetricSet]
    metric: str  # the one that chooses K
    grid: dict[str, range | list[int]]
    report: str | None


def make_plan(options: Namespace) -> Plan:
    """Read the data and decide on the analysis. A note for the user is given with `warn`."""
    is_bundled = options.data in BUNDLED and not os.path.isfile(options.data)
    reading = call(BUNDLED[options.data]) if is_bundled else _file_reading(options)
    data = reading.run()
    formula = parse_formula(options.formula, data)
    if formula.outcome is None or not formula.predictors:
        raise KnnframeError('The formula needs an outcome and a predictor, as in "y ~ a + b".')
    truth = column(data, formula.outcome)
    levels = outcome_levels(truth, options.mode)
    predictors = columns(data, formula.predictors)
    _check_columns(truth, levels, predictors)

    if left_out := truth.null_count():
        verb = "was" if left_out == 1 else "were"
        warn(f"{counted(left_out, 'row')} had no outcome ({truth.name}) and {verb} left out.")
        data = data.filter(unnamed(truth).is_not_null())
    splitting = _splitting(options, column(data, truth.name))
    _, folds = splitting.draw(data)
    largest_k = min(USUAL_LARGEST_K, fewest_training_rows(folds))
    metrics, event = _metric_names(options.metric, levels), options.event
    if event is not None and levels is not None:
        event = levels.values[levels.position(event, "event")]
    return Plan(
        reading=reading,
        is_bundled=is_bundled,
        data=data,
        outcome=truth.name,
        rows_left_out=left_out,
        splitting=splitting,
        formula=options.formula,
        steps=_steps(predictors),
        spec=call(knn_spec, neighbors=tune(), mode=options.mode, engine=options.engine),
        metrics=call(metric_set, *metrics, event=event),
        metric=metrics[0],
        grid={"neighbors": options.neighbors or range(1, largest_k + 1)},
        report=options.report,
    )


def _file_reading(options: Namespace) -> Call[pl.DataFrame]:
    name = options.data
    near = get_close_matches(name.lower(), BUNDLED, n=1)
    if near and "." not in name and not os.path.isfile(name):
        raise KnnframeError(f"There is no file or data set {name!r}. Did you mean {near[0]!r}?")
    settings = {keyword: getattr(options, keyword) for keyword in READING_OPTIONS}
    return call(read_data, name, **settings)


def _check_columns(truth: pl.Series, levels: Levels | None, predictors: list[pl.Series]) -> None:
    """Name the faults that would otherwise surface in a split or a step that the user never saw."""
    rows = len(truth) - truth.null_count()
    if rows < _FEWEST_ROWS:
        raise KnnframeError(
            f"The data has {counted(rows, 'row')} with an outcome. A test set and folds need at "
            f"least {_FEWEST_ROWS}."
        )
    if levels is not None and unnamed(truth).drop_nulls().n_unique() > rows / 2:
        raise KnnframeError(
            f"The outcome {truth.name!r} has {len(levels):,} classes in {rows:,} rows, too many to "
            "learn. Predict another column, or for numbers pass --mode regression."
        )
    for series in predictors:
        if kind(series.dtype) == "other":
            raise unusable(series, "as a predictor")
    constant = [series.name for series in predictors if unnamed(series).n_unique() == 1]
    if len(constant) == len(predictors):
        raise KnnframeError(f"No predictor varies ({listed(constant)}). Choose other columns.")
    if constant:
        warn(f"The same in every row, and so not used: {listed(constant)}.")


def _splitting(options: Namespace, truth: pl.Series) -> Splitting:
    # Strata of more than five different numbers are quartiles, which need enough rows.
    is_binned = kind(truth.dtype) == "numeric" and unnamed(truth).n_unique() > 5
    is_too_small = is_binned and len(truth) < _FEWEST_ROWS_TO_STRATIFY_NUMBERS
    strata = {} if is_too_small else {"strata": truth.name, "pool": 0}
    return Splitting(
        options.seed,
        call(initial_split, prop=0.75, **strata),
        call(vfold_cv, v=options.folds, **strata),
    )


def _steps(predictors: Sequence[pl.Series]) -> list[Call[Recipe]]:
    kinds = {kind(series.dtype) for series in predictors}
    numbers, text = all_numeric_predictors(), all_nominal_predictors()
    steps = []
    if "numeric" in kinds:
        steps.append(call(Recipe.step_impute_median, numbers))
    if flags := [s.name for s in predictors if kind(s.dtype) == "boolean" and s.has_nulls()]:
        steps.append(call(Recipe.step_impute_mode, flags))
    if "nominal" in kinds:
        steps.append(call(Recipe.step_impute_mode, text))
        steps.append(call(Recipe.step_novel, text, new_level=_unused_level(predictors)))
        steps.append(call(Recipe.step_dummy, text, one_hot=True))
    return [*steps, call(Recipe.step_zv, all_predictors()), call(Recipe.step_normalize, numbers)]


def _unused_level(predictors: Sequence[pl.Series]) -> str:
    texts = [series for series in predictors if kind(series.dtype) == "nominal"]
    taken = {label for series in texts for label in Levels.of(series).labels}
    level = "new"
    while level in taken:
        level += "_level"
    return level


def _metric_names(asked: list[str] | None, levels: Levels | None) -> list[str]:
    """The metrics that were asked for, and then the usual ones."""
    usual = ["rmse", "rsq"] if levels is None else ["accuracy", "roc_auc"]
    if asked:
        as_metric_set(list(dict.fromkeys(asked)), levels)  # refuses those that do not suit
    return list(dict.fromkeys([*(asked or []), *usual]))
