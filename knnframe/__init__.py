"""K-nearest neighbours for Polars, the tidymodels way."""

from knnframe import datasets as datasets
from knnframe.core.exports import export_lazily as _export_lazily

__version__ = "0.1.0"

_export_lazily(globals())  # the public names are listed in __init__.pyi
