"""Points arranged in equal leaves of near neighbours, each with a box around it.

The leaves are those of a balanced kd-tree, built one whole level at a time. Runs of leaves form
branches. Splits and boxes use at most `_MOST_AXES` axes; distance along some axes is never more
than the whole distance, so a box on them still proves that a leaf is too far. Points and queries
are *projected* on those axes. A *slot* is a position in the leaves, counted through them all.
"""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Array, Ints, blocks, unravel
from knnframe.core.caching import cached_property
from knnframe.search.shortlist.sketch import NEVER, Sketch

_MOST_AXES = 16
_LARGEST_LEAF = 256
_FEWEST_LEAVES_PER_BRANCH = 16
_SAMPLED_FOR_A_SPLIT = 32
_NUMBERS_PER_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Boxes:
    """Axis-aligned boxes, as corners shaped (axes, boxes)."""

    low: Array
    high: Array

    def merged(self, run: int) -> "Boxes":
        """One box around each run of boxes."""
        shape = (len(self.low), -1, run)
        return Boxes(self.low.reshape(shape).min(axis=2), self.high.reshape(shape).max(axis=2))

    def squared_distances(self, projected: Array) -> Array:
        """(boxes, queries): from each box to each query, which are given as (axes, queries)."""
        squares = [
            _box_distances(projected[:, None, block], self.low[:, :, None], self.high[:, :, None])
            for block in blocks(projected.shape[1], _NUMBERS_PER_BLOCK // self.low.size)
        ]
        return np.concatenate(squares, axis=1)


def _box_distances(projected: Array, low: Array, high: Array) -> Array:
    """Squared distances to boxes, for arrays with the axes first that broadcast to 3 dimensions."""
    outside = np.maximum(projected, low)
    np.minimum(outside, high, out=outside)
    outside -= projected
    squares: Array = np.einsum("ijk,ijk->jk", outside, outside)
    return squares


class Leaves:
    """A sketch's rows, regrouped as (leaves, leaf size, columns + 2)."""

    def __init__(self, sketch: Sketch) -> None:
        count = len(sketch.rows)
        self.levels = max(1, int(np.ceil(np.log2(count / _LARGEST_LEAF))))
        leaf_count = 1 << self.levels
        self.leaf_size = -(-count // (8 * leaf_count)) * 8  # rounded up to a multiple of 8
        # About as many branches as leaves in each, so that neither test of boxes dominates.
        self.leaves_per_branch = min(
            leaf_count, max(_FEWEST_LEAVES_PER_BRANCH, 1 << (self.levels // 2))
        )

        # Repeats of evenly spread points fill the leaves up. They widen no box, and never score.
        repeats = np.linspace(0, count - 1, leaf_count * self.leaf_size - count).astype(np.intp)
        self._basis = _leading_directions(sketch.rows[:, :-2])
        projected = self.project(sketch.rows[:, :-2])
        projected = np.concatenate([projected, projected[repeats]])
        order, self._splits = _split_levels(projected, self.levels)

        projected = projected.take(order.T, axis=0)  # (leaf size, leaves, axes)
        self.leaf_boxes = Boxes(projected.min(axis=0).T.copy(), projected.max(axis=0).T.copy())
        self.branch_boxes = self.leaf_boxes.merged(self.leaves_per_branch)

        is_repeat = order >= count
        order[is_repeat] = repeats[order[is_repeat] - count]
        self.point_of_slot: Ints = order.ravel()
        self.rows = sketch.rows.take(order, axis=0)
        self.rows[is_repeat, -2] = NEVER  # in place of |x|^2

    @cached_property
    def transposed_rows(self) -> Array:
        """(leaves, columns + 2, leaf size), which small matrix products read twice as fast."""
        return self.rows.transpose(0, 2, 1).copy()

    def project(self, coordinates: Array) -> Array:
        """Sketch coordinates on the axes that splits and boxes use."""
        return coordinates if self._basis is None else coordinates @ self._basis

    def home_leaves(self, projected: Array) -> Ints:
        """The leaf that each query falls in."""
        flat, row_starts = projected.ravel(), np.arange(len(projected)) * projected.shape[1]
        nodes = np.zeros(len(projected), dtype=np.intp)
        for axes, cuts in self._splits:
            goes_right = flat.take(row_starts + axes.take(nodes)) >= cuts.take(nodes)
            nodes += nodes + goes_right  # node i has the children 2i and 2i + 1
        return _narrowed(nodes, len(self.rows))

    def leaves_in_reach(
        self, branches: Ints, queries: Ints, projected: Array, reach: Array
    ) -> tuple[Ints, Ints]:
        """From pairs of a branch and a query, the pairs of a leaf and a query, by leaf.

        `projected` is (axes, queries). A leaf is kept if its box is within the query's `reach`.
        """
        shape = (len(projected), -1, self.leaves_per_branch)
        low, high = self.leaf_boxes.low.reshape(shape), self.leaf_boxes.high.reshape(shape)
        squares = [
            _box_distances(
                projected.take(queries[block], axis=1)[:, :, None],
                low.take(branches[block], axis=1),
                high.take(branches[block], axis=1),
            )
            for block in blocks(len(queries), _NUMBERS_PER_BLOCK // low[:, 0].size)
        ]
        in_reach = np.concatenate(squares) <= reach.take(queries)[:, None]
        pair, leaves = unravel(np.flatnonzero(in_reach), self.leaves_per_branch)
        leaves += branches.take(pair) * self.leaves_per_branch
        order = _narrowed(leaves, len(self.rows)).argsort(kind="stable")
        return leaves.take(order), queries.take(pair.take(order))


def _narrowed(numbers: Ints, bound: int) -> Ints:
    """The numbers in the fewest bytes, as NumPy sorts 1- and 2-byte integers in linear time."""
    return numbers.astype(np.min_scalar_type(bound))


def _split_levels(projected: Array, levels: int) -> tuple[Ints, list[tuple[Ints, Array]]]:
    """Halve every node at the median of its widest axis, `levels` times.

    Returns the row numbers of each leaf, and for each level every node's axis and cut.
    """
    order: Ints = np.arange(len(projected))
    splits = []
    for level in range(levels):
        order = order.reshape(1 << level, -1)  # one node's points in each row
        half = order.shape[1] // 2
        sample = projected.take(order[:, :: max(1, 2 * half // _SAMPLED_FOR_A_SPLIT)].T, axis=0)
        axes = np.abs(sample - sample.mean(axis=0)).sum(axis=0).argmax(axis=1)
        along_axis = projected.take(order * projected.shape[1] + axes[:, None])
        ranked = along_axis.argpartition(half, axis=1)
        ranked += np.arange(0, order.size, 2 * half)[:, None]  # now positions in all of `order`
        order = order.take(ranked)
        splits.append((axes, projected[order[:, half], axes]))
    return order.reshape(1 << levels, -1), splits


def _leading_directions(coordinates: Array) -> Array | None:
    """Orthonormal directions of large spread, or None if the columns are few enough to use."""
    if coordinates.shape[1] <= _MOST_AXES:
        return None
    sample = coordinates[:: max(1, len(coordinates) // 512)].astype(np.float64)
    seeds = sample[np.linspace(0, len(sample) - 1, _MOST_AXES).astype(np.intp)]
    # One step of power iteration. Poor directions would only make the boxes prune less.
    return np.linalg.qr(sample.T @ (sample @ seeds.T))[0].astype(coordinates.dtype)
