"""`plot_neighbors`: one prediction, drawn as the vote that it is."""

from __future__ import annotations

import numpy as np
import polars as pl

from knnframe.core.checks import flag
from knnframe.core.errors import KnnframeError, counted
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column
from knnframe.core.hints import explains_calls
from knnframe.inspection.by_k import NeighborCounts, neighbor_model, require_neighbors
from knnframe.inspection.panels import Models, Panels
from knnframe.inspection.plane import Plane, axis_predictors, canvas_for
from knnframe.inspection.vote_chart import (
    mean_in_words,
    threshold_in_words,
    vote_in_words,
    voter_layers,
)
from knnframe.pipeline.fitted_pipeline import predict_arrays
from knnframe.plots.kit import AnyChart, captioned, finished, layered, panels, short
from knnframe.plots.scatter import Canvas, drawable
from knnframe.rcompat.stream import seeded
from knnframe.scoring.shared_classes import event_position
from knnframe.workflows.fitted import FittedWorkflow


@explains_calls
def plot_neighbors(
    model: Models,
    new_data: FrameLike,
    *,
    x: str | None = None,
    y: str | None = None,
    neighbors: NeighborCounts | None = None,
    zoom: bool = True,
) -> AnyChart:
    """`FittedWorkflow.plot_neighbors`, for a fitted workflow, a last fit or a dict of them."""
    compared, zoom = Panels.of(model, neighbors), flag(zoom, "zoom")
    new = as_frame(new_data, "new_data")
    if new.height != 1:
        raise KnnframeError(
            f"`new_data` has {counted(new.height, 'row')}, but the chart shows one new point. "
            "Pick one, as in new_data[0]; explain() lists the neighbours of many."
        )
    for fitted in compared.fits:
        require_neighbors(fitted.spec, "plot_neighbors")
        fitted.recipe.bake_predictors(new)  # checks the columns
    canvas = canvas_for(compared.fits, [new], x, y, surface=True)
    place = {axis.name: column(new, axis.name)[0] for axis in axis_predictors(canvas)}
    if absent := [name for name, value in place.items() if value is None]:
        raise KnnframeError(
            f"The new point has no {absent[0]!r}, so it cannot be drawn. Give it one."
        )

    charts, notes, is_alone = [], [], len(compared.fits) == 1
    for caption, fitted in zip(compared.captions, compared.fits, strict=True):
        voters, estimate, vote = _vote(fitted, new, canvas)
        # With one predictor, a regression's new point stands at the height of its prediction.
        across, up, *_ = np.array([*place.values(), estimate], np.float64)
        here = pl.DataFrame({"x": [across], "y": [up]})
        view = canvas
        # If nothing scales the predictors, near looks near only on axes that share one scale.
        is_unscaled = fitted.spec.traits.depends_on_scale and not fitted.recipe.steps
        if zoom and len(place) == 2 and is_unscaled:
            view = canvas.true_to_scale(pl.concat([here, voters.select("x", "y")]))
        points, remarks = drawable(canvas.points(fitted.training))
        if (seen := view.in_view(points)).height < points.height:
            remarks.append("Zoomed in on the neighbours, with the same scale on both axes.")
        if hidden := len(Plane.of(fitted, canvas).held):
            remarks.append(f"The model also uses {counted(hidden, 'predictor')} not shown here.")
        layers = view.point_layer(seen, opacity=0.4), *voter_layers(view, voters, here)
        chart = layered(*layers, **canvas.size(len(compared.fits)))
        charts.append(chart if is_alone else captioned(chart, caption, vote))
        notes += [" ".join(vote), *remarks] if is_alone else remarks
    where = ", ".join(f"{name} = {short(value)}" for name, value in place.items())
    title = f"Neighbours of {where}" + (f" ({compared.captions[0]})" if is_alone else "")
    return finished(panels(charts, compared.columns), title, list(dict.fromkeys(notes)))


def _vote(
    fitted: FittedWorkflow, new: pl.DataFrame, canvas: Canvas
) -> tuple[pl.DataFrame, float, list[str]]:
    """The voters as points, the prediction, and the vote in sentences."""
    voters = neighbor_model(fitted, "plot_neighbors").voters(fitted.recipe.bake_predictors(new))
    with seeded(0):  # knn3 draws to settle a tied vote
        predictions = predict_arrays(fitted, new)
    estimate = predictions.estimate[0, 0].item()
    rows = fitted.training[fitted.recipe.training_rows[voters.training_row]]
    points = canvas.points(rows).with_columns(distance=voters.distance, weight=voters.weight)
    if fitted.levels is None:
        words = mean_in_words(voters.weight, estimate)
    else:
        codes = fitted.levels.encode(column(rows, fitted.outcome))
        words = vote_in_words(fitted.levels.labels, codes, voters.weight, estimate)
        if fitted.threshold is not None:
            event = event_position(fitted.levels, fitted.event, None)
            assert predictions.probabilities is not None
            probability = predictions.probabilities[:, event].item()
            positive = fitted.levels.labels[event]
            words += threshold_in_words(positive, probability, fitted.threshold, estimate == event)
    return drawable(points)[0], estimate, words
