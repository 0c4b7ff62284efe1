"""Reading, summarising and writing the columns that steps work on."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from knnframe.core.array_columns import (
    array_column,
    array_floats,
    element_names,
    elements,
    numbers_or_rows,
)
from knnframe.core.arrays import Floats, Ints, code_counts
from knnframe.core.errors import KnnframeError, counted, listed
from knnframe.core.frames import (
    floats,
    is_array,
    is_date,
    kind,
    nan_as_null,
    refuse_infinite,
    unnamed,
    unusable,
)
from knnframe.core.levels import Levels
from knnframe.core.selectors import Table
from knnframe.core.threads import map_if_large

Statistic: TypeAlias = float | tuple[float, ...]  # an Array has one for each element


def present(series: pl.Series) -> Floats:
    """The numbers that are not missing. There must be one to learn from."""
    values = floats(series)
    if not np.isfinite(values).all():
        refuse_infinite(series.name, values)
        values = values[~np.isnan(values)]
    if not len(values):
        raise nothing_to_learn(series.name)
    return values


def as_statistic(series: pl.Series, values: Sequence[float]) -> Statistic:
    """A column's statistic, from the value for each of its `elements`."""
    return tuple(values) if is_array(series.dtype) else values[0]


def statistic_of(series: pl.Series, estimate: Callable[[Floats], float]) -> Statistic:
    """An estimate from the values that are present."""
    return as_statistic(series, [float(estimate(present(part))) for part in elements(series)])


def terms_and_values(statistics: Mapping[str, Statistic]) -> tuple[list[str], Floats]:
    """The statistics for `tidy`, where an Array has a row for each element."""
    terms = [
        term
        for name, value in statistics.items()
        for term in (element_names(name, len(value)) if isinstance(value, tuple) else [name])
    ]
    return terms, np.hstack([np.empty(0), *statistics.values()])


def nothing_to_learn(name: str) -> KnnframeError:
    """The error for a column whose training values are all missing."""
    return KnnframeError(
        f"Column {name!r} has no values in the training rows. Leave it out of the formula, or "
        "remove it first with step_zv() or step_rm()."
    )


def number_column(name: str, values: Floats) -> pl.Series:
    """A step's result as a column, with null for NaN. It must not have overflowed."""
    has_gaps = not np.isfinite(values).all()
    if has_gaps and np.isinf(values).any():
        raise too_large(name)
    if values.ndim == 2:
        return array_column(name, values, nan_to_null=has_gaps)
    return pl.Series(name, values, nan_to_null=has_gaps)


def map_columns(
    table: Table, names: Sequence[str], change: Callable[[pl.Series], pl.Series]
) -> Table:
    """The table with these columns changed, several at once if they are long."""
    chosen = [table[name] for name in names]
    changed = map_if_large(change, chosen, len(chosen[0]) if chosen else 0)
    return {**table, **dict(zip(names, changed, strict=True))}


def refuse_huge(name: str, values: Floats) -> None:
    """Refuse numbers whose squares would overflow."""
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > 1e150:
        raise too_large(name)


def too_large(name: str) -> KnnframeError:
    """The error for arithmetic that overflowed."""
    return KnnframeError(
        f"Column {name!r} gives numbers too large to hold. Change its units beforehand."
    )


def missing_rows(series: pl.Series) -> Ints:
    """The positions of the nulls and NaNs, or of an Array's rows that have any."""
    if is_array(series.dtype):
        return np.flatnonzero(np.isnan(array_floats(series)).any(axis=1))
    return np.flatnonzero(nan_as_null(unnamed(series)).is_null().to_numpy())


def unusable_predictor(series: pl.Series, purpose: str = "in this step") -> KnnframeError:
    """The error for a column of the wrong type, naming the step that would mend it, if any."""
    remedy = ""
    if is_date(series.dtype):
        remedy = (
            f"Start a recipe with .step_date({series.name!r}, keep_original_cols=False), then "
            ".step_dummy(kf.all_nominal_predictors()); or leave it out."
        )
    elif is_array(series.dtype):
        remedy = (
            f"Leave it out of the step, as in kf.all_numeric_predictors() - {series.name!r}, "
            "or put step_pca() first."
        )
    return unusable(series, purpose, remedy)


