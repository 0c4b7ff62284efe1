"""`join_nearest`: each row of one frame, beside the nearest rows of another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, get_args, overload

import numpy as np
import polars as pl

from knnframe.core.array_columns import as_array, total_width, width_of
from knnframe.core.arrays import Array, Bools, Ints, ranges, run_numbers, run_starts
from knnframe.core.checks import instance, number, one_of, whole_number
from knnframe.core.errors import KnnframeError, counted, listed, warn
from knnframe.core.frame_intake import EagerFrame, FrameLike, as_frame
from knnframe.core.frames import (
    columns,
    floats,
    frame_of,
    is_array,
    is_number_list,
    kind,
    require_columns,
    type_name,
    unusable,
    with_plain_names,
)
from knnframe.core.hints import explains_calls
from knnframe.core.selectors import Columns, Table, as_selector
from knnframe.models.predictors import numeric_matrix
from knnframe.pipeline.advice import spread, swamping_remarks
from knnframe.recipes.columns import missing_rows
from knnframe.recipes.prepared import PreparedRecipe, prepare
from knnframe.recipes.recipe import Recipe
from knnframe.search.matching import NO_GROUP, Distance, Matcher, Matches
from knnframe.workflows.lazy import in_batches

_RANK, _DISTANCE = ".rank", ".distance"
_SAMPLED_ROWS = 1000
_USUAL_MATCHES = 16  # a guess for a radius, which only sizes the batches


@overload
def join_nearest(
    left: pl.LazyFrame,
    right: FrameLike | None = ...,
    *,
    on: Columns | PreparedRecipe,
    by: Columns | None = ...,
    neighbors: int | None = ...,
    within: float | None = ...,
    distance: Distance = ...,
    dist_power: float = ...,
    how: Literal["left", "inner"] = ...,
    suffix: str = ...,
) -> pl.LazyFrame: ...
@overload
def join_nearest(
    left: EagerFrame,
    right: FrameLike | None = ...,
    *,
    on: Columns | PreparedRecipe,
    by: Columns | None = ...,
    neighbors: int | None = ...,
    within: float | None = ...,
    distance: Distance = ...,
    dist_power: float = ...,
    how: Literal["left", "inner"] = ...,
    suffix: str = ...,
) -> pl.DataFrame: ...
@explains_calls
def join_nearest(
    left: FrameLike,
    right: FrameLike | None = None,
    *,
    on: Columns | PreparedRecipe,
    by: Columns | None = None,
    neighbors: int | None = 1,
    within: float | None = None,
    distance: Distance = "minkowski",
    dist_power: float = 2,
    how: Literal["left", "inner"] = "left",
    suffix: str = "_right",
) -> pl.DataFrame | pl.LazyFrame:
    """Join each row of `left` to its nearest rows of `right`, by an exact search.

    The result has the left columns, the right ones, `.rank` from 1 and `.distance`. Left rows keep
    their order, and each one's matches come nearest first; among equals, the earlier right row
    wins. A row with a missing value in `on` or `by` matches nothing.

    Args:
        left: The rows to find matches for. A LazyFrame gives a LazyFrame, which streams.
        right: The rows to search. With none, `left` is joined to itself: a row never matches
            itself, but does match its copy.
        on: The columns to measure, as they are. Or a prepared recipe, whose baked predictors are
            measured; the result still shows the original columns.
        by: Columns that must be equal, such as a district.
        neighbors: The most matches for a row. None takes all that are `within`.
        within: The greatest distance of a match, inclusive.
        distance: "minkowski"; "cosine", by which a row of zeros matches nothing; or "haversine",
            which takes latitude and then longitude in degrees, and gives kilometres.
        dist_power: The Minkowski power: 1 is Manhattan and 2 is Euclidean.
        how: "left" keeps a row with no match, once, with nulls. "inner" drops it.
        suffix: Added to the name of a right column that `left` has too.

    Examples:
        >>> homes, shops = pl.DataFrame({"x": [0, 9]}), pl.DataFrame({"x": [1, 3, 20]})
        >>> homes.pipe(kf.join_nearest, shops, on="x", neighbors=2, within=5).rows()
        [(0, 1, 1, 1.0), (0, 3, 2, 3.0), (9, None, None, None)]
    """
    distance = one_of(distance, "distance", get_args(Distance))
    power = number(dist_power, "dist_power", 0, inclusive=False)
    if distance != "minkowski" and power != 2:
        raise KnnframeError(f"The {distance} distance has no power. Leave out `dist_power`.")
    if neighbors is None and within is None:
        raise KnnframeError("neighbors=None takes every row within a distance. Give `within` too.")
    k = None if neighbors is None else whole_number(neighbors, "neighbors")
    radius = None if within is None else number(within, "within", 0)
    keeps_unmatched = one_of(how, "how", ("left", "inner")) == "left"
    instance(suffix, "suffix", str, 'text such as "_right"')

    source = left if isinstance(left, pl.LazyFrame) else as_frame(left, "left")
    others = (as_frame(source) if right is None else as_frame(right, "right")).rechunk()
    template = pl.DataFrame(schema=source.collect_schema())
    space = _Space(template.to_dict(), others, on, by, distance)
    side = "`left`" if right is None else "`right`"
    matcher = Matcher(*space.locate(others, side), distance, power, k, radius)
    added = _right_columns(template, others, space.by, suffix)
    if distance == "minkowski" and isinstance(space.on, list):
        _advise_on_scale(others[:: 1 + others.height // _SAMPLED_ROWS][space.on])

    def joined(rows: pl.DataFrame) -> pl.DataFrame:
        own = rows.drop_in_place(_RANK).to_numpy() if right is None else None
        matches = matcher.match(*space.locate(rows, "`left`"), own, _width([*rows, *added]))
        return _result(rows, added, matches, keeps_unmatched)

    if right is None:  # the rows carry their numbers, under a name that is known to be free
        numbered = others.with_row_index(_RANK)
        source = numbered.lazy() if isinstance(source, pl.LazyFrame) else numbered
    if isinstance(source, pl.DataFrame):
        return joined(source)
    cells = _width([*template, *added]) * min(k or _USUAL_MATCHES, others.height)
    return in_batches(source, joined, cells, keeps_rows=False)


class _Space:
    """What `on` and `by` make of rows: their coordinates, and their groups among the right rows."""

    def __init__(
        self,
        left: Table,
        right: pl.DataFrame,
        on: Columns | PreparedRecipe,
        by: Columns | None,
        distance: Distance,
    ) -> None:
        if isinstance(on, Recipe) or hasattr(on, "extract_recipe"):
            raise KnnframeError(
                "Give `on` a prepared recipe: rec.prep() or fitted.extract_recipe()."
            )
        self.by = [] if by is None else as_selector(by).resolve(left, {})
        self.on = (
            replace(on, model_refuses_gaps=False)
            if isinstance(on, PreparedRecipe)
            else [name for name in as_selector(on).resolve(left, {}) if name not in self.by]
        )
        self._distance, self._widths = distance, dict[str, int]()
        self._keys = columns(right, self.by, "`right`")
        if self.by:
            distinct = with_plain_names(map(_comparable, self._keys)).unique(maintain_order=True)
            self._groups = distinct.with_row_index("group", offset=NO_GROUP + 1)

    def locate(self, frame: pl.DataFrame, side: str) -> tuple[Array, Ints]:
        """Each row's coordinates and group, which is `NO_GROUP` if the row can match nothing."""
        matrix, is_usable = self._coordinates(frame, side)
        groups = np.full(frame.height, NO_GROUP + 1)
        if self.by:
            keys = with_plain_names(map(_key_like, columns(frame, self.by), self._keys))
            found = keys.join(self._groups, on=keys.columns, how="left", maintain_order="left")
            groups[:] = found["group"].fill_null(NO_GROUP).to_numpy()
        return matrix, np.where(is_usable, groups, NO_GROUP)

    def _coordinates(self, frame: pl.DataFrame, side: str) -> tuple[Array, Bools]:
        """A finite matrix, and which of its rows are real. The others are filled with ones."""
        if isinstance(self.on, list):
            require_columns(frame.columns, self.on, side)
            measured = [as_array(frame.get_column(name)) for name in self.on]
        else:
            require_columns(frame.columns, self.on.required, side)
            measured = self.on.bake_predictors(frame).get_columns()
        self._check_types(measured)
        is_usable = np.ones(frame.height, bool)
        if any(series.null_count() == len(series) for series in measured):
            return np.ones((frame.height, 2)), ~is_usable
        try:
            matrix = numeric_matrix(frame_of(measured), narrow=True)
        except KnnframeError:  # for a missing value, or else it is raised again
            is_usable[np.concatenate([missing_rows(series) for series in measured])] = False
            complete = numeric_matrix(frame_of(measured).filter(is_usable), narrow=True)
            matrix = np.ones((frame.height, complete.shape[1]), complete.dtype)
            matrix[is_usable] = complete
        if self._distance == "haversine" and (np.abs(matrix[:, 0], dtype=float) > 90).any():
            raise KnnframeError(
                f"Column {measured[0].name!r} of {side} goes beyond 90, so it is not a latitude in "
                "degrees. Name the latitude first in `on`, and then the longitude."
            )
        if self._distance == "cosine":
            is_usable &= matrix.any(axis=1)
            matrix[~is_usable] = 1
        return matrix, is_usable

    def _check_types(self, measured: Sequence[pl.Series]) -> None:
        if not measured:
            raise KnnframeError("`on` chooses no column to measure. Name one that is not in `by`.")
        if self._distance == "haversine" and [width_of(s.dtype) for s in measured] != [1, 1]:
            raise KnnframeError(
                "The haversine distance takes two columns of numbers, the latitude and then the "
                f"longitude, but `on` has {listed(series.name for series in measured)}."
            )
        for series in measured:
            if kind(series.dtype) == "nominal":
                remedy = "Put it in `by`, or give `on` a prepared recipe that has step_dummy()."
                raise unusable(series, "in `on`", remedy)
            is_blank = series.null_count() == len(series)
            if is_blank and (series.dtype == pl.Null or is_number_list(series.dtype)):
                continue  # it has no value to take a width from
            if kind(series.dtype) == "other" and not is_array(series.dtype):
                raise unusable(series, "in `on`")
            width = width_of(series.dtype)
            if self._widths.setdefault(series.name, width) != width:
                raise KnnframeError(
                    f"Column {series.name!r} has rows of {counted(width, 'number')} in `left`, but "
                    f"of {self._widths[series.name]:,} in `right`. Make both in the same way."
                )


