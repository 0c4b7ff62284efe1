"""A confusion matrix as shaded cells."""

from __future__ import annotations

import numpy as np
import polars as pl

from knnframe.core.limits import CELLS_DRAWN
from knnframe.plots.kit import PAPER, alt, chart_of, finished, layered, positive_note, tooltip
from knnframe.scoring.confusion import ConfusionMatrix, outcome_types

_PIXELS_PER_LETTER = 7
_SHADES = ("#F6F5FB", "#332288")
_ON_PALE = "#222222"  # the cells keep their shades in every theme


def confusion_chart(matrix: ConfusionMatrix) -> alt.LayerChart:
    """The counts, arranged as the matrix prints. With two classes, cells say TP, FP, FN or TN."""
    counts, labels = matrix.to_numpy(), pl.Series(matrix.labels, dtype=pl.String)
    CELLS_DRAWN.check(counts.size, "Drawing this matrix", "Use its to_frame() instead.")
    row, column = np.indices(counts.shape).reshape(2, -1)
    cells = pl.DataFrame({"row": labels[row], "column": labels[column], "count": counts.ravel()})
    positive = None if matrix.positive is None else matrix.levels.labels[matrix.event]
    if positive is not None:
        sides = ("column", "row") if matrix.truth_in_rows else ("row", "column")
        is_predicted, is_true = ((cells[side] == positive).to_numpy() for side in sides)
        cells = cells.with_columns(type=outcome_types(is_predicted, is_true))

    side = int(np.clip(360 // max(1, len(labels)), 30, 110))
    down, across = matrix.axes
    order = alt.Scale(domain=labels.to_list())
    labels_fit = max(map(len, matrix.labels), default=0) * _PIXELS_PER_LETTER < side
    style = {"ticks": False, "domain": False, "labelPadding": 6}
    top = {"orient": "top", "labelAngle": 0 if labels_fit else -40}
    base = chart_of(cells).encode(
        alt.X("column:N", scale=order, axis={"title": across, **style, **top}),
        alt.Y("row:N", scale=order, axis={"title": down, **style}),
        tooltip=[tooltip("row", down), tooltip("column", across), tooltip("count", "count")],
    )
    most = float(counts.max(initial=0)) or 1.0
    shade = alt.Scale(domain=[0, most], range=list(_SHADES), interpolate="rgb")
    is_dark = alt.when(alt.datum.count > 0.55 * most)
    ink = is_dark.then(alt.value("white")).otherwise(alt.value(_ON_PALE))
    layers = [
        base.mark_rect(stroke=PAPER, strokeWidth=2).encode(
            alt.Fill("count:Q", scale=shade, legend=None)
        ),
        base.mark_text(fontSize=max(10, side // 5)).encode(
            alt.Text("count:Q", format=",.2~f"), color=ink
        ),
    ]
    if positive is not None:
        layers.append(base.mark_text(dy=26, fontSize=12).encode(alt.Text("type:N"), color=ink))
    chart = layered(*layers, width=side * len(labels), height=side * len(labels))
    return finished(chart, "Confusion matrix", positive_note(positive))
