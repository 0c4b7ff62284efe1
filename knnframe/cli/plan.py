"""Every decision of `knnframe tune`, made once from the options and the data.

`analysis.py` carries a plan out or writes it as Python, and decides nothing.
"""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import polars as pl

from knnframe.cli.calls import Call
from knnframe.cli.options import DEFAULT_LARGEST_K, READING_OPTIONS, lines_for_command_line
from knnframe.cli.preprocessing import scaling_steps, usable_formula
from knnframe.cli.splitting import Splitting, split_at_random, split_in_time
from knnframe.cli.tidying import tidy_rows
from knnframe.core.errors import KnnframeError, collected_warnings, counted, listed
from knnframe.core.formulas import parse_formula
from knnframe.core.frames import column, columns, require_columns, unnamed
from knnframe.core.levels import Level, Levels
from knnframe.core.placeholders import tune
from knnframe.core.selectors import all_predictors
from knnframe.datasets.bundled import BUNDLED
from knnframe.models.knn.knn_spec import knn_spec
from knnframe.models.outcome import Mode, outcome_levels
from knnframe.models.spec import Spec
from knnframe.rcompat.stream import set_seed
from knnframe.reading.read_data import read_data, sheet_names
from knnframe.recipes.recipe import Recipe
from knnframe.resampling.split import Resamples
from knnframe.scoring.metric_set import MetricSet, as_metric_set, metric_set
from knnframe.tuning.run import fewest_training_rows

_FEWEST_ROWS = 8


@dataclass(frozen=True, eq=False)
class Plan:
    """An analysis that suits the data, ready to be run or written out."""

    data_code: str  # Python that reads and tidies `data`
    rows_left_out: int
    seed: int
    splitting: Splitting
    formula: str
    steps: Sequence[Call[Recipe]]
    spec: Call[Spec]
    event: Level | None
    metrics: Call[MetricSet]
    metric: str  # the one that chooses K
    grid: dict[str, range | list[int]]
    report: str | None
    notes: Sequence[str] = ()  # what was left out or changed, in the command's words


def make_plan(options: Namespace) -> Plan:
    """Read the data and decide on the analysis."""
    with collected_warnings() as warnings:
        plan = _decided(options)
    return replace(plan, notes=lines_for_command_line(warnings))


def _decided(options: Namespace) -> Plan:
    is_bundled = options.data in BUNDLED and not os.path.isfile(options.data)
    reading = Call(BUNDLED[options.data]) if is_bundled else _file_reading(options)
    module, as_read = "kf.datasets" if is_bundled else "kf", reading.run()
    outcome = _outcome_name(options, as_read)
    tidied = tidy_rows(as_read, outcome, options.time, options.twins)
    data = tidied.data
    levels = _checked_levels(column(data, outcome), options.mode)
    set_seed(options.seed)
    if options.time is None:
        splitting = split_at_random(data, outcome, options.folds)
    else:
        splitting = split_in_time(data, options.time, options.folds)
    formula = usable_formula(options.formula, data, splitting.folds, options.time)
    steps, spec = _model(options, columns(data, parse_formula(formula, data).predictors))
    metrics = _metric_names(options.metric, levels)
    return Plan(
        data_code="\n\n".join([f"data = {module}.{reading.code()}", *tidied.code]),
        rows_left_out=as_read.height - data.height,
        seed=options.seed,
        splitting=splitting,
        formula=formula,
        steps=steps,
        spec=spec,
        event=_event(options.event, levels),
        metrics=Call(metric_set, *metrics),
        metric=metrics[0],
        grid={"neighbors": _values_of_k(options.neighbors, splitting.folds)},
        report=options.report,
    )


def _file_reading(options: Namespace) -> Call[pl.DataFrame]:
    name = options.data
    near = get_close_matches(name.lower(), BUNDLED, n=1)
    if near and "." not in name and not os.path.isfile(name):
        raise KnnframeError(f"There is no file or data set {name!r}. Did you mean {near[0]!r}?")
    settings = {keyword: getattr(options, keyword) for keyword in READING_OPTIONS}
    return Call(read_data, name, **settings)


