"""The interface that every model offers: a spec to train, and a model that predicts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NoReturn, Protocol, Self

import polars as pl

from knnframe.core.checks import one_of
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import column
from knnframe.core.function_forms import as_method, function_form
from knnframe.core.hints import SuggestsNames, explains_calls, refuse_keyword
from knnframe.core.placeholders import Tunable, chosen, tunables
from knnframe.models.outcome import MODES, Mode, Outcome, outcome_levels
from knnframe.models.predictions import Predictions
from knnframe.recipes.columns import refuse_huge


class Model(Protocol):
    """A trained engine: a frozen dataclass of arrays and plain values."""

    def predict(self, new: pl.DataFrame) -> Predictions:
        """One candidate's answers for a frame with the training predictors, in their order."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Spec(SuggestsNames, ABC):
    """A model and its settings, before it has seen data. Subclasses add arguments as fields."""

    name: ClassVar[str]  # the function that makes it, as workflow sets show it
    title: ClassVar[str]
    engines: ClassVar[tuple[str, ...]]
    modes: ClassVar[tuple[Mode, ...]] = MODES
    ignores_predictors: ClassVar[bool] = False  # true of the baseline that others must beat

    engine: str
    mode: Mode | None = None

    def __post_init__(self) -> None:
        one_of(self.engine, "engine", self.engines)
        if self.mode is not None:
            one_of(self.mode, "mode", self.modes)

    @explains_calls
    def set_mode(self, mode: Mode) -> Self:
        """Choose "classification" or "regression"."""
        return replace(self, mode=mode)

    @explains_calls
    def set_engine(self, engine: str, **args: Any) -> Self:
        """Choose the engine, and optionally change arguments as `set_args` does."""
        return replace(self, engine=engine).set_args(**args)

    @explains_calls
    def set_args(self, **args: Any) -> Self:
        """Change the spec's arguments, each to a value or to `tune()`."""
        for name in args:
            if name not in self.arguments:
                refuse_keyword(self.name, name, self.arguments)
        return replace(self, **args)

    def predict(self, *args: object, **kwargs: object) -> NoReturn:
        """Not possible before `fit`."""
        refuse_unfitted("spec", '"y ~ a + b", data')

    augment = predict
    fit = as_method("fit")
    fit_resamples = as_method("fit_resamples")
    tune_grid = as_method("tune_grid")
    last_fit = as_method("last_fit")

    @property
    def arguments(self) -> dict[str, Any]:
        """The model's own arguments, in the order of its signature."""
        names = [field.name for field in fields(self) if field.name not in ("engine", "mode")]
        return {name: getattr(self, name) for name in names}

    @property
    def tunables(self) -> tuple[Tunable, ...]:
        """The arguments that are marked with `tune()`."""
        return tunables(self.arguments, self.name)

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """The spec with its `tune()` marks filled from a grid's row."""
        return self.set_args(**chosen(self.tunables, values))

    @property
    def formula_makes_dummies(self) -> bool:
        """Whether a workflow's formula turns text into dummies before the engine sees it."""
        return False

    @property
    def depends_on_scale(self) -> bool:
        """Whether a predictor in larger units would count for more."""
        return False

    @property
    def recounts_averaged_votes(self) -> bool:
        """Whether averaging held-out predictions picks every class anew, as tidymodels does."""
        return False

    def outcome_in(self, data: pl.DataFrame, name: str | None) -> Outcome:
        """The outcome column, read as classes or as numbers to suit the mode."""
        if name is None:
            raise KnnframeError('A model needs an outcome. Put one left of the ~, as in "y ~ .".')
        truth = column(data, name)
        outcome = Outcome.of(truth, outcome_levels(truth, self.mode))
        if outcome.levels is None:
            refuse_huge(name, outcome.values)
        return outcome

    def check_rows(self, count: int, rows: str = "training rows") -> None:
        """Refuse, before any work, a number of rows that is too small for these settings."""
        if not count:
            raise KnnframeError(f"There are no {rows} to learn from.")

    @abstractmethod
    def train(self, predictors: pl.DataFrame, outcome: Outcome) -> Model:
        """Learn from preprocessed predictors."""

    def predict_candidates(
        self,
        candidates: Sequence[Self],
        predictors: pl.DataFrame,
        outcome: Outcome,
        new: pl.DataFrame,
    ) -> Iterator[tuple[list[int], Predictions]]:
        """Train filled-in copies of this spec and predict `new`, a block of them at a time.

        Each block comes with its positions in `candidates`. Override it to share work.
        """
        for position, candidate in enumerate(candidates):
            yield [position], candidate.train(predictors, outcome).predict(new)

    def details(self) -> list[str]:
        """Lines of the printout that say what the model will do."""
        return [f"{name} = {value!r}" for name, value in self.arguments.items()]

    def __repr__(self) -> str:
        heading = f"{self.title} ({self.mode or 'mode follows the outcome'}, engine {self.engine})"
        return "\n  ".join([heading, *self.details()])


def refuse_unfitted(what: str, arguments: str) -> NoReturn:
    """Explain a `predict` before `fit`, or after one whose result was not kept."""
    raise KnnframeError(
        f"This {what} has not been fitted, so it cannot predict. fit() returns a new object: "
        f"fitted = {what}.fit({arguments}), then fitted.predict(new_data)."
    )


set_mode = function_form(Spec.set_mode, "spec", "a model spec")
set_engine = function_form(Spec.set_engine, "spec", "a model spec")
set_args = function_form(Spec.set_args, "spec", "a model spec")
