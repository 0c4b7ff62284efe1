"""Where the folds run: on this process's threads, or on the user's executor."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from uuid import UUID, uuid4

import numpy as np

from knnframe.core.checks import instance
from knnframe.core.errors import KnnframeError, counted, warn
from knnframe.core.threads import abandoned_when, as_finished, map_threads, one_thread
from knnframe.resampling.split import Split
from knnframe.tuning.fold_work import FoldPlan, FoldResult

# Smaller folds spend their time in Python, where threads only wait for each other. Larger ones
# keep every thread busy with their own search, and one at a time takes less memory.
_ROWS_FOR_PARALLEL_FOLDS = range(1_500, 70_000)
# The data is sent once with each task, so many small folds share one.
_MOST_TASKS = 64


def check_executor(executor: Executor | None) -> None:
    """Refuse what is not an executor, and a pool that would hang."""
    if executor is None:
        return
    wanted = "a concurrent.futures.Executor (with Dask, pass client.get_executor())"
    instance(executor, "executor", Executor, wanted)
    context = getattr(executor, "_mp_context", None)
    # A fork server first imports the main script, which may use Polars above its main guard.
    if context is not None and (method := context.get_start_method()) in ("fork", "forkserver"):
        raise KnnframeError(
            f"`executor` starts its workers with {method}, and Polars hangs in a forked process. "
            'Use ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")).'
        )


def run_folds(
    plan: FoldPlan, splits: Sequence[Split], executor: Executor | None, step: Callable[[], None]
) -> list[FoldResult]:
    """Every split's result, in order. `step` is called as each one finishes."""
    done = {} if executor is None else _run_remotely(plan, splits, executor, step)
    left = [number for number in range(len(splits)) if number not in done]
    if left and executor is not None:
        warn(
            f"A worker died, which broke the executor, so {counted(len(left), 'resample')} ran "
            "in this process instead. The results are the same. Make a new executor for the "
            'next run; in a script, start it under `if __name__ == "__main__":`.'
        )

    def run(number: int) -> FoldResult:
        return plan.run(number, splits[number])

    if splits[0].data.height in _ROWS_FOR_PARALLEL_FOLDS:
        done.update(zip(left, map_threads(run, left, step), strict=True))
    else:
        for number in left:
            done[number] = run(number)
            step()
    return [done[number] for number in range(len(splits))]


def _run_remotely(
    plan: FoldPlan, splits: Sequence[Split], executor: Executor, step: Callable[[], None]
) -> dict[int, FoldResult]:
    """The results by number: all of them, or those that came back before the executor broke."""
    edges = np.linspace(0, len(splits), min(len(splits), _MOST_TASKS) + 1).astype(int).tolist()
    futures: list[Future[dict[int, FoldResult]]] = []
    done: dict[int, FoldResult] = {}
    run_id = uuid4()
    abandoned = _abandonment(run_id)
    try:
        with suppress(BrokenExecutor):
            for start, stop in pairwise(edges):
                task = partial(_run_on_worker, plan, splits[start:stop], start, run_id)
                futures.append(executor.submit(task))
        for future in as_finished(futures):
            with suppress(BrokenExecutor):
                for number, result in future.result().items():
                    done[number] = result
                    step()
    finally:
        abandoned.set()
        for future in futures:
            future.cancel()
    return done


@lru_cache(maxsize=256)
def _abandonment(run_id: UUID) -> threading.Event:
    """Tells a run's tasks in this process to stop. An event itself cannot be sent to a worker."""
    return threading.Event()


def _run_on_worker(
    plan: FoldPlan, splits: Sequence[Split], first: int, run_id: UUID
) -> dict[int, FoldResult]:
    """Consecutive splits, numbered from `first`, on one thread: other workers run beside it."""
    abandoned = _abandonment(run_id)
    try:
        with one_thread(), abandoned_when(abandoned):
            return {number: plan.run(number, split) for number, split in enumerate(splits, first)}
    except KeyboardInterrupt:
        # Ctrl-C reaches worker processes too, and what is in their queue cannot be cancelled.
        abandoned.set()
        raise
