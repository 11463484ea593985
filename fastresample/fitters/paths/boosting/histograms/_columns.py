"""X as the estimator reads it: categorical columns first, each as numbers in its sorted order."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.preprocessing import OrdinalEncoder

from fastresample._core._features import Matrix, as_matrix, categorical_columns
from fastresample._core._task import Task
from fastresample._core._types import Bools, Floats2
from fastresample._sklearn import READS_DTYPES_OF_ANY_FRAME


class Columns(NamedTuple):
    values: Floats2
    n_categorical: int = 0
    obstacle: str | None = None


_READ: WeakKeyDictionary[Task, dict[bytes, Columns]] = WeakKeyDictionary()
"""By mask of categorical columns, since each candidate of a search asks."""


def read_columns(task: Task, categorical_features: Any) -> Columns:
    try:
        is_categorical = _mask(task, categorical_features)
    except (ValueError, IndexError):
        return _unread("categorical_features is not found in X; after steps, give positions")
    if not is_categorical.any():
        obstacle = _obstacle(task.matrix)
        return _unread(obstacle) if obstacle else Columns(task.matrix.values)
    known, key = _READ.setdefault(task, {}), is_categorical.tobytes()
    if key not in known:
        known[key] = _reordered(task, is_categorical)
    return known[key]


def _mask(task: Task, given: Any) -> Bools:
    if isinstance(given, str):
        is_read = hasattr(task.X, "iloc") or hasattr(task.X, "__dataframe__")
        return categorical_columns(task.X if is_read or READS_DTYPES_OF_ANY_FRAME else None)
    wanted = np.asarray(() if given is None else given)
    if not wanted.size:
        return np.zeros(0, bool)
    names = list(getattr(task.X, "columns", ()))
    mask = np.zeros(len(names) or task.matrix.values.shape[1], bool)
    if wanted.dtype.kind in "UO":
        wanted = np.array([names.index(name) for name in wanted])
    if mask.size:  # Else X is no table, and that is the obstacle.
        mask[wanted] = True
    return mask


def _reordered(task: Task, is_categorical: Bools) -> Columns:
    first, rest = np.flatnonzero(is_categorical), np.flatnonzero(~is_categorical)
    if not hasattr(task.X, "columns"):
        if obstacle := _obstacle(task.matrix):
            return _unread(obstacle)
        values = task.matrix.values
        if np.abs(values[:, first]).max(initial=0, where=~np.isnan(values[:, first])) >= 2**53:
            return _unread("X has categories too large to tell apart as floats; renumber them")
        return Columns(values.take(np.concatenate([first, rest]), axis=1), first.size)
    try:
        frame = nw.from_native(task.X, eager_only=True)
        encoder = OrdinalEncoder().set_output(transform="default")
        parts = [encoder.fit_transform(frame[:, first.tolist()].to_native())]
    except Exception:  # A real fit will say what is wrong, if anything.
        return _unread("the categories of X cannot be sorted; give each column one type")
    if rest.size:
        numbers = as_matrix(frame[:, rest.tolist()].to_native())
        if obstacle := _obstacle(numbers):
            return _unread(obstacle)
        parts.append(numbers.values)
    return Columns(np.ascontiguousarray(np.hstack(parts)), first.size)


def _obstacle(matrix: Matrix) -> str | None:
    return None if matrix.has_gaps else matrix.obstacle


def _unread(obstacle: str) -> Columns:
    return Columns(np.empty((0, 0)), 0, obstacle)
