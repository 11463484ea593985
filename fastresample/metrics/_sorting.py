"""Sort the entries of many row sets at once, with NumPy's vectorised sort."""

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._types import Floats, Ints, Ints2, OutFloats2, OutInts

# Above this mean size, a call per set costs less than padding does.
_LARGE_SET = 512


def sort_within(keys: Floats, sets: RowSets) -> Ints:
    """Entries in ascending order of `keys`, each set keeping its span."""
    if len(sets) == 1:
        return keys.argsort()
    order = np.empty(keys.size, np.int64)
    longest = int(sets.sizes.max(initial=0))
    if longest > _LARGE_SET or longest * len(sets) > 4 * keys.size:
        for span in sets.spans():
            order[span] = keys[span].argsort() + span.start
    else:
        table = np.empty((len(sets), longest))
        _pad(keys, sets.offsets, table)
        _unpad(table.argsort(axis=1), sets.offsets, order)
    return order


@kernel
def _pad(keys: Floats, offsets: Ints, table: OutFloats2) -> None:
    for number in range(table.shape[0]):
        start, size = offsets[number], offsets[number + 1] - offsets[number]
        for i in range(table.shape[1]):
            table[number, i] = keys[start + i] if i < size else np.inf


@kernel
def _unpad(positions: Ints2, offsets: Ints, order: OutInts) -> None:
    for number in range(positions.shape[0]):
        start = entry = offsets[number]
        for position in positions[number]:
            if position < offsets[number + 1] - start:
                order[entry] = start + position
                entry += 1
