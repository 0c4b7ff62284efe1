"""Grid values that no one column type holds, such as `[1, 0.5, None, "sqrt", (10, 10)]`.

A table shows them as Python spells them, in an Enum. They are read back before they are used.
"""

import ast
from typing import Any

import polars as pl

from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError


def spelled_column(name: str, values: list[object]) -> pl.Series:
    """The values' spellings, which sort in the order given."""
    for value in values:
        if not _is_literal(repr(value)):
            raise KnnframeError(
                f"The grid for {name!r} has {described(value)}, but a grid holds only numbers, "
                "text, None, and tuples, lists or dicts of them. To compare other objects, give "
                "each a spec in kf.workflow_set()."
            )
    spellings = [repr(value) for value in values]
    return pl.Series(name, spellings, pl.Enum(list(dict.fromkeys(spellings))))


def is_spelled(series: pl.Series) -> bool:
    """Whether the column is one of `spelled_column`'s."""
    return isinstance(series.dtype, pl.Enum) and all(map(_is_literal, series.dtype.categories))


def values_of(series: pl.Series) -> list[Any]:
    """A grid's column as the values that were given."""
    return list(map(ast.literal_eval, series)) if is_spelled(series) else series.to_list()


def rows_as_given(table: pl.DataFrame) -> list[dict[str, Any]]:
    """A table of candidates as dicts of the values that were given."""
    columns = [s.to_list() if s.name.startswith(".") else values_of(s) for s in table]
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def with_own_types(row: pl.DataFrame) -> pl.DataFrame:
    """One candidate, with each spelled value in a column of its own type."""

    def typed(series: pl.Series) -> pl.Series:
        values = values_of(series)
        is_scalar = isinstance(values[0], str | int | float | None)
        return pl.Series(series.name, values, None if is_scalar else pl.Object)

    return row.with_columns(typed(series) for series in row if is_spelled(series))


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return False
    return True
