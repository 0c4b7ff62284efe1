"""Products of columns."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.checks import instance
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import numbers
from knnframe.core.hints import explains_calls
from knnframe.core.placeholders import argument
from knnframe.core.selectors import Columns, Table, as_selector
from knnframe.recipes.columns import number_column
from knnframe.recipes.step import AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import refuse_clashes, refuse_too_many
from knnframe.recipes.steps.interaction_terms import FEWER_TERMS, Terms


@dataclass(frozen=True)
class FittedInteract(FittedAction):
    """Each new column's name, and the columns that are multiplied to make it."""

    factors: dict[str, tuple[str, ...]]

    def bake(self, table: Table) -> Table:
        involved = dict.fromkeys(name for term in self.factors.values() for name in term)
        rows = max((len(table[name]) for name in involved), default=0)
        refuse_too_many(len(self.factors), rows, "These interactions", FEWER_TERMS)
        values = {name: numbers(table[name]) for name in involved}
        baked = dict(table)
        for name, term in self.factors.items():
            baked[name] = number_column(name, reduce(np.multiply, [values[n] for n in term]))
        return baked

    def tidy(self) -> dict[str, Any]:
        return {"terms": [":".join(term) for term in self.factors.values()]}


@dataclass(frozen=True)
class Interact(StepAction):
    name: ClassVar = "interact"
    words: ClassVar = "Add the interactions of {}"
    learns: ClassVar = "nothing"
    terms: Terms = field(repr=False)
    sep: str = argument(instance, kind=str, wanted="text")

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        products = self.terms.products(training.table, training.roles)
        names = [self.sep.join(term) for term in products]
        refuse_clashes(names, training.table)
        return FittedInteract(dict(zip(names, products, strict=True)))


class InteractionSteps(AddsSteps):
    """The step that multiplies columns."""

    @explains_calls
    def step_interact(
        self, *columns: Columns, terms: str | None = None, sep: str = "_x_", id: str | None = None
    ) -> Self:
        """Add products of numeric columns, named `a_x_b`. Text needs `step_dummy` first.

        Give R's formula, such as `"~ a:b + starts_with('sex'):fare"`, `"a*b*c"` or
        `"(a + b + c)^2"`, first or as `terms`; or several names or selectors, to cross them.

        Examples:
            >>> rec = kf.recipe("~ .", pl.DataFrame({"a": [2], "b1": [3], "b2": [4]}))
            >>> rec.step_interact("a", kf.starts_with("b")).prep().predictors
            ('a', 'b1', 'b2', 'a_x_b1', 'a_x_b2')
        """
        if terms is not None:
            if columns:
                raise KnnframeError("Give the formula once: first, or as `terms`.")
            columns = (instance(terms, "terms", str, 'a formula in quotes, such as "~ a:b"'),)
        is_formula = any(isinstance(term, str) and set(term) & set(":*^") for term in columns)
        if len(columns) < 2 and not is_formula:
            raise KnnframeError(
                'step_interact() needs columns to multiply: step_interact("a:b"), or '
                'step_interact("a", kf.starts_with("b")).'
            )
        crossed = Terms(tuple(t if isinstance(t, str) else as_selector(t) for t in columns))
        return self._add(Interact.of(crossed, sep), crossed, id)
