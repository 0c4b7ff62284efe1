"""What the imputing steps learn, and how each fills a gap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from knnframe.core.array_columns import numbers_or_rows
from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import warn
from knnframe.core.frames import numbers
from knnframe.core.least_squares import weighted_sums
from knnframe.core.levels import Levels
from knnframe.core.selectors import Table
from knnframe.rcompat.stream import current_stream
from knnframe.recipes.columns import missing_rows, number_column, with_gaps_filled
from knnframe.recipes.statistics import Statistic, terms_and_values
from knnframe.recipes.step import FittedAction, rows_of
from knnframe.recipes.step_checks import refuse_clashes
from knnframe.recipes.treatment_coding import TreatmentCoding
from knnframe.search.gower import nearest_donors


def drawn_mode(counts: Ints) -> int:
    """The commonest level. As in R, this takes a draw even when there is no tie."""
    modes = np.flatnonzero(counts == counts.max())
    return int(modes[current_stream().index(len(modes))])


def _with_numbers_filled(series: pl.Series, gaps: Ints, fill: Floats) -> pl.Series:
    values = numbers(series)
    if len(gaps):
        values = values.copy()
        values[gaps] = fill
    return number_column(series.name, values)


@dataclass(frozen=True)
class FittedImputeNumber(FittedAction):
    """One number for each column's gaps."""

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
class FittedImputeMode(FittedAction):
    """Each column's levels, and the position of the one for its gaps."""

    modes: dict[str, tuple[Levels, int]]

    def bake(self, table: Table) -> Table:
        return {**table, **{n: with_gaps_filled(table[n], *mode) for n, mode in self.modes.items()}}

    def tidy(self) -> dict[str, Any]:
        labels = [levels.labels[mode] for levels, mode in self.modes.values()]
        return {"terms": list(self.modes), "value": pl.Series(labels, dtype=pl.String)}


@dataclass(frozen=True)
class FittedImputeFromOthers(FittedAction):
    """Imputation that looks at the rest of the row, as it was before this step."""

    predictors: dict[str, tuple[str, ...]]  # of each column to fill
    levels: dict[str, Levels]  # of those, among all the columns, that are not read as numbers

    def reads(self, chosen: tuple[str, ...]) -> tuple[str, ...]:
        return (*chosen, *(name for names in self.predictors.values() for name in names))

    def _predictors_at(self, name: str, table: Table, rows: Ints) -> Table:
        return rows_of({other: table[other] for other in self.predictors[name]}, rows)


def as_codes(series: pl.Series, levels: Levels | None) -> Floats:
    """Numbers, or positions among the levels (-1 if unseen); NaN where missing."""
    if levels is None:
        return numbers(series)
    codes = levels.encode(series).astype(np.float64)
    codes[missing_rows(series)] = np.nan
    return codes


@dataclass(frozen=True, eq=False)
class FittedImputeKnn(FittedImputeFromOthers):
    """The training rows, which lend their values to the new rows that are most like them."""

    training: dict[str, Floats]
    ranges: dict[str, float]  # NaN for level codes; constant columns are absent
    neighbors: int

    def bake(self, table: Table) -> Table:
        baked = dict(table)
        for name in self.predictors:
            gaps = missing_rows(table[name])
            fill = self._estimates(name, self._predictors_at(name, table, gaps), len(gaps))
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

    def _estimates(self, name: str, predictors: Table, count: int) -> Floats:
        useful = [other for other in predictors if other in self.ranges]
        if not count or not useful:
            return np.full(count, np.nan)
        has_value = ~np.isnan(self.training[name])
        values = self.training[name][has_value]
        donors = np.array([self.training[other][has_value] for other in useful])
        rows = np.array([as_codes(predictors[other], self.levels.get(other)) for other in useful])
        ranges = np.array([self.ranges[other] for other in useful])
        nearest = nearest_donors(rows, donors, ranges, self.neighbors)
        if name in self.levels:
            ballots = (values[found[found >= 0]].astype(np.intp) for found in nearest)
            return np.array([drawn_mode(np.bincount(b)) if len(b) else np.nan for b in ballots])
        row, place = np.nonzero(nearest >= 0)
        totals = np.bincount(row, values[nearest[row, place]], count)
        return totals / np.bincount(row, minlength=count)

    def tidy(self) -> dict[str, Any]:
        others = [other for names in self.predictors.values() for other in names]
        return {
            "terms": [name for name, names in self.predictors.items() for _ in names],
            "predictors": pl.Series(others, dtype=pl.String),
            "neighbors": np.full(len(others), self.neighbors),
        }


def design_columns(predictors: Table, levels: dict[str, Levels], rows: int) -> dict[str, Floats]:
    """The columns of a linear model as R codes and names them; NaN where missing."""
    coding = TreatmentCoding({name: levels.get(name) for name in predictors})
    terms = ["(Intercept)", *coding.names]
    refuse_clashes(terms, ())
    return dict(zip(terms, [np.ones(rows), *coding.coded_columns(predictors)], strict=True))


@dataclass(frozen=True)
class FittedImputeLinear(FittedImputeFromOthers):
    """A linear model of each column: the coefficient of each design column."""

    coefficients: dict[str, dict[str, float]]

    def bake(self, table: Table) -> Table:
        baked = dict(table)
        for name, model in self.coefficients.items():
            gaps = missing_rows(table[name])
            design = design_columns(self._predictors_at(name, table, gaps), self.levels, len(gaps))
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
