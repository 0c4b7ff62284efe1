"""Draws with unequal weights, by the methods that give R's items."""

import numpy as np

from knnframe.core.arrays import Floats, Ints
from knnframe.rcompat.stream import Stream

# R changes to the alias method when more items than this have a fair chance.
_MOST_ITEMS_SEARCHED = 200
_MOST_PLACES_FOR_A_LOOP = 512


def weighted_draw(stream: Stream, weights: Floats, size: int, replace: bool) -> Ints:
    """The positions of `size` items, each drawn in proportion to its weight."""
    shares = weights / np.cumsum(weights)[-1]
    if replace and np.count_nonzero(len(shares) * shares > 0.1) > _MOST_ITEMS_SEARCHED:
        return _by_alias(shares, *stream.indices_and_uniforms(len(shares), size))
    order = _heaviest_first(shares)[: np.count_nonzero(shares)]
    shares, uniforms = shares[order], stream.uniforms(size)
    if replace:
        return order[np.cumsum(shares[:-1]).searchsorted(uniforms)]
    if shares[0] == shares[-1]:
        return order[_among_equals(shares, uniforms)]
    drawn, mass = np.empty(size, np.int64), 1.0
    for step, uniform in enumerate(uniforms):
        place = np.cumsum(shares[:-1]).searchsorted(mass * uniform)
        drawn[step], mass = order[place], mass - shares[place]
        order, shares = np.delete(order, place), np.delete(shares, place)
    return drawn


def _among_equals(shares: Floats, uniforms: Floats) -> Ints:
    """Draws without replacement in bulk: whichever item goes, the same running totals remain."""
    steps = np.arange(len(uniforms))
    masses = np.subtract.accumulate(np.append(1.0, shares))[steps]
    places = np.cumsum(shares).searchsorted(masses * uniforms)
    return _original_places(np.minimum(places, len(shares) - 1 - steps))


def _original_places(places: Ints) -> Ints:
    """Where each item stood at first, given its place among those left when it was taken."""
    if len(places) <= _MOST_PLACES_FOR_A_LOOP:
        places = places.copy()
        for step in reversed(range(len(places) - 1)):
            places[step + 1 :] += places[step + 1 :] >= places[step]
        return places
    early, late = map(_original_places, np.array_split(places, 2))
    left_before_each = np.sort(early) - np.arange(len(early))
    return np.concatenate([early, late + left_before_each.searchsorted(late, "right")])


def _heaviest_first(shares: Floats) -> Ints:
    """Positions by falling share. Equal shares come in the order that a heap sort leaves them."""
    if (shares == shares[0]).all():
        return np.roll(np.arange(len(shares)), -1)
    if len(np.unique(shares)) == len(shares):
        return np.argsort(-shares)
    share, heap = shares.tolist(), list(range(len(shares)))

    def sink(parent: int, end: int) -> None:
        while (child := 2 * parent + 1) < end:
            if child + 1 < end and share[heap[child + 1]] < share[heap[child]]:
                child += 1
            if share[heap[parent]] <= share[heap[child]]:
                return
            heap[parent], heap[child] = heap[child], heap[parent]
            parent = child

    for parent in reversed(range(len(heap) // 2)):
        sink(parent, len(heap))
    for end in reversed(range(1, len(heap))):
        heap[0], heap[end] = heap[end], heap[0]
        sink(0, end)
    return np.array(heap)


def _by_alias(shares: Floats, cells: Ints, uniforms: Floats) -> Ints:
    """Walker's method: n equal cells, each shared by its own item and one that tops it up."""
    n = len(shares)
    scaled = shares * n
    light, heavy = np.flatnonzero(scaled < 1), np.flatnonzero(scaled >= 1)
    # The light items come first. A donor that turns light thereby joins the end of their queue.
    queue = [*light.tolist(), *heavy[::-1].tolist()]
    filled, alias, donor = scaled.tolist(), np.arange(n), len(light)
    for place, item in enumerate(queue):
        if not place < donor < n:
            break
        alias[item] = queue[donor]
        filled[queue[donor]] += filled[item] - 1
        donor += filled[queue[donor]] < 1
    return np.where(uniforms < np.array(filled)[cells], cells, alias[cells])
