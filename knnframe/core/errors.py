"""The error and warning that users see, and the phrases that their messages share."""

import difflib
import inspect
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MOST_NOTES = 6
_GO_BETWEENS = ("polars.", "contextlib")
_collected: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)


class KnnframeError(ValueError):
    """A mistake in the data or in a call. The message says what is wrong and how to mend it."""


class KnnframeWarning(UserWarning):
    """The result stands, but something about it deserves a second look."""


def warn(message: str) -> None:
    """Warn at the user's own line, or add to the list of `collected_warnings`."""
    collected = _collected.get()
    if collected is not None:
        if message not in collected:
            collected.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and (
        frame.f_code.co_filename.startswith(_PACKAGE)
        or frame.f_globals.get("__name__", "").startswith(_GO_BETWEENS)
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, KnnframeWarning, stacklevel=level)


def warn_once(notes: Sequence[str]) -> None:
    """One warning for all that a fit or a run has to say, if anything."""
    shown = list(notes[:_MOST_NOTES])
    if len(notes) > len(shown):
        shown.append(f"There are {len(notes) - len(shown):,} more notes in the result's `advice`.")
    if shown:
        warn("\n".join(shown))


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather this thread's distinct warnings, so that a run can give each of them once."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def listed(values: Iterable[object], most: int = 8) -> str:
    """Values quoted for a message: `'a', 'b' and 3 more`."""
    shown = [repr(value) for value in values]
    if len(shown) > most:
        return f"{', '.join(shown[:most])} and {len(shown) - most:,} more"
    return ", ".join(shown)


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(word: object, options: Iterable[object]) -> str:
    """A sentence that offers the nearest real option, or else lists them."""
    options = list(options)
    folded = {str(option).casefold().strip(): option for option in options}
    nearest = difflib.get_close_matches(str(word).casefold().strip(), folded, n=1)
    if nearest:
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {listed(options, most=12)}." if options else "There are none."


def first_line(error: Exception) -> str:
    """The gist of another library's error, to quote in one of ours."""
    return str(error).partition("\n")[0]
