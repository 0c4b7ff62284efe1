"""The library's messages, reworded in terms of the command line's options."""

import re

from knnframe.cli.options import READING_OPTIONS

_OPTION_OF_KEYWORD = {
    keyword: "--" + keyword.replace("_", "-")
    for keyword in (*READING_OPTIONS, "neighbors", "seed", "metric", "event", "mode", "engine")
} | {"v": "--folds", "path": "--report"}
_KEYWORD = "|".join(_OPTION_OF_KEYWORD)
_REWORDINGS = {
    "fill=True": "--fill",
    "header=True": "--header yes",
    "header=False": "--header no",
    " in the spec:": ":",
    "give the spec ": "pass ",
    "widen the grid": "widen --neighbors",
    "Try other predictors, scale them, or": "Try other predictors, or",
}


def in_terms_of_options(message: str) -> str:
    """A message on one line, naming options where the library names Python's keywords."""
    for python, command_line in _REWORDINGS.items():
        message = message.replace(python, command_line)
    message = re.sub(rf"`({_KEYWORD})`", lambda found: _OPTION_OF_KEYWORD[found[1]], message)
    message = re.sub(
        rf"""(?<![\w'(])({_KEYWORD})=(?:"(\w+)"|(?=[\d'"]))""",
        lambda found: f"{_OPTION_OF_KEYWORD[found[1]]} {found[2] or ''}",
        message,
    )
    return " ".join(re.sub(r"\bkf\.(\w+)\b(?!\()", r"\1", message).splitlines())
