"""Draws with unequal weights, by the methods that give R's items."""

import numpy as np

from knnframe.core.arrays import Floats, Ints
from knnframe.rcompat.stream import Stream

# R changes to the alias method when more items than this have a probability above 0.1 / n.
_MOST_ITEMS_SEARCHED = 200
_MOST_PLACES_FOR_A_LOOP = 512


def weighted_draw(stream: Stream, weights: Floats, size: int, replace: bool) -> Ints:
    """The positions of `size` items, each drawn in proportion to its weight."""
    probs = weights / np.cumsum(weights)[-1]
    if replace and np.count_nonzero(len(probs) * probs > 0.1) > _MOST_ITEMS_SEARCHED:
        return _by_alias(probs, *stream.indices_and_uniforms(len(probs), size))
    order = _heaviest_first(probs)[: np.count_nonzero(probs)]
    probs, uniforms = probs[order], stream.uniforms(size)
    if replace:
        return order[np.cumsum(probs[:-1]).searchsorted(uniforms)]
    if probs[0] == probs[-1]:
        return order[_among_equals(probs, uniforms)]
    drawn, mass = np.empty(size, np.int64), 1.0
    for step, uniform in enumerate(uniforms):
        place = np.cumsum(probs[:-1]).searchsorted(mass * uniform)
        drawn[step], mass = order[place], mass - probs[place]
        order, probs = np.delete(order, place), np.delete(probs, place)
    return drawn


def _among_equals(probs: Floats, uniforms: Floats) -> Ints:
    """Draws without replacement in bulk: whichever item goes, the same running totals remain."""
    steps = np.arange(len(uniforms))
    masses = np.subtract.accumulate(np.append(1.0, probs))[steps]
    places = np.cumsum(probs).searchsorted(masses * uniforms)
    return _original_places(np.minimum(places, len(probs) - 1 - steps))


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


def _heaviest_first(probs: Floats) -> Ints:
    """Positions by falling probability. Equal ones come as a heap sort leaves them."""
    if (probs == probs[0]).all():
        return np.roll(np.arange(len(probs)), -1)
    if len(np.unique(probs)) == len(probs):
        return np.argsort(-probs)
    prob, heap = probs.tolist(), list(range(len(probs)))

    def sink(parent: int, end: int) -> None:
        while (child := 2 * parent + 1) < end:
            if child + 1 < end and prob[heap[child + 1]] < prob[heap[child]]:
                child += 1
            if prob[heap[parent]] <= prob[heap[child]]:
                return
            heap[parent], heap[child] = heap[child], heap[parent]
            parent = child

    for parent in reversed(range(len(heap) // 2)):
        sink(parent, len(heap))
    for end in reversed(range(1, len(heap))):
        heap[0], heap[end] = heap[end], heap[0]
        sink(0, end)
    return np.array(heap)


def _by_alias(probs: Floats, cells: Ints, uniforms: Floats) -> Ints:
    """Walker's method: n equal cells, each shared by its own item and one that tops it up."""
    n = len(probs)
    scaled = probs * n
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
