"""Shortlists by scoring every point: best for small data, or for a few queries."""

from knnframe.core.arrays import Floats, blocks, unravel
from knnframe.core.threads import check_abandoned
from knnframe.search.shortlist.low_values import group_minima, true_positions
from knnframe.search.shortlist.passing_pairs import PassingPairs
from knnframe.search.shortlist.protocol import Shortlist, Shortlister
from knnframe.search.shortlist.sketch import ROWS_MULTIPLE, Sketch

_SCORES_PER_TILE = 1 << 19
_MOST_SCORES = 1 << 22


class FullScan(Shortlister):
    """Scores a block of queries against all the points, and takes its limits from those scores."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """The points that score within each query's limit."""
        points = self.sketch.padded_rows
        sketched = self.sketch.of_queries(queries)
        candidates = PassingPairs(sketched, k)
        # A narrow product is slow, so a block may outgrow the cache to reach 32 queries.
        block_size = max(
            _SCORES_PER_TILE // len(points) // 16 * 16, min(32, _MOST_SCORES // len(points))
        )
        loose = 0
        for block in blocks(len(queries), block_size):
            check_abandoned()
            scores = points @ sketched.rows[block].T.copy()  # (points, queries)
            limits, newly_loose = sketched.first_limits(group_minima(scores, k), block, k)
            loose += newly_loose
            sketched.check_precision(loose)
            # NumPy is slow on short rows, so several points' scores are compared as one row.
            repeated = limits[None].repeat(ROWS_MULTIPLE, axis=0).ravel()
            hits = true_positions(scores.reshape(-1, len(repeated)) <= repeated)
            slots, of_query = unravel(hits, len(limits))
            candidates.add(of_query + block.start, scores.take(hits), slots)
            if candidates.is_due:
                candidates.tighten()
        return candidates.shortlist()
