"""Each training set's cross-products of a table's columns, from those of its fixed columns.

A map is linear in a column, in its indicator of gaps and in the indicators of the levels. So a
fold still takes its test rows from all rows, and only then are the sums mapped.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import LANES, keep_loops_plain, load, padded, splat, store
from fastresample._core._truth import weight_of
from fastresample._core._types import (
    Array,
    Bools,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    OutFloats2,
    OutFloats3,
)
from fastresample.fitters.paths._blocks import chunks, defining_rows
from fastresample.fitters.paths._cholesky import add_multiple
from fastresample.fitters.paths._gram import CHUNK_BYTES, Chunk, Grams, centre, cross_products
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import combine
from fastresample.splitters._block import Block

_MOST_FIXED_COLUMNS = 2000
"""Their products take 32 MB."""
_SAMPLED_ROWS = 16


@grouped
class _Sums(NamedTuple):
    """Lower triangles, by set: of the dense columns, and of the levels with all columns."""

    dense: Floats3
    levels: Floats3


class TableProducts:
    """The `Products` of a table's splits. Columns that a split lacks come last."""

    @staticmethod
    def size_of(table: Numbers) -> int:
        return int(table.dense_columns.size + table.values.has_gaps.sum() + table.slots.shape[1])

    @classmethod
    def suits(cls, table: Numbers) -> bool:
        return cls.size_of(table) <= _MOST_FIXED_COLUMNS

    def __init__(self, table: Numbers, Y: Floats2, weights: Floats, intercept: bool) -> None:
        """`Y` must be the same array for as long as it has the same values."""
        self._table, self._weights, self.intercept = table, weights, intercept
        self.n_features, self.n_targets = int(table.n_kept.max()), Y.shape[1]
        self.ones = self.n_features + self.n_targets
        self.origin = np.zeros(padded(self.ones + 1))
        self._key = table.values, table.codes, id(Y) if Y.size else None, weights.size
        self._rows, self._origins = table.splits.lasting(self._key, lambda: _extended(table, Y))

    @classmethod
    def of_targets(cls, table: Numbers, intercept: bool) -> "TableProducts":
        return cls(table, table.splits.truth.values, table.splits.weights, intercept)

    def chunks(self) -> Iterator[Chunk]:
        table, n_fixed = self._table, self._rows.shape[1] + self._table.slots.shape[1]
        targets, factors, offsets = self._maps()
        step = CHUNK_BYTES // (4 * (n_fixed**2 + self.origin.size**2))
        for splits, entries, part, asked in chunks(table.splits.block, table.splits.query, step):
            grams = self._of(part, targets[splits], factors[splits], offsets[splits])
            yield splits, entries, grams, partial(self._predict, splits, asked)

    def binary_columns(self, splits: slice) -> Array:
        """By split: whether a column holds indicators, among which a dependence is exact."""
        kept, is_coded = self._table.kept[splits], self._table.coded_by >= 0
        found = np.zeros((len(kept), self.n_features), bool)
        found[np.arange(self.n_features) < kept.sum(axis=1, keepdims=True)] = (kept & is_coded)[
            kept
        ]
        return found

    def predict_one(self, split: int, coefficients: Floats2) -> Floats2:
        query = self._table.splits.query.part(split, split + 1)
        values = np.empty((query.rows.size, len(coefficients)))
        combine(self._table, coefficients[None], query, values, split)
        return values

    def _predict(
        self, splits: slice, query: RowSets, coefficients: Floats3, out: OutFloats2
    ) -> None:
        own = np.ascontiguousarray(coefficients[:, :, : self.ones + 1])
        combine(self._table, own, query, out, splits.start)

    def _maps(self) -> tuple[Ints2, Floats2, Floats2]:
        """By split: the column that each fixed one adds to, or -1; by what factor; and what is
        then to be added to each column."""
        table, origins, width = self._table, self._origins, self._rows.shape[1]
        n_splits, dense = len(table.splits), table.dense_columns
        gapped, n_dense = dense[table.values.has_gaps], dense.size
        columns = np.concatenate([dense, gapped])
        places = np.where(table.kept, table.kept.cumsum(axis=1) - 1, -1)
        targets = np.full((n_splits, width + table.slots.shape[1]), -1)
        factors, last = np.ones(targets.shape), columns.size + self.n_targets
        targets[:, : columns.size] = places[:, columns]
        targets[:, columns.size : last + 1] = np.arange(self.n_features, self.ones + 1)
        factors[:, : columns.size] = table.factor[:, columns]
        centres = np.zeros(table.kept.shape)
        centres[:, dense] = origins[:, :n_dense]
        factors[:, n_dense : columns.size] *= (table.fill - centres)[:, gapped]
        if table.is_coded:
            cells = table.slots + table.width * np.arange(n_splits)[:, None]
            targets[:, width:] = np.where(table.slots < 0, -1, places.take(cells))
            factors[:, width:] = table.amounts * table.factor.take(cells)
        offsets = np.zeros((n_splits, self.origin.size))
        is_there = np.arange(self.origin.size) < table.n_kept[:, None]
        offsets[is_there] = ((centres - table.shift) * table.factor)[table.kept]
        offsets[:, self.n_features : self.ones] = origins[:, n_dense:]
        return targets, factors, offsets

    def _of(self, block: Block, targets: Ints2, factors: Floats2, offsets: Floats2) -> Grams:
        whole = own = self._sums(defining_rows(block))
        if block.is_complement.any():
            whole = self._table.splits.of_universe(self._key, self._sums)
        products, magnitude = np.zeros((*offsets.shape, offsets.shape[1])), np.zeros(offsets.shape)
        _map_sums(block.is_complement, whole, own, targets, factors, products, magnitude)
        shift = np.zeros(offsets.shape) if self.intercept else -offsets
        grams = Grams(products, shift, np.empty(offsets.shape), np.ones(offsets.shape))
        centre(np.zeros(len(block), bool), products, self.ones, self.intercept, grams)
        np.maximum(grams.magnitude, magnitude, out=grams.magnitude)
        grams.shift[products[:, self.ones, self.ones] * 1e6 < magnitude[:, self.ones]] = np.nan
        np.add(shift, offsets, out=shift)
        return grams

    def _sums(self, sets: RowSets) -> _Sums:
        codes, width = self._table.codes, self._rows.shape[1]
        levels = np.zeros((len(sets), codes.starts[-1], width + codes.starts[-1]))
        if levels.size:
            _add_levels(self._rows, codes.array, self._weights, sets.rows, sets.offsets, levels)
        return _Sums(cross_products(self._rows, self._weights, sets, width), levels)


