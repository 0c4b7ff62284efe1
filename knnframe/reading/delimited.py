"""Delimited text as a table: by Polars's CSV reader if it is regular, and otherwise by pattern."""

import re
from collections.abc import Sequence
from functools import cache

import polars as pl

from knnframe.core.errors import Argument, KnnframeError
from knnframe.reading.cells import (
    SAMPLE_ROWS,
    Cells,
    Row,
    TableLayout,
    in_columns,
    refuse_ragged_rows,
    sample_of,
)
from knnframe.reading.reading_options import ReadingOptions
from knnframe.reading.spellings import DECIMAL_POINT, is_number
from knnframe.reading.table_layout import find_layout
from knnframe.reading.text_rows import WHITE_SPACE, split_rows

_SNIFFED_LINES = 50
_SNIFFED_CHARACTERS = 100_000
_SPACED_NUMBERS = re.compile(r"\d(\.\d* +|  +)[-+]?\.?\d")


def text_table(
    content: bytes, candidates: str, options: ReadingOptions
) -> tuple[TableLayout, Cells]:
    """The table in UTF-8 text, whose separator is given or is one of `candidates`."""
    opening = _first_lines(content, (options.skip or 0) + 2 * SAMPLE_ROWS)
    separator = options.separator or _find_separator(opening, candidates, options.skip or 0)
    is_long = len(opening) < len(content)

    @cache
    def all_rows() -> pl.DataFrame:
        return split_rows(content, separator, options)

    # The opening may end inside a quoted cell, so only the whole text can be found at fault.
    may_be_regular = is_long and not options.footer and not options.drop_lines
    sample = sample_of(
        split_rows(opening, separator, options, check=False) if may_be_regular else all_rows()
    )
    layout = find_layout(sample, options, separator)
    body = sample[layout.start :]
    if options.separator is None:
        _refuse_rival_separator(sample[max(layout.start - 1, 0) :], separator)
    quotes_matter = b'"' in content and not _quotes_every_cell(body, layout)
    quoted = cache(lambda: in_columns(all_rows(), layout, "quoted")) if quotes_matter else None
    frame = _read_regular(content, body, layout, separator, options) if may_be_regular else None
    if frame is not None:
        lines = pl.int_range(body[0].line, body[0].line + frame.height, eager=True)
        return layout, Cells(frame, lines, quoted, separator)
    rows = all_rows()
    refuse_ragged_rows(rows, layout, options, separator)
    return layout, Cells(in_columns(rows, layout), rows["line"][layout.start :], quoted, separator)


def _first_lines(content: bytes, count: int) -> bytes:
    end = 0
    for _ in range(count):
        if not (end := content.find(b"\n", end) + 1):
            return content
    return content[:end]


