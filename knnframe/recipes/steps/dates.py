"""Parts of the calendar, from dates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias

import polars as pl

from knnframe.core.checks import described, flag, one_of
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import is_date, type_name, unnamed
from knnframe.core.hints import explains_calls
from knnframe.core.placeholders import Tune, argument
from knnframe.core.selectors import Columns, Table
from knnframe.recipes.columns import without
from knnframe.recipes.step import ANY_KIND, AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import refuse_clashes

DateFeature: TypeAlias = Literal[
    "year", "doy", "mday", "week", "decimal", "semester", "quarter", "dow", "month"
]

# Written out, because the calendar module's names follow the locale.
_NAMES = {
    "dow": ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"),
    "month": (
        *("January", "February", "March", "April", "May", "June", "July"),
        *("August", "September", "October", "November", "December"),
    ),
}


def _decimal_year(times: pl.Series) -> pl.Series:
    start = times.dt.truncate("1y")
    now, first, last = (t.dt.epoch("ms") for t in (times, start, start.dt.offset_by("1y")))
    return times.dt.year() + (now - first) / (last - first)


_FEATURES: dict[str, Callable[[pl.Series], pl.Series]] = {
    "year": lambda times: times.dt.year(),
    "doy": lambda times: times.dt.ordinal_day(),
    "mday": lambda times: times.dt.day(),
    "week": lambda times: (times.dt.ordinal_day() + 6) // 7,
    "decimal": _decimal_year,
    "semester": lambda times: (times.dt.month() + 5) // 6,
    "quarter": lambda times: times.dt.quarter(),
    "dow": lambda times: times.dt.weekday() % 7 + 1,
    "month": lambda times: times.dt.month(),
}


def _refuse_other_types(series: pl.Series) -> None:
    if not is_date(series.dtype):
        raise KnnframeError(
            f"Column {series.name!r} has type {type_name(series.dtype)}, but dates are needed. "
            "Choose Date or Datetime columns. Convert text beforehand, with "
            f"data.with_columns(pl.col({series.name!r}).str.to_datetime())."
        )


@dataclass(frozen=True)
class FittedDateParts(FittedAction):
    """The date columns, their features, and the levels of the features that have names."""

    columns: tuple[str, ...]
    features: tuple[str, ...]
    labels: dict[str, tuple[str, ...]]
    keep_original_cols: bool

    def bake(self, table: Table) -> Table:
        baked = without(table, () if self.keep_original_cols else self.columns)
        for name in self.columns:
            _refuse_other_types(table[name])
            for feature in self.features:
                new = f"{name}_{feature}"
                baked[new] = self._part(unnamed(table[name]), feature).alias(new)
        return baked

    def _part(self, times: pl.Series, feature: str) -> pl.Series:
        values = _FEATURES[feature](times)
        if labels := self.labels.get(feature):
            return pl.Series(labels, dtype=pl.Enum(labels)).gather(values - 1)
        return values if values.dtype.is_float() else values.cast(pl.Int64)

    def origins(self) -> dict[str, str]:
        return {f"{name}_{feature}": name for name in self.columns for feature in self.features}

    def tidy(self) -> dict[str, Any]:
        terms = [name for name in sorted(self.columns) for _ in self.features]
        return {
            "terms": terms,
            "value": sorted(self.features) * len(self.columns),
            "ordinal": pl.Series([False] * len(terms), dtype=pl.Boolean),
        }


def _features(value: object, name: str) -> tuple[str, ...]:
    given = [value] if isinstance(value, str) else value
    if not isinstance(given, Sequence) or not given:
        raise KnnframeError(
            f'`{name}` must list one or more, such as ["dow", "month"], not {described(value)}.'
        )
    return tuple(dict.fromkeys(one_of(feature, name, _FEATURES) for feature in given))


@dataclass(frozen=True)
class DateParts(StepAction):
    name: ClassVar = "date"
    words: ClassVar = "Take calendar features from {}"
    accepts: ClassVar = ANY_KIND
    learns: ClassVar = "nothing"
    features: tuple[str, ...] = argument(_features)
    abbr: bool = argument(flag)
    label: bool = argument(flag)
    keep_original_cols: bool = argument(flag)

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        labels = {
            feature: tuple(name[:3] if self.abbr else name for name in names)
            for feature, names in _NAMES.items()
            if self.label and feature in self.features
        }
        names = tuple(series.name for series in columns)
        new = (f"{name}_{feature}" for name in names for feature in self.features)
        refuse_clashes(new, training.table)
        return FittedDateParts(names, self.features, labels, self.keep_original_cols)


class DateSteps(AddsSteps):
    """The step that takes dates apart."""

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
