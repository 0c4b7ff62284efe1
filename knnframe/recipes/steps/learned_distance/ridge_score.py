"""The score: a ridge regression of the outcome on all the axes, which chooses its own penalties."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints, blocks
from knnframe.core.threads import check_abandoned

_ROUNDS = 5
_MOST_SCORES = 16
_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class RidgeScore:
    """A regression's coefficients, and its predictions for the rows that it was fitted to."""

    coefficients: Floats  # (axes, scores)
    fitted: Floats  # (rows, scores)
    left_out: Floats  # each row's prediction, had the fit not seen that row


def ridge_score(axes: Array, targets: Floats, groups: Ints) -> RidgeScore:
    """Regress centred targets on centred (rows, axes), with a penalty for each group of axes.

    The penalties maximise the marginal likelihood, by MacKay's (1992) evidence updates, in which
    `freedom` is each axis's effective degrees of freedom.
    """
    rows, width = axes.shape
    if is_tall := width <= rows:
        gram = sum(part.T @ part for _, part in _float64_blocks(axes))
        products = sum(part.T @ targets[block] for block, part in _float64_blocks(axes))
    # The variance of each group's coefficients, over that of the noise.
    priors = np.full(groups.max() + 1, 2 * rows / np.vecdot(axes, axes).sum(dtype=np.float64))
    for _ in range(_ROUNDS):
        check_abandoned()
        own = priors[groups]
        if is_tall:
            inverse = np.linalg.inv(gram + np.diag(1 / own))
            coefficients, freedom = inverse @ products, 1 - inverse.diagonal() / own
            error = (targets**2).sum() - np.vdot(coefficients, 2 * products - gram @ coefficients)
        else:  # the dual form, whose system has the size of the rows
            kernel = sum(part.T * own[block] @ part for block, part in _float64_blocks(axes.T))
            inverse = np.linalg.inv(kernel + np.eye(rows))
            residuals, freedom = inverse @ targets, own * _quadratic_forms(axes.T, inverse)
            coefficients, error = own[:, None] * _product(axes.T, residuals), (residuals**2).sum()
        noise = max(error / max(rows - 1 - freedom.sum(), 1), 1e-4)
        sizes = np.bincount(groups, (coefficients**2).sum(axis=1)) / noise
        priors = np.clip(sizes / np.maximum(np.bincount(groups, freedom), 1e-9), 1e-8, 1e6)

    fitted = _product(axes, coefficients)
    leverage = (_quadratic_forms(axes, inverse) if is_tall else 1 - inverse.diagonal()) + 1 / rows
    left_out = targets - (targets - fitted) / np.maximum(1 - leverage, 0.01)[:, None]
    if targets.shape[1] <= _MOST_SCORES:
        return RidgeScore(coefficients, fitted, left_out)
    principal_axes = np.linalg.eigh(fitted.T @ fitted)[1][:, -_MOST_SCORES:]
    return RidgeScore(*(part @ principal_axes for part in (coefficients, fitted, left_out)))


def _float64_blocks(matrix: Array) -> Iterator[tuple[slice, Floats]]:
    """The axes are held in Float32, which is too coarse for collinear columns."""
    for block in blocks(len(matrix), _CELLS_AT_ONCE // matrix.shape[1]):
        check_abandoned()
        yield block, matrix[block].astype(np.float64)


def _product(matrix: Array, other: Floats) -> Floats:
    return np.vstack([part @ other for _, part in _float64_blocks(matrix)])


def _quadratic_forms(matrix: Array, form: Array) -> Floats:
    return np.hstack([np.vecdot(part @ form, part) for _, part in _float64_blocks(matrix)])
