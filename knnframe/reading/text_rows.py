"""Text as rows of cells. Unlike a CSV reader, this keeps each row's line, length and quotes."""

import polars as pl

from knnframe.core.errors import Argument, KnnframeError
from knnframe.reading.cells import wanted
from knnframe.reading.reading_options import ReadingOptions

WHITE_SPACE = " "  # as a separator: any run of spaces and tabs
# How a quotation mark is written inside quotes. R's write.table uses the second.
_QUOTED = {'""': r'"(?:[^"]|"")*"', '\\"': r'"(?:\\"|[^"])*"'}
_TEXT = pl.col("text")


def with_plain_line_ends(content: bytes) -> bytes:
    """The text with a line feed for each kind of line end."""
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def split_rows(
    content: bytes, separator: str, options: ReadingOptions, check: bool = True
) -> pl.DataFrame:
    """The fields of a `Row` for each row that is wanted and not blank."""
    text = pl.Series([with_plain_line_ends(content) + b"\n"]).cast(pl.String)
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
            "though each looks like a row. Write out any ditto marks, or pass ",
            Argument("quotes", False),
            " to keep such marks as text, or ",
            Argument("quotes", True),
            " if a cell does span lines.",
        )
