"""A table from the steps, as the solver reads it: a few splits' rows at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._simd import padded
from fastresample._core._types import NO_INTS, Bools, Floats, Ints, Ints2
from fastresample.fitters.paths.logistic._splits import Data, Splits
from fastresample.fitters.paths.logistic._twins import as_stacked_twins, as_twins, find_twins
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import write_rows

_CELLS_AT_ONCE = 1 << 19
_ROWS_PER_RUN = 4000
"""Writing so many takes as long as starting a run of splits."""
_MOST_COMBINATIONS, _ROWS_PER_COMBINATION = 256, 8
_FEWEST_INDICATORS = 4
"""Fewer are quicker as columns than as a code."""


class _Bundles(NamedTuple):
    """Factors whose levels are coded together, so that a pass costs one term for them all."""

    is_bundled: Bools
    """By column of the table."""
    combinations: Ints2
    """By row and bundle. Those of all bundles are numbered in one sequence."""
    levels: Ints2
    """Of each combination; -1 fills the lines."""


def laid_out(
    table: Numbers,
    intercept: bool,
    class_weights: Floats,
    takes_codes: bool,
    may_share: bool = False,
) -> Iterator[tuple[slice, slice, Data, Splits]]:
    """As `chunks`, for splits that keep equally many columns.

    Each has rows of its own, as `Splits.stack` gives them, unless they `may_share` one table.
    """
    is_set = table.shift.any(axis=0)  # Centred indicators are not zero anywhere.
    factors = sorted({*table.coded_by.tolist()} - {-1, *table.coded_by[is_set].tolist()})
    factors = factors if takes_codes else []
    key = table.codes, table.coded_by.tobytes(), tuple(factors)
    is_bundled, combinations, levels = table.splits.fixed(key, lambda: _bundles(table, factors))
    n_features = int((~is_bundled).sum() if levels.size else table.n_kept[0])
    n_columns, query, n_splits = n_features + intercept, table.splits.query, len(table.splits)
    width = padded(max(n_columns, 1))
    # A level without a column has the first slot, which stays zero.
    hits = np.zeros((n_splits, padded(int(is_bundled.sum()) + 1) if levels.size else 0))
    hits[:, 1 : is_bundled.sum() + 1] = np.where(table.kept, table.factor, 0.0)[:, is_bundled]
    slots = np.append(is_bundled.cumsum() * is_bundled, 0)[table.slots]
    slots = np.column_stack([slots, np.zeros(n_splits, np.int64)])
    dense = replace(table, kept=table.kept & ~is_bundled)
    bounds = _runs_of_one_table(dense) if may_share else None
    twins = _twins(table) if table.splits.is_shared else NO_INTS
    per_row = width + combinations.shape[1] + 4 if bounds is None else 4
    step = max(1, _CELLS_AT_ONCE // int(table.splits.n_train.max() * per_row))
    for first, stop in pairwise([0, n_splits] if bounds is None else bounds):
        for start in range(first, stop, step):
            part = slice(start, min(start + step, stop))
            own = table.splits.select(np.arange(part.start, part.stop))
            scalers = np.zeros((len(own), 3, width))
            scalers[:, 1] = 1.0
            if bounds is None:
                rows, own = own.stack
                train = as_stacked_twins(own.block.train, rows.rows, twins)
                cells = write_rows(dense, rows, width, first=start)
                codes = combinations.take(rows.rows, axis=0) if levels.size else combinations
            else:
                train = as_twins(own.block.train.rows, twins)
                if start == first:
                    rows, codes = RowSets.single(np.arange(len(table.values.array))), combinations
                    cells = write_rows(_unmapped(dense, first), rows, width)
                for line, given in enumerate((table.shift, table.factor, table.fill)):
                    scalers[:, line, : dense.n_kept[first]] = given[part][:, dense.kept[first]]
            cells[:, n_features:n_columns] = 1.0
            labels = own.truth.codes if own.truth.is_classification else rows.rows
            sets = train, own.block.train.offsets, own.query.rows, own.query.offsets
            yield (
                part, slice(query.offsets[part.start], query.offsets[part.stop]),
                Data(cells, n_features, n_columns, labels, own.weights, class_weights, codes),
                Splits(*sets, scalers, hits[part], slots[part].take(levels, axis=1)),
            )  # fmt: skip


def _twins(table: Numbers) -> Ints:
    task, columns = table.splits.setting.task, [table.values.array, table.codes.array]
    key = "twins", table.values, table.codes
    return table.splits.lasting(key, lambda: find_twins(columns, task.truth, task.fit_weights))


def _runs_of_one_table(table: Numbers) -> list[int] | None:
    """The bounds of runs of splits that differ only in how they fill, shift and scale the kept
    columns, which the kernel can do. None if each is better off with its own rows written out."""
    splits, n_rows = table.splits, len(table.values.array)
    if not (splits.is_shared and (table.factor > 0).all()):
        return None
    is_written = np.take_along_axis(table.kept, table.slots, axis=1) & (table.slots >= 0)
    traits = (
        table.kept,
        np.where(is_written, table.slots, -1),
        np.where(is_written, table.amounts, 0),
    )
    is_new = np.any([(own[1:] != own[:-1]).any(axis=1) for own in traits], axis=0)
    bounds = [0, *(1 + np.flatnonzero(is_new)).tolist(), len(splits)]
    n_written = (len(bounds) - 1) * (n_rows + _ROWS_PER_RUN)
    return bounds if n_written <= splits.n_train.sum() + _ROWS_PER_RUN else None


def _unmapped(table: Numbers, split: int) -> Numbers:
    """For one split: its kept columns before they are filled, shifted and scaled."""
    shape, own = (1, table.width), slice(split, split + 1)
    return replace(
        table, slots=table.slots[own], amounts=table.amounts[own], kept=table.kept[own],
        fill=np.full(shape, np.nan), shift=np.zeros(shape), factor=np.ones(shape),
    )  # fmt: skip


def _bundles(table: Numbers, factors: list[int]) -> _Bundles:
    starts, sizes = table.codes.starts, np.diff(table.codes.starts)
    n_slots = np.bincount(table.coded_by + 1, minlength=sizes.size + 1)[1:]
    most = min(_MOST_COMBINATIONS, table.splits.setting.task.n_rows // _ROWS_PER_COMBINATION)
    bundles: list[list[int]] = []
    # A column with a single slot holds the levels' ranks, and no indicator.
    for factor in sorted((own for own in factors if n_slots[own] > 1), key=lambda own: -sizes[own]):
        roomy = (own for own in bundles if sizes[own].prod() * sizes[factor] <= most)
        if (bundle := next(roomy, None)) is None:
            bundles.append(bundle := [])
        bundle.append(factor)
    bundles = [own for own in bundles if n_slots[own].sum() >= _FEWEST_INDICATORS]
    if not bundles:
        return _Bundles(np.zeros(table.width, bool), *np.empty((2, 0, 0), np.int64))
    firsts = np.cumsum([0, *(sizes[own].prod() for own in bundles)])
    combinations = np.empty((len(table.codes.array), len(bundles)), np.int64)
    levels = np.full((firsts[-1], max(map(len, bundles))), -1)
    for at, own in enumerate(bundles):
        digits = (table.codes.array[:, own] - starts[own]).T
        combinations[:, at] = firsts[at] + np.ravel_multi_index(tuple(digits), sizes[own])
        each = np.indices(sizes[own].tolist()).reshape(len(own), -1).T + starts[own]
        levels[firsts[at] : firsts[at + 1], : len(own)] = each
    return _Bundles(np.isin(table.coded_by, np.concatenate(bundles)), combinations, levels)
