"""Finding the table among a file's rows: what is a title, what is the header, and its names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

from knnframe.core.caching import cached_property
from knnframe.core.errors import Argument, KnnframeError, listed, warn
from knnframe.core.formulas import ROW_NAMES
from knnframe.reading.column_names import made_distinct

SAMPLE_ROWS = 200
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")


class Row(NamedTuple):
    """A row that is not blank, and the line on which it starts, counting from 1."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """How many cells have something in them."""
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class TableLayout:
    """How many rows come before the data, and the header's cells; "" where there is no name."""

    start: int
    header: list[str]

    @cached_property
    def names(self) -> list[str]:
        """Distinct column names. A nameless first column beside named ones is R's row names."""
        names = [name or f"X{position}" for position, name in enumerate(self.header, 1)]
        if any(self.header) and not self.header[0]:
            names[0] = ROW_NAMES
        distinct = made_distinct(names)
        if renamed := [new for old, new in zip(names, distinct, strict=True) if old != new]:
            warn(f"The header repeats some names. The later columns are now {listed(renamed)}.")
        return distinct


def find_layout(rows: Sequence[Row], header: bool | None, find_title: bool) -> TableLayout:
    """Lay out a file from its first rows. `header` is None if they must decide that too."""
    if not rows:
        raise KnnframeError("There is nothing in it to read.")
    titles = _count_titles(rows) if find_title and header is not False else 0
    first, *below = rows[titles:]
    if header is None:
        header = _is_header(first, below)
        if header is None or (titles and not header):
            raise KnnframeError(
                f"Line {first.line} ({listed(first.cells, 4)}) could be column names or data. "
                "Pass ",
                Argument("skip", first.line - 1),
                " with ",
                Argument("header", True),
                " or ",
                Argument("header", False),
                ". If the cells are split wrongly, pass ",
                Argument("separator"),
                ".",
            )
    if not header:
        return TableLayout(0, [""] * len(first.cells))
    names = [cell.strip() for cell in first.cells]
    return TableLayout(titles + 1, ["", *names] if _has_row_names(names, below) else names)


def _count_titles(rows: Sequence[Row]) -> int:
    most = max(row.filled for row in rows)
    usual_length = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]

    def is_sparse(row: Row) -> bool:
        if row.cells[0].startswith("#") and len(row.cells) != usual_length:
            return True
        unnamed_first = len(row.cells) == most and not row.cells[0].strip()
        return row.filled + unnamed_first < most and row.filled <= max(2, most // 2)

    def is_caption(row: Row) -> bool:
        return is_sparse(row) and row.filled == 1 and not _has_values(row)

    # Notes of several cells could be data, unless a plain header with numbers below follows.
    notes = len(list(takewhile(is_sparse, rows[:-1])))
    if not _has_values(rows[notes]) and any(map(_has_values, rows[notes + 1 :])):
        return notes
    return len(list(takewhile(is_caption, rows[:-1]))) if usual_length > 1 else 0


def _is_header(first: Row, below: Sequence[Row]) -> bool | None:
    """True, False, or None if the row could be either."""
    if not below:
        return None if _has_values(first) else True
    if len(first.cells) != len(below[0].cells):
        return True
    others = [row.cells for row in below if row.cells != first.cells]
    # A word above a column of numbers is a name. A word that recurs below is likely data.
    words_recur = []
    for position, cell in enumerate(first.cells):
        if cell.strip() and not _is_value(cell):
            column = [cells[position] for cells in others if position < len(cells)]
            if cell not in column and 2 * sum(map(_is_value, column)) > len(column):
                return True
            words_recur.append(cell in column)
    if not _has_values(first):
        return 2 * sum(words_recur) <= len(words_recur)
    if words_recur:
        return False if any(words_recur) else None
    # Years, wavelengths and column numbers rise from left to right.
    numbers = [cell.strip() for cell in first.cells if cell.strip()]
    rising = all(cell.replace(".", "", 1).isdecimal() for cell in numbers) and all(
        float(left) < float(right) for left, right in pairwise(numbers)
    )
    return None if rising else False


def _has_row_names(names: list[str], below: Sequence[Row]) -> bool:
    """R's `write.table` leaves the row names out of the header, which is then one cell short."""
    return (
        len(names) > 1
        and all(len(row.cells) == len(names) + 1 for row in below)
        and any(row.cells[-1].strip() for row in below)
        and len({row.cells[0] for row in below}) == len(below)
    )


def _is_value(cell: str) -> bool:
    return cell.strip() == "NA" or _NUMBER.fullmatch(cell) is not None


def _has_values(row: Row) -> bool:
    return any(map(_is_value, row.cells))
