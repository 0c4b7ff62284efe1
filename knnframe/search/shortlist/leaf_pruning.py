"""Shortlists that skip far leaves: best for many points and many queries.

1. The points near each query's home leaf give it a first limit.
2. A branch or leaf whose box lies beyond a query's limit is skipped for that query.
3. The rest are scored, and the limits fall as good pairs gather.
"""

from itertools import pairwise

import numpy as np

from knnframe.core.arrays import (
    Array,
    Floats,
    Ints,
    blocks,
    ranges,
    run_numbers,
    run_starts,
    unravel,
)
from knnframe.core.threads import check_abandoned
from knnframe.search.shortlist.leaves import Leaves
from knnframe.search.shortlist.passing_pairs import PassingPairs
from knnframe.search.shortlist.protocol import Shortlist, Shortlister, group_minima, true_positions
from knnframe.search.shortlist.sketch import NEVER, Sketch, SketchedQueries

# If more than this share of the leaves is in reach, scoring them all is faster than picking.
_DENSE_SHARE = 0.5
_SAMPLED_QUERIES = 16
_BOXES_PER_PASS = 150_000
_MOST_HOME_POINTS = 3200
_SCORES_PER_PRODUCT = 1 << 20
_QUERIES_PER_TILE = 500  # not a power of two: such widths collide in the cache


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

        to_branches = leaves.branch_boxes.squared_distances(projected)
        # Pairs of a branch and a query that has it in reach.
        branches, near = unravel(np.flatnonzero(to_branches <= scorer.reach), len(queries))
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
        starts_a_run[:: max(1, _SCORES_PER_PRODUCT // nodes.shape[1])] = True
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
        in_reach = self.leaves.leaf_boxes.squared_distances(projected[:, sample]) <= reach[sample]
        return bool(in_reach.mean() > _DENSE_SHARE)


class LeafScorer:
    """Scores leaves, and lowers the queries' limits as good pairs gather.

    Each query's limit is subtracted from the last entry of its row. A product is then the score
    less the limit, so one comparison with 0 serves every query. `reach` is the squared distance
    from each query beyond which a box can hold none of its neighbours.
    """

    def __init__(self, leaves: Leaves, sketched: SketchedQueries, k: int, limits: Array) -> None:
        self._leaves, self._sketched = leaves, sketched
        # Subtracting a limit and adding it back lowers a score by up to 2c times that limit.
        more_slack = 3 * sketched.rounding * limits
        self._pairs = PassingPairs(sketched, k, limits, more_slack)
        # One more row: a query that nothing passes, to fill up groups.
        self._rows = np.concatenate([sketched.rows, np.zeros_like(sketched.rows[:1])])
        self._rows[-1, -1] = NEVER
        self._subtract_limits()

    def score_all(self) -> None:
        """Score every leaf against every query, in tiles."""
        points = self._leaves.rows.reshape(-1, self._rows.shape[1])
        for tile in blocks(len(points), _SCORES_PER_PRODUCT // _QUERIES_PER_TILE // 8 * 8):
            for block in blocks(len(self._sketched.rows), _QUERIES_PER_TILE):
                hits, margins = _passing_products(points[tile], self._rows[block].T)
                slots, queries = unravel(hits, block.stop - block.start)
                self._keep(queries + block.start, margins, slots + tile.start)

    def score_pairs(self, leaves: Ints, queries: Ints) -> None:
        """Score each leaf against its query. The leaves must ascend.

        A leaf's queries are cut into groups of one size, so that one call makes many products.
        """
        per_leaf = np.bincount(leaves)
        mean_per_leaf = len(queries) // int(np.count_nonzero(per_leaf))
        # Groups of about a quarter of that waste little on filling.
        group_size = min(max(mean_per_leaf // 16 * 4, 2), 128)
        group_counts = -(-per_leaf // group_size)
        group_leaves = run_numbers(group_counts)
        filler = len(self._rows) - 1
        groups = np.full((len(group_leaves), group_size), filler)
        groups.ravel()[ranges(run_starts(group_counts) * group_size, per_leaf)] = queries

        leaf_size, columns = self._leaves.rows.shape[1:]
        numbers_per_group = leaf_size * max(group_size, columns)
        for block in blocks(len(groups), _SCORES_PER_PRODUCT // numbers_per_group):
            chosen, leaf = groups[block], group_leaves[block]
            points = self._leaves.transposed_rows.take(leaf, axis=0)
            hits, margins = _passing_products(self._rows.take(chosen, axis=0), points)
            member, place_in_leaf = unravel(hits, leaf_size)
            slots = leaf.take(member // group_size) * leaf_size + place_in_leaf
            self._keep(chosen.take(member), margins, slots)

    def shortlist(self) -> Shortlist:
        """The pairs that are left."""
        return self._pairs.shortlist(self._leaves.point_of_slot)

    def _keep(self, queries: Ints, margins: Array, slots: Ints) -> None:
        if self._pairs.add(queries, margins + self._to_add_back.take(queries), slots):
            self._subtract_limits()
        check_abandoned()

    def _subtract_limits(self) -> None:
        limits, rounding = self._pairs.limits, self._sketched.rounding
        # A little more is taken off, and less put back, so that rounding cannot lose a pair.
        subtracted = limits.astype(self._rows.dtype) * (1 + 2 * rounding)
        self._rows[:-1, -1] = self._sketched.rows[:, -1] - subtracted
        self._to_add_back = subtracted * (1 - rounding)
        # Distances to boxes are rounded too, so the limit is widened once more.
        self.reach = self._sketched.limits(limits, self._pairs.slack)


def _passing_products(left: Array, right: Array) -> tuple[Ints, Array]:
    """The flat positions and the values of the product's entries that are at most 0."""
    products = left @ right
    hits = true_positions(products <= 0)
    return hits, products.take(hits)
