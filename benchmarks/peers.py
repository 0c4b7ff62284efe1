"""The exact KNN classifiers that knnframe is measured against, each using every core."""

from collections.abc import Callable
from functools import partial

import numpy as np
from pykdtree.kdtree import KDTree as PyKDTree
from scipy.spatial import KDTree
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from benchmarks.timing import once
from knnframe.core.arrays import Floats, Ints

Search = Callable[[Floats, Floats, int, float], Ints]
Classify = Callable[[Floats, Ints, Floats, int, float], Ints]


def _pykdtree(x: Floats, new: Floats, k: int, power: float) -> Ints:
    return PyKDTree(x).query(new, k, sqr_dists=True)[1].reshape(len(new), k)


def _scipy(x: Floats, new: Floats, k: int, power: float) -> Ints:
    return KDTree(x).query(new, k, p=power, workers=-1)[1].reshape(len(new), k)


def _sklearn_brute(x: Floats, new: Floats, k: int, power: float) -> Ints:
    searcher = NearestNeighbors(n_neighbors=k, p=power, algorithm="brute", n_jobs=-1)
    return searcher.fit(x).kneighbors(new, return_distance=False)


def searches(columns: int, power: float = 2) -> dict[str, Search]:
    """The searches that can do this work."""
    found: dict[str, Search] = {"scikit-learn brute": _sklearn_brute, "SciPy KDTree": _scipy}
    return found | {"pykdtree": _pykdtree} if power == 2 and columns < 128 else found


def _two_class_vote(search: Search, x: Floats, y: Ints, new: Floats, k: int, power: float) -> Ints:
    return (2 * y.take(search(x, new, k, power)).sum(axis=1) > k).astype(np.intp)


def _sklearn(algorithm: str, x: Floats, y: Ints, new: Floats, k: int, power: float) -> Ints:
    return KNeighborsClassifier(k, p=power, algorithm=algorithm, n_jobs=-1).fit(x, y).predict(new)


def classifiers(columns: int, power: float = 2) -> dict[str, Classify]:
    """The two-class classifiers that can do this work."""
    voting = {name: partial(_two_class_vote, s) for name, s in searches(columns, power).items()}
    return {
        **voting,
        "scikit-learn brute": partial(_sklearn, "brute"),
        "scikit-learn kd-tree": partial(_sklearn, "kd_tree"),
    }


def contenders(run_on: dict[str, Callable[[int], object]], queries: int) -> list[str]:
    """The peers that could be the fastest, judged by how their time grows with a few queries."""
    estimates = {}
    for name, run in run_on.items():
        few, more = (min(once(partial(run, count))[0] for _ in range(2)) for count in (16, 272))
        estimates[name] = few + max(0, more - few) * queries / 256
    return [name for name, seconds in estimates.items() if seconds < 4 * min(estimates.values())]
