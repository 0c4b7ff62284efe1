"""Counting rows above and below each score, for the ROC and precision-recall metrics.

A *line* is one candidate's scores for one class. Each row's class is packed into spare bits of
its score, so one plain sort orders a line and carries the classes along. Equal keys then collapse
into runs, of which KNN's heavily tied scores leave very few. All counts are exact.
"""

from typing import NamedTuple

import numpy as np

from knnframe.core.arrays import Array, Bools, Floats, Ints, blocks
from knnframe.scoring.observed import BLOCK_CELLS

_SIGN_AND_EXPONENT_BITS = 12


class Runs(NamedTuple):
    """Rows with the same score and label, by line and then by rising score."""

    line: Ints
    label: Ints  # 0 is positive, and comes first among equal scores
    size: Ints
    start: Ints  # how many rows of all the lines come before it
    is_new_score: Bools  # whether it is the first run with its score
    positives_before: Ints  # in its own line
    positives: Ints


class Thresholds(NamedTuple):
    """For each distinct score, by line and then rising: the rows that reach it."""

    line: Ints
    rows: Ints
    positives: Ints
    gained: Ints  # the positives with exactly this score


def _sort_keys(scores: Floats, bits: int) -> Array:
    """Whole numbers that order and tie as the scores do, with their lowest `bits` bits free."""
    # Positive floats sort as their bits do, and those between `floor` and 2 share their top bits.
    if bits < _SIGN_AND_EXPONENT_BITS and scores.max() < 2:
        floor = 2.0 ** (1 - 2 ** (_SIGN_AND_EXPONENT_BITS - bits)) if bits > 2 else 0.0
        if scores.min() >= 0 and not (floor and ((scores <= floor) & (scores > 0)).any()):
            return np.left_shift(scores.view(np.uint64), bits, order="C")
    ranks = np.unique(scores.ravel(), return_inverse=True)[1]
    return ranks.astype(np.uint64).reshape(scores.shape) << bits


def _runs(scores: Floats, labels: Array, bits: int) -> Runs:
    """Sort (candidates, columns, rows) scores. `labels` is (columns, rows), below 2**bits."""
    rows = scores.shape[-1]
    keys = _sort_keys(scores, bits)
    keys |= labels
    keys.sort(axis=-1)
    keys = keys.ravel()

    is_edge = np.empty(len(keys) + 1, dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
    is_edge[::rows] = True
    edges = np.flatnonzero(is_edge)
    start, size = edges[:-1], edges[1:] - edges[:-1]
    keys, line = keys[start], start // rows

    label = (keys & (2**bits - 1)).view(np.int64)
    keys >>= bits
    is_new_score = start == line * rows
    line_starts = np.flatnonzero(is_new_score)
    is_new_score[1:] |= keys[1:] != keys[:-1]
    positives = size * (label == 0)
    before = positives.cumsum() - positives
    before -= before[line_starts][line]
    return Runs(line, label, size, start, is_new_score, before, positives)


def column_blocks(scores: Floats) -> list[slice]:
    """Slices of the class axis of (candidates, classes, rows) scores, to rank one at a time."""
    candidates, classes, rows = scores.shape
    return blocks(classes, BLOCK_CELLS // (candidates * rows))


def misordered_pairs(truth: Ints, scores: Floats, positive: Ints, classes: int) -> Floats:
    """How often a row of the positive class scores below a row of each class; a tie is half.

    `scores` is (candidates, columns, rows) and `positive` is each column's class. The result is
    (candidates, columns, classes), with 0 for the positive class itself.
    """
    bits = max(1, (classes - 1).bit_length())
    # Exclusive-or gives the positive class the label 0 and keeps the others apart.
    runs = _runs(scores, np.bitwise_xor(truth, positive[:, None], dtype=np.int64).view("u8"), bits)
    below = runs.positives_before[runs.is_new_score][runs.is_new_score.cumsum() - 1]
    below_or_tied = runs.positives_before
    doubled = np.bincount(
        (runs.line << bits) + runs.label,
        weights=runs.size * (below + below_or_tied),
        minlength=(len(scores) * len(positive)) << bits,
    ).reshape(len(scores), len(positive), -1)
    doubled[..., 0] = 0
    labels = positive[:, None] ^ np.arange(classes)
    return np.asarray(doubled[:, np.arange(len(positive))[:, None], labels] / 2)


def thresholds(truth: Ints, scores: Floats, positive: Ints) -> Thresholds:
    """The counts behind a curve, for arguments shaped as in `misordered_pairs`."""
    is_negative = truth != positive[:, None]
    runs = _runs(scores, is_negative, 1)
    first = np.flatnonzero(runs.is_new_score)
    line = runs.line[first]
    totals = np.tile(len(truth) - np.count_nonzero(is_negative, axis=1), len(scores))
    return Thresholds(
        line,
        rows=(line + 1) * len(truth) - runs.start[first],
        positives=totals[line] - runs.positives_before[first],
        gained=runs.positives[first],
    )
