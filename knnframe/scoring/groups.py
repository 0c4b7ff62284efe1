"""`by=`: splitting rows into groups, and putting the groups' names on a result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from knnframe.core.arrays import Bools, Ints, run_starts
from knnframe.core.caching import cached_property
from knnframe.core.errors import KnnframeError, collected_warnings, counted, listed, warn
from knnframe.core.frames import columns, frame_of, kind, unusable, with_plain_names
from knnframe.core.levels import Levels
from knnframe.core.selectors import Columns
from knnframe.scoring.inputs import column_names
from knnframe.scoring.observed import TruthAndPredictions

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class ByGroups:
    """Groups in sorted order, nulls last. With no `keys`, all the rows are one group."""

    keys: pl.DataFrame | None  # one row for each group
    rows: Ints  # the rows to score, group after group
    sizes: Ints

    @classmethod
    def of(cls, frame: pl.DataFrame, by: Columns | None, kept: Bools | None) -> ByGroups:
        """Group the rows that are `kept` (None: all). A group stays even if none of its rows do."""
        keys = columns(frame, [] if by is None else column_names(frame, [by], "by"))
        for key in keys:
            if kind(key.dtype) == "other" and not key.dtype.is_temporal():
                raise unusable(key, "in `by`")
        _refuse_pooled_candidates(frame, keys)
        if not keys:
            return cls(None, np.empty(0, np.intp), np.empty(0, np.intp))
        plain = with_plain_names(keys)
        numbers, rows = pl.int_range(pl.len()), pl.col("row")
        if kept is not None:
            numbers = pl.when(pl.Series(kept)).then(pl.Series(kept.cumsum() - 1))
            rows = rows.drop_nulls()
        grouped = plain.with_columns(row=numbers).group_by(plain.columns).agg(rows)
        order = [_sortable(grouped[name]) for name in plain.columns]
        grouped = grouped.sort(order, nulls_last=True)
        return cls(
            pl.DataFrame({key.name: grouped[:, at] for at, key in enumerate(keys)}),
            grouped["row"].explode(empty_as_null=False).to_numpy(),
            grouped["row"].list.len().to_numpy().astype(np.intp),
        )

    @cached_property
    def names(self) -> list[object]:
        """Each group's value of `by`, or its tuple of values."""
        keys = [] if self.keys is None else self.keys.rows()
        return [key[0] if len(key) == 1 else key for key in keys]

    def each(
        self, observed: TruthAndPredictions, task: Callable[[TruthAndPredictions], T]
    ) -> list[T]:
        """`task` of every group. Each warning is given once, with the groups that it concerns."""
        if self.keys is None:
            return [task(observed)]
        results = []
        concerned = defaultdict(list)
        with collected_warnings() as messages:
            for group, start in enumerate(run_starts(self.sizes)):
                results.append(task(observed.of_rows(self.rows[start : start + self.sizes[group]])))
                while messages:
                    concerned[messages.pop(0)].append(group)
        for message, groups in concerned.items():
            names = [self.names[group] for group in groups]
            warn(f"{message} This concerns {counted(len(groups), 'group')}: {listed(names, 5)}.")
        return results

    def label(self, result: pl.DataFrame, groups: Ints) -> pl.DataFrame:
        """The result with the `by` columns in front; `groups` gives each of its rows' group."""
        if self.keys is None:
            return result
        if clashes := [name for name in self.keys.columns if name in result.columns]:
            raise KnnframeError(
                f"The result has its own column {listed(clashes)}. Rename it to use it in `by`."
            )
        return frame_of([*(key[groups] for key in self.keys), *result])


def _refuse_pooled_candidates(frame: pl.DataFrame, keys: list[pl.Series]) -> None:
    """Saved predictions hold each row once for every candidate, and no score is of them all."""
    models = [frame[name] for name in ("wflow_id", ".config") if name in frame.columns]
    if not (models := [series for series in models if series.n_unique() > 1]):
        return
    rows = [*keys, *([frame[".row"]] if ".row" in frame.columns else [])]
    distinct = with_plain_names(rows).n_unique() if rows else 1
    if with_plain_names([*rows, *models]).n_unique() > distinct:
        names = [series.name for series in models]
        raise KnnframeError(
            f"These predictions come from several candidates, by their {listed(names)}, and would "
            f"be pooled. Part them with by={names!r}, or keep one: "
            "collect_predictions(parameters=results.select_best())."
        )


def _sortable(key: pl.Series) -> pl.Expr:
    """The key, with text in the same order as classes have."""
    if kind(key.dtype) == "nominal":
        key = key.cast(pl.String).cast(Levels.of(key).dtype)
    return pl.lit(key)
