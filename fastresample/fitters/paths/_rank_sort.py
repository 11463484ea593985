"""Rank each column once, and then order any set of rows by a column without comparing values."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import borrowing, helper, kernel
from fastresample._core._types import ArraySpec, Floats2, Ints2

# Unsigned indices spare the check for negative ones, and half-width ones the cache.
Ranks: TypeAlias = Annotated[NDArray[np.uint32], ArraySpec("uint32", 2, True)]
Singles2: TypeAlias = Annotated[NDArray[np.float32], ArraySpec("float32", 2, True)]
Singles3: TypeAlias = Annotated[NDArray[np.float32], ArraySpec("float32", 3, True)]
Indices: TypeAlias = NDArray[np.uint32]
Words: TypeAlias = NDArray[np.uint64]

FEW = 32
"""Up to so many rows are placed by counting the lower ranks, which needs no branch."""

_CELLS_PER_SORT = 1 << 20
_ROWS_TO_RULE_OUT_PAIRS = 8
_ONE, _SIX, _LOW_SIX = np.uint64(1), np.uint64(6), np.uint64(63)
# Each 6-bit window of a de Bruijn sequence is unique, and so tells by how much it was shifted.
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_SHIFT_OF_WINDOW = np.argsort(
    (_DE_BRUIJN << np.arange(64, dtype=np.uint64)) >> np.uint64(58)
).astype(np.uint8)


def rank_columns(X: Floats2) -> tuple[Ranks, Ranks, Singles2]:
    """Columns × rows: each row's rank, each rank's row, and its value. Ranks are distinct."""
    shape, step = X.shape[::-1], max(1, _CELLS_PER_SORT // len(X))
    tables = np.empty(shape, np.uint32), np.empty(shape, np.uint32), np.empty(shape, np.float32)
    for start in range(0, X.shape[1], step):
        columns = np.ascontiguousarray(X[:, start : start + step].T)
        parts: Any = (table[start : start + step] for table in tables)
        _tabulate(columns, _order_of(columns), *parts)
    return tables


def _order_of(columns: Floats2) -> Ints2:
    heads = np.sort(columns[:, :_ROWS_TO_RULE_OUT_PAIRS], axis=1)
    if ((heads[:, 1:] != heads[:, :-1]).sum(axis=1) > 1).all():
        return columns.argsort(axis=1)
    is_high = columns == columns.max(axis=1, keepdims=True)
    is_pair = (is_high | (columns == columns.min(axis=1, keepdims=True))).all(axis=1)
    order = np.empty(columns.shape, np.int64)
    order[is_pair] = is_high[is_pair].argsort(axis=1, kind="stable")  # By radix.
    order[~is_pair] = columns[~is_pair].argsort(axis=1)
    return order


@kernel
def _tabulate(
    columns: Floats2, order: Ints2, rank_of_row: Ranks, row_of_rank: Ranks, value_of_rank: Singles2
) -> None:
    for column in range(columns.shape[0]):
        for rank in range(columns.shape[1]):
            row = order[column, rank]
            rank_of_row[column, row] = rank
            row_of_rank[column, rank] = row
            value_of_rank[column, rank] = columns[column, row]


@helper
def new_bitmap(n_rows: int) -> Words:
    """A bit for each rank, and after those a bit for each of their words."""
    n_words = (n_rows + 63) // 64
    return np.zeros(n_words + (n_words + 63) // 64, np.uint64)


@borrowing
def sort_ranks(
    rank_of_row: Ranks,
    column: Any,
    rows: Indices,
    start: int,
    stop: int,
    bitmap: Words,
    few: Indices,
    ranks: Indices,
) -> None:
    """Write the ranks of ``rows[start:stop]``, ascending. `bitmap` comes and stays clear."""
    size = stop - start
    if size <= FEW:
        for i in range(FEW):
            few[i] = 0x7FFFFFFF
        for i in range(size):
            few[i] = rank_of_row[column, rows[np.uint64(start + i)]]
        for i in range(size):
            own, place = np.int32(few[i]), np.int32(0)
            for other in range(FEW):
                place = np.int32(place + (np.int32(few[other]) < own))
            ranks[np.uint32(place)] = own
    else:
        n_words = np.uint64((rank_of_row.shape[1] + 63) // 64)
        is_sparse = size < np.int64(n_words)
        for i in range(start, stop):
            rank = np.uint64(rank_of_row[column, rows[np.uint64(i)]])
            word = rank >> _SIX
            bitmap[word] |= _ONE << (rank & _LOW_SIX)
            if is_sparse:
                bitmap[n_words + (word >> _SIX)] |= _ONE << (word & _LOW_SIX)
        n_written = word = np.uint64(0)
        while word < n_words:
            if is_sparse:
                summary = n_words + (word >> _SIX)
                marked, word = bitmap[summary], word & ~_LOW_SIX
                if not marked:
                    word += np.uint64(64)
                    continue
                word += lowest_bit(marked)
                bitmap[summary] = marked & (marked - _ONE)
            bits, bitmap[word] = bitmap[word], 0
            while bits:
                ranks[n_written] = (word << _SIX) + lowest_bit(bits)
                n_written += _ONE
                bits &= bits - _ONE
            if not is_sparse:
                word += _ONE


@borrowing
def lowest_bit(bits: Any) -> Any:
    return np.uint64(_SHIFT_OF_WINDOW[((bits & (~bits + _ONE)) * _DE_BRUIJN) >> np.uint64(58)])
