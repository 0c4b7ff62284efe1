"""Which way of shortlisting suits a search. The choice changes the speed, never the answer."""

import math
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from knnframe.core.arrays import Array
from knnframe.core.caching import cached_property
from knnframe.core.threads import single_threaded_blas
from knnframe.search.distance import minkowski
from knnframe.search.shortlist.bound_trial import best_bound, could_pay
from knnframe.search.shortlist.exhaustive import Exhaustive
from knnframe.search.shortlist.full_scan import FullScan
from knnframe.search.shortlist.kd_tree import KdTree
from knnframe.search.shortlist.leaf_pruning import LeafPruning
from knnframe.search.shortlist.protocol import Shortlister
from knnframe.search.shortlist.sketch import Sketch

Method: TypeAlias = Literal["scan", "scan64", "prune", "prune64", "tree", "bound", "exhaustive"]

_BUILDERS: dict[Method, Callable[[Array, float], Shortlister]] = {
    "scan": lambda points, power: FullScan(Sketch(points, np.float32)),
    "scan64": lambda points, power: FullScan(Sketch(points, np.float64)),
    "prune": lambda points, power: LeafPruning(Sketch(points, np.float32)),
    "prune64": lambda points, power: LeafPruning(Sketch(points, np.float64)),
    "tree": KdTree,
    "exhaustive": Exhaustive,
}

# What to try when a method cannot rank a batch's neighbours. "exhaustive" always can.
_MORE_PRECISE: dict[Method, Method] = {
    "scan": "scan64",
    "prune": "prune64",
    "scan64": "exhaustive",
    "prune64": "exhaustive",
    "tree": "exhaustive",
}

_NUMBERS_TO_REPAY_A_SKETCH = 16_000
_MOST_COLUMNS = 100_000  # well within what the sketch's error bound and range allow
_MOST_SCANNED_POINTS = 8192
_QUERIES_TO_REPAY_LEAVES = 256
_MOST_TREE_COLUMNS = 4
_SAMPLED_POINTS = 4096
_NEAR_QUANTILE = 0.001
_MOST_TREE_POWER = 8
_PAIRS_TO_REPAY_A_TREE = 100_000


class Shortlisters:
    """A set of points' shortlisters, each built on first use and then kept."""

    def __init__(self, points: Array, power: float) -> None:
        self.points, self.power = points, power
        self._built: dict[Method, Shortlister] = {}
        self._queries_seen = 0
        self._has_tried_a_bound = False

    def choose(self, queries: int, k: int) -> Method:
        """The fastest method for this many more queries."""
        count, columns = self.points.shape
        # A call costs a scan as much as several queries do, as it must read every point.
        self._queries_seen += queries + 8
        if self.points.size * queries < _NUMBERS_TO_REPAY_A_SKETCH or columns > _MOST_COLUMNS:
            return "exhaustive"
        if self.power != 2:
            repaid = count * self._queries_seen > _PAIRS_TO_REPAY_A_TREE
            if repaid and self._tree_prunes:
                return "tree"
        if self._bound_pays(k):
            return "bound"
        if self.power != 2:
            return "exhaustive"
        if count <= max(_MOST_SCANNED_POINTS, 32 * k):  # too little to skip
            return "scan"
        # With many columns and a large k, boxes skip little, and a scan's first limits are tighter.
        # With still more columns, its narrow products lose that gain.
        if 12 < columns <= 64 and count <= min(400 * k, 4 * _MOST_SCANNED_POINTS):
            return "scan"
        if self._queries_seen < _QUERIES_TO_REPAY_LEAVES:
            return "scan"
        # The tree's cost grows faster with both the columns and k.
        return "tree" if columns == 1 or (columns <= 3 and k < 15) else "prune"

    def after(self, method: Method) -> Method:
        """What to try for the queries that a method has given up."""
        if method == "bound":
            return "prune" if self.power == 2 else "exhaustive"
        return _MORE_PRECISE[method]

    def _bound_pays(self, k: int) -> bool:
        """Try a lower bound once enough queries have come, and keep it if it does well."""
        if not self._has_tried_a_bound and could_pay(self.points, self.power, self._queries_seen):
            self._has_tried_a_bound = True
            with single_threaded_blas():  # whose idle threads would spin through the search
                bound = best_bound(self.points, self.power, k)
            if bound:
                self._built["bound"] = bound
        return "bound" in self._built

    @cached_property
    def _tree_prunes(self) -> bool:
        """Whether a tree would pay: sampled points' neighbours are much nearer than the rest."""
        if not 1 <= self.power <= _MOST_TREE_POWER:
            return False
        if self.points.shape[1] <= _MOST_TREE_COLUMNS:
            return True
        sample = self.points[:: 1 + len(self.points) // _SAMPLED_POINTS].astype(np.float64)
        with np.errstate(all="ignore"):
            lengths = [
                minkowski(sample - point, self.power) for point in sample[:: 1 + len(sample) // 5]
            ]
            near, usual = np.quantile(lengths, [_NEAR_QUANTILE, 0.5], axis=1)
            nearness = float(np.median(near / usual))
        # More points bring the neighbours nearer than the sample's, which helps the tree.
        nearness /= math.pow(len(self.points) / 50_000, 0.1)
        # Measuring every pair is much cheaper at a power of 1, so there the tree must do better.
        return nearness < (0.33 if self.power == 1 else 0.42)

    def __getitem__(self, method: Method) -> Shortlister:
        if method not in self._built:
            # No lock is held while building, as a builder may wait for the thread pool.
            self._built.setdefault(method, _BUILDERS[method](self.points, self.power))
        return self._built[method]
