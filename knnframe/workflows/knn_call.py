"""R's `class::knn`, `class::knn.cv` and `FNN::knn.reg`, which learn and predict in one call."""

from __future__ import annotations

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
from knnframe.models.knn.leave_one_out import predict_left_out
from knnframe.models.knn.r.knn3 import ClassEngine
from knnframe.models.outcome import Mode, Outcome, holds_amounts, outcome_levels
from knnframe.models.predictions import Predictions
from knnframe.models.spec import check_rows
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
    spec, (training, new) = knn_spec(whole_number(k, "k"), engine="class"), _tables(train, test)
    outcome = _outcome(cl, "cl", training.height, "classification")
    with seeded(seed):
        return _votes(spec.train(training, outcome).predict(new), outcome, prob)


@overload
def knn_cv(
    train: Rows, cl: Classes, k: int = 1, *, prob: Literal[False] = False, seed: int | None = None
) -> pl.Series: ...
@overload
def knn_cv(
    train: Rows, cl: Classes, k: int = 1, *, prob: Literal[True], seed: int | None = None
) -> pl.DataFrame: ...
@explains_calls
def knn_cv(
    train: Rows, cl: Classes, k: int = 1, *, prob: bool = False, seed: int | None = None
) -> pl.Series | pl.DataFrame:
    """`knn` for each row of `train` among the others, with the ties and draws of `class::knn.cv`.

    Examples:
        >>> kf.knn_cv([0, 1, 5, 9], ["a", "a", "b", "b"]).head(2).to_list()
        ['a', 'a']
    """
    k, (training, _) = whole_number(k, "k"), _tables(train, train)
    outcome = _outcome(cl, "cl", training.height, "classification")
    check_rows(knn_spec(k), training.height - 1, "other rows")
    with seeded(seed):
        return _votes(ClassEngine.learn(training, outcome, 2).predict_left_out(k), outcome, prob)


@explains_calls
def knn_reg(
    train: Rows, test: Rows | None = None, y: Classes | None = None, k: int = 3
) -> pl.Series:
    """The mean `y` of each `test` row's `k` nearest in `train`, as `FNN::knn.reg` gives.

    With no `test`, each training row is predicted from the others. Nothing is scaled, and rows are
    given as to `knn`. Unlike in FNN, all rows tied with the k-th count.

    Examples:
        >>> kf.knn_reg([0, 1, 5], y=[10, 20, 60], k=2).to_list()
        [40.0, 35.0, 15.0]
    """
    training, new = _tables(train, train if test is None else test)
    spec, outcome = knn_spec(whole_number(k, "k")), _outcome(y, "y", training.height, "regression")
    if test is not None:
        return spec.train(training, outcome).predict(new).estimate_column(None)
    [(_, predictions)] = predict_left_out([spec], training, outcome)
    return predictions.estimate_column(None)


def _votes(predictions: Predictions, outcome: Outcome, prob: bool) -> pl.Series | pl.DataFrame:
    classes = predictions.estimate_column(outcome.levels)
    if not flag(prob, "prob"):
        return classes
    assert predictions.probabilities is not None
    return pl.DataFrame([classes, pl.Series("prob", predictions.probabilities[0].max(axis=0))])


def _tables(train: object, test: object) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both as frames with the same columns: matched by name if both have names, else by place."""
    given, rows = _table(train, "train"), _table(test, "test")
    training = _framed(given)
    if isinstance(given, pl.DataFrame) and isinstance(rows, pl.DataFrame):
        rows = frame_of(columns(rows, given.columns, "`test`"))
    elif len(rows.shape) == 1 and training.width > 1:
        rows = np.atleast_2d(rows)  # as in R, a vector is one row
    if (new := _framed(rows)).width != training.width:
        raise KnnframeError(
            f"`train` has {counted(training.width, 'column')}, but `test` has {new.width:,}. "
            "Give both the same predictors, in the same order."
        )
    if text := [series.name for series in training if kind(series.dtype) == "nominal"]:
        raise KnnframeError(
            f"`train` must hold only numbers, but it has text in {listed(text)}. Leave the classes "
            "out of it. Other text needs a recipe with step_dummy(), and knn_spec()."
        )
    return training, frame_of(map(pl.Series.alias, new, training.columns))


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


def _framed(table: pl.DataFrame | Array) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    return pl.DataFrame({f"column_{at}": line for at, line in enumerate(np.atleast_2d(table.T))})


def _outcome(given: object, name: str, rows: int, mode: Mode) -> Outcome:
    values = given.ravel().tolist() if isinstance(given, np.ndarray) else given
    frame = values_as_frame(values, name)
    one, all_ = ("number", "numbers") if mode == "regression" else ("class", "classes")
    if frame is None:
        raise KnnframeError(
            f'`{name}` must hold the {all_} themselves, as in data["y"], not {described(given)}.'
        )
    if frame.shape != (rows, 1):
        raise KnnframeError(
            f"`{name}` must hold one {one} for each of the {counted(rows, 'row')} of `train`, but "
            f"it has {counted(frame.height, 'row')} and {counted(frame.width, 'column')}."
        )
    series = frame.to_series().alias(name)
    if mode == "regression" and kind(series.dtype) == "nominal":
        raise KnnframeError("`y` holds classes, not amounts. For a vote, use kf.knn().")
    if mode == "classification" and holds_amounts(series):
        raise KnnframeError(
            "`cl` holds amounts, and a vote would pick one of them. For their mean, use "
            "kf.knn_reg(train, test, y). If they are classes, cast them to text."
        )
    return Outcome.of(series, outcome_levels(series, mode))
