"""Resampled means with their standard errors, as charts take them."""

from __future__ import annotations

import numpy as np
import polars as pl

from knnframe.plots.kit import alt, tooltip


def with_bars(table: pl.DataFrame) -> pl.DataFrame:
    """A table like `collect_metrics`'s under plain names, with the ends of each bar."""
    mean, std_err = pl.col("mean"), pl.col("std_err")
    return table.select(
        mean, std_err, low=mean - std_err, high=mean + std_err, metric=".metric", config=".config"
    )


def has_bars(points: pl.DataFrame) -> bool:
    """A single split and pooled folds have no standard errors, and Vega warns of an empty layer."""
    return points["std_err"].count() > 0


def bar_note(points: pl.DataFrame) -> list[str]:
    """What the bars mean, if there are any."""
    return ["Bars show one standard error each way."] if has_bars(points) else []


def score_tips(points: pl.DataFrame) -> list[alt.Tooltip]:
    """The tooltip's lines for a score."""
    spread = [tooltip("std_err", "std_err", ".3~g")] if has_bars(points) else []
    return [tooltip("mean", "mean", ".4~g"), *spread]


def score_scale(points: pl.DataFrame, margin: float) -> alt.Scale:
    """An axis around the bars. Its margin stops at 0 and at 1, which most metrics cannot pass."""
    ends = points.select("mean", "low", "high").cast(pl.Float64).to_numpy()
    ends = ends[np.isfinite(ends)].round(12)
    low, high = (float(ends.min()), float(ends.max())) if ends.size else (0.0, 1.0)
    room = margin * ((high - low) or abs(high) or 1)
    domain = [
        max(low - room, 0) if low >= 0 else low - room,
        min(high + room, 1) if high <= 1 else high + room,
    ]
    return alt.Scale(domain=domain, zero=False, nice=False, padding=5)
