"""Exact neighbours: arrays in, arrays out. Start at `index.py`.

A *point* is a training row, standing for all its equal copies (`duplicates.py`). A *query* is a
row whose neighbours are wanted. A cheap method from `shortlist/` lists points that include every
true neighbour. Those are measured exactly (`distance.py`), and `neighbors.py` keeps the nearest.
"""
