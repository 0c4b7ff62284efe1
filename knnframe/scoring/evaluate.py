"""Running metrics: on arrays for all candidates at once, and on a frame, group by group."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, blocks
from knnframe.core.errors import warn
from knnframe.core.levels import Levels
from knnframe.scoring.groups import Groups
from knnframe.scoring.inputs import MetricCall
from knnframe.scoring.observed import BLOCK_CELLS, TruthAndPredictions

if TYPE_CHECKING:
    from knnframe.scoring.metric import Metric


def score_arrays(metrics: Sequence["Metric"], observed: TruthAndPredictions) -> Floats:
    """Values shaped (metrics, candidates). NaN, with a warning, where they are undefined."""
    values = np.full((len(metrics), observed.candidates), np.nan)
    if not len(observed.truth):
        warn("There are no rows to score, so every metric is undefined (null).")
        return values
    cells = max(len(observed.truth), observed.classes**2)
    with np.errstate(all="ignore"):
        for block in blocks(observed.candidates, BLOCK_CELLS // cells):
            some = observed.of_candidates(block)
            for position, metric in enumerate(metrics):
                values[position, block] = metric.values(some)
    return explain_undefined(metrics, values, observed.levels, observed.event)


def explain_undefined(
    metrics: Sequence["Metric"], values: Floats, levels: Levels | None, event: int
) -> Floats:
    """Warn of each metric that has a value that is not finite, and make those values NaN."""
    finite = np.isfinite(values)
    if finite.all():
        return values
    for metric, is_defined in zip(metrics, finite, strict=True):
        if is_defined.all():
            continue
        detail = ""
        if levels and metric.averages and metric.estimator_for(levels) == "binary":
            detail = f" The positive class is {levels.values[event]!r}."
        elif metric.averages:
            detail = " Each class in turn is taken as the positive one."
        warn(f"{metric.name} is undefined (null) when {metric.undefined}.{detail}")
    return np.where(finite, values, np.nan)


def score_frame(metrics: Sequence["Metric"], request: MetricCall) -> pl.DataFrame:
    """The tidy result of calling metrics on a frame: by metric, and then by group."""
    any_scores = all(metric.ranks_only for metric in metrics if metric.kind == "probability")
    observed, kept = request.read({metric.kind for metric in metrics}, any_scores=any_scores)
    groups = Groups.of(request.frame, request.by, kept)
    values = groups.each(observed, lambda group: score_arrays(metrics, group)[:, 0])
    by_metric = np.reshape(values, (len(values), len(metrics))).T
    result = metric_frame(metrics, by_metric, observed.levels)
    return groups.label(result, np.tile(np.arange(len(values)), len(metrics)))


def metric_frame(
    metrics: Sequence["Metric"], values: Floats, levels: Levels | None
) -> pl.DataFrame:
    """R's three columns, from (metrics, groups) values."""
    groups = range(values.shape[1])
    estimators = [metric.estimator_for(levels) for metric in metrics]
    return pl.DataFrame(
        [
            pl.Series(".metric", [metric.name for metric in metrics for _ in groups], pl.String),
            pl.Series(".estimator", [name for name in estimators for _ in groups], pl.String),
            pl.Series(".estimate", values.ravel(), nan_to_null=True),
        ]
    )
