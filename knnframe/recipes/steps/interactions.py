"""Products of columns, from formulas that are expanded as R expands them, never evaluated."""

import re
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import polars as pl

from knnframe.core import selectors
from knnframe.core.checks import instance
from knnframe.core.errors import KnnframeError, suggestion
from knnframe.core.formulas import split_terms, unquoted
from knnframe.core.frames import numbers
from knnframe.core.hints import explains_calls
from knnframe.core.limits import NEW_COLUMNS
from knnframe.core.placeholders import argument
from knnframe.core.selectors import ByName, Columns, Roles, Selector, Table, as_selector
from knnframe.recipes.columns import number_column
from knnframe.recipes.step import AddsSteps, FittedAction, StepAction, TrainingTable
from knnframe.recipes.step_checks import refuse_clashes, refuse_too_many

# Each term is a set of columns; the dict keeps the terms in order, each once.
TermSet: TypeAlias = dict[frozenset[str], None]

_FEWER_TERMS = "Interact fewer columns, or pool rare levels with step_other() before step_dummy()."
_CALL = re.compile(r"""(?:kf\.)?([\w.]+)\(\s*(?:(["'])(.*)\2|(.*?))\s*\)""", re.DOTALL)
_BY_ROLE = (selectors.all_predictors, selectors.all_numeric_predictors)
_BY_NAME = (selectors.starts_with, selectors.ends_with, selectors.contains, selectors.matches)


@dataclass(frozen=True, repr=False)
class Terms(Selector):
    """Formulas or selectors, crossed with each other. It chooses the columns that they involve."""

    parts: tuple[str | Selector, ...]

    def products(self, table: Table, roles: Roles) -> list[tuple[str, ...]]:
        """The interactions, smallest first, with columns in the order of their first mention."""
        parser = _TermParser(table, roles)
        terms = reduce(_crossed, [parser.part(part) for part in self.parts])
        return [
            tuple(sorted(term, key=parser.mentioned.__getitem__))
            for term in sorted(terms, key=len)
            if len(term) > 1
        ]

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        return list(dict.fromkeys(name for term in self.products(table, roles) for name in term))

    def __repr__(self) -> str:
        return ":".join(str(part).lstrip("~ ") for part in self.parts)


def _crossed(left: TermSet, right: TermSet) -> TermSet:
    terms: TermSet = {}
    for term in left:
        terms.update(dict.fromkeys(term | other for other in right))
        NEW_COLUMNS.check(len(terms), "Even the first of these interactions", _FEWER_TERMS)
    return terms


@dataclass
class _TermParser:
    """Reads a formula, loosest operator first, and notes the order in which columns appear."""

    table: Table
    roles: Roles
    mentioned: dict[str, int] = field(default_factory=dict)

    def part(self, part: str | Selector) -> TermSet:
        if isinstance(part, Selector):
            return self._chosen(part)
        return self._expression(part if part in self.table else part.strip().lstrip("~").strip())

    def _expression(self, text: str) -> TermSet:
        if text in self.table and text != ".":
            return self._chosen(ByName(text))
        if len(pieces := split_terms(text, "+-")) > 1:
            terms: TermSet = {}
            for sign, piece in pieces:
                found = self._expression(piece)
                terms = {t: None for t in terms if t not in found} if sign == "-" else terms | found
            return terms
        if len(pieces := split_terms(text, "*")) > 1:
            factors = [self._expression(piece) for _, piece in pieces]
            return reduce(lambda left, right: left | right | _crossed(left, right), factors)
        if len(pieces := split_terms(text, ":")) > 1:
            return reduce(_crossed, [self._expression(piece) for _, piece in pieces])
        if len(pieces := split_terms(text, "^")) == 2 and pieces[1][1].isdecimal():
            base = self._expression(pieces[0][1])
            return reduce(_crossed, [base] * min(int(pieces[1][1]) - 1, len(base)), base)
        if text.startswith("(") and text.endswith(")"):
            return self._expression(text[1:-1].strip())
        return self._chosen(_selector(text))

    def _chosen(self, selector: Selector) -> TermSet:
        names = selector.resolve(self.table, self.roles)
        for name in names:
            self.mentioned.setdefault(name, len(self.mentioned))
        return dict.fromkeys(frozenset([name]) for name in names)


def _selector(text: str) -> Selector:
    if not text:
        raise KnnframeError('A column is missing beside an operator. Write terms such as "a:b".')
    if text == ".":
        return selectors.all_predictors()
    call = _CALL.fullmatch(text)
    if not call:
        return ByName(unquoted(text) or text)
    for by_role in _BY_ROLE:
        if call[1] == by_role.__name__ and call[4] == "":
            return by_role()
    for by_name in _BY_NAME:
        if call[1] == by_name.__name__ and call[2]:
            return by_name(call[3])
    known = [f"{f.__name__}()" for f in _BY_ROLE] + [f"{f.__name__}('x')" for f in _BY_NAME]
    raise KnnframeError(
        f"{text} is not a selector that a term can hold; transform columns in an earlier step. "
        f"{suggestion(text, known)}"
    )


@dataclass(frozen=True)
class FittedInteract(FittedAction):
    """Each new column's name, and the columns that are multiplied to make it."""

    factors: dict[str, tuple[str, ...]]

    def bake(self, table: Table) -> Table:
        involved = dict.fromkeys(name for term in self.factors.values() for name in term)
        rows = max((len(table[name]) for name in involved), default=0)
        refuse_too_many(len(self.factors), rows, "These interactions", _FEWER_TERMS)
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
