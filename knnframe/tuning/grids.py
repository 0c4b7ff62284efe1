"""From whatever a user passes as `grid=` to a checked frame of candidates."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import TypeAlias

import numpy as np
import polars as pl

from knnframe.core.checks import described, number, one_or_several, whole_number
from knnframe.core.errors import KnnframeError, listed, suggestion
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.limits import GRID_CANDIDATES
from knnframe.core.placeholders import Tunable, TuningRange
from knnframe.scoring.shared_classes import EVENT_COLUMN
from knnframe.tuning.designs import crossed, distinct_rows, space_filling
from knnframe.tuning.mixed_values import spelled_column, values_of
from knnframe.tuning.parameters import Choice, Parameter, Span

Grid: TypeAlias = FrameLike | Mapping[str, object] | int | None

_RESULT_COLUMNS = (".config", ".metric", ".estimator", "mean", "n", "std_err")
_INT64 = range(-(2**63), 2**63)


def resolve_grid(grid: Grid, tunables: tuple[Tunable, ...], most_neighbors: int) -> pl.DataFrame:
    """The distinct candidates in `grid`, with a column for each tunable.

    `most_neighbors` caps the values of K that are chosen here. Those that a user gave are kept.
    """
    _refuse_unclear(tunables)
    if grid is None:
        grid = {item.id: _tuning_range(item, most_neighbors).usual for item in tunables}
    if isinstance(grid, int | Real):
        ranges = [_parameter(item.id, _tuning_range(item, most_neighbors)) for item in tunables]
        return space_filling(ranges, whole_number(grid, "grid"))
    if isinstance(grid, Mapping):
        _match_names(list(grid), tunables)
        return crossed([distinct_rows([_column(grid[t.id], t)]).to_series() for t in tunables])
    if not isinstance(grid, pl.LazyFrame) and not hasattr(grid, "columns"):
        raise KnnframeError(
            f"`grid` must be a dict such as {_example(tunables[0])}, a frame such as "
            f"kf.grid_regular() makes, or a number of candidates, not {described(grid)}."
        )
    frame = as_frame(grid, "grid")
    # `.config` comes along when the rows of `select_best` are used as a grid.
    _match_names(
        [name for name in frame.columns if name not in (".config", EVENT_COLUMN)], tunables
    )
    return distinct_rows([_column(frame.get_column(item.id), item) for item in tunables])


def _tuning_range(item: Tunable, most_rows: int) -> TuningRange:
    if item.range is None:
        raise KnnframeError(
            f"`{item.argument}` of {item.owner} has no usual range of values. "
            f"List the values to try: grid={{{item.id!r}: [...]}}."
        )
    if not item.range.counts_rows:
        return item.range
    counts = item.range.usual[: max(1, most_rows)]  # they run from 1 up
    return replace(item.range, usual=counts, ends=(1, len(counts)))


def _parameter(id: str, tuning: TuningRange) -> Parameter:
    if tuning.ends is None:
        return Choice(id, tuning.names)
    return Span(id, *tuning.ends, whole=tuning.whole_from is not None)


def _example(item: Tunable) -> str:
    return f"{{{item.id!r}: {list(item.range.usual[:3]) if item.range else '[...]'}}}"


def _refuse_unclear(tunables: tuple[Tunable, ...]) -> None:
    if not tunables:
        raise KnnframeError(
            "Nothing is marked for tuning. Mark an argument, as in "
            "kf.knn_spec(neighbors=kf.tune()), or score the model as it is with fit_resamples()."
        )
    first: dict[str, Tunable] = {}
    for item in tunables:
        if item.id in _RESULT_COLUMNS:
            raise KnnframeError(
                f"The results have their own column {item.id!r}, so tune() cannot use that name. "
                'Give it another, as in kf.tune("k").'
            )
        if item.id in first:
            raise KnnframeError(
                f"{first[item.id].owner} and {item.owner} both tune {item.id!r}. "
                'Give each its own name, as in kf.tune("k").'
            )
        first[item.id] = item


def _match_names(names: list[str], tunables: tuple[Tunable, ...]) -> None:
    ids = [item.id for item in tunables]
    absent = [item for item in tunables if item.id not in names]
    for name in names:
        if name not in ids:
            remedy = "Remove it, or set that argument to kf.tune()."
            if absent:
                remedy = suggestion(name, [item.id for item in absent])
            raise KnnframeError(
                f"The grid has {name!r}, but tune() marks only {listed(ids)}. {remedy}"
            )
    if absent:
        raise KnnframeError(
            f"The grid has no values for {listed(item.id for item in absent)}. "
            f"Add them, as in {_example(absent[0])}, or replace that tune() with a value."
        )


def _column(given: object, item: Tunable) -> pl.Series:
    """A tunable's values, checked one by one before Polars can turn True or 2.5 into a K."""
    values = _listed_values(given, item.id)
    if any(value != value or (value is None and item.range) for value in values):
        raise KnnframeError(f"The grid has a missing value for {item.id!r}. Remove it.")
    if item.range and item.range.ends:
        if item.range.whole_from is not None:
            values = [whole_number(value, item.id, item.range.whole_from) for value in values]
        for value in values:
            number(value, item.id)
    types = {type(value) for value in values}
    is_mixed = len(types) > 1 and (item.tells_int_from_float or not types <= {int, float})
    if item.range is None and (is_mixed or not types <= {int, float, str, bool}):
        return spelled_column(item.id, values)
    fits = all(value in _INT64 for value in values if type(value) is int)
    if fits and (types <= {int, float} or types in ({str}, {bool})):
        return pl.Series(item.id, values, dtype=pl.Float64 if float in types else None)
    raise KnnframeError(
        f"The grid's values for {item.id!r} must be all numbers of ordinary size, all text, or all "
        f"True and False; got {listed(values)}."
    )


def _listed_values(given: object, name: str) -> list[object]:
    """Plain Python values from a scalar or any iterable: at least one."""
    if isinstance(given, Parameter):
        raise KnnframeError(
            f"The grid needs values for {name!r}, not a range. Pass kf.grid_regular(...) as `grid`."
        )
    if isinstance(given, np.ndarray):
        given = np.atleast_1d(given)
    if isinstance(given, pl.Series) and given.dtype.is_decimal():
        given = given.cast(pl.Float64)
    if isinstance(given, pl.Series):
        given = values_of(given)
    values = [
        value.item() if isinstance(value, np.generic) else value
        for value in islice(one_or_several(given), GRID_CANDIDATES.most + 1)
    ]
    GRID_CANDIDATES.check(len(values), f"The start of the grid for {name!r}", "Try fewer values.")
    if not values:
        raise KnnframeError(f"The grid has no values for {name!r}. Give at least one.")
    return values
