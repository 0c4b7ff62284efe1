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
from knnframe.plots.ranked_bars import ranked_names, row_for_each

_KEYS, _VALUES = ("predictor", ".metric"), ("importance", "std_err", "baseline")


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
    names, left_out = ranked_names(bars, "drop", "predictors")
    notes = ["Near zero or below, the model does as well without the predictor's values."]
    if spread.count():
        notes.append("Lines show one standard error each way, over the shuffles.")

    series = distinct(bars["series"])
    title = f"How much worse {' or '.join(metrics)} gets when shuffled"
    base = row_for_each(bars, names).encode(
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
    return finished(chart, "Importance of each predictor", [*notes, *left_out])