def refuse_incomplete(predictors: pl.DataFrame) -> None:
    """Name the columns with missing or infinite values, or of a type that no engine can use."""
    for series in predictors:
        if is_array(series.dtype):
            refuse_array_gaps(series)
        elif kind(series.dtype) == "other":
            raise unusable_predictor(series, "as a predictor")
    gaps = [series for series in map(nan_as_null, predictors) if series.has_nulls()]
    if gaps:
        rows = np.logical_or.reduce([unnamed(s).is_null().to_numpy() for s in gaps]).sum()
        where = ", ".join(f"{series.name!r} ({series.null_count():,})" for series in gaps[:8])
        text_steps = "step_impute_mode() or step_unknown()"
        steps = {text_steps if kind(s.dtype) == "nominal" else "step_impute_mean()" for s in gaps}
        raise KnnframeError(
            f"Predictor values are missing in {counted(int(rows), 'row')}: {where}. "
            f"Fill them in the recipe with {' and '.join(sorted(steps))}, "
            "or remove those rows first with drop_nulls()."
        )
    for series in predictors:
        if series.dtype.is_float():
            refuse_infinite(series.name, series.to_numpy())


def refuse_array_gaps(series: pl.Series) -> None:
    """Name an Array column with a missing row, a missing element or infinity."""
    if len(gaps := np.flatnonzero(np.isnan(numbers_or_rows(series)).any(axis=1))):
        raise KnnframeError(
            f"Column {series.name!r} has missing values in {counted(len(gaps), 'row')}. Fill them "
            f"in a recipe with step_impute_mean({series.name!r}), or remove those rows first."
        )


def level_codes(series: pl.Series, levels: Levels, remedy: str = "") -> Ints:
    """Each value's position among the levels, or -1 if missing. An unseen value is refused."""
    codes = levels.encode(series)
    if np.count_nonzero(codes < 0) > series.null_count():
        unseen = unnamed(series).filter(codes < 0).drop_nulls().unique(maintain_order=True)
        remedy = remedy or (
            f"Add .step_novel({series.name!r}) to a recipe, before any step_dummy(), or cast the "
            "column to a pl.Enum of all its values before splitting."
        )
        raise KnnframeError(
            f"Column {series.name!r} has {listed(unseen)}, which the training rows did not have. "
            + remedy
        )
    return codes


def as_enum(series: pl.Series, levels: Levels) -> pl.Series:
    """A text column as an Enum of `levels`. An unseen value is refused."""
    if series.dtype == levels.dtype:
        return series
    converted = series.cast(pl.String).cast(levels.dtype, strict=False)
    if converted.null_count() > series.null_count():
        level_codes(series, levels)  # raises the error that names them
    return converted


def level_counts(series: pl.Series, levels: Levels) -> Ints:
    """How many rows have each level."""
    return code_counts(levels.encode(series), len(levels))


def from_codes(name: str, levels: Levels, codes: Ints) -> pl.Series:
    """A column of the levels at these positions, with null for -1."""
    return pl.Series([*levels.values, None], dtype=levels.dtype).gather(codes).alias(name)


def with_gaps_filled(series: pl.Series, levels: Levels, fill: int | Ints) -> pl.Series:
    """The column with the levels at `fill` for its missing values. Unseen values stay, as text."""
    codes = levels.encode(series)
    has_unseen = np.count_nonzero(codes < 0) > series.null_count()
    codes[missing_rows(series)] = fill
    filled = from_codes(series.name, levels, codes)
    if has_unseen:
        return filled.cast(pl.String).zip_with(unnamed(series).is_null(), series.cast(pl.String))
    return filled


def without(table: Table, names: Collection[str]) -> dict[str, pl.Series]:
    """The other columns."""
    removed = set(names)
    return {name: series for name, series in table.items() if name not in removed}
