"""Splits whose rows the user chooses, and lists of splits as resamples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Ints
from knnframe.core.checks import described, instance
from knnframe.core.errors import KnnframeError, counted, first_line, listed
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column, frame_of, kind, require_columns, unnamed
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Levels, numbered
from knnframe.core.limits import RESAMPLES
from knnframe.resampling.assembly import frame_to_split, refuse_missing
from knnframe.resampling.split import A_SPLIT, Resamples, Scheme, Split, ValidationSplit

RowChoice: TypeAlias = pl.Expr | pl.Series | Array | Sequence[int]


@explains_calls
def manual_split(
    data: FrameLike,
    test: RowChoice | None = None,
    *,
    train: RowChoice | None = None,
    time: str | None = None,
) -> Split:
    """Hold out the rows that `test` picks, or train on those that `train` picks.

    Each is a Polars condition, a True or False for each row, or row positions counted from 0,
    whose order is kept. A side that is not given takes all the other rows.

    `time` names a column by which no testing row is earlier than a training row. That is checked,
    and reports and `compare_models` then treat the split as one in time.

    Examples:
        >>> kf.manual_split(kf.datasets.kelp(), pl.col("set") == "test")
        <train/test split: 210 training and 90 testing, of 300 rows>
        >>> kf.manual_split(kf.datasets.iris(), train=kf.sample(150, 100, seed=1))
        <train/test split: 100 training and 50 testing, of 150 rows>
    """
    frame = frame_to_split(data)
    if test is None and train is None:
        raise KnnframeError(
            "Say which rows go where, with `test` or `train`. For a random share of the rows, "
            "use kf.initial_split()."
        )
    training = None if train is None else _picked(frame, train, "train")
    testing = None if test is None else _picked(frame, test, "test")
    shared = (
        [] if training is None or testing is None else np.intersect1d(training, testing).tolist()
    )
    if shared:
        raise KnnframeError(
            f"`train` and `test` both pick the rows {listed(shared)}, so a model would be "
            "scored on rows that it has seen. Give one of them, and the other takes the rest."
        )
    split = Split(frame, training, testing)
    return split if time is None else _in_time(split, time)


@explains_calls
def make_splits(x: FrameLike, assessment: FrameLike) -> Split:
    """A split from two frames with the same columns: `x` to learn from, `assessment` to test on.

    The split's `data` is the rows of `x`, followed by those of `assessment`.

    Examples:
        >>> iris = kf.datasets.iris()
        >>> kf.make_splits(iris.head(120), iris.tail(30))
        <train/test split: 120 training and 30 testing, of 150 rows>
    """
    if isinstance(x, dict) and x.keys() == {"analysis", "assessment"}:
        raise KnnframeError(
            "make_splits() takes two frames. For row positions, write "
            'kf.manual_split(data, train=rows["analysis"], test=rows["assessment"]).'
        )
    training, testing = as_frame(x, "x"), as_frame(assessment, "assessment")
    for argument, frame in (("x", training), ("assessment", testing)):
        if frame.is_empty():
            raise KnnframeError(f"`{argument}` has no rows. Check the filters that came before.")
    data = _stacked([training, testing], "The two frames")
    return Split(data, range(training.height), range(training.height, data.height))


@explains_calls
def manual_rset(splits: Sequence[Split], ids: Sequence[str] | None = None) -> Resamples:
    """Resamples from a list of splits, labelled by `ids`. A plain list serves as resamples too.

    Splits of different frames are put on one, `data`, which holds each frame's rows in turn.

    Examples:
        >>> kelp = kf.datasets.kelp()
        >>> halves = [kf.manual_split(kelp, range(150)), kf.manual_split(kelp, range(150, 300))]
        >>> kf.manual_rset(halves, ["top", "end"])
        Manual resampling, on 300 rows
           id  training  testing
          top       150      150
          end       150      150
    """
    if not isinstance(splits, Sequence):
        raise KnnframeError(f"`splits` must be a list of splits, not {described(splits)}.")
    made = _as_set(splits, "splits")
    if ids is None:
        return made
    labels = list(ids) if isinstance(ids, list | tuple | pl.Series | np.ndarray) else []
    are_distinct = all(isinstance(x, str) for x in labels) and len(set(labels)) == len(labels)
    if not are_distinct or len(labels) != len(made):
        raise KnnframeError(
            f"`ids` must be a list of {counted(len(made), 'different name')}, one for each split."
        )
    labelled = (replace(s, ids={"id": str(label)}) for s, label in zip(made, labels, strict=True))
    return replace(made, splits=tuple(labelled))


def as_resamples(value: object) -> Resamples:
    """Resamples as they are, or a lone split or a list of splits as a set."""
    if isinstance(value, list | tuple):
        return _as_set(value, "resamples")
    if isinstance(value, Split):
        return Resamples(value.data, (value,), "One split")
    if isinstance(value, ValidationSplit):
        raise KnnframeError(
            "`resamples` is a three-way split. Pass kf.validation_set(split), which scores on "
            "the validation rows and keeps the testing rows unseen."
        )
    if not isinstance(value, Resamples):
        raise KnnframeError(
            "`resamples` must be folds, as from kf.vfold_cv(data), a split, as from "
            f"kf.initial_split(data), or a list of splits, not {described(value)}."
        )
    if not value:
        raise KnnframeError("`resamples` holds no splits. Keep at least one.")
    return value


def _as_set(splits: Sequence[object], argument: str) -> Resamples:
    """Splits as one set. They keep their labels if those are distinct."""
    checked = [instance(s, f"{argument}[{i}]", Split, A_SPLIT) for i, s in enumerate(splits)]
    if not checked:
        raise KnnframeError(f"`{argument}` holds no splits. Keep at least one.")
    RESAMPLES.check(len(checked), f"`{argument}`", "Give fewer splits.")
    labels = [split.ids for split in checked]
    distinct = len({tuple(ids.values()) for ids in labels}) == len(labels)
    if not distinct or any(ids.keys() != labels[0].keys() for ids in labels):
        labels = [{"id": label} for label in numbered("Resample", len(labels))]
    data, placed = _on_one_frame(checked)
    labelled = (replace(split, ids=ids) for split, ids in zip(placed, labels, strict=True))
    is_in_time = all(split.scheme.kind == "time" for split in placed)
    title = "Windows in time" if is_in_time else "Manual resampling"
    return Resamples(data, tuple(labelled), title)


def _on_one_frame(splits: list[Split]) -> tuple[pl.DataFrame, list[Split]]:
    """The splits' common frame, or else their frames end to end, and the splits over it."""
    first = splits[0].data
    frames = {id(split.data): split.data for split in splits}
    if all(f is first or (f.schema == first.schema and f.equals(first)) for f in frames.values()):
        return first, [replace(split, data=first) for split in splits]
    data = _stacked(list(frames.values()), "The splits' frames")
    starts = dict(zip(frames, np.cumsum([0, *map(len, frames.values())]), strict=False))
    moved = []
    for split in splits:
        start = starts[id(split.data)]
        moved.append(Split(data, split.training_rows + start, split.testing_rows + start))
    return data, moved


