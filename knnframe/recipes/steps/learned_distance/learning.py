"""From training columns and their outcome to a learned distance."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from knnframe.core.array_columns import total_width
from knnframe.core.arrays import Array, Floats, Ints, blocks, run_numbers
from knnframe.core.limits import NEW_CELLS
from knnframe.core.selectors import Table
from knnframe.recipes.step import rows_of
from knnframe.recipes.steps.learned_distance.encoders import (
    LINEAR_ENDS,
    AxisKind,
    Encoder,
    LevelAxes,
    NumberAxes,
    learn_encoder,
)
from knnframe.recipes.steps.learned_distance.examples import Examples
from knnframe.recipes.steps.learned_distance.fitted_distance import (
    FittedLearnDistance,
    WeightedColumn,
)
from knnframe.recipes.steps.learned_distance.ridge_score import ridge_score
from knnframe.recipes.steps.learned_distance.weight_descent import VotingRows, learn_weights

_SEED = 0
# Samples bound the time and the memory. Each is (most cells, fewest rows, most rows).
_ENCODING_SAMPLE = 20_000_000, 2_000, 1_000_000
_WEIGHING_SAMPLE = 15_000_000, 2_000, 50_000
_BLOCK = 2_000_000, 100, 10_000
_NEGLIGIBLE_SHARE = 0.02  # dropping this much of the distance saves about a quarter of the axes


def _rows(size: tuple[int, int, int], width: int) -> int:
    cells, fewest, most = size
    return min(max(cells // width, fewest), most)


def learn_distance(columns: Sequence[pl.Series], examples: Examples) -> FittedLearnDistance:
    """Learn from a sample of the examples, drawn from a generator of its own."""
    random = np.random.default_rng(_SEED)
    width = total_width(series.dtype for series in columns)
    with_copies = examples.at_most(_rows(_ENCODING_SAMPLE, width), random)
    examples = with_copies.without_copies(columns)
    encoders = [learn_encoder(series, len(columns), examples, with_copies) for series in columns]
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
    sample = examples.at_most(_rows(_WEIGHING_SAMPLE, len(kinds)), random)
    NEW_CELLS.check(len(kinds) * len(sample.rows), "Learning", "Choose fewer columns.")

    owned = [slice(end - width, end) for end, width in zip(widths.cumsum(), widths, strict=True)]
    axes, scales = np.empty((len(sample.rows), len(kinds)), np.float32), np.empty(len(kinds))
    self_influence = np.empty((len(axes), 0))
    for (series, encoder), own in zip(columns, owned, strict=True):
        values, part = sample.values_of(series), axes[:, own]
        for block in blocks(len(axes), _rows(_BLOCK, part.shape[1])):
            part[block] = encoder.encode(values[block]).T
        if isinstance(encoder, NumberAxes):  # a few far rows would swamp every variance
            np.clip(part, *LINEAR_ENDS, out=part)
        elif isinstance(encoder, LevelAxes) and encoder.target_encoding:
            influence = encoder.target_encoding.self_influence(series, examples, sample)
            self_influence = np.hstack([self_influence, influence.T])
        scales[own] = encoder.starting_scales(part.T)
    is_target = kinds == AxisKind.TARGET
    axes[:, is_target] -= self_influence
    axes -= axes.mean(axis=0, dtype=np.float64)
    axes *= scales
    self_influence *= scales[is_target]

    column_of = run_numbers(widths)
    weights, score_weights = _weights(axes, self_influence, kinds, column_of, sample, random)
    weights, score_weights = weights * scales, score_weights * scales[:, None]
    return tuple(
        WeightedColumn(series.name, encoder, weights[own], score_weights[own])
        for (series, encoder), own in zip(columns, owned, strict=True)
    )


def _weights(
    axes: Array,
    self_influence: Floats,
    kinds: Ints,
    column_of: Ints,
    examples: Examples,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The weights of centred, left-out (rows, axes) as coordinates, and as terms of the scores."""
    targets = np.column_stack(list(examples.outcome_columns()))
    variances = np.einsum("ij,ij->j", axes, axes) / len(axes)
    if not targets.any() or variances.sum() < 1e-12:
        return np.ones(len(kinds)), np.zeros((len(kinds), 1))
    # Each Array has a ridge penalty of its own.
    penalty_groups = np.where(kinds == AxisKind.ELEMENT, kinds + column_of, kinds)
    score = ridge_score(axes, targets, penalty_groups)
    is_target = kinds == AxisKind.TARGET
    scores = score.fitted + self_influence @ score.coefficients[is_target]
    voting = VotingRows(
        np.hstack([axes, score.left_out], dtype=np.float32),
        np.flatnonzero(np.append(is_target, [True] * scores.shape[1])),
        np.hstack([axes[:, is_target] + self_influence, scores], dtype=np.float32),
        targets.astype(np.float32),
    )
    weights, score_weights = np.split(learn_weights(voting, column_of, random), [len(kinds)])
    # A target encoding stays however small it is: it may be all that keeps levels apart.
    weights = np.where(is_target, weights, _without_negligible(weights, variances))
    return weights, score.coefficients * score_weights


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
    most = _rows(_BLOCK, max((len(column.weights) for column in weighted), default=1))
    if (rows := len(columns[0])) > most:
        table = rows_of(table, np.sort(random.choice(rows, most, replace=False)))
    found = {column.name: column.mean_squared_distance(table[column.name]) for column in weighted}
    parts = np.array([found.get(name, 0.0) for name in table])
    return np.asarray(parts / (parts.sum() or 1))
