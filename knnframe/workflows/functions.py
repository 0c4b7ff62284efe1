"""The function forms of the workflow's methods. Those that train also take a bare spec."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, overload

from knnframe.core.checks import instance
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import FrameLike, as_frame
from knnframe.core.function_forms import function_form
from knnframe.core.hints import explains_calls
from knnframe.core.placeholders import refuse_unfilled
from knnframe.models.spec import Spec
from knnframe.rcompat.stream import seeded
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.recipe import Recipe, formula_recipe
from knnframe.tuning.results import TuneResults
from knnframe.workflows.fitted import FittedWorkflow, fit_and_advise
from knnframe.workflows.last_fit import LastFit
from knnframe.workflows.workflow import Workflow, workflow

R = TypeVar("R")

_WORKFLOW = "a workflow, from kf.workflow()"
add_recipe = function_form(Workflow.add_recipe, "workflow", _WORKFLOW)
add_formula = function_form(Workflow.add_formula, "workflow", _WORKFLOW)
add_model = function_form(Workflow.add_model, "workflow", _WORKFLOW)
update_recipe = function_form(Workflow.update_recipe, "workflow", _WORKFLOW)
update_formula = function_form(Workflow.update_formula, "workflow", _WORKFLOW)
update_model = function_form(Workflow.update_model, "workflow", _WORKFLOW)
finalize_workflow = function_form(Workflow.finalize_workflow, "workflow", _WORKFLOW)


def _also_for_specs(method: Callable[..., R]) -> Callable[..., R]:
    """A verb that takes a workflow, or as in R a spec and then a recipe or formula."""
    for_workflows = function_form(method, "workflow", f"{_WORKFLOW}, or a spec and a formula")

    @wraps(for_workflows)
    def call(subject: object = None, /, *args: Any, **kwargs: Any) -> R:
        if isinstance(subject, Spec):
            preprocessor = args[0] if args else kwargs.pop("preprocessor", None)
            if not isinstance(preprocessor, Recipe | str):
                raise KnnframeError(
                    f"A bare spec needs a formula or recipe first, as in "
                    f'spec.{method.__name__}("y ~ a + b", ...). Or bundle the two: '
                    "kf.workflow(recipe, spec)."
                )
            subject, args = workflow(preprocessor, subject), args[1:]
        return for_workflows(subject, *args, **kwargs)

    return call


fit_resamples = _also_for_specs(Workflow.fit_resamples)
tune_grid = _also_for_specs(Workflow.tune_grid)
last_fit = _also_for_specs(Workflow.last_fit)


@overload
def fit(model: Workflow, /, data: FrameLike, *, seed: int | None = None) -> FittedWorkflow: ...
@overload
def fit(
    model: Spec, /, formula: str, data: FrameLike, *, seed: int | None = None
) -> FittedWorkflow: ...
@explains_calls
def fit(  # type: ignore[misc]
    model: Workflow | Spec,
    /,
    formula: Any = None,
    data: FrameLike = None,
    *,
    seed: int | None = None,
) -> FittedWorkflow:
    """Learn from data: `fit(workflow, data)`, or `fit(spec, formula, data)` for a bare spec.

    >>> fitted = kf.fit(kf.knn_spec(neighbors=1), "y ~ x", {"x": [0, 10], "y": [0.5, 7.5]})
    >>> fitted.predict({"x": [9]}).item()
    7.5
    """
    if isinstance(model, Spec):
        if not isinstance(formula, str) and isinstance(data, str):
            formula, data = data, formula
        if isinstance(formula, Recipe):
            return workflow(formula, model).fit(data, seed=seed)
        if data is None or not isinstance(formula, str):
            raise KnnframeError('A bare spec needs a formula and data: fit("y ~ a + b", data).')
        data = as_frame(data)
        refuse_unfilled(model.tunables)
        with seeded(seed):
            return fit_and_advise(formula_recipe(formula, data, dummies=False), model, data)
    model = instance(model, "model", Workflow, f"{_WORKFLOW}, or a model spec")
    if formula is not None and data is not None:
        raise KnnframeError("A workflow has its own formula or recipe. Write fit(workflow, data).")
    return model.fit(formula if data is None else data, seed=seed)


@overload
def extract_workflow(results: LastFit, /) -> FittedWorkflow: ...
@overload
def extract_workflow(results: TuneResults, /) -> Workflow: ...
@overload
def extract_workflow(results: object, /, id: str) -> Workflow: ...
@explains_calls
def extract_workflow(results: object, /, *args: Any, **kwargs: Any) -> FittedWorkflow | Workflow:
    """A last fit's fitted workflow; the workflow that was tuned; or a workflow set's, by `id`."""
    if isinstance(results, TuneResults):
        return Workflow(results.recipe, results.spec)
    return _extract_workflow(results, *args, **kwargs)  # type: ignore[arg-type]


_extract_workflow = function_form(
    LastFit.extract_workflow, "results", "a last fit, tuning results or a workflow set"
)


@overload
def extract_recipe(source: FittedWorkflow | LastFit, /) -> PreparedRecipe: ...
@overload
def extract_recipe(source: Workflow | TuneResults, /) -> Recipe: ...
@explains_calls
def extract_recipe(source: Any, /) -> PreparedRecipe | Recipe:
    """The recipe: prepared, from a fitted workflow or a last fit; otherwise as it was given."""
    return _extract_recipe(source)


_extract_recipe = function_form(
    FittedWorkflow.extract_recipe, "fitted", "a workflow, fitted or not, or a last fit"
)
