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
from knnframe.reading.regular_text import first_lines, read_regular
from knnframe.reading.spellings import is_number
from knnframe.reading.table_layout import find_layout
from knnframe.reading.text_rows import WHITE_SPACE, split_rows, with_plain_line_ends

_SNIFFED_LINES = 30
_SNIFFED_CHARACTERS = 100_000
_SPACED_NUMBERS = re.compile(r"\d(\.\d* +|  +)[-+]?\.?\d")


def delimited_table(
    content: bytes, candidates: str, options: ReadingOptions
) -> tuple[TableLayout, Cells]:
    """The table in UTF-8 text, whose separator is given or is one of `candidates`."""
    opening = first_lines(content, (options.skip or 0) + 2 * SAMPLE_ROWS)
    separator = options.separator or _find_separator(opening, candidates, options.skip or 0)
    is_long = len(opening) < len(content) and not re.search(rb"\r(?!\n)", opening)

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
    frame = read_regular(content, body, layout, separator, options) if may_be_regular else None
    if frame is not None:
        lines = pl.int_range(body[0].line, body[0].line + frame.height, eager=True)
        return layout, Cells(frame, lines, quoted, separator)
    rows = all_rows()
    refuse_ragged_rows(rows, layout, options, separator)
    return layout, Cells(in_columns(rows, layout), rows["line"][layout.start :], quoted, separator)


def _find_separator(opening: bytes, candidates: str, skip: int) -> str:
    from clevercsv import Detector

    lines = with_plain_line_ends(opening).decode().replace("\0", "").split("\n")[skip:]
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
