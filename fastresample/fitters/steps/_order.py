"""Each training set's extremes and quantiles. Shared columns are sorted once."""

from collections.abc import Sequence

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import (
    Array,
    Bools,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Ints3,
    OutFloats3,
    OutInts,
)
from fastresample.fitters.steps._splits import Splits
from fastresample.fitters.steps._sums import moments, observed_moments
from fastresample.fitters.steps._tables import Numbers, Values
from fastresample.fitters.steps._writing import written_out


def quantiles(table: Numbers, shares: Sequence[float] | Array) -> Floats3:
    """By split, column and share, as NumPy interpolates them. NaN where there are only gaps."""
    table = written_out(table) if table.is_coded else table
    columns = np.arange(table.width)
    found = quantiles_of(table.values, table.splits, columns, shares, table.fill)
    return (found - table.shift[:, :, None]) * table.factor[:, :, None]


def extremes(table: Numbers) -> tuple[Floats2, Floats2]:
    if not (table.is_coded and (table.amounts == 1).all()):
        ends = quantiles(table, (0, 1))
        return ends[:, :, 0], ends[:, :, 1]
    # An indicator's extremes follow from its mean.
    found = moments(table)
    is_set = found.means / table.factor + table.shift > 0.5
    is_mixed, dense = found.variances > 0, table.dense_columns
    ends = np.stack([is_set & ~is_mixed, is_set | is_mixed], axis=2).astype(float)
    if dense.size:
        own = np.arange(dense.size)
        ends[:, dense] = quantiles_of(table.values, table.splits, own, (0, 1), table.fill[:, dense])
    return (ends[:, :, 0] - table.shift) * table.factor, (
        ends[:, :, 1] - table.shift
    ) * table.factor


def quantiles_of(
    values: Values, splits: Splits, columns: Ints, shares: Sequence[float] | Array, fill: Floats2
) -> Floats3:
    """Of these columns, each with its `fill` in the gaps unless that is NaN."""
    n_train = splits.n_train[:, None]
    n_known = np.broadcast_to(n_train, fill.shape)
    if values.has_gaps[columns].any():
        n_known = observed_moments(values, splits).counts[:, columns].astype(np.int64)
    n_filled = np.where(fill == fill, n_train - n_known, 0)[:, :, None]
    positions = (n_known[:, :, None] + n_filled - 1) * np.asarray(shares, float)
    below = np.floor(positions)
    ranks = np.stack([below, np.ceil(positions)], axis=3).astype(np.int64).reshape(*fill.shape, -1)
    found = _at_ranks(values, splits, columns, ranks, n_known)
    if n_filled.any():  # The filled cells push all greater values up.
        lower = _at_ranks(values, splits, columns, ranks - n_filled, n_known)
        found = np.where(n_filled > 0, np.clip(fill[:, :, None], lower, found), found)
    low, high, share = found[:, :, ::2], found[:, :, 1::2], positions - below
    between = np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))
    return np.asarray(np.where(share == 0.5, (low + high) / 2, between))


def _at_ranks(values: Values, splits: Splits, columns: Ints, ranks: Ints3, n_known: Array) -> Array:
    """Beyond the known values, minus and plus infinity."""
    block, found = splits.block, np.empty(ranks.shape)
    inside = np.clip(ranks, 0, np.maximum(n_known - 1, 0)[:, :, None])
    if splits.is_shared:
        order, ordered, n_sorted = splits.fixed(
            (values, "order", columns.tobytes()), lambda: _sorted(values.array[:, columns].T)
        )
        counts = splits.of_universe(
            len(values.array), lambda sets: np.bincount(sets.rows, minlength=len(values.array))
        )
        copies, changed = np.empty_like(counts), splits.defining
        _walk_to_ranks(
            order, ordered, n_sorted, counts, changed.rows, changed.offsets, block.is_complement,
            np.ascontiguousarray(n_known), np.ascontiguousarray(inside), copies, found,
        )  # fmt: skip
    else:
        by_column = values.array.T[columns]
        for split in range(len(splits)):
            own = by_column.take(block.train_of(split), axis=1)
            own.sort()
            found[split] = np.take_along_axis(own, inside[split], axis=1) if own.size else np.nan
    return np.where(ranks < 0, -np.inf, np.where(ranks >= n_known[:, :, None], np.inf, found))


def _sorted(by_column: Array) -> tuple[Ints2, Floats2, Ints]:
    by_column = np.ascontiguousarray(by_column)
    order, is_gap = by_column.argsort(), np.isnan(by_column)
    return order, np.take_along_axis(by_column, order, axis=1), (~is_gap).sum(axis=1)


@kernel
def _walk_to_ranks(
    order: Ints2,
    ordered: Floats2,
    n_sorted: Ints,
    in_universe: Ints,
    changed: Ints,
    offsets: Ints,
    is_complement: Bools,
    n_known: Ints2,
    ranks: Ints3,
    copies: OutInts,
    found: OutFloats3,
) -> None:
    """Along the sorted rows, from the last rank or from an end, whichever is nearest."""
    keep_loops_plain()
    for split in range(len(ranks)):
        is_fold = is_complement[split]
        if split == 0 or not (is_fold and is_complement[split - 1]):
            for row in range(copies.size):
                copies[row] = in_universe[row] * is_fold
        for entry in range(offsets[split], offsets[split + 1]):
            row = changed[entry]
            copies[row] = 0 if is_fold else copies[row] + 1
        for j in range(ranks.shape[1]):
            total, place, n_passed = n_known[split, j], -1, 0
            for k in range(ranks.shape[2] if total else 0):
                rank = ranks[split, j, k]
                if total - rank < abs(rank - n_passed):
                    place, n_passed = n_sorted[j] - 1, total
                while n_passed <= rank:
                    place += 1
                    n_passed += copies[np.uint64(order[j, np.uint64(place)])]
                while n_passed - copies[np.uint64(order[j, np.uint64(place)])] > rank:
                    n_passed -= copies[np.uint64(order[j, np.uint64(place)])]
                    place -= 1
                found[split, j, k] = ordered[j, place]
        for entry in range(offsets[split], offsets[split + 1]):
            copies[changed[entry]] = in_universe[changed[entry]]
