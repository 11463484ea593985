"""The errors of leaving one row out of a ridge regression, for all penalties in one pass.

A held-out residual is the fitted one over 1 - h. The row's leverage h is a weighted sum of its
squared coordinates along the eigenvectors. As in the estimator, each copy is left out on its own.
"""

from typing import NamedTuple

import numpy as np

from fastresample._core._interrupts import haltable
from fastresample._core._jit import borrowing, kernel
from fastresample._core._simd import (
    LANES,
    aligned_empty,
    keep_loops_plain,
    load,
    maximum,
    multiply_add,
    padded,
    splat,
    store,
)
from fastresample._core._truth import weight_of
from fastresample._core._types import (
    Bools,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    OutFloats2,
    OutFloats3,
    OutInts,
)
from fastresample.fitters.paths._cholesky import multiply_lines
from fastresample.fitters.paths._gram import Grams
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.tuned._spectra import Spectra
from fastresample.fitters.steps._tables import Numbers


@grouped
class _Rows(NamedTuple):
    values: Floats2
    codes: Ints2
    is_usual: Bools
    """By level: whether it is its factor's commonest, which costs a row nothing."""
    Y: Floats2
    weights: Floats
    train: Ints
    offsets: Ints


@grouped
class _Rotation(NamedTuple):
    """By split: from a row to its coordinates, then its fitted values by target and penalty."""

    fills: Floats2
    centres: Floats2
    lines: Floats3
    """By dense column, then a constant one, then by level."""
    shrinkage: Floats3
    """By coordinate and penalty. A last coordinate, of 1, stands for the intercept."""


def held_out_errors(
    table: Numbers, splits: slice, grams: Grams, spectra: Spectra, alphas: Floats, intercept: bool
) -> tuple[Floats3, Floats2]:
    """By split: their weighted sums by target and penalty, and the largest 1 / (1 - h)²."""
    (n_splits, n_targets, n_alphas, _), p = spectra.slopes.shape, spectra.values.shape[1]
    n_lanes, n_axes, ones = padded(n_alphas), padded(p + 1), p + n_targets
    # The last line, of zeros, is for the columns that a split lacks.
    by_column = np.zeros((n_splits, p + 1, n_axes + n_targets * n_lanes))
    constant, shrinkage = np.zeros_like(by_column[:, :1]), np.zeros((n_splits, n_axes, n_lanes))
    by_column[:, :p, :p], constant[:, 0, p] = spectra.vectors, 1.0
    for target, at in enumerate(range(n_axes, by_column.shape[2], n_lanes)):
        by_column[:, :p, at : at + n_alphas] = spectra.slopes[:, target, :, :p].mT
        constant[:, 0, at : at + n_alphas] = grams.shift[:, p + target, None]
    shrinkage[:, :p, :n_alphas] = 1 / (np.maximum(spectra.values, 0)[:, :, None] + alphas)
    shrinkage[:, p] = intercept / grams.products[:, ones, ones, None]
    usual = table.splits.lasting(("usual", table.codes), lambda: _usual_levels(table))
    rotation = _rotation(table, splits, grams.shift, by_column, constant, usual, shrinkage)
    train, own = table.splits.block.part(splits.start, splits.stop).train, table.splits
    rows = _Rows(
        table.values.array, table.codes.array, usual == np.arange(usual.size), own.truth.values,
        own.weights, train.rows, train.offsets,
    )  # fmt: skip
    sums, n_dense = np.zeros((n_splits, n_targets + 1, n_lanes)), table.dense_columns.size
    room = aligned_empty(4, LANES * max(by_column.shape[2], n_dense + 1))
    haltable(_add_errors, train.rows.size * by_column.shape[2] * (n_dense + n_lanes) // 16)(
        rows, rotation, room, np.empty(table.codes.array.shape[1] + 1, np.int64), sums
    )
    return sums[:, :n_targets, :n_alphas], sums[:, n_targets, :n_alphas]


def _usual_levels(table: Numbers) -> Ints:
    """By level, the commonest of its factor."""
    starts = table.codes.starts
    counts = np.bincount(table.codes.array.ravel(), minlength=starts[-1])
    firsts = [
        start + own.argmax()
        for start, own in zip(starts[:-1], np.split(counts, starts[1:]), strict=False)
    ]
    return np.array(firsts, np.int64).repeat(np.diff(starts))


