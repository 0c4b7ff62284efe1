"""Ranking candidates, and picking one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints
from knnframe.core.checks import one_of
from knnframe.core.errors import Argument, KnnframeError, Message, Remedy, listed, warn
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import require_columns, unnamed
from knnframe.core.hints import explains_calls
from knnframe.scoring.metric import Metric, loss_sign
from knnframe.tuning.mixed_values import rows_as_given
from knnframe.tuning.scores import Scores

MetricChoice: TypeAlias = str | Metric | Sequence[str | Metric] | None


@dataclass(frozen=True)
class Descending:
    """A parameter whose larger values are the simpler ones."""

    name: str


@explains_calls
def desc(name: str) -> Descending:
    """For `select_by_one_std_err`: prefer the largest value of this parameter.

    Examples:
        >>> kf.desc("neighbors")
        Descending(name='neighbors')
    """
    return Descending(name)


def metric_position(scores: Scores, metric: str | Metric) -> int:
    """Where a metric, given by name or as itself, is among those of the run."""
    name = metric.name if isinstance(metric, Metric) else metric
    return scores.metric_names.index(one_of(name, "metric", scores.metric_names))


def losses(scores: Scores, metric: int) -> Floats:
    """The candidates' means, signed so that lower is better; NaN where undefined."""
    means: Floats = scores.summary.mean[metric]
    return loss_sign(scores.metrics[metric]) * means


def ranking(scores: Scores, metric: int) -> Ints:
    """Candidates from best to worst. Ties keep their order, and undefined ones come last."""
    return losses(scores, metric).argsort(kind="stable")


def best_first(scores: Scores, metric: int) -> Ints:
    """The `ranking`, for choosing from: a metric that is never defined is refused."""
    if np.isnan(losses(scores, metric)).all():
        others = [n for at, n in enumerate(scores.metric_names) if scores.summary.n[at].any()]
        remedy = (
            Message("Use ", Argument("metric"), f" to choose among {listed(others)}")
            if others
            else "Use other metrics"
        )
        raise KnnframeError(
            f"{scores.metric_names[metric]} is undefined for every candidate, so none is best. ",
            remedy,
            ".",
        )
    has_thresholds = scores.thresholds is not None and np.ptp(scores.thresholds) > 0
    if has_thresholds and scores.metrics[metric].kind != "class":
        warn(
            f"{scores.metric_names[metric]} is the same at every threshold, so it cannot choose "
            "one, and the lowest comes first. Choose by a metric of the predicted classes, such "
            "as error_cost, f_meas or accuracy."
        )
    return ranking(scores, metric)


def simplest_within_one_std_err(
    scores: Scores, metric: int, keys: Sequence[str | Descending], *, ties_by_score: bool = False
) -> int:
    """The first by `keys` of the candidates that are within a standard error of the best."""
    scores.refuse_pooled("The one-standard-error rule", "Use select_best()")
    best, loss = best_first(scores, metric)[0], losses(scores, metric)
    std_err = scores.summary.std_err[metric, best]
    if np.isnan(std_err):
        raise KnnframeError(
            "A standard error needs at least two resamples. Tune on folds, or use select_best()."
        )
    close = np.flatnonzero(loss <= loss[best] + std_err)
    names = [key.name if isinstance(key, Descending) else key for key in keys]
    require_columns(scores.candidates.columns[:-1], names, "the grid")
    ranks = [
        unnamed(scores.candidates.get_column(name))[close].rank("dense", descending=name != key)
        for name, key in zip(names, keys, strict=True)
    ]
    tie_break = [loss[close]] if ties_by_score else []
    return int(close[np.lexsort([*tie_break, *(rank.to_numpy() for rank in ranks[::-1])])[0]])


def advise_on_edge(tried: pl.Series, best: int, most: int) -> None:
    """Warn if the best K is the first or last tried, and there are more to try on that side."""
    values = sorted(set(tried))
    if len(values) < 3:
        return
    if tried[best] == values[-1] < most:
        side = "larger"
    elif tried[best] == values[0] > 1:
        side = "smaller"
    else:
        return
    warn(
        f"The best K, {tried.name} = {tried[best]}, is at the edge of the grid ({values[0]} to "
        f"{values[-1]}). A {side} one may be better still: widen ",
        Remedy("the grid", command="--neighbors"),
        " and tune again.",
    )


def parameter_values(parameters: FrameLike) -> dict[str, Any]:
    """One candidate's values, from a dict or from a one-row frame such as `select_best` gives."""
    if isinstance(parameters, Mapping):
        return dict(parameters)
    frame = as_frame(parameters, "parameters")
    if frame.height != 1:
        raise KnnframeError(
            f"`parameters` has {frame.height:,} rows, but one candidate is needed. "
            'Pass the result of select_best(), or a dict such as {"neighbors": 5}.'
        )
    return rows_as_given(frame)[0]


def matching(scores: Scores, parameters: FrameLike | None) -> Ints:
    """The candidates that have these values; all of them for None."""
    table = scores.candidates
    if parameters is None:
        return np.arange(table.height)
    if isinstance(parameters, Mapping):
        require_columns(table.columns, parameters, "the grid")
        wanted = [dict(parameters)]
    else:
        wanted = rows_as_given(as_frame(parameters, "parameters"))
    found = [
        position
        for position, row in enumerate(rows_as_given(table))
        if any(_agree(row, values) for values in wanted)
    ]
    if not found:
        raise KnnframeError(
            "`parameters` matches no candidate of this run. Pass the result of select_best()."
        )
    return np.array(found)


def _agree(row: dict[str, Any], values: dict[str, Any]) -> bool:
    shared = row.keys() & values.keys()
    return bool(shared) and all(row[name] == values[name] for name in shared)
