"""Judging each class against the rest, and averaging over the classes."""

from typing import NamedTuple

import numpy as np

from knnframe.core.arrays import Array, Floats

# Reasons that several metrics share. Each completes "... is undefined when".
NO_POSITIVES = "no row is truly of the positive class"
ONE_CLASS_ONLY = "the truth has no positive rows, or no negative ones"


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
