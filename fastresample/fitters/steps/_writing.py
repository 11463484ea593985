"""Apply each split's map to rows: to write them out, or to combine their columns."""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import (
    LANES,
    filled,
    keep_loops_plain,
    load,
    padded,
    store,
)
from fastresample._core._types import (
    Bools2,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    OutFloats2,
    OutInts2,
)
from fastresample.fitters.paths._cholesky import multiply_lines
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.steps._tables import Numbers, Unsupported, Values

_MOST_CELLS_OF_SPARSE, _MOST_ZEROS_PER_NUMBER = 1 << 24, 32
_FEW_CELLS = 1 << 19


@grouped
class _Map(NamedTuple):
    values: Floats2
    codes: Ints2
    coded_by: Ints
    slots: Ints2
    amounts: Floats2
    fill: Floats2
    shift: Floats2
    factor: Floats2
    kept: Bools2


def _map_of(table: Numbers, first: int = 0) -> _Map:
    by_split = table.slots, table.amounts, table.fill, table.shift, table.factor, table.kept
    own: Any = (np.ascontiguousarray(array[first:]) for array in by_split)
    return _Map(table.values.array, table.codes.array, table.coded_by, *own)


def can_be_dense(table: Numbers) -> bool:
    """Else it would take far more time and memory than scikit-learn's sparse matrix."""
    if not table.is_sparse.any():
        return True
    width, n_numbers = table.n_kept.max(), table.dense_columns.size + table.codes.array.shape[1]
    n_cells = table.splits.setting.task.n_rows * width
    is_thick = width <= _MOST_ZEROS_PER_NUMBER * n_numbers
    return bool(n_cells <= (_MOST_CELLS_OF_SPARSE if is_thick else _FEW_CELLS))


def write_rows(
    table: Numbers, rows: RowSets, width: int, closes_up: bool = True, first: int = 0
) -> Floats2:
    """From split `first` on, its kept columns, side by side or else each in its place. The rest
    is zero."""
    out = np.empty((rows.rows.size, width))
    room = max(table.width, table.slots.shape[1], width)
    places, terms = np.empty((4, room), np.int64), np.empty((5, room))
    _write(_map_of(table, first), rows.rows, rows.offsets, closes_up, places, terms, out)
    return out


def written_out(table: Numbers, width: int | None = None) -> Numbers:
    """The same numbers without a map. With a `width`, the kept columns come first."""
    if width is None and not table.is_mapped:
        return table
    if not can_be_dense(table):
        raise Unsupported("its sparse columns are too many to make dense")
    rows, splits = table.splits.stack
    if width is None:
        array = write_rows(table, rows, table.width, closes_up=False)
        kept, has_gaps = table.kept, table.is_open
    else:
        array, kept = write_rows(table, rows, width), np.arange(width) < table.n_kept[:, None]
        has_gaps = np.full(width, table.is_open.any())
    return table.holding(Values(array, has_gaps), splits, kept=kept)


def combine(
    table: Numbers, coefficients: Floats3, rows: RowSets, out: OutFloats2, first: int = 0
) -> None:
    """From split `first` on. `coefficients` is splits × outputs × kept columns, and last the
    intercept."""
    n_outputs, n_dense = padded(coefficients.shape[1]), padded(table.dense_columns.size)
    by_column, lines = np.zeros((n_dense, n_outputs)), np.zeros((LANES + 2, n_dense))
    by_level = np.zeros((table.slots.shape[1] + 1 + LANES, n_outputs))
    has_gaps, places = bool(table.values.has_gaps.any()), np.empty((1, table.width), np.int64)
    _combine(
        _map_of(table, first), coefficients, rows.rows, rows.offsets, has_gaps,
        places, by_column, lines, by_level, out,
    )  # fmt: skip


def hash_query(table: Numbers) -> Floats:
    """By query entry, a number that tells its row from unequal ones."""
    query, width = table.splits.query, table.width + 1
    factors = table.splits.lasting(width, lambda: np.random.default_rng(0).random(width))
    hashes = np.empty((query.rows.size, 1))
    combine(table, np.tile(factors, (len(query), 1, 1)), query, hashes)
    return hashes[:, 0]


