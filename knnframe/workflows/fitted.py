"""A workflow that has learned from data, and predicts for new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias, overload

import polars as pl

from knnframe.core.arrays import blocks
from knnframe.core.checks import instance, one_of
from knnframe.core.errors import KnnframeError, collected_warnings, counted, listed, warn_once
from knnframe.core.frames import (
    ChartFrame,
    FrameLike,
    as_frame,
    column,
    columns,
    floats,
    frame_of,
    kind,
    refuse_infinite,
)
from knnframe.core.function_forms import as_method, function_form
from knnframe.core.hints import SuggestsNames, explains_calls
from knnframe.core.levels import Levels
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.spec import Model, Spec
from knnframe.pipeline.advice import Advice
from knnframe.plots.kit import AnyChart
from knnframe.recipes.columns import refuse_huge
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.recipe import Recipe
from knnframe.workflows.lazy import in_batches

PredictionType: TypeAlias = Literal["class", "prob", "numeric"]

_NUMBERS_PER_BLOCK = 8_000_000


@dataclass(frozen=True, eq=False, repr=False)
class FittedWorkflow(SuggestsNames):
    """A prepared recipe and a trained model. `fit` makes one.

    `levels` holds the classes, or None for regression. `training` holds the columns that were
    learned from, as they were given, and `advice` what the fit warned about.
    """

    spec: Spec
    recipe: PreparedRecipe
    model: Model
    outcome: str
    levels: Levels | None
    training: pl.DataFrame
    advice: tuple[str, ...]

    @classmethod
    def learn(
        cls, recipe: Recipe, spec: Spec, data: pl.DataFrame, outcome: Outcome
    ) -> "FittedWorkflow":
        """Prepare the recipe and train the model. Warnings go to `advice`, for the caller."""
        training = frame_of(columns(data, recipe.inputs))
        advice = Advice.of(training, recipe.predictors, outcome)
        try:
            with collected_warnings() as warnings:
                prepared = recipe.prep(training)
                predictors = prepared.training_predictors
                model = spec.train(predictors, outcome.of_rows(prepared.training_rows))
        except KnnframeError as error:
            raise KnnframeError(advice.added_to(error)) from None
        notes = (*advice.on(prepared, spec, warnings), *warnings)
        return cls(spec, prepared, model, outcome.name, outcome.levels, training, notes)

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, new_data: pl.LazyFrame, type: PredictionType | None = None
    ) -> pl.LazyFrame: ...
    @overload
    def predict(self, new_data: FrameLike, type: PredictionType | None = None) -> pl.DataFrame: ...
    @explains_calls
    def predict(
        self, new_data: FrameLike, type: PredictionType | None = None
    ) -> pl.DataFrame | pl.LazyFrame:
        """One prediction for each row of `new_data`, in order. Columns are matched by name.

        The result has `.pred_class`, or `.pred` for regression; `type="prob"` gives a
        `.pred_<level>` column for each class. A LazyFrame gives a LazyFrame that scores in batches.
        """
        wants_probabilities = self._checked_type(type) == "prob"

        def predicted(rows: pl.DataFrame) -> pl.DataFrame:
            answers = self.predictions(rows, probabilities=wants_probabilities)
            if not wants_probabilities:
                return answers.estimate_column(self.levels).to_frame()
            if answers.probabilities is None:
                raise KnnframeError(f'{self.spec.title} gives no probabilities. Use type="class".')
            return pl.DataFrame(answers.probability_columns(self.levels))

        if isinstance(new_data, pl.LazyFrame):
            return in_batches(new_data, predicted)
        return predicted(as_frame(new_data, "new_data"))

    @overload
    def augment(self, new_data: pl.LazyFrame) -> pl.LazyFrame: ...  # type: ignore[overload-overlap]
    @overload
    def augment(self, new_data: FrameLike) -> pl.DataFrame: ...
    @explains_calls
    def augment(self, new_data: FrameLike) -> pl.DataFrame | pl.LazyFrame:
        """`new_data` with every prediction column in front, ready for the metrics.

        Those are `.pred_class` and each `.pred_<level>`; or `.pred`, and `.resid` if the outcome
        is there. A LazyFrame gives a LazyFrame that scores in batches.
        """
        if isinstance(new_data, pl.LazyFrame):
            return in_batches(new_data, self._augmented)
        return self._augmented(as_frame(new_data, "new_data"))

    def predictions(self, new_data: pl.DataFrame, probabilities: bool = True) -> Predictions:
        """`predict` as arrays. Blocks of rows keep the working memory small."""
        width = len(self.recipe.predictors) + (len(self.levels) if self.levels else 1) + 8
        parts = []
        for block in blocks(new_data.height, _NUMBERS_PER_BLOCK // width) or [slice(0, 0)]:
            rows = new_data if block == slice(0, new_data.height) else new_data[block]
            answers = self.model.predict(self.recipe.bake_predictors(rows))
            parts.append(answers if probabilities else Predictions(answers.estimate))
        return Predictions.side_by_side(parts)

    @explains_calls
    def tidy(self, *args: Any, **options: Any) -> pl.DataFrame:
        """A linear or logistic model's coefficients. Options: `conf_int`, `exponentiate`."""
        return self._model_table("tidy", *args, **options)

    @explains_calls
    def glance(self) -> pl.DataFrame:
        """One row of a linear or logistic model's fit statistics."""
        return self._model_table("glance")

    @explains_calls
    def extract_recipe(self) -> PreparedRecipe:
        """The recipe, with what it learned."""
        return self.recipe

    explain: ClassVar[Callable[..., pl.DataFrame]] = as_method("explain")
    importance: ClassVar[Callable[..., ChartFrame]] = as_method("importance")
    plot_boundary: ClassVar[Callable[..., AnyChart]] = as_method("plot_boundary")
    plot_neighbors: ClassVar[Callable[..., AnyChart]] = as_method("plot_neighbors")
    save: ClassVar[Callable[..., None]] = as_method("save")

    def _augmented(self, rows: pl.DataFrame) -> pl.DataFrame:
        answers = self.predictions(rows)
        added = [answers.estimate_column(self.levels), *answers.probability_columns(self.levels)]
        is_known = self.outcome in rows.columns and self.levels is None
        if is_known and kind(rows.schema[self.outcome]) in ("numeric", "boolean"):
            truth = floats(column(rows, self.outcome))
            refuse_infinite(self.outcome, truth)
            refuse_huge(self.outcome, truth)
            added.append(pl.Series(".resid", truth - answers.estimate[0], nan_to_null=True))
        if taken := [series.name for series in added if series.name in rows.columns]:
            raise KnnframeError(
                f"`new_data` already has {listed(taken)}, which augment would add again. "
                "Drop or rename the earlier predictions."
            )
        return frame_of([*added, *rows])

    def _checked_type(self, type: object) -> str:
        allowed = ("numeric",) if self.levels is None else ("class", "prob")
        if self.levels is None and type in ("class", "prob"):
            raise KnnframeError(
                f"type={type!r} needs classes, but this model is a regression. Leave `type` out, "
                'or fit again with mode="classification".'
            )
        return allowed[0] if type is None else one_of(type, "type", allowed)

    def _model_table(self, name: str, *args: Any, **options: Any) -> pl.DataFrame:
        if not hasattr(self.model, name):
            raise KnnframeError(
                f"{name}() is for linear_reg and logistic_reg; {self.spec.title} has no "
                "coefficients. To see inside KNN, use explain(); for a recipe's learned values, "
                "extract_recipe().tidy(number)."
            )
        table: pl.DataFrame = explains_calls(getattr(self.model, name))(*args, **options)
        return table

    def __repr__(self) -> str:
        classes = "" if self.levels is None else f", with classes {listed(self.levels.values)}"
        rows = counted(self.training.height, "row")
        spec = self.spec.set_mode("regression" if self.levels is None else "classification")
        return (
            f"Workflow fitted to {rows}; outcome {self.outcome!r}{classes}\n{self.recipe}\n{spec}"
        )


def as_fitted(value: object) -> FittedWorkflow:
    """A user's `fitted` argument."""
    wanted = "a fitted workflow, from fit() or from a last fit's extract_workflow()"
    return instance(value, "fitted", FittedWorkflow, wanted)


def fit_and_advise(recipe: Recipe, spec: Spec, data: pl.DataFrame) -> FittedWorkflow:
    """Fit on a whole frame, whose outcome gives the classes, and give any advice."""
    fitted = FittedWorkflow.learn(recipe, spec, data, spec.outcome_in(data, recipe.outcome))
    warn_once(fitted.advice)
    return fitted


_FITTED = "a fitted workflow, from fit()"
predict = function_form(FittedWorkflow.predict, "fitted", _FITTED)
augment = function_form(FittedWorkflow.augment, "fitted", _FITTED)
glance = function_form(FittedWorkflow.glance, "fitted", _FITTED)
