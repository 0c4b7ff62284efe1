"""Reading a frame's columns by literal name."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal, TypeAlias

import numpy as np
import polars as pl
from polars.datatypes import DataTypeClass

from knnframe.core.arrays import Floats
from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError, Remedy, counted, listed, suggestion

Kind: TypeAlias = Literal["numeric", "nominal", "boolean", "other"]


def require_columns(
    available: Sequence[str], names: Iterable[str], where: str = "the data"
) -> None:
    """Refuse names that are not columns, offering the nearest one that is not among them."""
    present, names = set(available), list(names)
    absent = [name for name in names if not isinstance(name, str) or name not in present]
    if absent and not isinstance(absent[0], str):
        raise KnnframeError(f"Name a column of {where} in quotes; got {described(absent[0])}.")
    if absent:
        in_use = set(map(str, names))
        unused = [name for name in available if name not in in_use]
        lead = "Choose from" if len(unused) == len(available) else "Its other columns are"
        advice = f" {suggestion(absent[0], unused, lead)}" if unused or not available else ""
        raise KnnframeError(f"There is no column {listed(absent)} in {where}.{advice}")


def column(data: pl.DataFrame, name: str, where: str = "the data") -> pl.Series:
    """One column by its literal name, with NaN as null."""
    return columns(data, [name], where)[0]


def columns(data: pl.DataFrame, names: Sequence[str], where: str = "the data") -> list[pl.Series]:
    """Several columns by their literal names, with NaN as null."""
    require_columns(data.columns, names, where)
    return [nan_as_null(data.get_column(name)) for name in names]


def frame_of(parts: Iterable[pl.Series]) -> pl.DataFrame:
    """One or more columns as a frame. `pl.DataFrame` is slower, and renames one called ""."""
    first, *others = parts
    return first.to_frame().hstack(others, in_place=True)


def with_plain_names(parts: Iterable[pl.Series]) -> pl.DataFrame:
    """The columns as a frame, named "0", "1" and so on: Polars reads some names as patterns."""
    return frame_of(series.alias(str(place)) for place, series in enumerate(parts))


def unnamed(series: pl.Series) -> pl.Series:
    """The series without its name. Most Series methods fail on a name such as `^a.*$`."""
    return series.alias("")


def unique(series: pl.Series) -> pl.Series:
    """The distinct values, in any order."""
    return unnamed(series).unique().alias(series.name)


def nan_as_null(series: pl.Series) -> pl.Series:
    """The series with one spelling of "missing"."""
    # A sum is NaN whenever a value is, and is far cheaper than `fill_nan` on clean columns.
    if series.dtype.is_float() and math.isnan(series.sum()):
        return unnamed(series).fill_nan(None).alias(series.name)
    return series


def kind(dtype: pl.DataType) -> Kind:
    """How a model may use a column of this type."""
    return _kind_of_class(dtype.base_type())


@cache
def _kind_of_class(base: DataTypeClass) -> Kind:
    if base.is_numeric():
        return "numeric"
    if base in (pl.String, pl.Enum, pl.Categorical):
        return "nominal"
    return "boolean" if base is pl.Boolean else "other"


def is_array(dtype: pl.DataType) -> bool:
    """Whether this is an Array of numbers. Its `kind` is "other": only a predictor may be one."""
    return isinstance(dtype, pl.Array) and dtype.inner.is_numeric() and dtype.size > 0


def is_date(dtype: pl.DataType) -> bool:
    """Whether this is a Date or a Datetime."""
    return isinstance(dtype, pl.Date | pl.Datetime)


def is_number_list(dtype: pl.DataType) -> bool:
    """Whether this is a List of numbers."""
    return isinstance(dtype, pl.List) and dtype.inner.is_numeric()


def list_lengths(series: pl.Series) -> list[int]:
    """The distinct lengths of a List column's rows, ascending."""
    return sorted(unnamed(series).list.len().drop_nulls().unique())


def type_name(dtype: pl.DataType) -> str:
    """A type in a message, which an Enum's levels would bury."""
    return "Enum" if isinstance(dtype, pl.Enum) else str(dtype)


def unusable(series: pl.Series, purpose: str, remedy: str = "") -> KnnframeError:
    """The error for a column whose type does not suit `purpose`, as in "as strata"."""
    return KnnframeError(
        f"Column {series.name!r} has type {type_name(series.dtype)}, which cannot be used "
        f"{purpose}. ",
        Remedy(remedy or _remedy_for_type(series), command="Name another column."),
    )


def _remedy_for_type(series: pl.Series) -> str:
    if isinstance(series.dtype, pl.Null):
        return "It has no values at all; leave it out."
    if series.dtype.is_temporal():
        return "Turn it into numbers first (with .dt, or .to_physical()), or leave it out."
    if is_number_list(series.dtype) and len(lengths := list_lengths(series)) > 1:
        return (
            f"Its rows hold from {lengths[0]:,} to {lengths[-1]:,} numbers. Give them all one "
            "length, or leave it out."
        )
    return "Convert it first, or leave it out."


def floats(series: pl.Series) -> Floats:
    """A numeric or Boolean column as float64, with NaN where it is missing. May be read-only."""
    if type(series.dtype) is pl.Float64:
        return series.to_numpy()
    if kind(series.dtype) not in ("numeric", "boolean"):
        raise unusable(series, "as numbers")
    return series.cast(pl.Float64).to_numpy()


def refuse_infinite(name: str, values: Floats) -> None:
    """Infinity is an error wherever numbers are read."""
    if count := int(np.count_nonzero(np.isinf(values))):
        raise KnnframeError(
            f"Column {name!r} has {counted(count, 'infinite value')}. ",
            Remedy(
                "Replace infinity with a number or with null, or filter those rows out.",
                command="Replace infinity in the file with a number, or with an empty cell.",
            ),
        )


def numbers(series: pl.Series) -> Floats:
    """A column as float64, with NaN where it is missing. Infinity is refused."""
    values = floats(series)
    refuse_infinite(series.name, values)
    return values
