"""Principal components."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.array_columns import elements
from knnframe.core.arrays import Floats
from knnframe.core.checks import flag, instance, number, whole_number
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.frames import is_array, numbers
from knnframe.core.hints import explains_calls
from knnframe.core.least_squares import triangular_factor, weighted_sums
from knnframe.core.levels import numbered
from knnframe.core.placeholders import Tune, TuningRange, argument
from knnframe.core.selectors import Columns, Table
from knnframe.recipes.columns import number_column, refuse_array_gaps, refuse_huge, without
from knnframe.recipes.step import AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import refuse_clashes

# Up to here the data itself is decomposed, which gives the components R's signs.
_MOST_ROWS_AT_ONCE = 100_000
_COMPONENTS = TuningRange((1, 2, 3, 4), ends=(1, 4), whole_from=0)
_SHARES = TuningRange((0.8, 0.9, 0.95), ends=(0, 1))


@dataclass(frozen=True, eq=False)
class FittedPca(FittedAction):
    """Every component's loadings and variance. The first `len(names)` become columns."""

    columns: tuple[str, ...]
    loadings: Floats  # (columns, components)
    variances: Floats
    names: tuple[str, ...]
    keep_original: bool
    terms: tuple[str, ...] = ()  # the rows of `loadings`, if Arrays make them differ from `columns`

    def bake(self, table: Table) -> Table:
        if not self.names:
            return table
        columns = [numbers(part) for name in self.columns for part in elements(table[name])]
        scores = weighted_sums(columns, self.loadings[:, : len(self.names)], len(columns[0]))
        made = {name: number_column(name, x) for name, x in zip(self.names, scores, strict=True)}
        return without(table, () if self.keep_original else self.columns) | made

    def tidy(self) -> dict[str, Any]:
        terms = self.terms or self.columns
        labels = [f"PC{number + 1}" for number in range(len(self.variances)) for _ in terms]
        return {
            "terms": terms * len(self.variances),
            "value": self.loadings.T.flatten(),
            "component": labels,
        }

    def tidy_variance(self) -> dict[str, Any]:
        """The columns of R's `tidy(type = "variance")`."""
        percent = 100 * self.variances / (self.variances.sum() or 1)
        measures = {
            "variance": self.variances,
            "cumulative variance": self.variances.cumsum(),
            "percent variance": percent,
            "cumulative percent variance": percent.cumsum(),
        }
        return {
            "terms": [measure for measure in measures for _ in percent],
            "value": np.concatenate(list(measures.values())),
            "component": np.tile(np.arange(1, len(percent) + 1), len(measures)),
        }


def _complete(series: pl.Series) -> Floats:
    values = numbers(series)
    if count := int(np.count_nonzero(np.isnan(values))):
        raise KnnframeError(
            f"Column {series.name!r} has {counted(count, 'missing value')}. Put "
            "step_impute_mean() or another imputation before this step."
        )
    refuse_huge(series.name, values)
    return values


@dataclass(frozen=True)
class Pca(StepAction):
    name: ClassVar = "pca"
    words: ClassVar = "Take the principal components of {}"
    takes_arrays: ClassVar = True
    refuses_gaps: ClassVar = True
    num_comp: int = argument(whole_number, minimum=0, tuning=_COMPONENTS)
    threshold: float | None = argument(number, optional=True, low=0, high=1, tuning=_SHARES)
    prefix: str = argument(instance, kind=str, wanted="text")
    keep_original_cols: bool = argument(flag)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        if not columns or (not self.num_comp and self.threshold is None):
            return FittedPca((), np.empty((0, 0)), np.empty(0), (), keep_original=True)
        for series in columns:
            if is_array(series.dtype):
                refuse_array_gaps(series)
        parts = [part for series in columns for part in elements(series)]
        values, rows = [_complete(part) for part in parts], len(columns[0])
        matrix = np.array(values).T if rows <= _MOST_ROWS_AT_ONCE else triangular_factor(values)
        _, singular, directions = np.linalg.svd(matrix, full_matrices=False)
        variances = singular**2 / max(rows - 1, 1)
        count = self.num_comp
        if self.threshold is not None:
            count = 1 + int(np.count_nonzero(variances.cumsum() / variances.sum() < self.threshold))
        names = tuple(numbered(self.prefix, min(count, len(variances))))
        chosen = tuple(series.name for series in columns)
        refuse_clashes(names, without(training.table, () if self.keep_original_cols else chosen))
        terms = tuple(part.name for part in parts)
        loadings, keep = directions.T.copy(), self.keep_original_cols
        return FittedPca(chosen, loadings, variances, names, keep, () if terms == chosen else terms)


class PcaSteps(AddsSteps):
    """The step that replaces columns by their principal components."""

    @explains_calls
    def step_pca(
        self,
        *columns: Columns,
        num_comp: int | Tune = 5,
        threshold: float | Tune | None = None,
        prefix: str = "PC",
        keep_original_cols: bool | Tune = False,
        id: str | None = None,
    ) -> Self:
        """Replace the columns by their first `num_comp` principal components.

        As in R, it neither centres nor scales: put `step_normalize` first. `threshold` keeps
        instead as many as explain that share of the variance. `num_comp=0` changes nothing.
        An Array counts as its elements.

        Examples:
            >>> iris = kf.datasets.iris()
            >>> rec = kf.recipe("Species ~ .", iris).step_normalize(kf.all_predictors())
            >>> rec.step_pca(kf.all_predictors(), threshold=0.9).prep().predictors
            ('PC1', 'PC2')
        """
        return self._add(Pca.of(num_comp, threshold, prefix, keep_original_cols), columns, id)
