"""X in whatever kind it came: counted, sliced by position, or read as numbers."""

from collections.abc import Mapping, Sized
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse

from fastresample._core._types import EPSILON, Array, Bools, Floats2, Ints


class Matrix(NamedTuple):
    """X as fast paths read it, or in `obstacle` the reason why they cannot."""

    values: Floats2
    obstacle: str | None = None
    rounding: float = EPSILON
    """Of the floats that X came in, which scikit-learn then computes in."""
    has_gaps: bool = False
    """Whether NaN is the only obstacle. `values` then holds them, for a path that takes gaps."""

    @property
    def is_low_precision(self) -> bool:
        return self.rounding > EPSILON


def sliceable(name: str, X: Any) -> Any:
    """`X`, in a form whose rows can be taken."""
    if scipy.sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Sized) or not has_rows(X):
        remedy = "call collect() on it" if hasattr(X, "collect") else "pass an array, list or frame"
        raise TypeError(f"{name} is a {type(X).__name__}, which has no rows to take; {remedy}.")
    return X


def has_rows(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: Ints) -> Any:
    if type(X) is np.ndarray:
        return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]
    if hasattr(X, "iloc"):
        return X.take(rows)
    if isinstance(X, list | tuple | range):
        return [X[row] for row in rows.tolist()]
    table = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    return X[rows] if table is X else table[rows].to_native()


def stack_rows(top: Any, bottom: Any) -> Any:
    """The rows of both, in the kind of `top`."""
    if type(top) is np.ndarray and not scipy.sparse.issparse(bottom):
        return np.concatenate([top, np.asarray(bottom)])
    if scipy.sparse.issparse(top):
        return scipy.sparse.vstack([top, type(top)(bottom)], top.format)
    if isinstance(top, list | tuple | range):
        return [*top, *bottom]
    upper, lower = (nw.from_native(part, allow_series=True) for part in (top, bottom))
    if isinstance(upper, nw.Series):
        return nw.concat([upper.to_frame(), lower.to_frame()])[:, 0].to_native()
    return nw.concat([upper, lower]).to_native()


def as_labelled(given: Any, checked: Array) -> Any:
    """`given` if it is a series or frame, else None. Like `checked`, which holds its values,
    a single column is flat and numbers are not objects."""
    if isinstance(given, np.ndarray):  # Simulations ask this of every data set.
        return None
    is_boxed = np.asarray(given).dtype == object and checked.dtype.kind in "fiub"
    if hasattr(given, "iloc"):
        given = given.iloc[:, 0] if given.ndim > checked.ndim else given
        return given.astype(checked.dtype) if is_boxed else given
    table = nw.from_native(given, eager_only=True, allow_series=True, pass_through=True)
    if table is given or is_boxed:
        return None
    return table[:, 0].to_native() if len(table.shape) > checked.ndim else given


def take_pairs(X: Any, rows: Ints, columns: Ints) -> Any:
    """Part of a precomputed kernel or distance matrix."""
    if scipy.sparse.issparse(X):
        return X[rows][:, columns]
    return np.asarray(X)[np.ix_(rows, columns)]


def categorical_columns(X: Any) -> Bools:
    """By column of a frame, whether its dtype is categorical. Empty for any other X."""
    if hasattr(X, "iloc") and hasattr(X, "columns"):  # Narwhals refuses repeated names.
        return np.array([kind.name == "category" for kind in X.dtypes], bool)
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    kinds = () if frame is X else frame.schema.dtypes()
    return np.array([kind in (nw.Categorical, nw.Enum) for kind in kinds], bool)


def as_matrix(X: Any) -> Matrix:
    if scipy.sparse.issparse(X):
        return _no_matrix("X is sparse; pass X.toarray() if it fits in memory")
    if hasattr(X, "columns"):
        return _frame_matrix(X)
    if isinstance(X, list | tuple) and not all(has_rows(row) for row in X):
        return _no_matrix("X is not a table of numbers; encode it as one")
    try:
        return _array_matrix(np.asarray(X))
    except ValueError:
        return _no_matrix("the rows of X differ in length")


def _frame_matrix(X: Any) -> Matrix:
    array = np.asarray(X)
    if array.dtype == object:
        # Booleans or nullable columns beside floats also come out as objects.
        if any(isinstance(item, str | bytes) for item in array.flat):
            return _no_matrix("X has text columns; encode them as numbers")
        try:
            kinds = list(getattr(X, "dtypes", ()))
            is_plain = bool(kinds) and all(isinstance(kind, np.dtype) for kind in kinds)
            # scikit-learn keeps a low precision if only booleans stand beside such columns.
            common = np.result_type(*kinds) if is_plain else np.dtype(float)
            array = array.astype(common if common in (np.float16, np.float32) else np.float64)
        except (TypeError, ValueError):
            return _no_matrix("X has missing values or columns that are not numbers")
    return _array_matrix(array)


def _array_matrix(array: Any) -> Matrix:
    if array.ndim != 2 or array.dtype.kind not in "fiub" or array.size == 0:
        return _no_matrix("X is not a table of numbers; encode it as one")
    values = np.ascontiguousarray(array, np.float64)
    rounding = max(float(np.finfo(array.dtype).eps) if array.dtype.kind == "f" else 0, EPSILON)
    if np.isfinite(values).all():
        return Matrix(values, None, rounding)
    obstacle = "X has missing or infinite values; put an imputer in a pipeline"
    if np.isinf(values).any():
        return _no_matrix(obstacle)
    return Matrix(values, obstacle, rounding, has_gaps=True)


def _no_matrix(obstacle: str) -> Matrix:
    return Matrix(np.empty((0, 0)), obstacle)
