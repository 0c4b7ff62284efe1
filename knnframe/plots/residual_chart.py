"""A regression's errors against its predictions."""

from __future__ import annotations

import polars as pl

from knnframe.core.frames import floats
from knnframe.plots.axes import Extent
from knnframe.plots.kit import GREY, alt, chart_of, finished, layered
from knnframe.plots.scatter import Canvas, drawable


def residual_chart(observed: pl.Series, predicted: pl.Series) -> alt.LayerChart:
    """A bend shows where the model errs one way, and a funnel where it is less sure."""
    residuals, zero = pl.Series(floats(observed) - floats(predicted)), pl.Series("y", [0.0])
    x = Extent.of(f"Predicted {observed.name}", [predicted])
    y = Extent.of("Observed minus predicted", [residuals, zero])
    canvas = Canvas(x, y, y.name, None)
    points, notes = drawable(canvas.points(pl.DataFrame({x.name: predicted, y.name: residuals})))
    chart = layered(
        chart_of(zero.to_frame()).mark_rule(color=GREY, strokeDash=[4, 4]).encode(y.y()),
        canvas.point_layer(points, opacity=0.7),
        width=360,
        height=360,
    )
    return finished(chart, "Residuals", notes)
