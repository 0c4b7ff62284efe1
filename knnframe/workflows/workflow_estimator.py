"""A workflow behind scikit-learn's interface."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from knnframe.core.arrays import Array, Floats
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.formulas import split_terms, unquoted
from knnframe.core.frame_intake import as_frame
from knnframe.core.frames import frame_of
from knnframe.core.hints import refuse_keyword
from knnframe.core.placeholders import Tune
from knnframe.recipes.recipe import Recipe
from knnframe.workflows.workflow import Workflow, complete_parts


class WorkflowEstimator(BaseEstimator):  # type: ignore[misc]
    """What `as_sklearn` makes."""

    def __init__(self, workflow: Workflow, **params: object) -> None:
        self.workflow = workflow
        self._preprocessor, self._spec = complete_parts(workflow)
        renamed = {item.argument for item in self._spec.tunables}
        self._params = {n: v for n, v in self._spec.arguments.items() if n not in renamed}
        self._params |= {item.id: Tune(item.id) for item in workflow.tunables}
        self.set_params(**params)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The workflow, the spec's arguments and the `tune()` ids."""
        return {"workflow": self.workflow, **self._params}

    def set_params(self, **params: Any) -> Self:
        """Change some of `get_params`."""
        if "workflow" in params:
            self.__dict__ = type(self)(params.pop("workflow")).__dict__
        for name in params.keys() - self._params.keys():
            refuse_keyword("set_params", name, self._params)
        self._params |= params
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the workflow. With no `y`, the outcome is a column of `X`."""
        recipe, outcome = self._preprocessor, _outcome_name(self._preprocessor)
        data = _frame(X, _column_names(recipe, np.shape(X)[1]) if _is_array(X) else [])
        self.n_features_in_, self._types = data.width, data.schema
        if y is not None:
            labels = y.to_frame() if hasattr(y, "to_frame") else {"y": np.ravel(y).tolist()}
            truth = as_frame(labels).to_series().alias(outcome)
            data = frame_of([*(s for s in data if s.name != outcome), truth])
        self.fitted_ = self._filled().fit(data)
        if self.fitted_.levels is not None:
            levels = np.array(self.fitted_.levels.values)
            seen = np.isin(levels, data.get_column(outcome).to_numpy())
            # A pandas categorical of numbers is learned as text, but `y` is compared as numbers.
            if y is not None and np.ravel(y).dtype.kind in "iuf":
                levels = levels.astype(np.ravel(y).dtype)
            self.classes_ = np.sort(levels[seen])
            self._class_columns = np.flatnonzero(seen)[levels[seen].argsort()]
        return self

    def predict(self, X: Any) -> Array:
        """The predicted classes or numbers."""
        rows = self._new_rows(X)
        values = self.fitted_.predict(rows).to_series().to_numpy(writable=True)
        is_coded = self._is_classifier() and self.classes_.dtype.kind in "iuf"
        return values.astype(self.classes_.dtype) if is_coded else values

    @available_if(lambda self: self._is_classifier())  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        rows = self._new_rows(X)
        return self.fitted_.predict(rows, "prob").to_numpy()[:, self._class_columns]

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R squared, as scikit-learn's own estimators give."""
        return float((accuracy_score if self._is_classifier() else r2_score)(y, self.predict(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._is_classifier():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.input_tags.allow_nan = tags.input_tags.string = True  # the recipe decides
        return tags

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self._params.items())
        return f"as_sklearn({self._spec.title}{settings})"

    def _is_classifier(self) -> bool:
        if hasattr(self, "fitted_"):
            return self.fitted_.levels is not None
        recipe = self._preprocessor
        if self._spec.mode is None and isinstance(recipe, Recipe):
            return not recipe.data.schema[_outcome_name(recipe)].is_float()
        # Unknown counts as classes: scikit-learn then stratifies its folds only if `y` suits.
        return self._spec.mode != "regression"

    def _filled(self) -> Workflow:
        ids = {item.id for item in self.workflow.tunables}
        arguments = {name: value for name, value in self._params.items() if name not in ids}
        values = {name: self._params[name] for name in ids}
        return self.workflow.update_model(self._spec.set_args(**arguments)).finalize_workflow(
            values
        )

    def _new_rows(self, X: Any) -> pl.DataFrame:
        check_is_fitted(self)
        rows = _frame(X, list(self._types))
        # scikit-learn turns a Polars frame into one array, which forgets the columns' types.
        return frame_of(s.cast(_plain(self._types[s.name])) for s in rows) if _is_array(X) else rows


def _plain(dtype: pl.DataType) -> pl.DataType:
    """A type that also holds what the training rows did not: new labels, and fractions."""
    if isinstance(dtype, pl.Enum | pl.Categorical):
        return pl.String()
    return pl.Float64() if dtype.is_numeric() else dtype


def _is_array(X: object) -> bool:
    return isinstance(X, np.ndarray | list)


def _frame(X: Any, names: list[str]) -> pl.DataFrame:
    """`X` as a frame. An array's columns get the names."""
    if not _is_array(X):
        return as_frame(X, "X")
    columns = np.asarray(X).T
    if len(columns) != len(names):
        raise KnnframeError(
            f"`X` has {counted(len(columns), 'column')} and no names, but the workflow has "
            f"{counted(len(names), 'predictor')}. Pass a frame; in a Pipeline, use "
            'set_output(transform="polars").'
        )
    lists = (values.tolist() if values.dtype.hasobject else values for values in columns)
    return as_frame(dict(zip(names, lists, strict=True)), "X")


def _outcome_name(preprocessor: Recipe | str) -> str:
    if isinstance(preprocessor, Recipe):
        return preprocessor.outcome or ""
    left = split_terms(preprocessor, "~")[0][1]
    return unquoted(left) or left


def _column_names(preprocessor: Recipe | str, width: int) -> list[str]:
    """Names for an array's columns: the predictors, in the order of the formula."""
    if isinstance(preprocessor, Recipe):
        return list(preprocessor.predictors)
    terms = [term for _, term in split_terms(split_terms(preprocessor, "~")[-1][1], "+")]
    return [f"x{n}" for n in range(width)] if terms == ["."] else [unquoted(t) or t for t in terms]
