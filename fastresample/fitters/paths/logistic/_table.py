"""A table from the steps, as the solver reads it: a few splits' rows at a time.

The indicators of a factor with many levels stay codes, so that a pass costs one term for them all.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastresample._core._simd import padded
from fastresample._core._types import Bools, Floats
from fastresample.fitters.paths.logistic._splits import Data, Splits
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import write_rows

_CELLS_AT_ONCE = 1 << 18


def wide_columns(table: Numbers, takes_codes: bool) -> Bools:
    """Centred indicators are not zero anywhere."""
    is_wide = table.is_wide & takes_codes
    found: Bools = is_wide & ~table.shift[:, is_wide].any()
    return found


def laid_out(
    table: Numbers, intercept: bool, class_weights: Floats, takes_codes: bool
) -> Iterator[tuple[slice, slice, Data, Splits]]:
    """As `chunks`, for splits that keep equally many columns of each kind."""
    is_wide = wide_columns(table, takes_codes)
    factors, wide = np.unique(table.coded_by[is_wide]), np.flatnonzero(is_wide)
    n_features, n_splits = int((table.kept[0] & ~is_wide).sum()), len(table.splits)
    n_columns, query = n_features + intercept, table.splits.query
    width = padded(max(n_columns, 1))
    step = max(
        1, _CELLS_AT_ONCE // int(table.splits.n_train.max() * (width + 2 * factors.size + 4))
    )
    for start in range(0, n_splits, step):
        stop = min(start + step, n_splits)
        part = table.select(np.arange(start, stop))
        rows, own = part.splits.stack
        dense = write_rows(replace(part, kept=part.kept & ~is_wide), rows, width)
        dense[:, n_features:n_columns] = 1.0
        hits, slots = np.zeros((len(own), 0)), np.empty((len(dense), 0), np.int64)
        if wide.size:  # A level without a column has the first slot, which stays zero.
            hits = np.zeros((len(own), padded(wide.size + 1)))
            hits[:, 1 : wide.size + 1] = np.where(part.kept, part.factor, 0.0)[:, wide]
            slot_of_level = np.append(is_wide.cumsum() * is_wide, 0)[part.slots]
            levels = part.codes.array[:, factors][rows.rows]
            slots = slot_of_level.take(levels + part.slots.shape[1] * rows.set_numbers()[:, None])
        scalers = np.zeros((len(own), 2, width))
        scalers[:, 1] = 1.0
        train = own.block.train
        yield (
            slice(start, stop), slice(query.offsets[start], query.offsets[stop]),
            Data(dense, n_features, n_columns, own.truth.codes, own.weights, class_weights, slots),
            Splits(train.rows, train.offsets, own.query.rows, own.query.offsets, scalers, hits),
        )  # fmt: skip
