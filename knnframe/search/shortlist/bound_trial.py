"""A trial on a sample of the points: would a lower bound pay, and with which embedding?

Costs are rough nanoseconds for each pair of a query and a point. Only their ratios matter.
"""

from collections.abc import Iterator

import numpy as np

from knnframe.core.arrays import Array, Floats
from knnframe.search.distance import pair_distances
from knnframe.search.shortlist.embeddings import Embedding, LeadingAxes, Ramps, is_usable_spread
from knnframe.search.shortlist.lower_bound import MOST_EMBEDDED_BYTES, LowerBound

_SAMPLED_POINTS = 1536
_GLANCED_POINTS = 128
_PROBES = 32
_AXES = (29, 61, 125, 157, 253)  # with the rest's length and a row's two norms, multiples of 16
_BINS = (1, 2, 3, 5)
# By power: the fewest columns, queries and pairs that can repay the trial and the embedding.
_FEWEST = {1.0: (12, 64, 4_000_000), 2.0: (128, 500, 10_000_000)}
_COST_OF_A_PRODUCT = 0.016  # for each column
_WORTHWHILE = 0.7  # of the cost without a bound


def could_pay(points: Array, power: float, queries: int) -> bool:
    """Whether the search is large enough to be worth a trial."""
    if power not in _FEWEST or len(points) < 2 * _SAMPLED_POINTS:
        return False
    columns, fewest_queries, pairs = _FEWEST[power]
    return points.shape[1] >= columns and queries >= max(fewest_queries, pairs / len(points))


def best_bound(points: Array, power: float, k: int) -> LowerBound | None:
    """The lower bound that promises the least work, or None if none saves enough."""
    if power == 2 and not _suits_leading_axes(points):
        return None
    step, columns = len(points) // _SAMPLED_POINTS, points.shape[1]
    sample = points[::step].copy()
    probes = points[1 :: step * (_SAMPLED_POINTS // _PROBES)]  # none of them is in the sample
    # The k-th nearest of all the points is about the (k / step)-th of the sample. If that is
    # below 1, the sample's nearest lets more through, by about the cube root of the ratio.
    rank = min(-(-k // step), len(sample))
    excess = (rank * step / k) ** (1 / 3)
    probe, point = np.indices((len(probes), len(sample))).reshape(2, -1)
    distances = pair_distances(sample, point, probes, probe, power).reshape(len(probes), -1)
    reach = np.partition(distances, rank - 1, axis=1)[:, rank - 1]

    unbounded = 0.3 + _COST_OF_A_PRODUCT * columns if power == 2 else 1 + 0.33 * columns
    measuring = 50 + (0.45 if points.dtype == np.uint8 else 0.7) * columns
    best, least = None, _WORTHWHILE * unbounded
    for embedding in _embeddings(sample.astype(np.float64), power):
        scoring = 1 + _COST_OF_A_PRODUCT * embedding.width
        is_too_large = 4 * embedding.width * len(points) > max(MOST_EMBEDDED_BYTES, points.nbytes)
        if scoring > least or is_too_large:
            break
        share = LowerBound(sample, power, embedding).share_within(probes, reach) / excess
        if (cost := scoring + share * measuring) < least:
            best, least = embedding, cost
    return None if best is None else LowerBound(points, power, best, unbounded / measuring)


def _embeddings(sample: Floats, power: float) -> Iterator[Embedding]:
    """Ever wider embeddings."""
    with np.errstate(all="ignore"):
        ordered = np.sort(sample[:: len(sample) // 64], axis=0)
        spread = float((ordered[-3] - ordered[2]).max())
    if not is_usable_spread(spread):
        return
    if power == 1:
        yield from (Ramps.of(sample, bins, spread) for bins in _BINS)
        return
    counts = [count for count in _AXES if 4 * count <= sample.shape[1]]
    axes = LeadingAxes.of(sample, counts[-1], spread)
    yield from map(axes.first, counts)


def _suits_leading_axes(points: Array) -> bool:
    """A cheap first look: do the columns move together, without leaves being easy to skip?"""
    sample = points[:: len(points) // _GLANCED_POINTS].astype(np.float64)
    with np.errstate(all="ignore"):
        sample -= np.sort(sample[::4], axis=0)[len(sample) // 8]
        products = sample @ sample.T
        squares = products.diagonal().copy()
        np.fill_diagonal(products, np.nan)
        # Among directions spread evenly over d dimensions, the mean squared cosine is 1 / d.
        together = np.nan_to_num(products**2 / squares / squares[:, None]).mean() * sample.shape[1]
        # In tight clusters or few dimensions, little lies within twice the nearest's distance.
        distances = np.nan_to_num(squares + squares[:, None] - 2 * products, nan=np.inf)
        crowding = np.mean(distances <= 4 * distances.min(axis=0))
    return bool(together > 4 and crowding > 0.15)
