"""Timing contenders in turn, and judging a result against its target."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# Timings on a shared machine move by about a tenth, so "level" means at least this ratio.
LEVEL = 0.9

_SHORTEST_JUDGED_SECONDS = 0.1  # nobody waits for a quicker call, so no target applies to it
_BUDGET_SECONDS = 1.5
_SETTLING_SECONDS = 0.12


@dataclass(frozen=True)
class Result:
    """Our cost beside a peer's. A target is the least ratio of theirs to ours."""

    work: str
    ours: float
    peer: str = ""
    theirs: float = 0
    target: float | None = None
    unit: str = "ms"

    @property
    def is_judged(self) -> bool:
        is_quick = self.unit == "ms" and self.ours < _SHORTEST_JUDGED_SECONDS
        return self.target is not None and not is_quick

    @property
    def is_missed(self) -> bool:
        return self.is_judged and self.theirs < self.target * self.ours

    def __str__(self) -> str:
        scale = 1000 if self.unit == "ms" else 1
        line = f"{self.work:<50} {self.ours * scale:9.2f} {self.unit}"
        if self.peer:
            ratio = self.theirs / max(self.ours, 1e-9)
            line += f"  {self.peer:<20} {self.theirs * scale:10.2f} {ratio:8.2f}x"
        if self.is_judged:
            line += f"  target {self.target:.3g}x  {'MISSED' if self.is_missed else 'met'}"
        return line


def once(call: Callable[[], Any]) -> tuple[float, Any]:
    """Seconds taken, and the result."""
    start = time.perf_counter()
    value = call()
    return time.perf_counter() - start, value


def race(calls: Mapping[str, Callable[[], Any]]) -> tuple[dict[str, float], dict[str, Any]]:
    """Each contender's best time over three interleaved rounds, and its result.

    A quick call is repeated within its round. One that takes over 15 seconds runs only once.
    """
    best, values = dict.fromkeys(calls, float("inf")), {}
    for _ in range(3):
        for name, call in calls.items():
            if 10 * _BUDGET_SECONDS < best[name] < float("inf"):
                continue
            time.sleep(_SETTLING_SECONDS)  # the last contender's idle threads spin for a while
            spent, repeats = 0.0, 0
            while spent < _BUDGET_SECONDS / 6 and repeats < 300:
                seconds, values[name] = once(call)
                best[name], spent, repeats = min(best[name], seconds), spent + seconds, repeats + 1
    return best, values


def against_fastest(work: str, times: Mapping[str, float], target: float | None = None) -> Result:
    """knnframe beside the fastest of the other contenders."""
    peer = min((name for name in times if name != "knnframe"), key=times.__getitem__)
    return Result(work, times["knnframe"], peer, times[peer], target)
