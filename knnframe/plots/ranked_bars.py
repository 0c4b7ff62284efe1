"""What bar charts of columns share. Their rows have the fields `name` and `series`."""

import polars as pl

from knnframe.plots.kit import alt, chart_of, distinct

_MOST_NAMES = 40


def ranked_names(bars: pl.DataFrame, by: str, noun: str) -> tuple[list[str], list[str]]:
    """The names with the longest bars, longest first, and a note if there are more `noun`."""
    names = distinct(bars.sort(by, descending=True, nulls_last=True, maintain_order=True)["name"])
    note = f"Showing the top {_MOST_NAMES} of {len(names):,} {noun}."
    return names[:_MOST_NAMES], [note] if len(names) > _MOST_NAMES else []


def row_for_each(bars: pl.DataFrame, names: list[str]) -> "alt.Chart":
    """A chart with a row for each of the names, divided among the series. It has no mark yet."""
    axis = alt.Axis(title=None, ticks=False, domain=False, labelPadding=6)
    rows: alt.Chart = chart_of(bars.filter(pl.col("name").is_in(names))).encode(
        alt.Y("name:N", scale=alt.Scale(domain=names, paddingInner=0.3), axis=axis),
        alt.YOffset("series:N", sort=distinct(bars["series"])),
    )
    return rows
