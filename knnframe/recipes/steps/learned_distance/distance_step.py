"""The step that learns a distance, from training columns and their outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from knnframe.core.array_columns import total_width
from knnframe.core.arrays import Array, Bools, Floats, Ints, blocks, run_numbers
from knnframe.core.caching import cached_property
from knnframe.core.errors import KnnframeError
from knnframe.core.hints import explains_calls
from knnframe.core.least_squares import weighted_sums
from knnframe.core.limits import NEW_CELLS
from knnframe.core.selectors import Columns, Table
from knnframe.core.threads import check_abandoned, map_if_large, single_threaded_blas
from knnframe.recipes.columns import without
from knnframe.recipes.step import (
    ANY_KIND,
    USABLE_KINDS,
    AddsSteps,
    FittedAction,
    FittedDistance,
    StepAction,
    TrainingTable,
    rows_of,
)
from knnframe.recipes.step_checks import refuse_clashes, refuse_wrong_types
from knnframe.recipes.steps.learned_distance.encoders import (
    LINEAR_ENDS,
    AxisKind,
    Encoder,
    LevelAxes,
    learn_encoder,
)
from knnframe.recipes.steps.learned_distance.examples import Examples
from knnframe.recipes.steps.learned_distance.ridge_score import ridge_score
from knnframe.recipes.steps.learned_distance.weight_descent import VotingRows, learn_weights

_SEED = 0
# Samples bound the time and the memory. Each is (most cells, fewest rows, most rows).
_ENCODING_SAMPLE = 20_000_000, 2_000, 1_000_000
_WEIGHING_SAMPLE = 15_000_000, 2_000, 50_000
_BLOCK = 2_000_000, 100, 10_000
_BAKED_CELLS_AT_ONCE, _MOST_ROWS_BAKED_AT_ONCE = 2**21, 2**13
_OTHER_ENDS = -30, 30  # in sds
_NEGLIGIBLE_SHARE = 0.02  # dropping this much of the distance saves about a quarter of the axes


@dataclass(frozen=True, eq=False)
class WeightedColumn:
    """What one column gives: coordinates of its own, and a term in each score."""

    name: str
    encoder: Encoder
    weights: Floats  # one for each axis; with 0, an axis serves the scores alone
    score_weights: Floats  # (axes, scores)

    def coordinates(self, series: pl.Series) -> tuple[Floats, Floats]:
        """Its own (coordinates, rows), and its terms of the (scores, rows)."""
        axes, kept = self.encoder.encode(series), np.flatnonzero(self.weights)
        own = axes[kept]
        own *= self.weights[kept, None]
        return own, weighted_sums(list(axes), self.score_weights, len(series))

    def squared_distances(self, one: pl.Series, other: pl.Series) -> Floats:
        """What changing this column alone, from each of `one` to each of `other`, makes."""
        changes = np.vstack(self.coordinates(one)) - np.vstack(self.coordinates(other))
        return np.asarray((changes**2).sum(axis=0))

    def mean_squared_distance(self, series: pl.Series) -> float:
        """The mean of `squared_distances` over all pairs of these values."""
        return 2 * sum(float(part.var(axis=1).sum()) for part in self.coordinates(series))


@dataclass(frozen=True, eq=False)
class FittedLearnDistance(FittedDistance):
    """Replaces the columns by Float32 coordinates: each column's own, and then the scores."""

    columns: tuple[str, ...]
    parts: Floats  # each column's part of the distance
    weighted: tuple[WeightedColumn, ...]  # the columns that have axes
    scores: int

    def bake(self, table: Table) -> Table:
        names, rows = self.axes(), len(table[self.columns[0]])
        coordinates = np.empty((len(names), rows), np.float32)
        widest = max((len(column.weights) for column in self.weighted), default=1)
        size = min(_BAKED_CELLS_AT_ONCE // widest, _MOST_ROWS_BAKED_AT_ONCE)
        map_if_large(lambda block: self._fill(coordinates, table, block), blocks(rows, size), rows)
        made = dict(zip(names, map(pl.Series, names, coordinates), strict=True))
        return without(table, self.columns) | made

    def _fill(self, coordinates: Array, table: Table, block: slice) -> None:
        check_abandoned()
        rows, filled = block.stop - block.start, 0
        scores = np.zeros((self.scores, rows))
        for column in self.weighted:
            series = table[column.name]
            own, terms = column.coordinates(series if rows == len(series) else series[block])
            coordinates[filled : filled + len(own), block] = own
            filled += len(own)
            scores += terms
        coordinates[filled:, block] = scores

    def axes(self) -> tuple[str, ...]:
        return (*self._origins, *(f"learned_score{at + 1}" for at in range(self.scores)))

    def origins(self) -> dict[str, str]:
        return dict(self._origins)

    @cached_property
    def _origins(self) -> dict[str, str]:
        return {
            f"{column.name}_axis{at + 1}": column.name
            for column in self.weighted
            for at in range(np.count_nonzero(column.weights))
        }

    def share_terms(self, one: Table, other: Table) -> dict[str, Floats]:
        terms = {name: np.zeros(len(one[name])) for name in self.columns}
        with np.errstate(over="ignore"):  # the encoders clip what overflows
            return terms | {
                column.name: column.squared_distances(one[column.name], other[column.name])
                for column in self.weighted
            }

    def tidy(self) -> dict[str, Any]:
        return {"terms": self.columns, "value": self.parts}


@dataclass(frozen=True)
class LearnDistance(StepAction):
    name: ClassVar = "learn_distance"
    words: ClassVar = "Learn a distance from {}"
    accepts: ClassVar = ANY_KIND
    rescales: ClassVar = True
    learns_distance: ClassVar = True

    def learn(self, columns: list[pl.Series], training: TrainingTable) -> FittedAction:
        if not columns:
            raise KnnframeError("No columns were chosen. Choose kf.all_predictors().")
        others = (s for s in columns if not (s.dtype.is_temporal() or s.dtype == pl.Null))
        refuse_wrong_types(others, USABLE_KINDS, arrays=True)
        examples = Examples.of(*training.outcome())
        with single_threaded_blas():  # the last bits of a product depend on the threads
            learned = _learned(columns, examples)
        cells = len(learned.axes()) * len(columns[0])
        NEW_CELLS.check(cells, "The learned distance", "Choose fewer columns, or sample the rows.")
        refuse_clashes(learned.axes(), without(training.table, learned.columns))
        return learned


def _rows(size: tuple[int, int, int], width: int) -> int:
    cells, fewest, most = size
    return min(max(cells // width, fewest), most)


def _learned(columns: Sequence[pl.Series], examples: Examples) -> FittedLearnDistance:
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
    column_of = run_numbers(np.array([len(encoder.kinds) for _, encoder in columns]))
    sample = examples.at_most(_rows(_WEIGHING_SAMPLE, len(kinds)), random)
    NEW_CELLS.check(len(kinds) * len(sample.rows), "Learning", "Choose fewer columns.")

    axes = np.empty((len(sample.rows), len(kinds)), np.float32)
    influences = [np.empty((0, len(axes)))]
    for at, (series, encoder) in enumerate(columns):
        values, own = sample.values_of(series), slice(*column_of.searchsorted([at, at + 1]))
        for block in blocks(len(axes), _rows(_BLOCK, len(encoder.kinds))):
            axes[block, own] = encoder.encode(values[block]).T
        if isinstance(encoder, LevelAxes) and encoder.target_encoding:
            influences.append(encoder.target_encoding.self_influence(series, examples, sample))
    # A long tail or a wild element would swamp every variance.
    axes.clip(*np.where(kinds[:, None] == AxisKind.LINEAR, LINEAR_ENDS, _OTHER_ENDS).T, out=axes)
    is_target = kinds == AxisKind.TARGET
    axes[:, is_target] -= (self_influence := np.vstack(influences).T)
    axes -= axes.mean(axis=0, dtype=np.float64)
    variances = np.einsum("ij,ij->j", axes, axes, dtype=np.float64) / len(axes)
    scales = _starting_scales(variances, kinds, column_of)
    axes *= scales

    weights, score_weights = np.ones(len(kinds)), np.zeros((len(kinds), 1))
    targets = np.column_stack(list(sample.outcome_columns()))
    if targets.any() and variances.sum() > 1e-12:
        # Each Array has a ridge penalty of its own.
        score = ridge_score(axes, targets, kinds + column_of * (kinds == AxisKind.ELEMENT))
        voting = VotingRows.of(axes, is_target, self_influence * scales[is_target], score, targets)
        del axes  # `voting` has a copy, and the descent needs the room
        weights, of_scores = np.split(learn_weights(voting, column_of, random), [len(kinds)])
        # A target encoding stays however small it is: it may be all that keeps levels apart.
        weights[_is_negligible((weights * scales) ** 2 * variances) & ~is_target] = 0
        score_weights = score.coefficients * of_scores
    weights, score_weights = weights * scales, score_weights * scales[:, None]
    return tuple(
        WeightedColumn(s.name, encoder, weights[column_of == at], score_weights[column_of == at])
        for at, (s, encoder) in enumerate(columns)
    )


def _starting_scales(variances: Floats, kinds: Ints, column_of: Ints) -> Floats:
    """Two levels start 1 apart. A number has like variance: half linear, and half in its bins."""
    of_bins = np.bincount(column_of, variances * (kinds == AxisKind.BIN))[column_of]
    totals = np.select([kinds == AxisKind.LINEAR, kinds == AxisKind.BIN], [variances, of_bins])
    return np.sqrt(0.25 / np.where(totals, totals, 0.5))


def _is_negligible(parts: Floats) -> Bools:
    """The axes of least variance, which would cost every search as much as any others."""
    smallest_first = np.argsort(parts, kind="stable")
    is_negligible = np.empty(len(parts), dtype=bool)
    is_negligible[smallest_first] = parts[smallest_first].cumsum() < _NEGLIGIBLE_SHARE * parts.sum()
    return is_negligible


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


class DistanceSteps(AddsSteps):
    """The step that replaces columns by coordinates in which near rows have like outcomes."""

    @explains_calls
    def step_learn_distance(self, *columns: Columns, id: str | None = None) -> Self:
        """Learn from the outcome how much each column, and each part of its range, should count.

        It is a whole recipe by itself: it takes numbers, text, Booleans, dates and Arrays, with
        gaps, outliers and unseen levels. The columns are replaced by coordinates for a Euclidean
        distance, so a later scaling step, the kknn engine, another `dist_power` and cosine are
        refused. It has nothing to tune, and draws nothing from the random stream.

        After `prep`, `tidy` gives each column's part of the distance, which `autoplot` draws.

        Args:
            *columns: Usually `kf.all_predictors()`. A predictor that is left out must be scaled
                by another step.
            id: A name for the step; "learn_distance" unless given.

        Examples:
            >>> rec = kf.recipe("Species ~ .", kf.datasets.iris())
            >>> parts = rec.step_learn_distance(kf.all_predictors()).prep().tidy(1)
            >>> parts.filter(pl.col("value") > 0.25)["terms"].to_list()
            ['Petal.Length', 'Petal.Width']
        """
        return self._add(LearnDistance(), columns, LearnDistance.name if id is None else id)
