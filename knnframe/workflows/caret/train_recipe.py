"""What caret does to predictors before a model sees them, as an ordinary recipe."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import one_of, one_or_several
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import columns, frame_of, kind
from knnframe.core.levels import Levels
from knnframe.core.placeholders import refuse_unfilled
from knnframe.core.selectors import all_predictors
from knnframe.rcompat.sums import means_of_present
from knnframe.recipes.columns import statistic_of
from knnframe.recipes.recipe import Recipe, formula_recipe
from knnframe.recipes.step import FittedAction, Step, StepAction, TrainingTable
from knnframe.recipes.steps.scaling import Center, FittedCenterOrScale, Range, Scale

PreProcess: TypeAlias = Literal["center", "scale", "range"]


@dataclass(frozen=True)
class TwoPassCenter(Center):
    """caret subtracts R's `mean`, whose last bit is not always that of `step_center`."""

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        means = {series.name: statistic_of(series, _two_pass_mean) for series in columns}
        return FittedCenterOrScale(tuple(means), means, {})


def _two_pass_mean(values: Floats) -> float:
    return float(means_of_present(values))


# In caret's order, whatever the order in which they are named.
_ACTIONS: dict[str, StepAction] = {
    "center": TwoPassCenter(),
    "scale": Scale(factor=1),
    "range": Range(min=0, max=1, clipping=False),
}


def caret_recipe(formula: str | Recipe, data: pl.DataFrame, pre_process: object) -> Recipe:
    """A user's recipe, or else dummies and then `pre_process`. Nothing is drawn from the stream."""
    if isinstance(formula, Recipe):
        if pre_process is not None:
            raise KnnframeError("A recipe has its own steps. Leave out `pre_process`.")
        refuse_unfilled(formula.tunables)
        return replace(formula, data=frame_of(columns(data, formula.inputs)))
    plain = formula_recipe(formula, data, dummies=True)
    steps = [Step(_ACTIONS[name], all_predictors(), name) for name in _chosen(pre_process)]
    # caret makes its dummies before it resamples, so every resample has every level.
    with_all_levels = frame_of(
        series.cast(pl.String).cast(Levels.of(series).dtype)
        if series.name in plain.predictors and kind(series.dtype) == "nominal"
        else series
        for series in data
    )
    return replace(plain, data=with_all_levels, steps=(*plain.steps, *steps))


def _chosen(pre_process: object) -> list[str]:
    if pre_process is None:
        return []
    names = {one_of(name, "pre_process", _ACTIONS) for name in one_or_several(pre_process)}
    if "range" in names and len(names) > 1:
        raise KnnframeError(
            '"range" would undo "center" and "scale". Give `pre_process` either "range" or '
            '["center", "scale"].'
        )
    return [name for name in _ACTIONS if name in names]