def _stacked(frames: Sequence[pl.DataFrame], what: str) -> pl.DataFrame:
    """The frames' rows in turn, with columns matched by name. `what` names the frames."""
    names = [set(frame.columns) for frame in frames]
    if unshared := sorted(set.union(*names) - set.intersection(*names)):
        raise KnnframeError(
            f"{what} must have the same columns, but not all have {listed(unshared)}. "
            "Add or drop those, so that they match."
        )
    return frame_of(
        _one_column([frame.get_column(name) for frame in frames], what)
        for name in frames[0].columns
    )


def _one_column(parts: list[pl.Series], what: str) -> pl.Series:
    name = parts[0].name
    # A part with no values has whatever type its reader guessed.
    types = [part.dtype for part in parts if part.null_count() < len(part)] or [parts[0].dtype]
    differ = f"{what} give column {name!r} the types {listed(dict.fromkeys(types))}"
    if len({kind(dtype) for dtype in types}) > 1:
        raise KnnframeError(f"{differ}. Cast them to one type.")
    enums = [dtype for dtype in types if isinstance(dtype, pl.Enum)]
    try:
        if enums:  # their order says which class is positive, so plain text takes it on
            declared = [level for enum in enums for level in enum.categories]
            others = [v for part in parts for v in Levels.of(part.cast(pl.String)).labels]
            common: pl.DataType = pl.Enum(list(dict.fromkeys([*declared, *others])))
        elif kind(types[0]) == "nominal" and len(set(types)) > 1:
            common = pl.String()
        else:
            empties = [pl.DataFrame(schema={"part": dtype}) for dtype in types]
            common = pl.concat(empties, how="vertical_relaxed").dtypes[0]
        return pl.concat([part.alias("").cast(common) for part in parts], rechunk=True).alias(name)
    except pl.exceptions.PolarsError as error:
        raise KnnframeError(f"{differ} ({first_line(error)}). Cast them to one type.") from None


