"""Messages in the command line's own terms."""

import re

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
        if isinstance(text.value, bool):
            return f"{option} {'yes' if text.value else 'no'}"
        if text.value is None:
            return option
        is_word = re.fullmatch(r"[\w-]+", str(text.value))
        return f"{option} {text.value}" if is_word else f'{option} "{text.value}"'
    return text
