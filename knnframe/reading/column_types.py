"""Turning columns of cells into numbers, Booleans, dates and labels, without guessing."""

from dataclasses import dataclass

import polars as pl

from knnframe.core.caching import cached_property
from knnframe.core.errors import Argument, KnnframeError, Message, warn
from knnframe.core.frames import Kind, is_date, kind
from knnframe.reading.cells import (
    DECIMAL_POINT,
    MISSING_NUMBERS,
    MONTH,
    PLACEHOLDER,
    SPREADSHEET_ERRORS,
    Cells,
    may_be_months,
)
from knnframe.reading.reading_options import ReadingOptions, either

_OTHER_MARK = {".": ",", ",": "."}
_DECORATED_NUMBER = (
    r"^[-+(<>]?[$€£]? ?-?(\d+|\d{1,3}([,. ]\d{3})+)?(\d|[.,]\d+)(e[-+]?\d+)? ?[%€)-]?$"
    r"|^\d{1,3}([,. ]\d{3})+ ?[%€]?$|^[-(]?[$€£]?\d{1,3}(,\d{3})+\)?$"
)
_OPEN_ENDED = r"^([<>≤≥]=? ?\d+|\d+ ?(\+|(or )?more))$"
_SPELLINGS = {
    "numbers": "plain numbers",
    "dates": "a date like 2024-03-31",
    "flags": "true or false",
}
_MOST_CODES = 12  # more different whole numbers than this are amounts
# Each shape of date with the formats that it may have, once its parts are joined by hyphens.
_DATES = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": ["%Y-%m-%d"],
    r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d": ["%d-%m-%Y"],  # but 1.2.10 is a version
    r"\d\d?[-/]\d\d?[-/](\d\d){1,2}": ["%d-%m-%Y", "%m-%d-%Y"],
    r"\d\d?[- /][a-z]{3,9}[- /](\d\d){1,2}": ["%d-%B-%Y"],
    r"[a-z]{3,9} \d\d?,? \d{4}": ["%B-%d-%Y"],
}
_CLOCK = r"(?:t|,? +)(\d\d?:\d\d)(:\d\d(?:\.\d+)?)? ?([ap]m)? ?(z|[-+]\d\d:?\d\d)?$"


@dataclass(frozen=True)
class _Column:
    """A column as it was written. Most questions are put to its distinct values alone."""

    name: str
    position: str
    table: Cells
    options: ReadingOptions

    @property
    def cells(self) -> pl.Series:
        return self.table.frame[self.position]

    @cached_property
    def distinct(self) -> pl.Series:
        return self.cells.unique().drop_nulls()

    @cached_property
    def tidied(self) -> pl.Series:
        """`distinct` in lower case, unpadded, with plain signs and digits, and null if missing."""
        return self.tidy(self.distinct)

    def tidy(self, cells: pl.Series) -> pl.Series:
        plain = cells.str.strip_chars().str.to_lowercase()
        plain = plain.str.replace_all(r"[\xa0\u202f](\d{3})\b", "${1}")  # between thousands
        plain = plain.str.replace_all("\u2212", "-", literal=True)
        missing = [*MISSING_NUMBERS, *(marker.strip().lower() for marker in self.options.markers)]
        return _blanked(plain, plain.is_in(missing))

    def spread(self, values: pl.Series) -> pl.Series:
        """The whole column, from a value for each of `distinct`."""
        return self.cells.replace_strict(
            self.distinct, values, default=None, return_dtype=values.dtype
        )

    def quoted(self) -> pl.Series:
        if self.table.quoted is None:
            return pl.repeat(False, len(self.cells), eager=True)
        return self.table.quoted()[self.position].fill_null(False)

    def first_of(self, values: pl.Series | list[str]) -> tuple[int, str]:
        """The line and the text of the first cell that is one of `values`."""
        row = self.cells.is_in(list(values)).arg_true()[0]
        return self.table.lines[row], self.cells[row]

    @property
    def expected(self) -> Kind | None:
        """The kind of column that the user or a model asks for, if any. "other" is dates."""
        if self.options.types:
            dtype = self.options.types[self.name]
            return kind(dtype) if kind(dtype) != "other" or is_date(dtype) else None
        return "nominal" if self.name in self.options.text_columns else None

    def as_text(self) -> str:
        return Argument("text_columns", [*self.options.text_columns, self.name])


