"""How K trades one kind of error for another: `error_curve` and `bias_variance`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Self

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.checks import proportion, whole_number
from knnframe.core.errors import KnnframeError, warn_once
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.limits import PREDICTIONS_HELD
from knnframe.core.progress import progress
from knnframe.inspection.by_k import NeighborCounts, estimates_by_k, knn_pipeline, neighbor_counts
from knnframe.models.spec import check_rows
from knnframe.pipeline.fitted_pipeline import fit_as
from knnframe.pipeline.pipeline import Pipeline
from knnframe.rcompat.stream import current_stream, private_stream, seeded
from knnframe.resampling.assembly import repetitions
from knnframe.resampling.split import Split, ValidationSplit, other_rows
from knnframe.scoring.chart_frame import ChartFrame
from knnframe.workflows.fitted import FittedWorkflow
from knnframe.workflows.last_fit import as_split
from knnframe.workflows.workflow import Workflow


@dataclass(frozen=True, eq=False)
class SplitPredictions:
    """One fit to a split's training rows, and each K's predictions for both sets of rows."""

    fitted: FittedWorkflow
    counts: list[int]
    truth: list[Array]  # of the training rows, then of the test rows
    predicted: list[Array]  # likewise, each (counts, rows)

    @classmethod
    def of(cls, pipeline: Pipeline, split: Split, neighbors: NeighborCounts | None) -> Self:
        """Call it within `first_fold_stream`, so that random ties fall as in tuning."""
        outcome = pipeline.outcome_in(split.data)
        training = outcome.of_rows(split.training_rows)
        fitted = fit_as(FittedWorkflow, pipeline, split.training(), training)
        counts = neighbor_counts(neighbors, len(fitted.recipe.training_rows))
        # A step may have dropped or repeated training rows. Each that was learned counts once.
        learned = split.training_rows[np.unique(fitted.recipe.training_rows)]
        rows = np.concatenate([learned, split.testing_rows])
        predicted = estimates_by_k(fitted, split.data[rows], counts)
        truth = np.split(outcome.values[rows], [len(learned)])
        return cls(fitted, counts, truth, np.split(predicted, [len(learned)], axis=1))

    def errors(self) -> ChartFrame:
        """`error_curve`'s frame."""
        is_regression = self.fitted.levels is None
        losses = [
            (predicted - truth) ** 2 if is_regression else predicted != truth
            for truth, predicted in zip(self.truth, self.predicted, strict=True)
        ]
        totals = np.column_stack([loss.sum(axis=1) for loss in losses]).ravel()
        n = np.tile([len(truth) for truth in self.truth], len(self.counts))
        means = totals / np.where(n > 0, n, np.nan)
        table = {
            "neighbors": np.repeat(self.counts, 2),
            "set": ["training", "test"] * len(self.counts),
            ".metric": "rmse" if is_regression else "error_rate",
            ".estimate": np.sqrt(means) if is_regression else means,
            **({} if is_regression else {"wrong": totals}),
            "n": n,
        }
        return ChartFrame(table, nan_to_null=True)


def errors_by_k(
    workflow: Workflow,
    split: Split | ValidationSplit,
    neighbors: NeighborCounts | None,
    seed: int | None,
) -> ChartFrame:
    """Training and test error for each K."""
    split = as_split(split)
    pipeline = knn_pipeline(workflow, split.data)
    with seeded(seed), first_fold_stream():
        by_k = SplitPredictions.of(pipeline, split, neighbors)
    warn_once(by_k.fitted.advice)
    return by_k.errors()


