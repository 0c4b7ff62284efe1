"""Metrics on bootstrap samples of the scored rows."""

from collections.abc import Sequence

import numpy as np

from knnframe.core.arrays import Floats, Ints, blocks
from knnframe.core.errors import collected_warnings
from knnframe.core.threads import check_abandoned
from knnframe.rcompat.stream import current_stream
from knnframe.scoring.metric import Metric, score_arrays
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.scoring.weighted import BundledRows, weighted_form

# More rows than this are dealt at random into this many bundles, which are then drawn whole.
# Bundles of independent rows are independent too, so the scores vary as much, for far less work.
_MOST_BUNDLES = 1024
_CELLS_AT_ONCE = 2**19


def bootstrap_scores(
    metrics: Sequence[Metric], observed: TruthAndPredictions, times: int
) -> Floats:
    """(metrics, candidates, times); NaN where undefined. All candidates get the same samples."""
    seed, rows = current_stream().index(2**31 - 1), len(observed.truth)
    values = np.full((len(metrics), observed.candidates, times), np.nan)
    with np.errstate(all="ignore"), collected_warnings():
        for candidate in range(observed.candidates if rows else 0):
            one = observed.of_candidates(slice(candidate, candidate + 1))
            values[:, candidate] = _of_one_candidate(metrics, one, times, seed)
    return np.where(np.isfinite(values), values, np.nan)


def _of_one_candidate(
    metrics: Sequence[Metric], observed: TruthAndPredictions, times: int, seed: int
) -> Floats:
    generator, rows = np.random.default_rng(seed), len(observed.truth)
    bundles = min(rows, _MOST_BUNDLES)
    bundled = BundledRows(observed, generator.permutation(rows) % bundles)
    forms = {at: form for at, m in enumerate(metrics) if (form := weighted_form(m, bundled))}
    others = [at for at in range(len(metrics)) if at not in forms]
    ranked_cells = rows * observed.classes * any(metric.any_scores for metric in metrics)
    cells = max(4 * bundles, observed.classes**2, ranked_cells)

    values = np.empty((len(metrics), times))
    for block in blocks(times, _CELLS_AT_ONCE // cells):
        check_abandoned()
        counts = _draw(generator, bundles, block.stop - block.start)
        weights = np.ascontiguousarray(counts.T, dtype=np.float64)
        for position, form in forms.items():
            values[position, block] = form(weights)
        for sample, drawn in enumerate(counts if others else (), start=block.start):
            copies = observed.of_rows(np.repeat(np.arange(rows), drawn[bundled.bundle]))
            values[others, sample] = score_arrays([metrics[at] for at in others], copies)[:, 0]
    return values


def _draw(generator: np.random.Generator, bundles: int, samples: int) -> Ints:
    """(samples, bundles): how often each is drawn. The draws do not depend on the blocks."""
    drawn = generator.integers(bundles, size=(samples, bundles))
    return np.array([np.bincount(sample, minlength=bundles) for sample in drawn])
