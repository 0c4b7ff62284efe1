"""R's random stream: the same numbers as R after `set.seed`, from NumPy's Mersenne Twister."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import accumulate
from statistics import NormalDist

import numpy as np

from knnframe.core.arrays import Array, Floats, Ints
from knnframe.core.caching import cached_property
from knnframe.core.checks import whole_number
from knnframe.core.hints import explains_calls
from knnframe.rcompat import draws

_SMALLEST_SEED = 1 - 2**31
_SMALLEST_UNIFORM = 0.5 / (2**32 - 1)


class Stream:
    """A source of random numbers that threads may share. Whole numbers start at 0.

    It starts from `entropy`, or else from the operating system's, until `seed` is called.
    """

    def __init__(self, entropy: tuple[int, ...] | None = None) -> None:
        self._entropy = entropy
        self._lock = threading.Lock()

    @cached_property
    def _twister(self) -> np.random.MT19937:
        # Made on first use, because most folds never draw.
        return np.random.MT19937(self._entropy)

    def seed(self, seed: int) -> None:
        """Start again, as R does after `set.seed(seed)`."""
        steps = accumulate(range(675), lambda x, _: (69069 * x + 1) % 2**32, initial=seed)
        key = np.array(list(steps)[52:], np.uint32)  # R keeps the last 624 of these steps
        with self._lock:
            self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}

    def fingerprint(self) -> int:
        """A number that stands for the present state, which is left as it is."""
        with self._lock:
            state = self._twister.state["state"]
        return zlib.crc32(state["key"].astype("<u4").tobytes()) << 10 | int(state["pos"])

    def index(self, m: int) -> int:
        """One number below `m`."""
        return int(self.indices(m, 1)[0])

    def indices(self, m: int, size: int) -> Ints:
        """`size` numbers below `m`, with replacement."""
        with self._lock:
            return draws.with_replacement(self._twister.random_raw, int(m), int(size))

    def draw(self, n: int, size: int) -> Ints:
        """`size` different numbers below `n`, in the order drawn."""
        with self._lock:
            return draws.without_replacement(self._twister.random_raw, int(n), int(size))

    def uniforms(self, n: int) -> Floats:
        """`n` numbers strictly between 0 and 1."""
        with self._lock:
            return _as_uniforms(self._twister.random_raw(n))

    def indices_and_uniforms(self, m: int, size: int) -> tuple[Ints, Floats]:
        """`size` numbers below `m` and as many uniforms, drawn alternately."""
        with self._lock:
            indices, words = draws.each_with_a_word(self._twister.random_raw, m, size)
        return indices, _as_uniforms(words)

    def normals(self, n: int) -> Floats:
        """`n` standard normal numbers."""
        coarse, fine = self.uniforms(2 * n).reshape(n, 2).T
        probabilities = (np.floor(coarse * 2**27) + fine) / 2**27
        # This quantile function has R's bits, and SciPy's does not.
        return np.fromiter(map(NormalDist().inv_cdf, probabilities.data), np.float64, n)


def _as_uniforms(words: Array) -> Floats:
    return np.maximum(words * 2.0**-32, _SMALLEST_UNIFORM)


_shared = Stream()
_current: ContextVar[Stream] = ContextVar("stream", default=_shared)
_last_seed: int | None = None


def current_stream() -> Stream:
    """The private stream inside `seeded` or `private_stream`, and the shared one elsewhere."""
    return _current.get()


@explains_calls
def set_seed(seed: int) -> None:
    """Start the same random stream as R's `set.seed(seed)`.

    Splits, folds and samples then take R's rows. Until it is called, every run differs.
    Each random function also takes `seed=`, which leaves this stream alone.

    Examples:
        >>> kf.set_seed(123)
        >>> kf.runif(2)
        array([0.28757752, 0.78830514])
    """
    global _last_seed
    seed = whole_number(seed, "seed", _SMALLEST_SEED)
    current_stream().seed(seed)
    if current_stream() is _shared:
        _last_seed = seed


def last_seed() -> int | None:
    """What `set_seed` was last given, if it has been called."""
    return _last_seed


def seeded(seed: int | None) -> AbstractContextManager[None]:
    """Draw as just after `set_seed(seed)`, but privately. None changes nothing."""
    if seed is None:
        return nullcontext()
    stream = Stream((0,))  # any entropy will do, as `seed` replaces the whole state
    stream.seed(whole_number(seed, "seed", _SMALLEST_SEED))
    return _drawing_from(stream)


def private_stream(key: int, number: int) -> AbstractContextManager[None]:
    """Draw from the stream of fold `number`, in the run whose fingerprint is `key`."""
    return _drawing_from(Stream((key, number)))


@contextmanager
def _drawing_from(stream: Stream) -> Iterator[None]:
    token = _current.set(stream)
    try:
        yield
    finally:
        _current.reset(token)
