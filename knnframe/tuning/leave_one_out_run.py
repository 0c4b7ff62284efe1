"""Leave-one-out from one search, where that gives what a fit for each row would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.frames import unnamed
from knnframe.models.knn.leave_one_out import is_one_search, predict_left_out
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.pipeline.outcome_scale import to_model_scale
from knnframe.pipeline.pipeline import Pipeline
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.steps.scaling import FittedCenterOrScale
from knnframe.resampling.split import Resamples, other_rows
from knnframe.tuning.candidates import ModelPredictions, RecipeGroup
from knnframe.tuning.fold_work import FoldPlan, FoldResult


@dataclass(frozen=True, eq=False)
class Unscaled:
    """All rows as a recipe leaves them but for centring and scaling, which differ by fold."""

    recipe: PreparedRecipe
    predictors: pl.DataFrame
    centred: list[bool]
    scaled: list[bool]


def in_one_search(plan: FoldPlan, resamples: Resamples, data: pl.DataFrame) -> FoldResult | None:
    """The pooled result, or None if this run has to go fold by fold."""
    if not resamples.is_leave_one_out:
        return None
    groups, outcome = plan.candidates.groups, plan.scorer.outcome
    with collected_warnings() as warnings:
        prepared = [unscaled_rows(group.models, data, outcome) for group in groups]
        ready = [rows for rows in prepared if rows is not None]
        if len(ready) < len(groups):
            return None
        advice = plan.advice.on(ready[0].recipe, plan.candidates.pipeline.spec, warnings)
        blocks = (
            block
            for group, rows in zip(groups, ready, strict=True)
            for block in _predict(group, rows, data, outcome, resamples.testing_rows)
        )
        try:
            result = plan.score(blocks, resamples.testing_rows)
        except KnnframeError as error:
            raise KnnframeError(plan.advice.added_to(error)) from None
    return replace(result, advice=advice, warnings=tuple(warnings))


def unscaled_rows(
    models: Sequence[Pipeline], data: pl.DataFrame, outcome: Outcome
) -> Unscaled | None:
    """None unless every fold would learn the same, apart from its means and sds."""
    pipeline, specs = models[0], [model.spec for model in models]
    actions = [step.action for step in pipeline.recipe.steps]
    scales = [action.standardizes for action in actions]
    if not is_one_search(specs, any(scales)):
        return None
    other_actions = [action for action in actions if not action.standardizes]
    if any(a.learns not in ("nothing", "levels") or a.chooses_rows for a in other_actions):
        return None
    try:
        recipe = pipeline.prepare(data, outcome).recipe
    except KnnframeError:
        return None  # the folds will say where it happens
    centred, scaled = dict[str, bool](), set[str]()
    for number, step in enumerate(recipe.steps):
        if actions[number].learns == "levels":
            reaching = replace(recipe, steps=recipe.steps[:number]).bake(data)
            if any(_has_singleton_level(reaching.get_column(name)) for name in step.columns):
                return None
        if isinstance(step.learned, FittedCenterOrScale):
            centred = dict.fromkeys(step.columns, bool(step.learned.means)) | centred
            scaled.update(step.columns if step.learned.sds else ())
        elif centred.keys() & step.learned.reads(step.columns):
            return None
    others = tuple(step for step, does in zip(recipe.steps, scales, strict=True) if not does)
    return Unscaled(
        recipe,
        replace(recipe, steps=others).bake_predictors(data),
        [centred.get(name, False) for name in recipe.predictors],
        [name in scaled for name in recipe.predictors],
    )


def _has_singleton_level(column: pl.Series) -> bool:
    """Whether some fold would meet a level that its training rows lack."""
    return not isinstance(column.dtype, pl.Enum) and unnamed(column).is_unique().any()


def _predict(
    group: RecipeGroup, rows: Unscaled, data: pl.DataFrame, outcome: Outcome, order: Ints
) -> Iterator[ModelPredictions]:
    """The group's predictions for the rows in `order`, each from all the other rows."""

    def by_fold(row: int) -> Predictions:
        others = other_rows(np.array([row]), data.height)
        prepared = group.models[0].prepare(data[others], outcome.of_rows(others))
        return Predictions.in_order(list(prepared.predict_candidates(group.models, data[row])))

    specs = [model.spec for model in group.models]
    learned = to_model_scale(outcome, group.models[0].outcome_scale)
    for block, predictions in predict_left_out(
        specs, rows.predictors, learned, rows.centred, rows.scaled, by_fold
    ):
        yield ModelPredictions(
            [group.positions[model] for model in block], predictions.of_rows(order)
        )
