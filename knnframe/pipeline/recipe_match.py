"""A recipe's selectors, resolved against a prepared recipe: to match the two, or to save one."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, cast

import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.core.frames import kind
from knnframe.core.selectors import FromPolars, Roles, Selector, Table
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.recipe import Recipe
from knnframe.recipes.step import FittedRowChoice, Step
from knnframe.recipes.steps.interactions import Terms


@dataclass(frozen=True)
class ChosenColumns(Selector):
    """The columns that a Polars selector once chose, of those that are there."""

    names: tuple[str, ...]

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        return [name for name in self.names if name in table]


def without_polars_selectors(recipe: Recipe, prepared: PreparedRecipe) -> Recipe:
    """The recipe as plain data, which a Polars expression is not."""

    def chosen(selector: Selector, table: Table, roles: Roles) -> Selector:
        return ChosenColumns(tuple(selector.resolve(table, roles)))

    return replace(recipe, steps=_resolved_steps(recipe, prepared, FromPolars, chosen))


def is_same_recipe(recipe: Recipe, own: Recipe, prepared: PreparedRecipe) -> bool:
    """Whether a recipe has the columns, steps and values of the prepared recipe's `own`."""

    def chosen(selector: Selector, table: Table, roles: Roles) -> object:
        choose = selector.products if isinstance(selector, Terms) else selector.resolve
        return set(choose(table, roles))

    def settings(one: Recipe) -> object:
        steps = _resolved_steps(one, prepared, Selector, chosen)
        return one.outcome, one.predictors, [replace(step, id="") for step in steps]

    try:
        return settings(recipe) == settings(own)
    except KnnframeError:  # it names a column that the prepared recipe does not have
        return False


def outline(recipe: Recipe) -> str:
    """What files of format 2 hold in place of the recipe."""
    steps = [(step.name, step.columns, step.skip, step.action.arguments) for step in recipe.steps]
    return repr((recipe.outcome, recipe.predictors, steps))


def _resolved_steps(
    recipe: Recipe,
    prepared: PreparedRecipe,
    selectors: type,
    resolve: Callable[[Selector, Table, Roles], object],
) -> tuple[Step, ...]:
    """The steps, with each of these `selectors` resolved among the columns that reached it."""

    def resolved(part: Any, at: int) -> Any:
        if isinstance(part, selectors):
            return resolve(cast(Selector, part), *_step_input(recipe, prepared, at))
        if isinstance(part, tuple):
            return tuple(resolved(item, at) for item in part)
        if isinstance(part, type) or not is_dataclass(part):
            return part
        return replace(part, **{f.name: resolved(getattr(part, f.name), at) for f in fields(part)})

    return tuple(resolved(step, at) for at, step in enumerate(recipe.steps))


def _step_input(recipe: Recipe, prepared: PreparedRecipe, position: int) -> tuple[Table, Roles]:
    """The columns that reached a prepared step, with their types and roles but no rows."""
    types = prepared.input_types
    coded = {name for name in types.keys() & recipe.predictors if kind(types[name]) == "nominal"}
    table: Table = {
        name: pl.Series(name, dtype=pl.Enum([]) if name in coded else dtype)
        for name, dtype in types.items()
    }
    for step in prepared.steps[:position]:
        if not isinstance(step.learned, FittedRowChoice):
            table = step.learned.bake(table)
    return table, {name: recipe.roles.get(name, "predictor") for name in table}
