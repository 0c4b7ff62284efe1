"""Columns that hold several numbers in each row, such as embeddings.

An Array of numbers stays one column in a recipe, and counts as its elements side by side.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, blocks
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.frames import (
    floats,
    frame_of,
    is_array,
    is_number_list,
    list_lengths,
    refuse_infinite,
    unnamed,
)

_ELEMENTS_AT_ONCE = 16  # neighbouring elements come from memory together


def width_of(dtype: pl.DataType) -> int:
    """How many values a column has in each row."""
    return dtype.size if isinstance(dtype, pl.Array) else 1


def total_width(dtypes: Iterable[pl.DataType]) -> int:
    """How many values these columns have in each row."""
    return sum(map(width_of, dtypes))


def as_array(series: pl.Series) -> pl.Series:
    """A List of numbers as an Array, if its rows have one length. Any other column as it is."""
    if is_number_list(series.dtype) and len(lengths := list_lengths(series)) == 1 and lengths[0]:
        return unnamed(series).list.to_array(lengths[0]).alias(series.name)
    return series


def as_array_like(series: pl.Series, expected: pl.DataType) -> pl.Series:
    """New data's Array or List of numbers, as an Array of the training rows' width."""
    width = width_of(expected)
    lengths = [width_of(series.dtype)] if is_array(series.dtype) else list_lengths(series)
    if wrong := [length for length in lengths if length != width]:
        raise KnnframeError(
            f"Column {series.name!r} has rows of {counted(wrong[0], 'number')} in the new data, "
            f"but had {width:,} in every training row. Make it in the same way for both."
        )
    if is_array(series.dtype):
        return series
    return unnamed(series).list.to_array(width).alias(series.name)


def array_floats(series: pl.Series) -> Floats:
    """An Array column as (rows, width), with NaN where a number or a row is missing.

    It may be read-only.
    """
    values = unnamed(series)
    inner = values.dtype.inner if isinstance(values.dtype, pl.Array) else None
    if inner not in (pl.Float32, pl.Float64):
        values = values.cast(pl.Array(pl.Float64, width_of(series.dtype)))
    matrix = values.to_numpy().astype(np.float64, copy=False)
    if values.has_nulls():  # Polars leaves any numbers behind a missing row
        matrix = np.where(values.is_null().to_numpy()[:, None], np.nan, matrix)
    return matrix


def numbers_or_rows(series: pl.Series) -> Floats:
    """A column's `numbers`, or an Array's as (rows, width). Infinity is refused."""
    values = array_floats(series) if is_array(series.dtype) else floats(series)
    refuse_infinite(series.name, values)
    return values


def array_column(name: str, values: Floats, *, nan_to_null: bool = False) -> pl.Series:
    """A (rows, width) array as a column."""
    if not len(values):
        return pl.Series(name, dtype=pl.Array(pl.Float64, values.shape[1]))
    return pl.Series("", values.ravel(), nan_to_null=nan_to_null).reshape(values.shape).alias(name)


def element_names(name: str, width: int) -> list[str]:
    """What an Array's elements are called in tables and messages: `e[0]`, `e[1]`."""
    return [f"{name}[{position}]" for position in range(width)]


def elements(series: pl.Series) -> Iterator[pl.Series]:
    """Each element of an Array as a column, with NaN where missing; or any other column itself."""
    if not is_array(series.dtype):
        yield series
        return
    values = array_floats(series)
    names = element_names(series.name, values.shape[1])
    for block in blocks(len(names), _ELEMENTS_AT_ONCE):
        yield from map(pl.Series, names[block], values[:, block].copy().T.copy())


def widened(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with each Array spread into a column for each element."""
    if not any(map(is_array, frame.dtypes)):
        return frame
    parts = [part for series in frame for part in elements(series)]
    for name, uses in Counter(part.name for part in parts).items():
        if uses > 1:
            raise KnnframeError(f"Column {name!r} has the name of an Array's element. Rename it.")
    return frame_of(parts)
