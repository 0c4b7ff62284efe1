"""`tune()`: an argument of a spec or a step that a grid fills in later."""

from collections.abc import Mapping
from dataclasses import dataclass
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
class Tunable:
    """One marked argument: its column in a grid, its own name, and the spec or step it is in."""

    id: str
    argument: str
    owner: str


@explains_calls
def tune(id: str = "") -> Tune:
    """Mark an argument for `tune_grid` to fill. `id` names its column in the grid.

    >>> kf.tune("k")
    tune('k')
    """
    return Tune(instance(id, "id", str, 'a name such as "k" (the values go in the grid)'))


def tunables(arguments: Mapping[str, Any], owner: str) -> tuple[Tunable, ...]:
    """The marked ones among `arguments`, in their order."""
    return tuple(
        Tunable(value.id or name, name, owner)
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
