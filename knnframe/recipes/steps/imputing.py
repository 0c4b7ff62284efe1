"""Steps that fill missing values: with a mean, median or mode, by neighbours, or by a line."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.checks import whole_number
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import is_array, kind, numbers
from knnframe.core.hints import explains_calls
from knnframe.core.least_squares import least_squares
from knnframe.core.levels import Levels
from knnframe.core.placeholders import Tune, TuningRange, argument
from knnframe.core.selectors import Columns, Selector, Table, all_predictors, as_selector
from knnframe.rcompat.sums import mean
from knnframe.recipes.columns import (
    level_counts,
    missing_rows,
    nothing_to_learn,
    refuse_huge,
)
from knnframe.recipes.statistics import statistic_of
from knnframe.recipes.step import USABLE_KINDS, AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import refuse_outcome, refuse_too_many, refuse_wrong_types
from knnframe.recipes.steps.imputers import (
    FittedImputeKnn,
    FittedImputeLinear,
    FittedImputeMode,
    FittedImputeNumber,
    as_codes,
    design_columns,
    drawn_mode,
)

_PREDICTORS = all_predictors()


@dataclass(frozen=True)
class ImputeMean(StepAction):
    name: ClassVar = "impute_mean"
    words: ClassVar = "Fill the gaps in {} with the mean"
    takes_arrays: ClassVar = True

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return FittedImputeNumber({series.name: statistic_of(series, mean) for series in columns})


@dataclass(frozen=True)
class ImputeMedian(StepAction):
    name: ClassVar = "impute_median"
    words: ClassVar = "Fill the gaps in {} with the median"
    takes_arrays: ClassVar = True

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return FittedImputeNumber(
            {series.name: statistic_of(series, np.median) for series in columns}
        )


@dataclass(frozen=True)
class ImputeMode(StepAction):
    name: ClassVar = "impute_mode"
    words: ClassVar = "Fill the gaps in {} with the commonest value"
    accepts: ClassVar = ("nominal", "boolean")

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        modes = {}
        for series in columns:
            _refuse_empty(series)
            levels = Levels.of(series)
            modes[series.name] = levels, drawn_mode(level_counts(series, levels))
        return FittedImputeMode(modes)


def _refuse_empty(series: pl.Series) -> None:
    if len(missing_rows(series)) == len(series):
        raise nothing_to_learn(series.name)


def _imputation_inputs(
    columns: list[pl.Series], impute_with: Selector, training: TrainingTable
) -> tuple[dict[str, tuple[str, ...]], Table]:
    """What each column is imputed from, and all the columns that are involved."""
    names = impute_with.resolve(training.table, training.roles) if columns else []
    refuse_outcome(names, training.roles)
    involved = {name: training.table[name] for name in names}
    if arrays := [name for name, series in involved.items() if is_array(series.dtype)]:
        raise KnnframeError(
            f"Column {arrays[0]!r} is an Array, which this step cannot impute from. Leave it out: "
            f"impute_with=kf.all_predictors() - {arrays[0]!r}."
        )
    refuse_wrong_types(involved.values(), USABLE_KINDS)
    predictors = {}
    for series in columns:
        _refuse_empty(series)
        predictors[series.name] = tuple(name for name in names if name != series.name)
        if not predictors[series.name]:
            raise KnnframeError(
                f"There is no other column to impute {series.name!r} from. Name some in "
                "`impute_with`, or use step_impute_mean() or step_impute_mode()."
            )
    return predictors, involved | {series.name: series for series in columns}


@dataclass(frozen=True)
class ImputeKnn(StepAction):
    name: ClassVar = "impute_knn"
    words: ClassVar = "Fill the gaps in {} from the most similar rows"
    accepts: ClassVar = USABLE_KINDS
    impute_with: Selector
    neighbors: int = argument(whole_number, tuning=TuningRange((1, 5, 10), (1, 10), whole_from=1))

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        predictors, involved = _imputation_inputs(columns, self.impute_with, training)
        levels = {n: Levels.of(s) for n, s in involved.items() if kind(s.dtype) != "numeric"}
        values = {name: as_codes(s, levels.get(name)).copy() for name, s in involved.items()}
        ranges = {}
        for name, column in values.items():
            refuse_huge(name, column)
            if name in levels:
                ranges[name] = np.nan
            elif (spread := float(np.fmax.reduce(column) - np.fmin.reduce(column))) > 0:
                ranges[name] = spread
        return FittedImputeKnn(predictors, levels, values, ranges, self.neighbors)


@dataclass(frozen=True)
class ImputeLinear(StepAction):
    name: ClassVar = "impute_linear"
    words: ClassVar = "Fill the gaps in {} by linear regression"
    impute_with: Selector

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        predictors, involved = _imputation_inputs(columns, self.impute_with, training)
        levels = {n: Levels.of(s) for n, s in involved.items() if kind(s.dtype) == "nominal"}
        refuse_too_many(
            sum(len(found) for found in levels.values()),
            len(columns[0]) if columns else 0,
            "Coding the text predictors",
            "Leave IDs and other text with many values out of `impute_with`.",
        )
        models = {
            s.name: _regression(s, {name: involved[name] for name in predictors[s.name]}, levels)
            for s in columns
        }
        return FittedImputeLinear(predictors, levels, models)


def _regression(
    target: pl.Series, predictors: Table, levels: dict[str, Levels]
) -> dict[str, float]:
    design, values = design_columns(predictors, levels, len(target)), numbers(target)
    complete = np.ones(len(target), dtype=bool)
    for name, column in [*design.items(), (target.name, values)]:
        refuse_huge(name, column)
        complete &= ~np.isnan(column)
    if not complete.any():
        raise KnnframeError(
            f"No training row has both {target.name!r} and all its predictors. Name fewer "
            "columns in `impute_with`, or impute them first."
        )
    fit = least_squares([x[complete] for x in design.values()], values[complete])
    coefficients = np.zeros(len(design))  # a collinear column counts for nothing
    coefficients[fit.kept] = fit.coefficients
    return dict(zip(design, coefficients.tolist(), strict=True))


class ImputingSteps(AddsSteps):
    """Null and NaN are both missing. Imputed numbers are never rounded: integers become floats."""

    @explains_calls
    def step_impute_mean(self, *columns: Columns, id: str | None = None) -> Self:
        """Fill missing numbers with the training mean.

        Examples:
            >>> data = pl.DataFrame({"x": [2, 3, None]})
            >>> kf.recipe("~ x", data).step_impute_mean("x").prep().bake()["x"].to_list()
            [2.0, 3.0, 2.5]
        """
        return self._add(ImputeMean(), columns, id)

    @explains_calls
    def step_impute_median(self, *columns: Columns, id: str | None = None) -> Self:
        """Fill missing numbers with the training median."""
        return self._add(ImputeMedian(), columns, id)

    @explains_calls
    def step_impute_mode(self, *columns: Columns, id: str | None = None) -> Self:
        """Fill missing text or Booleans with the commonest training value; a draw settles ties."""
        return self._add(ImputeMode(), columns, id)

    @explains_calls
    def step_impute_knn(
        self,
        *columns: Columns,
        neighbors: int | Tune = 5,
        impute_with: Columns = _PREDICTORS,
        id: str | None = None,
    ) -> Self:
        """Fill each gap with the mean, or for text the mode, of the nearest training rows.

        Nearness is Gower's distance over the `impute_with` columns, which may be text and may
        have gaps themselves. A draw settles a tied mode.
        """
        return self._add(ImputeKnn.of(as_selector(impute_with), neighbors), columns, id)

    @explains_calls
    def step_impute_linear(
        self, *columns: Columns, impute_with: Columns = _PREDICTORS, id: str | None = None
    ) -> Self:
        """Fill missing numbers from a linear regression on the `impute_with` columns.

        A row where one of those is missing too stays missing, with a warning.
        """
        return self._add(ImputeLinear(as_selector(impute_with)), columns, id)
