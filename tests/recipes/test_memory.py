"""Dummies take two copies, the baked rows and the model's, and too many are refused first."""

import subprocess
import sys

import polars as pl
import pytest

import knnframe as kf

BYTES_FOR_A_CELL = """
import pathlib, polars as pl, knnframe as kf

def memory(field):
    return int(pathlib.Path("/proc/self/status").read_text().split(field)[1].split()[0]) * 1024

def fit(rows, levels):
    numbers = pl.int_range(rows, eager=True)
    data = pl.DataFrame({"g": "g" + (numbers % levels).cast(pl.String), "y": numbers / 7})
    recipe = kf.recipe("y ~ g", data).step_dummy("g", one_hot=True)
    kf.knn_spec().fit(recipe.step_normalize(kf.all_predictors()), data)

fit(20, 2)
before = memory("VmRSS:")
fit(10_000, 1000)
print((memory("VmHWM:") - before) / 10_000_000)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory from /proc")
def test_normalised_dummies_take_two_copies():
    run = subprocess.run([sys.executable, "-c", BYTES_FOR_A_CELL], capture_output=True, check=True)
    assert float(run.stdout) < 17  # 16, and a few MB for the columns' own objects


def test_dummies_that_a_laptop_could_not_hold_are_refused():
    data = pl.DataFrame({"g": (pl.int_range(200_000, eager=True) % 2001).cast(pl.String)})
    with pytest.raises(kf.KnnframeError, match=r"400,000,000 cells.*step_other"):
        kf.recipe("~ g", data).step_dummy("g").prep()
