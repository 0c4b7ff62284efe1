"""Every verb is both a method and a function. The method holds the logic and the docstring.

A verb of one class takes `function_form`. One that several classes have is written out, with a
Protocol or overloads for its first argument, under `takes_first`.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError
from knnframe.core.hints import explains_calls, hint

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")


def function_form(
    method: Callable[Concatenate[S, P], R], first: str, takes: str
) -> Callable[Concatenate[S, P], R]:
    """`method` as a function whose first argument is called `first` and described by `takes`."""

    @wraps(method)
    def call_method(subject: object = None, /, *args: Any, **kwargs: Any) -> Any:
        subject = kwargs.pop(first, None) if subject is None else subject
        _require_method(subject, method.__name__, takes)
        return getattr(subject, method.__name__)(*args, **kwargs)

    signature = inspect.signature(method)
    _, *others = signature.parameters.values()
    subject = inspect.Parameter(first, inspect.Parameter.POSITIONAL_ONLY)
    vars(call_method)["__signature__"] = signature.replace(parameters=[subject, *others])
    call_method.__module__, call_method.__qualname__ = "knnframe", method.__name__  # for pickle
    return call_method


def takes_first(takes: str) -> Callable[[F], F]:
    """Mark a written-out function form, whose first argument must have the method of its name."""

    def decorate(function: F) -> F:
        explained = explains_calls(function)

        @wraps(function)
        def call_method(subject: object = None, /, *args: Any, **kwargs: Any) -> Any:
            _require_method(subject, function.__name__, takes)
            return explained(subject, *args, **kwargs)

        return cast(F, call_method)

    return decorate


def _require_method(subject: object, name: str, takes: str) -> None:
    if not hasattr(type(subject), name):
        raise KnnframeError(
            f"kf.{name}() takes {takes} first, not {described(subject)}. "
            f"With one called x, write kf.{name}(x, ...) or x.{name}(...). "
            f"{'' if subject is None else hint(name, ())}".strip()
        )
