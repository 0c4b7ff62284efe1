"""Advice on raw columns at the ends of the range of floats."""

import numpy as np
import polars as pl
import pytest

import knnframe as kf


def test_a_copy_of_the_outcome_is_named_though_its_gaps_overflow():
    y = np.linspace(-1, 1, 30) + np.tile([10, -10], 15)
    data = pl.DataFrame({"y": y, "huge": y * 1.5e307, "other": np.cos(np.arange(30))})
    with pytest.warns(kf.KnnframeWarning, match="huge") as caught:
        kf.null_model().fit("y ~ .", data)
    assert {warning.category for warning in caught} == {kf.KnnframeWarning}
