"""R's `sample`, `runif` and `rnorm`."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, TypeVar, overload

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.checks import described, flag, number, whole_number
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.hints import explains_calls
from knnframe.core.limits import RANDOM_NUMBERS
from knnframe.rcompat.stream import current_stream, seeded
from knnframe.rcompat.weighted_draws import weighted_draw

T = TypeVar("T")
Vector = TypeVar("Vector", Array, pl.Series)
Weights = Iterable[float] | None

_LARGEST_POPULATION = 4_500_000_000_000_000  # as in R


@overload
def sample(
    x: int,
    size: int | None = None,
    replace: bool = False,
    prob: Weights = None,
    *,
    seed: int | None = None,
) -> Ints: ...
@overload
def sample(
    x: Vector,
    size: int | None = None,
    replace: bool = False,
    prob: Weights = None,
    *,
    seed: int | None = None,
) -> Vector: ...
@overload
def sample(
    x: Sequence[T],
    size: int | None = None,
    replace: bool = False,
    prob: Weights = None,
    *,
    seed: int | None = None,
) -> list[T]: ...
@explains_calls
def sample(
    x: int | Array | pl.Series | Sequence[Any],
    size: int | None = None,
    replace: bool = False,
    prob: Weights = None,
    *,
    seed: int | None = None,
) -> Array | pl.Series | list[Any]:
    """Draw `size` items at random, as R's `sample` does. With no `size`, shuffle them all.

    Args:
        x: A list, array or Series gives its elements. A number stands for the row numbers 0 to
            x - 1, so the result is R's minus one.
        size: How many items to draw.
        replace: Whether an item may come up again.
        prob: A weight for each item.
        seed: Draw as just after `set_seed(seed)`, and leave the shared stream alone.

    Examples:
        >>> kf.sample(333, 4, seed=123)
        array([178,  13, 194, 305])
        >>> kf.sample(["a", "b", "c"], seed=123)
        ['c', 'a', 'b']
    """
    n = _population(x)
    size = _count(n if size is None else size, "size")
    replace = flag(replace, "replace")
    if size > n and not (replace and n):
        remedy = "Lower `size`, or pass replace=True." if n else "`x` is empty."
        raise KnnframeError(f"Cannot draw {size:,} of {counted(n, 'item')}. {remedy}")
    with seeded(seed):
        stream = current_stream()
        if prob is not None:
            drawn = weighted_draw(stream, _weights(prob, n, 1 if replace else size), size, replace)
        else:
            drawn = stream.indices(n, size) if replace else stream.draw(n, size)
    if isinstance(x, np.ndarray | pl.Series):
        return x[drawn]
    return [x[position] for position in drawn.tolist()] if isinstance(x, Sequence) else drawn


@explains_calls
def runif(n: int, min: float = 0, max: float = 1, *, seed: int | None = None) -> Floats:
    """`n` numbers spread uniformly between `min` and `max`, as from R's `runif`.

    Examples:
        >>> kf.runif(2, seed=123)
        array([0.28757752, 0.78830514])
    """
    n, low = _count(n, "n"), number(min, "min")
    width = number(max, "max", low) - low
    with seeded(seed):
        # R draws nothing when there is only one possible value.
        return low + width * (current_stream().uniforms(n) if width else np.zeros(n))


@explains_calls
def rnorm(n: int, mean: float = 0, sd: float = 1, *, seed: int | None = None) -> Floats:
    """`n` normal numbers with this `mean` and `sd`, as from R's `rnorm`.

    Examples:
        >>> kf.rnorm(2, seed=123)
        array([-0.56047565, -0.23017749])
    """
    n, mean, sd = _count(n, "n"), number(mean, "mean"), number(sd, "sd", 0)
    with seeded(seed):
        return mean + sd * (current_stream().normals(n) if sd else np.zeros(n))


def _count(value: object, argument: str) -> int:
    count = whole_number(value, argument, 0)
    RANDOM_NUMBERS.check(count, f"`{argument}`", "Draw fewer.")
    return count


def _population(x: object) -> int:
    """How many items there are to draw from."""
    if isinstance(x, Real):
        n = whole_number(x, "x", 0)
        number(n, "x", 0, _LARGEST_POPULATION)
        return n
    if isinstance(x, Sequence | pl.Series) and not isinstance(x, str):
        return len(x)
    if isinstance(x, np.ndarray) and x.ndim:
        return len(x)
    raise KnnframeError(
        f"`x` must be a number of items, a list, an array or a Series, not {described(x)}. "
        "For rows of a frame, write data[kf.sample(data.height, size)]."
    )


def _weights(prob: Any, n: int, fewest_positive: int) -> Floats:
    try:
        weights = np.array(prob, np.float64)
    except (TypeError, ValueError):
        weights = np.array(np.nan)
    if weights.shape != (n,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise KnnframeError(
            f"`prob` must hold {counted(n, 'number')}, one for each item, "
            "none of them negative, infinite or missing."
        )
    positive = int(np.count_nonzero(weights))
    if positive < max(fewest_positive, 1):
        raise KnnframeError(
            f"`prob` gives only {counted(positive, 'item')} a weight above 0, too few to draw "
            "from. Give more items a weight, or lower `size`."
        )
    # Scaling by a power of two changes no share, and keeps the total finite.
    scaled: Floats = np.ldexp(weights, -np.frexp(weights.max())[1])
    return scaled
