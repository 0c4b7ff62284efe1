"""Rows of cells, from text or from a sheet, and the columns that they make."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from knnframe.core.errors import Argument, KnnframeError, Message, counted
from knnframe.reading.column_names import made_distinct
from knnframe.reading.reading_options import ReadingOptions, list_argument

SAMPLE_ROWS = 200
_MOST_FOOTNOTES = 10


class Row(NamedTuple):
    """A row that is not blank, and the line on which it starts, counting from 1."""

    line: int
    cells: list[str]
    quoted: list[bool]  # in a sheet: stored as text

    @property
    def filled(self) -> int:
        """How many cells have something in them."""
        return sum(bool(cell.strip()) for cell in self.cells)


class TableLayout(NamedTuple):
    """Where the data starts, and the header's cells; "" where there is no name."""

    start: int  # how many rows come before the data
    header: list[str]
    fewest_cells: int  # nameless columns at the end may be left off a row
    has_row_names: bool | None  # None leaves it to the values under a nameless first column

    @property
    def names(self) -> list[str]:
        """Distinct column names, with `X1`, `X2` and so on for the nameless."""
        # The nameless go last, so that a column which is called X1 keeps its name.
        places = sorted(range(len(self.header)), key=lambda place: not self.header[place])
        names = made_distinct([self.header[place] or f"X{place + 1}" for place in places])
        return [name for _, name in sorted(zip(places, names, strict=True))]


@dataclass(frozen=True)
class Cells:
    """The table's body: numbered columns of text, or of numbers if those were plain."""

    frame: pl.DataFrame
    lines: pl.Series
    # Which cells were quoted, found only when it matters. None if quotes say nothing.
    quoted: Callable[[], pl.DataFrame] | None
    separator: str | None  # None in a sheet


def wanted(rows: pl.DataFrame, options: ReadingOptions) -> pl.DataFrame:
    """The rows that `skip`, `drop_lines` and `footer` leave."""
    line = pl.col("line")
    kept = rows.filter(line > (options.skip or 0), ~line.is_in(options.drop_lines))
    return kept.head(max(kept.height - (options.footer or 0), 0))


def sample_of(rows: pl.DataFrame) -> list[Row]:
    """The first rows, from which the layout is judged."""
    return [Row(*row) for row in rows.head(SAMPLE_ROWS).select(Row._fields).iter_rows()]


def in_columns(rows: pl.DataFrame, layout: TableLayout, column: str = "cells") -> pl.DataFrame:
    """One of the rows' lists, spread over numbered columns."""
    return rows[layout.start :].select(
        pl.col(column).list.get(position, null_on_oob=True).alias(str(position))
        for position in range(len(layout.header))
    )


def refuse_ragged_rows(
    rows: pl.DataFrame, layout: TableLayout, options: ReadingOptions, separator: str
) -> None:
    """Stop at the first row with too few cells, or with something beyond the last column."""
    width, cells = len(layout.header), pl.col("cells")
    is_short = (cells.list.len() < layout.fewest_cells) & (not options.fill)
    is_long = cells.list.slice(width).list.join("").str.contains(r"\S")
    body = rows[layout.start :].with_row_index("index")
    ragged = body.filter(cells.list.len() != width).filter(is_short | is_long)
    if ragged.is_empty():
        return
    first = ragged.row(0, named=True)
    line, found, rows_left = first["line"], first["cells"], body.height - first["index"]
    remedy: str = Message(list_argument("drop_lines", [*options.drop_lines, line]), " to omit it")
    if separator == "\t" and len(" ".join(found).split()) == width:
        remedy = Message(Argument("separator", " "), " to divide at any white space")
    elif first["index"] and rows_left == ragged.height <= _MOST_FOOTNOTES:
        footer = Argument("footer", rows_left + (options.footer or 0))
        remedy = Message(footer, " to end the table above it")
    fill = Message(Argument("fill", True), " to complete it, or ")
    raise KnnframeError(
        f"Line {line:,} has {counted(len(found), 'cell')}, but the table has "
        f"{counted(width, 'column')}. Mend that line, or pass ",
        fill if len(found) < width else "",
        remedy,
        ". If the table itself was misread, pass ",
        *([Argument("quotes", False), ", "] if any(first["quoted"]) else []),
        Argument("skip"),
        " or ",
        Argument("separator"),
        ".",
    )
