"""Steps that fill missing values: with a mean, median or mode, by neighbours, or by regression."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.array_columns import numbers_or_rows
from knnframe.core.arrays import Floats, Ints
from knnframe.core.checks import whole_number
from knnframe.core.errors import KnnframeError, warn
from knnframe.core.frames import is_array, kind, numbers
from knnframe.core.hints import explains_calls
from knnframe.core.least_squares import least_squares, weighted_sums
from knnframe.core.levels import Levels
from knnframe.core.placeholders import Tune, TuningRange, argument
from knnframe.core.selectors import Columns, Selector, Table, all_predictors, as_selector
from knnframe.rcompat.stream import current_stream
from knnframe.rcompat.sums import mean
from knnframe.recipes.columns import (
    Statistic,
    level_counts,
    missing_rows,
    nothing_to_learn,
    number_column,
    refuse_huge,
    statistic_of,
    terms_and_values,
    with_gaps_filled,
)
from knnframe.recipes.step import (
    USABLE_KINDS,
    AddsSteps,
    FittedAction,
    StepAction,
    TrainingTable,
    rows_of,
    unnested,
)
from knnframe.recipes.step_checks import (
    refuse_clashes,
    refuse_outcome,
    refuse_too_many,
    refuse_wrong_types,
)
from knnframe.recipes.treatment_coding import TreatmentCoding
from knnframe.search.gower import nearest_donors

_PREDICTORS = all_predictors()


@dataclass(frozen=True)
class FittedImputeNumber(FittedAction):
    """One number for each column's missing values."""

    values: dict[str, Statistic]

    def bake(self, table: Table) -> Table:
        baked = dict(table)
        for name, value in self.values.items():
            given = numbers_or_rows(table[name])
            gaps = np.isnan(given)
            baked[name] = number_column(name, np.where(gaps, value, given) if gaps.any() else given)
        return baked

    def tidy(self) -> dict[str, Any]:
        terms, values = terms_and_values(self.values)
        return {"terms": terms, "value": values}


@dataclass(frozen=True)
class ImputeMean(StepAction):
    name: ClassVar = "impute_mean"
    words: ClassVar = "Fill the gaps in {} with the mean"
    fills_gaps: ClassVar = True
    takes_arrays: ClassVar = True

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return FittedImputeNumber({series.name: statistic_of(series, mean) for series in columns})


@dataclass(frozen=True)
class ImputeMedian(StepAction):
    name: ClassVar = "impute_median"
    words: ClassVar = "Fill the gaps in {} with the median"
    fills_gaps: ClassVar = True
    takes_arrays: ClassVar = True

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return FittedImputeNumber({s.name: statistic_of(s, np.median) for s in columns})


@dataclass(frozen=True)
class FittedImputeMode(FittedAction):
    """Each column's levels, and the position of the mode."""

    modes: dict[str, tuple[Levels, int]]

    def bake(self, table: Table) -> Table:
        return {**table, **{n: with_gaps_filled(table[n], *mode) for n, mode in self.modes.items()}}

    def tidy(self) -> dict[str, Any]:
        labels = [levels.labels[mode] for levels, mode in self.modes.values()]
        return {"terms": list(self.modes), "value": labels}


@dataclass(frozen=True)
class ImputeMode(StepAction):
    name: ClassVar = "impute_mode"
    words: ClassVar = "Fill the gaps in {} with the commonest value"
    fills_gaps: ClassVar = True
    accepts: ClassVar = ("nominal", "boolean")

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        modes = {}
        for series in columns:
            _refuse_empty(series)
            levels = Levels.of(series)
            modes[series.name] = levels, _drawn_mode(level_counts(series, levels))
        return FittedImputeMode(modes)


def _drawn_mode(counts: Ints) -> int:
    """The commonest level. As in R, this takes a draw even when there is no tie."""
    modes = np.flatnonzero(counts == counts.max())
    return int(modes[current_stream().index(len(modes))])


def _refuse_empty(series: pl.Series) -> None:
    if len(missing_rows(series)) == len(series):
        raise nothing_to_learn(series.name)


@dataclass(frozen=True)
class FittedImputeFromOthers(FittedAction):
    """Imputation that looks at the rest of the row, as it was before this step."""

    predictors: dict[str, tuple[str, ...]]  # of each column to fill
    levels: dict[str, Levels]  # of those, among all the columns, that are not read as numbers

    def reads(self, chosen: tuple[str, ...]) -> tuple[str, ...]:
        return (*chosen, *(name for names in self.predictors.values() for name in names))

    def _predictors_at(self, name: str, table: Table, rows: Ints) -> Table:
        return rows_of({other: table[other] for other in self.predictors[name]}, rows)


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


def _with_numbers_filled(series: pl.Series, gaps: Ints, fill: Floats) -> pl.Series:
    values = numbers(series).copy()
    values[gaps] = fill
    return number_column(series.name, values)


