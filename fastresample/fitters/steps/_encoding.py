"""Encode the user's columns, once: numbers as floats with NaN for gaps, labels as codes.

scikit-learn's own check turns a container into the array that a step would see, so that nullable,
categorical and boolean columns mean here what they mean there.
"""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils import check_array

from fastresample._core._types import Array, Ints
from fastresample._core._warnings import collect_warnings
from fastresample.fitters.steps._tables import Codes, Unsupported, Values, Vocabulary

FLOAT_TYPES = np.float64, np.float32, np.float16
_LARGEST_WHOLE_FLOAT = 2**53


def checked(data: Any, dtype: Any, **options: Any) -> Array:
    if scipy.sparse.issparse(data):
        raise Unsupported("it is given a sparse matrix")
    try:
        with collect_warnings() as log:
            array: Array = check_array(data, dtype=dtype, ensure_all_finite="allow-nan", **options)
    except (TypeError, ValueError) as error:
        raise Unsupported("it is given text, infinite values, or no table") from error
    if log.kinds or scipy.sparse.issparse(array):
        raise Unsupported("scikit-learn converts its columns in a way of its own")
    return array


def encode_numbers(array: Array) -> Values:
    if array.dtype.kind not in "fiu" or array.dtype == np.float16:
        raise Unsupported(f"its columns are {array.dtype}")
    return Values.of(array)


def columns_of(data: Any) -> Sequence[Array]:
    """As an encoder reads them: those of pandas one by one."""
    if hasattr(data, "iloc") and data.ndim == 2:
        return [checked(column, None, ensure_2d=False) for _, column in data.items()]
    return list(checked(data, object if isinstance(data, list | tuple) else None).T)


def encode_labels(columns: Sequence[Array]) -> tuple[Codes, Vocabulary]:
    """Each level is the label of the same number."""
    by_column, codes = zip(*map(_encode_column, columns), strict=True)
    vocabulary = Vocabulary(by_column)
    array = np.ascontiguousarray(np.transpose(codes)) + vocabulary.starts[:-1]
    return Codes(array, vocabulary.starts), vocabulary


def check_distinct(values: Values) -> None:
    if (np.abs(values.array) >= _LARGEST_WHOLE_FLOAT).any():
        raise Unsupported("its labels are numbers too large to tell apart as floats")


def is_pandas_gap(label: Any) -> bool:
    return type(label).__name__ == "NAType"


def in_order(labels: Sequence[Any]) -> list[Any]:
    """Distinct `labels`, with NumPy's NaN for any."""
    gaps: dict[int, Any] = {}
    plain = []
    for label in labels:
        if label is None or is_pandas_gap(label):
            gaps[0 if label is None else 2] = label
        elif label != label and isinstance(label, numbers.Real):
            gaps[1] = np.nan
        else:
            plain.append(label)
    kinds = set(map(type, plain))
    if not any(all(issubclass(own, kind) for own in kinds) for kind in (str, numbers.Real)):
        raise Unsupported("a column holds neither text alone nor numbers alone")
    return [*sorted(plain), *(gaps[rank] for rank in sorted(gaps))]


def _encode_column(column: Array) -> tuple[list[Any], Ints]:
    if column.dtype.kind in "fiubU":
        levels, codes = np.unique(column, return_inverse=True)
        return [label if label == label else np.nan for label in levels.tolist()], codes
    if column.dtype != object:
        raise Unsupported(f"a column is {column.dtype}")
    cells = column.tolist()
    try:
        code_of: dict[Any, int] = dict.fromkeys(cells, 0)
    except TypeError as error:
        raise Unsupported("a column holds lists or the like") from error
    labels = in_order(list(code_of))
    known = {label: code for code, label in enumerate(labels)}
    for label in code_of:  # Each NaN may be an object of its own.
        code_of[label] = known[label if label in known else np.nan]
    return labels, np.fromiter(map(code_of.__getitem__, cells), np.int64, len(cells))
