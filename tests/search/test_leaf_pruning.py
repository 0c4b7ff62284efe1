import numpy as np
import pytest

from knnframe.search.shortlist.leaf_pruning import LeafScorer
from knnframe.search.shortlist.leaves import Leaves
from knnframe.search.shortlist.sketch import Sketch


@pytest.mark.parametrize("first_limit", [1e4, 1e6, 1e8])
def test_rounding_under_a_loose_first_limit_loses_no_neighbour(first_limit):
    # Taking off a large limit and adding it back makes the first leaves' points score too low.
    # Unless the next limit allows for that, it shuts out the nearer points of later leaves.
    rng = np.random.default_rng(0)
    points, queries, k = rng.normal(size=(6000, 2)), rng.normal(size=(40, 2)), 3
    sketch = Sketch(points, np.float32)
    limits = np.full(len(queries), first_limit, np.float32)
    scorer = LeafScorer(Leaves(sketch), sketch.of_queries(queries), k, limits)
    scorer.score_all()
    shortlist = scorer.shortlist()

    listed = np.split(shortlist.points, shortlist.counts.cumsum()[:-1])
    for query, shortlisted in zip(queries, listed, strict=True):
        nearest = np.linalg.norm(points - query, axis=1).argsort()[:k]
        assert set(nearest) <= set(shortlisted)
