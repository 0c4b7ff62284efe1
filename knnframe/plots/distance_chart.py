"""Bars for each column's part of a learned distance."""

from __future__ import annotations

import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.plots.kit import (
    alt,
    as_text,
    distinct,
    finished,
    group_labels,
    grouping_columns,
    layered,
    tooltip,
)
from knnframe.plots.palette import series_color
from knnframe.plots.ranked_bars import ranked_names, row_for_each


def distance_chart(frame: pl.DataFrame) -> alt.LayerChart:
    """The `tidy` frame of `step_learn_distance`. Stacked frames get a bar each."""
    groups = grouping_columns(frame, ("terms",), ("value",))
    groups = [name for name in groups if name != "id" or frame["id"].n_unique() > 1]
    bars = pl.DataFrame(
        {
            "name": as_text(frame["terms"]),
            "series": group_labels(frame, groups),
            "part": frame["value"],
        }
    )
    # Other steps' frames have the same columns, but do not hold parts of a whole.
    are_parts = (pl.col("part") >= 0) & (pl.col("part").sum().over("series") < 1.01)
    if not bars.select(are_parts.all()).item():
        raise KnnframeError(
            "Of the frames from tidy(), autoplot draws only that of step_learn_distance(), whose "
            "values are parts of a whole. To stack several, add a column that names each."
        )
    names, left_out = ranked_names(bars, "part", "columns")
    notes = ["A column with a larger part does more to decide which rows are neighbours."]

    series = distinct(bars["series"])
    title = "Part of the squared distance between training rows"
    drawn = row_for_each(bars, names).mark_bar(opacity=0.8)
    chart = layered(
        drawn.encode(
            alt.X("part:Q", axis=alt.Axis(title=title, format="~%", tickCount=6)),
            series_color(series, ", ".join(groups)),
            tooltip=[tooltip("name", "column"), tooltip("part", "part", ".1%")],
        ),
        width=420,
        height=len(names) * (10 + 14 * len(series)),
    )
    return finished(chart, "What the learned distance is made of", [*notes, *left_out])