def typed_columns(table: Cells, names: dict[str, str], options: ReadingOptions) -> pl.DataFrame:
    """Give each column the type that all of its values have. `names` has them by position."""
    columns = [_Column(name, position, table, options) for position, name in names.items()]
    free = [column for column in columns if column.expected != "nominal"]
    amounts = [column for column in free if column.expected in (None, "numeric")]
    plain = {c.name: numbers for c in amounts if (numbers := _plain_numbers(c)) is not None}
    unsettled = [c for c in free if c.name not in plain and (c.expected or _may_convert(c))]
    marks = {column.name: _possible_marks(column) for column in unsettled}
    known = marks | {name: ["."] for name, numbers in plain.items() if numbers.dtype.is_float()}
    certain = {found[0]: name for name, found in known.items() if len(found) == 1}
    markers = pl.Series(options.markers, dtype=pl.String).cast(pl.Float64, strict=False)
    typed = {}
    for column in columns:
        values = plain.get(column.name)
        if found := marks.get(column.name):
            mark = _choose_mark(column, found, set(certain))
            values = column.spread(_numbers(column.tidied, mark))
        elif column.name in marks:
            values = _other_than_numbers(column)
        if values is not None and values.dtype.is_numeric():
            if markers.count():  # a marker such as -999 may also be written -999.0
                values = _blanked(values, values.cast(pl.Float64).is_in(markers.to_list()))
            values = None if not column.expected and _merges_labels(column, values) else values
        typed[column.name] = _labels(column) if values is None else values
    if len(certain) > 1 and table.separator == "," and typed[certain[","]].dtype.is_numeric():
        raise KnnframeError(  # "1,2" is then likelier to be a list
            f"Column {certain['.']!r} has decimal points, but {certain[',']!r} has decimal commas. "
            "Mend one, or name the one that is not numbers in ",
            Argument("text_columns"),
            ".",
        )
    return pl.DataFrame(typed)


def _blanked(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


def _plain_numbers(column: _Column) -> pl.Series | None:
    """The numbers, if Polars can parse them as they stand and any point is surely decimal."""
    cells = column.cells
    if cells.dtype.is_numeric():
        return _blanked(cells, cells.is_nan()) if cells.dtype.is_float() else cells
    start = cells.head(200)
    if may_be_months(start):
        return None
    has_points = column.options.decimal != "," and start.str.contains(DECIMAL_POINT).any()
    dtype = pl.Float64 if has_points else pl.Int64
    if not start.cast(dtype, strict=False).count():
        return None
    numbers = cells.cast(dtype, strict=False)
    if numbers.null_count() > cells.null_count():
        others = cells.filter(numbers.is_null()).unique()
        if column.tidy(others).count():
            return None
    if not has_points:
        return numbers
    # The point may have been that of a missing value, such as "." itself.
    is_sure = (start.str.contains(DECIMAL_POINT) & numbers.head(200).is_not_null()).any()
    return numbers.fill_nan(None) if is_sure else None


def _may_convert(column: _Column) -> bool:
    """A quick look that spares plain labels the full checks."""
    start = column.tidy(column.cells.drop_nulls().head(200)).drop_nulls()
    return start.n_unique() <= 3 or bool(start.str.contains(r"^\W*(\d|inf)| \d\d?,? \d{4}").any())


def _possible_marks(column: _Column) -> list[str]:
    """The decimal marks under which every cell is a number."""
    cells, marks = column.tidied, column.options.decimal or ".,"
    if not cells.count() or column.expected in ("boolean", "other") or _are_months(column):
        return []
    return [mark for mark in marks if _is_number(cells, mark).all()]


def _is_number(cells: pl.Series, mark: str) -> pl.Series:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{_OTHER_MARK[mark]}][0-9]{{3}})+)"
    digits = rf"({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)"
    return cells.str.contains(rf"^[-+]?({digits}(e[-+]?[0-9]+)?|inf|infinity)$")


def _choose_mark(column: _Column, marks: list[str], elsewhere: set[str]) -> str:
    doubtful = column.distinct.filter(column.tidied.str.contains("[.,]"))
    if len(marks) == 1 or doubtful.is_empty():
        return marks[0]
    line, example = column.first_of(doubtful)
    mark, separator = "," if "," in example else ".", column.table.separator
    if elsewhere == {mark} or (mark == "." and not elsewhere and separator != ";"):
        return mark
    if elsewhere == {"."} and separator == ",":
        return "."
    raise KnnframeError(
        f"On line {line:,} of column {column.name!r}, {example!r} could be "
        f"{example.replace(mark, '')} or {example.replace(mark, '.')}. ",
        either("decimal", {_OTHER_MARK[mark]: "for the first", mark: "for the second"}),
    )


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    plain = cells.str.replace_all(_OTHER_MARK[mark], "", literal=True)
    # Long identifiers would lose their last digits as floats.
    for dtype in (pl.Int64, pl.Int128):
        whole = plain.cast(dtype, strict=False)
        if whole.null_count() == plain.null_count():
            return whole
    return plain.str.replace(mark, ".", literal=True).cast(pl.Float64)


