"""Steps that make or recode categories, such as levels for new, missing and rare values."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.checks import flag, instance, number
from knnframe.core.errors import KnnframeError
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Levels
from knnframe.core.placeholders import Tune, TuningRange, argument
from knnframe.core.selectors import Columns, Table
from knnframe.recipes.columns import (
    from_codes,
    level_counts,
    map_columns,
    missing_rows,
    with_gaps_filled,
)
from knnframe.recipes.step import (
    USABLE_KINDS,
    AddsSteps,
    FittedAction,
    StepAction,
    TrainingTable,
    unnested,
)

_KEY = pl.List(pl.Struct({"value": pl.String, "integer": pl.Int64}))


@dataclass(frozen=True)
class FittedNovel(FittedAction):
    """Each column's levels, of which the last takes every value that is not among them."""

    levels: dict[str, Levels]

    def bake(self, table: Table) -> Table:
        recoded = {name: self._recoded(table[name], own) for name, own in self.levels.items()}
        return {**table, **recoded}

    def _recoded(self, series: pl.Series, levels: Levels) -> pl.Series:
        codes = levels.encode(series)
        codes[codes < 0] = len(levels) - 1
        codes[missing_rows(series)] = -1
        return from_codes(series.name, levels, codes)

    def tidy(self) -> dict[str, Any]:
        added = [levels.labels[-1] for levels in self.levels.values()]
        return {"terms": list(self.levels), "value": added}


@dataclass(frozen=True)
class FittedUnknown(FittedNovel):
    """The last level takes the missing values instead."""

    def _recoded(self, series: pl.Series, levels: Levels) -> pl.Series:
        return with_gaps_filled(series, levels, len(levels) - 1)


@dataclass(frozen=True)
class FittedOther(FittedNovel):
    """`levels` holds only the columns that had something to pool."""

    retained: dict[str, tuple[str, ...]]

    def tidy(self) -> dict[str, Any]:
        return unnested(self.retained, "retained")


def _with_level(column: str, labels: tuple[str, ...], added: str, argument: str) -> Levels:
    if added in labels:
        raise KnnframeError(
            f"Column {column!r} already has the level {added!r}. Choose another with `{argument}`."
        )
    return Levels.of_text([*labels, added])


@dataclass(frozen=True)
class Novel(StepAction):
    name: ClassVar = "novel"
    words: ClassVar = "Allow for new levels in {}"
    accepts: ClassVar = ("nominal",)
    learns: ClassVar = "levels"
    learned: ClassVar[type[FittedNovel]] = FittedNovel
    new_level: str = argument(instance, kind=str, wanted="text")

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        return self.learned(
            {
                s.name: _with_level(s.name, Levels.of(s).labels, self.new_level, "new_level")
                for s in columns
            }
        )


@dataclass(frozen=True)
class Unknown(Novel):
    name: ClassVar = "unknown"
    words: ClassVar = "Give a level to the missing values of {}"
    fills_gaps: ClassVar = True
    learned: ClassVar = FittedUnknown


@dataclass(frozen=True)
class Other(StepAction):
    name: ClassVar = "other"
    words: ClassVar = "Pool the rare levels of {}"
    accepts: ClassVar = ("nominal",)
    threshold: float = argument(number, low=0, tuning=TuningRange((0.01, 0.05, 0.1), ends=(0, 0.1)))
    other: str = argument(instance, kind=str, wanted="text")

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        if self.threshold > 1 and not self.threshold.is_integer():
            raise KnnframeError(
                f"`threshold` must be a share below 1 or a whole count, not {self.threshold:g}."
            )
        pooled, retained = {}, {}
        for series in columns:
            levels = Levels.of(series)
            counts = level_counts(series, levels)
            sizes = counts if self.threshold >= 1 else counts / max(counts.sum(), 1)
            common = np.flatnonzero(sizes >= self.threshold)
            if len(levels) and not len(common):
                common = np.array([counts.argmax()])
            kept = retained[series.name] = tuple(levels.labels[code] for code in common)
            if len(kept) < len(levels):
                pooled[series.name] = _with_level(series.name, kept, self.other, "other")
        return FittedOther(pooled, retained)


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


class CategorySteps(AddsSteps):
    """These go before `step_dummy`, or in its place."""

    @explains_calls
    def step_novel(
        self, *columns: Columns, new_level: str | Tune = "new", id: str | None = None
    ) -> Self:
        """Give the level `new_level` to any value that the training rows did not have.

        Examples:
            >>> rec = kf.recipe("~ g", pl.DataFrame({"g": ["a", "b"]})).step_novel("g")
            >>> rec.prep().bake(pl.DataFrame({"g": ["b", "c", None]}))["g"].to_list()
            ['b', 'new', None]
        """
        return self._add(Novel.of(new_level), columns, id)

    @explains_calls
    def step_unknown(
        self, *columns: Columns, new_level: str | Tune = "unknown", id: str | None = None
    ) -> Self:
        """Give the level `new_level` to missing text."""
        return self._add(Unknown.of(new_level), columns, id)

    @explains_calls
    def step_other(
        self,
        *columns: Columns,
        threshold: float | Tune = 0.05,
        other: str | Tune = "other",
        id: str | None = None,
    ) -> Self:
        """Pool the levels rarer than `threshold`: a share of the rows or, from 1 up, a count.

        Unseen values join the level `other` too, if anything was pooled.
        """
        return self._add(Other.of(threshold, other), columns, id)

    @explains_calls
    def step_integer(
        self,
        *columns: Columns,
        strict: bool = True,
        zero_based: bool | Tune = False,
        id: str | None = None,
    ) -> Self:
        """Replace each value by the number of its level, from 1. An unseen value gets 0.

        The levels are an Enum's, in their order, or else the sorted training values. This suits
        ranks such as small, medium and large; for categories with no order, use `step_dummy`.
        `zero_based=True` counts from 0, and gives an unseen value the number after the last.
        `strict=False` gives floats.

        Examples:
            >>> rec = kf.recipe("~ g", pl.DataFrame({"g": ["b", "a"]})).step_integer("g")
            >>> rec.prep().bake(pl.DataFrame({"g": ["a", "b", "c", None]}))["g"].to_list()
            [1, 2, 0, None]
        """
        return self._add(IntegerCodes.of(strict, zero_based), columns, id)
