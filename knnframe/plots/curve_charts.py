"""ROC and precision-recall curves, for one model or several, and for two classes or more."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from knnframe.plots.kit import (
    AnyChart,
    alt,
    as_text,
    captioned,
    chart_of,
    diagonal,
    distinct,
    finished,
    group_labels,
    grouping_columns,
    layered,
    panels,
    positive_note,
    tooltip,
)
from knnframe.plots.palette import class_color, series_color
from knnframe.scoring.curves import CurveFrame
from knnframe.scoring.shared_classes import EVENT_COLUMN

_KEYS = (".threshold", ".level")
_VALUES = ("specificity", "sensitivity", "recall", "precision")
_MOST_POINTS = 2000
_FINEST_STEP = 1 / 1000
_SPOTS_ALONG_AXIS = 40


def roc_chart(frame: pl.DataFrame, notes: Sequence[str] = ()) -> AnyChart:
    """`roc_curve`'s frame, with the diagonal that guessing would give."""
    across = (1 - frame["specificity"]).alias("1 - specificity (false positive rate)")
    up = frame["sensitivity"].alias("sensitivity (true positive rate)")
    return _curves(frame, across, up, "ROC curve", notes, with_diagonal=True)


def pr_chart(frame: pl.DataFrame, notes: Sequence[str] = ()) -> AnyChart:
    """`pr_curve`'s frame, with the level line that guessing would give: the prevalence."""
    across, up = frame["recall"], frame["precision"]
    return _curves(frame, across, up, "Precision-recall curve", notes, with_diagonal=False)


def curve_groups(frame: pl.DataFrame, keys: Collection[str], values: Collection[str]) -> list[str]:
    """The columns that tell stacked curves apart. `.event` is one only if its values differ."""
    is_shared = EVENT_COLUMN in frame.columns and frame[EVENT_COLUMN].n_unique() == 1
    return grouping_columns(frame, keys, [*values, EVENT_COLUMN] if is_shared else values)


def with_positive_note(frame: pl.DataFrame, notes: Sequence[str]) -> list[str]:
    """The notes, and one that states the positive class if the curves share one that is known."""
    positive = frame.positive if isinstance(frame, CurveFrame) else None
    if EVENT_COLUMN in frame.columns and frame[EVENT_COLUMN].n_unique() == 1:
        positive = frame[EVENT_COLUMN][0]
    return list(dict.fromkeys([*notes, *positive_note(positive)]))


