"""Bars for what shuffling each predictor costs."""

from __future__ import annotations

import polars as pl

from knnframe.plots.kit import (
    GREY,
    INK,
    alt,
    as_text,
    chart_of,
    distinct,
    finished,
    group_labels,
    grouping_columns,
    layered,
    metrics_in,
    tooltip,
)
from knnframe.plots.palette import series_color

_KEYS, _VALUES = ("predictor", ".metric"), ("importance", "std_err", "baseline")
_MOST_PREDICTORS = 40


def importance_chart(frame: pl.DataFrame) -> alt.LayerChart:
    """`importance`'s frame. Stacked frames with a column of their own get a bar each."""
    groups = grouping_columns(frame, _KEYS, _VALUES)
    metrics = metrics_in(frame, "the metric")
    if len(metrics) > 1:
        groups = [*groups, ".metric"]
    spread = frame.get_column("std_err", default=pl.Series([None] * frame.height, dtype=pl.Float64))
    bars = pl.DataFrame(
        {
            "name": as_text(frame["predictor"]),
            "series": group_labels(frame, groups),
            "drop": frame["importance"],
            "low": frame["importance"] - spread,
            "high": frame["importance"] + spread,
        }
    )
    names = distinct(
        bars.sort("drop", descending=True, nulls_last=True, maintain_order=True)["name"]
    )
    notes = ["Near zero or below, the model does as well without the predictor's values."]
    if spread.count():
        notes.append("Lines show one standard error each way, over the shuffles.")
    if len(names) > _MOST_PREDICTORS:
        notes.append(f"Showing the top {_MOST_PREDICTORS} of {len(names):,} predictors.")
        names = names[:_MOST_PREDICTORS]

    series = distinct(bars["series"])
    title = f"How much worse {' or '.join(metrics)} gets when shuffled"
    axis = alt.Axis(title=None, ticks=False, domain=False, labelPadding=6)
    base = chart_of(bars.filter(pl.col("name").is_in(names))).encode(
        alt.Y("name:N", scale=alt.Scale(domain=names, paddingInner=0.3), axis=axis),
        alt.YOffset("series:N", sort=series),
        tooltip=[tooltip("name", "predictor"), tooltip("drop", "importance", ".3~g")],
    )
    whiskers = base.mark_rule(color=INK, strokeWidth=1.5).encode(alt.X("low:Q"), alt.X2("high"))
    chart = layered(
        base.mark_bar(opacity=0.8).encode(
            alt.X("drop:Q", axis=alt.Axis(title=title, tickCount=6)),
            series_color(series, ", ".join(groups)),
        ),
        *([whiskers] if spread.count() else []),
        chart_of(pl.DataFrame({"drop": [0]})).mark_rule(color=GREY).encode(alt.X("drop:Q")),
        width=420,
        height=len(names) * (16 + 16 * len(series)),
    )
    return finished(chart, "Importance of each predictor", notes)
