"""Each query's matches among the rows of its own group: the k nearest, those in a radius, or both.

Cosine and great-circle distances rise with the Euclidean distance between unit vectors, so one
index serves them all. Small groups would not repay an index each, so they are searched in bulk.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from knnframe.core.arrays import (
    CACHED_NUMBERS,
    Array,
    Floats,
    Ints,
    blocks,
    ranges,
    run_numbers,
    run_starts,
)
from knnframe.core.caching import cached_property
from knnframe.core.limits import JOINED_CELLS
from knnframe.core.threads import get_threads, map_threads
from knnframe.search.cosine import LIFT, cosine_distances, unit_rows
from knnframe.search.distance import TIE_TOLERANCE, pair_distances
from knnframe.search.index import NeighborIndex
from knnframe.search.neighbors import Neighbors, in_order
from knnframe.search.shortlist.brute_force import GroupScan
from knnframe.search.shortlist.passing_pairs import MOST_QUERIES
from knnframe.search.shortlist.protocol import MOST_SHORTLISTED, TooCoarseToRank
from knnframe.search.shortlist.sketch import Sketch

Distance: TypeAlias = Literal["minkowski", "cosine", "haversine"]
_Search: TypeAlias = Callable[[Ints, int, Callable[[Neighbors], Ints]], list[Ints]]

NO_GROUP = 0  # a row or a query in this group matches nothing
_EARTH_RADIUS_KM = 6371.0088
# Larger groups repay an index. These are for few columns, and timed by the benchmark group `join`.
_MOST_SCANNED_PAIRS, _MOST_MEASURED_PAIRS = 300_000, 20_000
_FIRST_ASKED = 16  # rows, for a radius; a query that needs more asks for four times as many
_PAIRS_PER_SAMPLE, _MOST_SAMPLED_PAIRS = 10_000, 1_000_000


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
        self.members, self.sizes = groups.argsort(kind="stable"), np.bincount(groups, minlength=1)
        is_in_order = bool((groups[:-1] <= groups[1:]).all())
        by_group = rows if is_in_order else rows.take(self.members, axis=0)  # as `points` are
        self.points = self._embedded(by_group, lift=0.0)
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
        own = slice(self.starts[group], self.starts[group] + self.sizes[group])
        if group not in self._indexes:
            self._indexes[group] = NeighborIndex(self.points[own], self.power)
        return self.members[own], self._indexes[group]

    @cached_property
    def sketch(self) -> Sketch:
        """In float64, as a group may be tiny beside its distance from the others."""
        return Sketch(self.points, np.float64)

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
        most = int(np.clip(sizes - (self.own is not None), 0, matcher.k).sum())
        if matcher.reach == math.inf:
            return most
        if most * self.width <= JOINED_CELLS.most:
            return 0
        # A sampled query draws one in k of its rows. A hit then stands for its share of them all,
        # and further hits for nothing, as the query has at most k matches.
        draws, asking = -(-sizes // matcher.k), np.flatnonzero(sizes)
        pairs = min(sizes.sum() / _PAIRS_PER_SAMPLE, _MOST_SAMPLED_PAIRS)
        samples = math.ceil(pairs / draws[asking].mean())
        generator = np.random.default_rng(0)
        sampled = generator.choice(asking, samples)
        query = sampled.repeat(draws[sampled])
        places = matcher.starts[self.groups[query]] + generator.integers(sizes[query])
        lengths = pair_distances(matcher.points, places, self.queries, query, matcher.power)
        is_hit = matcher.converted(lengths) <= matcher.reach
        if self.own is not None:
            is_hit &= matcher.members[places] != self.own[query]
        has_hit = np.logical_or.reduceat(is_hit, run_starts(draws[sampled]))
        hits = has_hit * sizes[sampled] / draws[sampled] / samples
        return int(len(asking) * (hits.sum() - 5 * np.linalg.norm(hits)))

    def run(self) -> list[Matches]:
        """The matches, in parts that are in no order."""
        sizes = self.matcher.sizes
        asking = np.bincount(self.groups, minlength=len(sizes))
        by_group, starts = self.groups.argsort(kind="stable"), run_starts(asking)
        pairs, cost = sizes * asking, 1 + self.queries.shape[1] // 16
        most_in_bulk = _MOST_SCANNED_PAIRS if self.matcher.power == 2 else _MOST_MEASURED_PAIRS
        is_small = (pairs > 0) & (pairs * cost < most_in_bulk)

        batches = []
        for size in np.unique(sizes[is_small]):
            groups = np.flatnonzero(is_small & (sizes == size))
            positions = by_group[ranges(starts[groups], asking[groups])]
            most = min(MOST_QUERIES, MOST_SHORTLISTED // (size * cost))
            batches += [positions[block] for block in blocks(len(positions), most)]
        parts = map_threads(partial(self._matches, self._in_bulk), batches)

        def searched(group: int) -> list[Matches]:
            return self._matches(self._by_index, by_group[starts[group] :][: asking[group]])

        # A group with much of the work would leave threads idle, so its search has its own.
        is_large = pairs > pairs.sum() / (8 * get_threads())
        parts += map_threads(searched, np.flatnonzero(~is_small & ~is_large & (pairs > 0)).tolist())
        parts += map(searched, np.flatnonzero(~is_small & is_large).tolist())
        return list(chain.from_iterable(parts))

    def _matches(self, search: _Search, positions: Ints) -> list[Matches]:
        """Ask for more and more rows, until each query's last is out of reach.

        The groups of these queries are of one size.
        """
        matcher, parts = self.matcher, []
        most = min(matcher.k + (self.own is not None), matcher.sizes[self.groups[positions[0]]])
        asked = most if matcher.reach == math.inf else min(most, _FIRST_ASKED)

        def settle(found: Neighbors) -> Ints:
            unsettled = positions[:0]
            if asked < most:
                last = found.distances[found.starts + found.counts - 1]
                may_have_more = matcher.converted(last) <= matcher.reach
                found, unsettled = found.of_queries(~may_have_more), found.queries[may_have_more]
            parts.append(self._chosen(found))
            return unsettled

        while len(positions):
            positions = np.concatenate(search(positions, int(asked), settle))
            asked = min(4 * asked, most)
        return parts

    def _by_index(self, positions: Ints, k: int, use: Callable[[Neighbors], Ints]) -> list[Ints]:
        """Search the one group of these queries."""
        members, index = self.matcher.index(int(self.groups[positions[0]]))

        def use_rows(batch: Neighbors) -> Ints:
            found = index.as_rows(batch, most_copies=k)
            return use(
                replace(found, queries=positions[found.queries], points=members[found.points])
            )

        return index.search(self.queries.take(positions, axis=0), k, use_rows)

    def _in_bulk(self, positions: Ints, k: int, use: Callable[[Neighbors], Ints]) -> list[Ints]:
        """Search several groups at once."""
        matcher, queries = self.matcher, self.queries.take(positions, axis=0)
        groups, shortlist = self.groups[positions], None
        starts, size = matcher.starts[groups], int(matcher.sizes[groups[0]])
        if matcher.power == 2 and size > 4 * k:
            with suppress(TooCoarseToRank):
                shortlist = GroupScan(matcher.sketch, starts, size).shortlist(queries, k)
        counts = shortlist.counts if shortlist else np.full(len(queries), size)
        owners = run_numbers(counts)
        places = starts[owners] + shortlist.points if shortlist else ranges(starts, counts)
        lengths = pair_distances(matcher.points, places, queries, owners, matcher.power)
        if not shortlist:  # whole groups, which sort fastest as the rows of a matrix
            order = (lengths.reshape(-1, size).argsort() + run_starts(counts)[:, None]).ravel()
            places, lengths = places[order], lengths[order]
        rows, lengths = in_order(counts, owners, matcher.members[places], lengths)
        return [use(Neighbors(positions, counts, rows, lengths, None).within(k))]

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
