"""Resampled metrics: against the tuned parameters, or ranked across workflows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import polars as pl

from knnframe.core.frames import kind, unnamed
from knnframe.plots.axes import neighbors_title, parameter_x
from knnframe.plots.kit import (
    GREY,
    AnyChart,
    alt,
    as_text,
    chart_of,
    distinct,
    finished,
    group_labels,
    layered,
    panels,
    panels_per_row,
    short,
    tooltip,
)
from knnframe.plots.palette import ACCENT, HIGHLIGHT, series_color

_MOST_RANKED = 60


def tuning_chart(
    table: pl.DataFrame,
    parameters: Sequence[str],
    best: Mapping[str, str | None],
    neighbors: str | None = None,
    notes: Sequence[str] = (),
) -> AnyChart:
    """Each metric against one parameter, with a line for each combination of the others.

    `table` is `collect_metrics`'s. `best` has the metrics to draw, each with its best `.config`.
    The axis is K, whose column is `neighbors`, or else the number with the most values.
    """
    across = neighbors or max(
        parameters, key=lambda name: (kind(table.schema[name]) == "numeric", table[name].n_unique())
    )
    others = [name for name in parameters if name != across]
    title = neighbors_title(across) if neighbors else across
    values = table.get_column(across)
    points = _with_bars(table).with_columns(
        x=values.alias("x") if values.dtype.is_numeric() else as_text(values),
        series=group_labels(pl.DataFrame([_rounded(series) for series in table]), others),
    )
    series = distinct(points["series"])
    # In a grid that is not crossed, nearly every candidate would be a line of its own.
    has_too_many_lines = len(series) > max(12, table[".config"].n_unique() // 2)
    if has_too_many_lines:
        notes = [f"The candidates also differ in {', '.join(others)}.", *notes]
    has_one_color = has_too_many_lines or not others
    color = alt.ColorValue(ACCENT) if has_one_color else series_color(series, ", ".join(others))
    x = parameter_x(values, title)
    tips = [tooltip("x", across), *([tooltip("series", ", ".join(others))] if others else [])]

    def panel(metric: str, config: str | None) -> alt.LayerChart:
        rows = points.filter(metric=metric)
        base = chart_of(rows).encode(x)
        y = alt.Y("mean:Q", scale=alt.Scale(zero=False, padding=16), axis=alt.Axis(title=metric))
        layers = []
        if _has_bars(rows):
            bars = base.mark_rule(opacity=0.45)
            layers.append(bars.encode(alt.Y("low:Q"), alt.Y2("high"), color))
        if not has_too_many_lines:
            layers.append(base.mark_line(strokeWidth=1.8).encode(y, color))
        dots = base.mark_circle(size=36, opacity=1)
        layers.append(dots.encode(y, color, tooltip=tips + _score_tips()))
        winner = rows.filter(config=config or "")
        if winner.height:
            row = table.row(table[".config"].to_list().index(config), named=True)
            names = {across: "K" if neighbors else across} | {name: name for name in others}
            text = "best: " + ", ".join(f"{shown} = {short(row[n])}" for n, shown in names.items())
            tried = points["x"].unique(maintain_order=True)
            layers += _best_marks(winner.with_columns(text=pl.lit(text)), x, y, tried)
        return layered(*layers, width=440 if len(best) == 1 else 330, height=250)

    charts = [panel(metric, config) for metric, config in best.items()]
    what = next(iter(best)) if len(best) == 1 else "Metrics"
    heading = f"{what} against {'K' if neighbors else across}"
    return finished(panels(charts), heading, [*notes, *_bar_note(points)])


def _rounded(series: pl.Series) -> pl.Series:
    """Fractions cut to four digits for a legend, if that keeps them apart."""
    if not series.dtype.is_float():
        return series
    rounded = unnamed(series).round_sig_figs(4).alias(series.name)
    return rounded if len(set(rounded)) == len(set(series)) else series


def _best_marks(winner: pl.DataFrame, x: alt.X, y: alt.Y, tried: pl.Series) -> list[alt.Chart]:
    """A ring, and a label above the panel that leans away from the nearer edge."""
    is_left = (
        winner["x"][0] <= tried.median()
        if tried.dtype.is_numeric()
        else 2 * tried.to_list().index(winner["x"][0]) < len(tried)
    )
    base = chart_of(winner).encode(x)
    return [
        base.mark_rule(color=HIGHLIGHT, strokeDash=[3, 3], opacity=0.7),
        base.mark_point(size=190, color=HIGHLIGHT, strokeWidth=2, opacity=1).encode(y),
        base.mark_text(
            color=HIGHLIGHT, fontWeight="bold", align="left" if is_left else "right", dy=-8
        ).encode(y=alt.value(0), text="text:N"),
    ]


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
    points = _with_bars(table).with_columns(table["name"], table["series"])
    color = series_color(sorted(distinct(points["series"])), None).legend(None)
    columns = panels_per_row(len(metrics))

    def panel(position: int, metric: str) -> alt.LayerChart:
        axis = alt.Axis(title=None, labels=position % columns == 0, ticks=False, grid=True)
        axis.labelLimit, axis.labelFontSize, axis.labelPadding = 320, 11, 6
        y = alt.Y("name:N", scale=alt.Scale(domain=names), axis=axis)
        scale = alt.Scale(zero=False, padding=24)
        x = alt.X("mean:Q", scale=scale, axis=alt.Axis(title=metric, grid=False, tickCount=5))
        rows = points.filter(metric=metric)
        base = chart_of(rows).encode(y)
        bars = [
            base.mark_rule(strokeWidth=1.5).encode(alt.X("low:Q"), alt.X2("high"), color),
            base.mark_tick(size=9, opacity=1).encode(alt.X("low:Q"), color),
            base.mark_tick(size=9, opacity=1).encode(alt.X("high:Q"), color),
        ]
        return layered(
            *(bars if _has_bars(rows) else []),
            base.mark_circle(size=40, opacity=1).encode(x, color, tooltip=_score_tips()),
            base.mark_text(dy=-11, fontSize=10, color=GREY).encode(
                x, alt.Text("mean:Q", format=",.3~r")
            ),
            width=380 if len(metrics) == 1 else 230,
            height=len(names) * (40 if len(names) <= 6 else 30),
        )

    charts = [panel(position, metric) for position, metric in enumerate(metrics)]
    return finished(panels(charts, columns), title, [*notes, *_bar_note(points)])


def _with_bars(table: pl.DataFrame) -> pl.DataFrame:
    mean, std_err = pl.col("mean"), pl.col("std_err")
    return table.select(
        mean, std_err, low=mean - std_err, high=mean + std_err, metric=".metric", config=".config"
    )


def _has_bars(points: pl.DataFrame) -> bool:
    """A single split has no standard errors, and Vega warns of a layer with nothing to draw."""
    return points["std_err"].count() > 0


def _bar_note(points: pl.DataFrame) -> list[str]:
    return ["Bars show one standard error each way."] if _has_bars(points) else []


def _score_tips() -> list[alt.Tooltip]:
    return [tooltip("mean", "mean", ".4~g"), tooltip("std_err", "std_err", ".3~g")]
