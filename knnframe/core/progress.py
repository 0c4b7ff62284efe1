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


class _LateBar:
    """Counts steps from the start, but draws nothing (and imports nothing) until `show`."""

    def __init__(self, total: int, title: str, unit: str) -> None:
        self._settings: dict[str, Any] = {"total": total, "desc": title, "unit": unit}
        self._done = 0
        self._bar: Any = None
        self._closed = False
        self._lock = threading.Lock()

    def show(self) -> None:
        # The plain text bar works in terminals and notebooks alike, with no widgets to install.
        from tqdm import tqdm

        with self._lock:
            if not self._closed:
                self._bar = tqdm(initial=self._done, leave=False, **self._settings)

    def step(self) -> None:
        with self._lock:
            self._done += 1
            if self._bar is not None:
                self._bar.update()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._bar is not None:
                self._bar.close()


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook. A log would keep every update."""
    if isinstance(sys.stderr, io.TextIOWrapper):
        return sys.stderr.isatty()
    return sys.stderr is not None  # a notebook puts a stream of its own there


@contextmanager
def progress(total: int, title: str, unit: str) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step. Of nested runs, only the outermost has a bar."""
    if _inside_a_bar.get() or not _is_watched():
        yield lambda: None
        return
    bar = _LateBar(total, title, unit)
    timer = threading.Timer(DELAY_SECONDS, bar.show)
    timer.daemon = True
    token = _inside_a_bar.set(True)
    try:
        timer.start()
        yield bar.step
    finally:
        _inside_a_bar.reset(token)
        timer.cancel()
        bar.close()
