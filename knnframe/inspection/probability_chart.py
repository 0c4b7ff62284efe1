"""A classifier's probabilities across a canvas, with the boundary that its decisions make."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from knnframe.core.arrays import Array, Floats
from knnframe.inspection.boundary_chart import as_square, prediction_layer
from knnframe.inspection.region_outlines import outlines, region_layer, shade_outlines
from knnframe.plots.kit import GREY, INK, PAPER, alt, chart_of
from knnframe.plots.palette import Color, class_colors
from knnframe.plots.scatter import Canvas


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    """A model's answers on a canvas's grid. Classes are positions in `canvas.labels`."""

    canvas: Canvas
    estimates: Array
    chances: Floats  # (classes, places)
    positive: int | None  # None shows whichever class is likeliest

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes."""
        return self.canvas.labels or ()

    @property
    def subject(self) -> str:
        """Whose probability is shown."""
        if self.positive is not None:
            return self.labels[self.positive]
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
        shown = self.chances.max(axis=0) if self.positive is None else self.chances[self.positive]
        shades = shade_outlines(as_square(shown), 0, 1)
        surface = region_layer(shades, x, y, fillOpacity=0.5, strokeWidth=0).encode(self._fill())
        regions = outlines(as_square(self.estimates), self.labels)
        boundary = region_layer(regions, x, y, stroke=INK, strokeWidth=1.4)
        if self.positive is None:  # the shades are grey, so a tint says which class is likeliest
            boundary = boundary.encode(self.canvas.color())
        else:
            boundary.mark.fillOpacity = 0
        return [surface, boundary, self.canvas.point_layer(points, shapes, opacity=1)]

    def _fill(self) -> alt.Fill:
        colors = class_colors(len(self.labels))
        shades: list[Color]
        if self.positive is None:
            stops, shades = [1 / len(colors), 1], [PAPER, GREY]
        elif len(colors) == 2:
            stops, shades = [0, 0.5, 1], [colors[1 - self.positive], PAPER, colors[self.positive]]
        else:
            stops, shades = [0, 1], [PAPER, colors[self.positive]]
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
        canvas, places = self.canvas, self.canvas.x.centres(len(self.estimates))
        drawn = range(len(self.labels)) if self.positive is None else [self.positive]
        curves = pl.concat(
            pl.DataFrame({"x": places, "y": self.chances[at], "class": self.labels[at]})
            for at in drawn
        )
        scale = alt.Scale(domain=[0, 1], padding=10, nice=False)
        axis = alt.Axis(title=f"Probability of {self.subject}", grid=False, tickCount=5)
        y = alt.Y("y:Q", scale=scale, axis=axis)
        is_positive = (
            pl.col("class") == self.subject if self.positive is not None else pl.lit(False)
        )
        rug = points.with_columns(y=is_positive.cast(pl.Int8))
        return [
            prediction_layer(canvas, self.estimates),
            chart_of(curves).mark_line(strokeWidth=2).encode(canvas.x.x(), y, canvas.color()),
            canvas.point_layer(rug, shapes, opacity=0.6).encode(y),
        ]