def _comparable(key: pl.Series) -> pl.Series:
    """A `by` column in the widest type of its kind, so that an Enum can equal a String."""
    if key.dtype == pl.Object:
        raise unusable(key, "in `by`")
    if key.dtype.is_integer() or key.dtype == pl.Null:
        return key.cast(pl.Int128)
    return key.cast(pl.String) if kind(key.dtype) == "nominal" else key


def _key_like(key: pl.Series, right: pl.Series) -> pl.Series:
    """A `by` column in the type of the right rows' one."""
    ours, theirs = _comparable(key), _comparable(right.clear())
    if ours.dtype == theirs.dtype:
        return ours
    if key.dtype == pl.Null or right.dtype == pl.Null:
        return theirs.clear(len(key))
    raise KnnframeError(
        f"Column {key.name!r} has type {type_name(key.dtype)} in `left`, but "
        f"{type_name(right.dtype)} in `right`. Cast one to match the other."
    )


def _advise_on_scale(sample: pl.DataFrame) -> None:
    spreads = {s.name: spread(floats(s)) for s in sample if kind(s.dtype) != "other"}
    unscaled = prepare((), dict.fromkeys(sample.columns, "predictor"), sample)
    for remark in swamping_remarks(unscaled, spreads):
        warn(remark, " Then pass it, prepared, as `on`.")


