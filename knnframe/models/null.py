"""The null model: the baseline that ignores every predictor."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.hints import explains_calls
from knnframe.models.outcome import Mode, Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.spec import ModelTraits, Spec, check_rows
from knnframe.rcompat.stream import current_stream
from knnframe.rcompat.sums import mean
from knnframe.recipes.recipe import Recipe


@dataclass(frozen=True, eq=False)
class NullModel:
    """One prediction for every row: the commonest class's position, or the mean."""

    estimate: int | float
    shares: Floats | None  # of the classes among the training rows

    def predict(self, new: pl.DataFrame) -> Predictions:
        """The same prediction, once for each row."""
        estimate = np.full((1, new.height), self.estimate)
        if self.shares is None:
            return Predictions(estimate)
        shape = (1, len(self.shares), new.height)
        return Predictions(estimate, np.broadcast_to(self.shares[:, None], shape))


@dataclass(frozen=True, kw_only=True, repr=False)
class NullSpec(Spec):
    """What `null_model` makes."""

    name = "null_model"
    traits = ModelTraits(ignores_predictors=True, takes_gaps=True)
    title = "Null model"
    engines = ("parsnip",)

    def before_fit(self, recipe: Recipe) -> None:
        """R shuffles the recipe's rows when it fits a null model, which moves the stream on."""
        current_stream().draw(recipe.data.height, min(recipe.data.height, 1000))

    def train(self, predictors: pl.DataFrame, outcome: Outcome) -> NullModel:
        """Summarise the outcome."""
        check_rows(self, len(outcome.values))
        if outcome.levels is None:
            return NullModel(mean(outcome.values), None)
        counts = np.bincount(outcome.values, minlength=outcome.width)
        return NullModel(int(counts.argmax()), counts / counts.sum())


@explains_calls
def null_model(mode: Mode | None = None, engine: Literal["parsnip"] = "parsnip") -> NullSpec:
    """The baseline that any useful model must beat. It ignores the predictors.

    It predicts the commonest training class (the first level on a tie), with the classes' shares
    as probabilities, or the training mean. With no `mode`, the outcome decides.

    Examples:
        >>> penguins = kf.datasets.penguins().drop_nulls()
        >>> fitted = kf.fit(kf.null_model(), "species ~ bill_len", penguins)
        >>> fitted.predict(penguins)[".pred_class"].unique().to_list()
        ['Adelie']
    """
    return NullSpec(mode=mode, engine=engine)
