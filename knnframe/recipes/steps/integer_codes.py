"""Categories as whole numbers."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import polars as pl

from knnframe.core.checks import flag
from knnframe.core.levels import Levels
from knnframe.core.placeholders import argument
from knnframe.core.selectors import Table
from knnframe.recipes.columns import level_counts, map_columns, missing_rows
from knnframe.recipes.step import USABLE_KINDS, FittedAction, StepAction, TrainingTable

_KEY = pl.List(pl.Struct({"value": pl.String, "integer": pl.Int64}))


@dataclass(frozen=True)
class FittedIntegerCodes(FittedAction):
    """Each column's levels, in the order of their codes."""

    levels: dict[str, Levels]
    strict: bool
    zero_based: bool

    def bake(self, table: Table) -> Table:
        return map_columns(table, list(self.levels), self._coded)

    def _coded(self, series: pl.Series) -> pl.Series:
        levels = self.levels[series.name]
        positions = levels.encode(series)  # -1 if unseen
        codes = positions % (len(levels) + 1) if self.zero_based else positions + 1
        coded = pl.Series(codes).cast(pl.Int64 if self.strict else pl.Float64)
        return coded.scatter(missing_rows(series), None).alias(series.name)

    def tidy(self) -> dict[str, Any]:
        first = 0 if self.zero_based else 1
        keys = [
            [{"value": label, "integer": code} for code, label in enumerate(levels.labels, first)]
            for levels in self.levels.values()
        ]
        return {"terms": list(self.levels), "value": pl.Series(keys, dtype=_KEY)}


@dataclass(frozen=True)
class IntegerCodes(StepAction):
    name: ClassVar = "integer"
    words: ClassVar = "Number the levels of {}"
    accepts: ClassVar = USABLE_KINDS
    rescales: ClassVar = True
    learns: ClassVar = "levels"
    strict: bool = argument(flag)
    zero_based: bool = argument(flag)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        levels = {series.name: _levels_to_number(series) for series in columns}
        return FittedIntegerCodes(levels, self.strict, self.zero_based)


def _levels_to_number(series: pl.Series) -> Levels:
    """Only an Enum's levels are numbered when no row has them."""
    levels = Levels.of(series)
    if series.dtype != pl.Boolean:
        return levels
    counts = level_counts(series, levels)
    return replace(levels, values=tuple(v for v, n in zip(levels.values, counts, strict=True) if n))
