"""Turning columns of cells into numbers, Booleans and dates, without guessing at a number."""

from collections.abc import Collection, Sequence

import polars as pl

from knnframe.core.errors import Argument, KnnframeError, listed, warn

# These mean "missing" only among numbers; elsewhere they may be labels.
_GAPS = ["", "na", "n/a", "#n/a", "nan", "null", "?", "."]
_OTHER_MARK = {".": ",", ",": "."}
_DECORATED_NUMBER = r"^[-+(<>]?[$€£]? ?(\d[\d, ]*(\.\d+)?|\d[\d.]*,\d+)([eE][-+]?\d+)? ?[%€)-]?$"
_TIMES = {
    r"^\d{4}-\d\d-\d\d( 00:00:00)?$": pl.Date,
    r"^\d{4}-\d\d-\d\d[ t]\d\d:\d\d:\d\d(\.\d+)?$": pl.Datetime,
}


def typed_columns(
    columns: dict[str, pl.Series],
    text_columns: Collection[str],
    missing: Sequence[str],
    decimal: str | None,
    separator: str | None,
) -> pl.DataFrame:
    """Give each column of text the type that all of its values have.

    The keys are the names. The series must have plain ones, which Polars cannot take for patterns.
    """
    gaps = [*_GAPS, *(marker.strip().lower() for marker in missing)]
    tidied = {
        name: _tidied(cells, gaps)
        for name, cells in columns.items()
        if cells.dtype == pl.String and name not in text_columns and _may_convert(cells, gaps)
    }
    marks = {name: _possible_marks(cells, decimal) for name, cells in tidied.items()}
    certain = {found[0]: name for name, found in marks.items() if len(found) == 1}
    if len(certain) > 1 and separator == ",":  # "1,2" is then likelier to be a list
        raise KnnframeError(
            f"Column {certain['.']!r} has decimal points, but {certain[',']!r} has decimal commas. "
            "Pass ",
            Argument("decimal", "."),
            " or ",
            Argument("decimal", ","),
            ", or name the one that is not numbers in ",
            Argument("text_columns"),
            ".",
        )
    typed = columns | {
        name: _numbers(cells, _choose_mark(name, cells, marks[name], set(certain), separator))
        if marks[name]
        else _not_numbers(name, columns[name], cells)
        for name, cells in tidied.items()
    }
    # A marker such as -999 may also be written -999.0.
    markers = pl.Series(missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    return pl.DataFrame({name: _without(series, markers) for name, series in typed.items()})


def _without(series: pl.Series, markers: pl.Series) -> pl.Series:
    if markers.is_empty() or not series.dtype.is_numeric():
        return series
    return series.set(series.cast(pl.Float64).is_in(markers.to_list()).fill_null(False), None)


def _tidied(cells: pl.Series, gaps: list[str]) -> pl.Series:
    """Lower case, with no padding or gaps, and with signs and digits as a keyboard types them."""
    plain = cells.str.strip_chars().str.to_lowercase()
    plain = plain.str.replace_all(r"[\xa0\u202f](\d{3})\b", "${1}")  # spaces between thousands
    plain = plain.str.replace_all("\u2212", "-", literal=True)
    return plain.set(plain.is_in(gaps).fill_null(False), None)


def _may_convert(cells: pl.Series, gaps: list[str]) -> bool:
    """A quick look that spares plain labels the full checks."""
    start = _tidied(cells.drop_nulls().head(200), gaps).drop_nulls()
    return start.is_empty() or start.str.contains(r"^\W*(\d|inf|true$|false$)").any()


def _possible_marks(cells: pl.Series, decimal: str | None) -> list[str]:
    """The decimal marks under which every cell is a number."""
    if cells.null_count() == len(cells):
        return []
    return [mark for mark in decimal or ".," if _is_number(cells, mark).all()]


def _is_number(cells: pl.Series, mark: str) -> pl.Series:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{_OTHER_MARK[mark]}][0-9]{{3}})+)"
    digits = rf"({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)"
    return cells.str.contains(rf"^[-+]?({digits}(e[-+]?[0-9]+)?|inf|infinity)$")


def _choose_mark(
    name: str, cells: pl.Series, marks: list[str], elsewhere: set[str], separator: str | None
) -> str:
    doubtful = cells.filter(cells.str.contains("[.,]")) if len(marks) > 1 else cells.clear()
    if doubtful.is_empty():
        return marks[0]
    example = doubtful[0]
    mark = "," if "," in example else "."
    if elsewhere == {mark} or (mark == "." and not elsewhere and separator != ";"):
        return mark
    if elsewhere == {"."} and separator == ",":
        return "."
    raise KnnframeError(
        f"In column {name!r}, {example!r} could be {example.replace(mark, '')} or "
        f"{example.replace(mark, '.')}. Pass ",
        Argument("decimal", _OTHER_MARK[mark]),
        " for the first or ",
        Argument("decimal", mark),
        " for the second.",
    )


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    plain = cells.str.replace_all(_OTHER_MARK[mark], "", literal=True)
    # Long identifiers would lose their last digits as floats.
    for dtype in (pl.Int64, pl.Int128):
        whole = plain.cast(dtype, strict=False)
        if whole.null_count() == plain.null_count():
            return whole
    return plain.str.replace(mark, ".", literal=True).cast(pl.Float64)


def _not_numbers(name: str, cells: pl.Series, tidied: pl.Series) -> pl.Series:
    present = tidied.drop_nulls()
    if present.is_empty():
        return cells
    if present.is_in(["true", "false"]).all():
        return tidied == "true"
    for pattern, dtype in _TIMES.items():
        if tidied.str.contains(pattern).all():
            spaced = tidied.str.replace("t", " ").str.replace(r"^(.{10})$", "${1} 00:00:00")
            times = spaced.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False).cast(dtype)
            if times.null_count() == tidied.null_count():
                return times
    _warn_if_nearly_numbers(name, cells, tidied)
    return cells


def _warn_if_nearly_numbers(name: str, cells: pl.Series, tidied: pl.Series) -> None:
    words = tidied.filter(~tidied.str.contains(_DECORATED_NUMBER))
    share = len(words) / tidied.count()
    if share <= 0.1 or (share <= 0.5 and words.n_unique() <= 2):
        odd = min((cells.filter(~_is_number(tidied, mark)) for mark in ".,"), key=len)
        if odd.is_empty():  # numbers under the other decimal mark
            odd = cells.filter(tidied.str.contains("[.,]"))
        warn(
            f"Column {name!r} looks like numbers but was read as text, because of "
            f"{listed(odd.unique(maintain_order=True).head(3))}. Mend such cells, list those that "
            'mean "no value" in ',
            Argument("missing"),
            ", or name the column in ",
            Argument("text_columns"),
            " to keep it so.",
        )