def _extended(table: Numbers, Y: Floats2) -> tuple[Floats2, Floats2]:
    """The dense columns, their indicators of gaps, the targets and ones.

    Also the origins of the first and of the targets: one line, or for stacked rows each split's.
    """
    values, splits = table.values.array, table.splits
    spread = np.arange(_SAMPLED_ROWS) / _SAMPLED_ROWS
    if splits.is_shared:
        sampled, bounds = (spread[None] * len(values)).astype(np.int64), np.array([0, len(values)])
    else:
        assert splits.bounds is not None  # Or the rows of other splits lie in between.
        train, bounds = splits.block.train, splits.bounds
        sampled = train.rows[train.offsets[:-1, None] + (spread * train.sizes[:, None]).astype(int)]
    sample = np.concatenate([values[sampled], Y[sampled]], axis=2)
    # This median is a value itself, so that a constant column becomes exactly zero.
    n_known = (sample == sample).sum(axis=1, keepdims=True)
    origins = np.take_along_axis(np.sort(sample, axis=1), n_known // 2, axis=1)[:, 0]
    origins = np.nan_to_num(np.ascontiguousarray(origins))
    gapped = np.flatnonzero(table.values.has_gaps)
    rows = np.empty((len(values), padded(origins.shape[1] + gapped.size + 1)))
    _extend(values, gapped, Y, origins, bounds, rows)
    return rows, origins


@kernel
def _extend(
    values: Floats2, gapped: Ints, Y: Floats2, origins: Floats2, bounds: Ints, out: OutFloats2
) -> None:
    keep_loops_plain()
    n_dense, first = values.shape[1], values.shape[1] + gapped.size
    ones, width = first + Y.shape[1], out.shape[1]
    for part in range(len(origins)):
        for row in range(np.uint64(bounds[part]), np.uint64(bounds[part + 1])):
            at = np.int64(row) * width
            store(out, at + width - LANES, splat(0.0))
            for j in range(0, n_dense - LANES + 1, LANES):
                own = load(values, np.int64(row) * n_dense + j)
                store(out, at + j, own - load(origins, part * origins.shape[1] + j))
            for j in range(n_dense - n_dense % LANES, n_dense):
                out[row, j] = values[row, j] - origins[part, j]
            for j in range(gapped.size):
                gap = out[row, gapped[j]]
                out[row, gapped[j]], out[row, n_dense + j] = gap if gap == gap else 0.0, gap != gap
            for j in range(Y.shape[1]):
                out[row, first + j] = Y[row, j] - origins[part, n_dense + j]
            out[row, ones] = 1.0


@kernel
def _add_levels(
    table: Floats2, codes: Ints2, weights: Floats, rows: Ints, offsets: Ints, levels: OutFloats3
) -> None:
    keep_loops_plain()
    width, (_, n_levels, stride) = table.shape[1], levels.shape
    for number in range(len(levels)):
        entry, stop = offsets[number], offsets[number + 1]
        while entry < stop:
            row, first = rows[np.uint64(entry)], entry
            while entry < stop and rows[np.uint64(entry)] == row:
                entry += 1
            weight, own = (entry - first) * weight_of(weights, row), np.uint64(row)
            for j in range(codes.shape[1]):
                level = codes[own, j]
                add_multiple(
                    weight, table, row * width, levels, (number * n_levels + level) * stride, width
                )
                for k in range(j + 1):
                    levels[number, np.uint64(level), np.uint64(width + codes[own, k])] += weight


@kernel
def _map_sums(
    is_downdate: Bools,
    whole: _Sums,
    own: _Sums,
    targets: Ints2,
    factors: Floats2,
    products: OutFloats3,
    magnitude: OutFloats2,
) -> None:
    """Into the lower triangles."""
    keep_loops_plain()
    (whole_dense, whole_levels), (dense, levels), width = whole, own, own.dense.shape[1]
    for split in range(len(products)):
        downdates = is_downdate[split]
        for i in range(targets.shape[1]):
            a, by = targets[split, i], factors[split, i]
            if a < 0:
                continue
            line = dense[split, i] if i < width else levels[split, i - width]
            total = whole_dense[0, i] if i < width else whole_levels[0, i - width]
            magnitude[split, a] += by * by * (total[i] if downdates else line[i])
            for j in range(i + 1):
                b, value = targets[split, j], total[j] - line[j] if downdates else line[j]
                if b >= 0:
                    value *= by * factors[split, j] * (2.0 if a == b and i != j else 1.0)
                    products[split, np.uint64(max(a, b)), np.uint64(min(a, b))] += value
