"""Histograms: for each bin, the sums of its rows' gradients and hessians, and their number.

A slot holds those three in four lanes. Gradients are float32 and their sums float64, so that
these are mostly exact, in any order. Where they are not, the order is scikit-learn's.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import LANES, keep_loops_plain, load, maximum, prefetch, splat, store
from fastresample._core._types import (
    ArraySpec,
    Ints,
    OutBools,
    OutFloats,
    OutFloats2,
    OutInts,
    OutInts2,
)
from fastresample._sklearn import HISTOGRAMS_ALTERNATE
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.boosting.histograms._bins import COLUMNS_OF_WORD, Binned, Words2
from fastresample.fitters.paths.boosting.histograms._lanes import (
    lane,
    load_term,
    minimum,
    where_at_least,
)
from fastresample.fitters.paths.boosting.histograms._lists import Lists

Positions: TypeAlias = Annotated[NDArray[np.uint32], ArraySpec("uint32", 1, True)]
Singles2: TypeAlias = Annotated[NDArray[np.float32], ArraySpec("float32", 2, True)]
Singles3: TypeAlias = Annotated[NDArray[np.float32], ArraySpec("float32", 3, True)]

GRADIENT, HESSIAN, COUNT = range(3)
START, STOP, OTHER_START, OTHER_STOP, DEPTH, COLUMN, WAY = range(7)
"""Of `Room.leaf_ints`."""
VALUE, GAIN = 2, 3
"""Of `Room.leaf_floats`, after the gradient and the hessian."""
MOST_BINS = 256
BLANK, SORTED = 0, LANES * LANES
HISTOGRAMS = SORTED + (MOST_BINS + LANES) * LANES
"""Places in `Room.sums`: empty slots, a column's categories in order, and the histograms. A scan
may read three slots past either end of its own."""

READ_AHEAD = 12
ZERO: Any = np.int64(0)
ONE: Any = np.int64(1)
"""For arguments, since Numba compiles a helper anew for each plain literal."""

ROWS_AT_ONCE = 4096
"""They stay in the second-level cache while each word of columns is summed."""
_EXACT_RANGE = 2.0**28
"""The bits that a float64 has beyond a float32, less one for sums that count a row twice."""


@grouped
class Room(NamedTuple):
    """What the growth of a tree writes to. An open leaf has the number of its histogram."""

    sums: OutFloats
    slopes: Singles3
    """Trees of a round × training rows × (gradient, hessian)."""
    gathered_words: Words2
    gathered_slopes: Singles2
    """Of the rows in hand, as words × rows and as rows × 2."""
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
def judge_sums(slopes: Singles3, tree: int) -> tuple[bool, bool]:
    """Whether all sums of a tree's slopes are finite, and whether they are exact."""
    keep_loops_plain()
    total, least = splat(0.0), splat(np.inf)
    for row in range(tree * slopes.shape[1], (tree + 1) * slopes.shape[1]):
        own = load_term(slopes, 2 * row)
        size = maximum(own, splat(0.0) - own)
        unless_zero = size + where_at_least(splat(0.0), size, splat(np.inf))
        total, least = total + size, minimum(unless_zero, least)
    is_exact = lane(total, GRADIENT) < lane(least, GRADIENT) * _EXACT_RANGE
    is_exact &= lane(total, HESSIAN) < lane(least, HESSIAN) * _EXACT_RANGE
    return lane(total, GRADIENT) + lane(total, HESSIAN) < np.inf, is_exact


@borrowing
def _add(sums: OutFloats, at: int, lanes: Any) -> None:
    store(sums, at, load(sums, at) + lanes)


@borrowing
def _gather(binned: Binned, room: Room, tree: int, first: int, n_rows: int, step: int) -> None:
    words, slopes, order = binned.words, room.slopes, room.order
    own_words, own_slopes, own_tree = room.gathered_words, room.gathered_slopes, np.uint64(tree)
    for at in range(np.uint64(n_rows)):
        position = np.uint64(first + np.int64(at) * step)
        row, later = order[position], order[position + np.uint64(READ_AHEAD)]
        prefetch(words, later * words.shape[1])
        prefetch(words, (later + 1) * words.shape[1] - 1)
        prefetch(slopes, 2 * (tree * len(words) + later))
        g, h = slopes[own_tree, row, GRADIENT], slopes[own_tree, row, HESSIAN]
        own_slopes[at, GRADIENT], own_slopes[at, HESSIAN] = g, h
        for word in range(np.uint64(words.shape[1])):
            own_words[word, at] = words[row, word]


