"""Training sets with so many indicators that their cross-products cost more than their rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._truth import weights_of
from fastresample._core._types import Floats, Floats2, Ints
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.steps._products import TableProducts
from fastresample.fitters.steps._sparse import sparse_rows
from fastresample.fitters.steps._tables import Numbers

_FREE_PRODUCTS = 20_000
"""So many cost about what making a sparse matrix does."""


@grouped
class Compressed(NamedTuple):
    """A sparse matrix, by rows."""

    data: Floats
    columns: Ints
    offsets: Ints

    @classmethod
    def of(cls, matrix: Any) -> "Compressed":
        return cls(matrix.data, matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64))


NO_MATRIX = Compressed(np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))


class SparseSplit(NamedTuple):
    """The distinct training rows, each times the root of its weight and copies."""

    X: Any
    Y: Floats2
    """Centred, if there is an intercept."""
    roots: Floats
    means: Floats
    levels: Floats
    """Of the columns and the targets; zeros without an intercept."""
    query: Any
    entries: slice

    def predict(self, coefficients: Floats2) -> Floats2:
        """They are targets × columns."""
        values: Floats2 = self.query @ coefficients.T + (self.levels - coefficients @ self.means)
        return values


def has_cheap_products(table: Numbers) -> bool:
    n_stored = table.splits.setting.task.n_rows * (
        table.dense_columns.size + table.codes.array.shape[1]
    )
    return (
        TableProducts.suits(table)
        and TableProducts.size_of(table) ** 2 <= 2 * n_stored + _FREE_PRODUCTS
    )


def sparse_splits(table: Numbers, intercept: bool) -> Iterator[SparseSplit]:
    splits = table.splits
    for split, entries in enumerate(splits.query.spans()):
        copies = np.bincount(splits.block.train_of(split))
        rows = np.flatnonzero(copies)
        weights = copies[rows] * weights_of(splits.weights, rows)
        X, Y, roots = sparse_rows(table, split, rows), splits.truth.values[rows], np.sqrt(weights)
        shares = weights / weights.sum() * intercept
        means, levels = shares @ X, shares @ Y
        X.data *= roots.repeat(np.diff(X.indptr))
        query = sparse_rows(table, split, splits.query.rows[entries])
        yield SparseSplit(X, (Y - levels) * roots[:, None], roots, means, levels, query, entries)
