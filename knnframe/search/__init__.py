"""Exact neighbours: arrays in, arrays out. Start at `index.py`.

A *point* is a training row, standing for all its equal copies (`duplicates.py`). A *query* is a
row whose neighbours are wanted. A cheap method from `shortlist/` lists candidates and misses no
true neighbour. `neighbors.py` then measures those exactly (`distance.py`), and keeps the nearest.
"""
