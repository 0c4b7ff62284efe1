"""Decision regions: from a grid of predicted classes to one smooth outline for each class.

The outlines follow the borders between cells of different classes. Laplacian smoothing then moves
each corner towards the adjacent ones, but never past a cell's centre, where the class is known. The
classes on both sides share those corners, so the regions meet without gaps.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from knnframe.core.arrays import Bools, Floats, Ints
from knnframe.plots.axes import Extent
from knnframe.plots.kit import GREY, alt, chart_of

REGION_OPACITY = 0.17
_STEPS = 2000  # outlines are whole numbers from 0 to this, which keeps the data small
_SHADES = 20
_SMOOTHING_ROUNDS = 12
_MOST_DISPLACEMENT = 0.45  # of a cell


def outlines(codes: Ints, labels: Sequence[str | float]) -> pl.DataFrame:
    """A row for each class in `codes`, a square grid of positions in `labels` indexed [x, y].

    The lists `across` and `up` trace its closed rings, with a null after each ring.
    """
    cells = len(codes)
    start, end, owner = _borders(codes)
    corners, is_kept = _smoothed_corners(start, end, cells)
    rows = []
    for code in np.unique(owner):
        path = np.array(_rings(start[owner == code], end[owner == code], is_kept))
        across, up = (pl.Series(a[path]).scatter(np.flatnonzero(path < 0), None) for a in corners)
        rows.append({"class": labels[code], "across": across.to_list(), "up": up.to_list()})
    return pl.DataFrame(rows)


def region_layer(shapes: pl.DataFrame, x: Extent, y: Extent, **style: Any) -> alt.Chart:
    """The regions, yet to be given a colour, with any changes to the `style` of their mark.

    `shapes` are `outlines` of predictions at `x.centres` and `y.centres`. They may have further
    columns, for a `transform_filter` to choose among several grids.
    """
    look: dict[str, Any] = {"fillOpacity": REGION_OPACITY, "stroke": GREY, "strokeWidth": 0.7}
    layer: alt.Chart = (
        chart_of(shapes)
        .transform_flatten(["across", "up"])
        .transform_calculate(x=_in_units("across", x), y=_in_units("up", y))
        .mark_line(
            filled=True,
            strokeJoin="round",
            order=False,
            invalid="break-paths-show-domains",
            clip=True,
            aria=False,
            **look | style,
        )
        .encode(x.x(), y.y(), alt.Detail("class:N"))
    )
    return layer


def shade_outlines(values: Floats, low: float, high: float) -> pl.DataFrame:
    """`outlines` of a square grid of numbers, in bands. A band's `class` is its mean."""
    bands = np.rint((values - low) / ((high - low) or 1) * _SHADES).astype(np.intp)
    sizes = np.bincount(bands.ravel()).clip(1)
    return outlines(bands, (np.bincount(bands.ravel(), values.ravel()) / sizes).tolist())


def _in_units(field: str, extent: Extent) -> str:
    low, step = extent.limits[0], extent.span / _STEPS
    return f"isValid(datum.{field}) ? {low!r} + datum.{field} * {step!r} : null"


def _borders(codes: Ints) -> tuple[Ints, Ints, Ints]:
    """Each cell side that faces another class: its corners, anticlockwise, and the cell's class."""
    side = len(codes) + 1
    around = np.pad(codes.astype(np.intp), 1, constant_values=-1)
    sides = (
        (around[1:-1, :-2], 0, side),  # below
        (around[2:, 1:-1], side, side + 1),  # right
        (around[1:-1, 2:], side + 1, 1),  # above
        (around[:-2, 1:-1], 1, 0),  # left
    )
    found = []
    for facing, first, second in sides:
        i, j = np.nonzero(codes != facing)
        found.append([i * side + j + first, i * side + j + second, codes[i, j]])
    start, end, owner = np.concatenate(found, axis=1)
    return start, end, owner


def _smoothed_corners(start: Ints, end: Ints, cells: int) -> tuple[Ints, Bools]:
    """Every corner's (across, up), and whether an outline needs that corner."""
    original = np.indices((cells + 1, cells + 1)).reshape(2, -1)
    on_frame = original % cells == 0
    departures = np.bincount(start, minlength=original.shape[1])
    is_junction = (departures > 2) | (on_frame.any(axis=0) & (departures > 1))
    is_fixed = on_frame.any(axis=0) | is_junction
    place = original.astype(np.float64)
    for _ in range(_SMOOTHING_ROUNDS):
        laplacian = [np.bincount(start, axis[end] - axis[start], len(axis)) for axis in place]
        place += ~is_fixed * np.array(laplacian) / 4
        place = place.clip(original - _MOST_DISPLACEMENT, original + _MOST_DISPLACEMENT)
    # Along a smooth border every other corner is enough, and along the frame none is needed.
    is_kept = is_junction | on_frame.all(axis=0) | (~is_fixed & (original.sum(axis=0) % 2 == 0))
    return np.rint(place * _STEPS / cells).astype(np.intp), is_kept


def _rings(start: Ints, end: Ints, is_kept: Bools) -> list[int]:
    """One class's borders, joined into closed rings of corners with -1 after each."""
    successors = defaultdict(list)
    for corner, following in zip(start.tolist(), end.tolist(), strict=True):
        successors[corner].append(following)
    path = []
    for corner in successors:
        ring = []
        while successors[corner]:
            if is_kept[corner]:
                ring.append(corner)
            corner = successors[corner].pop()
        if ring:
            path += [*ring, ring[0], -1]
    return path
