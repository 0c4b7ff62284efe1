"""`importance`: permutation importance (Breiman, 2001), on the original predictors."""

import numpy as np
import polars as pl

from knnframe.core.checks import whole_number
from knnframe.core.errors import KnnframeError, collected_warnings, warn_once
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column, columns
from knnframe.core.levels import Level
from knnframe.core.limits import RESAMPLES
from knnframe.core.progress import progress
from knnframe.models.outcome import Outcome
from knnframe.pipeline.fitted_pipeline import predict_arrays
from knnframe.pipeline.positive_class import event_or_own
from knnframe.rcompat.stream import current_stream, seeded
from knnframe.scoring.chart_frame import ChartFrame
from knnframe.scoring.metric import Metric
from knnframe.scoring.metric_set import as_metric_set
from knnframe.scoring.shared_classes import EventLevel
from knnframe.tuning.held_out_scorer import HeldOutScorer
from knnframe.tuning.scores import Summary
from knnframe.workflows.fitted import FittedWorkflow


def permutation_importance(
    fitted: FittedWorkflow,
    data: FrameLike,
    metric: Metric | str | None,
    times: int,
    event: Level | None,
    event_level: EventLevel | None,
    seed: int | None,
) -> ChartFrame:
    """The mean loss in a metric from shuffling each predictor."""
    data, times = as_frame(data), whole_number(times, "times")
    RESAMPLES.check(times, "`times`", "Shuffle fewer times.")
    if data.height < 2:
        raise KnnframeError("Shuffling needs at least two rows of `data`. Pass the testing rows.")
    metrics = as_metric_set(_default_metric(fitted) if metric is None else metric, fitted.levels)
    chosen, *others = metrics.metrics
    if others:
        raise KnnframeError("`metric` takes one metric, such as kf.accuracy. Call once for each.")
    if metrics.event is None and metrics.event_level is None:
        event = event_or_own(fitted.event, event, event_level)
    outcome = Outcome.of(column(data, fitted.outcome), fitted.levels)
    positive = metrics.event_position(fitted.levels, event, event_level)
    scorer = HeldOutScorer(outcome, metrics, positive)

    names = [name for name in fitted.recipe.required if name != fitted.outcome]
    predictors = {series.name: series for series in columns(data, names)}

    def score(table: dict[str, pl.Series]) -> float:
        predictions = predict_arrays(fitted, pl.DataFrame(table), metrics.needs_probabilities)
        return float(scorer.score(predictions, np.arange(data.height)).item())

    shuffled = np.empty((times, len(names)))
    with (
        seeded(seed),
        collected_warnings() as notes,
        progress(shuffled.size, "Shuffling", "shuffle") as step,
    ):
        baseline = score(predictors) if names else np.nan
        for position, repeat in np.ndindex(len(names), times):
            name, order = names[position], current_stream().draw(data.height, data.height)
            permuted = predictors[name].to_frame()[order].to_series()
            shuffled[repeat, position] = score(predictors | {name: permuted})
            step()
    warn_once(notes)

    drops = baseline - shuffled if chosen.direction == "maximize" else shuffled - baseline
    summary = Summary.of(drops[:, None])
    table = pl.DataFrame(
        {
            "predictor": pl.Series(names, dtype=pl.String),
            "importance": summary.mean[0],
            "std_err": summary.std_err[0],
            ".metric": pl.Series([chosen.name] * len(names), dtype=pl.String),
            "baseline": np.full(len(names), baseline),
        },
        nan_to_null=True,
    )
    return ChartFrame(
        table.sort("importance", descending=True, nulls_last=True, maintain_order=True)
    )


def _default_metric(fitted: FittedWorkflow) -> str:
    """With a rare class or a threshold, a shuffle can lose the signal and yet raise accuracy."""
    if fitted.levels is None:
        return "rmse"
    outcome = Outcome.of(column(fitted.training, fitted.outcome), fitted.levels)
    if fitted.threshold is None and outcome.rare_class is None:
        return "accuracy"
    with seeded(0), collected_warnings():
        trial = fitted.model.predict(fitted.recipe.training_predictors.head(1))
    return "accuracy" if trial.probabilities is None else "roc_auc"
