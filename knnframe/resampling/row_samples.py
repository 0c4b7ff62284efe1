"""A random sample of a frame's rows, as R's dplyr draws it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.checks import flag, number, whole_number
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column, columns, numbers, with_plain_names
from knnframe.core.hints import explains_calls
from knnframe.core.limits import RANDOM_NUMBERS
from knnframe.rcompat.sampling import sample
from knnframe.rcompat.stream import seeded


@explains_calls
def slice_sample(
    data: FrameLike,
    *,
    n: int | None = None,
    prop: float | None = None,
    by: str | Sequence[str] | None = None,
    weight_by: str | None = None,
    replace: bool = False,
    seed: int | None = None,
) -> pl.DataFrame:
    """Draw rows at random: the rows of dplyr's `slice_sample`, in the order drawn.

    Args:
        data: The rows to draw from.
        n: How many to draw, or if negative, to leave out. With neither `n` nor `prop`, one.
        prop: The share to draw, or if negative, to leave out. It is rounded down to whole rows.
        by: Columns whose groups are each sampled, in the order of their first rows. R's
            `group_by` takes them sorted, so for that use `data.sort(by, maintain_order=True)`.
        weight_by: A column that holds each row's weight.
        replace: Whether a row may come up again. If not, no more are drawn than there are.
        seed: Draw as just after `set_seed(seed)`, and leave the shared stream alone.

    Examples:
        >>> kf.slice_sample(pl.DataFrame({"row": range(150)}), n=3, seed=123)["row"].to_list()
        [13, 49, 117]
    """
    frame, replace = as_frame(data), flag(replace, "replace")
    groups = _groups(frame, by)
    sizes = _sizes([len(rows) for rows in groups], n, prop, replace)
    RANDOM_NUMBERS.check(sum(sizes), "This sample", "Draw fewer rows.")
    weights = None if weight_by is None else _weights(frame, weight_by)
    drawn: list[Ints] = [np.empty(0, np.intp)]
    with seeded(seed):
        for rows, size in zip(groups, sizes, strict=True):
            if not size:
                continue
            prob = None if weights is None else weights[rows]
            if prob is not None and np.count_nonzero(prob) < (1 if replace else size):
                raise KnnframeError(
                    f"Column {weight_by!r} gives {counted(int(np.count_nonzero(prob)), 'row')} "
                    f"a weight above 0, too few to draw {size:,}. Give more rows a weight."
                )
            drawn.append(sample(rows, size, replace, prob))
    return frame[np.concatenate(drawn)]


def _groups(data: pl.DataFrame, by: str | Sequence[str] | None) -> list[Ints]:
    """Each group's rows. Missing values are a group too."""
    names = by if isinstance(by, Sequence) and not isinstance(by, str) else [by]
    keys = columns(data, [name for name in names if name is not None], "the data (`by`)")
    if not keys:
        return [np.arange(data.height)] if data.height else []
    keyed = with_plain_names(keys)
    grouped = keyed.with_row_index("row").group_by(keyed.columns, maintain_order=True).agg("row")
    return [rows.to_numpy() for rows in grouped.get_column("row")]


def _sizes(counts: list[int], n: int | None, prop: float | None, replace: bool) -> list[int]:
    """How many rows to draw from groups of these sizes."""
    if n is not None and prop is not None:
        raise KnnframeError("Give `n` or `prop`, not both.")
    if prop is None:
        amount = 1 if n is None else number(n, "n")
        parts = [whole_number(abs(amount), "n", 0)] * len(counts)
    else:
        amount = number(prop, "prop", -1e15, 1e15)
        parts = [math.floor(abs(amount) * count) for count in counts]
    pairs = zip(counts, parts, strict=True)
    if amount < 0:
        return [max(count - part, 0) for count, part in pairs]
    return [part if replace else min(part, count) for count, part in pairs]


def _weights(data: pl.DataFrame, name: str) -> Floats:
    weights = numbers(column(data, name, "the data (`weight_by`)"))
    if invalid := int(np.count_nonzero(~(weights >= 0))):
        raise KnnframeError(
            f"Column {name!r} has {counted(invalid, 'weight')} that cannot be used. Replace "
            "negative and missing weights, or filter those rows out."
        )
    return weights
