"""Delimited text as a table: by Polars's CSV reader if it is regular, and otherwise by pattern."""

import re
from collections.abc import Sequence
from functools import cache

import polars as pl

from knnframe.core.errors import Argument, KnnframeError, Message, counted
from knnframe.reading.cells import (
    SAMPLE_ROWS,
    Cells,
    Row,
    TableLayout,
    in_columns,
    is_number,
    sample_of,
    wanted,
)
from knnframe.reading.reading_options import WHITE_SPACE, ReadingOptions, either
from knnframe.reading.regular_text import first_lines, read_regular
from knnframe.reading.table_layout import find_layout

_SNIFFED_LINES = 30
_SNIFFED_CHARACTERS = 100_000
_MOST_FOOTNOTES = 10
_SPACED_NUMBERS = re.compile(r"\d(\.\d* +|  +)[-+]?\.?\d")
# How a quotation mark is written inside quotes. R's write.table uses the second.
_QUOTED = {'""': r'"(?:[^"]|"")*"', '\\"': r'"(?:\\"|[^"])*"'}
_TEXT = pl.col("text")


def delimited_table(
    content: bytes, separators: str, options: ReadingOptions
) -> tuple[TableLayout, Cells]:
    """The table in UTF-8 text, whose separator is given or is one of `separators`."""
    opening = first_lines(content, (options.skip or 0) + 2 * SAMPLE_ROWS)
    separator = options.separator or _find_separator(opening, separators, options.skip or 0)
    is_long = len(opening) < len(content) and not re.search(rb"\r(?!\n)", opening)

    @cache
    def all_rows() -> pl.DataFrame:
        return _split_rows(content, separator, options)

    # The opening may end inside a quoted cell, so only the whole text can be found at fault.
    may_be_regular = is_long and not options.footer and not options.drop_lines
    sample = sample_of(
        _split_rows(opening, separator, options, check=False) if may_be_regular else all_rows()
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
    _refuse_ragged_rows(rows, layout, options, separator)
    return layout, Cells(in_columns(rows, layout), rows["line"][layout.start :], quoted, separator)


def _find_separator(opening: bytes, separators: str, skip: int) -> str:
    from clevercsv import Detector

    lines = _with_plain_line_ends(opening).decode().replace("\0", "").split("\n")[skip:]
    if _is_spaced([re.sub(r'"[^"]*"', "q", line) for line in lines if line.strip()]):
        return WHITE_SPACE
    sample = "\n".join(lines[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS]
    dialect = Detector().detect(sample, delimiters=list(separators))
    if dialect and dialect.delimiter:
        return str(dialect.delimiter)
    # A stray quotation mark or a very long cell hides the dialect, but not the separator.
    present = [mark for mark in separators.strip(" ") if mark in lines[0]] if lines else []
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
                f"Line {rows[0].line} and those below could be divided at {rival!r} or at commas. ",
                either("separator", {rival: "for the first", ",": "for the second"}),
            )


def _quotes_every_cell(body: Sequence[Row], layout: TableLayout) -> bool:
    """Whether even numbers are quoted, so that quotes do not mark text. R quotes its row names."""
    first = int(any(layout.header) and not layout.header[0])
    cells = [
        pair for row in body for pair in zip(row.cells[first:], row.quoted[first:], strict=True)
    ]
    return all(quoted for cell, quoted in cells if cell) and any(is_number(c) for c, _ in cells)


def _with_plain_line_ends(content: bytes) -> bytes:
    """The text with a line feed for each kind of line end."""
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _split_rows(
    content: bytes, separator: str, options: ReadingOptions, check: bool = True
) -> pl.DataFrame:
    """The fields of a `Row` for each row that is wanted and not blank.

    Unlike a CSV reader, this keeps each row's line, length and quotes.
    """
    text = pl.Series([_with_plain_line_ends(content) + b"\n"]).cast(pl.String)
    mark = r" \t" if separator == WHITE_SPACE else rf"\x{ord(separator):02x}"
    if options.quotes is False or b'"' not in content:
        rows = _numbered(text.str.split("\n"), mark, options)
        spaced = separator == WHITE_SPACE
        cells = _TEXT.str.extract_all(r"[^ \t]+") if spaced else _TEXT.str.split(separator)
        return rows.select("line", cells=cells, quoted=cells.list.eval(pl.element().is_null()))
    readings = []
    for escape in _QUOTED if b'\\"' in content else ['""']:
        cell, row = _patterns(_QUOTED[escape], separator, mark)
        found = text.str.extract_all(rf"{row}\n|.*\n").list.eval(pl.element().str.head(-1))
        rows = _numbered(found, mark, options)
        readings.append((rows.filter(~_TEXT.str.contains(f"^{row}$")), rows, cell, escape))
    broken, rows, cell, escape = min(readings, key=lambda reading: reading[0].height)
    if check and broken.height:
        raise KnnframeError(
            f"Line {broken['line'][0]:,} has a quotation mark that is not closed at the end of its "
            "cell. Mend that line, or pass ",
            Argument("quotes", False),
            " if such marks are part of the text, or ",
            Argument("separator"),
            f" if it is not {separator!r}.",
        )
    raw = pl.element().str.head(-1)
    is_quoted = raw.str.contains(r'^[ \t]*"')
    inside = raw.str.strip_chars(" \t").str.slice(1).str.head(-1)
    value = pl.when(is_quoted).then(inside.str.replace_all(escape, '"', literal=True))
    rows = rows.with_columns(raw=(_TEXT + separator).str.extract_all(f"{cell}[{mark}]"))
    rows = rows.with_columns(
        cells=pl.col("raw").list.eval(value.otherwise(raw)),
        quoted=pl.col("raw").list.eval(is_quoted),
    )
    if check and options.quotes is None:
        _refuse_joined_lines(rows, separator, mark)
    return rows.select("line", "cells", "quoted")


def _patterns(quoted: str, separator: str, mark: str) -> tuple[str, str]:
    """Regular expressions for a cell and for a row."""
    if separator == WHITE_SPACE:
        cell = rf'(?:{quoted}|[^" \t\n][^ \t\n]*)'
        return cell, rf"[ \t]*(?:{cell}(?:[ \t]+{cell})*)?[ \t]*"
    padding = " *" if separator == "\t" else r"[ \t]*"
    cell = rf'{padding}(?:{quoted}{padding}|[^" \t\n{mark}][^\n{mark}]*|)'
    return cell, rf"(?:{cell}[{mark}])*{cell}"


def _numbered(texts: pl.Series, mark: str, options: ReadingOptions) -> pl.DataFrame:
    """The text of each row beside its first line, from a series that holds one list of them."""
    length = _TEXT.str.count_matches("\n", literal=True).cast(pl.Int64) + 1
    rows = pl.DataFrame({"text": texts[0]}).with_columns(line=length.cum_sum() - length + 1)
    return wanted(rows.filter(~_TEXT.str.contains(rf'^(?:[\s{mark}]|"")*$')), options)


def _refuse_joined_lines(rows: pl.DataFrame, separator: str, mark: str) -> None:
    """Two ditto marks look like the quotes round one cell, which swallows the rows between."""
    between = r"[^ \t][ \t]+" if separator == WHITE_SPACE else f"[{mark}]"
    dividers = _TEXT.str.split("\n").list.eval(
        pl.element().str.strip_chars(" ").str.count_matches(between)
    )
    spanning = rows.filter(_TEXT.str.contains("\n", literal=True))
    like_rows = spanning.filter(dividers.list.min() >= pl.col("cells").list.len() - 1)
    if like_rows.height < spanning.height:  # the file does have cells of several lines
        like_rows = like_rows.filter(_TEXT.str.contains(rf'(?m)(^|[{mark}]) *" *([{mark}]|$)'))
    if like_rows.height:
        raise KnnframeError(
            f"Line {like_rows['line'][0]:,} has a quotation mark that would join it to the next, "
            "though each looks like a row. Write out any ditto marks. ",
            either("quotes", {False: "to keep such marks as text", True: "if a cell spans lines"}),
        )


def _refuse_ragged_rows(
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
    remedy: str = Message(Argument("drop_lines", [*options.drop_lines, line]), " to omit it")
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
