"""A progress bar that appears only once a run has proved slow."""

import io
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

DELAY_SECONDS = 1.5

_inside_a_bar: ContextVar[bool] = ContextVar("inside_a_bar", default=False)


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook. A log would keep every update."""
    if isinstance(sys.stderr, io.TextIOWrapper):
        return sys.stderr.isatty()
    return sys.stderr is not None  # a notebook puts a stream of its own there


@contextmanager
def progress(total: int, title: str, unit: str) -> Iterator[Callable[[], Any]]:
    """Gives a function to call after each step. Of nested runs, only the outermost has a bar."""
    if _inside_a_bar.get() or not _is_watched():
        yield lambda: None
        return
    # The plain text bar works in terminals and notebooks alike, with no widgets to install.
    from tqdm import tqdm

    with tqdm(
        total=total, desc=title, unit=unit, leave=False, delay=DELAY_SECONDS, miniters=0
    ) as bar:
        # tqdm draws only when it is updated, and the first step may be a long one.
        timer = threading.Timer(DELAY_SECONDS, bar.update, [0])
        timer.start()
        token = _inside_a_bar.set(True)
        try:
            yield bar.update
        finally:
            _inside_a_bar.reset(token)
            timer.cancel()
            timer.join()