def _rotation(
    table: Numbers,
    splits: slice,
    means: Floats2,
    by_column: Floats3,
    constant: Floats3,
    usual: Ints,
    shrinkage: Floats3,
) -> _Rotation:
    kept, factor, slots = table.kept[splits], table.factor[splits], table.slots[splits]
    p, each, dense = by_column.shape[1] - 1, np.arange(len(kept))[:, None], table.dense_columns
    places, factor = np.where(kept, kept.cumsum(axis=1) - 1, p), np.where(kept, factor, 0.0)
    centres = np.where(kept, table.shift[splits] + means[each, places] / factor, 0.0)
    lines = np.empty((len(kept), dense.size + 1 + usual.size, by_column.shape[2]))
    lines[:, : dense.size] = by_column[each, places[:, dense]] * factor[:, dense, None]
    if usual.size:
        sizes = np.where(slots < 0, 0.0, table.amounts[splits] * factor[each, slots])
        by_level = by_column[each, places[each, slots]] * sizes[:, :, None]
        offsets = np.zeros((len(kept), 1, p + 1))
        offsets[each, 0, places] = centres * factor * (table.coded_by >= 0)
        constant = constant - offsets @ by_column
        constant += by_level[:, np.unique(usual)].sum(axis=1, keepdims=True)
        np.subtract(by_level, by_level[:, usual], out=lines[:, dense.size + 1 :])
    lines[:, dense.size] = constant[:, 0]
    fills = np.where(kept, table.fill[splits], 0.0)
    return _Rotation(fills.take(dense, axis=1), centres.take(dense, axis=1), lines, shrinkage)


@borrowing
def _add_levels(
    rows: _Rows, row: int, lines: Floats3, first: int, places: OutInts, room: OutFloats2, at: int
) -> None:
    keep_loops_plain()
    n_levels, width = 0, lines.shape[2]
    for j in range(rows.codes.shape[1]):
        level = rows.codes[row, j]
        places[n_levels] = first + level * width
        n_levels += not rows.is_usual[level]
    for j in range(0, width if n_levels else 0, 2 * LANES):
        k = min(j + LANES, width - LANES)
        a, b = load(room, at + j), load(room, at + k)
        for i in range(n_levels):
            a, b = a + load(lines, places[i] + j), b + load(lines, places[i] + k)
        store(room, at + j, a)
        store(room, at + k, b)


@kernel
def _add_errors(
    halt: Bools,
    rows: _Rows,
    rotation: _Rotation,
    room: OutFloats2,
    places: OutInts,
    sums: OutFloats3,
) -> None:
    """`room` is for four rows: as they come, rotated, squared, and their leverages."""
    keep_loops_plain()
    values, _, _, Y, weights, train, offsets = rows
    fills, centres, lines, shrinkage = rotation
    (n_splits, n_axes, n_lanes), (_, n_lines, width) = shrinkage.shape, lines.shape
    rotated, squared, leverages = room.shape[1], 2 * room.shape[1], 3 * room.shape[1]
    depth = values.shape[1] + 1
    for split in range(n_splits):
        stop, lines_at = offsets[split + 1], split * n_lines * width
        for first in range(offsets[split], 0 if halt[0] else stop, LANES):
            for i in range(LANES):
                row = train[min(first + i, stop - 1)]
                for j in range(depth - 1):
                    x = values[row, j]
                    room[0, i * depth + j] = (x if x == x else fills[split, j]) - centres[split, j]
                room[0, (i + 1) * depth - 1] = 1.0
            multiply_lines(room, 0, depth, lines, lines_at, room, rotated, width)
            for i in range(LANES):
                row, at = train[min(first + i, stop - 1)], rotated + i * width
                _add_levels(rows, row, lines, lines_at + depth * width, places, room, at)
                for j in range(0, n_axes, LANES):
                    store(room, squared + i * n_axes + j, load(room, at + j) * load(room, at + j))
            own = split * n_axes * n_lanes
            multiply_lines(room, squared, n_axes, shrinkage, own, room, leverages, n_lanes)
            for i in range(min(LANES, stop - first)):
                row = train[first + i]
                weight = splat(weight_of(weights, row))
                for k in range(0, n_lanes, LANES):
                    slack = splat(1.0) - weight * load(room, leverages + i * n_lanes + k)
                    growth, at = splat(1.0) / (slack * slack), split * sums.shape[1] * n_lanes + k
                    for target in range(Y.shape[1]):
                        fitted = load(room, rotated + i * width + n_axes + target * n_lanes + k)
                        gap = splat(Y[row, target]) - fitted
                        store(sums, at, multiply_add(gap * gap, weight * growth, load(sums, at)))
                        at += n_lanes
                    store(sums, at, maximum(load(sums, at), growth))
