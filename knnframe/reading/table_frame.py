"""From a table's cells to the frame: its columns, their names, and rows that are not data."""

import math
import re
from decimal import Decimal
from typing import cast

import polars as pl

from knnframe.core.errors import Argument, KnnframeError, listed, warn
from knnframe.core.formulas import ROW_NAMES
from knnframe.core.frames import require_columns
from knnframe.reading.cells import SAMPLE_ROWS, Cells, TableLayout, is_number, is_word
from knnframe.reading.column_types import typed_columns
from knnframe.reading.reading_options import ReadingOptions, either

_SPARSEST_ROW_NUMBERS = 5  # a subset keeps the row numbers of the whole
_LAST_ROWS = 6
_LAST_UNLABELLED_ROWS = 3
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sums?|means?|averages?|avg|median|overall|st(d|\.)? ?dev|std|sd)[.:]?"
)
_MOST_LISTED = 20


def table_frame(
    layout: TableLayout, table: Cells, options: ReadingOptions
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The named columns, with their types and as they were written."""
    _refuse_repeated_header(table, layout, options)
    if options.footer is None:
        _refuse_words_in_footer(table)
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
    require_columns(
        list(names.values()), [*options.text_columns, *(options.types or ())], "the file"
    )
    to_type = {at: name for at, name in names.items() if not options.types or name in options.types}
    frame = typed_columns(table, to_type, options)
    if options.footer is None:
        _refuse_computed_footer(frame, table.lines)
    cells = table.frame if table.written is None else table.written
    return frame, pl.DataFrame({name: cells[position] for position, name in names.items()})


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
        f"{listed(cells.head(3))}. ",
        either("row_names", {True: "if these identify the rows", False: "if they are data"}),
    )


def _refuse_repeated_header(table: Cells, layout: TableLayout, options: ReadingOptions) -> None:
    """Files that were pasted together keep each one's header."""
    if not any(layout.header) or any(dtype != pl.String for dtype in table.frame.dtypes):
        return
    copies = table.frame.with_columns(line=table.lines)
    for position, name in enumerate(layout.header):
        if name and copies.height:
            cell = pl.col(str(position))
            copies = copies.filter(cell.str.contains(name, literal=True))
            copies = copies.filter(cell.str.strip_chars() == name)
    if copies.height:
        lines = copies["line"].head(_MOST_LISTED).to_list()
        raise KnnframeError(
            f"Line {lines[0]:,} repeats the header. Pass ",
            Argument("drop_lines", [*options.drop_lines, *lines]),
            " to leave it out, or ",
            Argument("header", False),
            " if both are data.",
        )


def _refuse_words_in_footer(table: Cells) -> None:
    """Stop at a note on its own in the last row, or at Total or the like under numbers."""
    frame = table.frame
    for count in range(min(_LAST_ROWS, frame.height - 2), 0, -1):
        cells = {n: c for n, c in frame.row(-count, named=True).items() if c not in (None, "")}
        for name, cell in cells.items():
            if not isinstance(cell, str):
                continue
            is_note = count == len(cells) == 1 and frame.width > 2 and len(cell.split()) > 2
            above = frame[name].head(-count).tail(SAMPLE_ROWS).drop_nulls()
            ends_numbers = (
                _is_label(frame[name], count)
                and any(map(is_number, above))
                and not any(map(is_word, above))
            )
            if ends_numbers or (is_note and (frame[name] == cell).sum() == 1):
                raise _not_data(table.lines, count, f"says {cell!r}")


def _is_label(cells: pl.Series, count: int) -> bool:
    """Whether this cell from the end says Total or the like, and no other row does."""
    cell = cells[-count]
    is_summary = isinstance(cell, str) and _SUMMARY.fullmatch(cell.strip().lower())
    return bool(is_summary and (cells.alias("") == cell).sum() == 1)


def _refuse_computed_footer(frame: pl.DataFrame, lines: pl.Series) -> None:
    """Stop at a last row whose numbers sum up those above, too closely for luck."""
    numbers = [series for series in frame if series.dtype.is_numeric() and series.count()]
    totals = [cast("float", series.mean()) * series.count() for series in numbers]
    for count in range(min(_LAST_ROWS, frame.height - 2), 0, -1):
        label = next((series[-count] for series in frame if _is_label(series, count)), "")
        if count > _LAST_UNLABELLED_ROWS and not label:
            continue
        p_values = [
            _p_value(series, count, total - float(series.tail(count).sum()), bool(label))
            for series, total in zip(numbers, totals, strict=True)
            if series[-count] is not None
        ]
        small = [p_value for p_value in p_values if p_value < 0.1]
        # A missing value where no other row has one, as where a label would be, is a sign too.
        has_missing = any(s[-count] is None and not s.head(-count).has_nulls() for s in frame)
        level = 0.1 if label else 1e-3 if has_missing else 1e-4
        if math.prod(small) < level and 2 * len(small) >= len(p_values):
            says = f"says {label!r} and " if label else ""
            raise _not_data(lines, count, f"{says}sums up the rows above")


def _p_value(series: pl.Series, count: int, total: float, is_labelled: bool) -> float:
    """Roughly how often an observation would be this near to a summary of those above it."""
    value, above = series[-count], series.head(-count)
    if (size := above.count()) < 2 or not math.isfinite(value):
        return 1
    last_digit = min(int(Decimal(repr(value)).normalize().as_tuple().exponent), 0)
    rounding = max(10.0**last_digit / 2, abs(value) * 1e-9)
    summaries = [total, total / size]
    if is_labelled:
        summaries += cast("list[float]", [above.median(), above.std()])
    # Rounded parts do not add up exactly.
    is_near_total = is_labelled and abs(value - total) <= 0.02 * abs(total)
    if not is_near_total and all(abs(value - summary) > rounding for summary in summaries):
        return 1
    present = above.drop_nulls().cast(pl.Float64).to_numpy()
    probability = min(rounding / max(float(present.std()), rounding), 1)
    if not present.min() <= value <= present.max():
        return float(probability / (2 * size**3))
    return probability if is_labelled else max(probability, float((present == value).mean()))


def _not_data(lines: pl.Series, count: int, evidence: str) -> KnnframeError:
    return KnnframeError(
        f"Line {lines[-count]:,} {evidence}, so it may not be data. ",
        either("footer", {count: "to end the table above it", 0: "to keep it"}),
    )
