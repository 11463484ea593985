"""Each training set's counts and moments. A fold's are the universe's less its test rows'."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import keep_loops_plain
from fastresample._core._truth import weight_of
from fastresample._core._types import (
    NO_FLOATS,
    NO_INTS,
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
from fastresample.fitters.steps._splits import Splits, remembered
from fastresample.fitters.steps._tables import Codes, Numbers, Values

_MOST_CANCELLATION = 1e3


class Grouping(NamedTuple):
    """Each row's class and weight in a sum. What is empty does not apply."""

    key: Hashable = None
    classes: Ints = NO_INTS
    n_classes: int = 1
    weights: Floats = NO_FLOATS


ALL_ROWS = Grouping()


class Moments(NamedTuple):
    """By split and column, of the cells that are no gaps."""

    counts: Floats2
    means: Floats2
    variances: Floats2


def count_levels(codes: Codes, sets: RowSets, grouping: Grouping = ALL_ROWS) -> Floats3:
    """By set, class and level."""
    counts = np.zeros((len(sets), grouping.n_classes, codes.starts[-1]))
    _count(codes.array, sets.rows, sets.offsets, grouping.classes, grouping.weights, counts)
    return counts


def training_levels(codes: Codes, splits: Splits, grouping: Grouping = ALL_ROWS) -> Floats3:
    def count() -> Floats3:
        return _of_training(splits, key, lambda sets: count_levels(codes, sets, grouping))

    key = codes, grouping.key
    return remembered(splits.scratch, (key, splits), count)


def added_up(by_level: Array, targets: Ints2, n_targets: int) -> Floats2:
    """Splits × levels, summed by the target that each level has in its split. -1 has none."""
    cells = targets + np.arange(1, len(targets) * (n_targets + 1) + 1, n_targets + 1)[:, None]
    sums = np.bincount(cells.ravel(), by_level.ravel(), len(targets) * (n_targets + 1))
    return sums.reshape(len(targets), -1)[:, 1:]


def observed_moments(values: Values, splits: Splits) -> Moments:
    return _observed(values, splits)[0]


def moments(table: Numbers) -> Moments:
    """With the gaps filled, and the map applied."""
    counts, means, variances = np.empty((3, *table.kept.shape))
    n_train, dense = table.splits.n_train[:, None], table.dense_columns
    if table.is_coded:
        levels = training_levels(table.codes, table.splits)[:, 0] * table.amounts
        sums = added_up(levels, table.slots, table.width)
        squares = added_up(levels * table.amounts, table.slots, table.width)
        counts[:], means[:] = n_train, sums / n_train
        variances[:] = (n_train * squares - sums * sums) / (n_train * n_train)  # Whole numbers.
    if dense.size:
        own = observed_moments(table.values, table.splits)
        where = dense if table.is_coded else slice(None)
        counts[:, where], means[:, where], variances[:, where] = own
    if (filled := dense[table.values.has_gaps & ~table.is_open[dense]]).size:
        share, fill = counts[:, filled] / n_train, table.fill[:, filled]
        gap = np.where(share > 0, means[:, filled] - fill, 0.0)
        spread = np.where(share > 0, variances[:, filled], 0.0) + (1 - share) * gap * gap
        counts[:, filled], variances[:, filled] = n_train, share * spread
        means[:, filled] = np.where(share < 1, fill + share * gap, means[:, filled])
    if table.is_scaled:
        means, variances = (means - table.shift) * table.factor, variances * table.factor**2
    return Moments(counts, means, variances)


def centred_sums(table: Numbers, grouping: Grouping, means: Floats2) -> tuple[Floats3, Floats2]:
    """By split and class: the sums of each column's distances from `means`, and the weight."""
    splits, dense = table.splits, table.dense_columns
    ones = Codes(np.zeros((len(table.values.array), 1), np.int64), np.arange(2))
    mass = training_levels(splits.fixed(("ones", len(ones.array)), lambda: ones), splits, grouping)
    centres = means / table.factor + table.shift if table.is_scaled else means
    sums = np.empty((len(splits), grouping.n_classes, table.width))
    if table.is_coded:
        levels = training_levels(table.codes, splits, grouping) * table.amounts[:, None]
        for k in range(grouping.n_classes):
            sums[:, k] = added_up(levels[:, k], table.slots, table.width) - mass[:, k] * centres
    if dense.size:
        where = dense if table.is_coded else slice(None)
        origins, own = _sums(table.values, splits, grouping, _observed(table.values, splits)[1])
        counts, centres = own[:, :, 0], centres[:, None, where]
        distances = own[:, :, 1] + counts * (origins[:, None] - centres)
        if (has_gaps := table.values.has_gaps).any():
            gaps = (mass - counts) * (table.fill[:, None, where] - centres)
            distances += np.where(has_gaps, gaps, 0.0)
        sums[:, :, where] = distances
    return sums * table.factor[:, None] if table.is_scaled else sums, mass[:, :, 0]


