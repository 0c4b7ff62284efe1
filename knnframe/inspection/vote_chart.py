"""A new point, the neighbours that vote on it, and their vote in words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.plots.kit import INK, PAPER, alt, chart_of, short, tooltip
from knnframe.plots.scatter import Canvas

_STAR = "M0,-1L.24,-.32L.95,-.31L.38,.12L.59,.81L0,.4L-.59,.81L-.38,.12L-.95,-.31L-.24,-.32Z"
_MOST_SPOKES = 30
_MOST_CLASSES_NAMED = 5


def voter_layers(canvas: Canvas, voters: pl.DataFrame, new: pl.DataFrame) -> list[alt.Chart]:
    """`voters` are points with a `distance` and a `weight`. `new` has the new point's x and y."""
    x, y = canvas.position()
    is_few = voters.height <= _MOST_SPOKES
    tips = [tooltip("distance", "distance", ".4~g"), tooltip("weight", "weight", ".3~g")]
    tips = [*canvas.tooltips(), *tips]
    rings = chart_of(voters).mark_point(
        size=210 if is_few else 110, stroke=INK, strokeWidth=1.3 if is_few else 0.6, opacity=1
    )
    layers = [
        canvas.point_layer(voters, opacity=1, size=60 if is_few else 40).encode(tooltip=tips),
        rings.encode(x, y, tooltip=tips),
    ]
    here = chart_of(new).encode(x)
    if canvas.y is None:
        name = here.mark_text(dy=-7, fontWeight="bold", color=INK, text="new point")
        name = name.encode(y=alt.value(0))
        return [here.mark_rule(color=INK, strokeDash=[4, 3], strokeWidth=1.5), *layers, name]
    if is_few:
        ends = voters.with_columns(to_x=new["x"][0], to_y=new["y"][0])
        spokes = chart_of(ends).mark_rule(color=INK, opacity=0.6)
        layers.insert(0, spokes.encode(x, y, alt.X2("to_x"), alt.Y2("to_y")))
    star = here.mark_point(shape=_STAR, size=280, fill=INK, stroke=PAPER, opacity=1)
    return [*layers, star.encode(y, strokeWidth=alt.value(0.8))]


def vote_in_words(labels: Sequence[str], codes: Ints, weights: Floats, winner: int) -> list[str]:
    """The tally, largest first: counts for a plain vote, and shares for a weighted one."""
    is_plain = np.allclose(weights, weights[0])
    tally = np.bincount(codes, None if is_plain else weights, len(labels))
    order = [at for at in np.argsort(-tally, stable=True) if tally[at] or len(labels) == 2]
    names = [f"class {text}" if text.lstrip("-")[:1].isdigit() else text for text in labels]
    shown = order[:_MOST_CLASSES_NAMED]
    heading, style = ("Votes", ",") if is_plain else ("Weighted votes", ".0%")
    votes = ", ".join(f"{tally[at]:{style}} for {names[at]}" for at in shown)
    if len(order) > len(shown):
        votes += " and more"
    if np.isclose(tally, tally.max(), rtol=1e-9).sum() > 1:
        votes += " (a tie)"
    return [f"{heading}: {votes}.", f"Prediction: {names[winner]}."]


def threshold_in_words(
    positive: str, chance: float, threshold: float, is_reached: bool
) -> list[str]:
    """How a threshold for the `positive` class bore on the prediction."""
    verb = "reaches" if is_reached else "is below"
    fact = f"the probability of {positive}, {short(chance)}, {verb} the threshold of"
    if chance != 0.5 and is_reached == (chance > 0.5):
        return [f"T{fact[1:]} {short(threshold)}."]
    return [f"The threshold decided, not the majority: {fact} {short(threshold)}."]


def mean_in_words(weights: Floats, prediction: float) -> list[str]:
    """A regression's vote."""
    mean = "mean" if np.allclose(weights, weights[0]) else "weighted mean"
    return [f"Prediction: {short(prediction)}, the {mean} of the neighbours."]
