"""From training columns and their outcome to a learned distance."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats, Ints, run_numbers
from knnframe.core.limits import NEW_CELLS
from knnframe.core.selectors import Table
from knnframe.recipes.step import rows_of
from knnframe.recipes.steps.learned_distance.encoders import AxisKind, Encoder, learn_encoder
from knnframe.recipes.steps.learned_distance.examples import Examples
from knnframe.recipes.steps.learned_distance.fitted_distance import (
    FittedLearnDistance,
    WeightedColumn,
)
from knnframe.recipes.steps.learned_distance.ridge_score import ridge_score
from knnframe.recipes.steps.learned_distance.weight_descent import learn_weights

_SEED = 0
# Learning sees a sample, which bounds its time and memory. Very wide tables get the fewest rows.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 10_000, 2_000, 3_000_000
_NEGLIGIBLE_SHARE = 0.02  # dropping this much of the distance saves about a quarter of the axes


def learn_distance(columns: Sequence[pl.Series], examples: Examples) -> FittedLearnDistance:
    """Learn from a sample of the examples, drawn from a generator of its own."""
    random = np.random.default_rng(_SEED)
    examples = examples.at_most(_MOST_ROWS, random).without_copies(columns)
    encoders = [learn_encoder(examples.values_of(series), len(columns)) for series in columns]
    varying = [(s, encoder) for s, encoder in zip(columns, encoders, strict=True) if encoder.kinds]
    weighted = _weighted_columns(varying, examples, random) if varying else ()
    return FittedLearnDistance(
        columns=tuple(series.name for series in columns),
        parts=_parts_of_distance(columns, weighted, random),
        weighted=weighted,
        scores=weighted[0].score_weights.shape[1] if weighted else 1,
    )


def _weighted_columns(
    columns: Sequence[tuple[pl.Series, Encoder]], examples: Examples, random: np.random.Generator
) -> tuple[WeightedColumn, ...]:
    kinds = np.concatenate([encoder.kinds for _, encoder in columns])
    widths = np.array([len(encoder.kinds) for _, encoder in columns])
    examples = examples.at_most(max(_FEWEST_ROWS, _MOST_CELLS // len(kinds)), random)
    NEW_CELLS.check(len(kinds) * len(examples.rows), "Learning", "Choose fewer columns.")

    owned = [slice(end - width, end) for end, width in zip(widths.cumsum(), widths, strict=True)]
    axes, scales = np.empty((len(kinds), len(examples.rows))), np.empty(len(kinds))
    for (series, encoder), own in zip(columns, owned, strict=True):
        axes[own] = encoder.encode(examples.values_of(series))
        scales[own] = encoder.starting_scales(axes[own])
    axes -= axes.mean(axis=1, keepdims=True)
    axes *= scales[:, None]

    weights, score_weights = _weights(axes.T, kinds, run_numbers(widths), examples, random)
    weights, score_weights = weights * scales, score_weights * scales[:, None]
    return tuple(
        WeightedColumn(series.name, encoder, weights[own], score_weights[own])
        for (series, encoder), own in zip(columns, owned, strict=True)
    )


def _weights(
    axes: Floats, kinds: Ints, column_of: Ints, examples: Examples, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The weights of centred (rows, axes) as coordinates, and as terms of the scores."""
    targets, variances = examples.targets(), axes.var(axis=0)
    if targets is None or variances.sum() < 1e-12:
        return np.ones(len(kinds)), np.zeros((len(kinds), 1))
    # Each Array has a ridge penalty of its own.
    penalty_groups = np.where(kinds == AxisKind.ELEMENT, kinds + column_of, kinds)
    score = ridge_score(axes, targets, penalty_groups)
    weights, score_weight = learn_weights(axes, column_of, score, targets, random)
    return _without_negligible(weights, variances), score.coefficients * score_weight


def _without_negligible(weights: Floats, variances: Floats) -> Floats:
    """Zeros for the axes of least variance, which would cost every search as much as any others."""
    parts = weights**2 * variances
    smallest_first = np.argsort(parts, kind="stable")
    is_negligible = np.empty(len(parts), dtype=bool)
    is_negligible[smallest_first] = parts[smallest_first].cumsum() < _NEGLIGIBLE_SHARE * parts.sum()
    return np.where(is_negligible, 0, weights)


def _parts_of_distance(
    columns: Sequence[pl.Series], weighted: Sequence[WeightedColumn], random: np.random.Generator
) -> Floats:
    """Measured on a uniform sample of the training rows, since the examples favour rare classes."""
    table: Table = {series.name: series for series in columns}
    if (rows := len(columns[0])) > _MOST_ROWS:
        table = rows_of(table, np.sort(random.choice(rows, _MOST_ROWS, replace=False)))
    found = {column.name: column.mean_squared_distance(table[column.name]) for column in weighted}
    parts = np.array([found.get(name, 0.0) for name in table])
    return np.asarray(parts / (parts.sum() or 1))
