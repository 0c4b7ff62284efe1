"""An Array column as the predictor, beside scikit-learn given the bare matrix."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import knnframe as kf
from benchmarks.timing import LEVEL, Result, against_fastest, race


def _at_size(rows: int, queries: int, width: int = 384) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    x, new_x = (rng.standard_normal((n, width), np.float32) for n in (rows, queries))
    y = rng.random(rows)
    table, new = pl.DataFrame({"e": x, "y": y}), pl.DataFrame({"e": new_x})
    spec, peer = kf.knn_spec(10), KNeighborsRegressor(10, n_jobs=-1)
    scaled = kf.recipe("y ~ e", table).step_normalize("e")
    size = f"{rows:,} x {width}, {queries:,} new"
    for work, ours, theirs in [
        ("fit, predict", lambda: spec.fit("y ~ e", table).predict(new), peer),
        ("lazily", lambda: spec.fit("y ~ e", table).predict(new.lazy()).collect(), peer),
        (
            "normalised",
            lambda: spec.fit(scaled, table).predict(new),
            make_pipeline(StandardScaler(), peer),
        ),
    ]:
        times, answers = race(
            {"knnframe": ours, "scikit-learn": lambda it=theirs: it.fit(x, y).predict(new_x)}
        )
        # scikit-learn measures in float32, which may swap a last neighbour.
        assert np.isclose(answers["knnframe"][".pred"], answers["scikit-learn"]).mean() > 0.98
        yield against_fastest(f"{work}, {size}", times, LEVEL)
    fitted = spec.fit("y ~ e", table)
    times, _ = race({"knnframe": lambda: fitted.explain(new, top=5)})
    yield Result(f"explain(top=5), {size}", times["knnframe"])


def embeddings() -> Iterator[Result]:
    """an Array column of float32, K = 10"""
    yield from _at_size(2000, 200)
    yield from _at_size(50_000, 2000)
