"""The analysis behind `knnframe tune`, as a Python script.

The command runs the very text that `--show-code` prints, so the two cannot disagree. Whatever
comes from the user or the data enters that text only through `repr`.
"""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import polars as pl

from knnframe.cli.options import READING_OPTIONS, USUAL_LARGEST_K
from knnframe.core.errors import KnnframeError, counted, listed, warn
from knnframe.core.formulas import parse_formula
from knnframe.core.frames import column, columns, kind, unnamed, unusable
from knnframe.core.levels import Levels
from knnframe.datasets.bundled import BUNDLED
from knnframe.models.outcome import outcome_levels
from knnframe.scoring.metric_set import as_metric_set
from knnframe.tuning.run import fewest_training_rows

_FEWEST_ROWS = 8
_FEWEST_ROWS_TO_STRATIFY_NUMBERS = 60

_PRINTING = """\
with pl.Config(tbl_rows=-1, tbl_cols=-1):
    print(results.collect_metrics())
    print(best)
    print(final.collect_metrics().with_columns(null_model=final.null_metrics()[".estimate"]))"""


@dataclass
class Script:
    """Paragraphs of Python, and the variables left by those that have been run."""

    paragraphs: list[str] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)
    metric: str = ""
    left_out: int = 0
    _done: int = 0

    def add(self, *lines: str) -> None:
        """Append a paragraph."""
        self.paragraphs.append("\n".join(lines))

    def run(self) -> dict[str, Any]:
        """Run the paragraphs that are new, and give the variables."""
        exec("\n".join(self.paragraphs[self._done :]), self.variables)
        self._done = len(self.paragraphs)
        return self.variables

    @property
    def text(self) -> str:
        """The whole script, which ends by printing its results."""
        return "\n\n".join([*self.paragraphs, _PRINTING]) + "\n"


def write_script(options: Namespace) -> Script:
    """The script for these options. It has been run as far as the folds, to suit the data."""
    script = Script()
    script.add("import polars as pl", "", "import knnframe as kf")
    script.add(f"data = {_reading(options)}")
    data = script.run()["data"]
    formula = parse_formula(options.formula, data)
    if formula.outcome is None or not formula.predictors:
        raise KnnframeError('The formula needs an outcome and a predictor, as in "y ~ a + b".')
    truth = column(data, formula.outcome)
    levels = outcome_levels(truth, options.mode)
    predictors = columns(data, formula.predictors)
    _check_columns(truth, levels, predictors)
    _add_known_outcomes(script, truth)
    _add_resamples(script, options, unnamed(truth).drop_nulls().alias(truth.name))
    _add_recipe(script, options.formula, predictors)
    _add_tuning(script, options, levels)
    return script


def _call(function: str, *arguments: str, **keywords: object) -> str:
    """The text of a call. `arguments` are code already; keywords that are None are left out."""
    given = [f"{name}={value!r}" for name, value in keywords.items() if value is not None]
    return f"{function}({', '.join([*arguments, *given])})"


def _reading(options: Namespace) -> str:
    name = options.data
    if not os.path.isfile(name):
        if name in BUNDLED:
            return f"kf.datasets.{name}()"
        if "." not in name and (near := get_close_matches(name.lower(), BUNDLED, n=1)):
            raise KnnframeError(f"There is no file or data set {name!r}. Did you mean {near[0]!r}?")
    settings = {keyword: getattr(options, keyword) for keyword in READING_OPTIONS}
    return _call("kf.read_data", repr(name), **settings)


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


def _add_known_outcomes(script: Script, truth: pl.Series) -> None:
    script.left_out = truth.null_count()
    if script.left_out:
        verb = "was" if script.left_out == 1 else "were"
        warn(
            f"{counted(script.left_out, 'row')} had no outcome ({truth.name}) and {verb} left out."
        )
        nans = ".fill_nan(None)" if truth.dtype.is_float() else ""
        script.add(
            "# Rows with no outcome can be neither learned from nor scored.",
            f"data = data.filter(data[{truth.name!r}].alias('y'){nans}.is_not_null())",
        )


def _add_resamples(script: Script, options: Namespace, truth: pl.Series) -> None:
    # Strata of more than five different numbers are quartiles, which need enough rows.
    is_binned = kind(truth.dtype) == "numeric" and unnamed(truth).n_unique() > 5
    is_too_small = is_binned and len(truth) < _FEWEST_ROWS_TO_STRATIFY_NUMBERS
    strata = {} if is_too_small else {"strata": truth.name, "pool": 0}
    script.add(
        "# Keep a test set aside, and divide the training rows into folds.",
        f"kf.set_seed({options.seed!r})",
        "split = " + _call("kf.initial_split", "data", prop=0.75, **strata),
        "folds = " + _call("kf.vfold_cv", "split.training()", v=options.folds, **strata),
    )


def _add_recipe(script: Script, formula: str, predictors: Sequence[pl.Series]) -> None:
    kinds = {kind(series.dtype) for series in predictors}
    steps = []
    if "numeric" in kinds:
        steps.append("step_impute_median(kf.all_numeric_predictors())")
    if flags := [s.name for s in predictors if kind(s.dtype) == "boolean" and s.has_nulls()]:
        steps.append(f"step_impute_mode({flags!r})")
    if "nominal" in kinds:
        text = "kf.all_nominal_predictors()"
        steps.append(f"step_impute_mode({text})")
        steps.append(_call("step_novel", text, new_level=_unused_level(predictors)))
        steps.append(f"step_dummy({text}, one_hot=True)")
    steps += ["step_zv(kf.all_predictors())", "step_normalize(kf.all_numeric_predictors())"]
    script.add(
        "# The recipe is learned again in every fold, so nothing leaks from the held-out rows.",
        "recipe = (",
        f"    kf.recipe({formula!r}, split.training())",
        *(f"    .{step}" for step in steps),
        ")",
    )


def _unused_level(predictors: Sequence[pl.Series]) -> str:
    texts = [series for series in predictors if kind(series.dtype) == "nominal"]
    taken = {label for series in texts for label in Levels.of(series).labels}
    level = "new"
    while level in taken:
        level += "_level"
    return level


def _add_tuning(script: Script, options: Namespace, levels: Levels | None) -> None:
    usual = ["rmse", "rsq"] if levels is None else ["accuracy", "roc_auc"]
    if options.metric:
        as_metric_set(list(dict.fromkeys(options.metric)), levels)  # says if they do not suit
    names = list(dict.fromkeys([*(options.metric or []), *usual]))
    script.metric = names[0]
    event = options.event
    if event is not None and levels is not None:
        event = levels.values[levels.position(event, "event")]
    most = min(USUAL_LARGEST_K, fewest_training_rows(script.run()["folds"]))
    neighbors = options.neighbors or range(1, most + 1)
    spec = _call("kf.knn_spec", "neighbors=kf.tune()", mode=options.mode, engine=options.engine)
    script.add(
        f"workflow = kf.workflow(recipe, {spec})",
        "metrics = " + _call("kf.metric_set", *map(repr, names), event=event),
    )
    script.add(
        "# Choose K on the folds. Only then is the test set used, once.",
        f"grid = {{'neighbors': {neighbors!r}}}",
        "results = workflow.tune_grid(folds, grid, metrics)",
        f"best = results.select_best(metric={script.metric!r})",
        "final = workflow.finalize_workflow(best).last_fit(split, metrics)",
    )
    if options.report:
        arguments = ("results", repr(options.report), "last_fit=final")
        script.add(_call("kf.report", *arguments, metric=script.metric))