def _of_training(splits: Splits, key: Hashable, add_up: Callable[[RowSets], Array]) -> Array:
    sums, is_complement = add_up(splits.defining), splits.block.is_complement
    if is_complement.all():
        np.subtract(splits.of_universe(key, add_up), sums, out=sums)
    elif is_complement.any():
        sums[is_complement] = splits.of_universe(key, add_up) - sums[is_complement]
    return sums


def _observed(values: Values, splits: Splits) -> tuple[Moments, Bools]:
    """Also gives the splits whose own rows had to be summed."""

    def moments_from(is_direct: Bools) -> tuple[Moments, Floats2]:
        origins, sums = _sums(values, splits, ALL_ROWS, is_direct)
        counts = sums[:, 0, 0]
        drifts = sums[:, 0, 1] / counts
        squares = np.maximum(sums[:, 0, 2] - drifts * sums[:, 0, 1], 0.0)
        return Moments(counts, origins + drifts, squares / counts), squares

    def find() -> tuple[Moments, Bools]:
        is_direct = ~splits.block.is_complement
        found, squares = moments_from(is_direct)
        if not is_direct.all():
            magnitude = _of_universe(values, splits, ALL_ROWS)[1][0, 0, 2]
            has_cancelled = (squares * _MOST_CANCELLATION < magnitude).any(axis=1) & ~is_direct
            has_cancelled |= ~(magnitude < np.inf).all()
            if has_cancelled.any():
                is_direct |= has_cancelled
                found = moments_from(is_direct)[0]
        return found, is_direct

    return remembered(splits.scratch, (values, splits), find)


def _sums(
    values: Values, splits: Splits, grouping: Grouping, is_direct: Bools
) -> tuple[Floats2, Array]:
    """The origins, and by split and class the weights, sums and squares about them."""
    if is_direct.all():
        return _about(values, splits.block.train, grouping, None)
    origin, whole = _of_universe(values, splits, grouping)
    origins, sums = _about(values, splits.block.test, grouping, origin)
    np.subtract(whole, sums, out=sums)
    if is_direct.any():
        train = splits.block.select(np.flatnonzero(is_direct)).train
        origins[is_direct], sums[is_direct] = _about(values, train, grouping, None)
    return origins, sums


def _of_universe(values: Values, splits: Splits, grouping: Grouping) -> tuple[Floats2, Array]:
    key = values, grouping.key
    return splits.of_universe(key, lambda sets: _about(values, sets, grouping, None))


def _about(
    values: Values, sets: RowSets, grouping: Grouping, origin: Floats2 | None
) -> tuple[Floats2, Array]:
    """Without an origin, each set's first value serves, so that a constant column sums to zero."""
    width = values.array.shape[1]
    origins = np.full((len(sets), width), np.nan if origin is None else origin)
    sums = np.zeros((len(sets), grouping.n_classes, 3, width))
    _add_rows(
        values.array, sets.rows, sets.offsets, grouping.classes, grouping.weights, origins,
        sums.reshape(-1, 3, width),
    )  # fmt: skip
    return origins, sums


@kernel
def _count(
    codes: Ints2, rows: Ints, offsets: Ints, classes: Ints, weights: Floats, counts: OutFloats3
) -> None:
    keep_loops_plain()
    for number in range(len(counts)):
        for entry in range(offsets[number], offsets[number + 1]):
            row = np.uint64(rows[np.uint64(entry)])
            k, weight = np.uint64(classes[row] if classes.size else 0), weight_of(weights, row)
            for j in range(codes.shape[1]):
                counts[number, k, np.uint64(codes[row, j])] += weight


@kernel
def _add_rows(
    values: Floats2,
    rows: Ints,
    offsets: Ints,
    classes: Ints,
    weights: Floats,
    origins: OutFloats2,
    sums: OutFloats3,
) -> None:
    n_classes = len(sums) // len(origins)
    for number in range(len(origins)):
        first, stop = offsets[number], offsets[number + 1]
        for j in range(values.shape[1]):
            entry = first
            while origins[number, j] != origins[number, j]:
                origins[number, j] = values[rows[entry], j] if entry < stop else 0.0
                entry += 1
        for entry in range(first, stop):
            row = np.uint64(rows[np.uint64(entry)])
            at = np.uint64(number * n_classes + (classes[row] if classes.size else 0))
            weight = weight_of(weights, row)
            for j in range(values.shape[1]):
                gap = values[row, j] - origins[number, j]
                is_known = gap == gap
                gap = gap if is_known else 0.0
                sums[at, 0, j] += weight if is_known else 0.0
                sums[at, 1, j] += weight * gap
                sums[at, 2, j] += gap * gap
