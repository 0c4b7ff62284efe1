"""A recipe's selectors, resolved against a prepared recipe: to match the two, or to save one."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.core.frames import kind
from knnframe.core.selectors import FromPolars, Roles, Selector, Table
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
    """What files of format 2 hold in place of the recipe."""
    steps = [(step.name, step.columns, step.skip, step.action.arguments) for step in recipe.steps]
    return repr((recipe.outcome, recipe.predictors, steps))


@dataclass(frozen=True)
class ChosenColumns(Selector):
    """The columns that a Polars selector once chose, of those that are there."""

    names: tuple[str, ...]

    def resolve(self, table: Table, roles: Roles) -> list[str]:
        return [name for name in self.names if name in table]


def without_polars_selectors(recipe: Recipe, prepared: PreparedRecipe) -> Recipe:
    """The recipe as plain data, which a Polars expression is not."""

    def plain(part: Any, position: int) -> Any:
        if isinstance(part, FromPolars):
            return ChosenColumns(tuple(part.resolve(*_step_input(recipe, prepared, position))))
        if isinstance(part, tuple):
            return tuple(plain(item, position) for item in part)
        if is_dataclass(part) and not isinstance(part, type):
            return replace(
                part, **{f.name: plain(getattr(part, f.name), position) for f in fields(part)}
            )
        return part

    return replace(recipe, steps=tuple(plain(step, at) for at, step in enumerate(recipe.steps)))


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
