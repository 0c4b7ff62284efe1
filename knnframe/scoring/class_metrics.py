"""Metrics of predicted classes. Each is called as `Metric.__call__` describes."""

from dataclasses import replace
from functools import partial

import numpy as np

from knnframe.core.arrays import Floats
from knnframe.core.checks import number, one_of
from knnframe.scoring.metric import Weighting
from knnframe.scoring.metric_kinds import (
    NO_POSITIVES,
    ONE_CLASS_ONLY,
    Counts,
    built_in,
    class_metric,
)

_of_counts = partial(built_in(class_metric), vectorized=True)
_of_table = partial(built_in(class_metric), vectorized=True, whole_table=True)

_NONE_PREDICTED = "no row is predicted to be of the positive class"


def _total(table: Floats) -> Floats:
    return np.asarray(table.sum(axis=(-2, -1)))


def _correct(table: Floats) -> Floats:
    return np.asarray(table.trace(axis1=-2, axis2=-1))


@_of_table("maximize")
def accuracy(table: Floats) -> Floats:
    """The share of rows whose class is predicted rightly.

    Examples:
        >>> data = pl.DataFrame({"y": ["a", "a", "b", "b"], ".pred_class": ["a", "b", "b", "b"]})
        >>> kf.accuracy(data, "y").row(0)
        ('accuracy', 'binary', 0.75)
    """
    return _correct(table) / _total(table)


@_of_table("minimize")
def error_rate(table: Floats) -> Floats:
    """The share of rows whose class is predicted wrongly: 1 - accuracy."""
    return (_total(table) - _correct(table)) / _total(table)


@partial(replace, two_classes_only=True)
@_of_table("minimize")
def error_cost(
    table: Floats, event: int, false_negative: float = 1, false_positive: float = 1
) -> Floats:
    """The mean cost of the mistakes, for each row. It is for two classes.

    `false_negative` is the cost of missing a positive row, and `false_positive` that of a false
    alarm. To tune on it, fix them: `kf.metric_tweak("cost", kf.error_cost, false_negative=5)`.

    Examples:
        >>> data = pl.DataFrame({"y": [1, 1, 0, 0], ".pred_class": [1, 0, 1, 0]})
        >>> kf.error_cost(data, "y", false_negative=5, false_positive=1).row(0)
        ('error_cost', 'binary', 1.5)
    """
    counts = Counts.of(table)
    misses = number(false_negative, "false_negative", 0) * counts.fn[..., event]
    false_alarms = number(false_positive, "false_positive", 0) * counts.fp[..., event]
    return (misses + false_alarms) / _total(table)


@_of_table("maximize", undefined="the truth and the predictions are all one class")
def kap(table: Floats, weighting: Weighting = "none") -> Floats:
    """Cohen's kappa: accuracy rescaled so that agreeing by chance scores 0 and always scores 1.

    `weighting="linear"` or `"quadratic"` charges more for a miss by more levels.
    """
    powers = {"none": 0, "linear": 1, "quadratic": 2}
    positions = np.arange(table.shape[-1])
    gap = abs(positions - positions[:, None])
    cost = (gap > 0) * gap ** powers[one_of(weighting, "weighting", powers)]
    by_chance = _total(cost * table.sum(axis=-1)[..., None] * table.sum(axis=-2)[..., None, :])
    return (by_chance - _total(cost * table) * _total(table)) / by_chance


@_of_table("maximize", undefined="the truth or the predictions are all one class")
def mcc(table: Floats) -> Floats:
    """Matthews' correlation between the true and the predicted classes, from -1 to 1."""
    rows, predicted, true = _total(table), table.sum(axis=-1), table.sum(axis=-2)
    covariance = _correct(table) * rows - (predicted * true).sum(axis=-1)
    spreads = (rows**2 - (predicted**2).sum(axis=-1)) * (rows**2 - (true**2).sum(axis=-1))
    return np.asarray(covariance / np.sqrt(spreads))


@_of_counts("maximize", rewards_a_constant=True, undefined=_NONE_PREDICTED)
def precision(counts: Counts) -> Floats:
    """Of the rows predicted positive, the share that are: TP / (TP + FP).

    Examples:
        >>> data = pl.DataFrame({"y": ["a", "b", "b"], ".pred_class": ["b", "b", "a"]})
        >>> kf.precision(data, "y", event="b").row(0)
        ('precision', 'binary', 0.5)
    """
    return counts.tp / (counts.tp + counts.fp)


