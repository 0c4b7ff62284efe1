"""A whole resampling run: check everything first, run the folds, then warn once."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import replace

import polars as pl

from knnframe.core.checks import flag
from knnframe.core.errors import Message, collected_warnings, counted, warn_once
from knnframe.core.frames import columns, frame_of
from knnframe.core.limits import PREDICTIONS_HELD
from knnframe.core.progress import progress
from knnframe.models.predictions import Predictions
from knnframe.models.spec import check_rows
from knnframe.pipeline.advice import Advice
from knnframe.rcompat.stream import current_stream, last_seed
from knnframe.resampling.split import Resamples
from knnframe.tuning.baseline import baseline_advice
from knnframe.tuning.candidates import Candidates, ModelPredictions
from knnframe.tuning.executors import check_executor, run_folds
from knnframe.tuning.fold_work import FoldPlan, FoldResult
from knnframe.tuning.held_out_scorer import HeldOutScorer, check_test_classes
from knnframe.tuning.leave_one_out_run import in_one_search
from knnframe.tuning.run_advice import on_held_out_rows
from knnframe.tuning.scores import Scores


def run_resamples(
    candidates: Candidates,
    resamples: Resamples,
    scorer: HeldOutScorer,
    save_pred: bool,
    executor: Executor | None,
    own_seed: int | None,
) -> Scores:
    """Score every candidate on every resample. `own_seed` is only put on record."""
    pipeline = candidates.pipeline
    recipe = pipeline.recipe
    check_executor(executor)
    data = frame_of(columns(resamples.data, recipe.inputs, "the resamples' data"))
    # Upsampling adds rows, so only the fold itself can then tell whether K is too large.
    if not any(step.action.adds_rows for step in recipe.steps):
        fewest = fewest_training_rows(resamples)
        for group in candidates.groups:
            for candidate in reversed(group.models):
                check_rows(candidate.spec, fewest, "analysis rows of the smallest resample")
    # One row has no recall or AUC, and its RMSE is its absolute error, so such folds are pooled.
    is_pooled = len(resamples) > 1 and max(rows for _, rows in resamples.sizes) == 1
    if flag(save_pred, "save_pred") or is_pooled:
        held = sum(rows for _, rows in resamples.sizes) * len(candidates) * scorer.outcome.width
        if is_pooled:
            PREDICTIONS_HELD.check(held, "Pooling one-row folds", "Use a smaller grid.")
        PREDICTIONS_HELD.check(held, "save_pred=True", "Use a smaller grid, or leave it False.")
    unlearned = check_test_classes(scorer.outcome, resamples[0]) if len(resamples) == 1 else []

    advice = Advice.of(data, recipe.predictors, scorer.outcome)
    plan = FoldPlan(
        candidates, scorer, advice, save_pred, current_stream().fingerprint(), is_pooled
    )
    if is_pooled and (searched_once := in_one_search(plan, resamples, data)):
        folds, notes = [searched_once], [*searched_once.advice, *searched_once.warnings]
    else:
        folds, notes = _fold_by_fold(plan, resamples, data, executor)
    scores = Scores(
        candidates.table, candidates.post, resamples, scorer, tuple(folds), own_seed, last_seed()
    )
    notes += unlearned + on_held_out_rows(recipe, scores)
    if not pipeline.spec.traits.ignores_predictors:
        notes += baseline_advice(scores)
    warn_once(notes)
    return replace(scores, advice=tuple(notes))


def _fold_by_fold(
    plan: FoldPlan, resamples: Resamples, data: pl.DataFrame, executor: Executor | None
) -> tuple[list[FoldResult], list[str]]:
    """The folds' results, or their pooled one, and their advice and warnings."""
    splits = [replace(split, data=data) for split in resamples]
    with collected_warnings() as notes, progress(len(splits), "Resampling", "fold") as step:
        folds = run_folds(plan, splits, executor, step)
    notes += [*folds[0].advice, *_fold_warnings(folds)]
    if not plan.is_pooled:
        return folds, notes
    predictions = Predictions.side_by_side([f.predictions for f in folds if f.predictions])
    models = [same for group in plan.candidates.groups for same in group.positions]
    with collected_warnings() as warnings:
        together = plan.score([ModelPredictions(models, predictions)], resamples.testing_rows)
    return [together], notes + warnings


def fewest_training_rows(resamples: Resamples) -> int:
    """The size of the smallest analysis set, which bounds K."""
    return min(resamples.sizes)[0]


def _fold_warnings(folds: list[FoldResult]) -> list[str]:
    times = Counter(message for fold in folds for message in fold.warnings)
    of_all = f"of {counted(len(folds), 'resample')}"
    return [Message(f"In {count:,} {of_all}: ", message) for message, count in times.items()]
