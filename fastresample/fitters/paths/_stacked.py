"""A table's splits with their rows written out, for fits that read each training set anew."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastresample._core._simd import padded
from fastresample._core._types import Array, Floats2
from fastresample.fitters.steps._splits import Splits
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import write_rows

SAMPLED_ROWS = 16
_CELLS_AT_ONCE = 1 << 17


class Stacked(NamedTuple):
    """Some consecutive splits."""

    numbers: slice
    entries: slice
    splits: Splits
    cells: Floats2
    """The features and the targets less their split's origins, a column of ones, and padding."""
    origins: Floats2


def middle_values(sample: Array) -> Array:
    """Along the last axis but one. Each is a value itself, so a constant column becomes zero."""
    return np.sort(sample, axis=-2)[..., sample.shape[-2] // 2, :]


def stacked_splits(table: Numbers, is_moved: bool, cells_per_split: int = 0) -> Iterator[Stacked]:
    """They keep equally many columns. `cells_per_split` is what the caller adds to each."""
    p, n_splits = int(table.n_kept[0]), len(table.splits)
    ones, offsets = p + table.splits.truth.values.shape[1], table.splits.query.offsets
    width, spread = padded(ones + 1), np.arange(SAMPLED_ROWS) / SAMPLED_ROWS
    step = max(1, _CELLS_AT_ONCE // (int(table.splits.n_train.max()) * width + cells_per_split))
    for start in range(0, n_splits, step):
        stop = min(start + step, n_splits)
        rows, own = table.splits.select(np.arange(start, stop)).stack
        cells, origins = write_rows(table, rows, width, first=start), np.zeros((len(own), width))
        cells[:, p:ones], train = own.truth.values, own.block.train
        if is_moved:
            sampled = train.offsets[:-1, None] + (spread * train.sizes[:, None]).astype(np.int64)
            origins[:] = middle_values(cells[train.rows[sampled]])
            for span, origin in zip(rows.spans(), origins, strict=True):
                cells[span] -= origin
        cells[:, ones] = 1.0
        yield Stacked(slice(start, stop), slice(offsets[start], offsets[stop]), own, cells, origins)
