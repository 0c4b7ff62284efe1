"""Messages in the command line's own terms."""

import re
import shlex
from collections.abc import Iterable

from knnframe.cli.options import OPTION_FOR_ARGUMENT
from knnframe.core.errors import Argument, Message, Remedy


def for_command_line(text: str) -> str:
    """A message with options for its arguments, and the command's remedies. Plain text stays."""
    if isinstance(text, Message):
        return "".join(map(for_command_line, text.parts))
    if isinstance(text, Remedy):
        return text.command
    if isinstance(text, Argument) and text.name in OPTION_FOR_ARGUMENT:
        option = OPTION_FOR_ARGUMENT[text.name]
        if text.value is None or option == "--fill":  # the one that takes no value
            return option
        if isinstance(text.value, bool):
            return f"{option} {'yes' if text.value else 'no'}"
        value = "tab" if text.value == "\t" else str(text.value)
        # Without the =, a value such as -x would be taken for an option.
        return f"{option}{'=' if value.startswith('-') else ' '}{_quoted(value)}"
    return text


def lines_for_command_line(messages: Iterable[str]) -> list[str]:
    """The distinct lines: a tuning run and the last fit often have the same thing to say."""
    lines = (line for text in messages for line in for_command_line(text).splitlines())
    return list(dict.fromkeys(lines))


def _quoted(value: str) -> str:
    """As it must be typed. Double quotes serve on Windows too, but shells expand within them."""
    if re.fullmatch(r"[\w-]+", value):
        return value
    return shlex.quote(value) if re.search(r'[$`!"\\]', value) else f'"{value}"'
