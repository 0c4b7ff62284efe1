"""Resampled metrics, ranked across workflows."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from knnframe.plots.kit import (
    GREY,
    AnyChart,
    alt,
    chart_of,
    distinct,
    dots,
    finished,
    layered,
    panels,
    panels_per_row,
    tooltip,
)
from knnframe.plots.palette import series_color
from knnframe.plots.score_bars import bar_note, has_bars, score_scale, score_tips, with_bars

_MOST_RANKED = 60


def ranking_chart(
    table: pl.DataFrame, metrics: Sequence[str], title: str, notes: Sequence[str] = ()
) -> AnyChart:
    """A row for each candidate, in the table's order, and a panel for each metric.

    `table` is like `collect_metrics`'s, with a row's name in `name` and its model in `series`.
    """
    names = distinct(table["name"])
    if len(names) > _MOST_RANKED:
        notes = [*notes, f"Showing the best {_MOST_RANKED} of {len(names):,} candidates."]
        names = names[:_MOST_RANKED]
        table = table.filter(pl.col("name").is_in(names))
    points = with_bars(table).with_columns(table["name"], table["series"])
    color = series_color(sorted(distinct(points["series"])), None).legend(None)
    columns = panels_per_row(len(metrics))

    def panel(position: int, metric: str) -> alt.LayerChart:
        axis = alt.Axis(title=None, labels=position % columns == 0, ticks=False, grid=True)
        axis.labelLimit, axis.labelPadding = 320, 6
        y = alt.Y("name:N", scale=alt.Scale(domain=names), axis=axis)
        rows = points.filter(metric=metric)
        scale = score_scale(rows, margin=0.12)
        x = alt.X("mean:Q", scale=scale, axis=alt.Axis(title=metric, grid=False, tickCount=5))
        base = chart_of(rows).encode(y, tooltip=[tooltip("name", "model"), *score_tips(rows)])
        bars = [
            base.mark_rule(strokeWidth=1.5).encode(alt.X("low:Q"), alt.X2("high"), color),
            base.mark_tick(size=9, opacity=1).encode(alt.X("low:Q"), color),
            base.mark_tick(size=9, opacity=1).encode(alt.X("high:Q"), color),
        ]
        return layered(
            *(bars if has_bars(rows) else []),
            dots(base, 40).encode(x, color),
            base.mark_text(dy=-11, fontSize=10, color=GREY).encode(
                x, alt.Text("mean:Q", format=",.3~r")
            ),
            width=380 if len(metrics) == 1 else 230,
            height=len(names) * (40 if len(names) <= 6 else 30),
        )

    charts = [panel(position, metric) for position, metric in enumerate(metrics)]
    return finished(panels(charts, columns), title, [*notes, *bar_note(points)])
