"""A split's rows as a sparse matrix, for indicators that are too many to make dense."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from fastresample._core._rows import RowSets
from fastresample._core._types import Ints
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import write_rows


def sparse_rows(table: Numbers, split: int, rows: Ints) -> Any:
    """Of the kept columns. No indicator may be shifted, as none is in a sparse table."""
    kept, is_dense = table.kept[split], table.coded_by < 0
    places, slots = kept.cumsum() - 1, table.slots[split]
    dense, n_rows = places[kept & is_dense], rows.size
    own = replace(table, kept=table.kept & is_dense)
    values = write_rows(own, RowSets.single(rows), dense.size, first=split)
    by_level = np.where(
        (slots >= 0) & kept[slots], table.amounts[split] * table.factor[split, slots], 0
    )
    levels = table.codes.array[rows]
    data = np.hstack([values, by_level[levels]])
    columns = np.hstack([np.broadcast_to(dense, values.shape), places[slots][levels]])
    is_stored = data != 0
    offsets = np.concatenate([[0], is_stored.sum(axis=1).cumsum()])
    shape = n_rows, int(table.n_kept[split])
    return scipy.sparse.csr_matrix((data[is_stored], columns[is_stored], offsets), shape)
