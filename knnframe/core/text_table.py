"""Rows of text laid out in columns, for a terminal."""

from collections.abc import Collection, Iterable, Sequence


def text_table(rows: Iterable[Sequence[str]], left: Collection[int] = ()) -> list[str]:
    """A line for each row. Columns are aligned to the right, but for the positions in `left`."""
    columns = []
    for position, cells in enumerate(zip(*rows, strict=True)):
        pad, width = str.ljust if position in left else str.rjust, max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
