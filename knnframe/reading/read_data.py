"""`read_data`: a data file as a frame, however it was saved."""

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from knnframe.core.checks import flag, instance, one_of, whole_number
from knnframe.core.errors import Argument, KnnframeError, Remedy, counted, suggestion, warn
from knnframe.core.files import PathLike, as_path
from knnframe.core.frames import require_columns
from knnframe.core.hints import explains_calls
from knnframe.reading.column_types import typed_columns
from knnframe.reading.delimited import Delimited, decode
from knnframe.reading.excel import sheet_rows
from knnframe.reading.table_layout import SAMPLE_ROWS, Row, TableLayout, find_layout

_GZIP, _PARQUET, _EXCEL = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_R_FILES = (".rds", ".rda", ".rdata")


@explains_calls
def read_data(
    path: PathLike,
    *,
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | Sequence[str] = "NA",
    text_columns: str | Sequence[str] = (),
    fill: bool = False,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, gzipped text, Parquet or Excel file.

    Titles and blank lines are passed over, types come from the whole file, and labels stay as
    they are written. R's row names become `.row_name`, which `y ~ .` leaves out. Where a file
    could mean two things, an error names the argument that settles it.

    Args:
        path: The file.
        header: Whether the first row has the names. Without it they are `X1`, `X2` and so on.
        skip: How many lines come before the table.
        separator: The character between cells.
        decimal: The decimal mark, "." or ",".
        encoding: Needed for any but UTF-8, UTF-16 and Windows-1252.
        missing: What means "no value", besides an empty cell. Among numbers, so do `N/A`, `#N/A`,
            `NaN`, `null`, `?` and `.`.
        text_columns: Columns to keep as text, such as codes with leading zeros.
        fill: Complete short rows with missing values.
        sheet: An Excel sheet's name; by default the first. Excel needs the `excel` extra.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "kelp.csv")
        ...     _ = path.write_text("Kelp survey\\n\\nsite;nitrate\\nnorth;10,5\\nsouth;NA\\n")
        ...     kf.read_data(path).rows()
        [('north', 10.5), ('south', None)]
    """
    if separator is not None and not re.fullmatch(r"[\t !#-~]", str(separator)):
        raise KnnframeError(
            Argument("separator"), f' must be one character, such as ";", not {separator!r}.'
        )
    options = _Options(
        header=None if header is None else flag(header, "header"),
        skip=None if skip is None else whole_number(skip, "skip", 0),
        separator=None if separator is None else str(separator),
        decimal=None if decimal is None else one_of(decimal, "decimal", (".", ",")),
        encoding=None if encoding is None else instance(encoding, "encoding", str, "a name"),
        missing=["", *_texts(missing, "missing")],
        text_columns=_texts(text_columns, "text_columns"),
        fill=flag(fill, "fill"),
        sheet=sheet,
    )
    file = _existing_file(path)
    try:
        return _read(file, options)
    except (KnnframeError, OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        raise KnnframeError(f"Cannot read {file.name!r}. ", error) from None


@dataclass(frozen=True)
class _Options:
    header: bool | None
    skip: int | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    missing: list[str]
    text_columns: list[str]
    fill: bool
    sheet: str | None


def _texts(value: str | Sequence[str], argument: str) -> list[str]:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [instance(item, argument, str, "text in quotes, or a list of such") for item in items]


def _existing_file(path: object) -> Path:
    file = as_path(path)
    if re.match(r"\w{2,}://", str(path)):
        raise KnnframeError(f"{path!r} is a URL. Download the file, and give its path instead.")
    if os.path.isdir(file):
        raise KnnframeError(f"{str(file)!r} is a folder. Give the path of a file in it.")
    if not os.path.exists(file):
        beside = sorted(other.name for other in file.parent.glob("*.*"))
        hint = suggestion(file.name, beside) if beside else "Check the folder's name."
        raise KnnframeError(f"There is no file {str(file.absolute())!r}. {hint}")
    return file


def _read(file: Path, options: _Options) -> pl.DataFrame:
    if file.suffix.lower() in _R_FILES:
        raise KnnframeError("It is in R's own format. Save the table from R with write.csv().")
    content = file.read_bytes()
    if content.startswith(_GZIP):
        content = gzip.decompress(content)
    if file.suffix.lower() == ".parquet" or content[:4] == content[-4:] == _PARQUET:
        return pl.read_parquet(content)
    if content.startswith(_EXCEL):
        rows = sheet_rows(content, options.sheet, options.skip or 0)
        layout = find_layout(rows[:SAMPLE_ROWS], options.header, options.skip is None)
        return _finish(_cells(rows[layout.start :], layout, options), layout, options, None)
    # Only R's write.table and its like divide by spaces, and their files are not called CSV.
    candidates = ",;\t|" if re.search(r"\.[ct]sv", file.name.lower()) else ",;\t| "
    text = decode(content, options.encoding)
    return _read_text(Delimited.of(text, options.skip or 0, options.separator, candidates), options)


def _read_text(source: Delimited, options: _Options) -> pl.DataFrame:
    sample = list(islice(source.rows(), SAMPLE_ROWS))
    # Split at spaces, a title has as many cells as it has words, so it cannot be told apart.
    layout = find_layout(sample, options.header, options.skip is None and source.separator != " ")
    if options.separator is None:
        table = sample[max(layout.start - 1, 0) :]
        _refuse_rival_separator(table, source.separator)
        _refuse_split_decimals(table, layout, source)
    cells = _cells(sample[layout.start :], layout, options)
    if len(sample) == SAMPLE_ROWS:
        schema = _likely_schema(cells, layout, options, source.separator)
        first_line = sample[min(layout.start, SAMPLE_ROWS - 1)].line
        for types in (schema, dict(cells.schema)):
            if (whole := source.read_regular(first_line, types, options.missing)) is not None:
                return _finish(whole, layout, options, source.separator)
        cells = _cells(islice(source.rows(), layout.start, None), layout, options)
    return _finish(cells, layout, options, source.separator)


def _refuse_rival_separator(rows: Sequence[Row], separator: str) -> None:
    """Decimal commas can outnumber the true separator, which is then left in every row."""
    if separator != "," or len(rows) < 2:
        return
    for rival in ";\t":
        if all(rival in "".join(row.cells) for row in rows):
            raise KnnframeError(
                f"Line {rows[0].line} and those below could be divided at {rival!r} or at commas. "
                "Pass ",
                Remedy(
                    f"separator={rival!r} or separator=','.",
                    command=f"--separator {rival!r} or --separator ','.",
                ),
            )


def _refuse_split_decimals(rows: Sequence[Row], layout: TableLayout, source: Delimited) -> None:
    """An unquoted decimal comma in every row makes the header one short, as row names do."""
    header, *below = rows
    if source.separator == "," and len(header.cells) < len(layout.header):
        starts = [row.cells[0] for row in below]
        if all(map(str.isdigit, starts)) and f'\n"{starts[0]}",' not in source.text:
            raise KnnframeError(
                f"The rows below line {header.line} have one cell more than it has names. If they "
                "start with row names, pass ",
                Remedy("separator=','", command="--separator ','"),
                ". If a number has a comma in it, save the file with semicolons or with quotes.",
            )


def _cells(rows: Iterable[Row], layout: TableLayout, options: _Options) -> pl.DataFrame:
    """A frame of text with a row for each of `rows`. Its columns are just numbered."""
    width, table = len(layout.header), []
    for line, cells in rows:
        is_short = len(cells) < width
        if (is_short and not options.fill) or "".join(cells[width:]).strip():
            fill = Remedy("pass fill=True to complete it", command="pass --fill to complete it")
            remedy = fill if is_short else "quote cells that need it"
            raise KnnframeError(
                f"Line {line:,} has {counted(len(cells), 'cell')}, but the table has "
                f"{counted(width, 'column')}. Mend that line, or ",
                remedy,
                ". If the table itself was misread, pass ",
                Argument("skip"),
                " or ",
                Argument("separator"),
                ".",
            )
        table.append(cells[:width] + [""] * (width - len(cells)))
    schema = {str(position): pl.String for position in range(width)}
    frame = pl.DataFrame(table, schema=schema, orient="row")
    return frame.with_columns(pl.all().replace(options.missing, None))


def _likely_schema(
    sample: pl.DataFrame, layout: TableLayout, options: _Options, separator: str
) -> dict[str, pl.DataType]:
    """Types that let Polars parse plain numbers itself, unless a point might mark thousands."""
    schema = dict(sample.schema)
    has_commas = any(series.str.contains(r"^[-\d. ]*\d,\d+ *$").any() for series in sample)
    has_points = any(series.str.contains(r"^-?\d+\.(\d\d?|\d{4,})$").any() for series in sample)
    points_are_decimal = not has_commas and (has_points or separator != ";")
    if options.decimal == "." or (options.decimal is None and points_are_decimal):
        for series, name in zip(sample, layout.names, strict=True):
            for dtype in (pl.Float64(), pl.Int128(), pl.Int64()):
                fits = 0 < series.count() == series.cast(dtype, strict=False).count()
                if fits and name not in options.text_columns:
                    schema[series.name] = dtype
    return schema


def _finish(
    cells: pl.DataFrame, layout: TableLayout, options: _Options, separator: str | None
) -> pl.DataFrame:
    require_columns(layout.names, options.text_columns, "the file")
    # A separator at the end of each line, or a sheet's margin, makes a column of nothing.
    columns = zip(layout.names, layout.header, cells, strict=True)
    kept = {name: series for name, heading, series in columns if heading or series.count()}
    frame = typed_columns(kept, options.text_columns, options.missing, options.decimal, separator)
    for cell in frame.row(-1) if frame.height else ():
        if isinstance(cell, str) and re.fullmatch(r"(grand )?totals?:?", cell.strip().lower()):
            warn(
                f"The last row says {cell!r}. If it sums the others, ",
                Remedy("drop it with .head(-1).", command="delete it from the file."),
            )
            break
    return frame
