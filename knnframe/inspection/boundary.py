"""`plot_boundary`: what a fitted model would predict anywhere, with the data on top."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import numpy as np
import polars as pl

from knnframe.core.arrays import Array
from knnframe.core.checks import flag, one_of
from knnframe.core.errors import KnnframeError
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level
from knnframe.inspection import boundary_chart
from knnframe.inspection.by_k import NeighborCounts
from knnframe.inspection.panels import Models, Panels
from knnframe.inspection.plane import Plane, axis_predictors, canvas_for
from knnframe.inspection.probability_chart import ProbabilityMap
from knnframe.models.predictions import Predictions
from knnframe.pipeline.fitted_pipeline import predict_arrays
from knnframe.pipeline.positive_class import event_or_own
from knnframe.plots.kit import AnyChart, captioned, finished, layered, panels, positive_note, short
from knnframe.plots.scatter import Canvas, drawable
from knnframe.rcompat.stream import seeded
from knnframe.resampling.split import Split, ValidationSplit
from knnframe.scoring.confusion import outcome_types
from knnframe.scoring.shared_classes import EventLevel, event_position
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
    shows_chances = type is not None and one_of(type, "type", types) == "prob"

    charts, notes = [], []
    for caption, fitted in zip(compared.captions, compared.fits, strict=True):
        plane, shown = Plane.of(fitted, canvas), sets or {"training": fitted.training}
        if outcome_type and len(shown) > 1:
            shown = {"test": shown["test"]}
            notes.append("The points are the test rows.")
        points = canvas.marked_points(shown)
        shapes: Mapping[str, str] | None = boundary_chart.SET_SHAPES if len(shown) > 1 else None
        with seeded(0):  # knn3 draws to settle tied votes
            answers = _answers(fitted, plane, canvas, shows_chances)
            if outcome_type:
                [rows] = shown.values()
                marks, shapes, positive = _outcome_marks(fitted, rows, event, event_level)
                points = points.with_columns(mark=marks)
                notes += positive_note(positive)
        points, left_out = drawable(points)
        sole_class = _sole_class_note(fitted, answers, caption if len(compared.fits) > 1 else "")
        notes += sole_class
        if shows_chances:
            chances = _probability_map(fitted, canvas, answers, event, event_level)
            layers = chances.layers(points, shapes)
            notes += [] if sole_class else [chances.note]
        else:
            estimates = _on_canvas(fitted, canvas, answers.estimate[0])
            layers = boundary_chart.with_predictions(canvas, estimates, points, shapes)
        if fitted.threshold is not None:
            notes.append(_threshold_note(fitted, caption if len(compared.fits) > 1 else ""))
        charts.append(layered(*layers, **canvas.size(len(compared.fits), is_tall=shows_chances)))
        notes += [*plane.notes, *left_out]

    name = "Probabilities" if shows_chances else boundary_chart.picture_name(canvas)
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


def _answers(
    fitted: FittedWorkflow, plane: Plane, canvas: Canvas, probabilities: bool
) -> Predictions:
    """The predictions on the canvas's grid."""
    grid = plane.grid(boundary_chart.cells_for(canvas, plane.width))
    try:
        parts = [predict_arrays(fitted, rows, probabilities) for rows in grid]
    except KnnframeError as error:
        names = " and ".join(repr(axis.name) for axis in axis_predictors(canvas))
        raise KnnframeError(f"The model cannot predict across {names}. {error}") from None
    return Predictions.side_by_side(parts)


def _on_canvas(fitted: FittedWorkflow, canvas: Canvas, estimates: Array) -> Array:
    """Positions among the fit's classes as positions among the canvas's. Numbers stay."""
    if fitted.levels is None or canvas.labels is None:
        return estimates
    positions: Array = np.array([canvas.labels.index(text) for text in fitted.levels.labels])
    return positions.take(estimates)


def _probability_map(
    fitted: FittedWorkflow,
    canvas: Canvas,
    answers: Predictions,
    event: Level | None,
    event_level: EventLevel | None,
) -> ProbabilityMap:
    if answers.probabilities is None or fitted.levels is None or canvas.labels is None:
        raise KnnframeError(f'{fitted.spec.title} gives no probabilities. Leave out type="prob".')
    positions = _on_canvas(fitted, canvas, np.arange(len(fitted.levels)))
    chances = np.zeros((len(canvas.labels), answers.estimate.shape[1]))
    chances[positions] = answers.probabilities[0]
    event, positive = event_or_own(fitted.event, event, event_level), None
    if len(canvas.labels) == 2 or event is not None:
        positive = int(positions[fitted.levels.event(event, event_level)])
    return ProbabilityMap(canvas, positions.take(answers.estimate[0]), chances, positive)


def _sole_class_note(fitted: FittedWorkflow, answers: Predictions, caption: str) -> list[str]:
    """Why there is no boundary to see, if there is none."""
    estimates = answers.estimate[0]
    if fitted.levels is None or (estimates != estimates[0]).any():
        return []
    start = f"{caption}: the" if caption else "The"
    label = fitted.levels.labels[estimates[0]]
    return [f"{start} predicted class is {label} everywhere in view."]


def _threshold_note(fitted: FittedWorkflow, caption: str) -> str:
    assert fitted.levels is not None
    positive = fitted.levels.labels[event_position(fitted.levels, fitted.event, None)]
    start = f"{caption}: the" if caption else "The"
    return f"{start} threshold for {positive} is a probability of {short(fitted.threshold)}."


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
