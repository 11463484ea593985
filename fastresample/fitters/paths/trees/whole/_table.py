"""X as trees read it: rounded to float32, with each column's distinct values numbered."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Array, ArraySpec, Ints, Ints2, OutInts
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths._rank_sort import Ranks, Singles2
from fastresample.fitters.paths.trees._cuts import LEAST_GAP

Bytes2: TypeAlias = Annotated[NDArray[np.uint8], ArraySpec("uint8", 2, True)]

TWO_VALUED, PLAIN, IRREGULAR = range(3)
"""An irregular column has gaps, or values so close that scikit-learn does not part them."""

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
    bits: Bytes2
    """Packs × rows: for eight two-valued columns, whether the row has the lower value."""
    places: OutInts
    """By two-valued column, its position among them."""


def tabulate(X: Array) -> Table:
    values = np.array(X, np.float32, order="C")
    n_rows, n_columns = values.shape
    kinds, n_levels, places = np.zeros((3, n_columns), np.int64)
    bins, levels = np.empty(values.T.shape, np.uint32), np.empty(values.T.shape, np.float32)
    table = Table(values, kinds, bins, levels, n_levels, np.empty((0, 0), np.uint8), places)
    step = max(1, _CELLS_PER_SORT // n_rows)
    for start in range(0, n_columns, step):
        columns = np.ascontiguousarray(values[:, start : start + step].T)
        low, high = columns.min(axis=1, keepdims=True), columns.max(axis=1, keepdims=True)
        is_high = columns == high
        is_pair = ((columns == low) | is_high).all(axis=1) & (high > low + LEAST_GAP)[:, 0]
        pairs, others = start + np.flatnonzero(is_pair), np.flatnonzero(~is_pair)
        bins[pairs], n_levels[pairs] = is_high[is_pair], 2
        levels[pairs, :2] = np.hstack([low, high])[is_pair, :n_rows]
        columns = columns[others]
        _number_values(columns, columns.argsort(axis=1), start + others, table)
    pairs = np.flatnonzero(kinds == TWO_VALUED)
    places[pairs] = np.arange(pairs.size)
    table = table._replace(bits=np.zeros((-(-pairs.size // 8), n_rows), np.uint8))
    for bit in range(min(8, pairs.size)):
        is_low = bins[pairs[bit::8]] == 0
        table.bits[: len(is_low)] |= is_low.view(np.uint8) << bit
    return table


@kernel
def _number_values(columns: Singles2, order: Ints2, positions: Ints, table: Table) -> None:
    keep_loops_plain()
    _, kinds, bins, levels, n_levels, _, _ = table
    for at in range(positions.size):
        column, n_found, is_irregular, last = positions[at], 0, False, np.float32(-np.inf)
        for rank in range(order.shape[1]):
            row = np.uint64(order[at, rank])
            value = columns[at, row]
            if value != value:
                bins[column, row], is_irregular = n_found, True
                continue
            is_irregular |= (value > last) & (value <= last + LEAST_GAP)
            n_found += value > last
            bins[column, row] = n_found - 1
            levels[column, np.uint64(n_found - 1)] = last = value
        kinds[column], n_levels[column] = IRREGULAR if is_irregular else PLAIN, n_found
