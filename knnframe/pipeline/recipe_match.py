"""Whether a recipe is the one that was prepared: by the columns that it chooses, and its values."""

from dataclasses import fields

import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.core.frames import kind
from knnframe.core.selectors import Roles, Selector, Table
from knnframe.recipes.prepared import PreparedRecipe
from knnframe.recipes.recipe import Recipe
from knnframe.recipes.step import FittedRowChoice
from knnframe.recipes.steps.interactions import Terms


def chooses_same_columns(recipe: Recipe, prepared: PreparedRecipe) -> bool:
    """Whether the recipe has the prepared one's steps, and each chooses the same columns."""
    kinds = [(step.name, step.skip) for step in recipe.steps]
    if recipe.outcome != prepared.outcome or kinds != [(s.name, s.skip) for s in prepared.steps]:
        return False
    for position, step in enumerate(recipe.steps):
        try:
            chosen = step.columns.resolve(*_step_input(recipe, prepared, position))
        except KnnframeError:  # it names a column that the prepared recipe does not have
            return False
        # Some steps pass over a chosen outcome.
        if {*chosen, recipe.outcome} != {*prepared.steps[position].columns, recipe.outcome}:
            return False
    return True


def resolved_settings(recipe: Recipe, prepared: PreparedRecipe) -> tuple[object, ...]:
    """The raw predictors, then each step's arguments, with selectors as the columns they choose."""

    def resolved(value: object, position: int) -> object:
        if not isinstance(value, Selector):
            return value
        choose = value.products if isinstance(value, Terms) else value.resolve
        return tuple(choose(*_step_input(recipe, prepared, position)))

    arguments = (
        {item.name: resolved(getattr(step.action, item.name), at) for item in fields(step.action)}
        for at, step in enumerate(recipe.steps)
    )
    return (recipe.predictors, *arguments)


def outline(recipe: Recipe) -> str:
    """What files of format 2 hold in place of `resolved_settings`."""
    steps = [(step.name, step.columns, step.skip, step.action.arguments) for step in recipe.steps]
    return repr((recipe.outcome, recipe.predictors, steps))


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
