"""What a model predicts across a canvas."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.inspection.region_outlines import (
    REGION_OPACITY,
    outlines,
    region_layer,
    shade_outlines,
)
from knnframe.plots.kit import alt, chart_of
from knnframe.plots.palette import ACCENT
from knnframe.plots.scatter import Canvas

# Errors are the pointed symbols, so that they stand out.
OUTCOME_SHAPES = {"TP": "circle", "FP": "cross", "FN": "triangle-down", "TN": "square"}
VERDICT_SHAPES = {"right": "circle", "wrong": "cross"}
SET_SHAPES = {"training": "circle", "test": "triangle-up"}

_CELLS_FOR_REGIONS = 200
_FEWEST_CELLS_FOR_REGIONS = 60
_CELLS_FOR_A_LINE = 600
_MOST_NUMBERS_FOR_REGIONS = 20_000_000


def cells_for(canvas: Canvas, width: int) -> int:
    """How many predictions along each axis make a smooth picture. Very wide rows get fewer."""
    if not (canvas.is_shaded or (canvas.labels and canvas.y)):
        return _CELLS_FOR_A_LINE
    affordable = math.isqrt(_MOST_NUMBERS_FOR_REGIONS // width)
    return min(_CELLS_FOR_REGIONS, max(_FEWEST_CELLS_FOR_REGIONS, affordable))


def picture_name(canvas: Canvas) -> str:
    """What the `prediction_layer` is called."""
    if canvas.labels is not None:
        return "Decision regions"
    return "Fitted surface" if canvas.is_shaded else "Fitted curve"


def with_predictions(
    canvas: Canvas, estimates: Array, points: pl.DataFrame, shapes: Mapping[str, str] | None
) -> list[alt.Chart]:
    """The points and the `prediction_layer`: regions go under the points, and a curve over them."""
    predictions = prediction_layer(canvas, estimates)
    if canvas.labels is None and not canvas.is_shaded:
        return [canvas.point_layer(points, shapes, opacity=0.45), predictions]
    return [
        predictions,
        canvas.point_layer(points, shapes, opacity=1 if canvas.is_shaded else 0.85),
    ]


def prediction_layer(canvas: Canvas, estimates: Array) -> alt.Chart:
    """Regions, bands, a surface or a curve, from numbers or positions in `canvas.labels`."""
    if canvas.labels is None:
        return _surface(canvas, estimates) if canvas.is_shaded else _curve(canvas, estimates)
    if canvas.y is None:
        return _bands(canvas, canvas.labels, estimates)
    shapes = outlines(as_square(estimates), canvas.labels)
    return region_layer(shapes, canvas.x, canvas.y).encode(canvas.color())


def as_square(values: Array) -> Array:
    """Predictions across two predictors, indexed [x, y]."""
    return values.reshape(math.isqrt(values.size), -1)


def _surface(canvas: Canvas, values: Floats) -> alt.Chart:
    """The shades are the points' own, so a point stands out as far as it is mispredicted."""
    assert canvas.y is not None
    shapes = shade_outlines(as_square(values), values.min(), values.max())
    layer = region_layer(shapes, canvas.x, canvas.y, fillOpacity=0.8, strokeWidth=0)
    return layer.encode(canvas.color())


def _curve(canvas: Canvas, values: Floats) -> alt.Chart:
    # A flat stretch needs only its two ends.
    changes = values[1:] != values[:-1]
    is_needed = np.r_[True, changes[:-1] | changes[1:], True]
    frame = pl.DataFrame({"x": canvas.x.centres(len(values)), "y": values})
    line = chart_of(frame.filter(is_needed)).encode(*canvas.position(), alt.ColorValue(ACCENT))
    layer: alt.Chart = line.mark_line(strokeWidth=2.2, clip=True)
    return layer


def _bands(canvas: Canvas, labels: tuple[str, ...], codes: Ints) -> alt.Chart:
    edges = np.linspace(*canvas.x.limits, len(codes) + 1)
    starts = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1]])
    ends = np.r_[starts[1:], len(codes)]
    classes = [labels[code] for code in codes[starts]]
    bands = chart_of(pl.DataFrame({"x": edges[starts], "end": edges[ends], "class": classes}))
    bands = bands.encode(canvas.x.x(), alt.X2("end"), canvas.color())
    layer: alt.Chart = bands.mark_rect(opacity=REGION_OPACITY, aria=False)
    return layer