def _find_separator(opening: bytes, candidates: str, skip: int) -> str:
    from clevercsv import Detector

    lines = opening.decode().replace("\0", "").split("\n")[skip:]
    if _is_spaced([re.sub(r'"[^"]*"', "q", line) for line in lines if line.strip()]):
        return WHITE_SPACE
    sample = "\n".join(lines[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS]
    dialect = Detector().detect(sample, delimiters=list(candidates))
    if dialect and dialect.delimiter:
        return str(dialect.delimiter)
    # A stray quotation mark or a very long cell hides the dialect, but not the separator.
    present = [mark for mark in candidates.strip(" ") if mark in lines[0]] if lines else []
    if dialect is None and len(present) > 1:
        raise KnnframeError(
            "Its separator is unclear. Name it, as in ", Argument("separator", present[0]), "."
        )
    return present[0] if len(present) == 1 else ","


def _is_spaced(lines: Sequence[str]) -> bool:
    """Whether any white space divides the lines evenly, where single tabs alone do not."""
    widths = [len(line.split()) for line in lines]
    if len(set(widths[1:])) != 1 or widths[1] < 2 or widths[1] - widths[0] not in (0, 1):
        return False
    if any(all(mark in line for line in lines) for mark in ",;|"):
        return False
    tabs = {line.strip().count("\t") for line in lines[1:]}
    return len(tabs) > 1 or all(_SPACED_NUMBERS.search(line) for line in lines[1:])


def _refuse_rival_separator(rows: Sequence[Row], separator: str) -> None:
    """Decimal commas can outnumber the true separator, which is then left in every row."""
    if separator != "," or len(rows) < 2:
        return
    for rival in ";\t":
        if all(rival in "".join(row.cells) for row in rows):
            raise KnnframeError(
                f"Line {rows[0].line} and those below could be divided at {rival!r} or at commas. "
                "Pass ",
                Argument("separator", rival),
                " or ",
                Argument("separator", ","),
                ".",
            )


def _quotes_every_cell(body: Sequence[Row], layout: TableLayout) -> bool:
    """Whether even numbers are quoted, so that quotes do not mark text. R quotes its row names."""
    first = int(any(layout.header) and not layout.header[0])
    cells = [
        pair for row in body for pair in zip(row.cells[first:], row.quoted[first:], strict=True)
    ]
    return all(quoted for cell, quoted in cells if cell) and any(is_number(c) for c, _ in cells)


def _read_regular(
    content: bytes,
    body: Sequence[Row],
    layout: TableLayout,
    separator: str,
    options: ReadingOptions,
) -> pl.DataFrame | None:
    """The body as Polars reads it, if each line is a whole row; otherwise None."""
    width = len(layout.header)
    if separator == WHITE_SPACE or {len(row.cells) for row in body} != {width}:
        return None
    has_quotes = options.quotes is not False and b'"' in content
    if has_quotes and (content.count(b'"') % 2 or (b"\\" in content and b'\\"' in content)):
        return None
    # Polars takes a quoted marker for a missing value too.
    markers = [] if has_quotes and b'"NA"' in content else options.markers
    content = content.rstrip(b"\n") if content.endswith(b"\n\n") else content
    as_text = dict.fromkeys(map(str, range(width)), pl.String())
    for schema in (as_text | _plain_decimals(body, layout, options), as_text):
        try:
            frame = pl.read_csv(
                content,
                has_header=False,
                skip_lines=body[0].line - 1,
                separator=separator,
                quote_char='"' if has_quotes else None,
                schema=schema,
                null_values=markers or None,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            continue
        above = _first_lines(content, body[0].line - 1)
        return frame if _is_faithful(frame, content, len(above), separator, has_quotes) else None
    return None


def _plain_decimals(
    body: Sequence[Row], layout: TableLayout, options: ReadingOptions
) -> dict[str, pl.DataType]:
    """The columns that Polars can parse itself. Whole numbers need a look at their spelling."""
    schema: dict[str, pl.DataType] = {}
    if options.decimal == ",":
        return schema
    for position, name in enumerate(layout.names):
        cells = [row.cells[position] for row in body if row.cells[position] not in options.markers]
        if (
            name not in options.text_columns
            and not any(row.quoted[position] for row in body)
            and all(is_number(cell) and "," not in cell for cell in cells if cell)
            and any(re.search(DECIMAL_POINT, cell) for cell in cells)
        ):
            schema[str(position)] = pl.Float64()
    return schema


def _is_faithful(
    frame: pl.DataFrame, content: bytes, start: int, separator: str, has_quotes: bool
) -> bool:
    """Polars pads short and blank rows silently, and a stray quote can join two lines."""
    texts = [series for series in frame if series.dtype == pl.String]
    if has_quotes:
        lines = content.count(b"\n", start) + (not content.endswith(b"\n"))
        if lines != frame.height or any(text.str.starts_with(" ").any() for text in texts):
            return False
    if frame.to_series(-1).has_nulls():
        in_cells = (text.str.count_matches(separator, literal=True).sum() for text in texts)
        dividing = content.count(separator.encode(), start) - (sum(in_cells) if has_quotes else 0)
        if dividing != frame.height * (frame.width - 1):
            return False
    maybe_blank = frame
    for name in sorted(frame.columns, key=lambda name: frame[name].dtype == pl.String):
        cells = maybe_blank[name]
        is_blank = cells.str.strip_chars() == "" if cells.dtype == pl.String else cells.is_null()
        if (maybe_blank := maybe_blank.filter(is_blank.fill_null(True))).is_empty():
            return True
    return False
