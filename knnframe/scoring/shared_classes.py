"""The classes that a truth column and its predictions share, and the positive one."""

from collections.abc import Collection
from typing import Literal, TypeAlias

import polars as pl

from knnframe.core.errors import Argument, KnnframeError, Remedy, listed, warn
from knnframe.core.frames import kind, unique, unnamed
from knnframe.core.levels import Level, Levels, sorted_like_r
from knnframe.core.limits import SCORED_CLASSES

EventLevel: TypeAlias = Literal["first", "second"]
"""Which of two classes is the positive one, by its position."""

PROBABILITY_PREFIX = ".pred_"
EVENT_COLUMN = ".event"  # in a frame of predictions: the positive class, if one was named


def event_position(
    levels: Levels | None, event: Level | None, event_level: EventLevel | None
) -> int:
    """The positive class's position. Naming one is refused where it would have no effect."""
    if levels is None:
        if event is not None:
            raise KnnframeError(
                "A regression has no positive class; leave out ", Argument("event"), "."
            )
        return 0
    if not levels:
        return 0
    position = levels.event(event, event_level)
    if event is not None and len(levels) > 2:
        raise KnnframeError(
            Argument("event"),
            f" picks the positive class of two, but the classes are {listed(levels.values)}."
            " Leave it out to average over them, or recode the outcome as that class or not.",
        )
    if position == len(levels):
        raise KnnframeError(
            f"There is no second class, only {listed(levels.values)}. ",
            Remedy(
                "Cast the truth to a pl.Enum of both classes.",
                command="Predict a column with two or more classes.",
            ),
        )
    return position


def carried_event(levels: Levels, carried: Collection[Level | None]) -> int:
    """The position of the class that `EVENT_COLUMN` holds. A null stands for the default one."""
    remedy = "Say which class to score, with `event=`."
    try:
        positions = {
            levels.event() if value is None else levels.position(value, "event")
            for value in carried
        }
    except KnnframeError:
        raise KnnframeError(
            f"Column {EVENT_COLUMN!r} names the positive class {listed(carried)}, but the classes "
            f"are {listed(levels.values)}. {remedy}"
        ) from None
    if len(positions) > 1:
        classes = listed(levels.values[position] for position in sorted(positions))
        raise KnnframeError(
            f"These rows have different positive classes ({classes}), by their column "
            f"{EVENT_COLUMN!r}, so their scores would not be comparable. {remedy}"
        )
    return positions.pop()


def shared_levels(truth: pl.Series, estimate: pl.Series | None, named: list[str]) -> Levels:
    """The classes of the truth, the predicted classes and the `.pred_<level>` columns `named`.

    An Enum sets the order, the truth's first; otherwise the classes are sorted.
    """
    levels = _levels(truth)
    if estimate is not None:
        levels = _union_of_levels(truth, levels, estimate, _levels(estimate))
    labels = [name.removeprefix(PROBABILITY_PREFIX) for name in named]
    if levels.values == (0, 1):  # False and True may go by 0 and 1 in column names, or the reverse
        for spelling in (Levels((0, 1), pl.Int64()), Levels((False, True), pl.Boolean())):
            if set(spelling.labels) & set(labels):
                levels = spelling
    # Columns for every known class show that the others, too, are named after classes.
    may_lack_classes = len(levels) < 2 or set(levels.labels) < set(labels)
    is_declared = any(isinstance(s.dtype, pl.Enum) for s in (truth, estimate) if s is not None)
    if may_lack_classes and not is_declared:
        levels = _with_labels(levels, labels)
    if not isinstance(levels.dtype, pl.Enum | pl.Boolean) and set(levels.values) <= {0, 1}:
        return _numbers({0, 1}, levels.dtype)
    return levels


def distinct(series: pl.Series) -> set[Level]:
    """The values that occur in a column."""
    return set(unnamed(series).unique().drop_nulls())


def _levels(series: pl.Series) -> Levels:
    if isinstance(series.dtype, pl.Null):
        return Levels.of_text(())
    if not isinstance(series.dtype, pl.Enum | pl.Boolean):
        series = unique(series)
        SCORED_CLASSES.check(
            len(series),
            f"Column {series.name!r}",
            Remedy(
                "For a regression, use kf.rmse or kf.rsq.",
                command="For a regression, pass --mode regression.",
            ),
        )
    levels = Levels.of(series)
    SCORED_CLASSES.check(len(levels), f"Column {series.name!r}", "Merge the rare ones.")
    return levels


def _numbers(values: set[Level], dtype: pl.DataType) -> Levels:
    column = pl.Series(sorted(values), strict=False)
    return Levels.of(column.cast(dtype) if set(values) <= {0, 1} else column)


def _with_labels(levels: Levels, labels: list[str]) -> Levels:
    new = [text for text in labels if text not in levels.labels]
    if not new or isinstance(levels.dtype, pl.Boolean):
        return levels
    if isinstance(levels.dtype, pl.Enum):
        return Levels.of_text(sorted_like_r([*levels.labels, *new]))
    whole = {int(text) for text in new if text.removeprefix("-").isdecimal()}
    return _numbers({*levels.values, *whole}, levels.dtype)


def _union_of_levels(
    truth: pl.Series, true: Levels, estimate: pl.Series, predicted: Levels
) -> Levels:
    if not true or not predicted:
        return true or predicted
    mismatch = (
        f"The truth {truth.name!r} has the classes {listed(true.values)}, "
        f"but {estimate.name!r} has {listed(predicted.values)}."
    )
    if (kind(truth.dtype) == "nominal") != (kind(estimate.dtype) == "nominal"):
        raise KnnframeError(f"{mismatch} Only one of them is text; recode one to match the other.")
    together = {*true.values, *predicted.values}
    if len(together) == len(true) and not isinstance(estimate.dtype, pl.Enum):
        return true
    is_disjoint = len(together) == len(true) + len(predicted) > 2
    both_have_their_own = len(together) > max(len(true), len(predicted))
    differ_in_case_or_spaces = len(_ignoring_case_and_spaces(together)) < len(together)
    if is_disjoint or (both_have_their_own and differ_in_case_or_spaces):
        raise KnnframeError(f"{mismatch} Recode one of them so that both spell the classes alike.")
    if isinstance(truth.dtype, pl.Enum):
        if not distinct(estimate) <= set(true.values):
            raise KnnframeError(f"{mismatch} Add the others to the truth's Enum, or recode them.")
        return true
    if isinstance(estimate.dtype, pl.Enum):
        unknown = [text for text in true.labels if text not in predicted.labels]
        if unknown:
            warn(f"{mismatch} Rows of {listed(unknown)} count as wrongly predicted.")
        return Levels.of_text([*predicted.labels, *unknown])
    if kind(truth.dtype) == "nominal":
        return Levels.of_text(sorted_like_r(map(str, together)))
    # Adding 0 turns False and True into 0 and 1.
    return _numbers({value + 0 for value in together if not isinstance(value, str)}, true.dtype)


def _ignoring_case_and_spaces(values: set[Level]) -> set[Level]:
    return {value.strip().casefold() if isinstance(value, str) else value for value in values}
