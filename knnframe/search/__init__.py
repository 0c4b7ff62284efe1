"""Exact neighbours: arrays in, arrays out. Start at `index.py`.

A *point* is a training row, standing for all its equal copies (`duplicates.py`). A *query* is a
row whose neighbours are wanted. A search has two halves:

1. A cheap method lists candidates, and misses no true neighbour (`shortlist.py`). `methods.py`
   chooses among `exhaustive.py`, `tree.py`, `scan.py` and `prune.py`.
2. `neighbors.py` measures the candidates exactly (`distance.py`), and keeps the nearest.

`scan.py` and `prune.py` share three more words, which `sketch.py` derives. A pair's *score* is its
rough squared distance. A query's *limit* is a score that none of its true neighbours exceeds. Its
*slack* is what the limit allows for rounding. Pairs within their limits gather in `candidates.py`.
`prune.py` also has `layout.py` to group the points in leaves, and `scorer.py` to score those.
"""
