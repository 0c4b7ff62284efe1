"""Points arranged in equal leaves of near neighbours, each with a box around it.

The leaves are those of a balanced kd-tree, built one whole level at a time. Runs of leaves form
branches. Splits and boxes use at most `_MOST_AXES` axes; distance along some axes is never more
than the whole distance, so a box on them still proves that a leaf is too far.
"""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Array, Ints
from knnframe.search.sketch import NEVER, Sketch

_MOST_AXES = 16
_FEWEST_LEAVES_PER_BRANCH = 32


@dataclass(frozen=True, eq=False)
class Boxes:
    """Axis-aligned boxes, as corners shaped (axes, boxes)."""

    low: Array
    high: Array

    def __getitem__(self, boxes: slice) -> "Boxes":
        return Boxes(self.low[:, boxes], self.high[:, boxes])

    def merged(self, run: int) -> "Boxes":
        """One box around each run of boxes."""
        shape = (len(self.low), -1, run)
        return Boxes(self.low.reshape(shape).min(axis=2), self.high.reshape(shape).max(axis=2))

    def squared_gaps(self, places: Array) -> Array:
        """(boxes, places): how far each box is from each of `places`, shaped (axes, places)."""
        places = places[:, None, :]
        gaps = np.maximum(places, self.low[:, :, None])
        np.minimum(gaps, self.high[:, :, None], out=gaps)
        gaps -= places
        squares: Array = np.einsum("ijk,ijk->jk", gaps, gaps)
        return squares


class Layout:
    """A sketch's rows, regrouped as (leaves, leaf size, columns + 2)."""

    def __init__(self, sketch: Sketch) -> None:
        count = len(sketch.rows)
        largest_leaf = 128 if sketch.columns <= 12 else 256
        self.levels = max(1, int(np.ceil(np.log2(count / largest_leaf))))
        leaf_count = 1 << self.levels
        self.leaf_size = -(-count // (8 * leaf_count)) * 8
        self.leaves_per_branch = min(
            leaf_count, max(_FEWEST_LEAVES_PER_BRANCH, 1 << self.levels // 2)
        )

        # Repeats of evenly spread points fill the leaves up. They widen no box, and never score.
        repeats = np.linspace(0, count - 1, leaf_count * self.leaf_size - count).astype(np.intp)
        self._basis = _leading_directions(sketch.rows[:, :-2])
        places = self.places(sketch.rows[:, :-2])
        places = np.concatenate([places, places[repeats]])
        order, self._splits = _split_levels(places, self.levels)

        places = places.take(order.T, axis=0)
        self.leaf_boxes = Boxes(places.min(axis=0).T.copy(), places.max(axis=0).T.copy())
        self.branch_boxes = self.leaf_boxes.merged(self.leaves_per_branch)

        is_repeat = order >= count
        order[is_repeat] = repeats[order[is_repeat] - count]
        self.point_of_slot: Ints = order.ravel()
        self.leaves = sketch.rows.take(order, axis=0)
        self.leaves[is_repeat, -2] = NEVER

    def places(self, coordinates: Array) -> Array:
        """Sketch coordinates on the axes that splits and boxes use."""
        return coordinates if self._basis is None else coordinates @ self._basis

    def home_leaves(self, places: Array) -> Ints:
        """The leaf that each place falls in."""
        flat, row_starts = places.ravel(), np.arange(len(places)) * places.shape[1]
        nodes = np.zeros(len(places), dtype=np.intp)
        for axes, cuts in self._splits:
            nodes += nodes + (flat.take(row_starts + axes.take(nodes)) >= cuts.take(nodes))
        return nodes


def _split_levels(places: Array, levels: int) -> tuple[Ints, list[tuple[Ints, Array]]]:
    """Halve every node at the median of its widest axis, `levels` times.

    Returns the row numbers of each leaf, and for each level every node's axis and cut.
    """
    order: Ints = np.arange(len(places))
    splits = []
    for level in range(levels):
        order = order.reshape(1 << level, -1)
        half = order.shape[1] // 2
        sample = places.take(order[:, :: max(1, half // 8)].T, axis=0)
        axes = np.abs(sample - sample.mean(axis=0)).sum(axis=0).argmax(axis=1)
        ranked = places.take(order * places.shape[1] + axes[:, None]).argpartition(half, axis=1)
        ranked += np.arange(0, order.size, 2 * half)[:, None]
        order = order.take(ranked)
        splits.append((axes, places[order[:, half], axes]))
    return order.reshape(1 << levels, -1), splits


def _leading_directions(coordinates: Array) -> Array | None:
    """Orthonormal directions of large spread, or None if the columns are few enough to use."""
    if coordinates.shape[1] <= _MOST_AXES:
        return None
    sample = coordinates[:: max(1, len(coordinates) // 512)].astype(np.float64)
    seeds = sample[np.linspace(0, len(sample) - 1, _MOST_AXES).astype(np.intp)]
    return np.linalg.qr(sample.T @ (sample @ seeds.T))[0].astype(coordinates.dtype)
