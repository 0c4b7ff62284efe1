"""K-nearest neighbours for Polars, the tidymodels way."""

from knnframe import datasets as datasets
from knnframe.core.errors import KnnframeError as KnnframeError
from knnframe.core.errors import KnnframeWarning as KnnframeWarning
from knnframe.core.placeholders import tune as tune
from knnframe.core.threads import get_threads as get_threads
from knnframe.core.threads import set_threads as set_threads
from knnframe.models.spec import set_args as set_args
from knnframe.models.spec import set_engine as set_engine
from knnframe.models.spec import set_mode as set_mode

__version__ = "0.1.0"
