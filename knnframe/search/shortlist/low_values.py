"""Quick ways to pick out the few low values in a large array of scores or distances."""

import numpy as np

from knnframe.core.arrays import Array, Bools, Ints

_FEWEST_FLAGS_TO_SKIP = 50_000


def true_positions(mask: Bools) -> Ints:
    """`np.flatnonzero` of a mostly false mask, made faster by skipping 8 flags at once."""
    if mask.size % 8 or mask.size < _FEWEST_FLAGS_TO_SKIP:
        return mask.ravel().nonzero()[0]
    words = mask.ravel().view(np.uint64)
    word = (words != 0).nonzero()[0]
    flag = words.take(word).view(np.bool_).nonzero()[0]
    positions: Ints = word.take(flag >> 3) << 3 | flag & 7
    return positions


def group_minima(scores: Array, k: int) -> Array:
    """(groups, queries): the least score in each of several disjoint groups of rows.

    The k-th smallest of these is no lower than the k-th smallest score, so it is a safe bound.
    With 4k groups or more (or else one for each row) it is nearly as low, and far cheaper to find.
    """
    rows, queries = scores.shape
    depth = max(1, rows // max(64, 4 * k))  # rows in a group; any left over are ignored
    groups = rows // depth
    minima: Array = np.minimum.reduce(scores[: depth * groups].reshape(depth, -1))
    return minima.reshape(groups, queries)


def kth_smallest(values: Array, k: int) -> Array:
    """The k-th smallest of each column."""
    by_column = values.T.copy()
    by_column.partition(k - 1, axis=1)
    return by_column[:, k - 1]
