"""The calibration curve, for one model or several, and for two classes or more."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from knnframe.plots.curve_charts import curve_groups, with_positive_note
from knnframe.plots.kit import (
    AnyChart,
    alt,
    captioned,
    chart_of,
    diagonal,
    distinct,
    dots,
    finished,
    group_labels,
    layered,
    panels,
    tooltip,
)
from knnframe.plots.palette import series_color

CALIBRATION_COLUMNS = ("predicted", "event_rate", "total", "lower", "upper")
_ACROSS, _UP = "predicted probability", "share that are truly positive"


def calibration_chart(frame: pl.DataFrame, notes: Sequence[str] = ()) -> AnyChart:
    """`calibration_curve`'s frame, with the diagonal that honest probabilities would follow."""
    groups = curve_groups(frame, ("predicted", ".level"), (*CALIBRATION_COLUMNS, "events"))
    points = frame.select("total", "lower", "upper", x="predicted", y="event_rate").with_columns(
        group_labels(frame, groups).alias("series"),
        group_labels(frame, [".level"] if ".level" in frame.columns else []).alias("class"),
    )
    color = series_color(distinct(points["series"]), ", ".join(groups))
    unit = alt.Scale(domain=[0, 1], padding=8, nice=False)
    x = alt.X("x:Q", scale=unit, axis=alt.Axis(title=_ACROSS, tickCount=5))
    y = alt.Y("y:Q", scale=unit, axis=alt.Axis(title=_UP, tickCount=5))
    tips = [tooltip("x", _ACROSS, ".3f"), tooltip("y", _UP, ".3f"), tooltip("total", "rows", ",")]

    def panel(rows: pl.DataFrame, side: int) -> alt.LayerChart:
        base = chart_of(rows).encode(x, color)
        return layered(
            diagonal(0, 1).encode(x, y),
            base.mark_rule(opacity=0.5).encode(alt.Y("lower:Q", scale=unit), alt.Y2("upper:Q")),
            base.mark_line(strokeWidth=2).encode(y),
            dots(base, 60).encode(y, tooltip=tips),
            width=side,
            height=side,
        )

    notes = [
        *with_positive_note(frame, notes),
        "Points below the diagonal promise too much. Bars are confidence limits.",
    ]
    classes = distinct(points["class"])
    if classes == [""]:
        return finished(panel(points, 340), "Calibration curve", notes)
    charts = [captioned(panel(points.filter(pl.col("class") == c), 240), c) for c in classes]
    return finished(panels(charts), "Calibration curve", notes)
