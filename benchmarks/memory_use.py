"""Measuring memory, each time in a fresh process. It needs Linux."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread
from typing import Any

from benchmarks.timing import once

CAP_MB = 256


def in_a_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def _anonymous_mb() -> float:
    """Resident memory, without mapped files, which the system may drop at any time."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) / 1024


def growth_mb(call: Callable[[], Any]) -> tuple[float, float]:
    """How far memory rises while `call` runs, sampled every 2 ms; and its seconds."""
    readings, done = [_anonymous_mb()], Event()

    def watch() -> None:
        while not done.wait(0.002):
            readings.append(_anonymous_mb())

    watcher = Thread(target=watch)
    watcher.start()
    seconds, _ = once(call)
    done.set()
    watcher.join()
    return max(readings) - readings[0], seconds
