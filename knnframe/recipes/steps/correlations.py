"""Correlations between columns that may have gaps, for `step_corr`."""

import itertools
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.frames import floats
from knnframe.rcompat.sums import is_constant

CorrelationMethod: TypeAlias = Literal["pearson", "spearman"]


def correlations(columns: list[Floats], method: str) -> Floats:
    """Each pair's correlation, over the rows where both are present."""
    result = _complete_correlations(columns, method)
    present = [~np.isnan(values) for values in columns]
    has_gaps = [not rows.all() for rows in present]
    if any(has_gaps):
        for i, j in itertools.combinations_with_replacement(range(len(columns)), 2):
            if has_gaps[i] or has_gaps[j]:
                both = present[i] & present[j]
                pair = _complete_correlations([columns[i][both], columns[j][both]], method)
                result[i, j] = result[j, i] = pair[0, 1]
    return result


def _complete_correlations(columns: list[Floats], method: str) -> Floats:
    """Correlations of columns without gaps; NaN for a constant one."""
    if len(columns[0]) < 2:
        return np.full((len(columns), len(columns)), np.nan)
    if method == "spearman":
        columns = [floats(pl.Series(values).rank()) for values in columns]
    matrix = np.array(columns)
    for values in matrix:
        least, most = values.min(), values.max()
        values -= values.mean()
        values /= np.nan if is_constant(least, most - least) else most - least
    products = matrix @ matrix.T
    lengths = np.sqrt(products.diagonal())
    result: Floats = np.clip(products / lengths / lengths[:, None], -1, 1)
    return result
