"""A pipeline that has learned from data, and predicts arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from knnframe.core.arrays import blocks
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.frames import columns, frame_of
from knnframe.core.levels import Level, Levels
from knnframe.core.placeholders import Tune
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.spec import Model, Spec
from knnframe.pipeline.advice import Advice
from knnframe.pipeline.intervals import ConformalIntervals
from knnframe.pipeline.pipeline import Pipeline
from knnframe.pipeline.positive_class import named_class
from knnframe.pipeline.tailor import chances_of, classes_at, share_to_reach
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
    recipe_outline: str = ""  # by which it knows its own candidate among a run's
    intervals: ConformalIntervals | None = None

    @classmethod
    def learn(cls, pipeline: Pipeline, data: pl.DataFrame, outcome: Outcome) -> Self:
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
        return cls(
            spec,
            prepared.recipe,
            model,
            outcome.name,
            outcome.levels,
            training,
            notes,
            event,
            threshold,
            outline(pipeline.recipe),
        )


def outline(recipe: Recipe) -> str:
    """A recipe's columns, steps and arguments, without the ids that its steps drew."""
    steps = [(step.name, step.columns, step.skip, step.action.arguments) for step in recipe.steps]
    return repr((recipe.outcome, recipe.predictors, steps))


def baked_blocks(fitted: FittedPipeline, new_data: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """New rows as the model takes them, in blocks that keep the working memory small."""
    width = fitted.recipe.width + (len(fitted.levels) if fitted.levels else 1) + 8
    for block in blocks(new_data.height, _NUMBERS_PER_BLOCK // width) or [slice(0, 0)]:
        rows = new_data if block == slice(0, new_data.height) else new_data[block]
        yield fitted.recipe.bake_predictors(rows)


def predict_arrays(
    fitted: FittedPipeline, new_data: pl.DataFrame, probabilities: bool = True
) -> Predictions:
    """The answers for new rows."""
    parts = []
    for block in baked_blocks(fitted, new_data):
        answers = post_processed(fitted, fitted.model.predict(block))
        parts.append(answers if probabilities else Predictions(answers.estimate))
    return Predictions.side_by_side(parts)


def post_processed(fitted: FittedPipeline, answers: Predictions) -> Predictions:
    """A model's answers, with the classes that the fit's threshold gives."""
    if fitted.threshold is None:
        return answers
    event = event_position(fitted.levels, fitted.event, None)
    lowest = fitted.threshold * share_to_reach(fitted.spec)
    classes = classes_at(chances_of(answers, event), lowest, event)
    return Predictions(classes.astype(np.intp), answers.probabilities)
