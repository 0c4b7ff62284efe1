"""What a step learns of a column: one number, or for an Array one for each element."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from knnframe.core.array_columns import element_names, elements
from knnframe.core.arrays import Floats
from knnframe.core.frames import is_array
from knnframe.recipes.columns import present

Statistic: TypeAlias = float | tuple[float, ...]


def as_statistic(series: pl.Series, values: Sequence[float]) -> Statistic:
    """A column's statistic, from the value for each of its `elements`."""
    return tuple(values) if is_array(series.dtype) else values[0]


def statistic_of(series: pl.Series, estimate: Callable[[Floats], float]) -> Statistic:
    """An estimate from the values that are present."""
    return as_statistic(series, [float(estimate(present(part))) for part in elements(series)])


def terms_and_values(statistics: Mapping[str, Statistic]) -> tuple[list[str], Floats]:
    """The statistics for `tidy`, where an Array has a row for each element."""
    terms = [
        term
        for name, value in statistics.items()
        for term in (element_names(name, len(value)) if isinstance(value, tuple) else [name])
    ]
    return terms, np.hstack([np.empty(0), *statistics.values()])
