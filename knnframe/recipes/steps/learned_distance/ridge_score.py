"""The score: a ridge regression of the outcome on all the axes, which chooses its own penalties."""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Floats, Ints
from knnframe.core.threads import check_abandoned

_ROUNDS = 5
_MOST_SCORES = 16


@dataclass(frozen=True, eq=False)
class RidgeScore:
    """A regression's coefficients, and its predictions for the rows that it was fitted to."""

    coefficients: Floats  # (axes, scores)
    fitted: Floats  # (rows, scores)
    left_out: Floats  # each row's prediction, had the fit not seen that row


def ridge_score(axes: Floats, targets: Floats, groups: Ints) -> RidgeScore:
    """Regress centred targets on centred (rows, axes), with a penalty for each group of axes.

    The penalties maximise the marginal likelihood, by MacKay's (1992) evidence updates, in which
    `freedom` is each axis's effective degrees of freedom.
    """
    rows, width = axes.shape
    gram = axes.T @ axes if width <= rows else None
    # The variance of each group's coefficients, over that of the noise.
    priors = np.full(groups.max() + 1, 2 / axes.var(axis=0).sum())
    for _ in range(_ROUNDS):
        check_abandoned()
        if gram is None:  # the dual form, whose system has the size of the rows
            scaled = axes * priors[groups]
            solver = np.linalg.inv(scaled @ axes.T + np.eye(rows)) @ scaled
            coefficients, freedom = solver.T @ targets, np.einsum("ij,ij->j", solver, axes)
        else:
            inverse = np.linalg.inv(gram + np.diag(1 / priors[groups]))
            coefficients = inverse @ (axes.T @ targets)
            freedom = np.einsum("ij,ij->j", inverse, gram)
        fitted = axes @ coefficients
        noise = max(((targets - fitted) ** 2).sum() / max(rows - 1 - freedom.sum(), 1), 1e-4)
        sizes = np.bincount(groups, (coefficients**2).sum(axis=1)) / noise
        priors = np.clip(sizes / np.maximum(np.bincount(groups, freedom), 1e-9), 1e-8, 1e6)

    leverage = np.einsum("ij,ij->i", solver if gram is None else axes @ inverse, axes) + 1 / rows
    left_out = targets - (targets - fitted) / np.maximum(1 - leverage, 0.01)[:, None]
    if targets.shape[1] <= _MOST_SCORES:
        return RidgeScore(coefficients, fitted, left_out)
    principal_axes = np.linalg.eigh(fitted.T @ fitted)[1][:, -_MOST_SCORES:]
    return RidgeScore(*(part @ principal_axes for part in (coefficients, fitted, left_out)))
