"""Each training set's centred cross-products, without a pass over its rows.

A fold's matrix is that of all rows minus that of its test rows, centred
afterwards (Engstrøm and Jensen's cvmatrix does the same). A bootstrap sample's
is summed over its distinct rows, weighted by their counts.
"""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from fastresample._core._jit import kernel, uncounted
from fastresample._core._rows import RowSets
from fastresample._core._simd import (
    LANES,
    aligned_empty,
    keep_loops_plain,
    lane_sum,
    load,
    multiply_add,
    padded,
    splat,
    splat_at,
    store,
)
from fastresample._core._task import Task
from fastresample._core._truth import weight_of, weights_of
from fastresample._core._types import (
    Array,
    Bools,
    Floats,
    Floats2,
    Floats3,
    Ints,
    OutFloats2,
    OutFloats3,
    OutInts,
)
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths._blocks import ByUniverse, chunks, defining_rows
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.steps._scaler import MARGIN_OF_SHARED_SUMS, Scaler, squared_scale
from fastresample.splitters._block import Block

MAX_AMPLIFICATION = 1e6
"""How much cancellation and conditioning may magnify rounding. Times 2⁻⁵², it
leaves a factor of about 50 below the 1e-8 that an exact path promises."""
WIDEST_FOR_KERNELS = 96
"""Beyond this many columns, BLAS and LAPACK are faster."""

CHUNK_BYTES = 1 << 20
_ROWS_PER_PASS = 64
_TURN_BYTES = 1 << 18


@grouped
class Grams(NamedTuple):
    """By split. Columns are those of `GramSource.table`."""

    products: OutFloats3
    """Weighted cross-products of ``table - shift``."""
    shift: OutFloats2
    magnitude: OutFloats2
    """Each diagonal entry before anything was subtracted: the scale of its rounding."""
    variance: OutFloats2
    """What the scaler divides by, squared: 1 without one, NaN if it is in doubt."""

    @property
    def size(self) -> int:
        """By which `interruptible` judges how long a call may take."""
        return self.products.size


Chunk: TypeAlias = tuple[slice, slice, Grams, Callable[[Floats3, OutFloats2], None]]
"""Some splits, their query entries, their matrices, and what predicts those from coefficients.
These are splits × targets × columns, with the intercept at `ones`."""


class Products(Protocol):
    """The cross-products of one block: of the features, the targets, and a column of `ones`."""

    n_features: int
    n_targets: int
    ones: int
    origin: Floats
    """What was subtracted from each column beforehand."""

    def chunks(self) -> Iterator[Chunk]:
        """A cache-sized range of splits at a time."""

    def binary_columns(self, splits: slice) -> Array:
        """Whether each feature is an indicator, by split or for all."""


