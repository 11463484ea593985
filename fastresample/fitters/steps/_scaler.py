"""`StandardScaler`: its description, and what it learns from each training set.

It counts a row's copies, and ignores weights. A path that shares sums between splits brings its
own means and variances; the others have them found from the rows.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from fastresample._core._features import take_rows
from fastresample._core._jit import inlined, kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import LANES, load, multiply_add, padded, splat, store
from fastresample._core._types import EPSILON, Floats, Floats2, Ints, OutFloats, OutFloats2

MARGIN_OF_ROWS, MARGIN_OF_SHARED_SUMS = 2.0, 100.0
"""By what factor a variance must miss the scaler's limit for a constant column."""
_ROWS_PER_PASS = 32


class ColumnMap(NamedTuple):
    """By split and column, x becomes (x - shift) / scale. A scale in doubt is NaN."""

    shift: Floats2
    squared_scale: Floats2

    @property
    def scale(self) -> Floats2:
        return np.sqrt(self.squared_scale)


@dataclass(frozen=True)
class Scaler:
    """It is false if it does nothing, which also stands for no scaler at all."""

    centres: bool = False
    scales: bool = False

    def __bool__(self) -> bool:
        return self.centres or self.scales

    def learn(self, n_rows: Floats, means: Floats2, variances: Floats2, margin: float) -> ColumnMap:
        squares = np.empty_like(variances)
        _square_scales(n_rows, means, variances, self.scales, margin, squares)
        return ColumnMap(means if self.centres else np.zeros_like(means), squares)


class ScalerFitter:
    """If the first row lies far out, one pass can lose a factor of the number of rows in
    precision. A second restores it, for paths in which rounding must not decide a tie."""

    def __init__(self, scaler: Scaler, X: Floats2, n_passes: int = 2) -> None:
        self._scaler, self._n_columns, self._n_passes = scaler, X.shape[1], n_passes
        n_missing = padded(X.shape[1]) - X.shape[1] if scaler else 0
        self._table = np.hstack([X, np.zeros((len(X), n_missing))]) if n_missing else X

    def fit(self, train: RowSets) -> ColumnMap:
        shape = len(train), self._table.shape[1]
        if not self._scaler:
            return ColumnMap(np.zeros(shape), np.ones(shape))
        means, variances = np.full((2, *shape), np.nan)
        room = np.empty(shape[1])
        _moments(self._table, train.rows, train.offsets, self._n_passes, room, means, variances)
        learnt = self._scaler.learn(train.sizes.astype(float), means, variances, MARGIN_OF_ROWS)
        return ColumnMap(*(np.ascontiguousarray(own[:, : self._n_columns]) for own in learnt))


def scaler_dtype(X: Any) -> Any:
    """The dtype in which the scaler subtracts and divides. It depends on the container too."""
    first = take_rows(X, np.zeros(1, np.int64))
    return check_array(first, dtype=(np.float64, np.float32, np.float16)).dtype


@inlined
def squared_scale(n_rows: float, mean: float, variance: float, margin: float) -> float:
    """The scaler leaves a column alone if its spread is no more than the rounding of its mean."""
    limit = n_rows * mean * EPSILON
    limit *= limit
    return variance if variance > margin * limit else 1.0 if margin * variance <= limit else np.nan


@kernel
def _square_scales(
    n_rows: Floats, means: Floats2, variances: Floats2, scales: bool, margin: float, out: OutFloats2
) -> None:
    for split in range(len(out)):
        for j in range(out.shape[1]):
            variance = variances[split, j]
            own = squared_scale(n_rows[split], means[split, j], variance, margin) if scales else 1.0
            out[split, j] = own if variance < np.inf else np.nan


@kernel
def _moments(
    table: Floats2,
    rows: Ints,
    offsets: Ints,
    n_passes: int,
    sums: OutFloats,
    means: OutFloats2,
    variances: OutFloats2,
) -> None:
    width = table.shape[1]
    for split in range(len(means)):
        first, stop, at = offsets[split], offsets[split + 1], split * width
        for turn in range(n_passes if first < stop else 0):
            for j in range(0, width, LANES):
                if not turn:  # Measured from its first value, a constant column sums to zero.
                    store(means, at + j, load(table, rows[first] * width + j))
                store(sums, j, splat(0.0))
                store(variances, at + j, splat(0.0))
            for start in range(first, stop, _ROWS_PER_PASS):
                for j in range(0, width, LANES):
                    origin, total, squares = load(means, at + j), splat(0.0), splat(0.0)
                    for entry in range(start, min(start + _ROWS_PER_PASS, stop)):
                        gap = load(table, rows[np.uint64(entry)] * width + j) - origin
                        total, squares = total + gap, multiply_add(gap, gap, squares)
                    store(sums, j, total + load(sums, j))
                    store(variances, at + j, squares + load(variances, at + j))
            for j in range(width):
                drift = sums[j] / (stop - first)
                means[split, j] += drift
                variances[split, j] = variances[split, j] / (stop - first) - drift * drift
