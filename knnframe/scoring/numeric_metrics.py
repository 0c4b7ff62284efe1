"""Metrics of a regression. Each is called as `Metric.__call__` describes."""

from functools import partial

import numpy as np

from knnframe.core.arrays import Bools, Floats
from knnframe.scoring.metric_kinds import built_in, numeric_metric

_of_numbers = partial(built_in(numeric_metric), vectorized=True)


def _mean(values: Floats) -> Floats:
    return np.asarray(values.mean(axis=-1))


def _centered(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=-1, keepdims=True))


def _varies(values: Floats) -> Bools:
    """Whether the values differ by more than rounding: a mean of equal numbers can wobble."""
    low, high = values.min(axis=-1), values.max(axis=-1)
    return np.asarray(high - low > 16 * np.spacing(np.maximum(abs(low), abs(high))))


@_of_numbers("minimize", undefined="the errors are too large to square")
def rmse(truth: Floats, estimate: Floats) -> Floats:
    """Root mean squared error, in the outcome's units.

    Examples:
        >>> kf.rmse(pl.DataFrame({"y": [1.0, 5.0], ".pred": [3.0, 3.0]}), "y").row(0)
        ('rmse', 'standard', 2.0)
    """
    return np.sqrt(_mean((truth - estimate) ** 2))


@_of_numbers("minimize", undefined="the errors are too large to add up")
def mae(truth: Floats, estimate: Floats) -> Floats:
    """Mean absolute error, in the outcome's units."""
    return _mean(abs(truth - estimate))


@_of_numbers("minimize", undefined="a true value is 0, since it divides by the truth")
def mape(truth: Floats, estimate: Floats) -> Floats:
    """Mean absolute error as a percentage of the truth."""
    return 100 * _mean(abs((truth - estimate) / truth))


@_of_numbers("maximize", undefined="the predictions, or the true values, are all the same")
def rsq(truth: Floats, estimate: Floats) -> Floats:
    """R squared as the squared correlation of truth and prediction, from 0 to 1.

    It ignores bias and even the sign of the relation, so tune on `rmse`; see also `rsq_trad`.

    Examples:
        >>> data = pl.DataFrame({"y": [1.0, 2.0, 3.0], ".pred": [3.0, 2.0, 1.0]})
        >>> kf.metric_set(kf.rsq, kf.rsq_trad)(data, "y")[".estimate"].to_list()
        [1.0, -3.0]
    """
    y, predicted = _centered(truth), _centered(estimate)
    covariance = _mean(y * predicted)
    slopes = covariance / _mean(y**2), covariance / _mean(predicted**2)
    return np.where(_varies(truth) & _varies(estimate), np.minimum(np.multiply(*slopes), 1), np.nan)


@_of_numbers("maximize", undefined="the true values are all the same")
def rsq_trad(truth: Floats, estimate: Floats) -> Floats:
    """Traditional R squared: 1 - squared error / variance. Below 0 if the mean predicts better."""
    return np.where(_varies(truth), 1 - _mean((truth - estimate) ** 2) / truth.var(), np.nan)
