"""Which predictors make the most telling axes, when a picture cannot show them all."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.frames import columns, floats
from knnframe.pipeline.fitted_pipeline import FittedPipeline, predict_arrays
from knnframe.rcompat.stream import seeded

_MOST_ROWS = 300
_MOST_SHUFFLED = 12


def by_influence(fitted: FittedPipeline, names: Sequence[str]) -> list[str]:
    """Numeric predictors, led by those that change the most predictions when shuffled.

    Among many, only those that go most closely with the predictions are shuffled.
    """
    random = np.random.default_rng(0)
    learned = np.unique(fitted.recipe.training_rows)
    rows = fitted.training[random.permutation(learned)[:_MOST_ROWS]]
    try:
        with seeded(0), collected_warnings():
            usual = _answers(fitted, rows)
            closeness = {s.name: _association(s, usual) for s in columns(rows, names)}
            likely = sorted(names, key=lambda name: -closeness[name])
            changes = {}
            for name in likely[:_MOST_SHUFFLED]:
                mixed = rows.get_column(name).to_frame()[random.permutation(rows.height)]
                answers = _answers(fitted, rows.with_columns(mixed.to_series()))
                changes[name] = np.abs(answers - usual).sum()
    except KnnframeError:  # the recipe refuses such rows, which the picture's own grid will explain
        return list(names)
    return sorted(likely, key=lambda name: -changes.get(name, 0))


def _answers(fitted: FittedPipeline, rows: pl.DataFrame) -> Floats:
    """(rows, classes), or one column for a regression."""
    answers = predict_arrays(fitted, rows)
    if fitted.levels is None:
        return np.asarray(answers.estimate.T, np.float64)
    if answers.probabilities is not None:
        return np.asarray(answers.probabilities[0].T)
    return np.asarray(np.eye(len(fitted.levels))[answers.estimate[0]])


def _association(predictor: pl.Series, answers: Floats) -> float:
    """The answers' covariances with the standardised predictor, summed as squares."""
    values = floats(predictor)
    is_known = np.isfinite(values)
    if not is_known.any() or not (spread := values[is_known].std()):
        return 0.0
    scores = (values[is_known] - values[is_known].mean()) / spread
    return float(np.square(scores @ answers[is_known]).sum())
