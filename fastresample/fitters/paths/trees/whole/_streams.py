"""The two generators behind scikit-learn's trees.

One is NumPy's frozen `RandomState`, the Mersenne Twister (Matsumoto and Nishimura, 1998). The other
is a 32-bit xorshift (Marsaglia, 2003), which draws a tree's columns and random thresholds.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import borrowing, inlined, kernel, uncounted
from fastresample._core._rng import derive_seed
from fastresample._core._types import ArraySpec

Twister: TypeAlias = Annotated[NDArray[np.uint32], ArraySpec("uint32", 1, True)]
"""Its words, and then the position of the next one."""

LARGEST = 2**31 - 1
WORDS, _REACH = 624, 397


def new_twister() -> Twister:
    return np.empty(WORDS + 1, np.uint32)


def twister_of(random_state: Any, run_seed: int, split: int) -> Twister:
    """As a clone's fit finds it. An estimator without a seed gets one for each split."""
    twister = new_twister()
    if isinstance(random_state, np.random.RandomState):
        state: Any = random_state.get_state()
        twister[:WORDS], twister[WORDS] = state[1:3]
    else:
        seed = derive_seed(run_seed, split) % 2**32 if random_state is None else int(random_state)
        _seed(twister, seed)
    return twister


@kernel
def _seed(twister: Twister, seed: int) -> None:
    reseed(twister, seed)


@uncounted
def reseed(twister: Twister, seed: int) -> None:
    for i in range(WORDS):
        twister[i] = seed
        seed = (1812433253 * (seed ^ (seed >> 30)) + i + 1) & 0xFFFFFFFF
    twister[WORDS] = WORDS


@borrowing
def rewind(twister: Twister) -> None:
    """To the first word after `reseed`, once one was drawn and before all are."""
    twister[WORDS] = 0


@inlined
def _twisted(own: Any, following: Any, far: Any) -> Any:
    mixed = (np.int64(own) & 0x80000000) | (np.int64(following) & LARGEST)
    return np.int64(far) ^ (mixed >> 1) ^ (-(mixed & 1) & 0x9908B0DF)


@uncounted
def _twist(twister: Twister) -> None:
    """In loops that never wrap around, so that they use SIMD."""
    rest = WORDS - _REACH
    for i in range(rest):
        twister[i] = _twisted(twister[i], twister[i + 1], twister[i + _REACH])
    for i in range(_REACH - 1):
        twister[i + rest] = _twisted(twister[i + rest], twister[i + rest + 1], twister[i])
    twister[WORDS - 1] = _twisted(twister[WORDS - 1], twister[0], twister[_REACH - 1])
    twister[WORDS] = 0


@borrowing
def refill(twister: Twister) -> Any:
    """If no word is left. Gives the position of the next one."""
    if twister[WORDS] >= WORDS:
        _twist(twister)
    return np.int64(twister[WORDS])


@inlined
def tempered(stored: Any) -> Any:
    word = np.int64(stored)
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@borrowing
def next_word(twister: Twister) -> Any:
    position = refill(twister)
    twister[WORDS] = position + 1
    return tempered(twister[np.uint64(position)])


@uncounted
def next_seed(twister: Twister) -> int:
    """``randint(2**31 - 1)``."""
    while True:
        seed = next_word(twister) & LARGEST
        if seed < LARGEST:
            return int(seed)


@borrowing
def next_uniform(twister: Twister) -> Any:
    upper = next_word(twister) >> 5
    return (upper * 2**26 + (next_word(twister) >> 6)) * 2.0**-53


@inlined
def shifted(state: Any) -> Any:
    """The xorshift's next state, whose low 31 bits are the draw."""
    state = np.uint32(state ^ (state << np.uint32(13)))
    state = np.uint32(state ^ (state >> np.uint32(17)))
    return np.uint32(state ^ (state << np.uint32(5)))
