"""Seeded data of many shapes."""

import gzip
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

import knnframe as kf
from knnframe.core.arrays import Array, Floats

_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def _clustered(rng: Generator, rows: int, columns: int) -> Floats:
    """20 clusters, each a plane of up to four dimensions plus noise."""
    cluster, flat = rng.integers(0, 20, rows), rng.normal(size=(rows, min(4, columns)))
    x = rng.normal(size=(20, columns))[cluster] * 5 + rng.normal(size=(rows, columns)) * 0.05
    for number in range(20):
        x[cluster == number] += flat[cluster == number] @ rng.normal(size=(flat.shape[1], columns))
    return x


def _one_hot(rng: Generator, rows: int, columns: int) -> Floats:
    """Factors of four levels each."""
    return np.eye(4)[rng.integers(0, 4, (rows, -(-columns // 4)))].reshape(rows, -1)[:, :columns]


def _outlier(rng: Generator, rows: int, columns: int) -> Floats:
    x = rng.normal(size=(rows, columns))
    x[rows // 3] = 1e9
    return x


def _sorted(rng: Generator, rows: int, columns: int) -> Floats:
    x = rng.normal(size=(rows, columns))
    return x[x[:, 0].argsort()]


SHAPES: dict[str, Callable[[Generator, int, int], Floats]] = {
    "Gaussian": lambda rng, rows, columns: rng.normal(size=(rows, columns)),
    "clustered": _clustered,
    "heavy-tailed": lambda rng, rows, columns: rng.standard_t(1.5, (rows, columns)),
    "sorted": _sorted,
    "small integers": lambda rng, rows, columns: rng.integers(0, 5, (rows, columns)).astype(float),
    "one-hot": _one_hot,
    "duplicated": lambda rng, rows, columns: rng.normal(size=(rows // 20, columns))[
        rng.integers(0, rows // 20, rows)
    ],
    "one outlier": _outlier,
}


def labelled(shape: str, rows: int, columns: int, classes: int | None = 2) -> tuple[Floats, Array]:
    """Predictors, and an outcome that depends on them: class numbers, or for None an amount."""
    rng = np.random.default_rng([rows, columns])
    x = SHAPES[shape](rng, rows, columns)
    amount = np.tanh(x[:, :3]).sum(axis=1) + rng.normal(size=rows) * 0.7
    if classes is None:
        return x, amount
    return x, np.quantile(amount, np.arange(1, classes) / classes).searchsorted(amount)


def frame(x: Floats, y: Array | None = None) -> pl.DataFrame:
    """The same data as a user of knnframe would hold it."""
    data = pl.DataFrame({f"x{number}": column.copy() for number, column in enumerate(x.T)})
    return data if y is None else data.with_columns(y=y)


def fashion_mnist(part: str) -> tuple[Array, Array] | None:
    """The pixels and labels of "train" or "t10k". Needs Debian's dataset-fashion-mnist."""
    if not _FASHION_MNIST.is_dir():
        return None
    images, labels = (
        np.frombuffer(
            gzip.decompress((_FASHION_MNIST / f"{part}-{name}-ubyte.gz").read_bytes()), "u1"
        )
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 784), labels[8:]


def diamonds() -> tuple[Floats, Array] | None:
    """ggplot2's 53,940 diamonds, standardised, and whether the cut is ideal. Needs R."""
    if not shutil.which("Rscript"):
        return None
    script = "write.csv(data.matrix(ggplot2::diamonds), row.names = FALSE)"
    text = subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout
    table = pl.read_csv(text, infer_schema_length=None)
    x = kf.scale(table.drop("cut")).to_numpy(order="c")
    return x, (table["cut"] == 5).cast(pl.Int64).to_numpy()
