"""Bundled data sets: `penguins()`, `kelp()` and `iris()`."""

from knnframe.datasets.bundled import iris, kelp, penguins

__all__ = ["iris", "kelp", "penguins"]
