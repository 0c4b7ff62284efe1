"""ROC and precision-recall curves, as frames with R's columns."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.errors import warn
from knnframe.core.frame_intake import FrameLike
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level, Levels
from knnframe.core.selectors import Columns
from knnframe.scoring.chart_frame import ChartFrame
from knnframe.scoring.groups import ByGroups
from knnframe.scoring.inputs import MetricCall
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.scoring.ranking import thresholds
from knnframe.scoring.shared_classes import EVENT_COLUMN, EventLevel
from knnframe.scoring.vectors import Vector

# From the rising thresholds, and the true and false positives at each, to a curve's three columns.
CurveFormula: TypeAlias = Callable[[Floats, Floats, Floats], list[Floats]]


class CurveFrame(ChartFrame):
    """A curve as it was made, which knows its positive class even if it has no `.event` column."""

    positive: Level | None = None


@explains_calls
def roc_curve(
    data: FrameLike | None = None,
    truth: str | Vector | None = None,
    *columns: Columns,
    estimate: Columns | Vector | None = None,
    by: Columns | None = None,
    event: Level | None = None,
    event_level: EventLevel | None = None,
) -> ChartFrame:
    """Specificity and sensitivity when a score of at least `.threshold` counts as positive.

    The arguments are `roc_auc`'s. With more than two classes there is one curve for each `.level`,
    against the rest; that column is an Enum, so a class keeps its colour in a filtered frame.
    Stack several models' predictions and use `by=` to overlay them in `autoplot`. If the positive
    class was named, by `event=` or by the data's `.event`, the curve has an `.event` column too.

    Examples:
        >>> data = pl.DataFrame({"y": [1, 0], ".pred_1": [0.8, 0.3]})
        >>> kf.roc_curve(data, "y").rows()
        [(-inf, 0.0, 1.0), (0.3, 0.0, 1.0), (0.8, 1.0, 1.0), (inf, 1.0, 0.0)]
    """
    call = MetricCall("roc_curve", data, truth, columns, estimate, by, event, event_level)
    names = [".threshold", "specificity", "sensitivity"]
    return curve_frame(call, partial(_at_thresholds, _roc), names, any_scores=True)


@explains_calls
def pr_curve(
    data: FrameLike | None = None,
    truth: str | Vector | None = None,
    *columns: Columns,
    estimate: Columns | Vector | None = None,
    by: Columns | None = None,
    event: Level | None = None,
    event_level: EventLevel | None = None,
) -> ChartFrame:
    """Recall and precision when a score of at least `.threshold` counts as positive.

    The curve starts from recall 0 and precision 1. It is called, and drawn, like `roc_curve`.

    Examples:
        >>> data = pl.DataFrame({"y": [1, 0], ".pred_1": [0.8, 0.3]})
        >>> kf.pr_curve(data, "y").rows()
        [(inf, 0.0, 1.0), (0.8, 1.0, 1.0), (0.3, 1.0, 0.5)]
    """
    call = MetricCall("pr_curve", data, truth, columns, estimate, by, event, event_level)
    names = [".threshold", "recall", "precision"]
    return curve_frame(call, partial(_at_thresholds, _precision_recall), names, any_scores=True)


def _roc(cuts: Floats, tp: Floats, fp: Floats) -> list[Floats]:
    tp, fp = (np.concatenate([counts[:1], counts, [0]]) for counts in (tp, fp))
    return [np.concatenate([[-np.inf], cuts, [np.inf]]), (fp[0] - fp) / fp[0], tp / tp[0]]


def _precision_recall(cuts: Floats, tp: Floats, fp: Floats) -> list[Floats]:
    rising = [np.append(cuts, np.inf), np.append(tp, 0) / tp[0], np.append(tp / (tp + fp), 1)]
    return [values[::-1] for values in rising]


def curve_frame(
    call: MetricCall,
    of_class: Callable[[TruthAndPredictions, int], Floats],
    names: list[str],
    *,
    any_scores: bool,
    counts: Collection[str] = (),
) -> ChartFrame:
    """A curve for each group and class. `of_class` gives one, shaped (names, points).

    The columns among `counts` hold whole numbers.
    """

    def curve_of(group: TruthAndPredictions, positive: int) -> Floats:
        if len(group.truth):
            return of_class(group, positive)
        warn("There are no rows to score, so the curve has no points.")
        return np.empty((len(names), 0))

    observed, kept = call.read(["probability"], any_scores=any_scores)
    levels = observed.levels
    assert levels is not None
    classes = range(len(levels)) if len(levels) > 2 else [observed.event]
    groups = ByGroups.of(call.frame, call.by, kept)
    by_group = groups.each(observed, lambda group: [curve_of(group, c) for c in classes])
    curves = [curve for group in by_group for curve in group]

    points = np.concatenate([np.empty((len(names), 0)), *curves], axis=1)
    result = pl.DataFrame(dict(zip(names, points, strict=True)), nan_to_null=True)
    if counts:
        result = result.with_columns(pl.col(counts).cast(pl.Int64))
    curve_numbers = np.repeat(np.arange(len(curves)), [curve.shape[1] for curve in curves])
    if len(levels) > 2:
        level = Levels.of_text(levels.labels).decode(curve_numbers % len(classes), ".level")
        result.insert_column(0, level)
    elif call.event is not None or call.carried_events:
        result = result.with_columns(
            levels.decode(np.full(result.height, observed.event), EVENT_COLUMN)
        )
    curve = CurveFrame(groups.label(result, curve_numbers // len(classes)))
    curve.positive = levels.values[observed.event] if len(levels) == 2 else None
    return curve


def _at_thresholds(formula: CurveFormula, observed: TruthAndPredictions, positive: int) -> Floats:
    """One class's curve, shaped (3, points)."""
    scores = observed.scores[:, positive : positive + 1]
    counts = thresholds(observed.truth, scores, np.array([positive]))
    # The scores of a complement are p - 1, so 1 is added back.
    cuts = np.sort(scores.ravel())[-counts.rows] + observed.is_complement
    tp = counts.positives.astype(float)
    with np.errstate(invalid="ignore"):
        curve = np.array(formula(cuts, tp, counts.rows - tp))
    if np.isnan(curve).any():
        assert observed.levels is not None
        warn(
            f"Part of the curve for {observed.levels.values[positive]!r} is undefined (null), "
            f"because {'every' if tp[0] else 'no'} row is truly of that class."
        )
    return curve
