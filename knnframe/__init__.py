"""K-nearest neighbours for Polars, the tidymodels way."""

from knnframe import datasets as datasets
from knnframe.core.errors import KnnframeError as KnnframeError
from knnframe.core.errors import KnnframeWarning as KnnframeWarning
from knnframe.core.placeholders import tune as tune
from knnframe.core.sampling import rnorm as rnorm
from knnframe.core.sampling import runif as runif
from knnframe.core.sampling import sample as sample
from knnframe.core.stream import set_seed as set_seed
from knnframe.core.threads import get_threads as get_threads
from knnframe.core.threads import set_threads as set_threads
from knnframe.models.spec import set_args as set_args
from knnframe.models.spec import set_engine as set_engine
from knnframe.models.spec import set_mode as set_mode
from knnframe.resampling.caret import create_data_partition as create_data_partition
from knnframe.resampling.caret import create_folds as create_folds
from knnframe.resampling.folds import group_vfold_cv as group_vfold_cv
from knnframe.resampling.folds import loo_cv as loo_cv
from knnframe.resampling.folds import vfold_cv as vfold_cv
from knnframe.resampling.holdouts import bootstraps as bootstraps
from knnframe.resampling.holdouts import initial_split as initial_split
from knnframe.resampling.holdouts import initial_validation_split as initial_validation_split
from knnframe.resampling.holdouts import mc_cv as mc_cv
from knnframe.resampling.manual import manual_split as manual_split
from knnframe.resampling.split import Resamples as Resamples
from knnframe.resampling.split import Split as Split
from knnframe.resampling.split import ValidationSplit as ValidationSplit
from knnframe.resampling.split import analysis as analysis
from knnframe.resampling.split import assessment as assessment
from knnframe.resampling.split import testing as testing
from knnframe.resampling.split import training as training
from knnframe.resampling.split import validation as validation
from knnframe.resampling.split import validation_set as validation_set
from knnframe.tuning.designs import grid_random as grid_random
from knnframe.tuning.designs import grid_regular as grid_regular
from knnframe.tuning.parameters import dist_power as dist_power
from knnframe.tuning.parameters import freq_cut as freq_cut
from knnframe.tuning.parameters import neighbors as neighbors
from knnframe.tuning.parameters import num_comp as num_comp
from knnframe.tuning.parameters import over_ratio as over_ratio
from knnframe.tuning.parameters import threshold as threshold
from knnframe.tuning.parameters import under_ratio as under_ratio
from knnframe.tuning.parameters import unique_cut as unique_cut
from knnframe.tuning.parameters import weight_func as weight_func

__version__ = "0.1.0"
