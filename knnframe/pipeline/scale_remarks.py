"""Columns that count for too much in a distance."""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from knnframe.core.array_columns import array_floats
from knnframe.core.arrays import Floats
from knnframe.core.errors import Message, Remedy
from knnframe.core.frames import floats, is_array, kind
from knnframe.recipes.prepared import PreparedRecipe, original_columns

SAMPLED_ROWS = 1000
_SWAMPING_SHARE = 0.99
_WIDEST_FAIR_DUMMY = 2.5  # normalising goes past this for a level in under a fifth of the rows


def swamping_remarks(recipe: PreparedRecipe, raw_spreads: Mapping[str, float]) -> list[str]:
    """Advice if one column, which no step has scaled, makes nearly all of the distance."""
    if len(recipe.predictors) < 2:
        return []
    known = {} if recipe.steps else raw_spreads
    spreads = {
        name: known.get(name) or _baked_spread(recipe.baked_training.get_column(name))
        for name in recipe.predictors
    }
    widest, *others = sorted(spreads, key=spreads.__getitem__, reverse=True)
    # A step has scaled the column if its spread is no longer what it was.
    raw = raw_spreads.get(widest, np.inf)
    if not spreads[others[0]] or not raw / 2 <= spreads[widest] <= raw * 2:
        return []
    if sum((spreads[name] / spreads[widest]) ** 2 for name in others) > 1 - _SWAMPING_SHARE:
        return []
    return [
        Message(
            f"The spread of {widest!r} (sd {spreads[widest]:.3g}) swamps that of the other "
            f"predictors (at most {spreads[others[0]]:.3g}), so it alone picks the neighbours.",
            Remedy(" Scale them in a recipe: .step_normalize(kf.all_numeric_predictors())."),
        )
    ]


def stretched_dummy_remarks(recipe: PreparedRecipe) -> list[str]:
    """Advice if scaling has put the rows of a rare level far from all the others."""
    origins, gaps = original_columns(recipe.steps), {}
    for name in origins.keys() & recipe.predictors:
        series = recipe.baked_training.get_column(name)
        is_from_text = kind(recipe.input_types.get(origins[name], pl.Null())) == "nominal"
        if is_from_text and series.dtype.is_float() and len(values := floats(series)):
            low, high = values.min(), values.max()
            if high - low > _WIDEST_FAIR_DUMMY and ((values == low) | (values == high)).all():
                gaps[name] = high - low
    if not gaps:
        return []
    widest = max(sorted(gaps), key=gaps.__getitem__)
    return [
        f"Scaling has stretched the dummies of rare levels: {widest!r} puts its rows "
        f"{gaps[widest]:.3g} standard deviations from all others, which swamps the distance. "
        "Use a recipe with step_normalize() before step_dummy()."
    ]


def _baked_spread(series: pl.Series) -> float:
    every = 1 + len(series) // SAMPLED_ROWS
    if is_array(series.dtype):
        return math.hypot(*map(spread, array_floats(series[::every]).T))
    if kind(series.dtype) in ("nominal", "other"):
        return 0.5  # an engine that takes text makes 0/1 columns of it
    return spread(floats(series)[::every])


def spread(values: Floats) -> float:
    """The sd of the finite values. A 0/1 column counts as 0.5 however rare its ones are."""
    if len(values) < 2:
        return 0.0
    with np.errstate(all="ignore"):
        shifted = values - values[0]
        squares = float(shifted @ shifted - shifted.sum() ** 2 / len(values))
    if not math.isfinite(squares):
        return spread(values[np.abs(values) < 1e145])
    sd = math.sqrt(max(squares, 0) / (len(values) - 1))
    return 0.5 if 0 < sd < 0.5 and ((values == 0) | (values == 1)).all() else sd
