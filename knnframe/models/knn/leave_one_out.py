"""Leave-one-out predictions of the default engine, from one search in place of many fits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, cast

import numpy as np
import polars as pl

from knnframe.core.array_columns import width_of
from knnframe.core.arrays import Array, Bools, Floats
from knnframe.core.caching import cached_property
from knnframe.core.threads import check_abandoned
from knnframe.models.knn.default_engine import DefaultEngine
from knnframe.models.knn.default_vote import PointOutcomes, Predicted, VoteTally, in_row_order
from knnframe.models.knn.engine import VoteRule
from knnframe.models.knn.kernels import KERNELS, needs_bandwidth
from knnframe.models.knn.knn_spec import KnnSpec, sharing_a_search
from knnframe.models.knn.neighborhoods import Space
from knnframe.models.outcome import Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.predictors import numeric_matrix
from knnframe.models.spec import Spec, check_rows
from knnframe.search.distance import minkowski
from knnframe.search.index import NeighborIndex
from knnframe.search.left_out import OwnScales, OwnScaleSearch, points_of_rows, without_own_row
from knnframe.search.neighbors import Neighbors


def is_one_search(candidates: Sequence[Spec], rescales: bool) -> bool:
    """Whether `predict_left_out` serves these specs. `rescales`: a column is centred or scaled."""
    return all(
        isinstance(spec, KnnSpec)
        and spec.traits.leaves_rows_out
        and not (rescales and spec.distance == "cosine")
        for spec in candidates
    )


def predict_left_out(
    candidates: Sequence[Spec],
    predictors: pl.DataFrame,
    outcome: Outcome,
    centred: Sequence[bool] = (),
    scaled: Sequence[bool] = (),
    by_fold: Callable[[int], Predictions] | None = None,
    with_spread: bool = False,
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
        with_spread: Whether a regression's predictions need their `spread`.

    Yields:
        Positions in `candidates`, and their predictions for all the rows, in order.
    """
    specs = cast(Sequence[KnnSpec], candidates)
    check_rows(max(specs, key=lambda spec: spec.rule.neighbors), predictors.height - 1)
    by_fold, widths = by_fold and cache(by_fold), list(map(width_of, predictors.dtypes))
    flags = [np.repeat(flag or [False] * len(widths), widths) for flag in (centred, scaled)]
    for positions in sharing_a_search(specs, outcome):
        spec, rules = specs[positions[0]], [specs[at].rule for at in positions]
        for run, parts in _predictions(spec, rules, predictors, outcome, flags, with_spread):
            is_left = np.ones(predictors.height, dtype=bool)
            for rows, _ in parts:
                is_left[rows] = False
            block = np.array(positions[run])
            for row in np.flatnonzero(is_left).tolist():
                check_abandoned()
                assert by_fold, "only scaling and kriging leave rows to a fit of their own"
                parts.append((np.array([row]), by_fold(row).of_candidates(block)))
            yield positions[run], in_row_order(parts)


def _predictions(
    spec: KnnSpec,
    rules: list[VoteRule],
    predictors: pl.DataFrame,
    outcome: Outcome,
    flags: list[Bools],
    with_spread: bool,
) -> Iterator[tuple[slice, list[Predicted]]]:
    """Blocks of rules, with their predictions for the rows that one search settles."""
    k, past_ties = max(rule.neighbors for rule in rules), needs_bandwidth(*rules)
    engine = spec.train(predictors, outcome).engine
    assert isinstance(engine, DefaultEngine)
    search: Callable[..., list[Any]]
    scales, units = None, np.empty(0)
    if any(rule.kernel not in KERNELS for rule in rules):
        scales, units = _with_own_units(OwnScales.of(numeric_matrix(predictors), *flags))
    elif np.any(flags):
        scales = OwnScales.of(numeric_matrix(predictors), *flags)
    if scales is None:
        index = engine.finder.index
        search = partial(_search_others, index, engine.rows)
    elif scales.is_usable.any():
        own_scale = OwnScaleSearch(scales, engine.power, engine.finder.labels)
        index, search = own_scale.index, own_scale.search
    else:
        return iter([(slice(None), [])])

    groups = index.duplicates
    points = engine.rows if groups is None else engine.rows[groups.first_rows]
    outcomes = PointOutcomes if groups is None or outcome.levels else _OthersOutcomes
    space = Space(points, engine.rows, units.__getitem__)
    tally = VoteTally(space, outcomes(outcome, groups), with_spread)
    return tally.predict(partial(search, k, past_ties=past_ties), rules, predictors.height)


def _with_own_units(scales: OwnScales) -> tuple[OwnScales, Floats]:
    """For each row, the `Space.units` of a fit without it; and the rows for which they hold."""
    count, varies = len(scales.rows), (scales.rows != scales.rows[0]).any(axis=0)
    every = OwnScales.of(scales.rows, varies, varies)
    sizes = minkowski(every.sds * varies / scales.sds, 2) * np.sqrt(2 - 2 / (count - 1))
    usable = replace(scales, is_usable=scales.is_usable & every.is_usable & (sizes > 0))
    return usable, scales.sds * sizes[:, None]


def _search_others(
    index: NeighborIndex, rows: Array, k: int, use: Callable[[Neighbors], Any], *, past_ties: bool
) -> list[Any]:
    """A row is its own nearest neighbour, so its k nearest others are among its k + 1 nearest."""
    own_points = points_of_rows(index)
    return index.search(
        rows, k + 1, lambda found: use(without_own_row(found, own_points)), past_ties=past_ties
    )


@dataclass(frozen=True, eq=False)
class _OthersOutcomes(PointOutcomes):
    """In a regression, a row's own point votes with the outcomes of its other rows."""

    def values(self, found: Neighbors) -> Array:
        return self._at_own_point(found, "mean", super().values(found))

    def variances(self, found: Neighbors) -> Floats:
        return self._at_own_point(found, "variance", super().variances(found))

    def _at_own_point(self, found: Neighbors, moment: str, usual: Floats | float) -> Floats:
        rows, others = found.queries[found.owners], self._others
        return np.where(found.points == others["point"][rows], others[moment][rows], usual)

    @cached_property
    def _others(self) -> dict[str, Array]:
        """For each row, its point, and the mean and variance of that point's other rows."""

        def mean_of_others(value: pl.Expr) -> pl.Expr:
            # Taking a row's value off its point's total would leave a trace of it in the rounding.
            before = value.shift(1, fill_value=0).cum_sum()
            after = value.shift(-1, fill_value=0).cum_sum(reverse=True)
            return ((before + after) / (pl.len() - 1).clip(1)).over("point")

        assert self.groups is not None
        y, deviation = pl.col("y"), pl.col("y") - pl.col("y").mean()
        variance = mean_of_others(deviation**2) - mean_of_others(deviation) ** 2
        rows = pl.DataFrame({"y": self.outcome.values, "point": self.groups.group_of_rows()})
        moments = rows.select("point", mean=mean_of_others(y), variance=variance.clip(0))
        return {series.name: series.to_numpy() for series in moments}
