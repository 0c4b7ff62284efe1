"""Leave-one-out predictions of the default engine, from one search in place of many fits."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, cast

import numpy as np
import polars as pl

from knnframe.core.array_columns import width_of
from knnframe.core.arrays import Array, Floats, run_numbers
from knnframe.core.threads import check_abandoned
from knnframe.models.knn.default_engine import DefaultEngine
from knnframe.models.knn.default_vote import Predicted, VoteTally, in_row_order, point_outcomes
from knnframe.models.knn.engine import VoteRule
from knnframe.models.knn.kernels import KERNELS, GroupKernel, needs_bandwidth
from knnframe.models.knn.knn_spec import KnnSpec, sharing_a_search
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.predictors import numeric_matrix
from knnframe.models.spec import Spec, check_rows
from knnframe.search.duplicates import Duplicates
from knnframe.search.index import NeighborIndex
from knnframe.search.left_out import OwnScales, OwnScaleSearch, points_of_rows, without_own_row
from knnframe.search.neighbors import Neighbors


def is_one_search(candidates: Sequence[Spec], rescales: bool) -> bool:
    """Whether `predict_left_out` serves these specs. `rescales`: a column is centred or scaled."""
    return all(
        isinstance(spec, KnnSpec)
        and spec.traits.leaves_rows_out
        and isinstance(KERNELS[spec.rule.kernel], GroupKernel)  # others see the fold's coordinates
        and not (rescales and spec.distance == "cosine")
        for spec in candidates
    )


def predict_left_out(
    candidates: Sequence[Spec],
    predictors: pl.DataFrame,
    outcome: Outcome,
    centred: Sequence[bool],
    scaled: Sequence[bool],
    by_fold: Callable[[int], Predictions],
) -> Iterator[tuple[list[int], Predictions]]:
    """Predict every row from all the others, a block of candidates at a time.

    Args:
        candidates: Filled-in specs that pass `is_one_search`.
        predictors: All the rows, before they are centred or scaled.
        outcome: Their outcome.
        centred: For each column, whether the other rows' mean is first taken off.
        scaled: For each column, whether it is then divided by the other rows' standard deviation.
        by_fold: Every candidate's prediction for one row, from a fit on the others. It serves
            a row that holds most of a column's spread, or whose ties are left to rounding.

    Yields:
        Positions in `candidates`, and their predictions for all the rows, in order.
    """
    specs = cast(Sequence[KnnSpec], candidates)
    check_rows(max(specs, key=lambda spec: spec.rule.neighbors), predictors.height - 1)
    by_fold, scales = cache(by_fold), None
    if any(centred) or any(scaled):
        widths = [width_of(dtype) for dtype in predictors.dtypes]
        flags = (np.repeat(flag, widths) for flag in (centred, scaled))
        scales = OwnScales.of(numeric_matrix(predictors), *flags)
    for positions in sharing_a_search(specs):
        spec, rules = specs[positions[0]], [specs[at].rule for at in positions]
        for run, parts in _predictions(spec, rules, predictors, outcome, scales):
            is_left = np.ones(predictors.height, dtype=bool)
            for rows, _ in parts:
                is_left[rows] = False
            block = np.array(positions[run])
            for row in np.flatnonzero(is_left).tolist():
                check_abandoned()
                parts.append((np.array([row]), by_fold(row).of_candidates(block)))
            yield positions[run], in_row_order(parts)


def _predictions(
    spec: KnnSpec,
    rules: list[VoteRule],
    predictors: pl.DataFrame,
    outcome: Outcome,
    scales: OwnScales | None,
) -> Iterator[tuple[slice, list[Predicted]]]:
    """Blocks of rules, with their predictions for the rows that one search settles."""
    k, past_ties = max(rule.neighbors for rule in rules), needs_bandwidth(*rules)
    engine = spec.train(predictors, outcome).engine
    assert isinstance(engine, DefaultEngine)
    search: Callable[..., list[Any]]
    if scales is None:
        index = engine.finder.index
        search = partial(_search_others, index, engine.rows)
    elif scales.is_usable.any():
        own_scale = OwnScaleSearch(scales, engine.power, engine.finder.labels)
        index, search = own_scale.index, own_scale.search
    else:
        return iter([(slice(None), [])])

    outcomes, own_points = point_outcomes(outcome, index.duplicates), points_of_rows(index)
    other_copies = None
    if outcome.levels is None and index.duplicates is not None:
        other_copies = _means_of_copies(outcome.values, index.duplicates)

    def outcomes_of(found: Neighbors) -> Array:
        """A row's own point votes with the mean of its other rows."""
        if other_copies is None:
            return outcomes.take(found.points)
        rows = found.queries[found.owners]
        is_own = found.points == own_points[rows]
        return np.where(is_own, other_copies[rows], outcomes.take(found.points))

    tally = VoteTally(index.points, engine.rows, outcome, outcomes_of)
    return tally.predict(partial(search, k, past_ties=past_ties), rules, predictors.height)


def _search_others(
    index: NeighborIndex, rows: Array, k: int, use: Callable[[Neighbors], Any], *, past_ties: bool
) -> list[Any]:
    """A row is its own nearest neighbour, so its k nearest others are among its k + 1 nearest."""
    own_points = points_of_rows(index)
    return index.search(
        rows, k + 1, lambda found: use(without_own_row(found, own_points)), past_ties=past_ties
    )


def _means_of_copies(values: Floats, groups: Duplicates) -> Floats:
    """For each row, the mean value of the other rows in its group, or 0 if there are none."""
    # Taking a row's value off its group's total would leave a trace of it in the rounding.
    value = pl.col("value")
    before = value.shift(1, fill_value=0).cum_sum()
    after = value.shift(-1, fill_value=0).cum_sum(reverse=True)
    grouped = pl.DataFrame({"value": values[groups.members], "group": run_numbers(groups.sizes)})
    sums = grouped.select((before + after).over("group")).to_series().to_numpy()
    means = np.empty(len(values))
    means[groups.members] = sums / np.repeat(np.maximum(groups.sizes - 1, 1), groups.sizes)
    return means