def _merges_labels(column: _Column, numbers: pl.Series) -> bool:
    """Whether one number would stand for two labels, such as 01 and 1, or "1.1" and "1.10"."""
    cells = column.cells

    def clash(rows: pl.Series) -> bool:
        return cells.filter(rows).str.strip_chars().n_unique() > numbers.filter(rows).n_unique()

    if cells.dtype != pl.String:
        return False
    present = numbers.is_not_null()
    if numbers.dtype.is_integer():
        padded = (cells.str.starts_with("0") & (numbers != 0)) | cells.str.starts_with("00")
        may_be_padded = padded.any() or cells.str.starts_with(" ").any()
        return bool(may_be_padded) and clash(present & cells.str.contains(r"^\s*\d+\s*$"))
    return column.table.quoted is not None and clash(present) and clash(present & column.quoted())


def _other_than_numbers(column: _Column) -> pl.Series | None:
    """For a column that is not all numbers. None makes it labels; odd cells are refused."""
    tidied, expected = column.tidied, column.expected
    if not tidied.count():
        return column.spread(tidied) if expected else None
    is_flag = tidied.is_in(["true", "false"])
    if expected in (None, "boolean") and is_flag.all():
        return column.spread(tidied == "true")
    if expected == "boolean":
        raise _odd_cell(column, is_flag, "flags")
    days = tidied.str.replace(_CLOCK, "")
    if _are_months(column):
        days = "01." + days.str.replace("[-/]", ".")
    is_shaped, formats = max(
        ((days.str.contains(f"^({shape})$"), formats) for shape, formats in _DATES.items()),
        key=lambda pair: pair[0].sum(),
    )
    if expected != "numeric" and is_shaped.all():
        return _dates(column, days, formats)
    if expected == "other":
        raise _odd_cell(column, is_shaped, "dates")
    marks = column.options.decimal or ".,"
    is_plain = max((_is_number(tidied, mark) for mark in marks), key=lambda found: found.sum())
    if expected or _are_measurements(column, is_plain):
        raise _odd_cell(column, is_plain, "numbers")
    return None


def _are_months(column: _Column) -> bool:
    """Whether 01.2022 and the like are months, which as decimals would sort wrongly."""
    cells = column.tidied.drop_nulls()
    if column.expected == "numeric" or not cells.str.contains(MONTH).all():
        return False
    are_varied = len(cells) > 2 and cells.str.head(-5).n_unique() > 1
    return are_varied or bool(column.expected or cells.str.starts_with("0").any())


def _dates(column: _Column, days: pl.Series, formats: list[str]) -> pl.Series | None:
    """Dates, or Datetimes if there are times of day, by the one format that fits."""
    days = days.str.replace_all(r"\W+", "-")
    has_short_years = not days.str.contains(r"\d{4}").all()
    if has_short_years:
        days = days.str.replace(r"-(69|[7-9]\d)$", "-19${1}").str.replace(r"-(\d\d)$", "-20${1}")
    minutes, seconds, half, zone = column.tidied.str.extract_groups(_CLOCK).struct.unnest()
    texts = days + " " + minutes.fill_null("00:00") + seconds.fill_null(":00") + half.fill_null("")
    texts += zone.replace("z", "+00:00").fill_null("")
    clock = (" %I:%M:%S%.f%p" if half.count() else " %H:%M:%S%.f") + ("%z" if zone.count() else "")
    tried = [texts.str.to_datetime(form + clock, time_unit="us", strict=False) for form in formats]
    fitting = [times for times in tried if times.count() == days.count()]
    if not fitting and column.expected:
        is_valid = max(tried, key=pl.Series.count).is_not_null() | days.is_null()
        raise _odd_cell(column, is_valid, "dates")
    if not fitting:
        return None
    if not fitting[0].equals(fitting[-1]):
        line, example = column.first_of(column.distinct.filter(fitting[0] != fitting[1]))
        as_text = Message(", or pass ", column.as_text(), " to keep them as text")
        raise KnnframeError(
            f"On line {line:,} of column {column.name!r}, {example!r} could have the day "
            "or the month first. Write dates as 2024-03-31",
            "" if column.expected else as_text,
            ".",
        )
    times = fitting[0]
    if has_short_years:
        warn(
            f"The dates in {column.name!r} have two-digit years, which were read as 1969 to 2068. "
            "If that is wrong, write the years in full."
        )
    are_days = not zone.count() and (times == times.dt.truncate("1d")).all()
    return column.spread(times.dt.date() if are_days else times)


