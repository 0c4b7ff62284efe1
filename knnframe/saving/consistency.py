"""Whether the parts of a loaded workflow agree, which is all that shows an edit in version 1."""

import numpy as np
import polars as pl

from knnframe.core.frames import nan_as_null, unnamed
from knnframe.models.knn.default_engine import DefaultEngine
from knnframe.models.knn.knn_spec import ENGINES, KnnModel, KnnSpec
from knnframe.models.knn.r.r_search import RSearchSpace
from knnframe.models.outcome import Outcome
from knnframe.models.spec import check_rows
from knnframe.saving.records import parts_of, stored_fields
from knnframe.saving.row_copies import baked_again, is_same_outcome, rows_at, training_outcome
from knnframe.workflows.fitted import FittedWorkflow

_ROWS_TO_BAKE = 100


def is_consistent(fitted: FittedWorkflow) -> bool:
    """Whether all that the workflow says twice agrees. Some disagreements raise an error."""
    recipe, outcome = fitted.recipe, training_outcome(fitted)
    check_rows(fitted.spec, len(outcome.values))
    outcomes = [part for part in parts_of(fitted.model) if isinstance(part, Outcome)]
    return (
        recipe.outcome == fitted.outcome
        and fitted.spec.mode in (None, "regression" if fitted.levels is None else "classification")
        and list(recipe.input_types) == fitted.training.columns
        and recipe.baked_training.height == len(outcome.values)
        and all(is_same_outcome(part, outcome) for part in outcomes)
        and _model_follows_spec(fitted)
        and _steps_make_the_baked_rows(fitted)
    )


def _model_follows_spec(fitted: FittedWorkflow) -> bool:
    spec, model = fitted.spec, fitted.model
    if not (isinstance(spec, KnnSpec) and isinstance(model, KnnModel)):
        return not isinstance(spec, KnnSpec) and not isinstance(model, KnnModel)
    parts = list(parts_of(model.engine))
    powers = {stored_fields(part).get("power", spec.dist_power) for part in parts}
    distances = {part.distance for part in parts if isinstance(part, DefaultEngine)}
    heights = {len(part) for part in parts if isinstance(part, RSearchSpace)}
    heights |= {len(part.rows) for part in parts if isinstance(part, DefaultEngine)}
    return (
        model.rule == spec.rule
        and isinstance(model.rule.neighbors, int)
        and type(model.engine) is ENGINES[spec.engine]
        and powers == {spec.dist_power}
        and distances <= {spec.distance}
        and heights <= {fitted.recipe.baked_training.height}
    )


def _steps_make_the_baked_rows(fitted: FittedWorkflow) -> bool:
    """Bake some complete rows. An edited estimate moves a whole column, where a draw moves few."""
    recipe = fitted.recipe
    has_gap = np.zeros(fitted.training.height, dtype=bool)
    for series in fitted.training:
        has_gap |= unnamed(nan_as_null(series)).is_null().to_numpy()
    sample = np.flatnonzero(~has_gap[recipe.training_rows])[:_ROWS_TO_BAKE]
    if not len(sample):
        return True
    again = baked_again(recipe, rows_at(fitted.training, recipe.training_rows[sample]))
    stored = rows_at(recipe.baked_training, sample)
    return all(_mostly_agree(stored.get_column(n), again.get_column(n)) for n in recipe.predictors)


def _mostly_agree(stored: pl.Series, again: pl.Series) -> bool:
    if not stored.dtype.is_float():
        return True
    # Another machine's logarithms and powers may differ in their last bits.
    return bool(np.isclose(stored.to_numpy(), again.to_numpy(), equal_nan=True).mean() >= 0.5)
