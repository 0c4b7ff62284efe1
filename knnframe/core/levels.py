"""The classes of a column: their order, their codes and the positive one."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from knnframe.core.arrays import Ints
from knnframe.core.caching import cached_property
from knnframe.core.checks import one_of
from knnframe.core.errors import Argument, KnnframeError, suggestion
from knnframe.core.frames import (
    floats,
    kind,
    nan_as_null,
    refuse_infinite,
    unique,
    unnamed,
    unusable,
)

Level: TypeAlias = str | bool | int | float

# R's English collation puts these, in this order, before digits and letters.
_PUNCTUATION = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


@lru_cache(maxsize=4096)
def _collation_key(text: str) -> tuple[Any, ...]:
    """Compare letters first, then accents, then case (lower first)."""
    decomposed = unicodedata.normalize("NFKD", text)
    base = [c for c in decomposed if not unicodedata.combining(c)]
    letters = [
        (0, _PUNCTUATION.index(c)) if c in _PUNCTUATION else (1 + c.isalnum(), ord(c))
        for c in "".join(base).casefold()
    ]
    accents = [ord(c) if unicodedata.combining(c) else 0 for c in decomposed]
    return letters, accents, [c.isupper() for c in base], text


def sorted_like_r(labels: Iterable[str]) -> list[str]:
    """Text in the order of R's `sort` in an English locale."""
    return sorted(labels, key=_collation_key)


def label(value: Level) -> str:
    """A level as text, as it appears in column names: the float 1.0 is `1`."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value)


def numbered(prefix: str, count: int) -> list[str]:
    """Labels as R numbers them: Fold1 to Fold5, or Fold01 to Fold10."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


@dataclass(frozen=True)
class Levels:
    """Ordered classes. `dtype` is the type of a column of them: an Enum, for text."""

    values: tuple[Level, ...]
    dtype: pl.DataType

    @classmethod
    def of_text(cls, values: Iterable[str]) -> "Levels":
        """Text levels in the order given."""
        ordered = tuple(values)
        return cls(ordered, pl.Enum(ordered))

    @classmethod
    def of(cls, series: pl.Series) -> "Levels":
        """An Enum's declared levels, or any other column's distinct values, sorted as in R."""
        if isinstance(series.dtype, pl.Enum):
            return cls(tuple(series.dtype.categories), series.dtype)
        if isinstance(series.dtype, pl.Boolean):
            return cls((False, True), series.dtype)
        if kind(series.dtype) == "other":
            raise unusable(series, "as classes")
        if series.dtype.is_decimal():
            series = series.cast(pl.Float64)
        distinct = set(unique(nan_as_null(series)).to_list()) - {None}
        if kind(series.dtype) == "nominal":
            return cls.of_text(sorted_like_r(distinct))
        if not distinct.isdisjoint([math.inf, -math.inf]):
            refuse_infinite(series.name, floats(series))
        return cls(tuple(sorted(distinct)), series.dtype)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The levels as text."""
        return tuple(label(value) for value in self.values)

    @property
    def probability_columns(self) -> tuple[str, ...]:
        """`.pred_<level>` for each level."""
        return tuple(f".pred_{text}" for text in self.labels)

    def encode(self, series: pl.Series) -> Ints:
        """Each value's position among the levels; -1 if it is missing or is not one of them."""
        if isinstance(self.dtype, pl.Enum):
            if series.dtype != self.dtype:
                series = series.cast(pl.String).cast(self.dtype, strict=False)
            positions = unnamed(series).to_physical()
            if positions.has_nulls():
                positions = positions.cast(pl.Int64).fill_null(-1)
            return positions.to_numpy().astype(np.intp)
        if not self.values:
            return np.full(len(series), -1)
        # Integers stay integers: above 2**53, neighbouring ones would merge as floats.
        exact = series.dtype.is_integer() and series.dtype == self.dtype and not series.has_nulls()
        if exact and series.dtype in (pl.Int128, pl.UInt128):  # NumPy has no such integers
            return Levels.of_text(self.labels).encode(series)
        values = series.to_numpy() if exact else floats(series)
        known = np.array(self.values, dtype=values.dtype)
        codes = np.minimum(known.searchsorted(values), len(known) - 1)
        return np.where(known[codes] == values, codes, -1)

    def decode(self, codes: Ints, name: str) -> pl.Series:
        """A column of the levels at these positions."""
        return self._series[codes.astype(np.uint32)].alias(name)

    @cached_property
    def _series(self) -> pl.Series:
        if isinstance(self.dtype, pl.Enum):
            return self.dtype.categories.cast(self.dtype)
        return pl.Series(self.values, dtype=self.dtype)

    def position(self, value: object, argument: str) -> int:
        """The position of a level that a user named, by its value or as text."""
        for position, level in enumerate(self.values):
            if value == level or value == self.labels[position]:
                return position
        raise KnnframeError(
            Argument(argument),
            f" is {value!r}, which is not a class. {suggestion(value, self.values)}",
        )

    def event(self, event: Level | None = None, event_level: str | None = None) -> int:
        """The position of the positive class: as named, else True or 1, else the first."""
        if event is not None and event_level is not None:
            raise KnnframeError("Give `event` or `event_level`, not both.")
        if event is not None:
            return self.position(event, "event")
        if event_level is not None:
            return int(one_of(event_level, "event_level", ("first", "second")) == "second")
        return int(self.values == (0, 1))  # (False, True) is equal to that too
