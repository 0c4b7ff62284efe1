"""A grid's rows as filled-in pipelines, in R's order and with R's `.config` labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.placeholders import Tunable
from knnframe.pipeline.pipeline import Pipeline
from knnframe.pipeline.tailor import share_to_reach
from knnframe.tuning.mixed_values import rows_as_given


@dataclass(frozen=True, eq=False)
class RecipeGroup:
    """Models that share a recipe, which is then learned once in each fold.

    `positions` has each model's candidates: one, or one for each threshold that it is tried with.
    """

    models: tuple[Pipeline, ...]
    positions: tuple[range, ...]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Everything to be tried. `table` has a row for each: its parameters, then `.config`."""

    table: pl.DataFrame
    groups: tuple[RecipeGroup, ...]
    thresholds: Floats | None  # each candidate's, if a tailor sets one

    @classmethod
    def of(cls, pipeline: Pipeline, grid: pl.DataFrame | None = None) -> "Candidates":
        """The grid's distinct rows, or with no grid the pipeline as it stands."""
        # Every fold brings its own rows, so the recipe's need not travel to a worker.
        recipe = replace(pipeline.recipe, data=pipeline.recipe.data.clear())
        pipeline = replace(pipeline, recipe=recipe)
        if grid is None:
            table = pl.DataFrame({".config": ["pre0_mod0_post0"]})
            return cls(
                table, (RecipeGroup((pipeline,), (range(1),)),), _thresholds(pipeline, table)
            )

        parts = (recipe, pipeline.spec, pipeline.tailor)
        labels = list(zip(*(_labels(grid, part.tunables) for part in parts), strict=True))
        order = sorted(range(grid.height), key=labels.__getitem__)
        labels.sort()
        configs = pl.Series(".config", [f"pre{a}_mod{b}_post{c}" for a, b, c in labels])
        table = grid[order].hstack([configs])
        recipes, models, _ = zip(*labels, strict=True)
        groups = []
        for of_recipe in _runs(range(len(labels)), recipes):
            positions = _runs(of_recipe, models)
            rows = rows_as_given(table[[same.start for same in positions]])
            groups.append(RecipeGroup(pipeline.candidates(rows), positions))
        return cls(table, tuple(groups), _thresholds(pipeline, table))

    @property
    def pipeline(self) -> Pipeline:
        """The first candidate, which stands for what they all share."""
        return self.groups[0].models[0]

    @property
    def lowest_positive(self) -> Floats | None:
        """For each candidate, the lowest probability that reaches its threshold."""
        share = share_to_reach(self.pipeline.spec)
        return None if self.thresholds is None else self.thresholds * share

    def __len__(self) -> int:
        return self.table.height


def _runs(positions: range, labels: Sequence[str]) -> tuple[range, ...]:
    """The positions, cut wherever the label at them changes."""
    runs = [list(run) for _, run in groupby(positions, labels.__getitem__)]
    return tuple(range(run[0], run[-1] + 1) for run in runs)


def _thresholds(pipeline: Pipeline, table: pl.DataFrame) -> Floats | None:
    tailor = pipeline.tailor
    if not tailor.tunables:
        return None if tailor.threshold is None else np.full(table.height, tailor.threshold)
    tried = table.get_column(tailor.tunables[0].id)
    for threshold in set(tried):
        tailor.adjust_probability_threshold(threshold)  # checks it
    return tried.cast(pl.Float64).to_numpy()


def _labels(grid: pl.DataFrame, tunables: Sequence[Tunable]) -> list[str]:
    """Each row's number among the sorted distinct values of these columns, zero-padded."""
    if not tunables:
        return ["0"] * grid.height
    keys = list(zip(*(_sortable(grid.get_column(item.id)) for item in tunables), strict=True))
    distinct = sorted(set(keys))
    width = len(str(len(distinct)))
    numbers = {key: str(number).zfill(width) for number, key in enumerate(distinct, start=1)}
    return [numbers[key] for key in keys]


def _sortable(values: pl.Series) -> list[Any]:
    if isinstance(values.dtype, pl.Enum):
        return values.to_physical().to_list()
    return [tuple(value) if isinstance(value, list) else value for value in values.to_list()]
