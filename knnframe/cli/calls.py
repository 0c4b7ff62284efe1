"""A call of the library that has been decided on: it can be made, or written out as Python."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from knnframe.core.placeholders import Tune
from knnframe.core.selectors import Selector

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Call(Generic[T]):
    """A function, and those of its arguments that are known before the analysis runs."""

    function: Callable[..., T]
    arguments: tuple[object, ...]
    keywords: Mapping[str, object]

    def run(self, *first: object) -> T:
        """Make the call, with `first` ahead of its own arguments."""
        return self.function(*first, *self.arguments, **self.keywords)

    def code(self, *first: str) -> str:
        """The call as Python. `first` is code already; all else enters only through `repr`."""
        keywords = [f"{name}={_literal(value)}" for name, value in self.keywords.items()]
        arguments = [*first, *map(_literal, self.arguments), *keywords]
        return f"{self.function.__name__}({', '.join(arguments)})"


def call(function: Callable[..., T], *arguments: object, **keywords: object) -> Call[T]:
    """Plan a call. Keywords that are None are left to their defaults."""
    given = {name: value for name, value in keywords.items() if value is not None}
    return Call(function, arguments, given)


def _literal(value: object) -> str:
    return f"kf.{value!r}" if isinstance(value, Selector | Tune) else repr(value)
