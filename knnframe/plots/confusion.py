"""How predictions meet the truth: a confusion matrix, or predicted against observed."""

from __future__ import annotations

import numpy as np
import polars as pl

from knnframe.core.limits import CELLS_DRAWN
from knnframe.plots.axes import Extent
from knnframe.plots.base import GREY, INK, alt, chart_of, finished, layered, positive_note, tooltip
from knnframe.plots.scatter import Canvas, drawable
from knnframe.scoring.confusion import OUTCOME_TYPES, ConfusionMatrix

_SHADES = ("#F6F5FB", "#332288")


def confusion_chart(matrix: ConfusionMatrix) -> alt.LayerChart:
    """The counts, arranged as the matrix prints. With two classes, cells say TP, FP, FN or TN."""
    counts, labels = matrix.to_numpy(), pl.Series(matrix.labels, dtype=pl.String)
    CELLS_DRAWN.check(counts.size, "Drawing this matrix", "Use its to_frame() instead.")
    row, column = np.indices(counts.shape).reshape(2, -1)
    cells = pl.DataFrame({"row": labels[row], "column": labels[column], "count": counts.ravel()})
    positive = None if matrix.positive is None else matrix.levels.labels[matrix.event]
    if positive is not None:
        negative = [(cells[side] != positive).to_numpy() for side in ("row", "column")]
        predicted, true = negative[:: -1 if matrix.truth_in_rows else 1]
        cells = cells.with_columns(OUTCOME_TYPES.decode(2 * predicted + true, "type"))

    side = int(np.clip(360 // max(1, len(labels)), 30, 110))
    down, across = matrix.axes
    order = alt.Scale(domain=labels.to_list())
    fits = max(map(len, matrix.labels), default=0) * 7 < side
    style = {"ticks": False, "domain": False, "labelFontSize": 12, "labelPadding": 6}
    top = {"orient": "top", "labelAngle": 0 if fits else -40}
    base = chart_of(cells).encode(
        alt.X("column:N", scale=order, axis={"title": across, **style, **top}),
        alt.Y("row:N", scale=order, axis={"title": down, **style}),
    )
    most = float(counts.max(initial=0)) or 1.0
    shade = alt.Scale(domain=[0, most], range=list(_SHADES), interpolate="rgb")
    ink = alt.when(alt.datum.count > 0.55 * most).then(alt.value("white")).otherwise(alt.value(INK))
    layers = [
        base.mark_rect(stroke="white", strokeWidth=2).encode(
            alt.Fill("count:Q", scale=shade, legend=None),
            tooltip=[tooltip("row", down), tooltip("column", across), tooltip("count", "count")],
        ),
        base.mark_text(fontSize=max(10, side // 5)).encode(
            alt.Text("count:Q", format=",.2~f"), color=ink
        ),
    ]
    if positive is not None:
        layers.append(base.mark_text(dy=26, fontSize=12).encode(alt.Text("type:N"), color=ink))
    chart = layered(*layers, width=side * len(labels), height=side * len(labels))
    return finished(chart, "Confusion matrix", positive_note(positive))


def observed_chart(observed: pl.Series, predicted: pl.Series) -> alt.LayerChart:
    """A regression's predictions against the truth. Perfect ones would lie on the diagonal."""
    both = Extent.of(observed.name, [observed, predicted])
    names = f"Observed {observed.name}", f"Predicted {observed.name}"
    x, y = (Extent(name, both.smallest, both.largest) for name in names)
    canvas = Canvas(x, y, y.name, None)
    points, notes = drawable(canvas.points(pl.DataFrame({x.name: observed, y.name: predicted})))
    diagonal = chart_of(pl.DataFrame({"x": both.limits, "y": both.limits}))
    chart = layered(
        diagonal.mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1).encode(x.x(), y.y()),
        canvas.point_layer(points, opacity=0.7),
        width=360,
        height=360,
    )
    return finished(chart, "Predicted against observed", notes)
