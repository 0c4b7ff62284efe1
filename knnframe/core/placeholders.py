"""`tune()`: an argument of a spec or a step that a grid fills in later."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import partial
from typing import Any

from knnframe.core.checks import instance
from knnframe.core.errors import KnnframeError
from knnframe.core.hints import explains_calls


@dataclass(frozen=True)
class Tune:
    """The mark that `tune()` leaves in place of a value."""

    id: str = ""

    def __repr__(self) -> str:
        return f"tune({self.id!r})" if self.id else "tune()"


@dataclass(frozen=True)
class TuningRange:
    """What to try for an argument when the user lists no values."""

    usual: Sequence[object]  # with no grid at all
    ends: tuple[float, float] | None = None  # R's range, for a grid of a given size
    names: tuple[str, ...] = ()  # in place of `ends`, for an argument that takes a name
    whole_from: int | None = None  # the least valid value, if only whole numbers are valid
    counts_rows: bool = False  # and so cannot exceed the training rows


@dataclass(frozen=True)
class Tunable:
    """One marked argument: its column in a grid, its own name, and the spec or step it is in."""

    id: str
    argument: str
    owner: str
    range: TuningRange | None = None
    tells_int_from_float: bool = False  # 1 is not 1.0, as for scikit-learn's `max_features`


@explains_calls
def tune(id: str = "") -> Tune:
    """Mark an argument for `tune_grid` to fill. `id` names its column in the grid.

    Examples:
        >>> kf.tune("k")
        tune('k')
    """
    return Tune(instance(id, "id", str, 'a name such as "k" (the values go in the grid)'))


def argument(
    check: Callable[..., object],
    optional: bool = False,
    tuning: TuningRange | None = None,
    default: object = MISSING,
    **bounds: object,
) -> Any:
    """A field of a step or spec that holds `tune()` or a value that passes `check`."""
    metadata = {"check": partial(check, **bounds), "optional": optional, "tuning": tuning}
    return field(default=default, metadata=metadata)


def check_arguments(holder: Any) -> None:
    """Check each `argument` field of a frozen dataclass, and store it as a plain Python value."""
    for item in fields(holder):
        value = getattr(holder, item.name)
        is_unset = isinstance(value, Tune) or (value is None and item.metadata.get("optional"))
        if "check" in item.metadata and not is_unset:
            object.__setattr__(holder, item.name, item.metadata["check"](value, item.name))


def tunables(
    arguments: Mapping[str, object], owner: str, holder: Any = None
) -> tuple[Tunable, ...]:
    """The marked ones among `arguments`, with the ranges that the fields of `holder` declare."""
    ranges = {item.name: item.metadata.get("tuning") for item in fields(holder)} if holder else {}
    return tuple(
        Tunable(value.id or name, name, owner, ranges.get(name))
        for name, value in arguments.items()
        if isinstance(value, Tune)
    )


def chosen(marked: tuple[Tunable, ...], values: Mapping[str, Any]) -> dict[str, Any]:
    """Argument names and their values, from a grid's row."""
    return {item.argument: values[item.id] for item in marked if item.id in values}


def refuse_unfilled(marked: tuple[Tunable, ...]) -> None:
    """Stop a fit while an argument still waits for its value."""
    if marked:
        raise KnnframeError(
            f"`{marked[0].argument}` of {marked[0].owner} is still tune(). Give it a value, or "
            "run tune_grid() and then finalize_workflow(results.select_best(metric))."
        )
