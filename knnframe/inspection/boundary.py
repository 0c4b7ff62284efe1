"""`plot_boundary`: what a fitted model would predict anywhere, with the data on top."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import polars as pl

from knnframe.core.arrays import Array
from knnframe.core.checks import flag
from knnframe.core.errors import KnnframeError
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level
from knnframe.inspection import boundary_chart
from knnframe.inspection.by_k import Neighbors
from knnframe.inspection.panels import Models, Panels
from knnframe.inspection.plane import Plane, axis_predictors, canvas_for
from knnframe.pipeline.fitted_pipeline import predict_arrays
from knnframe.pipeline.positive_class import event_or_own
from knnframe.plots.kit import AnyChart, captioned, finished, layered, panels, positive_note
from knnframe.plots.scatter import Canvas, drawable
from knnframe.rcompat.stream import seeded
from knnframe.resampling.split import Split, ValidationSplit
from knnframe.scoring.outcome_types import outcome_types
from knnframe.scoring.shared_classes import EventLevel
from knnframe.workflows.fitted import FittedWorkflow
from knnframe.workflows.last_fit import LastFit, as_split


@explains_calls
def plot_boundary(
    model: Models,
    data: FrameLike | Split | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    neighbors: Neighbors | None = None,
    outcome_type: bool = False,
    event: Level | None = None,
    event_level: EventLevel | None = None,
) -> AnyChart:
    """`FittedWorkflow.plot_boundary`, for a fitted workflow, a last fit or a dict of them.

    A dict gives a panel for each, to compare models or training sets. A last fit shows its test
    rows by default.
    """
    compared = Panels.of(model, neighbors)
    if isinstance(model, LastFit):
        data = model.scores.resamples[0].testing() if data is None else data
        event = event_or_own(model.event, event, event_level)
    sets = _point_sets(data)
    canvas = canvas_for(compared.fits, list(sets.values()), x, y)
    if flag(outcome_type, "outcome_type") and canvas.labels is None:
        raise KnnframeError("`outcome_type` needs classes, but this model is a regression.")

    charts, notes = [], []
    for fitted in compared.fits:
        plane, shown = Plane.of(fitted, canvas), sets or {"training": fitted.training}
        if outcome_type and len(shown) > 1:
            shown = {"test": shown["test"]}
            notes.append("The points are the test rows.")
        points = canvas.marked_points(shown)
        shapes: Mapping[str, str] | None = boundary_chart.SET_SHAPES if len(shown) > 1 else None
        with seeded(0):  # knn3 draws to settle tied votes
            estimates = _estimates(fitted, plane, canvas)
            if outcome_type:
                [rows] = shown.values()
                marks, shapes, positive = _outcome_marks(fitted, rows, event, event_level)
                points = points.with_columns(mark=marks)
                notes += positive_note(positive)
        points, left_out = drawable(points)
        layers = boundary_chart.with_predictions(canvas, estimates, points, shapes)
        charts.append(layered(*layers, **canvas.size(len(compared.fits))))
        notes += [*plane.notes, *left_out]

    title = f"{'Decision regions' if canvas.labels else 'Fitted curve'} for {canvas.outcome}"
    if len(charts) == 1:
        title += f": {compared.captions[0]}"
    else:
        charts = list(map(captioned, charts, compared.captions))
    return finished(panels(charts, compared.columns), title, list(dict.fromkeys(notes)))


def _point_sets(data: FrameLike | Split | None) -> dict[str, pl.DataFrame]:
    if isinstance(data, Split | ValidationSplit):
        split = as_split(data)
        return {"training": split.training(), "test": split.testing()}
    return {} if data is None else {"data": as_frame(data)}


def _estimates(fitted: FittedWorkflow, plane: Plane, canvas: Canvas) -> Array:
    """The predictions on the canvas's grid: numbers, or positions among its classes."""
    grid = plane.grid(boundary_chart.cells_for(canvas))
    try:
        parts = [predict_arrays(fitted, rows, probabilities=False).estimate[0] for rows in grid]
    except KnnframeError as error:
        names = " and ".join(repr(axis.name) for axis in axis_predictors(canvas))
        raise KnnframeError(f"The model cannot predict across {names}. {error}") from None
    estimates = np.concatenate(parts)
    if fitted.levels is None or canvas.labels is None:
        return estimates
    positions: Array = np.array([canvas.labels.index(text) for text in fitted.levels.labels])
    return positions.take(estimates)


def _outcome_marks(
    fitted: FittedWorkflow, rows: pl.DataFrame, event: Level | None, event_level: EventLevel | None
) -> tuple[pl.Series, Mapping[str, str], str | None]:
    """Each row's mark, the marks' symbols, and the positive class."""
    levels = fitted.levels
    assert levels is not None
    truth = levels.encode(column(rows, fitted.outcome))
    predicted = predict_arrays(fitted, rows, probabilities=False).estimate[0]
    event = event_or_own(fitted.event, event, event_level)
    if len(levels) != 2 and event is None:
        verdicts = pl.Series(np.where(truth == predicted, "right", "wrong"))
        return verdicts, boundary_chart.VERDICT_SHAPES, None
    positive = levels.event(event, event_level)
    marks = outcome_types(predicted == positive, truth == positive).cast(pl.String)
    return marks, boundary_chart.OUTCOME_SHAPES, levels.labels[positive]
