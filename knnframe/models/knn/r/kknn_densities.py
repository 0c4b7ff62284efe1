"""The three kernels that kknn takes from R's density functions, with R's last bit.

Where all voters weigh the same, that bit decides whether 1 of 3 and 2 of 6 are equal
probabilities, and so changes the area under the ROC curve.
"""

import math
from functools import partial

import numpy as np

from knnframe.core.arrays import Floats, Ints
from knnframe.models.knn.kernels import DistanceKernel, gaussian

# log(n!) less Stirling's approximation to it.
_STIRLING_ERRORS = {
    2: 0.0413406959554092941,
    3: 0.0276779256849983391,
    4: 0.0207906721037650931,
    6: 0.0138761288230707480,
}
_LOG_TWO_PI = 1.8378770664093454836


def _beta(u: Floats, k: int | Ints, power: int) -> Floats:
    """A multiple of (1 - u**2)**power: a beta density, by Loader's (2000) saddle-point formula."""
    trials, chance = 2 * power, (u + 1) / 2
    errors = _STIRLING_ERRORS[trials] - _STIRLING_ERRORS[power] - _STIRLING_ERRORS[power]
    exponent = errors - _deviance(power, trials * chance) - _deviance(power, trials * (1 - chance))
    exponent -= (_LOG_TWO_PI + math.log(power) + math.log(0.5)) / 2
    return _exp(math.log(trials + 1) + exponent)


def _deviance(count: int, expected: Floats) -> Floats:
    """`count * log(count / expected) + expected - count`; by a series where that would cancel."""
    deviance = count * _log(count / expected) + expected - count
    close = np.abs(count - expected) < 0.1 * (count + expected)
    near = expected[close]
    ratio = (count - near) / (count + near)
    total, term, square = (count - near) * ratio, 2 * count * ratio, ratio * ratio
    for odd in range(3, 21, 2):
        term *= square
        total += term / odd
    deviance[close] = total
    return deviance


# NumPy's `log` and `exp` have a last bit of their own on some processors. SciPy's Box-Cox
# transforms with a power of 0 are the C library's, which R uses.


def _log(values: Floats) -> Floats:
    from scipy.special import boxcox

    return np.asarray(boxcox(values, 0.0))


def _exp(values: Floats) -> Floats:
    from scipy.special import inv_boxcox

    return np.asarray(inv_boxcox(values, 0.0))


DENSITY_KERNELS = {
    "biweight": DistanceKernel(partial(_beta, power=2)),
    "triweight": DistanceKernel(partial(_beta, power=3)),
    "gaussian": DistanceKernel(partial(gaussian, exp=_exp)),
}
