"""Predictors as every engine needs them: complete, finite and of a usable type."""

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, blocks
from knnframe.core.errors import KnnframeError, listed
from knnframe.core.frames import floats, kind
from knnframe.core.threads import map_threads
from knnframe.recipes.columns import refuse_incomplete


def refuse_no_predictors(predictors: pl.DataFrame) -> None:
    """A distance needs at least one column."""
    if not predictors.width:
        raise KnnframeError("No predictors are left. Check the formula and the recipe's steps.")


def numeric_matrix(predictors: pl.DataFrame) -> Floats:
    """Numeric and Boolean predictors as a finite (rows, columns) array of our own."""
    refuse_no_predictors(predictors)
    kinds = dict(zip(predictors.columns, map(kind, predictors.dtypes), strict=True))
    if text := [name for name, found in kinds.items() if found == "nominal"]:
        raise KnnframeError(
            f"This model needs numbers, but {listed(text)} {'is' if len(text) == 1 else 'are'} "
            "text. Add .step_dummy(kf.all_nominal_predictors()) to a recipe, or cast the column "
            "if it really holds numbers."
        )
    if "other" in kinds.values():
        refuse_incomplete(predictors)
    matrix = np.empty(predictors.shape)
    by_column = [floats(series) for series in predictors]

    def fill(task: slice) -> bool:
        # Turning columns into rows is several times faster in blocks that fit the cache.
        stacked = np.array([values[task] for values in by_column])
        matrix[task] = stacked.T
        return bool(np.isfinite(stacked).all())

    if not all(map_threads(fill, blocks(len(matrix), max(1000, 100_000 // len(by_column))))):
        refuse_incomplete(predictors)
    return matrix
