"""Shortlists that skip far leaves: best for many points and many queries.

1. The points near each query's home leaf give it a first limit.
2. A branch or leaf whose box lies beyond a query's limit is skipped for that query.
3. The rest are scored, and the limits fall as good candidates gather.
"""

from itertools import pairwise

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints, blocks, ranges, run_starts
from knnframe.core.threads import check_abandoned
from knnframe.search.candidates import Candidates
from knnframe.search.layout import Layout
from knnframe.search.scan import SCORES_PER_TILE
from knnframe.search.shortlist import Shortlist
from knnframe.search.sketch import NEVER, Probes, Sketch

# If more than this share of a branch is in reach, scoring all of it is faster than picking.
_DENSE_SHARE = 0.6
_SAMPLED_QUERIES = 32
_PAIRS_PER_PASS = 50_000
_CACHED_NUMBERS = 1 << 18


class Prune:
    """Scores each query against the leaves that could hold its neighbours."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.layout = Layout(sketch)

    def locality(self, queries: Floats) -> Ints:
        """A key by which to sort queries, so that a batch shares most of its leaves."""
        return self.layout.home_leaves(self._places(self.sketch.probes(queries)))

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """See `Shortlister`."""
        layout = self.layout
        probes = self.sketch.probes(queries)
        places = self._places(probes)
        scorer = _Scorer(layout, probes, k, self._home_limits(probes, places, k))
        places = places.T.copy()
        branch_gaps = layout.branch_boxes.squared_gaps(places)

        for branch in np.flatnonzero((branch_gaps <= scorer.reach).any(axis=1)).tolist():
            first = branch * layout.leaves_per_branch
            leaves = slice(first, first + layout.leaves_per_branch)
            near = np.flatnonzero(branch_gaps[branch] <= scorer.reach)
            if self._is_dense(leaves, near, places, scorer.reach):
                scorer.score_all(leaves, near)
            elif len(near):
                in_reach = self._in_reach(leaves, near, places, scorer.reach)
                leaf, query = np.divmod(np.flatnonzero(in_reach), len(near))
                scorer.score_pairs(leaf + first, near.take(query))
        return scorer.shortlist()

    def _places(self, probes: Probes) -> Array:
        return self.layout.places(probes.rows[:, :-2] * -0.5)

    def _home_limits(self, probes: Probes, places: Array, k: int) -> Array:
        """First limits, from a node around each query's home leaf."""
        layout = self.layout
        wanted = max(8 * k, min(3200, 50 << min(self.sketch.columns, 6)))
        climb = int(np.clip(np.ceil(np.log2(wanted / layout.leaf_size)), 0, layout.levels))
        nodes = layout.leaves.reshape(-1, layout.leaf_size << climb, layout.leaves.shape[2])
        homes = layout.home_leaves(places) >> climb

        is_edge = np.diff(homes, prepend=-1) != 0
        is_edge[:: max(1, 2 * SCORES_PER_TILE // nodes.shape[1])] = True
        limits, blurred = np.empty(len(homes), dtype=np.float32), 0
        for start, stop in pairwise([*np.flatnonzero(is_edge).tolist(), len(homes)]):
            run = slice(start, stop)
            scores = nodes[homes[start]] @ probes.rows[run].T
            limits[run], newly_blurred = probes.first_limits(scores, run, k)
            probes.check_blur(blurred := blurred + newly_blurred)
        return limits

    def _is_dense(self, leaves: slice, near: Ints, places: Array, reach: Array) -> bool:
        """Whether a sample of the queries has most of these leaves in reach."""
        if len(near) < 2 * _SAMPLED_QUERIES:
            return False
        sample = near[:: len(near) // _SAMPLED_QUERIES]
        return bool(self._in_reach(leaves, sample, places, reach).mean() > _DENSE_SHARE)

    def _in_reach(self, leaves: slice, queries: Ints, places: Array, reach: Array) -> Array:
        """(leaves, queries): whether the leaf could hold a neighbour of the query."""
        boxes = self.layout.leaf_boxes[leaves]
        gaps = [
            boxes.squared_gaps(places.take(queries[block], axis=1))
            for block in blocks(len(queries), _CACHED_NUMBERS // boxes.low.size)
        ]
        return np.concatenate(gaps, axis=1) <= reach.take(queries)


class _Scorer:
    """Scores leaves for one batch of queries, and gathers the pairs within their limits.

    Each limit is subtracted inside the matrix product, so a pair passes if its result is <= 0.
    """

    def __init__(self, layout: Layout, probes: Probes, k: int, limits: Array) -> None:
        self.layout, self.probes = layout, probes
        self.candidates = Candidates(probes, k, limits)
        # The subtraction adds rounding of its own.
        self.candidates.slack = probes.slack + 3 * probes.rounding * limits
        self._waiting: list[tuple[Ints, Ints]] = []
        self._waiting_count = 0
        # One more row: a query that nothing passes, to fill up groups.
        self._rows = np.concatenate([probes.rows, np.zeros_like(probes.rows[:1])])
        self._rows[-1, -1] = NEVER
        self._subtract_limits()

    def _subtract_limits(self) -> None:
        limits, rounding = self.candidates.limits, self.probes.rounding
        subtracted = limits.astype(self._rows.dtype) * (1 + 2 * rounding)
        self._rows[:-1, -1] = self.probes.rows[:, -1] - subtracted
        self._to_add_back = subtracted * (1 - rounding)
        # Gaps to boxes are rounded too, so they get a second widening.
        self.reach = self.probes.limits(limits, self.candidates.slack)

    def _keep(self, queries: Ints, results: Array, slots: Ints) -> None:
        self.candidates.add(queries, results + self._to_add_back.take(queries), slots)
        if self.candidates.is_due:
            self.candidates.tighten()
            self._subtract_limits()
        check_abandoned()

    def score_all(self, leaves: slice, queries: Ints) -> None:
        """Score a run of leaves against these queries, in tiles that fit the cache."""
        points = self.layout.leaves[leaves].reshape(-1, self._rows.shape[1])
        first_slot = leaves.start * self.layout.leaf_size
        # Widths that are powers of two collide in the cache.
        width = 240 if points.shape[1] <= 66 else 480
        for block in blocks(len(queries), width):
            chosen = queries[block]
            for tile in blocks(len(points), SCORES_PER_TILE // 240 // 8 * 8):
                results = points[tile] @ self._rows.take(chosen, axis=0).T
                hits = np.flatnonzero(results <= 0)
                row, column = np.divmod(hits, len(chosen))
                self._keep(chosen.take(column), results.take(hits), row + first_slot + tile.start)

    def score_pairs(self, leaves: Ints, queries: Ints) -> None:
        """Score each leaf against its query, now or with later pairs. Leaves must ascend."""
        self._waiting.append((leaves, queries))
        self._waiting_count += len(leaves)
        if self._waiting_count > _PAIRS_PER_PASS:
            self._score_waiting()

    def _score_waiting(self) -> None:
        """Cut each leaf's queries into equal groups, so that one call multiplies many."""
        leaves, queries = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting, self._waiting_count = [], 0
        per_leaf = np.bincount(leaves)
        group_size = int(np.clip(len(queries) // np.count_nonzero(per_leaf) // 16 * 4, 4, 128))
        group_counts = -(-per_leaf // group_size)
        group_leaves = np.repeat(np.arange(len(per_leaf)), group_counts)
        groups = np.full((len(group_leaves), group_size), len(self._rows) - 1)
        groups.ravel()[ranges(run_starts(group_counts) * group_size, per_leaf)] = queries

        leaf_size, columns = self.layout.leaves.shape[1:]
        for block in blocks(len(groups), SCORES_PER_TILE // (leaf_size * max(group_size, columns))):
            chosen, leaf = groups[block], group_leaves[block]
            points = self.layout.leaves.take(leaf, axis=0)
            results = self._rows.take(chosen, axis=0) @ points.transpose(0, 2, 1)
            hits = np.flatnonzero(results <= 0)
            row, place_in_leaf = np.divmod(hits, leaf_size)
            slots = leaf.take(row // group_size) * leaf_size + place_in_leaf
            self._keep(chosen.take(row), results.take(hits), slots)

    def shortlist(self) -> Shortlist:
        """Score what still waits, and give the pairs that are left."""
        if self._waiting_count:
            self._score_waiting()
        return self.candidates.shortlist(self.layout.point_of_slot)
