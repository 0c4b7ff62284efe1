"""`explore_k`: one chart, with a slider for K."""

from __future__ import annotations

import numpy as np
import polars as pl

from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level
from knnframe.core.limits import EXPLORED_CLASSES, EXPLORED_NEIGHBORS
from knnframe.inspection.boundary_chart import cells_for
from knnframe.inspection.by_k import Neighbors, estimates_by_k, knn_parts, neighbor_counts
from knnframe.inspection.error_curves import error_curve, first_fold_stream
from knnframe.inspection.explorer_chart import explorer_chart
from knnframe.inspection.plane import Plane, canvas_for
from knnframe.plots.kit import alt, positive_note
from knnframe.plots.scatter import drawable
from knnframe.rcompat.stream import seeded
from knnframe.resampling.split import Split, ValidationSplit
from knnframe.scoring.confusion import ConfusionMatrix
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.scoring.shared_classes import event_position
from knnframe.workflows.fitted import FittedWorkflow
from knnframe.workflows.last_fit import as_split
from knnframe.workflows.workflow import Workflow


@explains_calls
def explore_k(
    workflow: Workflow,
    split: Split | ValidationSplit,
    neighbors: Neighbors | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    event: Level | None = None,
    event_level: str | None = None,
    seed: int | None = None,
) -> alt.HConcatChart:
    """A slider for K that moves the decision regions, the errors and the confusion matrix.

    All the answers are inside the chart, so it needs no server: show it in a notebook, or
    `.save("explorer.html")`. With the `export` extra, `inline=True` makes that file work offline.
    A regression shows its fitted curve and its errors.

    - `neighbors`: the slider's values; by default 1 to 50. They replace the workflow's own K.
    - `x`, `y`: the predictors on the axes, as in `plot_boundary`.
    - `event`, `event_level`: the positive class, by name or as "first" or "second".

    >>> split = kf.manual_split(kf.datasets.kelp(), pl.col("set") == "test")
    >>> knn = kf.workflow("status ~ temp_anomaly + nitrate", kf.knn_spec())
    >>> knn.explore_k(split, neighbors=[1, 5, 25]).title.text
    'How K changes the predictions of status'
    """
    split = as_split(split)
    recipe, spec = knn_parts(workflow, split.data)
    outcome = spec.outcome_in(split.data, recipe.outcome)
    positive = event_position(outcome.levels, event, event_level)
    EXPLORED_CLASSES.check(outcome.width, f"Column {outcome.name!r}", "Use error_curve() instead.")
    if neighbors is not None:
        neighbors = neighbor_counts(neighbors, split.sizes[0])
        EXPLORED_NEIGHBORS.check(len(neighbors), "`neighbors`", "Take bigger steps of K.")
    errors = error_curve(workflow, split, neighbors, seed=seed)
    counts = errors["neighbors"].unique().sort().to_list()

    # With `error_curve`'s stream and rows, random ties fall alike and the panels agree.
    sets = {"training": split.training(), "test": split.testing()}
    with seeded(seed), first_fold_stream():
        known = outcome.of_rows(split.training_rows)
        fitted = FittedWorkflow.learn(recipe, spec, sets["training"], known)
        learned = sets["training"][np.unique(fitted.recipe.training_rows)]
        tested = estimates_by_k(fitted, pl.concat([learned, sets["test"]]), counts)
        canvas = canvas_for([fitted], [sets["test"]], x, y)
        plane = Plane.of(fitted, canvas)
        surfaces = estimates_by_k(fitted, plane.grid(cells_for(canvas)), counts)

    matrices = []
    if (levels := outcome.levels) is not None:
        truth = outcome.values[split.testing_rows]
        tables = TruthAndPredictions(
            truth, tested[:, learned.height :], None, levels, positive
        ).tables
        matrices = [ConfusionMatrix(table, levels, positive) for table in tables]
    points, left_out = drawable(canvas.marked_points(sets))
    notes = [*positive_note(matrices[0].positive if matrices else None), *plane.notes, *left_out]
    return explorer_chart(canvas, points, surfaces, errors, matrices, notes)
