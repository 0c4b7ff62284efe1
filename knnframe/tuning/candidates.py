"""A grid's rows as filled-in pipelines, in R's order and with R's `.config` labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import polars as pl

from knnframe.core.frames import frame_of, unnamed
from knnframe.core.placeholders import Tunable
from knnframe.models.predictions import Predictions
from knnframe.pipeline.pipeline import ModelInput, Pipeline
from knnframe.pipeline.tailor import NO_TAILOR, PostProcessor, thresholds_of
from knnframe.tuning.mixed_values import rows_as_given


class ModelPredictions(NamedTuple):
    """Some models' predictions, before post-processing, and the candidates that each serves."""

    positions: list[range]
    predictions: Predictions


@dataclass(frozen=True, eq=False)
class RecipeGroup:
    """Models that share a recipe, which is then learned once in each fold.

    The models have no tailor. `positions` has each one's candidates: one for each threshold.
    """

    models: tuple[Pipeline, ...]
    positions: tuple[range, ...]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Everything to be tried. `table` has a row for each: its parameters, then `.config`."""

    table: pl.DataFrame
    groups: tuple[RecipeGroup, ...]
    post: PostProcessor

    @classmethod
    def of(cls, pipeline: Pipeline, event: int, grid: pl.DataFrame | None = None) -> "Candidates":
        """The grid's distinct rows, or with no grid the pipeline as it stands."""
        # Every fold brings its own rows, so the recipe's need not be sent to a worker.
        recipe = replace(pipeline.recipe, data=pipeline.recipe.data.clear())
        untailored = replace(pipeline, recipe=recipe, tailor=NO_TAILOR)
        grid = pl.DataFrame(height=1) if grid is None else grid

        parts = (recipe, pipeline.spec, pipeline.tailor)
        labels = list(zip(*(_labels(grid, part.tunables) for part in parts), strict=True))
        order = sorted(range(grid.height), key=labels.__getitem__)
        labels.sort()
        configs = pl.Series(".config", [f"pre{a}_mod{b}_post{c}" for a, b, c in labels])
        table = frame_of([*grid[order], configs])
        recipes, models, _ = zip(*labels, strict=True)
        groups = []
        for of_recipe in _runs(range(len(labels)), recipes):
            positions = _runs(of_recipe, models)
            rows = rows_as_given(table[[same.start for same in positions]])
            groups.append(RecipeGroup(untailored.candidates(rows), positions))
        tolerance = pipeline.spec.traits.threshold_tolerance
        thresholds = thresholds_of(pipeline.tailor, table)
        post = PostProcessor(thresholds, event, tolerance, pipeline.outcome_scale)
        return cls(table, tuple(groups), post)

    @property
    def pipeline(self) -> Pipeline:
        """The first model, which stands for what they all share."""
        return self.groups[0].models[0]

    def predict(
        self, group: RecipeGroup, prepared: ModelInput, testing: pl.DataFrame, resample: int
    ) -> Iterator[ModelPredictions]:
        """A group's predictions in one resample, whose number is there for subclasses."""
        for block, predictions in prepared.predict_candidates(group.models, testing):
            yield ModelPredictions([group.positions[model] for model in block], predictions)

    def __len__(self) -> int:
        return self.table.height


def _runs(positions: range, labels: Sequence[str]) -> tuple[range, ...]:
    """The positions, cut wherever the label at them changes."""
    runs = [list(run) for _, run in groupby(positions, labels.__getitem__)]
    return tuple(range(run[0], run[-1] + 1) for run in runs)


def _labels(grid: pl.DataFrame, tunables: Sequence[Tunable]) -> list[str]:
    """Each row's number among the sorted distinct values of these columns, zero-padded."""
    if not tunables:
        return ["0"] * grid.height
    values = (unnamed(grid.get_column(item.id)).to_physical() for item in tunables)
    keys = list(zip(*values, strict=True))
    distinct = sorted(set(keys))
    width = len(str(len(distinct)))
    numbers = {key: str(number).zfill(width) for number, key in enumerate(distinct, start=1)}
    return [numbers[key] for key in keys]