def _right_columns(
    left: pl.DataFrame, right: pl.DataFrame, by: list[str], suffix: str
) -> list[pl.Series]:
    """The right columns that the result shows, under their names there."""
    if taken := [name for name in (_RANK, _DISTANCE) if name in left or name in right]:
        raise KnnframeError(f"The join adds its own column {listed(taken)}. Rename or drop yours.")
    on_the_left = set(left.columns)
    added = [
        series.alias(series.name + suffix) if series.name in on_the_left else series
        for series in right
        if series.name not in by
    ]
    names = Counter([*left.columns, *(series.name for series in added), _RANK, _DISTANCE])
    if twice := [name for name, uses in names.items() if uses > 1]:
        raise KnnframeError(
            f"The result would have two columns named {listed(twice)}. Give another `suffix`."
        )
    return added


def _width(parts: list[pl.Series]) -> int:
    """How many values a row of the result holds. Only a List's first row is looked at."""
    return total_width(as_array(series.head(1)).dtype for series in parts) + 2


def _result(
    left: pl.DataFrame, right: list[pl.Series], found: Matches, keeps_unmatched: bool
) -> pl.DataFrame:
    """A row for each match, and perhaps one with nulls for each left row that has none."""
    _, counts, rows, distances = found
    index = pl.get_index_type()  # in any other type, Polars cannot gather by nulls alone
    ranks = ranges(np.ones_like(counts), counts)
    matches = pl.DataFrame({"row": pl.Series(rows).cast(index), _RANK: ranks, _DISTANCE: distances})
    if keeps_unmatched and not counts.all():
        lengths = np.maximum(counts, 1)
        places = pl.Series(ranges(run_starts(counts), lengths)).cast(index)
        matches, counts = matches[places.scatter(run_starts(lengths)[counts == 0], None)], lengths
    chosen = matches.drop_in_place("row")
    theirs = frame_of(right)[chosen].get_columns() if right else []
    return frame_of([*left[run_numbers(counts)], *theirs, *matches])
