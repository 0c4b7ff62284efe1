"""Choosing columns by name, role, type or pattern, in the order that R chooses them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl
import polars.selectors as cs

from knnframe.core.checks import described, flag, instance
from knnframe.core.errors import KnnframeError, first_line
from knnframe.core.frames import Kind, is_array, kind, require_columns
from knnframe.core.hints import explains_calls

Table: TypeAlias = Mapping[str, pl.Series]
Roles: TypeAlias = Mapping[str, str]
Columns: TypeAlias = "str | Selector | pl.Expr | Iterable[Columns]"

_QUOTED_SELECTOR = re.compile(r"(all_\w+|everything|\w+_with|contains|matches)\(.*\)")


class Selector(ABC):
    """A rule that chooses columns. Combine rules with `-`, `&` and `|`; `-rule` excludes."""

    @abstractmethod
    def resolve(self, table: Table, roles: Roles) -> list[str]:
        """The names that the rule chooses from `table`."""

    def words(self) -> str:
        """The rule as a report would put it."""
        return repr(self)

    def exclusion(self, table: Table) -> "Selector | None":
        """What the rule takes away from those listed before it, if it is an exclusion."""
        return None

    def __neg__(self) -> "Selector":
        return Excluded(self)

    __invert__ = __neg__

    def __sub__(self, other: Columns) -> "Selector":
        return Combined("-", self, as_selector(other))

    def __rsub__(self, other: Columns) -> "Selector":
        return Combined("-", as_selector(other), self)

    def __and__(self, other: Columns) -> "Selector":
        return Combined("&", self, as_selector(other))

    def __rand__(self, other: Columns) -> "Selector":
        return Combined("&", as_selector(other), self)

    def __or__(self, other: Columns) -> "Selector":
        return Combined("|", self, as_selector(other))

    def __ror__(self, other: Columns) -> "Selector":
        return Combined("|", as_selector(other), self)


@dataclass(frozen=True, repr=False)
class ByName(Selector):
    """One column by its literal name. `"-x"` excludes x, unless a column has that very name."""

    name: str

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        if excluded := self.exclusion(table):
            return (-excluded).resolve(table, roles)
        if self.name not in table:
            if _QUOTED_SELECTOR.fullmatch(self.name):
                raise KnnframeError(f"Write the selector without quotes around it: kf.{self.name}.")
            first, _, last = (end.strip() for end in self.name.partition(":"))
            if first in table and last in table:
                raise KnnframeError(
                    f"For the columns from {first!r} to {last!r}, write "
                    f"data[:, {first!r}:{last!r}].columns, without quotes around it."
                )
            require_columns(list(table), [self.name], "the columns at hand")
        return [self.name]

    def exclusion(self, table: Table) -> Selector | None:
        is_exclusion = self.name.startswith("-") and self.name not in table
        return ByName(self.name[1:]) if is_exclusion else None

    def words(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return repr(self.name)


@dataclass(frozen=True, repr=False)
class ByRoleOrType(Selector):
    """The columns with a role, a kind of type, or both."""

    name: str
    role: str | None = None
    kind: Kind | None = None

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        if self.role and table and not roles:
            raise KnnframeError(
                f"{self!r} works only in a recipe with a formula, which gives the columns their "
                "roles. Name the columns, or use kf.all_numeric()."
            )
        return [
            name
            for name, series in table.items()
            if (not self.role or roles.get(name) == self.role)
            and (not self.kind or self._has_kind(series.dtype))
        ]

    def _has_kind(self, dtype: pl.DataType) -> bool:
        return kind(dtype) == self.kind or (self.kind == "numeric" and is_array(dtype))

    def words(self) -> str:
        return " ".join(filter(None, ["all", self.kind, f"{self.role or 'column'}s"]))

    def __repr__(self) -> str:
        return f"{self.name}()"


@dataclass(frozen=True, repr=False)
class ByPattern(Selector):
    """The columns in whose names a regular expression is found."""

    name: str
    text: str
    pattern: re.Pattern[str]

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        return [name for name in table if self.pattern.search(name)]

    def __repr__(self) -> str:
        return f"{self.name}({self.text!r})"


@dataclass(frozen=True, repr=False, eq=False)
class FromPolars(Selector):
    """The columns that a Polars selector chooses."""

    selector: pl.Expr

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        schema = {name: series.dtype for name, series in table.items()}
        try:
            return list(cs.expand_selector(schema, self.selector, strict=False))
        except (TypeError, pl.exceptions.PolarsError) as error:
            reason = first_line(error)
            raise KnnframeError(f"{self!r} could not choose columns: {reason}") from None

    def __repr__(self) -> str:
        return str(self.selector)


@dataclass(frozen=True, repr=False)
class Excluded(Selector):
    """Every column but those chosen."""

    inner: Selector

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        return (everything() - self.inner).resolve(table, roles)

    def exclusion(self, table: Table) -> Selector:
        return self.inner

    def words(self) -> str:
        return f"not {self.inner.words()}"

    def __repr__(self) -> str:
        return f"-{self.inner!r}"


@dataclass(frozen=True, repr=False)
class Combined(Selector):
    """The difference, intersection or union of two rules."""

    operator: Literal["-", "&", "|"]
    left: Selector
    right: Selector

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        left, right = self.left.resolve(table, roles), self.right.resolve(table, roles)
        if self.operator == "|":
            return list(dict.fromkeys(left + right))
        members = set(right)
        return [name for name in left if (name in members) == (self.operator == "&")]

    def words(self) -> str:
        joint = {"-": "except", "&": "that are among", "|": "and"}[self.operator]
        return f"{self.left.words()} {joint} {self.right.words()}"

    def __repr__(self) -> str:
        return f"({self.left!r} {self.operator} {self.right!r})"


@dataclass(frozen=True, repr=False)
class SelectorSequence(Selector):
    """Rules read from left to right. An exclusion that comes first starts from every column."""

    parts: tuple[Selector, ...]

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        chosen: dict[str, None] = {}
        for position, part in enumerate(self.parts):
            if position and (excluded := part.exclusion(table)):
                for name in excluded.resolve(table, roles):
                    chosen.pop(name, None)
            else:
                chosen |= dict.fromkeys(part.resolve(table, roles))
        return list(chosen)

    def words(self) -> str:
        return ", ".join(part.words() for part in self.parts)

    def __repr__(self) -> str:
        return repr(list(self.parts))


def as_selector(columns: Columns) -> Selector:
    """One rule from a name, a selector of ours or of Polars, or a list of any of these."""
    if isinstance(columns, Selector):
        return columns
    if isinstance(columns, str):
        return ByName(columns)
    if isinstance(columns, pl.Expr):
        if not columns.meta.is_column_selection():
            raise KnnframeError(
                f"The expression {columns} computes values, but columns are to be chosen here. "
                'To leave a column out, write kf.all_numeric() - "y" or '
                'cs.numeric() - cs.by_name("y").'
            )
        return FromPolars(columns)
    if isinstance(columns, Iterable) and not isinstance(columns, pl.DataFrame):
        parts = tuple(as_selector(part) for part in columns)
        return parts[0] if len(parts) == 1 else SelectorSequence(parts)
    raise KnnframeError(
        "Choose columns by name, in quotes, or with a selector such as "
        f"kf.all_numeric_predictors(); got {described(columns)}."
    )


@explains_calls
def everything() -> Selector:
    """Every column, whatever its role.

    Examples:
        >>> kf.everything() - "id"
        (everything() - 'id')
    """
    return ByRoleOrType("everything")


@explains_calls
def all_predictors() -> Selector:
    """Every predictor, including those that earlier steps made."""
    return ByRoleOrType("all_predictors", "predictor")


@explains_calls
def all_numeric_predictors() -> Selector:
    """The predictors that hold numbers, or Arrays of them. As in R, Booleans are not among them."""
    return ByRoleOrType("all_numeric_predictors", "predictor", "numeric")


@explains_calls
def all_nominal_predictors() -> Selector:
    """The predictors of type String, Enum or Categorical."""
    return ByRoleOrType("all_nominal_predictors", "predictor", "nominal")


@explains_calls
def all_outcomes() -> Selector:
    """The outcome. `-kf.all_outcomes()` leaves it out of a step."""
    return ByRoleOrType("all_outcomes", "outcome")


@explains_calls
def all_numeric() -> Selector:
    """The columns that hold numbers or Arrays of them, whatever their role."""
    return ByRoleOrType("all_numeric", kind="numeric")


@explains_calls
def all_nominal() -> Selector:
    """The columns of type String, Enum or Categorical, whatever their role."""
    return ByRoleOrType("all_nominal", kind="nominal")


@explains_calls
def starts_with(match: str | Iterable[str], ignore_case: bool = True) -> Selector:
    """The columns whose names begin with `match`, or with any of a list.

    Examples:
        >>> data = pl.DataFrame({"Bill": [1, 2, 3], "mass": [4, 5, 6]})
        >>> kf.scale(data, kf.starts_with("b")).row(0)
        (-1.0, 4)
    """
    return _matching("starts_with", match, ignore_case, r"\A{}")


@explains_calls
def ends_with(match: str | Iterable[str], ignore_case: bool = True) -> Selector:
    """The columns whose names end with `match`, or with any of a list."""
    return _matching("ends_with", match, ignore_case, r"{}\Z")


@explains_calls
def contains(match: str | Iterable[str], ignore_case: bool = True) -> Selector:
    """The columns whose names hold the literal text `match`, or any of a list."""
    return _matching("contains", match, ignore_case, "{}")


@explains_calls
def matches(match: str | Iterable[str], ignore_case: bool = True) -> Selector:
    """The columns in whose names the regular expression `match`, or any of a list, is found."""
    return _matching("matches", match, ignore_case, template=None)


def _matching(
    name: str, match: str | Iterable[str], ignore_case: bool, template: str | None
) -> Selector:
    if isinstance(match, Iterable) and not isinstance(match, str):
        return as_selector([_matching(name, text, ignore_case, template) for text in match])
    instance(match, "match", str, "text")
    flags = re.IGNORECASE if flag(ignore_case, "ignore_case") else re.NOFLAG
    try:
        pattern = re.compile(template.format(re.escape(match)) if template else match, flags)
    except re.error as error:
        raise KnnframeError(
            f"{match!r} is not a regular expression ({error}). For literal text use kf.contains()."
        ) from None
    return ByPattern(name, match, pattern)
