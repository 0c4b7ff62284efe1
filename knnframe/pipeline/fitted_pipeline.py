"""A pipeline that has learned from data, and predicts arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import polars as pl

from knnframe.core.arrays import blocks
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.frames import columns, frame_of
from knnframe.core.levels import Level, Levels
from knnframe.core.placeholders import Tune
from knnframe.models.outcome import Mode, Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.spec import Model, Spec
from knnframe.pipeline.advice import Advice
from knnframe.pipeline.intervals import ConformalIntervals
from knnframe.pipeline.outcome_scale import OutcomeScale
from knnframe.pipeline.pipeline import Pipeline
from knnframe.pipeline.positive_class import named_class
from knnframe.pipeline.recipe_match import is_same_recipe, outline
from knnframe.pipeline.tailor import PostProcessor, Tailor
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.recipe import Recipe
from knnframe.scoring.shared_classes import event_position

_NUMBERS_PER_BLOCK = 8_000_000


@dataclass(frozen=True, eq=False, repr=False)
class FittedPipeline:
    """A prepared recipe and a trained model. `FittedWorkflow` adds the verbs that users call."""

    spec: Spec
    recipe: PreparedRecipe
    model: Model
    outcome: str
    levels: Levels | None
    training: pl.DataFrame
    advice: tuple[str, ...]
    event: Level | None = None  # the positive class, if it was named
    threshold: float | None = None
    recipe_outline: str = ""  # in files of format 2, in place of `unprepared`
    intervals: ConformalIntervals | None = None
    outcome_scale: OutcomeScale = "identity"
    unprepared: Recipe | None = None  # with no rows; files of formats 1 and 2 lack it


Fit = TypeVar("Fit", bound=FittedPipeline)


def fit_as(kind: type[Fit], pipeline: Pipeline, data: pl.DataFrame, outcome: Outcome) -> Fit:
    """Prepare the recipe and train the model. Warnings go to `advice`, for the caller."""
    spec, training = pipeline.spec, frame_of(columns(data, pipeline.recipe.inputs))
    event = named_class(outcome.levels, pipeline.event)
    threshold = pipeline.tailor.threshold
    assert not isinstance(threshold, Tune)
    advice = Advice.of(training, pipeline.recipe.predictors, outcome)
    try:
        with collected_warnings() as warnings:
            prepared = pipeline.prepare(training, outcome)
            model = spec.train(prepared.predictors, prepared.outcome)
    except KnnframeError as error:
        raise KnnframeError(advice.added_to(error)) from None
    notes = (*advice.on(prepared.recipe, spec, warnings), *warnings)
    return kind(
        spec,
        prepared.recipe,
        model,
        outcome.name,
        outcome.levels,
        training,
        notes,
        event,
        threshold,
        outcome_scale=pipeline.outcome_scale,
        unprepared=replace(pipeline.recipe, data=training.clear(), left_out=()),
    )


def pipeline_of_fit(fitted: FittedPipeline) -> Pipeline:
    """The pipeline that was fitted, to learn from other rows."""
    if fitted.unprepared is None:
        raise KnnframeError(
            "This model's file is of format 1 or 2, which holds what the recipe learned but not "
            "how to learn it again. Write the workflow again and fit() it; the rows that it had "
            "are in the model's `training`."
        )
    tailor = Tailor(fitted.threshold)
    return Pipeline(fitted.unprepared, fitted.spec, tailor, fitted.event, fitted.outcome_scale)


def is_fit_of(fitted: FittedPipeline, candidate: Pipeline) -> bool:
    """Whether the fit has this candidate's recipe, model and scale, whatever its threshold."""
    spec, mode = candidate.spec, mode_of(fitted)
    if spec.title != fitted.spec.title or spec.mode not in (None, mode):
        return False
    # Compared as text, since an estimator of scikit-learn does not equal its own copy.
    is_same_model = repr(spec.set_mode(mode)) == repr(fitted.spec.set_mode(mode))
    if not is_same_model or candidate.outcome_scale != fitted.outcome_scale:
        return False
    if fitted.unprepared is None:
        return outline(candidate.recipe) == fitted.recipe_outline
    return is_same_recipe(candidate.recipe, fitted.unprepared, fitted.recipe)


def mode_of(fitted: FittedPipeline) -> Mode:
    """The mode, which the spec may have left to the outcome."""
    return "regression" if fitted.levels is None else "classification"


def baked_blocks(fitted: FittedPipeline, new_data: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """New rows as the model takes them, in blocks that keep the working memory small."""
    width = fitted.recipe.width + (len(fitted.levels) if fitted.levels else 1) + 8
    for block in blocks(new_data.height, _NUMBERS_PER_BLOCK // width) or [slice(0, 0)]:
        yield fitted.recipe.bake_predictors(new_data[block])


def predict_arrays(
    fitted: FittedPipeline, new_data: pl.DataFrame, probabilities: bool = True
) -> Predictions:
    """The post-processed predictions for new rows."""
    parts = []
    for block in baked_blocks(fitted, new_data):
        predictions = post_processed(fitted, fitted.model.predict(block))
        parts.append(predictions if probabilities else Predictions(predictions.estimate))
    return Predictions.side_by_side(parts)


def post_processed(fitted: FittedPipeline, predictions: Predictions) -> Predictions:
    """The predictions of the fit's model, or of several like it, as the fit gives them."""
    thresholds = None if fitted.threshold is None else np.array([fitted.threshold])
    event = event_position(fitted.levels, fitted.event, None)
    tolerance = fitted.spec.traits.threshold_tolerance
    post = PostProcessor(thresholds, event, tolerance, fitted.outcome_scale)
    estimate = post.apply(predictions, [range(1)] * len(predictions.estimate)).estimate
    estimate = estimate.astype(predictions.estimate.dtype, copy=False)
    return Predictions(estimate, predictions.probabilities)
