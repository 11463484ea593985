"""Each row as a list of its slots, for the histograms of narrow or mostly one-hot tables.

A column with few bins leaves out its commonest, whose sums are what the others lack of the total.
That changes the order of the sums, so it serves only those that are exact.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import kernel
from fastresample._core._simd import LANES, keep_loops_plain
from fastresample._core._types import NO_INTS, ArraySpec, Ints, OutInts
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.boosting.histograms._bins import IDLE_SLOTS, Binned, Bytes2

Shorts: TypeAlias = Annotated[NDArray[np.uint16], ArraySpec("uint16", 1, True)]

_FEW_SLOTS = 8
_CACHED_SLOTS = 2048
"""More are summed faster a word at a time, unless the lists leave much out."""
_MOST_SLOTS = 2**16 // LANES
_MOST_CELLS = 1 << 22


@grouped
class Lists(NamedTuple):
    places: Shorts
    """Within a histogram. Idle slots fill each row's list to a multiple of four."""
    offsets: Ints
    """Empty if there are no lists."""
    shortened: Ints
    """The columns that leave a bin out."""
    left_out: Ints
    """By column, that bin or else -1."""


def list_rows(binned: Binned) -> Lists:
    n_rows, n_columns, n_slots = len(binned.words), len(binned.by_column), binned.starts[-1]
    shortened = np.flatnonzero(np.diff(binned.starts) <= _FEW_SLOTS)
    pays = n_slots <= _CACHED_SLOTS or 2 * shortened.size >= n_columns
    if not pays or n_slots > _MOST_SLOTS or n_rows * n_columns > _MOST_CELLS:
        return Lists(np.empty(0, np.uint16), NO_INTS, NO_INTS, NO_INTS)
    places = np.empty(n_rows * (n_columns + IDLE_SLOTS), np.uint16)
    offsets, left_out = np.zeros(n_rows + 1, np.int64), np.full(n_columns, -1, np.int64)
    counts = np.zeros(n_slots, np.int64)
    _write_lists(binned.by_column, binned.starts, shortened, counts, left_out, places, offsets)
    return Lists(places, offsets, shortened, left_out)


@kernel
def _write_lists(
    bins: Bytes2,
    starts: Ints,
    shortened: Ints,
    counts: OutInts,
    left_out: OutInts,
    places: Shorts,
    offsets: OutInts,
) -> None:
    keep_loops_plain()
    for column in shortened:
        first, commonest = starts[column], 0
        for row in range(offsets.size - 1):
            counts[first + bins[column, row]] += 1
        for own in range(starts[column + 1] - first):
            commonest = own if counts[first + own] > counts[first + commonest] else commonest
        left_out[column] = commonest
    at = 0
    for row in range(offsets.size - 1):
        for column in range(len(bins)):
            places[at] = (starts[column] + bins[column, row]) * LANES
            at += bins[column, row] != left_out[column]
        while at % 4:
            places[at] = (at % 4 - 1) * LANES
            at += 1
        offsets[row + 1] = at