def _curves(
    frame: pl.DataFrame,
    across: pl.Series,
    up: pl.Series,
    title: str,
    notes: Sequence[str],
    with_diagonal: bool,
) -> AnyChart:
    """Classes share a panel, unless there are several models: then each class has its own."""
    groups, has_classes = curve_groups(frame, _KEYS, _VALUES), ".level" in frame.columns
    points = pl.DataFrame(
        {
            "x": across,
            "y": up,
            "series": group_labels(frame, groups),
            "class": group_labels(frame, [".level"] if has_classes else []),
            "threshold": frame[".threshold"].cast(pl.Float64).round_sig_figs(4).cast(pl.String),
            "order": frame[".threshold"].rank("ordinal", descending=True),
        }
    )
    classes, series = distinct(points["class"]), distinct(points["series"])
    notes = with_positive_note(frame, notes)
    if has_classes:
        notes.append("Each class is set against all the others.")
    points = points.drop_nulls().sort("order")
    if not with_diagonal:
        notes += _prevalence_note(_prevalences(points))
    if (thinned := _thinned(points)).height < points.height:
        notes.append("Points too close together to see are left out.")

    by_class = has_classes and len(series) == 1
    color = _level_color(frame[".level"]) if by_class else series_color(series, ", ".join(groups))
    unit = alt.Scale(domain=[0, 1], padding=6, nice=False)
    x = alt.X("x:Q", scale=unit, axis=alt.Axis(title=across.name, tickCount=5))
    y = alt.Y("y:Q", scale=unit, axis=alt.Axis(title=up.name, tickCount=5))
    tips = [tooltip("x", across.name, ".3f"), tooltip("y", up.name, ".3f")]
    tips.append(tooltip("threshold", "threshold"))
    if by_class or groups:
        tips.append(tooltip("class", "class") if by_class else tooltip("series", ", ".join(groups)))

    def chance(rows: pl.DataFrame) -> alt.Chart:
        if with_diagonal:
            return diagonal(0, 1).encode(x, y)
        level = chart_of(_prevalences(rows)).mark_rule(strokeDash=[4, 4], strokeWidth=1)
        line: alt.Chart = level.encode(y, color, tooltip=[tooltip("y", "prevalence", ".3f")])
        return line

    def panel(rows: pl.DataFrame, side: int) -> alt.LayerChart:
        line = chart_of(rows).mark_line(strokeWidth=2, strokeJoin="round", opacity=0.9)
        curve = line.encode(x, y, color, alt.Order("order:Q"))
        # A line has one tooltip for its whole length, so unseen dots along it give the values.
        spots = chart_of(_spots(rows)).mark_circle(size=400, opacity=0, aria=False)
        spots = spots.encode(
            alt.X("at_x:Q", scale=unit, axis=x["axis"]),
            alt.Y("at_y:Q", scale=unit, axis=y["axis"]),
            tooltip=tips,
        )
        return layered(chance(rows), curve, spots, width=side, height=side)

    if by_class or len(classes) == 1:
        return finished(panel(thinned, 340), title, notes)
    charts = [captioned(panel(thinned.filter(pl.col("class") == c), 240), c) for c in classes]
    return finished(panels(charts), title, notes)


def _spots(points: pl.DataFrame) -> pl.DataFrame:
    """Places evenly spread along each curve, each with the values of the nearest real point."""
    curves = []
    for curve in points.partition_by("series", "class"):
        x, y = curve["x"].to_numpy(), curve["y"].to_numpy()
        along = np.r_[0, np.hypot(np.diff(x), np.diff(y)).cumsum()]
        places = np.linspace(0, along[-1], 2 + int(along[-1] * _SPOTS_ALONG_AXIS))
        nearest = np.interp(places, along, np.arange(curve.height)).round().astype(np.intp)
        at = {"at_x": np.interp(places, along, x), "at_y": np.interp(places, along, y)}
        curves.append(curve[nearest].with_columns(**at))
    return pl.concat([points.clear().with_columns(at_x=0.0, at_y=0.0), *curves])


def _prevalences(points: pl.DataFrame) -> pl.DataFrame:
    """The last point of each whole precision-recall curve, where every row is called positive."""
    ends = points.unique(["series", "class"], keep="last", maintain_order=True)
    return ends.filter(pl.col("x") == 1)


def _prevalence_note(ends: pl.DataFrame) -> list[str]:
    value = f", {ends['y'][0]:.3g}" if ends["y"].n_unique() == 1 else ""
    note = f"Dashed: the prevalence (the precision at the lowest threshold){value}."
    return [note] if ends.height else []


def _level_color(level: pl.Series) -> alt.Color:
    """An Enum remembers the classes that a filter took out, so the rest keep their colours."""
    present = distinct(as_text(level))
    declared = level.dtype.categories.to_list() if isinstance(level.dtype, pl.Enum) else []
    labels = list(dict.fromkeys([*declared, *present]))
    return class_color(labels, "class", shown=present)


def _thinned(points: pl.DataFrame) -> pl.DataFrame:
    """A long curve keeps its last point, and each point that is a visible step from the last."""
    steps = [(pl.col(name) / _FINEST_STEP).floor().diff() != 0 for name in ("x", "y")]
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    is_kept = pl.any_horizontal(*steps, is_last, pl.len() <= _MOST_POINTS).fill_null(True)
    return points.filter(is_kept.over("series", "class"))
