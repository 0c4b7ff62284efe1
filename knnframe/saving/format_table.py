"""The classes that a file may hold, by the tag that stands for each in the file."""

from knnframe.core.least_squares import LeastSquaresFit
from knnframe.core.levels import Levels
from knnframe.models.knn.default_engine import DefaultEngine
from knnframe.models.knn.engine import VoteRule
from knnframe.models.knn.knn_spec import KnnModel, KnnSpec
from knnframe.models.knn.r.kknn import KknnEngine
from knnframe.models.knn.r.kknn_scaling import KknnScaling
from knnframe.models.knn.r.knn3 import Knn3Engine
from knnframe.models.knn.r.r_search import RSearchSpace
from knnframe.models.null import NullModel, NullSpec
from knnframe.models.outcome import Outcome
from knnframe.models.regression.linear import LinearModel, LinearSpec
from knnframe.models.regression.logistic import LogisticModel, LogisticSpec
from knnframe.recipes.prepared import PreparedRecipe, PreparedStep
from knnframe.recipes.steps.categories import FittedNovel, FittedOther, FittedUnknown
from knnframe.recipes.steps.dummies import FittedDummy, FittedFormulaDummy, Indicators
from knnframe.recipes.steps.filters import FittedRemove
from knnframe.recipes.steps.imputers import (
    FittedImputeKnn,
    FittedImputeLinear,
    FittedImputeMode,
    FittedImputeNumber,
)
from knnframe.recipes.steps.interactions import FittedInteract
from knnframe.recipes.steps.pca import FittedPca
from knnframe.recipes.steps.rows import FittedOmitMissing, FittedSampling
from knnframe.recipes.steps.scaling import FittedCenterOrScale, FittedNormalize, FittedRange
from knnframe.recipes.steps.transforms import FittedLog, FittedYeoJohnson
from knnframe.recipes.treatment_coding import TreatmentCoding
from knnframe.workflows.fitted import FittedWorkflow

CLASSES: dict[str, type] = {
    "FittedWorkflow": FittedWorkflow,
    "Levels": Levels,
    "Outcome": Outcome,
    "Coding": TreatmentCoding,
    "PreparedRecipe": PreparedRecipe,
    "PreparedStep": PreparedStep,
    "Indicators": Indicators,
    "KnnSpec": KnnSpec,
    "KnnModel": KnnModel,
    "Rule": VoteRule,
    "Scaling": KknnScaling,
    "Space": RSearchSpace,
    "LinearSpec": LinearSpec,
    "LogisticSpec": LogisticSpec,
    "Solution": LeastSquaresFit,
    "NullSpec": NullSpec,
    "NullModel": NullModel,
    "Relevelled": FittedNovel,
    "Dummies": FittedDummy,
    "Removed": FittedRemove,
    "FixedNumbers": FittedImputeNumber,
    "FixedLevels": FittedImputeMode,
    "Products": FittedInteract,
    "Components": FittedPca,
    "Standardized": FittedCenterOrScale,
    "Ranged": FittedRange,
    "Logged": FittedLog,
    "Straightened": FittedYeoJohnson,
    "KknnEngine": KknnEngine,
    "Knn3Engine": Knn3Engine,
    "NumpyEngine": DefaultEngine,
    "LinearModel": LinearModel,
    "LogisticModel": LogisticModel,
    "Complete": FittedOmitMissing,
    "Balanced": FittedSampling,
    "GapsLabelled": FittedUnknown,
    "Pooled": FittedOther,
    "FormulaDummies": FittedFormulaDummy,
    "NearestRows": FittedImputeKnn,
    "Regressions": FittedImputeLinear,
    "Normalized": FittedNormalize,
}
TAGS = {kind: tag for tag, kind in CLASSES.items()}
