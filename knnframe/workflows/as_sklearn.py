"""`as_sklearn`, which loads scikit-learn only when it is called."""

from __future__ import annotations

from typing import TYPE_CHECKING

from knnframe.core.checks import instance
from knnframe.core.extras import require_extra
from knnframe.core.hints import explains_calls
from knnframe.workflows.workflow import Workflow

if TYPE_CHECKING:
    from knnframe.workflows.workflow_estimator import WorkflowEstimator


@explains_calls
def as_sklearn(workflow: Workflow) -> WorkflowEstimator:
    """A workflow as a scikit-learn estimator, for `GridSearchCV`, a `Pipeline` and the like.

    Its parameters are the spec's arguments and the `tune()` ids. `X` is a Polars or pandas frame,
    or an array with the predictors in order; `y` is the outcome. After `fit`, `fitted_` is the
    fitted workflow.

    Examples:
        >>> from sklearn.model_selection import cross_val_score
        >>> iris = kf.datasets.iris()
        >>> knn = kf.as_sklearn(kf.workflow("Species ~ .", kf.knn_spec()))
        >>> f"{cross_val_score(knn, iris.drop('Species'), iris['Species']).mean():.2f}"
        '0.97'
    """
    instance(workflow, "workflow", Workflow, "a workflow that is not yet fitted")
    require_extra("sklearn", "as_sklearn()")
    from knnframe.workflows.workflow_estimator import WorkflowEstimator

    return WorkflowEstimator(workflow)
