"""What a marker would say about the data: mistakes that give a result, but a poor one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.errors import KnnframeError, Message, Remedy, listed
from knnframe.core.frames import floats, kind, unnamed
from knnframe.models.outcome import Outcome
from knnframe.models.spec import Spec
from knnframe.pipeline.column_remarks import label_remark, predictor_remark
from knnframe.pipeline.scale_remarks import (
    SAMPLED_ROWS,
    spread,
    stretched_dummy_remarks,
    swamping_remarks,
)
from knnframe.recipes.prepared import PreparedRecipe, original_columns
from knnframe.recipes.step import FittedDistance


@dataclass(frozen=True)
class Advice:
    """Remarks on raw columns, by name. They are held back until the recipe shows what it keeps."""

    remarks: dict[str, str]
    outcome: str
    raw_spreads: dict[str, float]

    @classmethod
    def of(cls, data: pl.DataFrame, predictors: Sequence[str], outcome: Outcome) -> "Advice":
        """Look over an even sample of the rows."""
        every = max(1, -(-data.height // SAMPLED_ROWS))
        rows = np.arange(0, data.height, every)
        sample, truth = data if every == 1 else data[rows], outcome.of_rows(rows)
        remarks, spreads = {}, {}
        for name in predictors:
            series = sample.get_column(name)
            if kind(series.dtype) in ("numeric", "boolean") and len(series):
                spreads[name] = spread(floats(series))
            if remark := predictor_remark(series, truth, every, is_alone=len(predictors) == 1):
                remarks[name] = remark
        target = data.get_column(outcome.name)
        if kind(target.dtype) == "nominal" and (remark := label_remark(target)):
            remarks[outcome.name] = remark
        return cls(remarks, outcome.name, spreads)

    def on(self, recipe: PreparedRecipe, spec: Spec, said: Sequence[str]) -> tuple[str, ...]:
        """The remarks that hold for the predictors that the model is given, beyond those `said`."""
        used, baked = set(recipe.predictors), recipe.baked_training
        origins = original_columns(recipe.steps)
        distances = [s for s in recipe.steps if isinstance(s.learned, FittedDistance)]
        inputs = [*used, *(name for step in distances for name in step.columns)]
        reaching = {self.outcome, *(origins.get(name, name) for name in inputs)}
        remarks = [remark for name, remark in self.remarks.items() if name in reaching]
        flat = [
            name
            for name, sd in self.raw_spreads.items()
            if not sd
            and name in used
            and not any(repr(name) in warning for warning in said)
            and unnamed(baked.get_column(name)).n_unique() == 1 < baked.height
        ]
        if flat:
            remarks.append(
                Message(
                    f"Every training row has the same value of {listed(flat)}, so nothing can be "
                    "learned from it. Leave it out",
                    Remedy(", or add step_zv() to a recipe.", command=" of the formula."),
                )
            )
        if spec.traits.depends_on_scale and not distances:
            remarks += swamping_remarks(recipe, self.raw_spreads) + stretched_dummy_remarks(recipe)
        return tuple(remarks)

    def added_to(self, error: KnnframeError) -> str:
        """An error's message, with any remark on a column that it names: often the real cause."""
        related = [remark for name, remark in self.remarks.items() if repr(name) in str(error)]
        return Message(error, *(Message(" ", remark) for remark in related))
