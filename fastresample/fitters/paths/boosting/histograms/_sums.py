"""Histograms: for each bin, the sums of its rows' gradients and hessians, and their number.

A slot holds those three in four lanes. Gradients are float32 and their sums float64, so that
these are mostly exact, in any order. Where they are not, the order is scikit-learn's.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import LANES, keep_loops_plain, load, splat, store
from fastresample._core._types import ArraySpec, OutBools, OutFloats, OutFloats2, OutInts, OutInts2
from fastresample._sklearn import HISTOGRAMS_ALTERNATE
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths._rank_sort import Singles3
from fastresample.fitters.paths.boosting.histograms._bins import COLUMNS_OF_WORD, Binned

Positions: TypeAlias = Annotated[NDArray[np.uint32], ArraySpec("uint32", 1, True)]

GRADIENT, HESSIAN, COUNT = range(3)
MOST_BINS = 256
BLANK, SORTED = 0, LANES * LANES
HISTOGRAMS = SORTED + (MOST_BINS + LANES) * LANES
"""Places in `Room.sums`: empty slots, a column's categories in order, and the histograms. A scan
may read three slots past either end of its own."""

READ_AHEAD = 4
ZERO: Any = np.int64(0)
ONE: Any = np.int64(1)
"""For arguments, since Numba compiles a helper anew for each plain literal."""

_ROWS_AT_ONCE = 4096
"""They stay in the second-level cache while each word of columns is summed."""
_EXACT_RANGE = 2.0**29
"""The bits that a float64 has beyond a float32."""


@grouped
class Room(NamedTuple):
    """What the growth of a tree writes to. An open leaf has the number of its histogram."""

    sums: OutFloats
    terms: OutFloats
    """A slot for each training row."""
    order: Positions
    """Each leaf has a run of training rows and one of other rows, with `READ_AHEAD` zeros between
    the two kinds."""
    spare: Positions
    leaf_ints: OutInts2
    leaf_floats: OutFloats2
    heap: OutInts
    unused: OutInts
    gains: OutFloats
    categories: OutInts
    is_tried: OutBools
    goes_left: OutBools


@borrowing
def place_of(binned: Binned, leaf: int) -> Any:
    return HISTOGRAMS + leaf * binned.starts[-1] * LANES


@uncounted
def write_terms(slopes: Singles3, tree: int, terms: OutFloats) -> tuple[bool, bool]:
    """Gives whether all their sums are finite, and whether exact."""
    keep_loops_plain()
    total_g = total_h = 0.0
    least_g = least_h = np.inf
    for row in range(slopes.shape[2]):
        g, h = np.float64(slopes[tree, GRADIENT, row]), np.float64(slopes[tree, HESSIAN, row])
        at = np.uint64(row * LANES)
        terms[at], terms[at + np.uint64(HESSIAN)] = g, h
        total_g, total_h = total_g + abs(g), total_h + h
        least_g = abs(g) if 0 < abs(g) < least_g else least_g
        least_h = h if 0 < h < least_h else least_h
    is_exact = total_g < least_g * _EXACT_RANGE and total_h < least_h * _EXACT_RANGE
    return total_g + total_h < np.inf, is_exact


@borrowing
def _add(sums: OutFloats, at: int, lanes: Any) -> None:
    store(sums, at, load(sums, at) + lanes)


@uncounted
def add_rows(
    binned: Binned, room: Room, place: int, start: int, stop: int, step: int, sign: float
) -> None:
    """Those at ``order[start:stop:step]``, to the histogram at `place`."""
    keep_loops_plain()
    words, starts, n_columns = binned.words, binned.starts, binned.has_gaps.size
    sums, terms, order = room.sums, room.terms, room.order
    for first in range(start, stop, _ROWS_AT_ONCE):
        last = first + _ROWS_AT_ONCE if first + _ROWS_AT_ONCE < stop else stop
        for word in range(len(words)):
            column = word * COLUMNS_OF_WORD
            width = n_columns - column
            a, b = starts[column], starts[column + 1]
            c, d = starts[column + 2 * (width > 2)], starts[column + 3 * (width > 3)]
            at, row, next_row = first, order[first], order[first + step]
            packed = words[word, row]
            while at < last:
                own, bins = load(terms, row * LANES) * splat(sign), np.int64(packed)
                # Read ahead, so that the processor learns early which slots the rows share.
                at, row = at + step, next_row
                packed, next_row = words[np.uint64(word), row], order[np.uint64(at + step)]
                _add(sums, place + (a + (bins & 255)) * LANES, own)
                if width > 1:
                    _add(sums, place + (b + (bins >> 8 & 255)) * LANES, own)
                if width > 2:
                    _add(sums, place + (c + (bins >> 16 & 255)) * LANES, own)
                if width > 3:
                    _add(sums, place + (d + (bins >> 24)) * LANES, own)


@uncounted
def combine(sums: OutFloats, place: int, other: int, size: int, sign: float) -> None:
    for at in range(0, size, LANES):
        _add(sums, place + at, load(sums, other + at) * splat(sign))


@uncounted
def _clear(sums: OutFloats, place: int, size: int) -> None:
    for at in range(size):
        sums[np.uint64(place + at)] = 0.0


@uncounted
def build(binned: Binned, room: Room, leaf: int, start: int, stop: int, is_exact: bool) -> None:
    place, size = place_of(binned, leaf), binned.starts[-1] * LANES
    _clear(room.sums, place, size)
    if is_exact or not HISTOGRAMS_ALTERNATE:
        add_rows(binned, room, place, start, stop, ONE, 1.0)
        return
    second, tail = place_of(binned, room.heap.size), stop - (stop - start) % 4
    _clear(room.sums, second, size)
    add_rows(binned, room, place, start, tail, ONE + ONE, 1.0)
    add_rows(binned, room, place, tail, stop, ONE, 1.0)
    add_rows(binned, room, second, start + 1, tail, ONE + ONE, 1.0)
    combine(room.sums, place, second, size, 1.0)


@uncounted
def _block_total(sums: OutFloats, start: int, n_slots: int) -> Any:
    keep_loops_plain()
    n_whole, total = n_slots - n_slots % 8, splat(0.0)
    for half in range(2):
        a = b = c = d = splat(0.0)
        for slot in range(4 * half, n_whole, 8):
            at = start + slot * LANES
            a, b = a + load(sums, at), b + load(sums, at + LANES)
            c, d = c + load(sums, at + 2 * LANES), d + load(sums, at + 3 * LANES)
        total = total + ((a + b) + (c + d))
    for slot in range(n_whole, n_slots):
        total = total + load(sums, start + slot * LANES)
    return total


@uncounted
def root_total(binned: Binned, sums: OutFloats, place: int, n_slots: int) -> Any:
    """NumPy's pairwise sum of the first column's bins, spread over `n_slots` with the gaps last."""
    keep_loops_plain()
    n_bins = binned.starts[1] - 1
    for slot in range(n_slots):
        own = slot if slot < n_bins else n_bins if slot == n_slots - 1 else -1
        store(sums, SORTED + slot * LANES, load(sums, BLANK if own < 0 else place + own * LANES))
    first = n_slots // 16 * 8 if n_slots > 128 else 0
    second = (n_slots - first) // 16 * 8 if n_slots - first > 128 else 0
    at = ZERO + SORTED
    return _block_total(sums, at, first) + (
        _block_total(sums, at + first * LANES, second)
        + _block_total(sums, at + (first + second) * LANES, n_slots - first - second)
    )
