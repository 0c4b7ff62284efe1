"""The classes that a file may hold, by the tag that stands for each in the file.

Tags and field names are the file format, and never change. A class may be renamed or moved, and
may gain a field with a default, which older files then take.

To make a new step or engine savable, give its frozen dataclass a line here, and use it in an
example in tests/saving/saved/make.py.
"""

from knnframe.core.least_squares import LeastSquaresFit
from knnframe.core.levels import Levels
from knnframe.models.knn.default_engine import DefaultEngine
from knnframe.models.knn.engine import VoteRule
from knnframe.models.knn.knn_spec import KnnModel, KnnSpec
from knnframe.models.knn.r.kknn import KknnEngine, KknnScaling
from knnframe.models.knn.r.knn3 import ClassEngine, Knn3Engine
from knnframe.models.knn.r.r_search import RSearchSpace
from knnframe.models.null import NullModel, NullSpec
from knnframe.models.outcome import Outcome
from knnframe.models.regression.linear import LinearModel, LinearSpec
from knnframe.models.regression.logistic import LogisticModel, LogisticSpec
from knnframe.pipeline.intervals import ConformalIntervals
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.step import PreparedStep
from knnframe.recipes.steps.categories import (
    FittedIntegerCodes,
    FittedNovel,
    FittedOther,
    FittedUnknown,
)
from knnframe.recipes.steps.dates import FittedDateParts
from knnframe.recipes.steps.dummies import FittedDummy, FittedFormulaDummy, Indicators
from knnframe.recipes.steps.filters import FittedRemove
from knnframe.recipes.steps.imputing import (
    FittedImputeKnn,
    FittedImputeLinear,
    FittedImputeMode,
    FittedImputeNumber,
)
from knnframe.recipes.steps.interactions import FittedInteract
from knnframe.recipes.steps.learned_distance.encoders import ElementAxes, LevelAxes, NumberAxes
from knnframe.recipes.steps.learned_distance.fitted_distance import (
    FittedLearnDistance,
    WeightedColumn,
)
from knnframe.recipes.steps.pca import FittedPca
from knnframe.recipes.steps.rows import FittedOmitMissing, FittedSampling
from knnframe.recipes.steps.scaling import FittedCenterOrScale, FittedNormalize, FittedRange
from knnframe.recipes.steps.transforms import FittedLog, FittedPoly, FittedYeoJohnson
from knnframe.recipes.treatment_coding import TreatmentCoding
from knnframe.saving.row_copies import BakedRows, PredictorMatrix, TrainingOutcome
from knnframe.workflows.fitted import FittedWorkflow

CLASSES: dict[str, type] = {
    # A workflow and what its parts share
    "FittedWorkflow": FittedWorkflow,
    "Levels": Levels,
    "Outcome": Outcome,
    "Coding": TreatmentCoding,
    "ConformalIntervals": ConformalIntervals,
    # Recipes
    "PreparedRecipe": PreparedRecipe,
    "PreparedStep": PreparedStep,
    # Steps that scale and transform
    "Standardized": FittedCenterOrScale,
    "Normalized": FittedNormalize,
    "Ranged": FittedRange,
    "Logged": FittedLog,
    "Straightened": FittedYeoJohnson,
    # Steps for categories
    "Relevelled": FittedNovel,
    "GapsLabelled": FittedUnknown,
    "Pooled": FittedOther,
    "Dummies": FittedDummy,
    "FormulaDummies": FittedFormulaDummy,
    "Indicators": Indicators,
    "IntegerCodes": FittedIntegerCodes,
    # Steps that impute
    "FixedNumbers": FittedImputeNumber,
    "FixedLevels": FittedImputeMode,
    "NearestRows": FittedImputeKnn,
    "Regressions": FittedImputeLinear,
    # Steps that make or remove columns
    "Products": FittedInteract,
    "Components": FittedPca,
    "DateParts": FittedDateParts,
    "Poly": FittedPoly,
    "Removed": FittedRemove,
    # Steps that choose rows
    "Complete": FittedOmitMissing,
    "Balanced": FittedSampling,
    # The learned distance
    "LearnDistance": FittedLearnDistance,
    "WeightedColumn": WeightedColumn,
    "NumberAxes": NumberAxes,
    "LevelAxes": LevelAxes,
    "ElementAxes": ElementAxes,
    # KNN and its engines
    "KnnSpec": KnnSpec,
    "KnnModel": KnnModel,
    "Rule": VoteRule,
    "NumpyEngine": DefaultEngine,
    "KknnEngine": KknnEngine,
    "Knn3Engine": Knn3Engine,
    "ClassEngine": ClassEngine,
    "Scaling": KknnScaling,
    "Space": RSearchSpace,
    # Other models
    "LinearSpec": LinearSpec,
    "LinearModel": LinearModel,
    "LogisticSpec": LogisticSpec,
    "LogisticModel": LogisticModel,
    "Solution": LeastSquaresFit,
    "NullSpec": NullSpec,
    "NullModel": NullModel,
    # Stand-ins for copies of the training rows
    "BakedRows": BakedRows,
    "PredictorMatrix": PredictorMatrix,
    "TrainingOutcome": TrainingOutcome,
}
TAGS = {kind: tag for tag, kind in CLASSES.items()}
