"""The ties of knn3 and `class::knn`: who votes along with the k-th, and who wins a tied vote."""

from bisect import bisect_right
from itertools import groupby

import numpy as np

from knnframe.core.arrays import Bools, Floats, Ints
from knnframe.rcompat.stream import current_stream

# Squared distances that differ by less than this proportion count as tied.
TOLERANCE = 1e-4


def within_tolerance(keys: Floats) -> Floats:
    """The largest squared distances that are tied with these."""
    with np.errstate(over="ignore"):
        return keys * (1 + TOLERANCE)


def voter_counts(keys: Floats, ks: Ints) -> tuple[Ints, Bools]:
    """How many of the sorted `keys` are tied with the k-th or nearer, and where fewer may vote.

    knn3's list has room for 2k - 1 rows, and grows for exact ties only. So when more rows than
    that are tied, some of them inexactly, the order of the training rows decides which stay.
    """
    kth = keys[:, ks - 1]
    counts = np.count_nonzero(keys[:, None] <= within_tolerance(kth)[:, :, None], axis=2)
    farthest = np.take_along_axis(keys, counts - 1, axis=1)
    return counts, (counts >= 2 * ks) & (farthest > kth)


def replayed_voters(rows: list[int], keys: list[float], k: int) -> list[int]:
    """The voters, nearest first, after knn3 has gone through these training rows in order."""
    kept_keys, kept_rows = [np.inf] * k, [-1] * k
    limit = np.inf
    for row, key in zip(rows, keys, strict=True):
        if key <= limit:
            place = bisect_right(kept_keys, key)
            kept_keys.insert(place, key)
            kept_rows.insert(place, row)
            if kept_keys[-1] > kept_keys[k - 1]:
                del kept_keys[-1], kept_rows[-1]
            limit = kept_keys[k - 1] * (1 + TOLERANCE)
    return [row for row, key in zip(kept_rows, kept_keys, strict=True) if key <= limit and row >= 0]


def drawn_winners(probabilities: Floats) -> Ints:
    """The top class of each column of `probabilities`, with all the draws that knn3 makes."""
    stream = current_stream()
    _challenge_draws(probabilities)  # knn3 spends these too, to no effect

    tops = probabilities == probabilities.max(axis=0)
    rivals = np.count_nonzero(tops, axis=0)
    tied = np.flatnonzero(rivals > 1)
    picks = np.zeros(len(rivals), dtype=np.intp)
    if len(tied):
        runs = groupby(rivals[tied].tolist())
        picks[tied] = np.concatenate([stream.indices(size, len(list(run))) for size, run in runs])
    winners: Ints = (np.cumsum(tops, axis=0) > picks).argmax(axis=0)
    return winners


def surviving_winners(probabilities: Floats) -> Ints:
    """The top class of each column of `probabilities`, by the draws of `class::knn`.

    The n-th of the tied classes takes the lead with probability 1 / n.
    """
    tops = probabilities == probabilities.max(axis=0)
    takes_lead = tops & (np.cumsum(tops, axis=0) * _challenge_draws(probabilities) < 1)
    winners: Ints = len(probabilities) - 1 - takes_lead[::-1].argmax(axis=0)
    return winners


def _challenge_draws(probabilities: Floats) -> Floats:
    """A uniform number for each class that equals the best before it, and 0 for the others."""
    best_before = np.zeros_like(probabilities)
    np.maximum.accumulate(probabilities[:-1], axis=0, out=best_before[1:])
    draws, challenges = np.zeros(probabilities.T.shape), (probabilities == best_before).T
    if count := int(np.count_nonzero(challenges)):
        draws[challenges] = current_stream().uniforms(count)
    return draws.T
