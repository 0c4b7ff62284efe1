"""Yeo-Johnson at the lambdas where it becomes a logarithm."""

import numpy as np
import polars as pl
import pytest

import knnframe as kf


@pytest.mark.parametrize(("sign", "power"), [(1, 0), (-1, 2)])
def test_yeo_johnson_takes_logs_of_a_column_whose_logs_are_symmetric(sign, power):
    logs = np.linspace(0.5, 6, 30)
    prepared = kf.recipe("~ x", pl.DataFrame({"x": sign * np.expm1(logs)})).step_yeo_johnson("x")
    prepared = prepared.prep()
    assert prepared.tidy(1)["value"].item() == pytest.approx(power, abs=0.001)
    np.testing.assert_allclose(prepared.bake()["x"], sign * logs)
