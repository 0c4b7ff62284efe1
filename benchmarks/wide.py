"""Hundreds of columns: images, and embeddings compared by cosine."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from sklearn.neighbors import KNeighborsClassifier

import knnframe as kf
from benchmarks import data
from benchmarks.memory_use import growth_mb, in_a_fresh_process
from benchmarks.timing import LEVEL, Result, race
from knnframe.core.arrays import Array

_PEAK_MB = 800
# Peers break ties at the K-th distance arbitrarily, and some rank in float32.
_LEAST_AGREEMENT = 0.995


def _ours(spec: kf.Spec, training: pl.DataFrame, new: pl.DataFrame) -> Array:
    fitted = spec.set_mode("classification").fit("y ~ .", training)
    return fitted.predict(new).to_series().cast(pl.Int64).to_numpy()


def _sklearn(x: Array, y: Array, new: Array, k: int, metric: str) -> Array:
    model = KNeighborsClassifier(k, algorithm="brute", metric=metric, n_jobs=-1)
    return model.fit(x, y).predict(new)


def _faiss_manhattan(x: Array, y: Array, new: Array, k: int) -> Array:
    import faiss

    index = faiss.IndexFlat(x.shape[1], faiss.METRIC_L1)
    index.add(x.astype(np.float32))
    voters = y[index.search(new.astype(np.float32), k)[1]]
    return (voters[:, :, None] == np.arange(y.max() + 1)).sum(axis=1).argmax(axis=1)


def _raced(work: str, calls: dict, targets: dict[str, float]) -> Iterator[Result]:
    times, answers = race(calls)
    for peer, target in targets.items():
        agreement = np.mean(answers["knnframe"] == answers[peer])
        assert agreement >= _LEAST_AGREEMENT, f"knnframe differs from {peer}"
        yield Result(work, times["knnframe"], peer, times[peer], target)


def _peak_mb(rows: int, queries: int) -> float:
    (x, y), (new, _) = data.fashion_mnist("train"), data.fashion_mnist("t10k")
    frames = data.frame(x[:rows], y[:rows]), data.frame(new[:queries])
    return growth_mb(partial(_ours, kf.knn_spec(5), *frames))[0]


def images(rows: int = 60_000, queries: int = 10_000) -> Iterator[Result]:
    """fit and predict on Fashion-MNIST, by Euclidean and Manhattan distance"""
    if (known := data.fashion_mnist("train")) is None:
        return
    (x, y), new = (part[:rows] for part in known), data.fashion_mnist("t10k")[0]
    training = data.frame(x, y)
    for power, metric, count, targets in (
        (2, "euclidean", queries, {"scikit-learn": 4}),
        (1, "manhattan", queries // 5, {"scikit-learn": 6, "faiss": LEVEL}),
    ):
        spec, asked = kf.knn_spec(5, dist_power=power), new[:count]
        calls = {
            "knnframe": partial(_ours, spec, training, data.frame(asked)),
            # scikit-learn's fast path takes floats only.
            "scikit-learn": partial(_sklearn, x.astype(float), y, asked.astype(float), 5, metric),
        }
        if "faiss" in targets:
            calls["faiss"] = partial(_faiss_manhattan, x, y, asked, 5)
        yield from _raced(f"{metric}, {rows:,} x 784, {count:,} new, K 5", calls, targets)
    used = in_a_fresh_process(_peak_mb, rows, queries)
    yield Result("memory to fit and predict, euclidean", used, "the cap", _PEAK_MB, 1, "MB")


def embeddings(rows: int = 50_000, queries: int = 5_000) -> Iterator[Result]:
    """fit and predict by cosine distance, on an Array column of float32"""
    for shape in ("Gaussian", "clustered"):
        x, y = data.labelled(shape, rows + queries, 384)
        x, y, new = x[:rows].astype(np.float32), y[:rows], x[rows:].astype(np.float32)
        frames = pl.DataFrame({"embedding": x, "y": y}), pl.DataFrame({"embedding": new})
        calls = {
            "knnframe": partial(_ours, kf.knn_spec(10, distance="cosine"), *frames),
            "scikit-learn": partial(_sklearn, x, y, new, 10, "cosine"),
        }
        work = f"{shape}, {rows:,} x 384, {queries:,} new, K 10"
        yield from _raced(work, calls, {"scikit-learn": 2})
