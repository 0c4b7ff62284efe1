"""Every decision of `knnframe tune`, made once from the options and the data.

`analysis.py` carries a plan out, and `script.py` writes it as Python. Neither decides anything.
"""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import polars as pl

from knnframe.cli.calls import Call, call
from knnframe.cli.options import READING_OPTIONS, USUAL_LARGEST_K
from knnframe.cli.preprocessing import scaling_steps, usable_formula
from knnframe.cli.splitting import RandomSplitting, TimeSplitting, check_times
from knnframe.cli.tidying import LeaveOutGaps, Respell, SortByTime, Tidying
from knnframe.cli.wording import lines_for_command_line
from knnframe.core.errors import KnnframeError, collected_warnings, counted, listed, warn
from knnframe.core.formulas import parse_formula
from knnframe.core.frames import column, columns, kind, require_columns, unnamed
from knnframe.core.levels import Level, Levels
from knnframe.core.placeholders import tune
from knnframe.core.selectors import all_predictors
from knnframe.datasets.bundled import BUNDLED
from knnframe.models.knn.knn_spec import knn_spec
from knnframe.models.outcome import outcome_levels
from knnframe.models.spec import Spec
from knnframe.pipeline.column_remarks import label_twins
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

    reading: Call[pl.DataFrame]
    is_bundled: bool
    tidyings: Sequence[Tidying]
    data: pl.DataFrame  # as tidied
    rows_left_out: int
    seed: int
    splitting: RandomSplitting | TimeSplitting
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
    reading = call(BUNDLED[options.data]) if is_bundled else _file_reading(options)
    data = as_read = reading.run()
    outcome = _outcome_name(options, data)
    tidyings = _tidyings(options, data, outcome)
    for tidying in tidyings:
        data = tidying.run(data)
    truth = column(data, outcome)
    _check_rows(truth)
    levels = outcome_levels(truth, options.mode)
    _check_classes(truth, levels)

    splitting = (
        RandomSplitting.of(truth, options.folds)
        if options.time is None
        else TimeSplitting.of(column(data, options.time), options.folds)
    )
    set_seed(options.seed)
    _, folds = splitting.draw(data)
    if options.time is not None:
        warn(f"The test set is the latest rows. K is chosen on {splitting.title(folds)}.")
    formula = usable_formula(options.formula, data, folds, options.time)
    steps, spec = _model(options, columns(data, parse_formula(formula, data).predictors))
    metrics = _metric_names(options.metric, levels)
    return Plan(
        reading=reading,
        is_bundled=is_bundled,
        tidyings=tidyings,
        data=data,
        rows_left_out=as_read.height - data.height,
        seed=options.seed,
        splitting=splitting,
        formula=formula,
        steps=steps,
        spec=spec,
        event=_event(options.event, levels),
        metrics=call(metric_set, *metrics),
        metric=metrics[0],
        grid={"neighbors": _values_of_k(options.neighbors, folds)},
        report=options.report,
    )


def _file_reading(options: Namespace) -> Call[pl.DataFrame]:
    name = options.data
    near = get_close_matches(name.lower(), BUNDLED, n=1)
    if near and "." not in name and not os.path.isfile(name):
        raise KnnframeError(f"There is no file or data set {name!r}. Did you mean {near[0]!r}?")
    settings = {keyword: getattr(options, keyword) for keyword in READING_OPTIONS}
    return call(read_data, name, **settings)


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


def _tidyings(options: Namespace, data: pl.DataFrame, outcome: str) -> list[Tidying]:
    truth = column(data, outcome)
    tidyings = _without_gaps(truth, "outcome", "can be neither learned from nor scored")
    if kind(truth.dtype) == "nominal" and options.twins != "keep":
        tidyings += _without_twins(truth, may_merge=options.twins == "merge")
    if options.time is not None:
        times = unnamed(column(data, options.time)).filter(unnamed(truth).is_not_null())
        check_times(times := times.alias(options.time))
        tidyings += _without_gaps(times, "time", "have no place in the order")
        tidyings.append(SortByTime(options.time))
    return tidyings


def _without_gaps(series: pl.Series, role: str, reason: str) -> list[Tidying]:
    if not (gaps := series.null_count()):
        return []
    if gaps == len(series):
        raise KnnframeError(f"The {role} {series.name!r} has no values. Name another column.")
    verb = "was" if gaps == 1 else "were"
    warn(f"{counted(gaps, 'row')} had no {role} ({series.name}) and {verb} left out.")
    return [LeaveOutGaps(series.name, series.dtype.is_float(), f"Rows with no {role} {reason}.")]


def _without_twins(truth: pl.Series, may_merge: bool) -> list[Tidying]:
    """Two spellings of a label would split its class. Merging keeps the commoner."""
    commonest_first = Counter(unnamed(truth).drop_nulls().to_list()).most_common()
    spellings = label_twins(label for label, _ in commonest_first)
    if not spellings:
        return []
    if not may_merge:
        label, twin = next(iter(spellings.items()))
        raise KnnframeError(
            f"The outcome {truth.name!r} has the labels {twin!r} and {label!r}, which differ only "
            "in case, spaces or a final dot. If they are one class, pass --twins merge; if not, "
            "--twins keep."
        )
    warn(f"In {truth.name!r}, {listed(spellings)} became {listed(spellings.values())}.")
    return [Respell(truth.name, spellings)]


def _check_rows(truth: pl.Series) -> None:
    if len(truth) < _FEWEST_ROWS:
        raise KnnframeError(
            f"The data has {counted(len(truth), 'row')} with an outcome. A test set and folds need "
            f"at least {_FEWEST_ROWS}."
        )


def _check_classes(truth: pl.Series, levels: Levels | None) -> None:
    if levels is not None and unnamed(truth).n_unique() > len(truth) / 2:
        raise KnnframeError(
            f"The outcome {truth.name!r} has {len(levels):,} classes in {len(truth):,} rows, too "
            "many to learn. Predict another column, or for numbers pass --mode regression."
        )


def _model(
    options: Namespace, predictors: list[pl.Series]
) -> tuple[list[Call[Recipe]], Call[Spec]]:
    is_learned = options.distance == "learned"
    if is_learned and options.engine not in (None, "numpy"):
        raise KnnframeError("--distance learned needs the default engine. Leave --engine out.")
    spec = call(
        knn_spec,
        neighbors=tune(),
        weight_func="triangular" if is_learned else None,
        mode=options.mode,
        engine=options.engine,
    )
    learning = call(Recipe.step_learn_distance, all_predictors())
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
    return asked or range(1, min(USUAL_LARGEST_K, rows) + 1)


def _metric_names(asked: list[str] | None, levels: Levels | None) -> list[str]:
    """The metrics that were asked for, and then the usual ones."""
    usual = ["rmse", "rsq"] if levels is None else ["accuracy", "roc_auc"]
    if asked:
        as_metric_set(list(dict.fromkeys(asked)), levels)  # refuses those that do not suit
    return list(dict.fromkeys([*(asked or []), *usual]))
