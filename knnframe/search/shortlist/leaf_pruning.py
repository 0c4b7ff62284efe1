"""Shortlists that skip far leaves: best for many points and many queries.

1. The points near each query's home leaf give it a first limit.
2. A branch or leaf whose box lies beyond a query's limit is skipped for that query.
3. The rest are scored, and the limits fall as good candidates gather.
"""

from itertools import pairwise

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints, blocks, unravel
from knnframe.search.shortlist.leaf_scorer import LeafScorer
from knnframe.search.shortlist.leaves import Leaves
from knnframe.search.shortlist.low_values import group_minima
from knnframe.search.shortlist.protocol import Shortlist, Shortlister
from knnframe.search.shortlist.sketch import Sketch, SketchedQueries

# If more than this share of the leaves is in reach, scoring them all is faster than picking.
_DENSE_SHARE = 0.5
_SAMPLED_QUERIES = 16
_BOXES_PER_PASS = 150_000
_MOST_HOME_POINTS = 3200
_HOME_SCORES_AT_ONCE = 1 << 20


class LeafPruning(Shortlister):
    """Scores each query against the leaves that could hold its neighbours."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.leaves = Leaves(sketch)

    def locality(self, queries: Floats) -> Ints:
        """A key by which to sort queries, so that a batch shares most of its leaves."""
        return self.leaves.home_leaves(self.leaves.project(self.sketch.coordinates(queries)))

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """The points, of the leaves in reach, that score within each query's limit."""
        leaves, sketched = self.leaves, self.sketch.of_queries(queries)
        projected = leaves.project(sketched.rows[:, :-2] * -0.5)  # a query's row starts with -2q
        scorer = LeafScorer(leaves, sketched, k, self._home_limits(sketched, projected, k))
        projected = projected.T.copy()  # boxes take the axes first
        if self._is_dense(projected, scorer.reach):
            scorer.score_all()
            return scorer.shortlist()

        branch_gaps = leaves.branch_boxes.squared_gaps(projected)
        # Pairs of a branch and a query that has it in reach.
        branches, near = unravel(np.flatnonzero(branch_gaps <= scorer.reach), len(queries))
        for block in blocks(len(near), _BOXES_PER_PASS // leaves.leaves_per_branch):
            in_reach, of_query = leaves.leaves_in_reach(
                branches[block], near[block], projected, scorer.reach
            )
            if len(in_reach):
                scorer.score_pairs(in_reach, of_query)
        return scorer.shortlist()

    def _home_limits(self, sketched: SketchedQueries, projected: Array, k: int) -> Array:
        """First limits, from the scores in a node of the tree above each query's home leaf."""
        leaves = self.leaves
        # A larger node gives a lower limit, but that saves work only where boxes can prune.
        one_in = 16 if self.sketch.columns <= 16 else 64
        wanted = max(8 * k, min(_MOST_HOME_POINTS, len(self.sketch.rows) // one_in))
        # Each level climbed doubles the node.
        climb = min(leaves.levels, ((wanted - 1) // leaves.leaf_size).bit_length())
        nodes = leaves.rows.reshape(-1, leaves.leaf_size << climb, leaves.rows.shape[2])
        homes = leaves.home_leaves(projected) >> climb

        # The queries come sorted by `locality`, so a run of them shares a home and one product.
        starts_a_run = np.diff(homes, prepend=-1) != 0
        starts_a_run[:: max(1, _HOME_SCORES_AT_ONCE // nodes.shape[1])] = True
        minima = [
            group_minima(nodes[homes[start]] @ sketched.rows[start:stop].T, k)
            for start, stop in pairwise([*np.flatnonzero(starts_a_run).tolist(), len(homes)])
        ]
        limits, loose = sketched.first_limits(np.concatenate(minima, axis=1), slice(None), k)
        sketched.check_precision(loose)
        return limits

    def _is_dense(self, projected: Array, reach: Array) -> bool:
        """Whether a sample of the queries has most of the leaves in reach."""
        if len(reach) < 4 * _SAMPLED_QUERIES:
            return False
        sample = slice(None, None, len(reach) // _SAMPLED_QUERIES)
        in_reach = self.leaves.leaf_boxes.squared_gaps(projected[:, sample]) <= reach[sample]
        return bool(in_reach.mean() > _DENSE_SHARE)