@dataclass(frozen=True, eq=False)
class FittedImputeKnn(FittedImputeFromOthers):
    """The training rows: donors to the new rows that are nearest by Gower's (1971) distance."""

    training: dict[str, Floats]
    ranges: dict[str, float]  # NaN for level codes; constant columns are absent
    neighbors: int

    def bake(self, table: Table) -> Table:
        baked = dict(table)
        for name in self.predictors:
            gaps = missing_rows(table[name])
            fill = self._imputed(name, self._predictors_at(name, table, gaps), len(gaps))
            if np.isnan(fill).any():
                warn(
                    f"step_impute_knn() could not fill {name!r} in rows that have nothing to "
                    "compare by. Follow it with step_impute_mean() or step_impute_mode()."
                )
            if name in self.levels:
                codes = np.nan_to_num(fill, nan=-1).astype(np.intp)
                baked[name] = with_gaps_filled(table[name], self.levels[name], codes)
            else:
                baked[name] = _with_numbers_filled(table[name], gaps, fill)
        return baked

    def _imputed(self, name: str, predictors: Table, count: int) -> Floats:
        useful = [other for other in predictors if other in self.ranges]
        if not count or not useful:
            return np.full(count, np.nan)
        has_value = ~np.isnan(self.training[name])
        values = self.training[name][has_value]
        donors = np.array([self.training[other][has_value] for other in useful])
        rows = np.array([_as_codes(predictors[other], self.levels.get(other)) for other in useful])
        ranges = np.array([self.ranges[other] for other in useful])
        nearest = nearest_donors(rows, donors, ranges, self.neighbors)
        if name in self.levels:
            votes = (values[found[found >= 0]].astype(np.intp) for found in nearest)
            return np.array([_drawn_mode(np.bincount(b)) if len(b) else np.nan for b in votes])
        row, place = np.nonzero(nearest >= 0)
        totals = np.bincount(row, values[nearest[row, place]], count)
        return totals / np.bincount(row, minlength=count)

    def tidy(self) -> dict[str, Any]:
        pairs = unnested(self.predictors, "predictors")
        return pairs | {"neighbors": np.full(len(pairs["terms"]), self.neighbors)}


@dataclass(frozen=True)
class ImputeKnn(StepAction):
    name: ClassVar = "impute_knn"
    words: ClassVar = "Fill the gaps in {} from the most similar rows"
    fills_gaps: ClassVar = True
    accepts: ClassVar = USABLE_KINDS
    impute_with: Selector
    neighbors: int = argument(whole_number, tuning=TuningRange((1, 5, 10), (1, 10), whole_from=1))

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        predictors, involved = _imputation_inputs(columns, self.impute_with, training)
        levels = {n: Levels.of(s) for n, s in involved.items() if kind(s.dtype) != "numeric"}
        values = {name: _as_codes(s, levels.get(name)).copy() for name, s in involved.items()}
        ranges = {}
        for name, column in values.items():
            refuse_huge(name, column)
            if name in levels:
                ranges[name] = np.nan
            elif (spread := float(np.fmax.reduce(column) - np.fmin.reduce(column))) > 0:
                ranges[name] = spread
        return FittedImputeKnn(predictors, levels, values, ranges, self.neighbors)


def _as_codes(series: pl.Series, levels: Levels | None) -> Floats:
    """Numbers, or positions among the levels (-1 if unseen); NaN where missing."""
    if levels is None:
        return numbers(series)
    codes = levels.encode(series).astype(np.float64)
    codes[missing_rows(series)] = np.nan
    return codes


@dataclass(frozen=True)
class FittedImputeLinear(FittedImputeFromOthers):
    """A linear model of each column: the coefficient of each design column."""

    coefficients: dict[str, dict[str, float]]

    def bake(self, table: Table) -> Table:
        baked = dict(table)
        for name, model in self.coefficients.items():
            gaps = missing_rows(table[name])
            design = _design_columns(self._predictors_at(name, table, gaps), self.levels, len(gaps))
            weights = np.array([list(model.values())]).T
            (fill,) = weighted_sums(list(design.values()), weights, len(gaps))
            if np.isnan(fill).any():
                warn(
                    f"step_impute_linear() could not fill {name!r} in rows where its predictors "
                    "are missing too. Impute those first, or leave them out of `impute_with`."
                )
            baked[name] = _with_numbers_filled(table[name], gaps, fill)
        return baked

    def tidy(self) -> dict[str, Any]:
        models = [
            [{"term": term, "estimate": value} for term, value in model.items()]
            for model in self.coefficients.values()
        ]
        dtype = pl.List(pl.Struct({"term": pl.String, "estimate": pl.Float64}))
        return {"terms": list(self.coefficients), "model": pl.Series(models, dtype=dtype)}


@dataclass(frozen=True)
class ImputeLinear(StepAction):
    name: ClassVar = "impute_linear"
    words: ClassVar = "Fill the gaps in {} by linear regression"
    fills_gaps: ClassVar = True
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


def _design_columns(predictors: Table, levels: dict[str, Levels], rows: int) -> dict[str, Floats]:
    """The columns of a linear model as R codes and names them; NaN where missing."""
    coding = TreatmentCoding({name: levels.get(name) for name in predictors})
    terms = ["(Intercept)", *coding.names]
    refuse_clashes(terms, ())
    return dict(zip(terms, [np.ones(rows), *coding.coded_columns(predictors)], strict=True))


def _regression(
    target: pl.Series, predictors: Table, levels: dict[str, Levels]
) -> dict[str, float]:
    design, values = _design_columns(predictors, levels, len(target)), numbers(target)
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
