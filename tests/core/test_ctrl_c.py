"""Ctrl-C ends long work, in a fresh process and so under the handler that Polars installs."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Signals a process group")

# Each job takes minutes. The allowance is for a busy machine.
SECONDS_ALLOWED = 10
SCRIPT = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import polars as pl
import scipy.spatial

import knnframe as kf

def predict(threads=2, is_lazy=False, **settings):
    kf.set_threads(threads)
    fitted = kf.workflow("y ~ .", kf.knn_spec(dist_power=3, **settings)).fit(data)
    print(flush=True)
    fitted.predict(data.lazy()).collect() if is_lazy else fitted.predict(data)

def resample(pool):
    folds = kf.vfold_cv(data, v=6, seed=1)
    with pool:
        pool.submit(kf.get_threads).result()
        print(flush=True)
        kf.knn_spec(dist_power=3).fit_resamples("y ~ .", folds, executor=pool)

if __name__ == "__main__":
    x = np.random.default_rng(0).normal(size=(100_000, 30))
    data = pl.DataFrame(x, orient="row").with_columns(y=x[:, 0] > x[:, 1])
    {job}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "job",
    [
        "predict()",
        "predict(threads=1)",
        "predict(is_lazy=True)",
        "predict(engine='kknn')",
        "resample(ThreadPoolExecutor(1))",
        "resample(ProcessPoolExecutor(1, multiprocessing.get_context('spawn')))",
    ],
)
def test_ctrl_c_ends_the_process(job, tmp_path):
    (script := tmp_path / "job.py").write_text(SCRIPT.format(job=job), encoding="utf-8")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], start_new_session=True, **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(2)  # to be well inside the search
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
            errors = process.communicate(timeout=SECONDS_ALLOWED)[1]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert b"KeyboardInterrupt" in errors
