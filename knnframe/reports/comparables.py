"""A regression's section of examples: a few test rows, with their intervals and comparables."""

from dataclasses import replace

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import columns, kind
from knnframe.inspection.plane import by_sensitivity
from knnframe.pipeline.outcome_scale import to_model_scale
from knnframe.plots.kit import short
from knnframe.reports.digits import Digits, percent
from knnframe.reports.page import Cell, ScoreTable, Section, TableRow
from knnframe.reports.study import Study
from knnframe.tuning.saved_predictions import intervals_from_saved
from knnframe.workflows.fitted import FittedWorkflow

_EXAMPLES = {"A low prediction": 0.1, "A middling one": 0.5, "A high one": 0.9}  # as quantiles
_LEVEL = 0.9
_MOST_SHOWN = 3  # comparables, and predictors


def examples_section(study: Study) -> list[Section]:
    """The test rows are chosen by their predictions alone, never by how good those are."""
    scored = study.featured.predictions
    if study.final is None or scored is None or study.outcome.levels is not None:
        return []
    fitted, test = study.final.fitted, study.final.scores.resamples[0].testing()
    truth, predicted = (scored.get_column(n).to_numpy() for n in (fitted.outcome, ".pred"))
    digits, bounds = Digits.of(float(np.median(abs(truth)))), _bounds(study, predicted)
    names, ranked = _shown_predictors(fitted), predicted.argsort(kind="stable")

    def row(label: str, amount: float, values: pl.DataFrame) -> TableRow:
        cells = [Cell("" if s[0] is None else short(s[0])) for s in columns(values, names)]
        return TableRow(label, [Cell(digits(amount)), *cells])

    tables = []
    for at, title in {int(ranked[int(q * len(ranked))]): t for t, q in _EXAMPLES.items()}.items():
        limits = "" if bounds is None else f"({' to '.join(map(digits, bounds.row(at)))})"
        prediction = [Cell(digits(predicted[at]), limits), *[Cell("")] * len(names)]
        rows = [TableRow("Predicted", prediction, "best"), row("Actual", truth[at], test[at])]
        if fitted.spec.traits.has_neighbors:
            voters = fitted.explain(test[at], top=_MOST_SHOWN, shares=False)
            for position, weight in voters.select(".training_row", ".weight").rows():
                known = fitted.training[position]
                amount = float(known.get_column(fitted.outcome).item())
                rows.append(row(f"Comparable, weight {weight:.0%}", amount, known))
        tables.append(ScoreTable([title, fitted.outcome, *names], rows))

    words = "Test rows, chosen by the size of their predictions."
    if fitted.spec.traits.has_neighbors:
        words += " Under each are the nearest of the training rows that it was predicted from."
    if bounds is not None:
        held = int(pl.Series(truth).is_between(*bounds).sum())
        words += (
            f" In brackets are {_LEVEL:.0%} intervals, from the errors in resampling. Such "
            f"intervals held {percent(held, len(truth))} of the {len(truth):,} test rows."
        )
    return [Section("Some examples", words, tables)]


def _bounds(study: Study, predicted: Floats) -> pl.DataFrame | None:
    """From the chosen candidate's saved predictions, so nothing is fitted again."""
    if study.chosen is None:
        return None
    scores, scale = study.chosen.results.scores, study.chosen.pipeline.outcome_scale
    try:
        intervals = intervals_from_saved(scores, study.chosen.position)
        estimates = to_model_scale(replace(study.outcome, values=predicted), scale).values
        return intervals.bounds(estimates, np.zeros(len(predicted)), _LEVEL, scale)
    except KnnframeError:  # none were saved, or too few
        return None


def _shown_predictors(fitted: FittedWorkflow) -> list[str]:
    """The numbers that matter most, and then any labels or dates."""
    plain = [s for s in columns(fitted.training, fitted.recipe.required) if not s.dtype.is_nested()]
    numbers = [series.name for series in plain if kind(series.dtype) == "numeric"]
    names = [*by_sensitivity(fitted, numbers), *(series.name for series in plain)]
    return list(dict.fromkeys(names))[:_MOST_SHOWN]
