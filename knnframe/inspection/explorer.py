"""`explore_k`: one chart, with a slider for K."""

from __future__ import annotations

import numpy as np
import polars as pl

from knnframe.core.levels import Level
from knnframe.core.limits import EXPLORED_CLASSES, EXPLORED_NEIGHBORS
from knnframe.inspection.boundary_chart import cells_for
from knnframe.inspection.by_k import NeighborCounts, estimates_by_k, knn_pipeline, neighbor_counts
from knnframe.inspection.error_curves import errors_by_k, first_fold_stream
from knnframe.inspection.explorer_chart import explorer_chart
from knnframe.inspection.plane import Plane, canvas_for
from knnframe.pipeline.positive_class import event_or_own
from knnframe.plots.kit import alt, positive_note
from knnframe.plots.scatter import drawable
from knnframe.rcompat.stream import seeded
from knnframe.resampling.split import Split, ValidationSplit
from knnframe.scoring.confusion import ConfusionMatrix
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.scoring.shared_classes import EventLevel, event_position
from knnframe.workflows.fitted import FittedWorkflow
from knnframe.workflows.last_fit import as_split
from knnframe.workflows.workflow import Workflow


def k_explorer(
    workflow: Workflow,
    split: Split | ValidationSplit,
    neighbors: NeighborCounts | None,
    x: str | None,
    y: str | None,
    event: Level | None,
    event_level: EventLevel | None,
    seed: int | None,
) -> alt.HConcatChart:
    """The chart with a slider for K."""
    split = as_split(split)
    pipeline = knn_pipeline(workflow, split.data)
    outcome = pipeline.outcome_in(split.data)
    event = event_or_own(pipeline.event, event, event_level)
    positive = event_position(outcome.levels, event, event_level)
    EXPLORED_CLASSES.check(outcome.width, f"Column {outcome.name!r}", "Use error_curve() instead.")
    if neighbors is not None:
        neighbors = neighbor_counts(neighbors, split.sizes[0])
        EXPLORED_NEIGHBORS.check(len(neighbors), "`neighbors`", "Take bigger steps of K.")
    errors = errors_by_k(workflow, split, neighbors, seed)
    counts = errors["neighbors"].unique().sort().to_list()

    # With `error_curve`'s stream and rows, random ties fall alike and the panels agree.
    sets = {"training": split.training(), "test": split.testing()}
    with seeded(seed), first_fold_stream():
        known = outcome.of_rows(split.training_rows)
        fitted = FittedWorkflow.learn(pipeline, sets["training"], known)
        learned = sets["training"][np.unique(fitted.recipe.training_rows)]
        tested = estimates_by_k(fitted, pl.concat([learned, sets["test"]]), counts)
        canvas = canvas_for([fitted], [sets["test"]], x, y)
        plane = Plane.of(fitted, canvas)
        grid = plane.grid(cells_for(canvas, plane.width))
        surfaces = np.hstack([estimates_by_k(fitted, rows, counts) for rows in grid])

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
