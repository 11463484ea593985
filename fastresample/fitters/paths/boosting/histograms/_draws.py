"""The columns that a node may cut, as scikit-learn draws them from NumPy's `Generator`.

Its bits are those of PCG64 (O'Neill, 2014).
"""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import uncounted
from fastresample._core._simd import high_product, keep_loops_plain
from fastresample._core._types import ArraySpec, OutBools

Stream: TypeAlias = Annotated[NDArray[np.uint64], ArraySpec("uint64", 1, True)]
"""The state and the increment, high words first; whether 32 bits are left over; and those."""

NO_STREAM: Stream = np.zeros(0, np.uint64)
MOST_COLUMNS_TO_CHOOSE_FROM = 10_000
"""Beyond it, `Generator.choice` has another algorithm."""

_HIGH_FACTOR, _LOW_FACTOR = np.uint64(0x2360ED051FC65DA4), np.uint64(0x4385DF649FCCF645)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)


def new_stream(seed: int) -> Stream:
    own = np.random.PCG64(seed).state["state"]
    return np.array([*divmod(own["state"], 2**64), *divmod(own["inc"], 2**64), 0, 0], np.uint64)


@uncounted
def _next_32_bits(stream: Stream) -> Any:
    if stream[4]:
        stream[4] = 0
        return stream[5]
    high, low = stream[0], stream[1]
    high = high * _LOW_FACTOR + low * _HIGH_FACTOR + high_product(low, _LOW_FACTOR)
    low = low * _LOW_FACTOR + stream[3]
    high += stream[2] + np.uint64(low < stream[3])
    mixed, turn = high ^ low, high >> np.uint64(58)
    bits = (mixed >> turn) | (mixed << ((np.uint64(64) - turn) & np.uint64(63)))
    stream[0], stream[1], stream[4], stream[5] = high, low, 1, bits >> _HALF
    return bits & _LOW_HALF


@uncounted
def _scaled_below(stream: Stream, bound: int) -> Any:
    """Lemire's (2019) method."""
    while True:
        product = _next_32_bits(stream) * np.uint64(bound)
        if np.int64(product & _LOW_HALF) >= 2**32 % bound:
            return np.int64(product >> _HALF)


@uncounted
def draw_columns(stream: Stream, n_tried: int, shuffles: bool, is_tried: OutBools) -> None:
    """By `Generator.shuffle` on a mask, or else by `Generator.choice` without replacement."""
    keep_loops_plain()
    n_columns = is_tried.size
    for column in range(n_columns):
        is_tried[column] = shuffles and column < n_tried
    if shuffles:
        mask = 2**32 - 1
        for last in range(n_columns - 1, 0, -1):
            while mask >> 1 >= last:
                mask >>= 1
            drawn: Any = n_columns
            while drawn > last:
                drawn = np.int64(_next_32_bits(stream)) & mask
            is_tried[last], is_tried[drawn] = is_tried[drawn], is_tried[last]
        return
    for last in range(n_columns - n_tried, n_columns):  # Floyd's algorithm.
        drawn = _scaled_below(stream, last + 1)
        is_tried[last if is_tried[drawn] else drawn] = True
    for bound in range(n_tried, 1, -1):  # The order of the choice is drawn, and never read.
        _scaled_below(stream, bound)
