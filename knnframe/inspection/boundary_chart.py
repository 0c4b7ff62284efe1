"""The layers that show a model's predictions, or its probabilities, across a canvas."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.inspection.region_outlines import (
    REGION_OPACITY,
    outlines,
    region_layer,
    shade_outlines,
)
from knnframe.plots.kit import GREY, INK, PAPER, alt, chart_of
from knnframe.plots.palette import ACCENT, Color, class_colors
from knnframe.plots.scatter import Canvas

# Errors are the pointed symbols, so that they stand out.
OUTCOME_SHAPES = {"TP": "circle", "FP": "cross", "FN": "triangle-down", "TN": "square"}
CORRECTNESS_SHAPES = {"right": "circle", "wrong": "cross"}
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
    canvas: Canvas, predicted: Array, points: pl.DataFrame, shapes: Mapping[str, str] | None
) -> list[alt.Chart]:
    """The points and the `prediction_layer`: regions go under the points, and a curve over them."""
    predictions = prediction_layer(canvas, predicted)
    if canvas.labels is None and not canvas.is_shaded:
        return [canvas.point_layer(points, shapes, opacity=0.45), predictions]
    return [
        predictions,
        canvas.point_layer(points, shapes, opacity=1 if canvas.is_shaded else 0.85),
    ]


def prediction_layer(canvas: Canvas, predicted: Array) -> alt.Chart:
    """Regions, bands, a surface or a curve, from numbers or positions in `canvas.labels`."""
    if canvas.labels is None:
        return _surface(canvas, predicted) if canvas.is_shaded else _curve(canvas, predicted)
    if canvas.y is None:
        return _bands(canvas, canvas.labels, predicted)
    shapes = outlines(_as_square(predicted), canvas.labels)
    return region_layer(shapes, canvas.x, canvas.y).encode(canvas.color())


def _as_square(values: Array) -> Array:
    """Predictions across two predictors, indexed [x, y]."""
    return values.reshape(math.isqrt(values.size), -1)


def _surface(canvas: Canvas, values: Floats) -> alt.Chart:
    """The shades are the points' own, so a point stands out as far as it is mispredicted."""
    assert canvas.y is not None
    shapes = shade_outlines(_as_square(values), values.min(), values.max())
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


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    """A model's predictions on a canvas's grid. Classes are positions in its `labels`."""

    canvas: Canvas
    predicted: Array
    probabilities: Floats  # (classes, places)
    positive: str | None  # None shows whichever class is likeliest

    @property
    def subject(self) -> str:
        """Whose probability is shown."""
        if self.positive is not None:
            return self.positive
        return "each class" if self.canvas.y is None else "the likeliest class"

    @property
    def note(self) -> str:
        """How to find the boundary."""
        sign = "The background changes" if self.canvas.y is None else "The line is drawn"
        return f"{sign} where the predicted class changes."

    def layers(self, points: pl.DataFrame, shapes: Mapping[str, str] | None) -> list[alt.Chart]:
        """The probabilities, the boundary and the points."""
        if self.canvas.y is None:
            return self._curves(points, shapes)
        x, y = self.canvas.x, self.canvas.y
        shown = np.max(list(self._shown.values()), axis=0)
        shades = shade_outlines(_as_square(shown), 0, 1)
        surface = region_layer(shades, x, y, fillOpacity=0.5, strokeWidth=0).encode(self._fill())
        regions = outlines(_as_square(self.predicted), self.canvas.labels or ())
        boundary = region_layer(regions, x, y, stroke=INK, strokeWidth=1.4)
        if self.positive is None:  # the shades are grey, so a tint says which class is likeliest
            boundary = boundary.encode(self.canvas.color())
        else:
            boundary.mark.fillOpacity = 0
        return [surface, boundary, self.canvas.point_layer(points, shapes, opacity=1)]

    @property
    def _shown(self) -> dict[str, Floats]:
        """The positive class's probabilities, or else every class's."""
        every = dict(zip(self.canvas.labels or (), self.probabilities, strict=True))
        return every if self.positive is None else {self.positive: every[self.positive]}

    def _fill(self) -> alt.Fill:
        labels = self.canvas.labels or ()
        colors = dict(zip(labels, class_colors(len(labels)), strict=True))
        shades: list[Color]
        if self.positive is None:
            stops, shades = [1 / len(labels), 1], [PAPER, GREY]
        else:
            stops, shades = [0, 1], [PAPER, colors.pop(self.positive)]
            if len(colors) == 1:
                stops, shades = [0, 0.5, 1], [*colors.values(), *shades]
        legend = alt.Legend(
            title=["Probability of", self.subject],
            gradientOpacity=0.5,
            gradientLength=120,
            format=".0%",
        )
        scale = alt.Scale(domain=stops, range=shades, interpolate="rgb", type="linear")
        return alt.Fill("class:Q", scale=scale, legend=legend)

    def _curves(self, points: pl.DataFrame, shapes: Mapping[str, str] | None) -> list[alt.Chart]:
        """Over one predictor. Rows of the positive class lie along 1, and the rest along 0."""
        canvas, places = self.canvas, self.canvas.x.centres(len(self.predicted))
        curves = pl.concat(
            pl.DataFrame({"x": places, "y": values, "class": label})
            for label, values in self._shown.items()
        )
        scale = alt.Scale(domain=[0, 1], padding=10, nice=False)
        axis = alt.Axis(title=f"Probability of {self.subject}", grid=False, tickCount=5)
        y = alt.Y("y:Q", scale=scale, axis=axis)
        rug = points.with_columns(y=pl.col("class").eq_missing(self.positive).cast(pl.Int8))
        return [
            prediction_layer(canvas, self.predicted),
            chart_of(curves).mark_line(strokeWidth=2).encode(canvas.x.x(), y, canvas.color()),
            canvas.point_layer(rug, shapes, opacity=0.6).encode(y),
        ]
