"""What moving the probability threshold would do."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from knnframe.plots.kit import alt, chart_of, dots, finished, layered, short, tooltip
from knnframe.plots.palette import HIGHLIGHT, series_color

_LINES = {"recall": "positives caught (recall)", "precision": "alarms that are right (precision)"}


def threshold_chart(
    curve: pl.DataFrame, threshold: float, notes: Sequence[str] = ()
) -> alt.LayerChart:
    """`pr_curve`'s frame for two classes, read at each threshold, with the one in use marked."""
    known = curve.filter(pl.col(".threshold").is_finite()).sort(".threshold")
    tried = np.union1d(np.arange(101) / 100, [threshold])
    # A threshold acts as the lowest probability that reaches it. Above them all, none is flagged.
    reached = np.searchsorted(known[".threshold"].to_numpy(), tried)
    values = {
        "recall": np.append(known["recall"].to_numpy(), 0)[reached],
        "precision": np.append(known["precision"].to_numpy(), np.nan)[reached],
    }
    points = pl.concat(
        pl.DataFrame({"x": tried, "y": values[name], "series": label})
        for name, label in _LINES.items()
    ).drop_nans("y")
    unit = alt.Scale(domain=[0, 1], padding=8, nice=False)
    x = alt.X("x:Q", scale=unit, axis=alt.Axis(title="probability threshold", tickCount=5))
    y = alt.Y("y:Q", scale=unit, axis=alt.Axis(title=None, format="%", tickCount=5))
    color = series_color(list(_LINES.values()), None).legend(title=None, orient="bottom")
    tips = [
        tooltip("x", "threshold", "~g"),
        tooltip("series", "line"),
        tooltip("y", "share", ".1%"),
    ]
    in_use = chart_of(points.filter(x=threshold)).encode(x)
    chart = layered(
        chart_of(points).mark_line(strokeWidth=2).encode(x, y, color, tooltip=tips),
        in_use.mark_rule(color=HIGHLIGHT, strokeDash=[3, 3]),
        dots(in_use, 70).encode(y, color, tooltip=tips),
        width=360,
        height=300,
    )
    marked = f"The dashed line is the threshold in use, {short(threshold)}."
    return finished(chart, "The threshold", [*notes, marked])
