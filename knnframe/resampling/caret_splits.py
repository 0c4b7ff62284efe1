"""The folds and the split of R's caret package, which takes other rows than rsample does."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints, rows_by_code
from knnframe.core.checks import proportion, whole_number
from knnframe.core.errors import KnnframeError
from knnframe.core.frame_intake import FrameLike
from knnframe.core.frames import column, kind, numbers
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Levels, numbered
from knnframe.core.limits import RESAMPLES
from knnframe.rcompat.stream import current_stream, seeded
from knnframe.resampling.assembly import frame_to_split, from_holdouts, refuse_missing, titled
from knnframe.resampling.split import Resamples, Scheme, Split
from knnframe.resampling.strata import bin_numbers, quantile_cuts, text_ranks


@explains_calls
def create_folds(data: FrameLike, y: str, k: int = 10, *, seed: int | None = None) -> Resamples:
    """`k` folds stratified by the column `y`: the rows of caret's `createFolds(data$y, k)`.

    Numbers are cut into bins, as in R, so cast class codes to text where R has a factor. With
    very few rows there may be fewer than `k` folds.

    Examples:
        >>> kf.create_folds(kf.datasets.iris(), "Species", k=5, seed=123)[0].testing_rows[:5]
        array([ 0,  9, 17, 20, 25])
    """
    frame = frame_to_split(data)
    n = frame.height
    k = min(whole_number(k, "k", 2), n)
    RESAMPLES.check(k, "`k`", "Lower it.")
    codes, labels = _classes(frame, y, cut_count=min(max(n // k, 2), 5))
    folds = np.arange(n)
    with seeded(seed):
        if k < n:
            for rows in rows_by_code(text_ranks(labels)[codes], len(labels)):
                folds[rows] = _even_folds(len(rows), k)
    holdouts = [rows for rows in rows_by_code(folds, k) if len(rows)]
    if len(holdouts) < 2:
        raise KnnframeError(f"Column {y!r} has too few rows in each class. Use kf.vfold_cv().")
    title = titled(f"{len(holdouts)}-fold cross-validation", y)
    labels = numbered("Fold", len(holdouts))
    return from_holdouts(frame, [holdouts], labels, title, Scheme("folds", seed))


@explains_calls
def create_data_partition(
    data: FrameLike, y: str, p: float = 0.5, *, seed: int | None = None
) -> Split:
    """A split stratified by the column `y`, with a share `p` of each class for training.

    The training rows are those of caret's `createDataPartition(data$y, p = p)`. Numbers are cut
    at their quartiles, as in R, so cast class codes to text where R has a factor.

    Examples:
        >>> kf.create_data_partition(kf.datasets.iris(), "Species", p=0.7, seed=123)
        <train/test split: 105 training and 45 testing, of 150 rows>
    """
    frame, p = frame_to_split(data), proportion(p, "p")
    codes, labels = _classes(frame, y, cut_count=min(frame.height, 5))
    if kind(frame.schema[y]) == "nominal" and not np.bincount(codes, minlength=len(labels)).all():
        codes = text_ranks(labels)[codes]  # caret sorts a factor anew when a level has no rows
    with seeded(seed):
        draw = current_stream().draw
        chosen = [
            rows[draw(len(rows), int(np.ceil(len(rows) * p)))] if len(rows) > 1 else rows
            for rows in rows_by_code(codes, len(labels))
        ]
    training = np.sort(np.concatenate(chosen))
    if len(training) == frame.height:
        raise KnnframeError(
            f"`p` = {p:g} leaves no testing rows, as each class of {y!r} is rounded up. "
            "Lower it, or use kf.initial_split()."
        )
    return Split(frame, training, None, scheme=Scheme("holdouts", seed))


def _classes(data: pl.DataFrame, name: str, cut_count: int) -> tuple[Ints, list[str]]:
    """Each row's class, and the classes' labels. Numbers are cut at evenly spaced quantiles."""
    series = column(data, name, "the data (`y`)")
    refuse_missing(series, "a class")
    if kind(series.dtype) != "numeric":
        levels = Levels.of(series)
        return levels.encode(series), list(levels.labels)
    values = numbers(series)
    cuts = quantile_cuts(np.sort(values), np.linspace(0, 1, cut_count))
    return bin_numbers(values, cuts), _interval_labels(cuts)


def _interval_labels(cuts: Floats) -> list[str]:
    """Bins as R prints them, with digits enough to tell the cuts apart."""
    for digits in range(3, 13):
        ends = [f"{cut + 0.0:.{digits}g}" for cut in cuts]  # adding turns -0 into 0
        if len(set(ends)) == len(ends) > 1:
            labels = [f"({low},{high}]" for low, high in pairwise(ends)]
            return ["[" + labels[0][1:], *labels[1:]]
    return [f"Range_{place}" for place in range(max(len(cuts) - 1, 1))]


def _even_folds(n: int, k: int) -> Ints:
    """A fold for each of `n` rows. Those left over after whole rounds go to random folds."""
    stream = current_stream()
    rounds, left_over = divmod(n, k)
    folds = np.concatenate([np.arange(rounds * k) % k, stream.draw(k, left_over)])
    return folds[stream.draw(n, n)] if rounds else folds
