"""What a `StandardScaler` learns from a training set, for kernels that work on its rows."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from fastresample._core._features import take_rows
from fastresample._core._jit import helper
from fastresample._core._types import EPSILON, Floats2, Ints, OutFloats


def scaler_dtype(X: Any) -> Any:
    """The dtype in which the scaler subtracts and divides. It depends on the container too."""
    first = take_rows(X, np.zeros(1, np.int64))
    return check_array(first, dtype=(np.float64, np.float32, np.float16)).dtype


@helper
def fit_scaler(
    X: Floats2, copies: Ints, centres: bool, scales: bool, shift: OutFloats, scale: OutFloats
) -> bool:
    """The scaler maps x to (x - shift) / scale. Row `i` counts ``copies[i]`` times.

    False if rounding could decide whether the scaler takes a column to be constant.
    """
    n_rows, n_columns = X.shape
    mean, drift, squares = np.zeros(n_columns), np.zeros(n_columns), np.zeros(n_columns)
    total = 0.0
    for row in range(n_rows):
        count = float(copies[row])
        total += count
        for j in range(n_columns):
            mean[j] += count * X[row, j]
    for j in range(n_columns):
        mean[j] /= total
    for row in range(n_rows if scales else 0):
        count = float(copies[row])
        for j in range(n_columns):
            deviation = X[row, j] - mean[j]
            drift[j] += count * deviation
            squares[j] += count * deviation * deviation
    is_clear = True
    for j in range(n_columns):
        variance = (squares[j] - drift[j] * drift[j] / total) / total
        noise = total * EPSILON * variance + (total * mean[j] * EPSILON) ** 2
        shift[j] = mean[j] if centres else 0.0
        scale[j] = np.sqrt(variance) if variance > noise else 1.0
        if 0 < noise / 2 < variance < 2 * noise or not np.isfinite(variance):
            is_clear = False
    return is_clear
