"""The report's charts, each with a caption that says how to read it."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.core.frames import kind
from knnframe.core.levels import Levels
from knnframe.inspection.boundary import plot_boundary
from knnframe.plots.confusion_chart import confusion_chart
from knnframe.plots.curve_charts import pr_chart, roc_chart
from knnframe.plots.kit import positive_note
from knnframe.plots.observed_chart import observed_chart
from knnframe.reports.page import Figure
from knnframe.scoring.confusion import conf_mat
from knnframe.scoring.curves import pr_curve, roc_curve
from knnframe.tuning.results import HeldOutResults
from knnframe.workflows.fitted import FittedWorkflow
from knnframe.workflows.workflow import Workflow

_MOST_CLASSES_DRAWN = 20
_MOST_POINTS = 2000


def saved_predictions(result: HeldOutResults, candidate: int) -> pl.DataFrame | None:
    """One candidate's predictions, one for each row that was held out, if the run kept them."""
    if result.scores.folds[0].predictions is None:
        return None
    return result.collect_predictions(True, result.scores.candidates[candidate])


def prediction_figures(
    result: HeldOutResults, predictions: pl.DataFrame, rows: str
) -> list[Figure]:
    """The confusion matrix, or predicted against observed. `rows` says whose, for the caption."""
    outcome = result.scores.scorer.outcome
    if outcome.levels is None:
        shown, note = _even_sample(predictions)
        chart = observed_chart(shown.get_column(outcome.name), shown[".pred"])
        return [Figure(chart, f"{rows}. Perfect predictions would lie on the diagonal.{note}")]
    if outcome.width > _MOST_CLASSES_DRAWN:
        return [Figure(None, f"{outcome.width:,} classes are too many to draw.")]
    matrix = conf_mat(predictions, outcome.name, event=result.event)
    return [Figure(confusion_chart(matrix), f"{rows}. The diagonal counts the right predictions.")]


def curve_figures(result: HeldOutResults, predictions: Mapping[str, pl.DataFrame]) -> list[Figure]:
    """ROC and precision-recall curves, overlaid for the named models that give probabilities."""
    outcome = result.scores.scorer.outcome
    if outcome.levels is None or not 2 <= outcome.width <= _MOST_CLASSES_DRAWN:
        return []
    names = [outcome.name, *outcome.levels.probability_columns]
    usable = {id: table[names] for id, table in predictions.items() if names[-1] in table.columns}
    if not usable:
        return []
    roc, precision_recall = (
        pl.concat(
            curve(table, outcome.name, event=result.event).with_columns(
                [pl.lit(id).alias("workflow")] if id else []
            )
            for id, table in usable.items()
        )
        for curve in (roc_curve, pr_curve)
    )
    notes, wide = positive_note(result.event), len(usable) > 1 and outcome.width > 2
    return [
        Figure(roc_chart(roc, notes), "Top left is best; the diagonal is guessing.", wide),
        Figure(pr_chart(precision_recall, notes), "Top right is best.", wide),
    ]


def region_figures(
    result: HeldOutResults, candidate: int, fitted: FittedWorkflow | None = None
) -> list[Figure]:
    """Decision regions or a fitted curve, if one picture can show all the predictors.

    A last fit gives its `fitted` workflow. Otherwise the candidate is fitted to all the rows.
    """
    data, levels = result.scores.resamples.data, result.scores.scorer.outcome.levels
    if not _fits_one_picture([data.schema[name] for name in result.recipe.predictors], levels):
        return []
    if fitted is None:
        rows, caption = data, "Fitted again to all the rows, which are the points."
    else:
        rows, caption = result.scores.resamples[0].testing(), "The points are the test rows."
    shown, note = _even_sample(rows)
    try:
        if fitted is None:
            values = result.scores.candidates[candidate]
            fitted = Workflow(result.recipe, result.spec).finalize_workflow(values).fit(data)
        return [Figure(plot_boundary(fitted, shown), caption + note)]
    except KnnframeError as error:  # a recipe may refuse values that lie between the data's own
        return [Figure(None, f"The model's predictions could not be drawn. {error}")]


def _fits_one_picture(types: list[pl.DataType], levels: Levels | None) -> bool:
    if levels is not None and len(levels) > _MOST_CLASSES_DRAWN:
        return False
    most = 1 if levels is None else 2  # a regression's outcome takes one of the axes
    return 0 < len(types) <= most and all(kind(dtype) == "numeric" for dtype in types)


def _even_sample(rows: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Few enough points for a light page, and a sentence if some were left out."""
    if rows.height <= _MOST_POINTS:
        return rows, ""
    kept = np.linspace(0, rows.height - 1, _MOST_POINTS).astype(np.intp)
    return rows[kept], f" An even sample of {_MOST_POINTS:,} of the {rows.height:,} is drawn."
