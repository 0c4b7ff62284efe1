"""A regression's predictions against the truth."""

from __future__ import annotations

import polars as pl

from knnframe.plots.axes import Extent
from knnframe.plots.kit import alt, diagonal, finished, layered
from knnframe.plots.scatter import Canvas, drawable


def observed_chart(observed: pl.Series, predicted: pl.Series) -> alt.LayerChart:
    """Both axes have the same range, so perfect predictions would lie on the diagonal."""
    both = Extent.of(observed.name, [observed, predicted])
    names = f"Observed {observed.name}", f"Predicted {observed.name}"
    x, y = (Extent(name, both.smallest, both.largest) for name in names)
    canvas = Canvas(x, y, y.name, None)
    points, notes = drawable(canvas.points(pl.DataFrame({x.name: observed, y.name: predicted})))
    chart = layered(
        diagonal(*both.limits).encode(x.x(), y.y()),
        canvas.point_layer(points, opacity=0.7),
        width=360,
        height=360,
    )
    return finished(chart, "Predicted against observed", notes)
