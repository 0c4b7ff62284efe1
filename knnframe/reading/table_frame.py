"""From a table's cells to the frame: which columns it has, and what they are called."""

import polars as pl

from knnframe.core.errors import Argument, KnnframeError, listed, warn
from knnframe.core.formulas import ROW_NAMES
from knnframe.core.frames import require_columns
from knnframe.reading.cells import Cells, TableLayout
from knnframe.reading.column_types import typed_columns
from knnframe.reading.reading_options import ReadingOptions
from knnframe.reading.stray_rows import (
    refuse_computed_footer,
    refuse_labelled_footer,
    refuse_repeated_header,
)

_SPARSEST_ROW_NUMBERS = 5  # a subset keeps the row numbers of the whole


def table_frame(layout: TableLayout, table: Cells, options: ReadingOptions) -> pl.DataFrame:
    """The named and typed columns."""
    refuse_repeated_header(table, layout, options)
    if options.footer is None:
        refuse_labelled_footer(table)
    headings = dict(zip(table.frame.columns, layout.header, strict=True))
    # A separator at the end of each line, or a sheet's margin, makes a column of nothing.
    names = {
        position: name
        for position, name in zip(headings, layout.names, strict=True)
        if headings[position] or _has_content(table.frame[position])
    }
    if renamed := [name for place, name in names.items() if headings[place] not in ("", name)]:
        warn(f"The header repeats some names. The later columns are now {listed(renamed)}.")
    first = next(iter(names), "")
    has_row_names = layout.has_row_names
    if has_row_names is None and first and not headings[first]:
        has_row_names = _are_row_names(table, first)
    if has_row_names and ROW_NAMES not in names.values():
        names[first] = ROW_NAMES
    require_columns(list(names.values()), options.text_columns, "the file")
    frame = typed_columns(table, names, options)
    if options.footer is None:
        refuse_computed_footer(frame, table.lines)
    return frame


def _has_content(cells: pl.Series) -> bool:
    return cells.dtype != pl.String or bool(cells.str.contains(r"\S").any())


def _are_row_names(table: Cells, position: str) -> bool:
    """Whether a nameless first column identifies the rows, as R's and pandas's do."""
    cells = table.frame[position]
    if cells.dtype.is_float():
        return False
    numbers = cells.cast(pl.Int64, strict=False)
    if not numbers.has_nulls():
        values = numbers.to_numpy()
        is_dense = values.max() - values.min() < _SPARSEST_ROW_NUMBERS * len(values)
        starts_low = 0 <= values.min() <= _SPARSEST_ROW_NUMBERS * len(values)
        if numbers.n_unique() == len(numbers) and (
            (is_dense and starts_low) or (table.quoted and table.quoted()[position].all())
        ):
            return True
    elif cells.dtype == pl.String:
        is_distinct = cells.n_unique() == len(cells)
        is_measured = cells.str.contains(r"^\s*[-+]?\d*[.,]\d+\s*$")
        # R numbers the copies of a row as 7, 7.1 and 7.2, in quotes.
        if is_distinct and (
            not is_measured.any()
            or (table.separator and table.quoted and table.quoted()[position].all())
        ):
            return True
        if is_measured.any() or not numbers.count():
            return False
    raise KnnframeError(
        f"The first column has no name, and from line {table.lines[0]:,} holds "
        f"{listed(cells.head(3))}. Pass ",
        Argument("row_names", True),
        " if these identify the rows, or ",
        Argument("row_names", False),
        " if they are data.",
    )
