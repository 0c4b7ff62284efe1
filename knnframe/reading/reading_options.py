"""The arguments of `read_data`, once checked, and how a message offers a list for one."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from knnframe.core.errors import Remedy

WHITE_SPACE = " "  # as a separator: any run of spaces and tabs


@dataclass(frozen=True)
class ReadingOptions:
    """What the user has said about a file. None leaves the matter to the file."""

    header: bool | None
    skip: int | None
    footer: int | None
    drop_lines: list[int]
    row_names: bool | None
    separator: str | None
    quotes: bool | None
    decimal: str | None
    encoding: str | None
    missing: list[str] | None
    text_columns: list[str]
    fill: bool
    sheet: str | None
    name: str | None

    @property
    def markers(self) -> list[str]:
        """What stands for a missing value."""
        return ["NA"] if self.missing is None else self.missing


def list_argument(name: str, values: Sequence[str] | Sequence[int]) -> Remedy:
    """`missing=["NA", "-"]`. It must repeat what was passed before, which it replaces."""
    flag = "--" + name.replace("_", "-")
    return Remedy(
        f"{name}={json.dumps(values, ensure_ascii=False)}",
        command=" ".join(f"{flag}={shlex.quote(str(value))}" for value in values),
    )
