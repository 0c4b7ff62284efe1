"""A complete plan for learning. Fits, folds and results all hold one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.core.frames import column
from knnframe.core.levels import Level
from knnframe.core.placeholders import Tunable
from knnframe.models.outcome import Outcome, outcome_levels
from knnframe.models.predictions import Predictions
from knnframe.models.spec import Spec
from knnframe.pipeline.distance_checks import refuse_other_distance, refuse_unscaled_outsiders
from knnframe.pipeline.tailor import NO_TAILOR, Tailor, require_two_classes
from knnframe.recipes.columns import refuse_huge
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.recipe import Recipe, prepare_for_model


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A recipe, the model that it feeds, a post-processor, and the positive class if named."""

    recipe: Recipe
    spec: Spec
    tailor: Tailor = NO_TAILOR
    event: Level | None = None

    def __post_init__(self) -> None:
        refuse_other_distance(self.recipe, self.spec)

    @property
    def tunables(self) -> tuple[Tunable, ...]:
        """The arguments marked with `tune()`: the model's, the recipe's, then the tailor's."""
        return (*self.spec.tunables, *self.recipe.tunables, *self.tailor.tunables)

    @property
    def neighbors_column(self) -> str | None:
        """The grid's column for the model's K, if it is tuned."""
        return next((item.id for item in self.spec.tunables if item.argument == "neighbors"), None)

    def candidates(self, rows: Sequence[Mapping[str, Any]]) -> tuple[Self, ...]:
        """Copies whose recipe and spec are filled in, from rows that agree on the recipe."""
        recipe = self.recipe.with_values(rows[0])
        return tuple(replace(self, recipe=recipe, spec=self.spec.with_values(row)) for row in rows)

    def outcome_in(self, data: pl.DataFrame) -> Outcome:
        """The outcome column, read as classes or as numbers to suit the mode."""
        if self.recipe.outcome is None:
            raise KnnframeError('A model needs an outcome. Put one left of the ~, as in "y ~ .".')
        truth = column(data, self.recipe.outcome)
        outcome = Outcome.of(truth, outcome_levels(truth, self.spec.mode))
        if outcome.levels is None:
            refuse_huge(outcome.name, outcome.values)
        if self.tailor.threshold is not None:
            require_two_classes(outcome)
        return outcome

    def prepare(self, training: pl.DataFrame, outcome: Outcome) -> "ModelInput":
        """Learn the recipe from the training rows, whose outcome is given."""
        recipe = prepare_for_model(
            self.recipe,
            training,
            outcome_is_classes=outcome.levels is not None,
            refuses_gaps=not self.spec.traits.takes_gaps,
        )
        refuse_unscaled_outsiders(recipe, self.spec)
        return ModelInput(recipe, recipe.training_predictors, outcome.of_rows(recipe.training_rows))


@dataclass(frozen=True, eq=False)
class ModelInput:
    """A learned recipe, and the training rows as it hands them to the model."""

    recipe: PreparedRecipe
    predictors: pl.DataFrame
    outcome: Outcome

    def predict_candidates(
        self, candidates: Sequence[Pipeline], new_data: pl.DataFrame
    ) -> Iterator[tuple[list[int], Predictions]]:
        """Train pipelines that have this recipe, and give blocks of positions and predictions."""
        specs = [candidate.spec for candidate in candidates]
        new = self.recipe.bake_predictors(new_data)
        return specs[0].predict_candidates(specs, self.predictors, self.outcome, new)
