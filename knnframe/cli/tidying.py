"""What the command does to the rows before it splits them: each can be run, or written as code."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from knnframe.core.frames import column, unnamed


class Tidying(Protocol):
    """A change to the data. Its code renames a column, as Polars takes `^a.*$` for a pattern."""

    def run(self, data: pl.DataFrame) -> pl.DataFrame:
        """The changed data."""

    def code(self) -> str:
        """A comment, and Python that changes `data` in the same way."""


@dataclass(frozen=True)
class LeaveOutGaps:
    """Leave out the rows that have no value in a column."""

    name: str
    is_float: bool
    reason: str

    def run(self, data: pl.DataFrame) -> pl.DataFrame:
        return data.filter(unnamed(column(data, self.name)).is_not_null())

    def code(self) -> str:
        values = f"data[{self.name!r}].alias('x')" + (".fill_nan(None)" if self.is_float else "")
        return f"# {self.reason}\ndata = data.filter({values}.is_not_null())"


@dataclass(frozen=True)
class Respell:
    """Give some labels of a column another spelling."""

    name: str
    spellings: Mapping[str, str]

    def run(self, data: pl.DataFrame) -> pl.DataFrame:
        labels = unnamed(data[self.name]).cast(pl.String).replace(self.spellings)
        return data.with_columns(labels.alias(self.name))

    def code(self) -> str:
        return (
            "# These are other spellings of the same classes.\n"
            f"labels = data[{self.name!r}].alias('x').cast(pl.String).replace({self.spellings!r})\n"
            f"data = data.with_columns(labels.alias({self.name!r}))"
        )


@dataclass(frozen=True)
class SortByTime:
    """Put the rows in time order. Those of one time keep their own."""

    name: str

    def run(self, data: pl.DataFrame) -> pl.DataFrame:
        return data.sort(data[self.name].alias("x"), maintain_order=True)

    def code(self) -> str:
        return (
            "# Put the rows in time order.\n"
            f"data = data.sort(data[{self.name!r}].alias('x'), maintain_order=True)"
        )
