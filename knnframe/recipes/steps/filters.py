"""Steps that remove columns: by name, for not varying, or for repeating others."""

import itertools
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias, get_args

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import number, one_of
from knnframe.core.errors import listed, warn
from knnframe.core.frames import floats, is_array, nan_as_null, numbers, refuse_infinite, unnamed
from knnframe.core.hints import explains_calls
from knnframe.core.placeholders import Tune, TuningRange, argument
from knnframe.core.selectors import Columns, Table
from knnframe.rcompat.sums import is_constant
from knnframe.recipes.columns import unusable_predictor, without
from knnframe.recipes.step import ANY_KIND, AddsSteps, FittedAction, StepAction, TrainingTable

CorrelationMethod: TypeAlias = Literal["pearson", "spearman"]


@dataclass(frozen=True)
class FittedRemove(FittedAction):
    """The columns that go."""

    columns: tuple[str, ...]

    def bake(self, table: Table) -> Table:
        return without(table, self.columns)

    def reads(self, chosen: tuple[str, ...]) -> tuple[str, ...]:
        return ()

    def discarded(self) -> tuple[str, ...]:
        return self.columns

    def tidy(self) -> dict[str, Any]:
        return {"terms": self.columns}


@dataclass(frozen=True)
class Remove(StepAction):
    name: ClassVar = "rm"
    words: ClassVar = "Remove {}"
    learns: ClassVar = "nothing"
    accepts: ClassVar = ANY_KIND

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return FittedRemove(tuple(series.name for series in columns))


def _present_values(series: pl.Series) -> pl.Series:
    """The values that are not missing, for counting."""
    if (series.dtype.is_nested() and not is_array(series.dtype)) or series.dtype.is_object():
        raise unusable_predictor(series)
    if series.dtype.is_float():
        refuse_infinite(series.name, floats(series))
    return nan_as_null(unnamed(series)).drop_nulls()


def _has_fewer_distinct(values: pl.Series, count: float) -> bool:
    # The first rows usually settle it, without hashing a long column.
    return all(part.n_unique() < count for part in (values.head(int(2 * count) + 100), values))


@dataclass(frozen=True)
class ZeroVariance(StepAction):
    name: ClassVar = "zv"
    words: ClassVar = "Remove any constant column among {}"
    spares_outcome: ClassVar = True
    accepts: ClassVar = ANY_KIND

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return FittedRemove(
            tuple(s.name for s in columns if _has_fewer_distinct(_present_values(s), 2))
        )


@dataclass(frozen=True)
class NearZeroVariance(StepAction):
    name: ClassVar = "nzv"
    words: ClassVar = "Remove any nearly constant column among {}"
    spares_outcome: ClassVar = True
    accepts: ClassVar = ANY_KIND
    freq_cut: float = argument(number, low=0, tuning=TuningRange((5.0, 15.0, 25.0), ends=(5, 25)))
    unique_cut: float = argument(
        number, low=0, high=100, tuning=TuningRange((5.0, 10.0, 20.0), ends=(0, 100))
    )

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return FittedRemove(tuple(s.name for s in columns if self._is_nearly_constant(s)))

    def _is_nearly_constant(self, series: pl.Series) -> bool:
        values = _present_values(series)
        if _has_fewer_distinct(values, 2):
            return True
        if not _has_fewer_distinct(values, len(series) * self.unique_cut / 100 + 1):
            return False
        counts = np.sort(values.value_counts().get_column("count").to_numpy())
        has_few_values = 100 * len(counts) / len(series) <= self.unique_cut
        return bool(has_few_values and counts[-1] / counts[-2] > self.freq_cut)


