"""Checks of the columns that a step is given, and of those that it would make."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import polars as pl

from knnframe.core.errors import KnnframeError, Remedy, counted
from knnframe.core.frames import Kind, is_array, kind
from knnframe.core.limits import NEW_CELLS, NEW_COLUMNS
from knnframe.core.selectors import Roles, Table
from knnframe.recipes.columns import unusable_predictor


@contextmanager
def errors_attributed_to(function: str) -> Iterator[None]:
    """Say which step an error came from. Steps check their own results, so NumPy stays quiet."""
    try:
        with np.errstate(all="ignore"):
            yield
    except KnnframeError as error:
        raise KnnframeError(Remedy(f"In {function}(): "), error) from None


def refuse_outcome(names: Iterable[str], roles: Roles) -> None:
    """A step may not change the outcome, nor build predictors from it."""
    for name in names:
        if roles.get(name) == "outcome":
            raise KnnframeError(
                f"The chosen columns include the outcome {name!r}, which new rows will not have. "
                "Choose predictors only, with kf.all_numeric_predictors(), "
                "kf.all_nominal_predictors() or -kf.all_outcomes(). To learn the outcome's "
                'log, use the workflow\'s .set_outcome_scale("log"); transform it in any other way '
                "beforehand, with data.with_columns()."
            )


def refuse_wrong_types(
    columns: Iterable[pl.Series], accepts: Collection[Kind], arrays: bool = False
) -> None:
    """Name the first column whose type a step cannot use."""
    for series in columns:
        found = kind(series.dtype)
        if found in accepts or (arrays and is_array(series.dtype)):
            continue
        if found == "other":
            raise unusable_predictor(series)
        if found == "nominal":
            raise KnnframeError(
                f"Column {series.name!r} is text, but numbers are needed. Choose "
                "kf.all_numeric_predictors(), put step_dummy() first, or cast the column if it "
                "really holds numbers."
            )
        raise KnnframeError(
            f"Column {series.name!r} has type {series.dtype}, but text is needed. Choose "
            "kf.all_nominal_predictors(), or, if its values stand for categories, cast it first: "
            f"data.with_columns(pl.col({series.name!r}).cast(pl.String))."
        )


def refuse_rescaling(names: Iterable[str], axes: Collection[str]) -> None:
    """The axes of a learned distance must keep their scales."""
    if learned := [name for name in names if name in axes]:
        raise KnnframeError(
            f"Column {learned[0]!r} belongs to a learned distance, which rescaling would undo. "
            "Remove this step: step_learn_distance() scales its columns itself."
        )


def refuse_text_gaps(table: Table, texts: Mapping[str, str]) -> None:
    """Trace a dummy's missing value to its text column, to be filled there. `texts` maps them."""
    for name, text in texts.items():
        if missing := table[name].null_count():
            raise KnnframeError(
                f"Predictor {text!r} is missing in {counted(missing, 'row')}. Fill it in a recipe "
                f"with step_unknown({text!r}) or step_impute_mode({text!r}), before any "
                "step_dummy(); or remove those rows first with drop_nulls()."
            )


def refuse_clashes(new: Iterable[str], existing: Iterable[str]) -> None:
    """New columns may not take a name that is in use."""
    taken = set(existing)
    for name in new:
        if name in taken:
            raise KnnframeError(
                f"Two columns would be named {name!r}. Rename the column or the level that "
                "gives that name."
            )
        taken.add(name)


def refuse_too_many(count: int, rows: int, cause: str, remedy: str) -> None:
    """Stop before the memory for `count` new columns is taken."""
    NEW_COLUMNS.check(count, cause, remedy)
    NEW_CELLS.check(count * rows, cause, remedy)
