"""Each query's matches among the rows of its own group: the k nearest, those in a radius, or both.

Cosine and great-circle distances rise with the Euclidean distance between unit vectors, so one
index serves them all. Small groups would not repay an index each, so they are measured in bulk.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from knnframe.core.arrays import CACHED_NUMBERS, Array, Floats, Ints, blocks, ranges, run_starts
from knnframe.core.limits import JOINED_CELLS
from knnframe.core.threads import map_threads
from knnframe.search.cosine import LIFT, cosine_distances, unit_rows
from knnframe.search.distance import TIE_TOLERANCE, pair_distances
from knnframe.search.index import PAIRS_TO_REPAY_THREADS, NeighborIndex
from knnframe.search.neighbors import Neighbors

Distance: TypeAlias = Literal["minkowski", "cosine", "haversine"]

NO_GROUP = 0  # a row or a query in this group matches nothing
_EARTH_RADIUS_KM = 6371.0088
_PAIRS_TO_REPAY_AN_INDEX = 20_000  # in few columns; timed by the benchmark group `join`
_FIRST_ASKED = 16  # rows, for a radius; a query that needs more asks for four times as many
_MOST_SAMPLED_PAIRS = 1_000_000


class Matches(NamedTuple):
    """Rows and their distances, query after query, nearest first. A query may have none."""

    queries: Ints
    counts: Ints
    rows: Ints
    distances: Floats


class Matcher:
    """Finite rows in numbered groups, ready to be matched. Among tied rows, the earlier wins."""

    def __init__(
        self,
        rows: Array,
        groups: Ints,
        distance: Distance,
        power: float,
        k: int | None,
        radius: float | None,
    ) -> None:
        self.distance, self.power, self.k = distance, power, min(k or len(rows), len(rows))
        self.reach = math.inf if radius is None else radius * (1 + TIE_TOLERANCE)
        self.points = self._embedded(rows, lift=0.0)
        self.members, self.sizes = groups.argsort(kind="stable"), np.bincount(groups, minlength=1)
        self.starts = run_starts(self.sizes)
        self.sizes[NO_GROUP] = 0
        self._indexes: dict[int, NeighborIndex] = {}

    def match(self, queries: Array, groups: Ints, own: Ints | None, width: int) -> Matches:
        """Every query's matches, which never include its `own` row.

        Too many are refused as early as can be, given that each will take `width` cells.
        """
        groups = np.where(groups < len(self.sizes), groups, NO_GROUP)
        call = _MatchCall(self, self._embedded(queries, LIFT), groups, own, width)
        call.check_size(call.fewest_matches())
        parts = call.run()
        counts = np.zeros(len(queries), np.intp)
        for part in parts:
            counts[part.queries] = part.counts
        starts, total = run_starts(counts), int(counts.sum())
        call.check_size(total)
        rows, distances = np.empty(total, np.intp), np.empty(total)

        def place(part: Matches) -> None:
            entries = ranges(starts[part.queries], part.counts)
            rows[entries], distances[entries] = part.rows, part.distances

        map_threads(place, parts)
        return Matches(np.arange(len(queries)), counts, rows, distances)

    def index(self, group: int) -> tuple[Ints, NeighborIndex]:
        """A group's rows, and their index, which is kept for later queries."""
        members = self.members[self.starts[group] :][: self.sizes[group]]
        if group not in self._indexes:
            points = self.points if len(members) == len(self.points) else self.points[members]
            self._indexes[group] = NeighborIndex(points, self.power)
        return members, self._indexes[group]

    def converted(self, lengths: Floats) -> Floats:
        """The distances that these lengths between points stand for."""
        if self.distance == "haversine":
            return 2 * _EARTH_RADIUS_KM * np.arcsin(np.minimum(lengths / 2, 1))
        return cosine_distances(lengths) if self.distance == "cosine" else lengths

    def _embedded(self, rows: Array, lift: float) -> Array:
        if self.distance == "haversine":
            return _on_the_globe(rows)
        return unit_rows(rows, lift) if self.distance == "cosine" else rows


