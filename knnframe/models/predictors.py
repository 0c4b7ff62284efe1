"""Predictors as every engine needs them: complete, finite and of a usable type."""

from itertools import groupby, product

import numpy as np
import polars as pl

from knnframe.core.array_columns import array_floats, total_width
from knnframe.core.arrays import Array, blocks
from knnframe.core.errors import KnnframeError, Remedy, listed
from knnframe.core.frames import floats, is_array, kind
from knnframe.core.threads import map_threads
from knnframe.recipes.columns import refuse_incomplete

_TILE_CELLS = 100_000
_TILE_COLUMNS = 100
_NUMPY_TYPES: dict[object, str] = {
    pl.Boolean: "u1", pl.UInt8: "u1", pl.UInt16: "u2", pl.UInt32: "u4", pl.UInt64: "u8",
    pl.Int8: "i1", pl.Int16: "i2", pl.Int32: "i4", pl.Int64: "i8", pl.Float32: "f4",
}  # fmt: skip


def refuse_no_predictors(predictors: pl.DataFrame) -> None:
    """A distance needs at least one column."""
    if not predictors.width:
        raise KnnframeError(
            "No predictors are left. ",
            Remedy(
                "Check the formula and the recipe's steps.",
                command="Name columns that vary among the training rows.",
            ),
        )


def numeric_matrix(predictors: pl.DataFrame, *, narrow: bool = False) -> Array:
    """Numbers, Booleans and Arrays' elements as a finite (rows, columns) array of our own.

    It is float64, unless `narrow` allows a type of up to four bytes that holds every value.
    """
    refuse_no_predictors(predictors)
    columns, dtypes = predictors.get_columns(), predictors.dtypes
    kinds = ["numeric" if is_array(dtype) else kind(dtype) for dtype in dtypes]
    if text := [s.name for s, found in zip(columns, kinds, strict=True) if found == "nominal"]:
        raise KnnframeError(
            f"This model needs numbers, but {listed(text)} {'is' if len(text) == 1 else 'are'} "
            "text. Add .step_dummy(kf.all_nominal_predictors()) to a recipe, or cast the column "
            "if it really holds numbers."
        )
    if "other" in kinds or any(series.has_nulls() for series in columns):
        refuse_incomplete(predictors)
    shape = predictors.height, total_width(dtypes)
    matrix, start = np.empty(shape, _narrowest(dtypes) if narrow else np.float64), 0
    for are_arrays, run in groupby(columns, key=lambda series: is_array(series.dtype)):
        chosen = list(run)
        stop = start + total_width(series.dtype for series in chosen)
        fill = _fill_from_arrays if are_arrays else _fill_from_columns
        if not fill(matrix[:, start:stop], chosen):
            refuse_incomplete(predictors)
        start = stop
    return matrix


def _narrowest(dtypes: list[pl.DataType]) -> np.dtype[np.generic]:
    inner = {dtype.inner if isinstance(dtype, pl.Array) else dtype for dtype in dtypes}
    common = np.result_type(*(_NUMPY_TYPES.get(dtype.base_type(), "f8") for dtype in inner))
    return common if common.itemsize <= 4 else np.dtype(np.float64)


def _fill_from_columns(target: Array, columns: list[pl.Series]) -> bool:
    """Copy the columns into `target`, and say whether all their values are finite."""
    by_column = [s.to_numpy() if type(s.dtype) in _NUMPY_TYPES else floats(s) for s in columns]

    def fill(tile: tuple[slice, slice]) -> bool:
        # Turning columns into rows is several times faster in tiles that fit the cache.
        rows, run = tile
        stacked = np.array([values[rows] for values in by_column[run]], target.dtype)
        target[rows, run] = stacked.T
        return bool(np.isfinite(stacked).all())

    heights = blocks(len(target), _TILE_CELLS // min(len(columns), _TILE_COLUMNS))
    return all(map_threads(fill, list(product(heights, blocks(len(columns), _TILE_COLUMNS)))))


def _fill_from_arrays(target: Array, arrays: list[pl.Series]) -> bool:
    """The same for Arrays. Only a block at a time is converted, so no other copy is made."""
    for rows in blocks(len(target), _TILE_CELLS // target.shape[1]):
        values = np.hstack([array_floats(series[rows]) for series in arrays])
        if not np.isfinite(values).all():
            return False
        target[rows] = values
    return True