@uncounted
def _add_rows(binned: Binned, room: Room, tree: int, place: int, rows: Any, sign: float) -> None:
    """To the histogram at `place`. `rows` has a start, a stop and a step in `Room.order`."""
    keep_loops_plain()
    starts, n_columns, (start, stop, step) = binned.starts, binned.has_gaps.size, rows
    sums, words, slopes = room.sums, room.gathered_words, room.gathered_slopes
    for first in range(start, stop, ROWS_AT_ONCE * step):
        n_rows = (stop - first + step - 1) // step
        n_rows = n_rows if n_rows < ROWS_AT_ONCE else ROWS_AT_ONCE
        _gather(binned, room, tree, first, n_rows, step)
        for word in range(len(words)):
            column = word * COLUMNS_OF_WORD
            width = n_columns - column
            a, b = starts[column], starts[column + 1]
            c, d = starts[column + 2 * (width > 2)], starts[column + 3 * (width > 3)]
            for at in range(n_rows):
                own = load_term(slopes, 2 * at) * splat(sign)
                bins = np.int64(words[np.uint64(word), np.uint64(at)])
                _add(sums, place + (a + (bins & 255)) * LANES, own)
                if width > 1:
                    _add(sums, place + (b + (bins >> 8 & 255)) * LANES, own)
                if width > 2:
                    _add(sums, place + (c + (bins >> 16 & 255)) * LANES, own)
                if width > 3:
                    _add(sums, place + (d + (bins >> 24)) * LANES, own)


@borrowing
def _shift_left_out(
    starts: Ints, lists: Lists, sums: OutFloats, place: int, added: Any, sign: float
) -> None:
    """Each bin that is left out gets `added`, and the other bins of its column times `sign`."""
    for at in range(lists.shortened.size):
        column, others = np.uint64(lists.shortened[at]), splat(0.0)
        own = starts[column] + lists.left_out[column]
        for slot in range(starts[column], starts[column + np.uint64(1)]):
            others = others + load(sums, place + slot * LANES)
        others = others - load(sums, place + own * LANES)
        _add(sums, place + own * LANES, added + others * splat(sign))


@uncounted
def add_exactly(
    binned: Binned, lists: Lists, room: Room, tree: int, place: int, leaf: int, sign: float
) -> None:
    """The rows of `leaf`, in any order: to an empty histogram, or by `sign` -1 from a full one."""
    keep_loops_plain()
    start, stop = room.leaf_ints[leaf, START], room.leaf_ints[leaf, STOP]
    if not lists.offsets.size:
        _add_rows(binned, room, tree, place, (start, stop, ONE), sign)
        return
    sums, places, offsets, order = room.sums, lists.places, lists.offsets, room.order
    total, first, one = splat(0.0), tree * len(binned.words), np.uint64(1)
    if sign < 0:
        _shift_left_out(binned.starts, lists, sums, place, total, 1.0)
    for position in range(np.uint64(start), np.uint64(stop)):
        row = order[position]
        own = load_term(room.slopes, 2 * (first + row)) * splat(sign)
        total, at, end = total + own, np.uint64(offsets[row]), np.uint64(offsets[row + one])
        while at < end:
            a, b = places[at], places[at + one]
            c, d = places[at + np.uint64(2)], places[at + np.uint64(3)]
            _add(sums, place + a, own)
            _add(sums, place + b, own)
            _add(sums, place + c, own)
            _add(sums, place + d, own)
            at += np.uint64(4)
    _shift_left_out(binned.starts, lists, sums, place, total, -1.0)


@uncounted
def combine(sums: OutFloats, place: int, other: int, size: int, sign: float) -> None:
    for at in range(0, size, LANES):
        _add(sums, place + at, load(sums, other + at) * splat(sign))


@uncounted
def _clear(sums: OutFloats, place: int, size: int) -> None:
    for at in range(size):
        sums[np.uint64(place + at)] = 0.0


@uncounted
def build(binned: Binned, lists: Lists, room: Room, tree: int, leaf: int, is_exact: bool) -> None:
    start, stop = room.leaf_ints[leaf, START], room.leaf_ints[leaf, STOP]
    place, size = place_of(binned, leaf), binned.starts[-1] * LANES
    _clear(room.sums, place, size)
    if is_exact:
        add_exactly(binned, lists, room, tree, place, leaf, 1.0)
        return
    if not HISTOGRAMS_ALTERNATE:
        _add_rows(binned, room, tree, place, (start, stop, ONE), 1.0)
        return
    second, tail = place_of(binned, room.heap.size), stop - (stop - start) % 4
    _clear(room.sums, second, size)
    _add_rows(binned, room, tree, place, (start, tail, ONE + ONE), 1.0)
    _add_rows(binned, room, tree, place, (tail, stop, ONE), 1.0)
    _add_rows(binned, room, tree, second, (start + 1, tail, ONE + ONE), 1.0)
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
    n_bins, place = binned.starts[1] - binned.starts[0] - 1, place + binned.starts[0] * LANES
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
