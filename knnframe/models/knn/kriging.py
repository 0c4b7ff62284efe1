"""Ordinary kriging from each query's neighbours: their best linear unbiased weights.

The covariance of two rows is exp(-distance / 4), in units of the root mean squared distance between
training rows, and a row's variance is 1 + nugget / 4. Neighbours come nearest first, so the
Cholesky factor for the largest K holds that for every smaller one.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from knnframe.core.arrays import Bools, Floats, Ints, blocks, ranges, run_starts
from knnframe.core.threads import check_abandoned, single_threaded_blas
from knnframe.models.knn.engine import VoteRule
from knnframe.models.knn.neighborhoods import Neighborhoods
from knnframe.search.distance import minkowski

MOST_SITES = 200

_RANGE = 4
_LEAST_NOISE = 1e-6  # keeps the system solvable when two rows differ only by rounding
_NUMBERS_AT_ONCE = 500_000


class Kriging:
    """The kernel. A site is a place with one or more voters, which share its weight equally."""

    needs_bandwidth: ClassVar[bool] = False

    def weights(self, near: Neighborhoods, rules: Sequence[VoteRule]) -> Floats:
        """(rules, entries), from one factorisation for each query and nugget."""
        ks, nuggets = np.array([(rule.neighbors, rule.nugget) for rule in rules]).T
        found, (entries, sizes) = near.found, _sites(near, int(ks.max()))
        starts = run_starts(sizes)
        copies = np.ones(len(entries)) if found.copies is None else found.copies[entries]
        rows = np.add.reduceat(copies, starts)
        shares, firsts = copies / np.repeat(rows, sizes), entries[starts]
        counts, by_site = np.bincount(found.owners[firsts]), np.empty((len(rules), len(sizes)))
        for count in np.unique(counts).tolist():  # padding would make last bits depend on the batch
            alike = run_starts(counts)[counts == count, None] + np.arange(count)
            coordinates = int(sizes[alike].sum(axis=1).max()) * near.space.points.shape[1]
            each = count * (count + len(rules)) + coordinates
            for block in blocks(len(alike), _NUMBERS_AT_ONCE // each):
                check_abandoned()
                sites = alike[block]
                own = ranges(starts[sites].ravel(), sizes[sites].ravel())
                with single_threaded_blas():
                    between, to_query = _covariances(near, entries[own], shares[own], sizes[sites])
                    for nugget in np.unique(nuggets):
                        noise = np.maximum(nugget / _RANGE / rows[sites], _LEAST_NOISE)
                        between[:, range(count), range(count)] = 1 + noise
                        served = np.flatnonzero(nuggets == nugget)
                        voting = found.rows_nearer[firsts[sites], None] < ks[served]
                        by_site[served, sites[:, :, None]] = _solve(between, to_query, voting)
        weights = np.zeros((len(rules), len(found.points)))
        weights[:, entries] = np.repeat(by_site, sizes, axis=1) * shares
        return weights


def _sites(near: Neighborhoods, k: int) -> tuple[Ints, Ints]:
    """The voting entries, site after site, and each site's number of them.

    Copies are one site. So is a group of tied rows that would take a query past `MOST_SITES`.
    """
    found, voting = near.found, near.voters(k)
    query = found.owners[voting] * k
    group = query + found.rows_nearer[voting]
    is_tied = np.bincount(group)[group] > 1  # only these can be copies
    points, point = np.unique(found.points[voting[is_tied]], return_inverse=True)
    place = np.zeros(len(voting), np.intp)
    place[is_tied] = np.unique(near.space.points[points], axis=0, return_inverse=True)[1][point]
    group_of_site = np.unique(group * len(voting) + place) // len(voting)
    so_far = group_of_site.searchsorted(group, "right") - group_of_site.searchsorted(query)
    site = group * len(voting) + np.where(so_far > MOST_SITES, 0, place)
    return voting[site.argsort(kind="stable")], np.unique(site, return_counts=True)[1]


def _covariances(
    near: Neighborhoods, entries: Ints, shares: Floats, sizes: Ints
) -> tuple[Floats, Floats]:
    """Among some queries' sites, and from each to its query. `sizes` is (queries, sites).

    A site's distance from anything else is the root mean square of its rows' distances.
    """
    found, space, starts = near.found, near.space, run_starts(sizes.ravel())
    owners, points = found.owners[entries], space.points[found.points[entries]].astype(np.float64)
    units = _RANGE * space.units(found.queries[owners])
    # Offsets are from the nearest neighbour, so that a far query costs them no digits.
    offsets = (points - space.points[found.points[found.starts[owners]]]) / units
    centres = np.add.reduceat(offsets * shares[:, None], starts).reshape(*sizes.shape, -1)
    squares = np.add.reduceat(np.vecdot(offsets, offsets) * shares, starts).reshape(sizes.shape)
    between = squares[:, :, None] + squares[:, None] - 2 * (centres @ centres.mT)
    with np.errstate(over="ignore"):
        to_query = minkowski((points - space.queries[found.queries[owners]]) / units, 2)[starts]
    return np.exp(-np.sqrt(np.maximum(between, 0))), np.exp(-to_query).reshape(sizes.shape)


def _solve(between: Floats, to_query: Floats, voting: Bools) -> Floats:
    """(queries, sites, Ks): weights that add up to 1 over the `voting` sites, which come first."""
    factor, sites = np.linalg.cholesky(between), range(between.shape[1])
    solved = np.stack([to_query, np.ones_like(to_query)], axis=2)
    for site in sites:  # forward substitution; NumPy has no triangular solver for a stack
        solved[:, site] -= (factor[:, site, None, :site] @ solved[:, :site])[:, 0]
        solved[:, site] /= factor[:, site, site, None]
    target, ones = solved[:, :, :1] * voting, solved[:, :, 1:] * voting
    multiplier = (1 - (target * ones).sum(axis=1)) / (ones * ones).sum(axis=1)
    weights: Floats = target + multiplier[:, None] * ones
    for site in reversed(sites):
        weights[:, site] -= (factor[:, None, site + 1 :, site] @ weights[:, site + 1 :])[:, 0]
        weights[:, site] /= factor[:, site, site, None]
    return weights
