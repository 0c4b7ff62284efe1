"""Grids built from parameters: regular, random and space-filling."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import described, whole_number
from knnframe.core.errors import KnnframeError, counted, listed, suggestion
from knnframe.core.frames import with_plain_names
from knnframe.core.hints import explains_calls
from knnframe.core.limits import GRID_CANDIDATES
from knnframe.rcompat.stream import current_stream, seeded
from knnframe.tuning.parameters import Parameter

# R's design takes 1,000 determinants of a matrix with a row for each point.
_MOST_POINTS_AS_IN_R = 200
_PROPOSALS = 999
_CORRELATION_RANGE = 0.5


@explains_calls
def grid_regular(
    *parameters: Parameter,
    levels: int | Sequence[int] | Mapping[str, int] = 3,
    **named: Parameter,
) -> pl.DataFrame:
    """Every combination of `levels` evenly spaced values of each parameter.

    `levels` is one number, or one for each parameter (a list, or a dict by name). A parameter
    passed by keyword takes that name as its column. As in R, whole numbers round down, and
    `weight_func()` gives its first `levels` kernels.

    Examples:
        >>> kf.grid_regular(kf.neighbors((1, 50)), levels=5)["neighbors"].to_list()
        [1, 13, 25, 37, 50]
        >>> kf.grid_regular(k=kf.neighbors(), power=kf.dist_power(), levels=[5, 2]).shape
        (10, 2)
    """
    chosen = _checked_parameters(parameters, named)
    counts = _levels_of_each(levels, [parameter.id for parameter in chosen])
    GRID_CANDIDATES.check(max(counts), "`levels`", "Lower it.")
    return crossed(
        [pl.Series(p.id, p.evenly(count)) for p, count in zip(chosen, counts, strict=True)]
    )


@explains_calls
def grid_random(
    *parameters: Parameter, size: int = 5, seed: int | None = None, **named: Parameter
) -> pl.DataFrame:
    """`size` random combinations of the parameters' values, less any duplicates, as in R.

    A parameter passed by keyword takes that name as its column.

    Examples:
        >>> kf.grid_random(kf.neighbors(), size=5, seed=123)["neighbors"].to_list()
        [3, 10, 2, 6]
    """
    chosen, size = _checked_parameters(parameters, named), whole_number(size, "size")
    GRID_CANDIDATES.check(size, "`size`", "Lower it.")
    with seeded(seed):
        return distinct_rows([pl.Series(p.id, p.at_random(size)) for p in chosen])


def space_filling(parameters: Sequence[Parameter], size: int) -> pl.DataFrame:
    """Up to `size` well-spread combinations. For one parameter, they are R's random ones."""
    GRID_CANDIDATES.check(size, "`grid`", "Lower it.")
    if len(parameters) > 1 or size > _MOST_POINTS_AS_IN_R:
        quantiles = _even_hypercube(size, len(parameters))
    elif size == 1:
        return grid_random(*parameters, size=1)
    else:
        quantiles = [_maximum_entropy(size)]
    return distinct_rows(
        [pl.Series(p.id, p.at(s)) for p, s in zip(parameters, quantiles, strict=True)]
    )


def crossed(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Every combination of the columns' values. The first varies fastest."""
    total = math.prod(map(len, columns))
    GRID_CANDIDATES.check(total, "The grid", "Try fewer values, or use kf.grid_random().")
    rows, spread = np.arange(total), []
    for column in columns:
        rows, positions = np.divmod(rows, len(column))
        spread.append(column[positions])
    return pl.DataFrame(spread)


def distinct_rows(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """A frame of the columns, with each row where it first appears."""
    kept = with_plain_names(columns).unique(keep="first", maintain_order=True)
    return pl.DataFrame([new.alias(old.name) for new, old in zip(kept, columns, strict=True)])


def _checked_parameters(
    parameters: Sequence[object], named: Mapping[str, object]
) -> list[Parameter]:
    chosen = [_parameter(value, "Each argument") for value in parameters]
    chosen += [replace(_parameter(value, f"`{name}`"), id=name) for name, value in named.items()]
    ids = [parameter.id for parameter in chosen]
    if not chosen:
        raise KnnframeError("A grid needs a parameter, such as kf.neighbors((1, 20)).")
    if len(set(ids)) < len(ids):
        raise KnnframeError(
            f"The grid's columns would be {listed(ids)}. Name them apart, as in k=kf.neighbors()."
        )
    return chosen


def _parameter(value: object, subject: str) -> Parameter:
    if isinstance(value, Parameter):
        return value
    raise KnnframeError(
        f"{subject} must be a parameter such as kf.neighbors((1, 20)), not {described(value)}. "
        "The count goes by keyword: levels= in grid_regular(), and size= in grid_random()."
    )


def _levels_of_each(levels: object, ids: list[str]) -> list[int]:
    if isinstance(levels, Mapping):
        for name in levels:
            if name not in ids:
                raise KnnframeError(
                    f"`levels` names no parameter {name!r}. {suggestion(name, ids)}"
                )
        counts = [levels[name] for name in ids if name in levels]
    else:
        counts = list(levels) if isinstance(levels, list | tuple) else [levels] * len(ids)
    if len(counts) != len(ids):
        raise KnnframeError(
            f"`levels` has {counted(len(counts), 'number')}. Give a single number, or one for "
            f"each of {listed(ids)}."
        )
    return [whole_number(count, "levels") for count in counts]


def _maximum_entropy(size: int) -> Floats:
    """A maximum-entropy design on 0 to 1: a random move is kept unless it lowers the entropy."""
    stream = current_stream()
    stream.seed(stream.index(100_000) + 1)  # R re-seeds here, and never restores the stream
    points = stream.uniforms(size)
    correlations = _correlations(points[:, None] - points, np.zeros((size, size)))
    entropy = np.linalg.det(correlations)
    for which, target in stream.uniforms(2 * _PROPOSALS).reshape(-1, 2):
        moved, proposal, point = points.copy(), correlations.copy(), int(size * which)
        moved[point] = target
        # As in R, a pair that moves out of range keeps its old correlation.
        proposal[point] = proposal[:, point] = _correlations(moved - target, correlations[point])
        if (proposed_entropy := np.linalg.det(proposal)) >= entropy:
            points, correlations, entropy = moved, proposal, proposed_entropy
    return points


def _correlations(lags: Floats, out_of_range: Floats) -> Floats:
    """The spherical correlation model: from 1 at no lag to 0 at its range."""
    scaled = np.abs(lags) / _CORRELATION_RANGE
    return np.where(scaled > 1, out_of_range, 1 - (1.5 * scaled - 0.5 * scaled**3))


def _even_hypercube(size: int, dimensions: int) -> list[Floats]:
    """A Latin hypercube: each dimension takes the same evenly spaced quantiles, in its own order.

    The orders come from multiples of irrational steps (powers of the generalised golden ratio),
    which keep points apart.
    """
    ratio = 2.0
    for _ in range(60):
        ratio = (1 + ratio) ** (1 / max(dimensions, 2))
    quantiles = (np.arange(size) + 0.5) / size
    orders = [(0.5 + np.arange(size) / ratio**power) % 1 for power in range(1, dimensions)]
    return [quantiles, *(quantiles[order.argsort().argsort()] for order in orders)]
