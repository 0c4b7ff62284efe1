"""What recipes show before and after `prep`: the printout and the table of steps."""

from collections.abc import Sequence

import polars as pl

from knnframe.core.checks import one_of, whole_number
from knnframe.core.errors import KnnframeError, counted
from knnframe.recipes.step import PreparedStep, Step


def named(columns: Sequence[str], most: int = 8) -> str:
    """Column names for a sentence."""
    more = f" and {len(columns) - most:,} more" if len(columns) > most else ""
    return ", ".join(columns[:most]) + more if columns else "no columns"


def printout(
    title: str, outcome: str | None, predictors: Sequence[str], notes: list[str], steps: list[str]
) -> str:
    """The text that stands for a recipe."""
    lines = [title, f"Outcome: {'none' if outcome is None else outcome}"]
    lines += [f"Predictors: {named(predictors)}", *notes]
    lines += [f"{number}. {words}" for number, words in enumerate(steps, 1)]
    return "\n  ".join(lines)


def steps_frame(steps: Sequence[Step | PreparedStep], trained: bool) -> pl.DataFrame:
    """R's `tidy` of a whole recipe."""
    rows = [
        (number, "step", step.name.removeprefix("step_"), trained, step.skip, step.id)
        for number, step in enumerate(steps, 1)
    ]
    schema = {"number": int, "operation": str, "type": str, "trained": bool, "skip": bool}
    return pl.DataFrame(rows, schema=schema | {"id": str}, orient="row")


def step_position(ids: list[str], number: int | None, id: str | None) -> int | None:
    """The position of the step that `tidy` was asked for, if any."""
    if number is not None and id is not None:
        raise KnnframeError("Give `number` or `id`, not both.")
    if id is not None:
        return ids.index(one_of(id, "id", ids))
    if number is None:
        return None
    if whole_number(number, "number") > len(ids):
        raise KnnframeError(
            f"`number` is {number}, but the recipe has {counted(len(ids), 'step')}."
        )
    return int(number) - 1
