"""Scoring a LazyFrame in batches, so that it need never fit in memory."""

from collections.abc import Callable, Iterator
from contextvars import copy_context

import polars as pl
from polars.io.plugins import register_io_source

from knnframe.core.array_columns import total_width
from knnframe.core.frames import is_number_list
from knnframe.core.threads import ended_by_ctrl_c

ROWS_PER_BATCH = 1 << 17
_CELLS_PER_BATCH = 1 << 24


def in_batches(rows: pl.LazyFrame, score: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.LazyFrame:
    """A LazyFrame of `score` applied to the rows, in order. `score` keeps one row for each.

    Batches are of one size and go one at a time, so what they draw from the random stream does not
    depend on Polars' threads, as it would with `map_batches`.
    """
    # Scoring no rows finds a missing or mistyped column now, not at `collect`.
    schema = score(pl.DataFrame(schema=rows.collect_schema())).schema
    context = copy_context()

    def batches(
        wanted: list[str] | None, condition: pl.Expr | None, first: int | None, _size: int | None
    ) -> Iterator[pl.DataFrame]:
        source = rows if first is None else rows.head(first)
        for batch in source.collect_batches(chunk_size=_rows_per_batch(rows)):
            scored = context.copy().run(ended_by_ctrl_c()(score), batch)
            if condition is not None:
                scored = scored.filter(condition)
            yield scored if wanted is None else scored[:, wanted]

    return register_io_source(batches, schema=schema)


def _rows_per_batch(rows: pl.LazyFrame) -> int:
    """Fewer for wide rows. Only a List's values show how wide it is, so the first row is read."""
    schema = rows.collect_schema()
    lists = [at for at, dtype in enumerate(schema.dtypes()) if is_number_list(dtype)]
    width = total_width(schema.dtypes())
    if lists:
        width += sum(rows.head(1).select(pl.nth(lists).list.len().sum()).collect().row(0))
    return max(1, min(ROWS_PER_BATCH, _CELLS_PER_BATCH // max(1, width)))