@dataclass(frozen=True, eq=False)
class _MatchCall:
    """The work of one `Matcher.match`."""

    matcher: Matcher
    queries: Array
    groups: Ints
    own: Ints | None
    width: int
    _found: list[int] = field(default_factory=lambda: [0])  # threads may undercount this total

    def check_size(self, matches: int) -> None:
        """Refuse a result that will have at least this many matches, if they are too many."""
        remedy = "Lower `within` or `neighbors`, or select fewer columns before the join."
        JOINED_CELLS.check(matches * self.width, "At the least, this join", remedy)

    def fewest_matches(self) -> int:
        """The number of matches; or, with a radius, a lower confidence limit from random pairs."""
        matcher = self.matcher
        sizes = matcher.sizes[self.groups]
        if matcher.reach == math.inf:
            return int(np.clip(sizes - (self.own is not None), 0, matcher.k).sum())
        weights = np.where(sizes <= matcher.k, sizes, 0)  # a cap of k could remove any match
        samples = min(int(weights.sum()) // 10_000, _MOST_SAMPLED_PAIRS)
        if not samples:
            return 0
        generator = np.random.default_rng(0)
        query = generator.choice(np.flatnonzero(weights), samples)
        row = matcher.members[matcher.starts[self.groups[query]] + generator.integers(sizes[query])]
        lengths = pair_distances(matcher.points, row, self.queries, query, matcher.power)
        hits = weights[query] * (matcher.converted(lengths) <= matcher.reach) / samples
        if self.own is not None:
            hits[row == self.own[query]] = 0
        return int(np.count_nonzero(weights) * (hits.sum() - 5 * np.linalg.norm(hits)))

    def run(self) -> list[Matches]:
        """The matches, in parts that are in no order."""
        sizes = self.matcher.sizes
        asking = np.bincount(self.groups, minlength=len(sizes))
        by_group, starts = self.groups.argsort(kind="stable"), run_starts(asking)
        pairs = sizes * asking
        is_small = pairs * (1 + self.queries.shape[1] / 16) < _PAIRS_TO_REPAY_AN_INDEX

        tasks = []
        for size in np.unique(sizes[is_small & (pairs > 0)]):
            groups = np.flatnonzero(is_small & (sizes == size))
            positions = by_group[ranges(starts[groups], asking[groups])]
            tasks += [positions[block] for block in blocks(len(positions), CACHED_NUMBERS // size)]
        parts = map_threads(self._measured, tasks)

        def searched(group: int) -> list[Matches]:
            return self._searched(group, by_group[starts[group] :][: asking[group]])

        # A large group's search has threads of its own.
        is_large = pairs >= PAIRS_TO_REPAY_THREADS
        by_index = map_threads(searched, np.flatnonzero(~is_small & ~is_large).tolist())
        by_index += map(searched, np.flatnonzero(is_large).tolist())
        return parts + [part for of_group in by_index for part in of_group]

    def _measured(self, positions: Ints) -> Matches:
        """Measure all the rows of each query's group. Those groups are of one size."""
        matcher, groups = self.matcher, self.groups[positions]
        size = matcher.sizes[groups[0]]
        rows = matcher.members[matcher.starts[groups][:, None] + np.arange(size)].ravel()
        query = positions.repeat(size)
        lengths = pair_distances(matcher.points, rows, self.queries, query, matcher.power)
        order = lengths.reshape(-1, size).argsort(axis=1)
        order += np.arange(0, len(rows), size)[:, None]
        order, counts = order.ravel(), np.full(len(positions), size)
        found = Neighbors(positions, counts, rows[order], lengths[order], None)
        return self._chosen(found.within(self._most(size)))

    def _searched(self, group: int, positions: Ints) -> list[Matches]:
        """Ask a group's index for more and more rows, until each query's last is out of reach."""
        matcher, parts = self.matcher, []
        members, index = matcher.index(group)
        most = self._most(len(members))
        asked = most if matcher.reach == math.inf else min(most, _FIRST_ASKED)

        def settle(found: Neighbors) -> Ints:
            found, unsettled = replace(found, queries=positions[found.queries]), positions[:0]
            if asked < most:
                last = found.distances[found.starts + found.counts - 1]
                may_have_more = matcher.converted(last) <= matcher.reach
                found, unsettled = found.of_queries(~may_have_more), found.queries[may_have_more]
            found = index.as_rows(found, most_copies=asked)
            parts.append(self._chosen(replace(found, points=members[found.points])))
            return unsettled

        while len(positions):
            queries = self.queries.take(positions, axis=0)
            positions = np.concatenate(index.search(queries, asked, settle))
            asked = min(4 * asked, most)
        return parts

    def _most(self, size: int) -> int:
        """How many of a group's nearest rows are sure to hold a query's matches."""
        return min(self.matcher.k + (self.own is not None), size)

    def _chosen(self, found: Neighbors) -> Matches:
        """Of the nearest rows and their ties, the first k that are in reach and not the query."""
        found = replace(found, distances=self.matcher.converted(found.distances))
        owners = found.owners
        ties = found.starts[owners] + found.rows_nearer  # one number for each run of tied entries
        order = (ties << 32 | found.points).argsort(kind="stable")
        rows, distances = found.points[order], found.distances[order]
        is_match = distances <= self.matcher.reach
        if self.own is not None:
            is_match &= rows != self.own[found.queries][owners]
        available = np.bincount(owners[is_match], minlength=len(found.counts))
        counts = np.minimum(available, self.matcher.k)
        kept = np.flatnonzero(is_match)[ranges(run_starts(available), counts)]
        self._found[0] += len(kept)
        self.check_size(self._found[0])
        return Matches(found.queries, counts, rows[kept], distances[kept])


def _on_the_globe(places: Array) -> Floats:
    """Unit vectors for latitudes and longitudes. Each place has one, even a pole or 180 degrees."""
    vectors = np.empty((len(places), 3))

    def fill(block: slice) -> None:
        latitude, longitude = places[block].T.astype(np.float64)
        east = np.radians(longitude - 360 * np.ceil(longitude / 360 - 0.5))
        from_axis = np.sin(np.radians(90 - np.abs(latitude)))
        vectors[block, 0], vectors[block, 1] = from_axis * np.cos(east), from_axis * np.sin(east)
        vectors[block, 2] = np.sin(np.radians(latitude))

    map_threads(fill, blocks(len(places), CACHED_NUMBERS // 2))
    return vectors