@kernel
def _write(
    table: _Map,
    rows: Ints,
    offsets: Ints,
    closes_up: bool,
    places: OutInts2,
    terms: OutFloats2,
    out: OutFloats2,
) -> None:
    keep_loops_plain()
    values, codes, coded_by, slots, amounts, fill, shift, factor, kept = table
    sources, targets, of_column, of_level = 0, 1, 2, 3
    fills, shifts, factors, blank, hits = 0, 1, 2, 3, 4
    width = out.shape[1]
    for split in range(offsets.size - 1):
        n_dense = n_kept = source = 0
        for j in range(width):
            terms[blank, j] = 0.0
        for j in range(coded_by.size):
            place = n_kept if closes_up else j
            is_kept = kept[split, j] and place < width
            places[of_column, j] = place if is_kept else -1
            n_kept += is_kept
            if is_kept and coded_by[j] >= 0:
                terms[blank, place] = (0.0 - shift[split, j]) * factor[split, j]
            elif is_kept:
                places[sources, n_dense], places[targets, n_dense] = source, place
                terms[fills, n_dense], terms[shifts, n_dense] = fill[split, j], shift[split, j]
                terms[factors, n_dense] = factor[split, j]
                n_dense += 1
            source += coded_by[j] < 0
        n_coded = codes.shape[1] if n_dense < n_kept else 0
        for level in range(slots.shape[1]):
            j = slots[split, level]
            places[of_level, level] = places[of_column, j] if j >= 0 else -1
            terms[hits, level] = (amounts[split, level] - shift[split, j]) * factor[split, j]
        n_blank, n_straight, room = width if n_dense < width else 0, 0, terms.shape[1]
        for j in range(LANES - 1, n_dense, LANES):  # Columns that keep their places go in lanes.
            n_straight += LANES * (places[sources, j] == j and places[targets, j] == j)
        for entry in range(np.uint64(offsets[split]), np.uint64(offsets[split + 1])):
            row, at = np.uint64(rows[entry]), np.int64(entry) * width
            for j in range(0, n_blank - LANES + 1, LANES):
                store(out, at + j, load(terms, blank * room + j))
            for j in range(n_blank - n_blank % LANES, n_blank):
                out[entry, j] = terms[blank, j]
            for j in range(0, n_straight, LANES):
                lanes = load(values, rows[entry] * values.shape[1] + j)
                lanes = filled(lanes, load(terms, fills * room + j)) - load(
                    terms, shifts * room + j
                )
                store(out, at + j, lanes * load(terms, factors * room + j))
            for j in range(n_straight, n_dense):
                x = values[row, np.uint64(places[sources, j])]
                x = x if x == x else terms[fills, j]
                out[entry, np.uint64(places[targets, j])] = (x - terms[shifts, j]) * terms[
                    factors, j
                ]
            for j in range(n_coded):
                code = np.uint64(codes[row, j])
                if places[of_level, code] >= 0:
                    out[entry, np.uint64(places[of_level, code])] = terms[hits, code]


@kernel
def _combine(
    table: _Map,
    coefficients: Floats3,
    rows: Ints,
    offsets: Ints,
    has_gaps: bool,
    places: OutInts2,
    by_column: OutFloats2,
    lines: OutFloats2,
    by_level: OutFloats2,
    out: OutFloats2,
) -> None:
    """`by_column` is for the outputs' factors; `lines` for four rows, the fills and the shifts;
    and `by_level` for each level's terms, then the constant ones and those rows' results."""
    keep_loops_plain()
    values, codes, coded_by, slots, amounts, fill, shift, factor, kept = table
    n_outputs, n_levels, n_padded = out.shape[1], slots.shape[1], by_level.shape[1]
    fills, shifts, width, results = LANES, LANES + 1, lines.shape[1], n_levels + 1
    n_plain = 0 if has_gaps else values.shape[1] - values.shape[1] % LANES
    for split in range(offsets.size - 1):
        n_kept = source = 0
        for k in range(n_outputs):
            by_level[n_levels, k] = coefficients[split, k, -1]
        for j in range(coded_by.size):
            is_kept, places[0, j] = kept[split, j], n_kept
            for k in range(n_outputs):
                slope = coefficients[split, k, n_kept] * factor[split, j] if is_kept else 0.0
                if coded_by[j] < 0:
                    by_column[source, k] = slope
                elif is_kept:
                    by_level[n_levels, k] -= slope * shift[split, j]
            if coded_by[j] < 0:
                lines[fills, source] = fill[split, j] if is_kept else 0.0
                lines[shifts, source] = shift[split, j] if is_kept else 0.0
                source += 1
            n_kept += is_kept
        for level in range(n_levels):
            j = slots[split, level]
            size = amounts[split, level] * factor[split, j]
            for k in range(n_outputs):
                is_kept = j >= 0 and kept[split, j]
                by_level[level, k] = coefficients[split, k, places[0, j]] * size if is_kept else 0.0
        for first in range(offsets[split], offsets[split + 1], LANES):
            n_rows = offsets[split + 1] - first if offsets[split + 1] < first + LANES else LANES
            for i in range(n_rows):
                row = rows[first + i]
                for j in range(0, n_plain, LANES):
                    lanes = load(values, row * values.shape[1] + j)
                    store(lines, i * width + j, lanes - load(lines, shifts * width + j))
                for j in range(n_plain, values.shape[1]):
                    x = values[np.uint64(row), j]
                    lines[i, j] = (x if x == x else lines[fills, j]) - lines[shifts, j]
            multiply_lines(lines, 0, width, by_column, 0, by_level, results * n_padded, n_padded)
            for i in range(n_rows):
                for k in range(0, n_padded, LANES):
                    total = load(by_level, n_levels * n_padded + k)
                    for j in range(codes.shape[1]):
                        level = codes[np.uint64(rows[first + i]), j]
                        total = total + load(by_level, level * n_padded + k)
                    at = (results + i) * n_padded + k
                    store(by_level, at, total + load(by_level, at))
                for k in range(n_outputs):
                    out[first + i, k] = by_level[results + i, k]
