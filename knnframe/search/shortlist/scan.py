"""Shortlists by scoring every point: best for small data, or for a few queries."""

from knnframe.core.arrays import Floats, blocks, unravel
from knnframe.core.threads import check_abandoned
from knnframe.search.shortlist.low_values import group_minima, passing
from knnframe.search.shortlist.passing_pairs import PassingPairs
from knnframe.search.shortlist.protocol import Shortlist
from knnframe.search.shortlist.sketch import ROWS_MULTIPLE, Sketch

_SCORES_PER_TILE = 1 << 19
_MOST_SCORES = 1 << 22


class Scan:
    """Scores a block of queries against all the points, and takes its limits from those scores."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """The points that score within each query's limit."""
        points = self.sketch.padded_rows
        probes = self.sketch.probes(queries)
        candidates = PassingPairs(probes, k)
        # A narrow product is slow, so a block may outgrow the cache to reach 32 queries.
        block_size = max(
            _SCORES_PER_TILE // len(points) // 16 * 16, min(32, _MOST_SCORES // len(points))
        )
        blurred = 0
        for block in blocks(len(queries), block_size):
            check_abandoned()
            scores = points @ probes.rows[block].T.copy()  # (points, queries)
            limits, newly_blurred = probes.first_limits(group_minima(scores, k), block, k)
            blurred += newly_blurred
            probes.check_blur(blurred)
            # NumPy is slow on short rows, so several points' scores are compared as one row.
            repeated = limits[None].repeat(ROWS_MULTIPLE, axis=0).ravel()
            hits = passing(scores.reshape(-1, len(repeated)) <= repeated)
            slots, of_query = unravel(hits, len(limits))
            candidates.add(of_query + block.start, scores.take(hits), slots)
            if candidates.is_due:
                candidates.tighten()
        return candidates.shortlist()
