"""`plot_boundary`: what a fitted model would predict anywhere, with the data on top."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats
from knnframe.core.checks import flag, one_of
from knnframe.core.errors import KnnframeError
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level
from knnframe.inspection import boundary_chart
from knnframe.inspection.boundary_chart import ProbabilityMap
from knnframe.inspection.by_k import NeighborCounts
from knnframe.inspection.panels import Models, Panels
from knnframe.inspection.plane import Plane, canvas_for
from knnframe.models.predictions import Predictions
from knnframe.pipeline.fitted_pipeline import predict_arrays
from knnframe.pipeline.positive_class import event_or_own
from knnframe.plots.kit import AnyChart, captioned, finished, layered, panels, positive_note, short
from knnframe.plots.scatter import Canvas, drawable
from knnframe.rcompat.stream import seeded
from knnframe.resampling.split import Split, ValidationSplit
from knnframe.scoring.confusion import outcome_types
from knnframe.scoring.shared_classes import EventLevel
from knnframe.workflows.fitted import FittedWorkflow
from knnframe.workflows.last_fit import LastFit, as_split


@explains_calls
def plot_boundary(
    model: Models,
    data: FrameLike | Split | None = None,
    *,
    type: Literal["class", "prob", "numeric"] | None = None,
    x: str | None = None,
    y: str | None = None,
    neighbors: NeighborCounts | None = None,
    outcome_type: bool = False,
    event: Level | None = None,
    event_level: EventLevel | None = None,
) -> AnyChart:
    """`FittedWorkflow.plot_boundary`, for a fitted workflow, a last fit or a result of `train`.

    A dict of them gives a panel for each, to compare models or training sets. A last fit shows its
    test rows by default.
    """
    compared = Panels.of(model, neighbors)
    if isinstance(model, LastFit):
        data = model.scores.resamples[0].testing() if data is None else data
        event = event_or_own(model.event, event, event_level)
    sets = _point_sets(data)
    canvas = canvas_for(compared.fits, list(sets.values()), x, y)
    if flag(outcome_type, "outcome_type") and canvas.labels is None:
        raise KnnframeError("`outcome_type` needs classes, but this model is a regression.")
    types = ("numeric",) if canvas.labels is None else ("class", "prob")
    shows_probabilities = type is not None and one_of(type, "type", types) == "prob"

    charts, notes = [], []
    for caption, fitted in zip(compared.captions, compared.fits, strict=True):
        plane, shown = Plane.of(fitted, canvas), sets or {"training": fitted.training}
        if outcome_type and len(shown) > 1:
            shown = {"test": shown["test"]}
            notes.append("The points are the test rows.")
        points = canvas.marked_points(shown)
        shapes: Mapping[str, str] | None = boundary_chart.SET_SHAPES if len(shown) > 1 else None
        with seeded(0):  # knn3 draws to settle tied votes
            predicted, probabilities = _on_grid(fitted, plane, canvas, shows_probabilities)
            if outcome_type:
                [rows] = shown.values()
                positive = _positive_class(fitted, canvas, event, event_level)
                marks, shapes = _outcome_marks(fitted, rows, positive)
                points = points.with_columns(mark=marks)
                notes += positive_note(positive)
        points, left_out = drawable(points)
        start = f"{caption}: the" if caption and len(compared.fits) > 1 else "The"
        sole_class = _sole_class_note(canvas, predicted, start)
        notes += sole_class
        if probabilities is not None:
            positive = _positive_class(fitted, canvas, event, event_level)
            shading = ProbabilityMap(canvas, predicted, probabilities, positive)
            layers = shading.layers(points, shapes)
            notes += [] if sole_class else [shading.note]
        else:
            layers = boundary_chart.with_predictions(canvas, predicted, points, shapes)
        if fitted.threshold is not None and fitted.levels:
            label, at = fitted.levels.labels[fitted.levels.event(fitted.event)], fitted.threshold
            notes.append(f"{start} threshold for {label} is a probability of {short(at)}.")
        charts.append(
            layered(*layers, **canvas.size(len(compared.fits), is_tall=shows_probabilities))
        )
        notes += [*plane.notes, *left_out]

    name = "Probabilities" if shows_probabilities else boundary_chart.picture_name(canvas)
    title = f"{name} for {canvas.outcome}"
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


def _on_grid(
    fitted: FittedWorkflow, plane: Plane, canvas: Canvas, with_probabilities: bool
) -> tuple[Array, Floats | None]:
    """The predictions on the canvas's grid, for the canvas's classes: a fit may lack some."""
    grid = plane.grid(boundary_chart.cells_for(canvas, plane.width))
    try:
        parts = [predict_arrays(fitted, rows, with_probabilities) for rows in grid]
    except KnnframeError as error:
        names = " and ".join(repr(axis.name) for axis in plane.axes)
        raise KnnframeError(f"The model cannot predict across {names}. {error}") from None
    own = Predictions.side_by_side(parts)
    if fitted.levels is None or canvas.labels is None:
        return own.estimate[0], None
    positions = np.array([canvas.labels.index(text) for text in fitted.levels.labels])
    predicted = positions.take(own.estimate[0])
    if not with_probabilities:
        return predicted, None
    if own.probabilities is None:
        raise KnnframeError(f'{fitted.spec.title} gives no probabilities. Leave out type="prob".')
    probabilities = np.zeros((len(canvas.labels), len(predicted)))
    probabilities[positions] = own.probabilities[0]
    return predicted, probabilities


def _positive_class(
    fitted: FittedWorkflow, canvas: Canvas, event: Level | None, event_level: EventLevel | None
) -> str | None:
    """The positive class's label. Among many classes, one must be named."""
    event, levels = event_or_own(fitted.event, event, event_level), fitted.levels
    if levels is None or (len(canvas.labels or ()) != 2 and event is None):
        return None
    return levels.labels[levels.event(event, event_level)]


def _sole_class_note(canvas: Canvas, predicted: Array, start: str) -> list[str]:
    """Why there is no boundary to see, if there is none."""
    if canvas.labels is None or (predicted != predicted[0]).any():
        return []
    return [f"{start} predicted class is {canvas.labels[predicted[0]]} everywhere in view."]


def _outcome_marks(
    fitted: FittedWorkflow, rows: pl.DataFrame, positive: str | None
) -> tuple[pl.Series, Mapping[str, str]]:
    """Each row's mark, and the marks' symbols."""
    assert fitted.levels is not None
    truth = fitted.levels.encode(column(rows, fitted.outcome))
    predicted = predict_arrays(fitted, rows, probabilities=False).estimate[0]
    if positive is None:
        marks = pl.Series(np.where(truth == predicted, "right", "wrong"))
        return marks, boundary_chart.CORRECTNESS_SHAPES
    code = fitted.levels.labels.index(positive)
    marks = outcome_types(predicted == code, truth == code).cast(pl.String)
    return marks, boundary_chart.OUTCOME_SHAPES
