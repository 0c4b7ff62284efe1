"""Shortlists by scoring every point: best for small data, or for a few queries."""

import numpy as np

from knnframe.core.arrays import Floats, blocks
from knnframe.core.threads import check_abandoned
from knnframe.search.candidates import Candidates
from knnframe.search.shortlist import Shortlist
from knnframe.search.sketch import Sketch

SCORES_PER_TILE = 1 << 19  # about the size of a core's cache
_MOST_SCORES = 1 << 22


class Scan:
    """Scores a block of queries against all the points, and takes its limits from those scores."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch

    def shortlist(self, queries: Floats, k: int) -> Shortlist:
        """See `Shortlister`."""
        points = self.sketch.rows
        probes = self.sketch.probes(queries)
        candidates = Candidates(probes, k)
        # A narrow product is slow, so a block may outgrow the cache to reach 32 queries.
        width = max(SCORES_PER_TILE // len(points) // 16 * 16, min(32, _MOST_SCORES // len(points)))
        blurred = 0
        for block in blocks(len(queries), width):
            check_abandoned()
            scores = points @ probes.rows[block].T.copy()
            limits, newly_blurred = probes.first_limits(scores, block, k)
            probes.check_blur(blurred := blurred + newly_blurred)
            hits = np.flatnonzero(scores <= limits)
            slots = hits // len(limits)
            candidates.add(hits - slots * len(limits) + block.start, scores.take(hits), slots)
            if candidates.is_due:
                candidates.tighten()
        return candidates.shortlist()
