"""`knn`: R's `class::knn`, which learns and predicts in one call."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, overload

import numpy as np
import polars as pl

from knnframe.core.arrays import Array
from knnframe.core.checks import described, flag, whole_number
from knnframe.core.errors import KnnframeError, counted, listed
from knnframe.core.frame_intake import FrameLike, as_frame, values_as_frame
from knnframe.core.frames import columns, frame_of, kind
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level
from knnframe.models.knn.knn_spec import knn_spec
from knnframe.models.outcome import Outcome, outcome_levels
from knnframe.rcompat.stream import seeded

Rows: TypeAlias = FrameLike | Array | pl.Series | Sequence[float] | Sequence[Sequence[float]]
Classes: TypeAlias = pl.Series | pl.DataFrame | Array | Sequence[Level]


@overload
def knn(
    train: Rows,
    test: Rows,
    cl: Classes,
    k: int = 1,
    *,
    prob: Literal[False] = False,
    seed: int | None = None,
) -> pl.Series: ...
@overload
def knn(
    train: Rows,
    test: Rows,
    cl: Classes,
    k: int = 1,
    *,
    prob: Literal[True],
    seed: int | None = None,
) -> pl.DataFrame: ...
@explains_calls
def knn(
    train: Rows,
    test: Rows,
    cl: Classes,
    k: int = 1,
    *,
    prob: bool = False,
    seed: int | None = None,
) -> pl.Series | pl.DataFrame:
    """Classify each row of `test` by a vote of its `k` nearest in `train`, as `class::knn` does.

    Nothing is scaled. Rows tied with the k-th vote too, and a tied vote is drawn with R's own
    draws. To tune, explain or save the same model, use `knn_spec(k, engine="class")`.

    Args:
        train: The training rows: a frame of numbers, or an array with a row for each.
        test: The rows to classify. Two frames are matched by name, and arrays by position.
        cl: The class of each training row.
        k: How many neighbours vote.
        prob: Give a frame of `.pred_class` and `prob`, the winner's share of the votes.
        seed: Draw as just after `set_seed(seed)`, and leave the shared stream alone.

    Examples:
        >>> kf.knn([[0, 0], [1, 0], [9, 9]], [[0, 1], [8, 8]], ["a", "a", "b"]).to_list()
        ['a', 'b']
        >>> kf.knn({"x": [1, 2, 3, 4]}, {"x": [0]}, ["a", "b", "b", "b"], k=4, prob=True).rows()
        [('b', 0.75)]
    """
    spec, prob = knn_spec(whole_number(k, "k"), engine="class"), flag(prob, "prob")
    training, new = _same_columns(_table(train, "train"), _table(test, "test"))
    if text := [series.name for series in training if kind(series.dtype) == "nominal"]:
        raise KnnframeError(
            f"`train` must hold only numbers, but it has text in {listed(text)}. Leave the classes "
            'out of it. Other text needs knn_spec(k, engine="class").fit(formula, data).'
        )
    outcome = _outcome(cl, training.height)
    model = spec.train(training, outcome)
    with seeded(seed):
        predictions = model.predict(new)
    classes = predictions.estimate_column(outcome.levels)
    if not prob:
        return classes
    assert predictions.probabilities is not None
    return pl.DataFrame([classes, pl.Series("prob", predictions.probabilities[0].max(axis=0))])


def _table(rows: object, argument: str) -> pl.DataFrame | Array:
    """A frame, or an array of numbers if the columns have no names."""
    is_series = hasattr(rows, "to_frame")  # of Polars or of pandas
    if not (is_series or isinstance(rows, list | tuple | range | np.ndarray)):
        return as_frame(rows, argument)
    try:
        array = np.asarray(rows, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise KnnframeError(f"`{argument}` must be rows of numbers: {error}") from None
    if array.ndim not in (1, 2):
        raise KnnframeError(f"`{argument}` must have rows and columns, not shape {array.shape}.")
    return array


def _same_columns(
    train: pl.DataFrame | Array, test: pl.DataFrame | Array
) -> tuple[pl.DataFrame, pl.DataFrame]:
    if isinstance(train, pl.DataFrame) and isinstance(test, pl.DataFrame):
        return train, frame_of(columns(test, train.columns, "`test`"))
    training = _framed(train)
    if len(test.shape) == 1 and training.width > 1:
        test = np.atleast_2d(test)  # as in R, a vector is one row
    new = _framed(test)
    if new.width != training.width:
        raise KnnframeError(
            f"`train` has {counted(training.width, 'column')}, but `test` has {new.width:,}. "
            "Give both the same predictors, in the same order."
        )
    return training, frame_of(map(pl.Series.alias, new, training.columns))


def _framed(table: pl.DataFrame | Array) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    return pl.DataFrame(
        {f"column_{at}": values for at, values in enumerate(np.atleast_2d(table.T))}
    )


def _outcome(cl: object, rows: int) -> Outcome:
    frame = values_as_frame(cl.ravel().tolist() if isinstance(cl, np.ndarray) else cl, "cl")
    if frame is None:
        raise KnnframeError(
            f'`cl` must hold the classes themselves, as in data["y"], not {described(cl)}.'
        )
    if frame.shape != (rows, 1):
        raise KnnframeError(
            f"`cl` must hold one class for each of the {counted(rows, 'row')} of `train`, but it "
            f"has {counted(frame.height, 'row')} and {counted(frame.width, 'column')}."
        )
    series = frame.to_series().alias("cl")
    return Outcome.of(series, outcome_levels(series, "classification"))
