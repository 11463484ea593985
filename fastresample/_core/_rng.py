"""Seeds, and a counter-based generator for kernels.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). Draw `counter` of a
stream is a pure function of its key and the counter, so any split can be drawn
on its own, on any worker, under any version of NumPy.
"""

import hashlib
import numbers
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import check_random_state

from fastresample._core._jit import helper, inlined
from fastresample._core._simd import high_product
from fastresample._core._types import OutInts

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def resolve_seed(random_state: Any) -> int:
    """The integer that replays `random_state`; a fresh one for None."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    if isinstance(random_state, numbers.Integral) and int(random_state) >= 0:
        return int(random_state)
    raise ValueError(
        f"random_state={random_state!r} is not a seed; "
        "use a non-negative integer, a NumPy generator or None."
    )


def derive_seed(seed: int, *purpose: int | str) -> int:
    """An independent 63-bit seed for each `purpose`, such as ``("fit", split)``."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


@inlined
def random_bits(key: Any, counter: int) -> Any:
    """64 random bits. They also serve as the key of a sub-stream."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@inlined
def random_below(key: Any, counter: int, bound: int) -> Any:
    """A uniform integer in [0, bound)."""
    return np.int64(high_product(random_bits(key, counter), np.uint64(bound)))


@helper
def shuffle(items: OutInts, start: int, stop: int, key: Any) -> None:
    """Permute ``items[start:stop]``, using the counters of the same range."""
    for i in range(start, stop - 1):
        j = i + random_below(key, i, stop - i)
        items[i], items[j] = items[j], items[i]


@contextmanager
def draws_undone(is_wanted: bool = True) -> Iterator[None]:
    """So that a step which draws from NumPy's own state draws the same in the fit that follows."""
    generator = check_random_state(None)
    state = generator.get_state() if is_wanted else None
    yield
    if state is not None:
        generator.set_state(state)