def _correlations(columns: list[Floats], method: str) -> Floats:
    """Each pair's correlation, over the rows where both are present."""
    result = _complete_correlations(columns, method)
    present = [~np.isnan(values) for values in columns]
    has_gaps = [not rows.all() for rows in present]
    if any(has_gaps):
        for i, j in itertools.combinations_with_replacement(range(len(columns)), 2):
            if has_gaps[i] or has_gaps[j]:
                both = present[i] & present[j]
                pair = _complete_correlations([columns[i][both], columns[j][both]], method)
                result[i, j] = result[j, i] = pair[0, 1]
    return result


def _complete_correlations(columns: list[Floats], method: str) -> Floats:
    """Correlations of complete columns; NaN for a constant one."""
    if len(columns[0]) < 2:
        return np.full((len(columns), len(columns)), np.nan)
    if method == "spearman":
        columns = [floats(pl.Series(values).rank()) for values in columns]
    matrix = np.array(columns)
    for values in matrix:
        least, most = values.min(), values.max()
        values -= values.mean()
        values /= np.nan if is_constant(least, most - least) else most - least
    return np.asarray(np.corrcoef(matrix))


@dataclass(frozen=True)
class Correlation(StepAction):
    name: ClassVar = "corr"
    words: ClassVar = "Remove highly correlated columns among {}"
    spares_outcome: ClassVar = True
    threshold: float = argument(
        number, low=0, high=1, tuning=TuningRange((0.7, 0.8, 0.9), ends=(0, 1))
    )
    method: str = argument(one_of, options=get_args(CorrelationMethod))

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        if len(columns) < 2:
            return FittedRemove(())
        sizes = np.abs(_correlations([numbers(series) for series in columns], self.method))
        if constant := [columns[i].name for i in np.flatnonzero(np.isnan(sizes.diagonal()))]:
            warn(
                f"step_corr() passed over {listed(constant)}: a column that does not vary has no "
                "correlation. Remove such columns first with step_zv()."
            )
        sizes = np.nan_to_num(sizes)
        means = sizes.mean(axis=0)
        later, earlier = np.nonzero(np.tril(sizes > self.threshold, -1))
        later_goes = means[later] > means[earlier] + 1e-13  # closer than this is a tie
        removed = dict.fromkeys([*later[later_goes], *earlier[~later_goes]])
        return FittedRemove(tuple(columns[position].name for position in removed))


class FilterSteps(AddsSteps):
    """`tidy` lists the columns that went. The filters pass over the outcome, if it is chosen."""

    @explains_calls
    def step_rm(self, *columns: Columns, id: str | None = None) -> Self:
        """Remove the columns."""
        return self._add(Remove(), columns, id)

    @explains_calls
    def step_zv(self, *columns: Columns, id: str | None = None) -> Self:
        """Remove the columns that have fewer than two distinct values in the training rows.

        Examples:
            >>> data = pl.DataFrame({"a": [1, 2], "b": [7, 7]})
            >>> kf.recipe("~ .", data).step_zv(kf.all_predictors()).prep().predictors
            ('a',)
        """
        return self._add(ZeroVariance(), columns, id)

    @explains_calls
    def step_nzv(
        self,
        *columns: Columns,
        freq_cut: float | Tune = 95 / 5,
        unique_cut: float | Tune = 10,
        id: str | None = None,
    ) -> Self:
        """Remove the columns that are constant or nearly so.

        Nearly means that the commonest value is over `freq_cut` times as common as the next,
        and that the distinct values number at most `unique_cut` percent of the rows.
        """
        return self._add(NearZeroVariance.of(freq_cut, unique_cut), columns, id)

    @explains_calls
    def step_corr(
        self,
        *columns: Columns,
        threshold: float | Tune = 0.9,
        method: CorrelationMethod | Tune = "pearson",
        id: str | None = None,
    ) -> Self:
        """Remove one column of each pair whose absolute correlation is above `threshold`.

        The one that is more correlated with all the chosen columns goes. `method` is "pearson"
        or "spearman"; each pair uses the rows where both are present.
        """
        return self._add(Correlation.of(threshold, method), columns, id)
