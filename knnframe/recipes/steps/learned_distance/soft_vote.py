"""The loss that a distance is learned by, and its gradient."""

import numpy as np

from knnframe.core.arrays import Array

_SMOOTHING = 1e-3  # keeps the slope of a distance finite at zero
_FAINTEST_LOG_WEIGHT = -30  # arithmetic on smaller weights, in Float32, is very slow


def soft_vote_loss(queries: Array, voters: Array, targets: Array) -> tuple[float, Array]:
    """The mean squared error of a soft vote, and its slope for the log of each axis's scale.

    Query i stands for voter i, and is predicted from all the others, weighted by exp(-distance).
    `targets` has a row for each voter.
    """
    count = len(queries)
    distances = (-2 * queries) @ voters.T
    distances += np.einsum("ij,ij->i", queries, queries)[:, None]
    distances += np.einsum("ij,ij->i", voters, voters)
    distances = np.sqrt(np.maximum(distances, 0) + _SMOOTHING)
    np.fill_diagonal(distances, np.inf)
    beyond_nearest = distances.min(axis=1, keepdims=True) - distances
    weights = np.exp(np.maximum(beyond_nearest, _FAINTEST_LOG_WEIGHT))
    weights /= weights.sum(axis=1, keepdims=True)
    votes = weights @ targets
    errors = votes - targets[:count]

    # How the loss moves with each pair's squared distance.
    pulls = (errors * votes).sum(axis=1, keepdims=True) - np.dot(errors, targets.T)
    pulls *= weights
    pulls /= distances
    # The sum over pairs of pull * (query - voter) ** 2, multiplied out.
    slopes = pulls.sum(axis=1) @ queries**2 + pulls.sum(axis=0) @ voters**2
    slopes -= 2 * (queries * (pulls @ voters)).sum(axis=0)
    return float((errors**2).sum()) / count, 2 * slopes / count
