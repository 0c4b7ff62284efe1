"""Scoring leaves against a batch of queries, and gathering the pairs within their limits."""

import numpy as np

from knnframe.core.arrays import Array, Ints, blocks, ranges, run_numbers, run_starts, unravel
from knnframe.core.threads import check_abandoned
from knnframe.search.shortlist.leaves import Leaves
from knnframe.search.shortlist.low_values import true_positions
from knnframe.search.shortlist.passing_pairs import PassingPairs
from knnframe.search.shortlist.protocol import Shortlist
from knnframe.search.shortlist.sketch import NEVER, SketchedQueries

_SCORES_PER_PRODUCT = 1 << 20
_QUERIES_PER_TILE = 500  # not a power of two: such widths collide in the cache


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
        self._candidates = PassingPairs(sketched, k, limits, more_slack)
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
        return self._candidates.shortlist(self._leaves.point_of_slot)

    def _keep(self, queries: Ints, margins: Array, slots: Ints) -> None:
        self._candidates.add(queries, margins + self._to_add_back.take(queries), slots)
        if self._candidates.is_due:
            self._candidates.tighten()
            self._subtract_limits()
        check_abandoned()

    def _subtract_limits(self) -> None:
        limits, rounding = self._candidates.limits, self._sketched.rounding
        # A little more is taken off, and less put back, so that rounding cannot lose a pair.
        subtracted = limits.astype(self._rows.dtype) * (1 + 2 * rounding)
        self._rows[:-1, -1] = self._sketched.rows[:, -1] - subtracted
        self._to_add_back = subtracted * (1 - rounding)
        # Gaps to boxes are rounded too, so the limit is widened once more.
        self.reach = self._sketched.limits(limits, self._candidates.slack)


def _passing_products(left: Array, right: Array) -> tuple[Ints, Array]:
    """The flat positions and the values of the product's entries that are at most 0."""
    products = left @ right
    hits = true_positions(products <= 0)
    return hits, products.take(hits)
