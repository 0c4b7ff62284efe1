"""The ten kernels: how much a neighbour's vote weighs, by its distance or by its rank."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from knnframe.core.arrays import Floats, Ints

# Relative distances stay this far from 0 and 1, so that no weight is infinite or zero.
MARGIN = 1e-6


@dataclass(frozen=True)
class DistanceKernel:
    """Weights from `u`, the distance as a share of the bandwidth, and K, or Ks that broadcast."""

    weigh: Callable[[Floats, int | Ints], Floats]


@dataclass(frozen=True)
class RankKernel:
    """Weights of positions 1 to K, from K and the number of predictors."""

    weigh: Callable[[int, int], Floats]


def relative_distances(distances: Floats, bandwidth: Floats) -> Floats:
    """The `u` of a distance kernel."""
    shares = distances / bandwidth
    return np.clip(shares, MARGIN, 1 - MARGIN, out=shares)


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


KERNELS: dict[str, DistanceKernel | RankKernel] = {
    "rectangular": DistanceKernel(lambda u, k: np.ones_like(u)),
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
