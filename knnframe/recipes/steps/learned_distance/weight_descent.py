"""Finding the weights of the axes and of the score, by Adam on the soft vote's loss.

Small tables overfit without minibatches of rows and dropout of columns.
"""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.threads import check_abandoned
from knnframe.recipes.steps.learned_distance.ridge_score import RidgeScore

_SMOOTHING = 1e-3  # keeps the gradient of a distance finite at zero
_LEAST_LOG_WEIGHT = -30  # arithmetic on smaller weights, in Float32, is very slow

_STEPS = 60
_COLUMN_DROPOUT = 0.3
_VOTING_SHARE, _FEWEST_VOTERS, _MOST_VOTERS = 0.35, 64, 1536
_MOST_QUERIES = 256
_INITIAL_AXIS_WEIGHT, _INITIAL_SCORE_WEIGHT = 14.0, 4.0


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


class _LogWeights:
    """Log weights, which start at 0 and move by Adam (Kingma and Ba, 2015), with an L2 penalty."""

    def __init__(self, count: int, rate: float, penalty: float, damping: float = 0) -> None:
        self.logs, self._first_moment, self._second_moment = np.zeros((3, count))
        self._rate, self._penalty = rate, penalty
        self._damping = damping  # with 1, a relatively small gradient makes a small step

    def move(self, gradient: Floats, step: int) -> None:
        """Take step number `step`, from 1. The rate falls to nothing over the second half."""
        gradient = gradient + self._penalty * self.logs
        self._first_moment = 0.9 * self._first_moment + 0.1 * gradient
        self._second_moment = 0.99 * self._second_moment + 0.01 * gradient**2
        squares = self._second_moment + self._damping * self._second_moment.mean()
        sizes = np.sqrt(squares / (1 - 0.99**step)) + 1e-9
        rate = self._rate * min(1, 2 * (1 - (step - 1) / _STEPS))
        self.logs = self.logs - rate * self._first_moment / (1 - 0.9**step) / sizes


@dataclass(frozen=True, eq=False)
class VotingRows:
    """Rows that take part in a vote. The first of them are also the ones predicted."""

    axes: Array
    scores: Array
    left_out_scores: Array
    targets: Array

    def at(self, rows: Ints) -> "VotingRows":
        """Some of the rows."""
        parts = self.axes, self.scores, self.left_out_scores, self.targets
        return VotingRows(*(part[rows] for part in parts))

    def loss(self, axis_weights: Floats, score_weight: float) -> tuple[float, Floats, float]:
        """The vote's loss, and its gradient in the logs of the axes' weights and of the score's."""
        kept = np.flatnonzero(axis_weights)
        scales = np.append(axis_weights[kept], [score_weight] * self.scores.shape[1])
        scales, axes = scales.astype(self.axes.dtype), self.axes[:, kept]
        # A query's score must not have seen its own outcome, as a new row's will not have.
        queries = np.hstack([axes[:_MOST_QUERIES], self.left_out_scores[:_MOST_QUERIES]])
        voters = np.hstack([axes, self.scores])
        loss, gradient = soft_vote_loss(queries * scales, voters * scales, self.targets)
        axis_gradient = np.zeros(len(axis_weights))
        axis_gradient[kept] = gradient[: len(kept)]
        return loss, axis_gradient, float(gradient[len(kept) :].sum())


def learn_weights(
    axes: Floats, column_of: Ints, score: RidgeScore, targets: Floats, random: np.random.Generator
) -> tuple[Floats, float]:
    """The weight of each of the (rows, axes), and that of the score.

    An axis's weight is the product of its own, its column's, and one that all the axes share.
    """
    parts = axes, score.fitted, score.left_out, targets
    all_rows = VotingRows(*(part.astype(np.float32, order="C") for part in parts))
    rows, columns = len(axes), int(column_of.max()) + 1
    voters = int(np.clip(rows * _VOTING_SHARE, _FEWEST_VOTERS, _MOST_VOTERS))
    of_columns = _LogWeights(columns, rate=0.08, penalty=3 / rows)
    of_axes = _LogWeights(len(column_of), rate=0.06, penalty=10 / rows, damping=1)
    of_all_axes = _LogWeights(1, rate=0.03, penalty=0)
    of_score = _LogWeights(1, rate=0.06, penalty=10 / rows)

    def weights() -> tuple[Floats, float]:
        logs = of_columns.logs[column_of] + of_axes.logs + of_all_axes.logs
        score_weight = _INITIAL_SCORE_WEIGHT * float(np.exp(of_score.logs[0]))
        return _INITIAL_AXIS_WEIGHT / np.sqrt(columns) * np.exp(logs), score_weight

    smoothed_loss = None
    for step in range(1, _STEPS + 1):
        check_abandoned()
        batch, draws = all_rows.at(random.permutation(rows)[:voters]), random.random(columns)
        is_kept = draws >= min(_COLUMN_DROPOUT, draws.max())  # one column always is
        axis_weights, score_weight = weights()
        axis_weights *= is_kept[column_of] / np.sqrt(1 - _COLUMN_DROPOUT)
        # The score is dropped on every other step, so that the axes learn to predict without it.
        loss, axis_gradient, score_gradient = batch.loss(axis_weights, score_weight * (step % 2))

        # Relative to the loss, a penalty means the same on an easy table as on a hard one.
        smoothed_loss = loss if smoothed_loss is None else 0.9 * smoothed_loss + 0.1 * loss
        unit = 2 * smoothed_loss + 1e-6
        of_columns.move(np.bincount(column_of, axis_gradient) / unit, step)
        of_axes.move(axis_gradient / unit, step)
        of_all_axes.move(axis_gradient.sum(keepdims=True) / unit, step)
        of_score.move(np.array([score_gradient / unit]), step)
    return weights()