def _outcome_name(options: Namespace, data: pl.DataFrame) -> str:
    """The formula's outcome, once every column that the options name has been found."""
    try:
        formula = parse_formula(options.formula, data)
        require_columns(data.columns, [] if options.time is None else [options.time])
    except KnnframeError as error:
        raise KnnframeError(error, _other_sheets(options)) from None
    if formula.outcome is None or not formula.predictors:
        raise KnnframeError('The formula needs an outcome and a predictor, as in "y ~ a + b".')
    if options.time == formula.outcome:
        raise KnnframeError(
            "--time names the outcome. Name the column that says when a row is from."
        )
    return formula.outcome


def _other_sheets(options: Namespace) -> str:
    sheets = sheet_names(options.data) if os.path.isfile(os.path.expanduser(options.data)) else []
    if len(sheets) < 2:
        return ""
    return (
        f" The sheet that was read is {options.sheet or sheets[0]!r}; --sheet picks among "
        f"{listed(sheets, most=20)}."
    )


def _checked_levels(truth: pl.Series, mode: Mode | None) -> Levels | None:
    """The classes, or None in a regression. Too few rows, or too many classes, are refused."""
    if len(truth) < _FEWEST_ROWS:
        raise KnnframeError(
            f"The data has {counted(len(truth), 'row')} with an outcome. A test set and folds need "
            f"at least {_FEWEST_ROWS}."
        )
    levels = outcome_levels(truth, mode)
    if levels is not None and unnamed(truth).n_unique() > len(truth) / 2:
        raise KnnframeError(
            f"The outcome {truth.name!r} has {len(levels):,} classes in {len(truth):,} rows, too "
            "many to learn. Predict another column, or for numbers pass --mode regression."
        )
    return levels


def _model(
    options: Namespace, predictors: list[pl.Series]
) -> tuple[list[Call[Recipe]], Call[Spec]]:
    is_learned = options.distance == "learned"
    if is_learned and options.engine not in (None, "numpy"):
        raise KnnframeError("--distance learned needs the default engine. Leave --engine out.")
    spec = Call(
        knn_spec,
        neighbors=tune(),
        weight_func="triangular" if is_learned else None,
        mode=options.mode,
        engine=options.engine,
    )
    learning = Call(Recipe.step_learn_distance, all_predictors())
    return [learning] if is_learned else scaling_steps(predictors), spec


def _event(asked: str | None, levels: Levels | None) -> Level | None:
    """The class that was named, as the outcome holds it: the text 1 may be a number."""
    if asked is None:
        return None
    if levels is None or len(levels) != 2:
        outcome = "is an amount" if levels is None else "does not have two"
        raise KnnframeError(
            f"--event picks the positive class of two, but the outcome {outcome}. Leave it out."
        )
    return levels.values[levels.position(asked, "event")]


def _values_of_k(asked: range | list[int] | None, folds: Resamples) -> range | list[int]:
    rows = fewest_training_rows(folds)
    if asked and asked[-1] > rows:
        raise KnnframeError(
            f"--neighbors goes up to {asked[-1]:,}, but a fold learns from only "
            f"{counted(rows, 'row')}. Ask for at most {rows}."
        )
    return asked or range(1, min(DEFAULT_LARGEST_K, rows) + 1)


def _metric_names(asked: list[str] | None, levels: Levels | None) -> list[str]:
    """The metrics that were asked for, and then the default ones."""
    default = ["rmse", "rsq"] if levels is None else ["accuracy", "roc_auc"]
    if asked:
        as_metric_set(list(dict.fromkeys(asked)), levels)  # refuses those that do not suit
    return list(dict.fromkeys([*(asked or []), *default]))
