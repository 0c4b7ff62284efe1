"""R's whole-number draws from 32-bit words, in bulk.

R draws one number at a time by rejection sampling, which drops proposals that are too large. No
batch here makes more proposals than there are numbers still to draw, so the stream ends as R's.
"""

from collections import deque
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from knnframe.core.arrays import Array, Ints

Words: TypeAlias = Callable[[int], Array]

# To draw up to half of more items than this, R draws with replacement and skips the repeats.
_HUGE = 10**7


def with_replacement(words: Words, m: int, size: int) -> Ints:
    """`size` numbers below `m`."""
    drawn = np.empty(size, np.int64)
    done = 0
    while done < size:
        proposals = _proposals(words, m, size - done)
        accepted = proposals[proposals < m]
        drawn[done : done + len(accepted)] = accepted
        done += len(accepted)
    return drawn


def without_replacement(words: Words, n: int, size: int) -> Ints:
    """`size` different numbers below `n`.

    A Fisher-Yates shuffle: each step takes the item from a random slot, and moves the last
    slot's item into its place.
    """
    if n > _HUGE and size <= n / 2:
        return _skipping_repeats(words, n, size)
    return _items_taken(_slots(words, n, size), n)


def each_with_a_word(words: Words, m: int, size: int) -> tuple[Ints, Ints]:
    """`size` numbers below `m`, with replacement, and the word that follows each."""
    bits, width = _bits_and_words(m)
    numbers: list[int] = []
    followers: list[int] = []
    unread: deque[int] = deque()
    while len(numbers) < size:
        if len(unread) <= width:
            unread.extend(words((size - len(numbers)) * (width + 1) - len(unread)).tolist())
        proposal = 0
        for _ in range(width):
            proposal = (proposal << 16 | unread.popleft() >> 16) % (1 << bits)
        if proposal < m:
            numbers.append(proposal)
            followers.append(unread.popleft())
    return np.array(numbers, np.int64), np.array(followers, np.int64)


def _bits_and_words(m: int) -> tuple[int, int]:
    """How many bits a proposal for a number below `m` has, and how many words it costs."""
    bits = (m - 1).bit_length()
    return bits, bits // 16 + 1


def _proposals(words: Words, m: int, count: int) -> Ints:
    """Numbers below the first power of two that reaches `m`, from the top halves of words."""
    bits, width = _bits_and_words(m)
    halves = words(count * width).view(np.int64) >> 16
    joined: Array = halves[::width]
    for place in range(1, width):
        joined = joined << 16 | halves[place::width]
    return joined & ((1 << bits) - 1)


def _skipping_repeats(words: Words, n: int, size: int) -> Ints:
    drawn: Ints = np.empty(0, np.int64)
    while len(drawn) < size:
        drawn = np.concatenate([drawn, with_replacement(words, n, size - len(drawn))])
        drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
    return drawn


def _slots(words: Words, n: int, size: int) -> Ints:
    """The slot of each step: a number below n, then one below n - 1, and so on."""
    slots = np.empty(size, np.int64)
    done = 0
    while done < size:
        left = n - done
        power = 1 << (left - 1).bit_length()
        # A batch keeps to one power of two, and is short so that few proposals are in doubt.
        batch = min(size - done, left - power // 2, max(64, power // 16))
        accepted = _below_falling_limit(_proposals(words, left, batch), left)
        slots[done : done + len(accepted)] = accepted
        done += len(accepted)
    return slots


def _below_falling_limit(proposals: Ints, limit: int) -> Ints:
    """The proposals that are below the limit, when each of those lowers it by one."""
    headroom = limit - proposals
    accepted = headroom > 0
    while True:
        revised = headroom > np.cumsum(accepted) - accepted
        if np.array_equal(revised, accepted):
            return proposals[accepted]
        accepted = revised


def _items_taken(slots: Ints, n: int) -> Ints:
    """The item that each step finds in its slot, without a slow loop over the steps."""
    shift = len(slots).bit_length()
    pairs = np.sort(slots << shift | np.arange(len(slots)))
    slot, step = pairs >> shift, pairs & (2**shift - 1)
    has_successor = np.zeros(len(slots), bool)
    has_successor[:-1] = slot[1:] == slot[:-1]

    # Step t moves the item in slot n - 1 - t, which the last step to use that slot put there.
    # Follow those links back to the step that moved an untouched item.
    origin = np.arange(len(slots))
    last_use = np.flatnonzero(~has_successor & (slot >= n - len(slots)))
    linked = n - 1 - slot[last_use]
    origin[linked] = step[last_use]
    while len(linked):
        nearer = origin[linked]
        origin[linked] = farther = origin[nearer]
        linked = linked[farther != nearer]

    # A slot holds its own item at first, and afterwards what its previous step moved in.
    items = slots.copy()
    earlier = np.flatnonzero(has_successor)
    items[step[earlier + 1]] = n - 1 - origin[step[earlier]]
    return items
