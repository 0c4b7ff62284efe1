"""Steps that make or recode categories, such as levels for new, missing and rare values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.checks import instance, number
from knnframe.core.errors import KnnframeError
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Levels
from knnframe.core.placeholders import Tune, TuningRange, argument
from knnframe.core.selectors import Columns, Table
from knnframe.recipes.columns import from_codes, level_counts, missing_rows, with_gaps_filled
from knnframe.recipes.step import AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.steps.dates import DateFeature, DateParts
from knnframe.recipes.steps.integer_codes import IntegerCodes


@dataclass(frozen=True)
class FittedNovel(FittedAction):
    """Each column's levels, of which the last takes every value that is not among them."""

    levels: dict[str, Levels]

    def bake(self, table: Table) -> Table:
        return {
            **table,
            **{n: self._recoded(table[n], levels) for n, levels in self.levels.items()},
        }

    def _recoded(self, series: pl.Series, levels: Levels) -> pl.Series:
        codes = levels.encode(series)
        codes[codes < 0] = len(levels) - 1
        codes[missing_rows(series)] = -1
        return from_codes(series.name, levels, codes)

    def tidy(self) -> dict[str, Any]:
        added = [levels.labels[-1] for levels in self.levels.values()]
        return {"terms": list(self.levels), "value": pl.Series(added, dtype=pl.String)}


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
        labels = [label for kept in self.retained.values() for label in kept]
        return {
            "terms": [name for name, kept in self.retained.items() for _ in kept],
            "retained": pl.Series(labels, dtype=pl.String),
        }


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

    @explains_calls
    def step_date(
        self,
        *columns: Columns,
        features: DateFeature | Sequence[DateFeature] = ("dow", "month", "year"),
        abbr: bool = True,
        label: bool | Tune = True,
        keep_original_cols: bool = True,
        id: str | None = None,
    ) -> Self:
        """Add parts of the calendar from Date or Datetime columns, named like `day_month`.

        Args:
            *columns: The dates. A Datetime is read by the clock of its own time zone.
            features: Any of "year", "semester", "quarter", "month", "week" (of seven days, from
                1 January), "doy", "mday" and "dow" (the day of the year, month and week), and
                "decimal" (the year with its fraction, for a trend).
            abbr: Whether days and months have short names, such as "Mon" and "Jan".
            label: Whether days and months are text, for `step_dummy`. If not, they are numbers,
                from 1 for Sunday and for January.
            keep_original_cols: Whether the dates stay, as they do in R. A model cannot use a
                date itself, so for one pass False, or give the dates the role "id".
            id: A name for the step.

        Examples:
            >>> from datetime import date
            >>> rec = kf.recipe("~ day", pl.DataFrame({"day": [date(2024, 2, 29)]}))
            >>> rec.step_date("day", keep_original_cols=False).prep().bake().to_dicts()
            [{'day_dow': 'Thu', 'day_month': 'Feb', 'day_year': 2024}]
        """
        return self._add(DateParts.of(features, abbr, label, keep_original_cols), columns, id)
