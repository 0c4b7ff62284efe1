"""ROC, precision-recall and calibration curves, as frames with R's columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
import polars as pl

from knnframe.core.arrays import Array, Floats
from knnframe.core.checks import proportion, whole_number
from knnframe.core.errors import warn
from knnframe.core.frame_intake import FrameLike
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level, Levels
from knnframe.core.selectors import Columns
from knnframe.scoring.chart_frame import ChartFrame
from knnframe.scoring.groups import ByGroups
from knnframe.scoring.inputs import MetricCall, Vector
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.scoring.probability_metrics import threshold_counts
from knnframe.scoring.shared_classes import EVENT_COLUMN, EventLevel

# From the rising thresholds, and the true and false positives at each, to a curve's three columns.
CurveFormula: TypeAlias = Callable[[Floats, Floats, Floats], list[Floats]]

_ROUNDING = 1e-9  # 1 - 0.7 belongs in the same bin as 0.3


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
    return _curve_frame(call, partial(_at_thresholds, _roc), names)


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
    return _curve_frame(call, partial(_at_thresholds, _precision_recall), names)


@explains_calls
def calibration_curve(
    data: FrameLike | None = None,
    truth: str | Vector | None = None,
    *columns: Columns,
    estimate: Columns | Vector | None = None,
    by: Columns | None = None,
    event: Level | None = None,
    event_level: EventLevel | None = None,
    num_breaks: int = 10,
    conf_level: float = 0.9,
) -> ChartFrame:
    """How often rows are truly positive, against the probability that they were given.

    Each row of the result is a bin of probabilities that is not empty. `predicted` is the mean
    probability of its `total` rows. Of those, `events` are positive, which is the `event_rate`;
    `lower` and `upper` are Wilson's limits for it. It is called, and drawn, like `roc_curve`.

    Args:
        num_breaks: How many bins of equal width divide 0 to 1. A bin includes its upper end.
        conf_level: The confidence of the limits.

    Examples:
        >>> data = pl.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.25, 0.75, 0.75, 0.75]})
        >>> kf.calibration_curve(data, "y").select("predicted", "events", "total").rows()
        [(0.25, 0, 1), (0.75, 2, 3)]
    """
    call = MetricCall("calibration_curve", data, truth, columns, estimate, by, event, event_level)
    tail = (1 - proportion(conf_level, "conf_level")) / 2
    of_class = partial(
        _bins, count=whole_number(num_breaks, "num_breaks"), z=-NormalDist().inv_cdf(tail)
    )
    names = ["predicted", "event_rate", "events", "total", "lower", "upper"]
    return _curve_frame(call, of_class, names, any_scores=False)


def _bins(observed: TruthAndPredictions, positive: int, count: int, z: float) -> Floats:
    assert observed.probabilities is not None
    predicted = observed.probabilities[0, positive]
    numbers = np.ceil(predicted * count - _ROUNDING).clip(1, count)
    _, bin_of_row, total = np.unique(numbers, return_inverse=True, return_counts=True)
    events = np.bincount(bin_of_row, observed.truth == positive)
    rate = events / total
    limits = wilson_limits(rate, total, z)
    return np.array([np.bincount(bin_of_row, predicted) / total, rate, events, total, *limits])


def wilson_limits(rate: Floats, total: Array | float, z: float) -> tuple[Floats, Floats]:
    """Wilson's limits for a proportion of `total` independent rows."""
    center = (rate * total + z**2 / 2) / (total + z**2)
    margin = z * np.sqrt(total * rate * (1 - rate) + z**2 / 4) / (total + z**2)
    return (center - margin).clip(0, rate), (center + margin).clip(rate, 1)


def _roc(cuts: Floats, tp: Floats, fp: Floats) -> list[Floats]:
    tp, fp = (np.concatenate([counts[:1], counts, [0]]) for counts in (tp, fp))
    return [np.concatenate([[-np.inf], cuts, [np.inf]]), (fp[0] - fp) / fp[0], tp / tp[0]]


def _precision_recall(cuts: Floats, tp: Floats, fp: Floats) -> list[Floats]:
    rising = [np.append(cuts, np.inf), np.append(tp, 0) / tp[0], np.append(tp / (tp + fp), 1)]
    return [values[::-1] for values in rising]


def _curve_frame(
    call: MetricCall,
    of_class: Callable[[TruthAndPredictions, int], Floats],
    names: list[str],
    any_scores: bool = True,
) -> ChartFrame:
    """A curve for each group and class. `of_class` gives one, shaped (names, points)."""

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
    result = result.cast({name: pl.Int64 for name in names if name in ("events", "total")})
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
    cuts, tp, fp = threshold_counts(observed.scores[0, positive], observed.truth == positive)
    with np.errstate(invalid="ignore"):
        # The scores of a complement are p - 1, so 1 is added back.
        curve = np.array(formula(cuts + observed.is_complement, tp, fp))
    if np.isnan(curve).any():
        assert observed.levels is not None
        warn(
            f"Part of the curve for {observed.levels.values[positive]!r} is undefined (null), "
            f"because {'every' if tp[0] else 'no'} row is truly of that class."
        )
    return curve
