"""Metrics of predicted probabilities. Each is called as `Metric.__call__` describes."""

from functools import partial

import numpy as np

from knnframe.core.arrays import Floats, Ints
from knnframe.core.checks import flag
from knnframe.core.errors import warn
from knnframe.scoring.averages import NO_POSITIVES, ONE_CLASS_ONLY, class_average, class_weights
from knnframe.scoring.metric_kinds import built_in, probability_metric
from knnframe.scoring.ranking import column_blocks, misordered_pairs, thresholds

_of_probabilities = partial(built_in(probability_metric), "minimize", vectorized=True)
_of_ranks = partial(built_in(probability_metric), "maximize", vectorized=True, any_scores=True)

_MACROS = ("macro", "macro_weighted")


def _columns_to_rank(scores: Floats, event: int, estimator: str) -> tuple[Floats, Ints]:
    """The columns to rank, and their classes: the positive class's alone, or all of them."""
    if estimator == "binary":
        return scores[:, event : event + 1], np.array([event])
    return scores, np.arange(scores.shape[1])


@_of_ranks(averages=("hand_till", *_MACROS), undefined=ONE_CLASS_ONLY)
def roc_auc(truth: Ints, scores: Floats, event: int, estimator: str) -> Floats:
    """The area under the ROC curve: the probability that a positive row outscores a negative one.

    A tie counts half, and any scores will do in place of probabilities. With more than two classes
    it is Hand and Till's mean over all pairs of classes; `estimator="macro"` or `"macro_weighted"`
    sets each class against the rest instead.

    Examples:
        >>> data = pl.DataFrame({"y": [1, 1, 0, 0], ".pred_1": [1.0, 0.5, 0.5, 0.0]})
        >>> kf.roc_auc(data, "y").row(0)
        ('roc_auc', 'binary', 0.875)
    """
    sizes = np.bincount(truth, minlength=scores.shape[1])
    scores, positive = _columns_to_rank(scores, event, estimator)
    misordered = np.concatenate(
        [
            misordered_pairs(truth, scores[:, block], positive[block], len(sizes))
            for block in column_blocks(scores)
        ],
        axis=1,
    )
    if estimator == "hand_till":
        return _hand_till(misordered, sizes)
    pairs = sizes[positive] * (len(truth) - sizes[positive])
    areas = (pairs - misordered.sum(axis=-1)) / pairs
    return class_average(areas, class_weights(sizes[positive], estimator))


def _hand_till(misordered: Floats, sizes: Ints) -> Floats:
    pairs = np.outer(sizes, sizes)
    np.fill_diagonal(pairs, 0)
    if pairs.any() and not sizes.all():
        warn("roc_auc left out the classes that no row truly has, and compared the others.")
    areas = (pairs - misordered) / pairs
    return class_average(areas.reshape(len(areas), -1), (pairs > 0).ravel().astype(float))


def _precision_area(
    truth: Ints, scores: Floats, event: int, estimator: str, *, trapezoids: bool
) -> Floats:
    """Precision summed over the steps in recall, averaged over the ranked classes."""
    sizes = np.bincount(truth, minlength=scores.shape[1])
    scores, positive = _columns_to_rank(scores, event, estimator)
    sums = []
    for block in column_blocks(scores):
        curve = thresholds(truth, scores[:, block], positive[block])
        height = curve.positives / curve.rows
        if trapezoids:
            previous = np.ones(len(height))  # each curve starts from a precision of 1
            np.copyto(previous[:-1], height[1:], where=curve.line[1:] == curve.line[:-1])
            height = (height + previous) / 2
        sums.append(np.bincount(curve.line, curve.gained * height).reshape(len(scores), -1))
    areas = np.concatenate(sums, axis=1) / sizes[positive]
    return class_average(areas, class_weights(sizes[positive], estimator))


@_of_ranks(averages=_MACROS, rewards_a_constant=True, undefined=NO_POSITIVES)
def pr_auc(truth: Ints, scores: Floats, event: int, estimator: str) -> Floats:
    """The area under the precision-recall curve, with straight lines between its points."""
    return _precision_area(truth, scores, event, estimator, trapezoids=True)


@_of_ranks(averages=_MACROS, undefined=NO_POSITIVES)
def average_precision(truth: Ints, scores: Floats, event: int, estimator: str) -> Floats:
    """The mean, over the positive rows, of the precision when each one's score is the threshold."""
    return _precision_area(truth, scores, event, estimator, trapezoids=False)


@_of_probabilities()
def brier_class(truth: Ints, probabilities: Floats, event: int) -> Floats:
    """The Brier score: the mean squared error of the probabilities. 0 is perfect.

    With more than two classes it is half the sum over the classes, which keeps it from 0 to 1.

    Examples:
        >>> kf.brier_class(pl.DataFrame({"y": [1, 0], ".pred_1": [0.5, 0.0]}), "y").row(0)
        ('brier_class', 'binary', 0.125)
    """
    classes = probabilities.shape[1]
    scored = [event] if classes <= 2 else range(classes)
    errors = sum(((probabilities[:, at] - (truth == at)) ** 2).mean(axis=-1) for at in scored)
    return np.asarray(errors if classes <= 2 else errors / 2)


@_of_probabilities()
def mn_log_loss(truth: Ints, probabilities: Floats, sum: bool = False) -> Floats:
    """Mean log loss: minus the log of the probability given to the true class. 0 is perfect.

    Probabilities are kept 2**-52 away from 0 and 1, so a certain miss costs about 36.
    `sum=True` adds up the rows' losses instead.
    """
    rows = len(truth)
    cells = np.multiply(truth, rows, dtype=np.intp) + np.arange(rows)
    given = probabilities.reshape(len(probabilities), -1).take(cells, axis=1)
    tiny = np.finfo(float).eps
    loss = np.asarray(-np.log(given.clip(tiny, 1 - tiny)).mean(axis=-1))
    return loss * rows if flag(sum, "sum") else loss