def width_obstacle(n_rows: int, n_columns: int, most: int) -> str | None:
    """For paths that have no form but columns × columns."""
    widest = min(most, max(n_rows // 2, WIDEST_FOR_KERNELS))
    if n_columns > widest:
        return f"with {n_rows:,} rows the fast path takes {widest:,} columns, not {n_columns:,}"
    return None


def constant_columns(X: Floats2) -> Ints:
    suspects = np.flatnonzero((X[:: max(1, len(X) // 8)] == X[0]).all(axis=0))
    return suspects[(X[:, suspects] == X[0, suspects]).all(axis=0)] if suspects.size else suspects


class GramSource:
    """`table` holds the features, the targets, a column of ones, and padding."""

    def __init__(
        self, X: Floats2, Y: Floats2, weights: Floats, intercept: bool, scaler: Scaler
    ) -> None:
        is_centred = intercept or scaler.centres  # A constant column then gets no coefficient.
        if is_centred and (constant := constant_columns(X)).size:
            X = np.ascontiguousarray(np.delete(X, constant, axis=1))
        self._X, self.n_features, self.n_targets = X, X.shape[1], Y.shape[1]
        self.ones = self.n_features + self.n_targets
        self.weights, self.intercept = weights, intercept
        self.scaler = Scaler(scaler.centres and not intercept, scaler.scales)
        """What is left for it to do: an intercept undoes its centring."""
        # Any origin near the data will do; it spares the sums most of their cancellation.
        self.origin = np.zeros(padded(self.ones + 1))
        sample = slice(None, None, max(1, len(X) // 1024))
        if is_centred:
            self.origin[: self.n_features] = X[sample].mean(axis=0)
        if intercept:
            self.origin[self.n_features : self.ones] = Y[sample].mean(axis=0)
        self.table = np.empty((len(X), self.origin.size))
        _fill_table(X, Y, self.origin, self.table)
        self._whole = ByUniverse[tuple[Floats3, Floats3]]()

    def with_weights(self, weights: Floats) -> "GramSource":
        other = copy.copy(self)
        other.weights, other._whole = weights, ByUniverse()
        return other

    def on(self, block: Block, query: RowSets) -> Products:
        return _OfBlock(self, block, query)

    @cached_property
    def is_binary(self) -> Bools:
        X = self._X
        found: Bools = ((X == 0) | (X == 1)).all(axis=0)
        return found

    def of(self, block: Block) -> Grams:
        is_downdate, shape = block.is_complement, (len(block), self.origin.size)
        products, plain = totals = self._sums(defining_rows(block))
        if is_downdate.any():
            totals = self._whole.get(block.universe, lambda rows: self._sums(RowSets.single(rows)))
        grams = Grams(products, *np.empty((3, *shape)))
        grams.shift.fill(0.0)
        grams.variance.fill(1.0)
        if self.scaler:
            flags = self.scaler.centres, self.scaler.scales
            origin = self.origin[: self.n_features]
            _fit_scaler(is_downdate, totals[1], plain, origin, self.ones, *flags, grams)
        centre(is_downdate, totals[0], self.ones, self.intercept, grams)
        return grams

    def _sums(self, sets: RowSets) -> tuple[Floats3, Floats3]:
        """By set: weighted cross-products, and the scaler's unweighted sums and squares."""
        plain = plain_sums(self.table, sets) if self.scaler else np.zeros((0, 2, self.origin.size))
        return cross_products(self.table, self.weights, sets, self.n_features), plain


class _OfBlock:
    def __init__(self, source: GramSource, block: Block, query: RowSets) -> None:
        self._source, self._block, self._query = source, block, query
        self.n_features, self.n_targets = source.n_features, source.n_targets
        self.ones, self.origin = source.ones, source.origin

    def chunks(self) -> Iterator[Chunk]:
        step = CHUNK_BYTES // (8 * self.origin.size**2)
        for splits, entries, part, asked in chunks(self._block, self._query, step):
            yield splits, entries, self._source.of(part), partial(self._predict, asked)

    def binary_columns(self, splits: slice) -> Array:
        return self._source.is_binary

    def _predict(self, query: RowSets, coefficients: Floats3, values: OutFloats2) -> None:
        linear_values(self._source.table, coefficients, query.rows, query.offsets, values)


def cross_products(table: Floats2, weights: Floats, sets: RowSets, n_features: int) -> Floats3:
    """By set, at least their lower triangle."""
    width = table.shape[1]
    products = np.zeros((len(sets), width, width))
    if n_features <= WIDEST_FOR_KERNELS:
        room, ends = aligned_empty(2, _ROWS_PER_PASS, width), np.empty(_ROWS_PER_PASS, np.int64)
        cursors = sets.offsets.copy()
        _cross_products(table, weights, sets.rows, sets.offsets, cursors, ends, room, products)
        return products
    for number in range(len(sets)):
        rows, counts = np.unique(sets[number], return_counts=True)
        part = table[rows]
        if weights.size or rows.size < sets[number].size:
            part *= np.sqrt(counts * weights_of(weights, rows))[:, None]
        np.matmul(part.T, part, out=products[number])
    return products


def plain_sums(table: Floats2, sets: RowSets) -> Floats3:
    """By set, a line of unweighted sums and one of squares."""
    plain = np.zeros((len(sets), 2, table.shape[1]))
    _plain_sums(table, sets.rows, sets.offsets, plain)
    return plain


def regression_source(recipe: Recipe, task: Task, X: Floats2) -> GramSource:
    intercept = bool(recipe.params["fit_intercept"])
    return GramSource(X, task.truth.values, task.fit_weights, intercept, recipe.scaler)


@kernel
def _fill_table(X: Floats2, Y: Floats2, origin: Floats, table: OutFloats2) -> None:
    keep_loops_plain()
    p, ones, width = X.shape[1], X.shape[1] + Y.shape[1], table.shape[1]
    for row in range(len(table)):
        for j in range(0, p - p % LANES, LANES):
            store(table, row * width + j, load(X, row * p + j) - load(origin, j))
        for j in range(p - p % LANES, width):
            value = X[row, j] if j < p else Y[row, j - p] if j < ones else 1.0 * (j == ones)
            table[row, j] = value - origin[j]


@uncounted
def _add_outer_products(room: Floats3, n_rows: int, out: Floats3, at: int) -> None:
    """Add ``room[0, :n_rows].T @ room[1, :n_rows]`` to the matrix at position `at` of `out`.

    Only tiles that touch the lower triangle are computed, each held in registers.
    """
    keep_loops_plain()
    width, right = room.shape[2], room.size // 2
    for i in range(0, width, LANES):
        for j in range(0, i + 1, 2 * LANES):
            # A tile that would pass the diagonal does its first half twice, to the same effect.
            k = min(j + LANES, i)
            first = at + i * width
            second, third, fourth = first + width, first + 2 * width, first + 3 * width
            a0, a1 = load(out, first + j), load(out, first + k)
            b0, b1 = load(out, second + j), load(out, second + k)
            c0, c1 = load(out, third + j), load(out, third + k)
            d0, d1 = load(out, fourth + j), load(out, fourth + k)
            for row in range(0, n_rows * width, width):
                u, v = load(room, right + row + j), load(room, right + row + k)
                x = splat_at(room, row + i)
                a0, a1 = multiply_add(x, u, a0), multiply_add(x, v, a1)
                x = splat_at(room, row + i + 1)
                b0, b1 = multiply_add(x, u, b0), multiply_add(x, v, b1)
                x = splat_at(room, row + i + 2)
                c0, c1 = multiply_add(x, u, c0), multiply_add(x, v, c1)
                x = splat_at(room, row + i + 3)
                d0, d1 = multiply_add(x, u, d0), multiply_add(x, v, d1)
            store(out, first + j, a0)
            store(out, first + k, a1)
            store(out, second + j, b0)
            store(out, second + k, b1)
            store(out, third + j, c0)
            store(out, third + k, c1)
            store(out, fourth + j, d0)
            store(out, fourth + k, d1)


@kernel
def _cross_products(
    table: Floats2,
    weights: Floats,
    rows: Ints,
    offsets: Ints,
    cursors: OutInts,
    ends: OutInts,
    room: OutFloats3,
    products: OutFloats3,
) -> None:
    """Lower triangles only. Adjacent copies of a row are summed as one.

    `ends` is for where each run of them ends; `room` for their rows, plain and then weighted.
    """
    keep_loops_plain()
    width, n_left = table.shape[1], offsets[products.shape[0]] - offsets[0]
    while n_left:  # The sets take turns, so that a large table is read from memory once.
        for number in range(products.shape[0]):
            entry, stop = cursors[number], offsets[number + 1]
            if entry == stop:
                continue
            n_rows, start = 0, entry
            while entry < stop - 1 and n_rows < _ROWS_PER_PASS:
                ends[n_rows] = entry + 1
                n_rows += rows[np.uint64(entry)] != rows[np.uint64(entry + 1)]
                entry += 1
            if n_rows < _ROWS_PER_PASS:
                ends[n_rows] = entry = stop
                n_rows += 1
            for i in range(n_rows):
                row, count, start = rows[np.uint64(start)], ends[i] - start, ends[i]
                weight = splat(count * weight_of(weights, row))
                for j in range(0, width, LANES):
                    lanes = load(table, row * width + j)
                    store(room, i * width + j, lanes)
                    store(room, (_ROWS_PER_PASS + i) * width + j, weight * lanes)
            _add_outer_products(room, n_rows, products, number * width * width)
            n_left -= entry - cursors[number]
            cursors[number] = entry


@kernel
def _plain_sums(table: Floats2, rows: Ints, offsets: Ints, plain: OutFloats3) -> None:
    width = table.shape[1]
    for number in range(plain.shape[0]):
        for start in range(offsets[number], offsets[number + 1], _ROWS_PER_PASS):
            for j in range(0, width, LANES):
                at = 2 * number * width + j
                total, squares = load(plain, at), load(plain, at + width)
                for entry in range(start, min(start + _ROWS_PER_PASS, offsets[number + 1])):
                    lanes = load(table, rows[entry] * width + j)
                    total = total + lanes
                    squares = multiply_add(lanes, lanes, squares)
                store(plain, at, total)
                store(plain, at + width, squares)


@kernel
def _fit_scaler(
    is_downdate: Bools,
    whole: Floats3,
    plain: Floats3,
    origin: Floats,
    ones: int,
    centres: bool,
    scales: bool,
    grams: Grams,
) -> None:
    """From `_plain_sums`. These cannot vouch for a column that the scaler takes to be constant."""
    keep_loops_plain()
    _, shift, _, variance = grams
    for split in range(len(plain)):
        for j in range(origin.size):
            count, total, squares = plain[split, 0, ones], plain[split, 0, j], plain[split, 1, j]
            size = squares
            if is_downdate[split]:
                count, size = whole[0, 0, ones] - count, whole[0, 1, j]
                total, squares = whole[0, 0, j] - total, size - squares
            mean = total / count
            spread = squares / count - mean * mean
            if scales:
                learnt = squared_scale(count, mean + origin[j], spread, MARGIN_OF_SHARED_SUMS)
                is_sound = learnt == spread and spread * MAX_AMPLIFICATION > size / count
                variance[split, j] = learnt if is_sound else np.nan
            if centres:
                shift[split, j] = mean


@kernel
def centre(is_downdate: Bools, whole: Floats3, ones: int, intercept: bool, grams: Grams) -> None:
    """Subtract from the whole, and centre on the weighted means, or else on the scaler's shift.

    A training set without weight gets a NaN shift, which fails every later guard.
    """
    keep_loops_plain()
    products, shift, magnitude, _ = grams
    width = shift.shape[1]
    for split in range(len(products)):
        at, downdates = split * width * width, is_downdate[split]
        for j in range(width):
            magnitude[split, j] = whole[0, j, j] if downdates else products[split, j, j]
        for j in range(0, width * width if downdates else 0, LANES):
            store(products, at + j, load(whole, j) - load(products, at + j))
        for i in range(width):
            for j in range(i):
                products[split, j, i] = products[split, i, j]
        mass, sums = products[split, ones, ones], at + ones * width
        per_mass = 1 / mass if mass * MAX_AMPLIFICATION > magnitude[split, ones] else np.nan
        for j in range(ones):
            shift[split, j] += (products[split, ones, j] if intercept else 0.0) * per_mass
        # Σ w (z - c)(z - c)' = Σ w z z' - c s' - (s - mass c) c'. The row of s = Σ w z goes last.
        for i in range(ones + 1):
            own = shift[split, i]
            by_sums, by_shift = splat(-own), splat(mass * own - products[split, ones, i])
            for j in range(0, width, LANES):
                lanes = load(products, at + i * width + j)
                lanes = multiply_add(by_sums, load(products, sums + j), lanes)
                lanes = multiply_add(by_shift, load(shift, split * width + j), lanes)
                store(products, at + i * width + j, lanes)
            if not intercept:
                magnitude[split, i] += mass * own * own


@kernel
def linear_values(
    table: Floats2, coefficients: Floats3, rows: Ints, offsets: Ints, values: OutFloats2
) -> None:
    """Each entry's row of `table` times its split's coefficients, which are targets × columns."""
    keep_loops_plain()
    n_targets, width = coefficients.shape[1], table.shape[1]
    n_turns = 1 + table.size * 8 // _TURN_BYTES  # As in `_cross_products`.
    for turn in range(n_turns):
        for split in range(coefficients.shape[0]):
            first, size = offsets[split], offsets[split + 1] - offsets[split]
            start, stop = first + size * turn // n_turns, first + size * (turn + 1) // n_turns
            for target in range(n_targets):
                at = (split * n_targets + target) * width
                for entry in range(start, stop):
                    row, total = rows[entry] * width, splat(0.0)
                    for j in range(0, width, LANES):
                        lanes = load(table, row + j)
                        total = multiply_add(lanes, load(coefficients, at + j), total)
                    values[entry, target] = lane_sum(total)
