"""Judging each class against the rest, and averaging over classes and over rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from knnframe.core.arrays import Array, Floats, blocks

# Reasons that several metrics share. Each completes "... is undefined when".
NO_POSITIVES = "no row is truly of the positive class"
ONE_CLASS_ONLY = "the truth has no positive rows, or no negative ones"

_ROWS_AT_ONCE = 2**15


class Counts(NamedTuple):
    """True and false positives and negatives, of one class against the rest."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of(cls, tables: Floats) -> "Counts":
        """Every class's counts, shaped (..., classes), from (..., predicted, true) tables."""
        tp = tables.diagonal(axis1=-2, axis2=-1)
        predicted, true = tables.sum(axis=-1), tables.sum(axis=-2)
        fp = predicted - tp
        return cls(tp, fp, true - tp, true.sum(axis=-1, keepdims=True) - true - fp)


def class_weights(sizes: Array, estimator: str) -> Floats:
    """What each class counts for in an average: its number of rows, or the same for all."""
    return sizes.astype(float) if estimator == "macro_weighted" else np.ones(sizes.shape)


def class_average(values: Floats, weights: Floats) -> Floats:
    """The weighted mean along the last axis. A class with no weight may be undefined."""
    terms = np.ascontiguousarray(np.where(weights > 0, values * weights, 0))
    return np.asarray(terms.sum(axis=-1) / weights.sum(axis=-1))


def row_mean(term: Callable[..., Floats], *arrays: Array) -> Floats:
    """The mean of `term(*arrays)` along the last axis, in pieces that stay in cache."""
    rows = arrays[0].shape[-1]
    total = sum(
        term(*(array[..., piece] for array in arrays)).sum(axis=-1)
        for piece in blocks(rows, _ROWS_AT_ONCE)
    )
    return np.asarray(total / rows)
