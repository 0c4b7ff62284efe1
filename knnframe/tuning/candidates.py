"""A grid's rows as filled-in pipelines, in R's order and with R's `.config` labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from knnframe.core.placeholders import Tunable
from knnframe.pipeline.pipeline import Pipeline


@dataclass(frozen=True, eq=False)
class Candidates:
    """Everything to be tried. `table` has a row for each: its parameters, then `.config`.

    `groups` holds them in the same order. Those of one group share a recipe, which is then learned
    once in each fold.
    """

    table: pl.DataFrame
    groups: tuple[tuple[Pipeline, ...], ...]

    @classmethod
    def of(cls, pipeline: Pipeline, grid: pl.DataFrame | None = None) -> "Candidates":
        """The grid's distinct rows, or with no grid the pipeline as it stands."""
        # Every fold brings its own rows, so the recipe's need not travel to a worker.
        recipe = replace(pipeline.recipe, data=pipeline.recipe.data.clear())
        pipeline = replace(pipeline, recipe=recipe)
        if grid is None:
            table = pl.DataFrame({".config": ["pre0_mod0_post0"]})
            return cls(table, ((pipeline,),))

        rows = grid.to_dicts()
        pre, mod = _labels(grid, recipe.tunables), _labels(grid, pipeline.spec.tunables)
        configs = [f"pre{a}_mod{b}_post0" for a, b in zip(pre, mod, strict=True)]
        order = sorted(range(len(rows)), key=configs.__getitem__)
        by_recipe: dict[str, list[dict[str, Any]]] = {}
        for position in order:
            by_recipe.setdefault(pre[position], []).append(rows[position])
        groups = tuple(map(pipeline.candidates, by_recipe.values()))
        return cls(grid.hstack([pl.Series(".config", configs)])[order], groups)

    def __len__(self) -> int:
        return self.table.height


def _labels(grid: pl.DataFrame, tunables: Sequence[Tunable]) -> list[str]:
    """Each row's number among the sorted distinct values of these columns, zero-padded."""
    if not tunables:
        return ["0"] * grid.height
    keys = list(zip(*(_sortable(grid.get_column(item.id)) for item in tunables), strict=True))
    numbers = {key: str(number) for number, key in enumerate(sorted(set(keys)), start=1)}
    width = len(str(len(numbers)))
    return [numbers[key].zfill(width) for key in keys]


def _sortable(values: pl.Series) -> list[Any]:
    if isinstance(values.dtype, pl.Enum):
        return values.to_physical().to_list()
    return [tuple(value) if isinstance(value, list) else value for value in values.to_list()]
