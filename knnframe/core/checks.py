"""Checks of users' arguments. Each returns the value as a plain Python type."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import SupportsInt, TypeVar, cast

from knnframe.core.errors import Argument, KnnframeError, suggestion

T = TypeVar("T")


def one_of(value: object, argument: str, options: Collection[T]) -> T:
    """The option that `value` names."""
    for option in options:
        if isinstance(value, type(option)) and value == option:
            return option
    raise KnnframeError(Argument(argument), f" cannot be {value!r}. {suggestion(value, options)}")


def whole_number(value: object, argument: str, minimum: int = 1) -> int:
    """An integer from `minimum` up. 5.0 passes, as R users type it; True does not."""
    if isinstance(value, Real) and not isinstance(value, bool):
        is_whole = isinstance(value, Integral) or float(value).is_integer()
        if is_whole and not value < minimum:
            return int(cast(SupportsInt, value))
    raise KnnframeError(
        Argument(argument), f" must be a whole number from {minimum} up, not {_as_typed(value)}."
    )


def number(
    value: object,
    argument: str,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    inclusive: bool = True,
) -> float:
    """A finite number between `low` and `high`."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        result = float(value)
        if (low <= result <= high) if inclusive else (low < result < high):
            return result
    bounds = [
        f" {word} {bound:g}"
        for word, bound in (
            ("at least" if inclusive else "above", low),
            ("at most" if inclusive else "below", high),
        )
        if math.isfinite(bound)
    ]
    raise KnnframeError(
        Argument(argument), f" must be a number{' and'.join(bounds)}, not {_as_typed(value)}."
    )


def proportion(value: object, argument: str) -> float:
    """A number above 0 and below 1."""
    return number(value, argument, 0, 1, inclusive=False)


def one_or_several(value: object) -> Iterable[object]:
    """The values of an argument that takes one or several. Text is one value."""
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def flag(value: object, argument: str) -> bool:
    """True or False, and nothing that merely looks true, such as "FALSE"."""
    if isinstance(value, bool):
        return value
    raise KnnframeError(Argument(argument), f" must be True or False, not {value!r}.")


def instance(value: object, argument: str, kind: type[T], wanted: str) -> T:
    """An object of class `kind`; `wanted` describes one, as in "a recipe from kf.recipe()"."""
    if isinstance(value, kind):
        return value
    raise KnnframeError(Argument(argument), f" must be {wanted}, not {described(value)}.")


def _as_typed(value: object) -> str:
    """A short value as it was typed, and anything else by its kind."""
    text = repr(value)
    return described(value) if callable(value) or "\n" in text or len(text) > 60 else text


def described(value: object) -> str:
    """What a wrongly passed value is, for a message."""
    name = getattr(value, "__name__", "")
    if name and callable(value):
        return f"the function {name} itself (call it: {name}(...))"
    if value is None or isinstance(value, str | Real):
        return repr(value)
    return f"a value of type {type(value).__name__}"
