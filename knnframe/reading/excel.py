"""A sheet of an Excel workbook as rows of cells."""

import polars as pl

from knnframe.core.errors import Argument, KnnframeError, first_line, listed, suggestion, warn
from knnframe.reading.table_layout import Row


def sheet_rows(content: bytes, sheet: str | None, skip: int) -> list[Row]:
    """The rows that are not blank, from the named sheet or the first."""
    try:
        import fastexcel
    except ImportError:
        raise KnnframeError(
            "Excel files need the fastexcel package. Run: pip install fastexcel, "
            "or save the sheet as CSV."
        ) from None
    try:
        book = fastexcel.read_excel(content)
        if sheet is not None and sheet not in book.sheet_names:
            raise KnnframeError(f"It has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        readings = [
            book.load_sheet(sheet or 0, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
            for dtype in ("string", "float", "boolean")
        ]
    except fastexcel.FastExcelError as error:
        raise KnnframeError(
            f"It is not a readable Excel workbook ({first_line(error)}). "
            "If it is a zip archive, unpack it first."
        ) from None
    if sheet is None and len(book.sheet_names) > 1:
        warn(
            f"The workbook has the sheets {listed(book.sheet_names)}, and the first was read. "
            "Pass ",
            Argument("sheet"),
            " to choose.",
        )
    cells = pl.DataFrame([_in_full(*column) for column in zip(*readings, strict=True)])
    rows = (Row(line, list(row)) for line, row in enumerate(cells.iter_rows(), 1))
    return [row for row in rows if row.line > skip and row.filled]


def _in_full(texts: pl.Series, numbers: pl.Series, truths: pl.Series) -> pl.Series:
    """Read as text, a fraction is rounded; so its digits come from reading it as a number."""
    is_number = truths.is_not_null()  # text has no truth value, even if it spells a number
    fractions = is_number & (numbers != numbers.floor())
    # 1.2340, unlike 1.234, cannot be taken for thousands.
    exact = numbers.cast(pl.String).str.replace(r"^(-?\d+\.\d{3})$", "${1}0")
    return exact.zip_with(fractions.fill_null(False), texts).fill_null("")
