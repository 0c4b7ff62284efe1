"""`fit` and `predict` beside the fastest exact peer."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import knnframe as kf
from benchmarks import data, peers
from benchmarks.timing import LEVEL, Result, against_fastest, race
from knnframe.core.arrays import Floats, Ints

# By columns and K. With many independent columns, everyone's time is one matrix product. There the
# target is to keep the ratio on record: the lower of those for the two BLAS kernels.
_RATIOS_ON_RECORD = {(32, 10): 3.2, (128, 10): 1.9, (50, 5): 2.1, (50, 50): 2.1}
_RATIOS_ON_RECORD |= {(800, 5): 1.4, (800, 50): 1.1}


def _times(
    x: Floats, y: Ints, queries: int, k: int, power: float = 2, only: tuple[str, ...] = ()
) -> dict[str, float]:
    """Hold out evenly spread rows, race the classifiers, and check that they agree."""
    is_new = np.zeros(len(x), dtype=bool)
    is_new[np.linspace(0, len(x) - 1, queries).astype(int)] = True
    x, y, new = x[~is_new], y[~is_new], x[is_new]
    training, testing, spec = data.frame(x, y), data.frame(new), kf.knn_spec(k, dist_power=power)
    runs = {
        name: lambda count, classify=classify: classify(x, y, new[:count], k, power)
        for name, classify in peers.classifiers(x.shape[1], power).items()
    }
    calls = {name: partial(runs[name], queries) for name in only or peers.contenders(runs, queries)}
    times, answers = race(
        {"knnframe": lambda: spec.fit("y ~ .", training).predict(testing), **calls}
    )

    # Peers break ties at the K-th distance arbitrarily, so they are compared on untied rows.
    # On every sampled row, knnframe must equal a plain vote of all rows within that distance.
    ours, sample = (
        answers.pop("knnframe").to_series().to_numpy(),
        np.arange(0, queries, queries // 25),
    )
    for row, distances in zip(sample, cdist(new[sample], x, "minkowski", p=power), strict=True):
        voters = distances <= np.partition(distances, k - 1)[k - 1] * (1 + 1e-9)
        assert ours[row] == (y[voters].mean() > 0.5), "knnframe differs from a plain vote"
        for name, theirs in answers.items():
            assert voters.sum() > k or ours[row] == theirs[row], f"knnframe differs from {name}"
    return times


def _work(shape: str, rows: int, queries: int, columns: int, k: int) -> str:
    return f"{shape}, {rows:,} x {columns}, {queries:,} new, K {k}"


def _case(
    shape: str, rows: int, queries: int, columns: int, k: int, target: float, power: float = 2
) -> Result:
    times = _times(*data.labelled(shape, rows + queries, columns), queries, k, power)
    work = _work(shape, rows, queries, columns, k) + ("" if power == 2 else f", p {power:g}")
    return against_fastest(work, times, target)


def gaussian() -> Iterator[Result]:
    """fit and predict on Gaussian data, against the fastest exact peer"""
    for rows, queries, columns, k in (
        *((100_000, 10_000, columns, 10) for columns in (8, 16, 32, 128)),
        *((20_000, 2_000, columns, k) for columns in (8, 11, 50, 800) for k in (5, 50)),
        (100_000, 10_000, 8, 5),
        (100_000, 10_000, 8, 50),
        (400_000, 20_000, 9, 15),
    ):
        target = 4.0 if columns == 16 else 2.0
        if columns > 16:
            target = LEVEL * _RATIOS_ON_RECORD[columns, k]
        yield _case("Gaussian", rows, queries, columns, k, target)


def other_shapes() -> Iterator[Result]:
    """fit and predict on other data: never slower than the fastest exact peer"""
    for shape in list(data.SHAPES)[1:]:
        for size in ((20_000, 2_000, 8, 5), (100_000, 10_000, 8, 50), (50_000, 5_000, 40, 15)):
            yield _case(shape, *size, 1)
    digits, digit = load_digits(return_X_y=True)
    for name, table in (("digits", (digits, digit % 2)), ("diamonds", data.diamonds())):
        if table is not None:
            (rows, columns), queries = table[0].shape, len(table[0]) // 4
            work = _work(name, rows - queries, queries, columns, 15)
            yield against_fastest(work, _times(*table, queries, 15), 1)


def few_columns() -> Iterator[Result]:
    """fit and predict on 1 to 7 columns: 2x scikit-learn, and level with SciPy"""
    targets = {"scikit-learn kd-tree": 2, "SciPy KDTree": LEVEL, "pykdtree": None}
    for rows, columns in ((100_000, 1), (100_000, 2), (100_000, 5), (1_000_000, 3), (1_000_000, 7)):
        x, y = data.labelled("Gaussian", rows + rows // 10, columns)
        times = _times(x, y, rows // 10, 10, only=tuple(targets))
        for peer, target in targets.items():
            work = _work("Gaussian", rows, rows // 10, columns, 10)
            yield Result(work, times["knnframe"], peer, times[peer], target)


def other_powers() -> Iterator[Result]:
    """fit and predict with dist_power other than 2: level with the fastest peer"""
    for shape, rows, queries, columns, power in (
        ("Gaussian", 100_000, 10_000, 2, 1),
        ("Gaussian", 100_000, 5_000, 8, 1),
        ("Gaussian", 50_000, 2_000, 32, 1),
        ("clustered", 50_000, 2_000, 32, 1),
        ("Gaussian", 50_000, 2_000, 6, 3),
        ("Gaussian", 10_000, 500, 32, 1.5),
        ("clustered", 20_000, 1_000, 20, 1.5),
    ):
        yield _case(shape, rows, queries, columns, 10, LEVEL, power)
