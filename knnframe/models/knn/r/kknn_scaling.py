"""What kknn makes of its predictors: indicators for text, and every column over its spread."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints, run_numbers
from knnframe.models.knn.r.r_search import RSearchSpace
from knnframe.models.predictors import refuse_no_predictors
from knnframe.rcompat.sums import is_constant, mean, mean_sd, variance
from knnframe.recipes.treatment_coding import TreatmentCoding

_FARTHEST = 1e300


@dataclass(frozen=True, eq=False)
class KknnScaling:
    """Turns predictors into the columns of kknn's `RSearchSpace`."""

    coding: TreatmentCoding
    divisors: Floats  # infinite for a constant predictor, which then adds nothing to a distance
    order: Ints

    def matrix(self, predictors: pl.DataFrame) -> Floats:
        """A finite (rows, columns) array."""
        with np.errstate(over="ignore"):
            scaled = np.concatenate(_by_predictor(self.coding, predictors)).T / self.divisors
        return np.clip(scaled[:, self.order], -_FARTHEST, _FARTHEST)


def learn_scaling(predictors: pl.DataFrame, power: float) -> tuple[KknnScaling, RSearchSpace]:
    """The scaling, and the training rows after it."""
    refuse_no_predictors(predictors)
    coding = TreatmentCoding.learn(predictors)
    blocks = _by_predictor(coding, predictors)
    widths = np.array([len(block) for block in blocks])
    sources = run_numbers(widths)
    divisors = np.array([_spread(block) for block in blocks])[sources]
    weights = 1 / widths[sources]
    columns = np.concatenate(blocks) / divisors[:, None]
    # R adds the widest column first. Most of these are 1 but for rounding, which sets the order.
    spreads = weights * [mean_sd(column)[1] for column in columns]
    order = np.argsort(-spreads, kind="stable")
    space = RSearchSpace(columns[order], weights[order], sources[order], len(coding.levels), power)
    return KknnScaling(coding, divisors, order), space


def _by_predictor(coding: TreatmentCoding, predictors: pl.DataFrame) -> list[Floats]:
    """Each predictor as (columns, rows): one column, or for text an indicator for every level."""
    columns = coding.matrix(predictors).T
    blocks, start = [], 0
    for levels in coding.levels.values():
        block = columns[start : start + (1 if levels is None else len(levels) - 1)]
        start += len(block)
        if levels is not None and levels.dtype != pl.Boolean:
            # The coding leaves out the first level, which kknn keeps.
            block = np.vstack([1 - block.sum(axis=0), block])
        blocks.append(block)
    return blocks


def _spread(columns: Floats) -> float:
    """A number's standard deviation, or the root of the mean variance of a text's indicators."""
    if len(columns) > 1:
        return math.sqrt(mean(np.array([variance(column) for column in columns]))) or math.inf
    centre, sd = mean_sd(columns[0])
    return math.inf if is_constant(centre, sd) else sd
