"""Finding the table among a file's first rows: what is a title, and what is the header."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

from knnframe.core.errors import Argument, KnnframeError, listed
from knnframe.reading.cells import Row, TableLayout, is_number, is_word
from knnframe.reading.reading_options import WHITE_SPACE, ReadingOptions, either

_YEARS = range(1800, 2101)


def find_layout(rows: Sequence[Row], options: ReadingOptions, separator: str | None) -> TableLayout:
    """Lay out a file from its first rows, as far as `options` do not."""
    if not rows:
        raise KnnframeError("There is nothing in it to read.")
    # Split at spaces, a title has as many cells as it has words, so it cannot be told apart.
    may_have_title = options.skip is None and separator != WHITE_SPACE
    titles = _count_titles(rows) if may_have_title and options.header is not False else 0
    first, *below = rows[titles:]
    header = options.header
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
    names = [unicodedata.normalize("NFC", cell.strip()) for cell in first.cells]
    used = max(place for place, name in enumerate(["-", *names]) if name)
    if not header:
        fewest = max(used, min(len(names), _usual_length(rows)))
        return TableLayout(0, [""] * len(names), fewest, bool(options.row_names))
    if not _lacks_a_name(names, below):
        return TableLayout(titles + 1, names, used, options.row_names)
    has_row_names = options.row_names
    if has_row_names is None:
        has_row_names = _require_row_names(first, below, separator)
    if has_row_names:
        return TableLayout(titles + 1, ["", *names], used + 1, True)
    return TableLayout(titles + 1, [*names, ""], used, False)


def _usual_length(rows: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _count_titles(rows: Sequence[Row]) -> int:
    most, usual_length = max(row.filled for row in rows), _usual_length(rows)

    def is_sparse(row: Row) -> bool:
        if row.cells[0].startswith("#") and len(row.cells) != usual_length:
            return True
        unnamed_first = len(row.cells) == most and not row.cells[0].strip()
        lacks_one_name = len(row.cells) == row.filled == most - 1 > 1
        is_few = row.filled + unnamed_first < most and row.filled <= max(2, most // 2)
        return is_few and not (lacks_one_name and _has_values(rows[rows.index(row) + 1]))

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
    numbers = [cell.strip() for cell in first.cells if is_number(cell)]
    if not numbers and len(first.cells) != len(below[0].cells):
        return True
    others = [row.cells for row in below if row.cells != first.cells]
    if not others:
        return False
    if _is_scale(first, others):
        return True
    # A word above a column of numbers is a name. A word that recurs below is likely data.
    heads_numbers, words_recur = False, []
    for position, cell in enumerate(first.cells):
        if is_word(cell):
            column = [cells[position].strip() for cells in others if position < len(cells)]
            words_recur.append(cell.strip() in column)
            if not heads_numbers and not words_recur[-1]:
                heads_numbers = 2 * sum(map(_is_value, column)) > len(column)
    # Years, wavelengths and column numbers rise from left to right.
    rising = all(cell.replace(".", "", 1).isdecimal() for cell in numbers) and all(
        float(left) < float(right) for left, right in pairwise(numbers)
    )
    if heads_numbers:
        are_names = rising and not any(words_recur) and all(map(str.isdecimal, numbers))
        return True if not numbers or are_names or len(words_recur) > 2 * len(numbers) else None
    if not _has_values(first):
        return 2 * sum(words_recur) <= len(words_recur)
    if words_recur:
        return False if any(words_recur) else None
    return None if rising else False


def _is_scale(first: Row, others: Sequence[list[str]]) -> bool:
    """Whether the row's numbers are years, or evenly spaced, and unlike most cells below."""
    places = [place for place, cell in enumerate(first.cells) if is_number(cell)]
    if len(places) < 2 or not all(first.cells[place].strip().isdecimal() for place in places):
        return False
    marks = [int(first.cells[place]) for place in places]
    below = [cells[at].strip() for cells in others for at in places if at < len(cells)]
    wholes = [int(cell) for cell in below if cell.isdecimal()]
    steps = {right - left for left, right in pairwise(marks)}
    if min(marks) in _YEARS and max(marks) in _YEARS and (min(steps) > 0 or max(steps) < 0):
        is_regular = len(marks) > 2 or abs(min(steps)) in (1, 5, 10)
        return is_regular and 2 * sum(whole in _YEARS for whole in wholes) < len(below)
    is_even = len(marks) > 2 and len(steps) == 1 and min(steps) > 0
    return is_even and 2 * len(wholes) < sum(map(is_number, below))


def _lacks_a_name(names: list[str], below: Sequence[Row]) -> bool:
    """Whether the rows have one cell more than the header, and not just a separator at the end."""
    extras = [row.cells[len(names) :] for row in below]
    return all(len(extra) == 1 for extra in extras) and any(extra[0].strip() for extra in extras)


def _require_row_names(header: Row, below: Sequence[Row], separator: str | None) -> bool:
    """R's `write.table` leaves its row names out of the header. Stop unless these are such."""
    starts = [row.cells[0] for row in below]
    # With commas, unquoted numbers may be the whole parts of numbers with decimal commas.
    counts_rows = separator != "," and starts == [str(n + 1) for n in range(len(below))]
    are_quoted = all(row.quoted[0] for row in below) and len(set(starts)) == len(starts)
    ends_filled = all(row.cells[-1].strip() or row.quoted[-1] for row in below)
    if (counts_rows or are_quoted) and ends_filled:
        return True
    raise KnnframeError(
        f"The rows below line {header.line} have one cell more than it has names. ",
        either("row_names", {True: "if the nameless column is the first", False: "if the last"}),
        " If numbers have commas in them, quote them, or pass the true ",
        Argument("separator"),
        ".",
    )


def _is_value(cell: str) -> bool:
    return bool(cell.strip()) and not is_word(cell)


def _has_values(row: Row) -> bool:
    return any(cell.strip() == "NA" or is_number(cell) for cell in row.cells)
