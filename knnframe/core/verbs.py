"""Every verb is both a method and a function, and is written once."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError
from knnframe.core.hints import hint

F = TypeVar("F", bound=Callable[..., Any])


def verb(method: F, takes: str) -> F:
    """The function form of a method. `takes` describes its first argument, as in "a recipe"."""
    name = method.__name__

    @wraps(method)
    def call(subject: object = None, /, *args: Any, **kwargs: Any) -> Any:
        bound = getattr(subject, name, None)
        if bound is None or isinstance(subject, type):
            raise KnnframeError(
                f"kf.{name}() takes {takes} first, not {described(subject)}. "
                f"With one called x, write kf.{name}(x, ...) or x.{name}(...). "
                f"{'' if subject is None else hint(name, ())}".strip()
            )
        return bound(*args, **kwargs)

    call.__module__, call.__qualname__ = "knnframe", name  # where pickle will look for it
    return cast(F, call)


def as_method(name: str) -> Callable[..., Any]:
    """The method form of the public function `name`, for a class in an earlier folder."""

    def method(self: object, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(import_module("knnframe"), name)(self, *args, **kwargs)

    method.__name__ = name
    method.__doc__ = f"The same as `kf.{name}(self, ...)`."
    return method