def bias_and_variance_by_k(
    workflow: Workflow,
    data: Split | ValidationSplit | FrameLike,
    neighbors: NeighborCounts | None,
    times: int,
    prop: float,
    seed: int | None,
) -> ChartFrame:
    """Bias, variance and error for each K, over fits to random samples."""
    split = as_split(data) if isinstance(data, Split | ValidationSplit) else None
    frame = as_frame(data) if split is None else split.data
    pool = np.arange(frame.height) if split is None else split.training_rows
    times = repetitions(whole_number(times, "times", 2), "times", len(pool))
    pipeline = knn_pipeline(workflow, frame)
    outcome = pipeline.outcome_in(frame)
    # Not bootstraps: their repeated rows would make a small K look steadier than it is.
    size = round(proportion(prop, "prop") * len(pool))
    counts = neighbor_counts(neighbors, size)
    sampled = f"rows in each sample (prop={prop:g} of {len(pool):,})"
    check_rows(pipeline.spec.set_args(neighbors=max(counts, default=1)), size, sampled)
    assessed = pool if split is None else split.testing_rows
    held = len(counts) * len(assessed) * max(2, outcome.width)
    PREDICTIONS_HELD.check(held, "`neighbors`", "Try fewer values.")
    advice: list[str] = []

    def predictions() -> Iterator[tuple[Ints, Array]]:
        with progress(times, "Resampling", "sample") as step:
            for _ in range(times):
                rows = pool[np.sort(current_stream().draw(len(pool), size))]
                fitted = fit_as(FittedWorkflow, pipeline, frame[rows], outcome.of_rows(rows))
                if not advice:
                    advice.extend(fitted.advice)
                unseen = other_rows(rows, len(pool)) if split is None else np.arange(len(assessed))
                yield unseen, estimates_by_k(fitted, frame[assessed[unseen]], counts)
                step()

    truth = outcome.values[assessed]
    with seeded(seed):
        if outcome.levels is None:
            parts = _decompose_mse(predictions(), truth, len(counts))
        else:
            parts = _decompose_error_rate(predictions(), truth, len(counts), outcome.width)
    warn_once(advice)
    if not parts[0].shape[1]:
        raise KnnframeError("No row was ever left out to be predicted. Lower `prop`.")
    bias, variance, error = (part.mean(axis=1) for part in parts)
    metric = "mse" if outcome.levels is None else "error_rate"
    return ChartFrame(
        {"neighbors": counts, ".metric": metric, "bias": bias, "variance": variance, "error": error}
    )


def first_fold_stream() -> AbstractContextManager[None]:
    """The stream that `tune_grid` would give the same split. The shared one stays put."""
    return private_stream(current_stream().fingerprint(), 0)


def _decompose_error_rate(
    predictions: Iterator[tuple[Ints, Array]], truth: Array, counts: int, classes: int
) -> tuple[Floats, Floats, Floats]:
    """Bias, variance and error as in Domingos (2000), each (counts, rows that were predicted)."""
    votes = np.zeros((counts, len(truth), classes), np.int32)
    for rows, predicted in predictions:
        votes[np.arange(counts)[:, None], rows, predicted] += 1
    seen = votes[0].any(axis=1)
    votes, truth = votes[:, seen], truth[seen]
    total, most = votes.sum(axis=2), votes.max(axis=2)
    right = votes[:, np.arange(len(truth)), truth]
    # Where several classes are predicted most often, each gets an equal part of the credit.
    credit = (right == most) / (votes == most[..., None]).sum(axis=2)
    return 1 - credit, 1 - most / total, 1 - right / total


def _decompose_mse(
    predictions: Iterator[tuple[Ints, Array]], truth: Array, counts: int
) -> tuple[Floats, Floats, Floats]:
    """Bias, variance and error, each (counts, rows that were predicted)."""
    sums, squares = np.zeros((2, counts, len(truth)))
    times = np.zeros(len(truth))
    for rows, predicted in predictions:
        residuals = predicted - truth[rows]
        sums[:, rows] += residuals
        squares[:, rows] += residuals**2
        times[rows] += 1
    seen = times > 0
    bias, error = (sums[:, seen] / times[seen]) ** 2, squares[:, seen] / times[seen]
    return bias, np.maximum(error - bias, 0), error