def _in_time(split: Split, time: str) -> Split:
    times = column(split.data, time)
    refuse_missing(times, "a time")
    ranks = unnamed(times).rank("min").to_numpy()
    if ranks[split.training_rows].max() > ranks[split.testing_rows].min():
        raise KnnframeError(
            f"Some training rows are later than a testing row, by {time!r}. Train on the earlier "
            "rows, or leave out `time`."
        )
    return replace(split, scheme=Scheme("time", index=time))


def _picked(data: pl.DataFrame, choice: RowChoice, side: str) -> Ints:
    """The positions of the rows that the argument `side` picks."""
    picks = _as_array(
        _evaluated(data, choice, side) if isinstance(choice, pl.Expr) else choice, side
    )
    rows = (_from_mask if picks.dtype == bool else _from_positions)(picks, data.height, side)
    if len(rows) in (0, data.height):
        raise KnnframeError(
            f"`{side}` picks {'all' if len(rows) else 'none'} of the {data.height:,} rows. "
            "It must leave some rows for training and some for testing."
        )
    return rows


def _evaluated(data: pl.DataFrame, choice: pl.Expr, side: str) -> pl.Series:
    try:
        result = data.select(choice)
    except pl.exceptions.PolarsError as error:
        reason = first_line(error)
    else:
        if result.width == 1:
            return result.to_series()
        reason = f"it gives {counted(result.width, 'column')}, not one"
    require_columns(data.columns, choice.meta.root_names(), f"the data (`{side}`)")
    raise KnnframeError(f"The condition in `{side}` does not work on this data: {reason}.")


def _as_array(choice: object, side: str) -> Array:
    """Booleans or numbers, in one dimension and with none missing."""
    if isinstance(choice, pl.Series) and choice.has_nulls():
        raise KnnframeError(
            f"`{side}` is missing for {counted(choice.null_count(), 'row')}. Say where they go: "
            f"(condition).fill_null(False) keeps them out of the {side}ing rows."
        )
    try:
        picks = np.asarray(choice)
    except ValueError:  # lists of unequal lengths
        picks = np.array(None)
    if picks.ndim != 1 or picks.dtype.kind not in "biuf":
        raise KnnframeError(
            f'`{side}` must be a condition such as pl.col("year") == 2009, a True or False for '
            f"each row, or a list of row positions, with none missing; got {described(choice)}. "
            "For a random share of the rows, use kf.initial_split()."
        )
    return picks


def _from_mask(mask: Array, n: int, side: str) -> Ints:
    if len(mask) != n:
        raise KnnframeError(
            f"`{side}` has {counted(len(mask), 'True or False value')}, but the data has "
            f"{n:,} rows. Give one for each row."
        )
    return np.flatnonzero(mask)


def _from_positions(positions: Array, n: int, side: str) -> Ints:
    is_row = (positions >= 0) & (positions < n) & (positions == np.floor(positions))
    if not is_row.all():
        raise KnnframeError(
            f"`{side}` holds {listed(positions[~is_row].tolist())}, but row positions are whole "
            f"numbers from 0 to {n - 1:,}. Subtract 1 from R's row numbers."
        )
    rows = positions.astype(np.intp)
    repeated = np.flatnonzero(np.bincount(rows) > 1)
    if len(repeated):
        raise KnnframeError(
            f"`{side}` repeats the row positions {listed(repeated.tolist())}. Give each once; "
            "if these are 0/1 flags, compare them with 1 to get True and False."
        )
    return rows
