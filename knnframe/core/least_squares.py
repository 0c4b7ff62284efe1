"""Least squares with R's treatment of collinear columns, and the algebra that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Floats, Ints, blocks
from knnframe.core.errors import KnnframeError
from knnframe.core.threads import map_if_large

_LM_TOLERANCE = 1e-7
_BLOCK_CELLS = 2**16  # a block of this size stays in the cache


@dataclass(frozen=True, eq=False)
class LeastSquaresFit:
    """The fit on the `kept` columns. Each of the others is a combination of earlier ones."""

    kept: Ints
    coefficients: Floats
    unit_errors: Floats  # the standard errors if the residuals had variance 1
    combinations: Floats  # (kept, dropped): how the kept columns make each dropped one

    def evaluate(self, design: Floats) -> Floats:
        """The fitted value of each row of a complete (rows, columns) matrix."""
        columns = [design[:, position] for position in self.kept]
        return _finite(weighted_sums(columns, self.coefficients[:, None], len(design))[0])


def least_squares(
    columns: Sequence[Floats], target: Floats, tolerance: float = _LM_TOLERANCE
) -> LeastSquaresFit:
    """Solve by QR, dropping each column whose relative residual norm is below `tolerance`."""
    with np.errstate(all="ignore"):
        triangle = _finite(triangular_factor([*columns, target]))
        kept = _keep_independent(triangle, tolerance)
        top = triangle[: len(kept)]
        inverse = np.linalg.inv(top[:, kept])
        others = _finite(inverse @ np.delete(top, kept, axis=1))
        return LeastSquaresFit(
            kept, others[:, -1], np.hypot.reduce(inverse, axis=1), others[:, :-1]
        )


def triangular_factor(columns: Sequence[Floats]) -> Floats:
    """The R of a QR decomposition: a small matrix with the columns' lengths and angles."""
    size = max(_BLOCK_CELLS // len(columns), 8 * len(columns))

    def factor(block: slice) -> Floats:
        return np.asarray(np.linalg.qr(np.array([values[block] for values in columns]).T, "r"))

    factors = map_if_large(factor, blocks(len(columns[0]), size), len(columns[0]))
    return factors[0] if len(factors) == 1 else np.asarray(np.linalg.qr(np.vstack(factors), "r"))


def weighted_sums(columns: Sequence[Floats], weights: Floats, rows: int) -> Floats:
    """`weights.T @ columns`, added in one fixed order: BLAS's last bits depend on the batch."""
    sums = np.zeros((weights.shape[1], rows))

    def add_up(block: slice) -> None:
        part = sums[:, block]
        with np.errstate(all="ignore"):
            for values, weight in zip(columns, weights, strict=True):
                part += weight[:, None] * values[block]

    map_if_large(add_up, blocks(rows, 2 * _BLOCK_CELLS // len(sums)), rows)
    return sums


def _keep_independent(triangle: Floats, tolerance: float) -> Ints:
    """Choose columns from left to right, restoring the triangle by Householder reflections."""
    norms = np.hypot.reduce(triangle, axis=0)
    kept: list[int] = []
    for position in range(triangle.shape[1] - 1):
        rest = triangle[len(kept) : position + 1, position:]
        residual_norm = np.hypot.reduce(rest[:, 0], initial=0.0)
        if not residual_norm > tolerance * abs(norms[position]):
            continue
        if len(rest) > 1:
            reflector = rest[:, 0] / np.copysign(residual_norm, rest[0, 0])
            reflector[0] += 1
            rest -= np.outer(reflector, reflector @ rest / reflector[0])
            rest[1:, 0] = 0
        kept.append(position)
    return np.array(kept, dtype=np.intp)


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise KnnframeError(
            "Some values are too large or too small for the regression's arithmetic. "
            "Rescale the columns, for example with step_normalize() or step_log()."
        )
    return values
