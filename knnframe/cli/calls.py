"""A call of the library that has been decided on: it can be made, or written out as Python."""

from collections.abc import Callable
from typing import Generic, TypeVar

from knnframe.core.placeholders import Tune
from knnframe.core.selectors import Selector
from knnframe.scoring.metric import Metric

T = TypeVar("T", covariant=True)


class Call(Generic[T]):
    """A function, and the arguments that are known by now. A keyword of None takes its default."""

    def __init__(self, function: Callable[..., T], /, *arguments: object, **keywords: object):
        self.function, self.arguments = function, arguments
        self.keywords = {name: value for name, value in keywords.items() if value is not None}

    def run(self, *first: object) -> T:
        """Make the call, with `first` ahead of its own arguments, which may be calls too."""
        arguments = (part.run() if isinstance(part, Call) else part for part in self.arguments)
        return self.function(*first, *arguments, **self.keywords)

    def code(self, *first: str) -> str:
        """The call as Python. `first` is code already; all else enters only through `repr`."""
        keywords = [f"{name}={_literal(value)}" for name, value in self.keywords.items()]
        arguments = [*first, *map(_literal, self.arguments), *keywords]
        return f"{self.function.__name__}({', '.join(arguments)})"


def _literal(value: object) -> str:
    if isinstance(value, Call | Metric):
        return f"kf.{value.code() if isinstance(value, Call) else value.name}"
    return f"kf.{value!r}" if isinstance(value, Selector | Tune) else repr(value)
