"""Folds of one row each, as in leave-one-out. One row has no recall or AUC, and its RMSE is its
absolute error, so the held-out predictions are scored together."""

from collections.abc import Iterable, Sequence

import numpy as np

from knnframe.core.arrays import Ints
from knnframe.core.errors import collected_warnings
from knnframe.models.predictions import Predictions
from knnframe.resampling.split import Resamples
from knnframe.tuning.fold_work import FoldPlan, FoldResult, ModelAnswers


def has_one_row_folds(resamples: Resamples) -> bool:
    """Whether there are several folds, and each holds out a single row, or is an empty window."""
    return len(resamples) > 1 and max(held_out for _, held_out in resamples.sizes) == 1


def pooled(plan: FoldPlan, resamples: Resamples, folds: Sequence[FoldResult]) -> FoldResult:
    """The unscored folds as one, whose rows are in the order of the resamples."""
    predictions = Predictions.side_by_side([f.predictions for f in folds if f.predictions])
    models = [same for group in plan.candidates.groups for same in group.positions]
    answers = [ModelAnswers(models, predictions)]
    return scored_together(plan, resamples, resamples.testing_rows, answers)


def scored_together(
    plan: FoldPlan, resamples: Resamples, rows: Ints, answers: Iterable[ModelAnswers]
) -> FoldResult:
    """The one result of answers for `rows`, which are all the `testing_rows`."""
    with collected_warnings() as warnings:
        scores, kept = plan.score(answers, rows)
    # One constant for all rows. A mean that leaves out each row in turn falls whenever that row
    # is high, which would give the null model an R squared of 1 and an AUC of 0.
    null_scores = plan.scorer.null_scores(_trained_on(resamples), rows)
    return FoldResult(scores, null_scores, kept, tuple(warnings))


def _trained_on(resamples: Resamples) -> Ints:
    is_used = np.zeros(resamples.data.height, bool)
    for split in resamples:
        is_used[split.training_rows] = True
        if is_used.all():
            break
    return np.flatnonzero(is_used)
