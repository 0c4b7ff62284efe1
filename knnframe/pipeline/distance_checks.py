"""Refusing what would silently undo a learned distance."""

import numpy as np

from knnframe.core.array_columns import elements
from knnframe.core.errors import KnnframeError, Remedy
from knnframe.core.frames import floats, is_array, kind
from knnframe.models.spec import Spec
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.recipe import Recipe, learns_distance
from knnframe.recipes.step import FittedDistance

_WIDEST_OUTSIDE_SPREAD = 3  # about that of one column inside the step


def refuse_other_distance(recipe: Recipe, spec: Spec) -> None:
    """A model must measure a learned distance as it was learned."""
    if learns_distance(recipe) and not spec.traits.keeps_euclidean_distance:
        raise KnnframeError(
            "A learned distance is Euclidean, on scales of its own. The kknn engine would rescale "
            "it, and cosine or a `dist_power` other than 2 would measure something else. ",
            Remedy(
                "Use kf.knn_spec() with its default engine, `distance` and `dist_power`, or "
                "remove step_learn_distance().",
                command="Use the default engine and power, or another distance.",
            ),
        )


def refuse_unscaled_outsiders(recipe: PreparedRecipe, spec: Spec) -> None:
    """A predictor that was left out of a learned distance must not swamp it."""
    distances = [step.learned for step in recipe.steps if isinstance(step.learned, FittedDistance)]
    if not distances or not spec.traits.depends_on_scale:
        return
    axes = {name for distance in distances for name in distance.axes()}
    outsiders = [name for name in recipe.predictors if name not in axes]
    if not axes <= set(recipe.predictors):  # new columns, such as components, may stand for them
        outsiders = [name for name in outsiders if name in recipe.input_types]
    for name in outsiders:
        series = recipe.baked_training.get_column(name)
        if not (kind(series.dtype) == "numeric" or is_array(series.dtype)):
            continue
        # Each element counts as a predictor, as it does in the scaling steps.
        with np.errstate(all="ignore"):
            spread = max(float(floats(element).std()) for element in elements(series))
        if spread > _WIDEST_OUTSIDE_SPREAD:
            raise KnnframeError(
                f"The predictor {name!r} is outside the learned distance, and its spread (sd "
                f"{spread:.3g}) would swamp it. Write step_learn_distance(kf.all_predictors()) as "
                f"the last step, or scale the column with step_normalize({name!r})."
            )