def _odd_cell(column: _Column, fits: pl.Series, holds: str) -> KnnframeError:
    """The error for the first cell that is unlike its column. `fits` goes with `distinct`."""
    odd = column.distinct.filter(~fits)
    line, example = column.first_of(odd)
    options = column.options
    missing = Argument("missing", [*options.markers, example.strip()])
    dropped = Argument("drop_lines", [*options.drop_lines, line])
    blank = Message(missing, " if that means no value, ")
    omit = Message(dropped, " to omit the line")
    as_text = Message(column.as_text(), " to keep the column as text")
    remedy = Message(blank, omit, ", or ", as_text) if len(odd) <= 3 else as_text
    return KnnframeError(
        f"Column {column.name!r} holds {holds}, but line {line:,} has {example!r}. "
        f"Write {_SPELLINGS[holds]} there, or pass ",
        Message(blank, "or ", omit) if column.expected else remedy,
        ".",
    )


def _are_measurements(column: _Column, is_plain: pl.Series) -> bool:
    """Whether the cells that are not plain numbers are strays, and not labels like the rest."""
    tidied = column.tidied
    is_amount = is_plain | tidied.str.contains(_DECORATED_NUMBER)
    amounts, words = tidied.filter(is_amount), tidied.filter(~is_amount)
    if amounts.is_empty():
        return False
    amount_rows = column.spread(is_amount)
    word_rows = amount_rows.count() - int(amount_rows.sum())
    if len(amounts) > _MOST_CODES or amounts.str.contains(r"[.,]\d").any():
        share = word_rows / amount_rows.count()
        are_missing = (
            share <= 0.5 or len(amounts) > _MOST_CODES or words.str.contains(PLACEHOLDER).all()
        )
        is_odd = share <= 0.1 or (len(words) <= 3 and bool(are_missing))
    else:  # a few whole numbers, which may be codes such as 0, 1, 2 and 3+
        strays = tidied.filter(~is_plain & ~tidied.str.contains(_OPEN_ENDED))
        is_alone = len(strays) == 1 and word_rows <= 1 < amount_rows.sum()
        is_odd = bool(is_plain.any() and len(strays)) and (
            is_alone or bool((strays.str.contains(f"{PLACEHOLDER}|{_DECORATED_NUMBER}")).all())
        )
    return is_odd and not _are_quoted_codes(column, is_plain)


def _are_quoted_codes(column: _Column, is_plain: pl.Series) -> bool:
    """Whether whole numbers and words are all in quotes, as R writes a factor's levels."""
    tidied = column.tidied
    if column.table.separator is None or tidied.str.contains(rf"[.,]\d|{PLACEHOLDER}").any():
        return False
    quoted = column.quoted().filter(column.spread(is_plain).fill_null(False))
    return bool(len(quoted) and quoted.all())


def _labels(column: _Column) -> pl.Series:
    """The text, with one way to write each accent and space. Quotes keep padding, and NA."""
    cells, missing = column.cells, ["", *SPREADSHEET_ERRORS, *column.options.markers]
    # Names and notes are quicker to look through than to sort into distinct values.
    if cells.head(200).n_unique() > 100 and not (
        cells.str.contains("^ | $|[^ -~]").any() or cells.is_in(missing).any()
    ):
        return cells
    distinct = column.distinct
    written = distinct.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    bare = written.str.strip_chars()
    unquoted = _blanked(bare, bare.is_in(missing))
    if unquoted.equals(distinct):
        return column.cells
    if column.table.separator is None:
        _refuse_na_among_codes(column, unquoted)
        return column.spread(unquoted)
    quoted = _blanked(written, bare.is_in(missing) & (bare != "NA"))
    # With nothing else in the column, NA is not among labels.
    if quoted.equals(unquoted) or not unquoted.count():
        return column.spread(unquoted)
    return column.spread(quoted).zip_with(column.quoted(), column.spread(unquoted))


def _refuse_na_among_codes(column: _Column, labels: pl.Series) -> None:
    """A sheet has no quotes to tell North America or Namibia from a missing value."""
    are_codes = labels.count() and labels.str.contains("^[A-Z]{2}$").all()
    if column.options.missing is None and are_codes and "NA" in column.distinct:
        raise KnnframeError(
            f"On line {column.first_of(['NA'])[0]:,} of column {column.name!r}, 'NA' could be a "
            "code like the others. ",
            either("missing", {"": "if it is", "NA": "if it means no value"}),
        )
