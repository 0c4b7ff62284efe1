"""Grids, the fold loop and its results."""