@_of_counts("maximize", rewards_a_constant=True, undefined=NO_POSITIVES)
def recall(counts: Counts) -> Floats:
    """Of the positive rows, the share that are found: TP / (TP + FN). Also called sensitivity."""
    return counts.tp / (counts.tp + counts.fn)


@_of_counts(
    "maximize", rewards_a_constant=True, undefined="every row is truly of the positive class"
)
def spec(counts: Counts) -> Floats:
    """Specificity: of the negative rows, the share predicted negative, TN / (TN + FP)."""
    return counts.tn / (counts.tn + counts.fp)


sens = replace(recall, name="sens")
sensitivity = replace(recall, name="sensitivity")
specificity = replace(spec, name="specificity")


@_of_counts("maximize", rewards_a_constant=True, undefined=f"{_NONE_PREDICTED}, or none truly is")
def f_meas(counts: Counts, beta: float = 1) -> Floats:
    """The F score: the harmonic mean of precision and recall.

    `beta` is how many times more recall matters than precision; 1 gives F1.

    Examples:
        >>> data = pl.DataFrame({"y": [1, 1, 0], ".pred_class": [1, 0, 0]})
        >>> round(kf.f_meas(data, "y", beta=2)[".estimate"].item(), 3)
        0.556
    """
    weight = np.square(number(beta, "beta", 0))
    tp, fp, fn, _ = counts
    score = (1 + weight) * tp / ((1 + weight) * tp + weight * fn + fp)
    return np.where((tp + fp > 0) & (tp + fn > 0), score, np.nan)


def _predictive_value(counts: Counts, prevalence: float | None) -> Floats:
    tp, fp, fn, tn = counts
    if prevalence is None:
        return np.where((tp + fn > 0) & (fp + tn > 0), tp / (tp + fp), np.nan)
    found = prevalence * tp / (tp + fn)
    return found / (found + (1 - prevalence) * fp / (fp + tn))


@_of_counts(
    "maximize",
    rewards_a_constant=True,
    skips_undefined=False,
    undefined=f"{_NONE_PREDICTED}, or {ONE_CLASS_ONLY}",
)
def ppv(counts: Counts, prevalence: float | None = None) -> Floats:
    """Positive predictive value: the probability that a row predicted positive is positive.

    `prevalence` is the share of positives to assume, by default that in the data.
    """
    assumed = None if prevalence is None else number(prevalence, "prevalence", 0, 1)
    return _predictive_value(counts, assumed)


@_of_counts(
    "maximize",
    rewards_a_constant=True,
    skips_undefined=False,
    undefined=f"no row is predicted negative, or {ONE_CLASS_ONLY}",
)
def npv(counts: Counts, prevalence: float | None = None) -> Floats:
    """Negative predictive value: the probability that a row predicted negative is negative.

    `prevalence` is the share of positives to assume, by default that in the data.
    """
    assumed = None if prevalence is None else 1 - number(prevalence, "prevalence", 0, 1)
    return _predictive_value(Counts(counts.tn, counts.fn, counts.fp, counts.tp), assumed)


@_of_counts("maximize", undefined=ONE_CLASS_ONLY)
def j_index(counts: Counts) -> Floats:
    """Youden's J: sensitivity + specificity - 1."""
    tp, fp, fn, tn = counts
    return (tp * tn - fp * fn) / ((tp + fn) * (tn + fp))


@_of_counts("maximize", skips_undefined=False, undefined=ONE_CLASS_ONLY)
def bal_accuracy(counts: Counts) -> Floats:
    """Balanced accuracy: the mean of sensitivity and specificity."""
    tp, fp, fn, tn = counts
    return (tp * (tn + fp) + tn * (tp + fn)) / (2 * (tp + fn) * (tn + fp))


@_of_counts("maximize", rewards_a_constant=True)
def detection_prevalence(counts: Counts) -> Floats:
    """The share of rows that are predicted positive."""
    tp, fp, fn, tn = counts
    return (tp + fp) / (tp + fp + fn + tn)
