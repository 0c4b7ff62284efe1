"""Rows that are not observations: a repeated header, and totals or notes at the end."""

import math
import re
from decimal import Decimal
from typing import cast

import polars as pl

from knnframe.core.errors import Argument, KnnframeError
from knnframe.reading.cells import Cells, TableLayout
from knnframe.reading.reading_options import ReadingOptions, list_argument

_LAST_ROWS = 6
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sums?|means?|averages?|avg|median|overall|st(d|\.)? ?dev|std)[.:]?"
)
_MOST_LISTED = 20


def refuse_repeated_header(table: Cells, layout: TableLayout, options: ReadingOptions) -> None:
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
            list_argument("drop_lines", [*options.drop_lines, *lines]),
            " to leave it out, or ",
            Argument("header", False),
            " if both are data.",
        )


def refuse_labelled_footer(table: Cells) -> None:
    """Stop at a last row that is called Total or the like, or that is a note on its own."""
    frame = table.frame
    for count in range(min(_LAST_ROWS, frame.height - 2), 0, -1):
        cells = {n: c for n, c in frame.row(-count, named=True).items() if c not in (None, "")}
        for name, cell in cells.items():
            if not isinstance(cell, str):
                continue
            is_note = len(cells) == 1 and frame.width > 2 and len(cell.split()) > 2
            is_summary = _SUMMARY.fullmatch(cell.strip().lower())
            if (is_summary or (is_note and count == 1)) and (frame[name] == cell).sum() == 1:
                raise _not_data(table.lines, count, f"says {cell!r}")


def refuse_computed_footer(frame: pl.DataFrame, lines: pl.Series) -> None:
    """Stop at a last row whose numbers are sums or means of those above, beyond coincidence."""
    numbers = [series for series in frame if series.dtype.is_numeric() and series.count()]
    totals = [cast("float", series.mean()) * series.count() for series in numbers]
    for count in range(min(3, frame.height - 2), 0, -1):
        chances = [
            _chance(series[-count], series.head(-count), total - float(series.tail(count).sum()))
            for series, total in zip(numbers, totals, strict=True)
            if series[-count] is not None
        ]
        telling = [chance for chance in chances if chance < 0.1]
        # A gap where no other row has one, as where a label would be, is a sign too.
        has_gap = any(s[-count] is None and not s.head(-count).has_nulls() for s in frame)
        is_beyond_chance = math.prod(telling) < (0.1 if has_gap else 1e-4)
        if is_beyond_chance and 2 * len(telling) >= len(chances):
            raise _not_data(lines, count, "holds the sums or means of the rows above")


def _chance(value: float, above: pl.Series, total: float) -> float:
    """Roughly how often an observation would be this near to the sum or mean; 1 if it is not."""
    count = above.count()
    if count < 2 or not math.isfinite(value):
        return 1
    last_digit = min(int(Decimal(repr(value)).normalize().as_tuple().exponent), 0)
    rounding = max(10.0**last_digit / 2, abs(value) * 1e-9)
    is_sum, is_mean = (abs(value - summary) <= rounding for summary in (total, total / count))
    if not is_sum and not is_mean:
        return 1
    present = above.drop_nulls().cast(pl.Float64).to_numpy()
    chance = min(rounding / max(float(present.std()), rounding), 1)
    if not present.min() <= value <= present.max():
        return chance / count**2
    return max(chance, float((present == value).mean()))


def _not_data(lines: pl.Series, count: int, evidence: str) -> KnnframeError:
    return KnnframeError(
        f"Line {lines[-count]:,} {evidence}, so it may not be data. Pass ",
        Argument("footer", count),
        " to end the table above it, or ",
        Argument("footer", 0),
        " to keep it.",
    )
