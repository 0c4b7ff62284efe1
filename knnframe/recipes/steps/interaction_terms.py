"""The formulas of `step_interact`, expanded as R expands them. Nothing is evaluated."""

import re
from dataclasses import dataclass, field
from functools import reduce
from typing import TypeAlias

from knnframe.core import selectors
from knnframe.core.errors import KnnframeError, suggestion
from knnframe.core.formulas import split_terms, unquoted
from knnframe.core.limits import NEW_COLUMNS
from knnframe.core.selectors import ByName, Roles, Selector, Table

# Each term is a set of columns; the dict keeps the terms in order, each once.
TermSet: TypeAlias = dict[frozenset[str], None]

FEWER_TERMS = "Interact fewer columns, or pool rare levels with step_other() before step_dummy()."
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
        NEW_COLUMNS.check(len(terms), "Even the first of these interactions", FEWER_TERMS)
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
