"""A sheet of an Excel workbook as a table."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import polars as pl

from knnframe.core.errors import KnnframeError, first_line, suggestion
from knnframe.core.extras import require_extra
from knnframe.reading.cells import Cells, TableLayout, in_columns, sample_of, wanted
from knnframe.reading.file_formats import check_unpacked_size
from knnframe.reading.reading_options import ReadingOptions
from knnframe.reading.table_layout import find_layout

if TYPE_CHECKING:
    from fastexcel import ExcelReader


def visible_sheets(content: bytes) -> list[str]:
    """The names on the workbook's tabs."""
    with _workbook(content) as book:
        if len(book.sheet_names) == 1:
            return book.sheet_names
        sheets = (book.load_sheet(name, n_rows=0) for name in book.sheet_names)
        return [sheet.name for sheet in sheets if sheet.visible == "visible"] or book.sheet_names


def sheet_table(content: bytes, sheet: str, options: ReadingOptions) -> tuple[TableLayout, Cells]:
    """The table on a sheet. A cell that is stored as text counts as quoted."""
    with _workbook(content) as book:
        if sheet not in book.sheet_names:
            raise KnnframeError(f"It has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        texts, numbers, booleans = (
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
            for dtype in ("string", "float", "boolean")
        )
    if texts.is_empty():
        raise KnnframeError("There is nothing in it to read.")
    cells = pl.DataFrame(
        [_in_full(*column) for column in zip(texts, numbers, booleans, strict=True)]
    )
    rows = cells.select(
        line=pl.int_range(1, pl.len() + 1),
        cells=pl.concat_list(pl.all()),
        quoted=booleans.select(pl.concat_list(pl.all().is_null())).to_series(),
    )
    rows = wanted(rows.filter(pl.col("cells").list.join("").str.strip_chars() != ""), options)
    layout = find_layout(sample_of(rows), options, None)
    written, quoted = in_columns(rows, layout), in_columns(rows, layout, "quoted")
    body = pl.DataFrame(list(map(_unambiguous, written, quoted)))
    shown = pl.DataFrame(list(map(_as_shown, written)))
    return layout, Cells(body, rows["line"][layout.start :], lambda: quoted, None, shown)


@contextmanager
def _workbook(content: bytes) -> Iterator["ExcelReader"]:
    require_extra("excel", "An Excel file", otherwise="save the sheet as CSV")
    import fastexcel

    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_unpacked_size(sum(part.file_size for part in archive.infolist()))
        yield fastexcel.read_excel(content)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise KnnframeError(
            f"It is not a readable Excel workbook ({first_line(error)}). "
            "If it is a zip archive, unpack it first."
        ) from None


def _in_full(texts: pl.Series, numbers: pl.Series, booleans: pl.Series) -> pl.Series:
    """Read as text, a fraction is rounded; so its digits come from reading it as a number."""
    is_number = booleans.is_not_null()  # text has no truth value, even if it spells a number
    fractions = is_number & (numbers != numbers.floor())
    return numbers.cast(pl.String).zip_with(fractions.fill_null(False), texts).fill_null("")


def _unambiguous(cells: pl.Series, is_text: pl.Series) -> pl.Series:
    """A stored 1.234 as 1.2340, which cannot be taken for thousands."""
    padded = cells.str.replace(r"^(-?\d+\.\d{3})$", "${1}0")
    return cells.str.strip_chars().zip_with(is_text.fill_null(True), padded)


def _as_shown(cells: pl.Series) -> pl.Series:
    """A sheet stores a day as its midnight, and a time of day as a moment just before 1900."""
    are_days = cells.str.contains(r"^$|^\d{4}-\d\d-\d\d 00:00:00$").all()
    return cells.str.replace(" 00:00:00$" if are_days else r"^1899-12-3[01] (\d\d:)", "${1}")
