"""Turn users' arguments into checked arrays, or say what is wrong with them."""

import difflib
import numbers
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse

from fastresample._core._jit import kernel
from fastresample._core._types import Array, Floats, Ints

_FLOAT64 = np.dtype(np.float64)


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise ValueError(f"{name}={value!r} is not valid; use an integer of at least {minimum}.")
    return int(value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name}={value!r} is not valid; use True or False.")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} is not valid; use one of {listing(choices, 20)}.")


def check_confidence_level(value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise ValueError(
            f"confidence_level={value!r} is not valid; use a number between 0 and 1, such as 0.95."
        )
    return float(value)


def check_names(name: str, given: Mapping[Any, Any]) -> dict[str, Any]:
    named = {str(key): each for key, each in given.items()}
    if not named or len(named) < len(given):
        raise ValueError(
            f"{name} has the names [{listing(given)}]; give one or more distinct names."
        )
    return named


def check_length(name: str, length: int, reference: str, n_rows: int) -> None:
    if length != n_rows:
        raise ValueError(
            f"{name} has {length} rows but {reference} has {n_rows}; give one value per row."
        )


def as_text(labels: Array) -> list[str]:
    """Dates come without a time of midnight."""
    if labels.dtype.kind == "M":
        labels = np.datetime_as_string(labels, unit="auto")
    return [str(label) for label in labels]


def listing(values: Iterable[Any], most: int = 8) -> str:
    """Values for a message, cut short when they are many."""
    items = values.tolist() if isinstance(values, np.ndarray) else list(values)
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known words, or nothing."""
    near = difflib.get_close_matches(word.lower(), list(known))
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


def as_array(name: str, value: Any) -> Array:
    """A list, array, series or frame as an array without missing values.

    A single column becomes flat. Numbers and text lose the object dtype.
    """
    if scipy.sparse.issparse(value):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray().")
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise _missing(name, "masked", np.argwhere(value.mask)[0, 0])
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} has rows of unequal length; give a regular array.") from error
    if array.ndim == 0:
        raise TypeError(f"{name}={value!r:.60} is not an array; give one value per row.")
    if 0 in array.shape[1:]:
        raise ValueError(f"{name} has shape {array.shape}, so no columns; give it at least one.")
    if array.dtype.kind == "U" and not isinstance(value, np.ndarray):
        array = np.asarray(value, object)  # NumPy would turn a NaN among text into "nan".
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.dtype.kind in "OT":
        array = _without_objects(name, array.astype(object))
    if array.dtype.kind in "fmM" and not (finite := np.isfinite(array)).all():
        place = tuple(np.argwhere(~finite)[0])
        raise _missing(name, array[place], place[0])
    return array


def as_vector(name: str, value: Any) -> Array:
    array = as_array(name, value)
    if array.ndim != 1:
        raise ValueError(f"{name} has shape {array.shape}; give one value per row.")
    return array


def as_floats(name: str, value: Any) -> Array:
    """Finite numbers as a C-contiguous float64 vector or matrix."""
    # The usual input skips the general route, which costs more than a small metric.
    if type(value) is np.ndarray and value.dtype is _FLOAT64 and value.ndim == 1:
        array = np.ascontiguousarray(value)
        if _all_finite(array):
            return array
    array = as_array(name, value)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, but has {listing(array.flat[:3])}.")
    if array.ndim > 2:
        raise ValueError(f"{name} has shape {array.shape}; give a vector or a matrix.")
    return np.ascontiguousarray(array, np.float64)


def as_weights(name: str, value: Any, reference: str, n_rows: int) -> Floats:
    weights = as_floats(name, value)
    if weights.ndim != 1:
        raise ValueError(f"{name} has shape {weights.shape}; give one weight per row.")
    check_length(name, weights.size, reference, n_rows)
    if n_rows and weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise ValueError(f"{name} is {weights[row]} at row {row}; use weights of zero or more.")
    if n_rows and weights.max() == 0:
        raise ValueError(f"{name} is zero for every row; give some row a positive weight.")
    return weights


def check_indices(name: str, value: Any, n_rows: int) -> Ints:
    """Row positions, of any shape, that are safe to hand to a kernel."""
    try:
        indices = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} mixes rows with lists; pass integer row positions.") from error
    if indices.size and indices.dtype.kind not in "iu":
        remedy = "numpy.flatnonzero(mask)" if indices.dtype.kind == "b" else "integer row positions"
        raise ValueError(
            f"{name} must hold integers, but has {indices.dtype} values such as "
            f"{listing(indices.flat[:1])}; pass {remedy}."
        )
    if indices.size and (indices.min() < 0 or indices.max() >= n_rows):
        outside = indices[(indices < 0) | (indices >= n_rows)].flat[0]
        raise ValueError(
            f"{name} holds {outside}, which is out of range for {n_rows} rows; "
            f"use positions from 0 to {n_rows - 1}."
        )
    return np.asarray(indices, np.int64, order="C")


def _without_objects(name: str, array: Array) -> Array:
    items = array.ravel().tolist()
    kinds = set(map(type, items))
    if not all(issubclass(kind, str) for kind in kinds):
        for position, item in enumerate(items):
            # pandas' NA has no truth value, so it is known by its type.
            if item is None or type(item).__name__ == "NAType" or np.any(item != item):
                raise _missing(name, item, position // (array.size // len(array)))
        if any(issubclass(kind, str) for kind in kinds):
            other = next(item for item in items if not isinstance(item, str))
            raise ValueError(f"{name} mixes text with values such as {other!r}; use one type.")
        if not all(issubclass(kind, numbers.Real | np.bool_) for kind in kinds):
            return array
    return np.array(items).reshape(array.shape)


def _missing(name: str, value: Any, row: int) -> ValueError:
    shown = "NaN" if str(value) == "nan" else value
    return ValueError(
        f"{name} is {shown} at row {row}; drop or fill in rows with missing or infinite values."
    )


@kernel
def _all_finite(values: Floats) -> bool:
    finite = True
    for i in range(values.size):
        finite &= abs(values[i]) < np.inf
    return finite
