"""Linear algebra on lists of columns, in blocks that stay in the cache."""

from collections.abc import Sequence

import numpy as np

from knnframe.core.arrays import Floats, blocks
from knnframe.core.threads import map_if_large

_BLOCK_CELLS = 2**16
# R's `lm` drops a column if earlier ones account for all but this share of its length.
_ALIASED = 1e-7


def weighted_sums(columns: Sequence[Floats], weights: Floats) -> Floats:
    """`weights.T @ columns`, added in one fixed order: BLAS's last bits depend on the batch."""
    outputs, rows = weights.shape[1], len(columns[0])
    sums = np.zeros((outputs, rows))

    def add_up(block: slice) -> None:
        part = sums[:, block]
        for values, weight in zip(columns, weights, strict=True):
            part += weight[:, None] * values[block]

    map_if_large(add_up, blocks(rows, 2 * _BLOCK_CELLS // outputs), rows)
    return sums


def triangular_factor(columns: Sequence[Floats]) -> Floats:
    """The R of a QR decomposition: a small matrix with the columns' lengths and angles."""
    size = max(_BLOCK_CELLS // len(columns), 8 * len(columns))

    def factor(block: slice) -> Floats:
        return np.asarray(np.linalg.qr(np.array([values[block] for values in columns]).T, "r"))

    factors = map_if_large(factor, blocks(len(columns[0]), size), len(columns[0]))
    return np.asarray(np.linalg.qr(np.vstack(factors), mode="r"))


def least_squares(columns: Sequence[Floats], target: Floats) -> Floats:
    """Each column's coefficient; 0 for one that adds nothing to those before it."""
    factor = triangular_factor([*columns, target])
    lengths = np.linalg.norm(factor[:, :-1], axis=0)
    directions = factor[:, :-1] / np.where(lengths > 0, lengths, 1)
    remainders, kept = directions.copy(), []
    for position in range(len(columns)):
        own = np.linalg.norm(remainders[:, position])
        if own > _ALIASED:
            kept.append(position)
            unit = remainders[:, position] / own
            remainders -= np.outer(unit, unit @ remainders)
    coefficients = np.zeros(len(columns))
    coefficients[kept] = np.linalg.lstsq(directions[:, kept], factor[:, -1])[0] / lengths[kept]
    return coefficients
