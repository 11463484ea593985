"""X as trees read it: rounded to float32, with each column's distinct values numbered."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Array, ArraySpec, Ints, Ints2, OutInts, OutInts2
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths._rank_sort import Ranks, Singles2
from fastresample.fitters.paths.trees._cuts import LEAST_GAP
from fastresample.fitters.paths.trees.whole._eights import EIGHT

Words2: TypeAlias = Annotated[NDArray[np.uint64], ArraySpec("uint64", 2, True)]

TWO_VALUED, PLAIN, IRREGULAR = range(3)
"""An irregular column has gaps, or values so close that scikit-learn does not part them."""

WORD = 64
_SIZE = 2**31 - 1
"""The bits of a float32 but for its sign."""
_CELLS_PER_SORT = 1 << 20


@grouped
class Table(NamedTuple):
    values: Singles2
    """Rows × columns."""
    kinds: OutInts
    bins: Ranks
    """Columns × rows: the number of each value. Gaps have the number after the last."""
    levels: Singles2
    """Columns × bins: their values."""
    n_levels: OutInts
    bits: Words2
    """Words × rows: for 64 two-valued columns, whether the row has the lower value."""
    places: OutInts
    """By two-valued column, its position among them."""


def tabulate(X: Array) -> Table:
    (n_rows, n_columns), shape = X.shape, X.shape[::-1]
    values = np.zeros(X.size + EIGHT, np.float32)[: X.size].reshape(X.shape)  # For `load_singles`.
    values[:] = X
    kinds, n_levels, places = np.zeros((3, n_columns), np.int64)
    bins, levels = np.empty(shape, np.uint32), np.empty(shape, np.float32)
    bits = np.zeros((-(-n_columns // WORD), n_rows), np.uint64)
    table = Table(values, kinds, bins, levels, n_levels, bits, places)
    step, n_pairs = max(1, _CELLS_PER_SORT // n_rows), 0
    for start in range(0, n_columns, step):
        columns = np.ascontiguousarray(values[:, start : start + step].T)
        keys = np.empty(columns.shape, np.int64)
        n_pairs = _pack_pairs(columns, start, n_pairs, table, keys)
        others = np.flatnonzero(kinds[start : start + step] != TWO_VALUED)
        keys[: others.size].sort(axis=1)  # Several times as quick as `argsort`.
        _number_values(columns, keys, start, others, table)
    return table


@kernel
def _pack_pairs(columns: Singles2, start: int, n_pairs: int, table: Table, keys: OutInts2) -> int:
    """Complete the two-valued columns, which need no sort. Gives their number so far.

    For the others in turn, write `keys`: integers in the order of the values, which end in the row.
    """
    _, kinds, bins, levels, n_levels, bits, places = table
    n_keyed = 0
    for at in range(len(columns)):
        own, column, second, n_others = columns[at], start + at, 0, 0
        while second < own.size - 1 and own[second] == own[0]:
            second += 1
        low, high = (own[0], own[second]) if own[0] < own[second] else (own[second], own[0])
        for row in range(own.size):
            n_others += (own[row] != low) & (own[row] != high)
        kinds[column] = PLAIN
        if not n_others and high > low + LEAST_GAP:
            kinds[column], n_levels[column], places[column] = TWO_VALUED, 2, n_pairs
            levels[column, 0], levels[column, 1] = low, high
            words, bit, numbers = bits[n_pairs // WORD], np.uint64(n_pairs % WORD), bins[column]
            for row in range(own.size):
                numbers[row] = own[row] == high
                words[row] |= np.uint64(own[row] == low) << bit
            n_pairs += 1
            continue
        for row in range(own.size):
            signed = np.int64(np.float32(own[row]).view(np.int32))
            ordered = signed ^ (signed >> 31 & _SIZE) if own[row] == own[row] else _SIZE
            keys[n_keyed, row] = ordered << 32 | row
        n_keyed += 1
    return n_pairs


@kernel
def _number_values(columns: Singles2, keys: Ints2, start: int, others: Ints, table: Table) -> None:
    keep_loops_plain()
    _, kinds, bins, levels, n_levels, _, _ = table
    for k in range(others.size):
        column, n_found, is_irregular, last = start + others[k], 0, False, np.float32(-np.inf)
        for rank in range(keys.shape[1]):
            row = np.uint32(keys[k, rank])
            value = columns[np.uint64(others[k]), row]
            if value != value:
                bins[column, row], is_irregular = n_found, True
                continue
            is_irregular |= (value > last) & (value <= last + LEAST_GAP)
            n_found += value > last
            bins[column, row] = n_found - 1
            levels[column, np.uint64(n_found - 1)] = last = value
        kinds[column], n_levels[column] = IRREGULAR if is_irregular else PLAIN, n_found
