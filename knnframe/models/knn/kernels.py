"""The default engine's weights, defined once for predictions, intervals and explanations.

A new way to weigh neighbours is a `Kernel` with a line in `WEIGHT_FUNCS`. The `KERNELS` are those
of kknn (Hechenbichler and Schliep, 2004).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar, Protocol

import numpy as np

from knnframe.core.arrays import Floats, Ints
from knnframe.models.knn.engine import VoteRule
from knnframe.models.knn.kriging import Kriging
from knnframe.models.knn.neighborhoods import Neighborhoods

# Relative distances stay this far from 0 and 1, so that no weight is infinite or zero.
MARGIN = 1e-6


class Kernel(Protocol):
    """Weighs neighbours by where they are, never by their outcome."""

    needs_bandwidth: ClassVar[bool]  # the search must go on to a row that does not vote

    def weights(self, near: Neighborhoods, rules: Sequence[VoteRule]) -> Floats:
        """(rules, entries): the weight of all an entry's copies together, or 0 if it does not vote.

        Weights may have any scale, and some may be negative. Each query's sum must be positive.
        """


class GroupKernel(ABC):
    """Gives equally distant rows equal weights, which lets all rules share their totals."""

    needs_bandwidth: ClassVar[bool] = False

    @abstractmethod
    def group_weights(self, near: Neighborhoods, k: int) -> Floats:
        """(K, queries): the weight of one row in the group at each position."""

    def weights(self, near: Neighborhoods, rules: Sequence[VoteRule]) -> Floats:
        by_group = np.zeros((len(rules), near.largest_k + 1, len(near)))
        for own, rule in zip(by_group, rules, strict=True):
            own[: rule.neighbors] = self.group_weights(near, rule.neighbors)
        weights = by_group[:, near.positions, near.found.owners]
        return weights if near.found.copies is None else weights * near.found.copies


@dataclass(frozen=True)
class DistanceKernel(GroupKernel):
    """Weighs by `u`, the distance over the bandwidth: the first distance beyond the voters."""

    needs_bandwidth: ClassVar[bool] = True

    weigh: Callable[[Floats, int | Ints], Floats]  # from `u` and K, or Ks that broadcast

    def group_weights(self, near: Neighborhoods, k: int) -> Floats:
        return self.weigh(relative_distances(near.distances[:k], near.distances[k]), k)


@dataclass(frozen=True)
class RankKernel(GroupKernel):
    """Weighs by rank. Tied rows share the weights of the ranks that they fill."""

    weigh: Callable[[int, int], Floats]  # ranks 1 to K, from K and the number of predictors

    def group_weights(self, near: Neighborhoods, k: int) -> Floats:
        by_rank = self.weigh(k, near.space.queries.shape[1])
        weights = np.repeat(by_rank[:, None], len(near), axis=1)
        first, query, size = (part[near.tied_groups[0] < k] for part in near.tied_groups)
        running = np.concatenate([[0], np.cumsum(by_rank)])
        weights[first, query] = (running[np.minimum(first + size, k)] - running[first]) / size
        return weights


class PlainKernel(GroupKernel):
    """Every voter weighs 1."""

    def group_weights(self, near: Neighborhoods, k: int) -> Floats:
        return np.ones((k, len(near)))


def needs_bandwidth(*rules: VoteRule) -> bool:
    """Whether any of these rules' kernels does."""
    return any(WEIGHT_FUNCS[rule.kernel].needs_bandwidth for rule in rules)


def relative_distances(distances: Floats, bandwidth: Floats) -> Floats:
    """The `u` of a distance kernel."""
    u = distances / bandwidth
    return np.clip(u, MARGIN, 1 - MARGIN, out=u)


def gaussian(u: Floats, k: int | Ints, exp: Callable[[Floats], Floats] = np.exp) -> Floats:
    """The normal density, with the bandwidth at its 1 / (2K + 2) quantile."""
    quantiles = [NormalDist().inv_cdf(1 / (2 * each + 2)) for each in np.ravel(k).tolist()]
    z: Floats = u * np.reshape(quantiles, np.shape(k))
    return 0.3989422804014327 * exp(-0.5 * z * z)


def _triweight(u: Floats, k: int | Ints) -> Floats:
    inside = 1 - u * u
    return 35 / 16 * (inside * inside * inside)


def _optimal(k: int, predictors: int) -> Floats:
    """Samworth's (2012) asymptotically optimal weights."""
    # `float_power` has R's last bit on every processor, and `**` does not.
    steps = np.diff(np.float_power(np.arange(k + 1), 1 + 2 / predictors))
    weights: Floats = (
        1 / k * (1 + predictors / 2 - predictors / (2 * k ** (2 / predictors)) * steps)
    )
    return weights


KERNELS: dict[str, GroupKernel] = {
    "rectangular": PlainKernel(),
    "triangular": DistanceKernel(lambda u, k: 1 - u),
    "epanechnikov": DistanceKernel(lambda u, k: 0.75 * (1 - u * u)),
    "biweight": DistanceKernel(lambda u, k: 15 / 8 * (1 - u * u) ** 2),
    "triweight": DistanceKernel(_triweight),
    "cos": DistanceKernel(lambda u, k: np.cos(u * np.pi / 2)),
    "inv": DistanceKernel(lambda u, k: 1 / u),
    "gaussian": DistanceKernel(gaussian),
    "rank": RankKernel(lambda k, predictors: np.arange(k, 0.0, -1)),
    "optimal": RankKernel(_optimal),
}
WEIGHT_FUNCS: dict[str, Kernel] = {**KERNELS, "kriging": Kriging()}
