"""Means and standard deviations with R's last bit, which decides kknn's ties.

R adds values one by one in 80-bit arithmetic, and so does this module where NumPy has that type.
Elsewhere, and on long columns for speed, it rounds nearly exact sums, which seldom differs.
"""

import math
from fractions import Fraction

import numpy as np

from knnframe.core.arrays import Array, Floats, blocks

_MOST_ROWS_IN_80_BITS = 100_000 if np.finfo(np.longdouble).nmant == 63 else 0
# The squares of 2**13 numbers of 19 bits add up exactly within float64's 53 bits.
_BLOCK_ROWS = 2**13
_COARSE_BITS = 19
_ROUNDING_NOISE = 2.0**-50


def mean(x: Floats) -> float:
    """The mean that R's recipes and `colMeans` give; NaN for no values."""
    if len(x) == 0:
        return math.nan
    if len(x) > _MOST_ROWS_IN_80_BITS:
        return _from_exact_sums(x)[0]
    return float(_total(x) / len(x))


def total(x: Floats) -> float:
    """R's `sum` of one or more values."""
    return float(_total(x))


def mean_sd(x: Floats) -> tuple[float, float]:
    """`mean`, and R's `sd` (over n - 1). Fewer than two values have an sd of 0."""
    n = len(x)
    if n < 2:
        return mean(x), 0.0
    if n > _MOST_ROWS_IN_80_BITS:
        return _from_exact_sums(x)
    average, squared = _moments_in_80_bits(x)
    fits_float64 = 1e-300 < squared < 1e300
    return float(average), math.sqrt(squared) if fits_float64 else float(np.sqrt(squared))


def variance(x: Floats) -> float:
    """R's `var`, whose last bit is often not that of the squared `sd`."""
    if 2 <= len(x) <= _MOST_ROWS_IN_80_BITS:
        return float(_moments_in_80_bits(x)[1])
    return mean_sd(x)[1] ** 2


def means_of_present(values: Floats) -> Floats:
    """R's `mean(na.rm = TRUE)` down the first axis; NaN where nothing is present.

    The extra bits make equal scores give equal means in any order, so that ties stay ties.
    """
    present, wide = np.count_nonzero(~np.isnan(values), axis=0), values.astype(np.longdouble)
    with np.errstate(all="ignore"):
        rough = np.nansum(wide, axis=0) / present
        means: Floats = (rough + np.nansum(wide - rough, axis=0) / present).astype(np.float64)
    return means


def is_constant(mean: float, sd: float) -> bool:
    """Whether a column's spread is no more than rounding error in numbers of its size."""
    return not sd > _ROUNDING_NOISE * abs(mean)


def _moments_in_80_bits(x: Floats) -> tuple[np.longdouble, np.longdouble]:
    wide = x.astype(np.longdouble)
    average = _total(wide) / len(x)
    # R's variance is taken about a mean that a second pass has refined.
    wide -= float(average + _total(wide - average) / len(x))
    # BLAS has no 80-bit type, so `dot` adds from left to right.
    return average, wide.dot(wide) / (len(x) - 1)


def _total(x: Array) -> np.longdouble:
    # `sum` would add in pairs. R adds from left to right, as a run of subtractions does.
    total: np.longdouble = 0 - np.subtract.reduce(x, dtype=np.longdouble, initial=0)
    return total


def _from_exact_sums(x: Floats) -> tuple[float, float]:
    """Split each value into a coarse part, whose sums are exact, and a small remainder."""
    low, high = float(x.min()), float(x.max())
    if low == high:
        return low, 0.0
    size = math.frexp(max(-low, high))[1]
    if abs(size) > 400:  # squares would leave float64's range
        unit = 2.0 ** (size // 2)
        average, sd = _from_exact_sums(x / unit)
        return average * unit, sd * unit

    # Adding and subtracting `big` rounds a value to a multiple of 2**grid.
    grid = max(math.frexp(high - low)[1] - _COARSE_BITS, size - 51)
    big = math.ldexp(1.5, grid + 52)
    centre = (float(x.mean()) + big) - big
    sums: list[float] = []
    squares: list[float] = []
    for block in blocks(len(x), _BLOCK_ROWS):
        coarse = x[block] + big
        coarse -= big
        rest = x[block] - coarse
        coarse -= centre
        sums += [coarse.sum(), rest.sum()]
        squares += map(float, [coarse @ coarse, 2 * (coarse @ rest), rest @ rest])

    n, total = len(x), _exact_total(sums)
    average = float(Fraction(centre) + total / n)
    shift = Fraction(average) - Fraction(centre)
    variance = (_exact_total(squares) - 2 * shift * total + n * shift**2) / (n - 1)
    return average, math.sqrt(variance)


def _exact_total(terms: list[float]) -> Fraction:
    rounded = math.fsum(terms)
    return Fraction(rounded) + Fraction(math.fsum([*terms, -rounded]))
