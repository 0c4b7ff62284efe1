"""Containers, logs and other machines' numerical libraries."""

import io
import os
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

import knnframe as kf
from knnframe.core import progress

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_threads_follow_the_quota_that_polars_found(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(32), raising=False)
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 3)
    assert kf.get_threads() == 3


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "is_shown"), [(io.TextIOWrapper, False), (Terminal, True)])
def test_a_terminal_gets_a_bar_and_a_log_does_not(monkeypatch, stream, is_shown):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stream(written := io.BytesIO(), write_through=True))
    with progress.progress(3, "Resampling", "fold") as step:
        step()
    assert (b"Resampling" in written.getvalue()) == is_shown


def test_the_bar_appears_during_a_long_first_step(monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0.15)
    monkeypatch.setattr(sys, "stderr", Terminal(written := io.BytesIO(), write_through=True))
    with progress.progress(3, "Resampling", "fold"):
        deadline = time.monotonic() + 5
        while not written.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert b"0/3" in written.getvalue()


@pytest.mark.slow
def test_alarms_from_products_are_silenced_in_our_modules_alone():
    script = """
import numpy as np
import knnframe
big = np.full((2, 2), 1e300)
for module in ["knnframe.search", "theirs"]:
    exec(compile("big @ big", module, "exec"), {"__name__": module, "big": big})
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    warned = [line.split(":")[0] for line in ran.stderr.splitlines() if "in matmul" in line]
    assert warned == ["theirs"]


@pytest.mark.slow
@pytest.mark.parametrize("script", ["quickstart", "lesson_kelp", "lesson_penguins"])
def test_an_example_can_be_redirected_on_windows(script, tmp_path):
    # Pictures are slow to make, and are not what is tested.
    run = "import runpy, sys; sys.modules['vl_convert'] = None; sys.argv.pop(0); "
    run += "runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-c", run, EXAMPLES / f"{script}.py", tmp_path]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"accuracy" in printed
