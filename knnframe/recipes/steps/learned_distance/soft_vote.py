"""The loss that a distance is learned by, and its gradient."""

import numpy as np

from knnframe.core.arrays import Array

_SMOOTHING = 1e-3  # keeps the gradient of a distance finite at zero
_LEAST_LOG_WEIGHT = -30  # arithmetic on smaller weights, in Float32, is very slow


def soft_vote_loss(queries: Array, voters: Array, targets: Array) -> tuple[float, Array]:
    """The mean squared error of a soft vote, and its gradient in the log of each axis's scale.

    Query i stands for voter i, and is predicted from all the others, weighted by exp(-distance).
    `targets` has a row for each voter. This is the loss of metric learning for kernel regression
    (Weinberger and Tesauro, 2007), with a Laplace kernel and a diagonal metric.
    """
    count = len(queries)
    distances = (-2 * queries) @ voters.T
    distances += np.einsum("ij,ij->i", queries, queries)[:, None]
    distances += np.einsum("ij,ij->i", voters, voters)
    distances = np.sqrt(np.maximum(distances, 0) + _SMOOTHING)
    np.fill_diagonal(distances, np.inf)
    log_weights = distances.min(axis=1, keepdims=True) - distances
    weights = np.exp(np.maximum(log_weights, _LEAST_LOG_WEIGHT))
    weights /= weights.sum(axis=1, keepdims=True)
    votes = weights @ targets
    errors = votes - targets[:count]

    # The gradient in each pair's squared distance.
    pair_gradients = (errors * votes).sum(axis=1, keepdims=True) - np.dot(errors, targets.T)
    pair_gradients *= weights
    pair_gradients /= distances
    # The sum over pairs of its gradient * (query - voter) ** 2, multiplied out.
    gradient = pair_gradients.sum(axis=1) @ queries**2 + pair_gradients.sum(axis=0) @ voters**2
    gradient -= 2 * (queries * (pair_gradients @ voters)).sum(axis=0)
    return float((errors**2).sum()) / count, 2 * gradient / count
