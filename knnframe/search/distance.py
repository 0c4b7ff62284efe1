"""Exact distances, from float64 differences. Only these ever decide who is a neighbour."""

import numpy as np

from knnframe.core.arrays import CACHED_NUMBERS, Floats, Ints, blocks

# Distances that differ by less than this share are tied.
TIE_TOLERANCE = 1e-9
# A sum of powers below this may have lost digits to underflow.
SMALLEST_SAFE_SUM = 1e-290


def minkowski(gaps: Floats, power: float) -> Floats:
    """The length of each row of `gaps`."""
    with np.errstate(all="ignore"):
        lengths = _root_of_powers(gaps, power)
        if power == 1:
            return lengths
        # Powers of very large or small gaps leave the range of floats; those of ratios do not.
        unsafe = np.flatnonzero((lengths < SMALLEST_SAFE_SUM ** (1 / power)) | (lengths == np.inf))
        if len(unsafe):
            ratios, largest = _ratios(gaps[unsafe])
            rescued = largest * _root_of_powers(ratios, power)
            lengths[unsafe] = np.where(largest < np.inf, rescued, np.inf)
    return lengths


def pair_distances(
    points: Floats, point: Ints, queries: Floats, query: Ints, power: float
) -> Floats:
    """The distance from `points[point[i]]` to `queries[query[i]]`, for each i."""
    distances = np.empty(len(point))
    with np.errstate(over="ignore"):
        for block in blocks(len(point), CACHED_NUMBERS // points.shape[1]):
            gaps = points.take(point[block], axis=0)
            gaps -= queries.take(query[block], axis=0)
            distances[block] = minkowski(gaps, power)
    return distances


def distance_shares(gaps: Floats, power: float) -> Floats:
    """Each column's part of the sum under the root. A row of no distance has shares of 0."""
    terms = _ratios(gaps)[0] ** power
    shares: Floats = terms / np.maximum(terms.sum(axis=1, keepdims=True), 1)
    return shares


def _root_of_powers(gaps: Floats, power: float) -> Floats:
    if power == 2:
        sums = np.einsum("ij,ij->i", gaps, gaps)
    else:
        sums = np.einsum("ij->i", np.abs(gaps) if power == 1 else np.abs(gaps) ** power)
    roots: Floats = sums ** (1 / power)
    return roots


def _ratios(gaps: Floats) -> tuple[Floats, Floats]:
    """Absolute gaps as shares of their row's largest, and that largest."""
    sizes = np.abs(gaps)
    largest = sizes.max(axis=1)
    return sizes / np.where(largest > 0, largest, 1)[:, None], largest
