"""Turning text into columns of 0 and 1, as `step_dummy` does and as a formula does."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.checks import flag
from knnframe.core.errors import KnnframeError, warn
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Levels
from knnframe.core.placeholders import Tune, argument
from knnframe.core.selectors import Columns, Table
from knnframe.recipes.columns import level_codes, nothing_to_learn, without
from knnframe.recipes.step import AddsSteps, FittedAction, StepAction, TrainingTable, unnested
from knnframe.recipes.step_checks import refuse_clashes, refuse_text_gaps
from knnframe.recipes.treatment_coding import indicator_columns, refuse_too_many_dummies, term_names

_RESERVED_IN_R = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN"
    "|NA(_(integer|real|character|complex)_)?"
)


def legal_r_name(text: str) -> str:
    """What R's `make.names` gives."""
    if not re.match(r"[^\W\d_]|\.(?!\d)", text):
        text = f"X{text}"
    text = re.sub(r"[^\w.]", ".", text)
    return f"{text}." if _RESERVED_IN_R.fullmatch(text) else text


@dataclass(frozen=True)
class Indicators:
    """One text column's levels, and the names of the columns for the last of them."""

    levels: Levels
    names: tuple[str, ...]

    @property
    def first(self) -> int:
        """The position of the first level that has a column."""
        return len(self.levels) - len(self.names)

    def columns(self, series: pl.Series) -> dict[str, pl.Series]:
        """The new columns, null where the text is missing."""
        made = indicator_columns(level_codes(series, self.levels), self.levels, self.first)
        # One large block goes back to the system once a later step replaces it; many small don't.
        block = np.empty((len(self.names), len(series)))
        for line, values in zip(block, made, strict=True):
            line[:] = values
        return {
            name: pl.Series(name, line, nan_to_null=series.has_nulls())
            for name, line in zip(self.names, block, strict=True)
        }


@dataclass(frozen=True)
class FittedDummy(FittedAction):
    """Each text column gives way to its indicators, which go last."""

    indicators: dict[str, Indicators]

    def bake(self, table: Table) -> Table:
        self._check_size(table)
        baked = without(table, self.indicators)
        for name, indicators in self.indicators.items():
            baked |= indicators.columns(table[name])
            if table[name].has_nulls():
                warn(
                    f"Column {name!r} is missing in some rows, so its dummies are too. Fill it "
                    "with step_unknown() or step_impute_mode() before step_dummy() in a recipe, "
                    "or remove those rows first with drop_nulls()."
                )
        return baked

    def origins(self) -> dict[str, str]:
        return {new: name for name, coded in self.indicators.items() for new in coded.names}

    def _check_size(self, table: Table) -> None:
        rows = max((len(table[name]) for name in self.indicators), default=0)
        refuse_too_many_dummies({name: len(i.names) for name, i in self.indicators.items()}, rows)

    def tidy(self) -> dict[str, Any]:
        coded = {name: i.levels.labels[i.first :] for name, i in self.indicators.items()}
        return unnested(coded, "columns")


@dataclass(frozen=True)
class FittedFormulaDummy(FittedDummy):
    """The indicators take their column's place. No later step can impute them."""

    def bake(self, table: Table) -> Table:
        self._check_size(table)
        baked = {}
        for name, series in table.items():
            if name not in self.indicators:
                baked[name] = series
            else:
                refuse_text_gaps(table, {name: name})
                baked |= self.indicators[name].columns(series)
        return baked


@dataclass(frozen=True)
class Dummy(StepAction):
    name: ClassVar = "dummy"
    words: ClassVar = "Make dummy variables from {}"
    accepts: ClassVar = ("nominal",)
    learns: ClassVar = "levels"
    learned: ClassVar[type[FittedDummy]] = FittedDummy
    one_hot: bool = argument(flag)

    def names(self, column: str, levels: Levels) -> tuple[str, ...]:
        labels = levels.labels if self.one_hot else levels.labels[1:]
        legal = {label: legal_r_name(label) for label in labels}
        uses = Counter(legal.values())
        return tuple(
            f"{column}_{name if uses[name] == 1 else text}" for text, name in legal.items()
        )

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        levels = {series.name: Levels.of(series) for series in columns}
        first = 0 if self.one_hot else 1
        refuse_too_many_dummies(
            {name: len(found) - first for name, found in levels.items()}, rows=0
        )
        indicators = {}
        for name, found in levels.items():
            if not len(found):
                raise nothing_to_learn(name)
            if len(found) == 1:
                raise KnnframeError(
                    f"Column {name!r} has only the value {found.values[0]!r} in the training "
                    "rows. Leave it out, or remove it first with step_zv() in a recipe."
                )
            indicators[name] = Indicators(found, self.names(name, found))
        made = [name for item in indicators.values() for name in item.names]
        refuse_clashes(made, training.table)
        return self.learned(indicators)


@dataclass(frozen=True)
class FormulaDummy(Dummy):
    """The coding of R's formulas, whose columns have names such as `islandDream`."""

    learned: ClassVar = FittedFormulaDummy

    def names(self, column: str, levels: Levels) -> tuple[str, ...]:
        return term_names(column, levels)


class DummySteps(AddsSteps):
    """The step that turns text into numbers."""

    @explains_calls
    def step_dummy(
        self, *columns: Columns, one_hot: bool | Tune = False, id: str | None = None
    ) -> Self:
        """Replace each text column by columns of 0 and 1, named `column_level`.

        As in R, the first level gets no column, which puts it closer to every other level
        (distance 1) than they are to each other (1.41). `one_hot=True` gives every level a
        column and keeps all pairs equally far apart, which usually suits KNN.

        Spaces and signs in a level become dots, as in R. Levels that would then share a name,
        such as `A+` and `A-`, keep their own spelling.

        Examples:
            >>> data = pl.DataFrame({"size": ["big", "small", "very big"]})
            >>> kf.recipe("~ size", data).step_dummy("size").prep().bake().columns
            ['size_small', 'size_very.big']
        """
        return self._add(Dummy.of(one_hot), columns, id)
