"""Digests of data, parameters and users' code, by value.

``joblib.hash`` will not do: it changes with memory order, chunking and aliasing,
and ignores the bodies of functions.
"""

import copyreg
import enum
import functools
import hashlib
import os
import random
import re
import sys
import types
from collections.abc import Callable, Mapping, Set
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse

from fastresample._sklearn import VERSION_IN_STATE, state_before_1_10
from fastresample.metrics._lookup import is_built_in
from fastresample.metrics._metric import Metric
from fastresample.storage._user_code import is_users, parts_of_class, parts_of_function

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...), enum.Enum)
_ROWS_PER_UPDATE = 1 << 14
_OF_THE_PROCESS = (
    np.random.random.__self__,  # type: ignore[attr-defined]  # SciPy's distributions hold it.
    random.random.__self__,  # type: ignore[attr-defined]
    os.environ,
    sys.modules,
)

_METRIC = (
    "name needs better bounds is_row_mean is_proper is_binary needs_pos_label _kernel _row_kernel "
    "_from_mean _reads _is_compiled _takes_weights _curve _sign _scale _origin _doc"
)
_SEARCH = (
    "estimator cv scoring pos_label pooled engine on_error random_state n_jobs progress checkpoint "
    "fit_timeout"
)
_OURS = {
    "KFold": "n_splits n_repeats stratify shuffle random_state",
    "Holdout": "test_size n_repeats stratify random_state",
    "Bootstrap": "n_repeats stratify random_state",
    "RollingOrigin": "n_splits test_size max_train_size gap",
    "GridSearch": f"{_SEARCH} param_grid rule",
    "StepwiseSearch": f"{_SEARCH} direction criterion n_features_to_select",
    "Linear": "n_features noise",
    "Friedman1": "n_features noise",
    "Logistic": "n_features signal",
    "TwoGaussians": "n_features separation",
    "Empirical": "_X _y",
    "Metric": _METRIC,
    "_StoredScorer": _METRIC,
    "ModelScorer": f"{_METRIC} _scorer",
}
"""What identifies each of our objects that a call may hold, wherever its class lives. These lists
never change. An attribute that is added later counts unless it is None, so that should be its
default."""
_DERIVED = {"_labelled"}


def identity_of(value: Any, state: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that count, in a fixed order."""
    kind = type(value)
    if kind.__module__.startswith("fastresample.") and kind.__name__ in _OURS:
        later = {key: own for key, own in state.items() if own is not None and key not in _DERIVED}
        state = later | {key: getattr(value, key) for key in _OURS[kind.__name__].split()}
    return {key: state[key] for key in sorted(state, key=str) if key != VERSION_IN_STATE}


def digest(value: Any, reads_process: bool = False, has_old_defaults: bool = False) -> str:
    """Older checkpoints read the state of the whole process too, or saw an older scikit-learn."""
    hasher = _Hasher(reads_process, has_old_defaults)
    hasher.add(value)
    return hasher.state.hexdigest()[:32]


class _Hasher:
    def __init__(self, reads_process: bool, has_old_defaults: bool) -> None:
        self.state, self._reads_process = hashlib.sha256(), reads_process
        self._has_old_defaults = has_old_defaults
        self._open: list[int] = []
        """What is being described, so that a cycle ends."""
        self._known: dict[int, tuple[Any, str]] = {}
        """Digests by id, so that a web of objects is not walked along each of its paths."""

    def add(self, value: Any) -> None:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, _PLAIN):
            self._text(repr(value))
        elif id(value) in self._open:
            self._text(f"cycle {self._open.index(id(value))}")
        elif id(value) in self._known:
            self._text(self._known[id(value)][1])
        else:
            self._open.append(id(value))
            text = self._apart(self._composite, value)
            self._open.pop()
            if not isinstance(value, np.ndarray | list | tuple):  # Most of those are temporary.
                self._known[id(value)] = value, text
            self._text(text)

    def _apart(self, describe: Callable[[Any], None], value: Any) -> str:
        outer, self.state = self.state, hashlib.sha256()
        describe(value)
        own, self.state = self.state, outer
        return own.hexdigest()

    def _text(self, text: str) -> None:
        self.state.update(f"{len(text)}:{text}".encode(errors="backslashreplace"))

    def _each(self, label: str, items: Any) -> None:
        self._text(f"{label}(")
        for item in items:
            self.add(item)
        self._text(")")

    def _composite(self, value: Any) -> None:
        if isinstance(value, type | types.FunctionType):
            self._definition(value)
        elif not self._reads_process and any(value is shared for shared in _OF_THE_PROCESS):
            self._text(f"global {type(value).__name__}")
        elif isinstance(value, functools.partial) or is_users(type(value)):
            self._object(value)  # Even if it is also a tuple, or wraps a function.
        elif isinstance(value, np.ndarray):
            self._array(value)
        elif scipy.sparse.issparse(value):
            rows = value.tocsr(copy=True)
            rows.sum_duplicates()
            layout = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
            self._each("sparse", [rows.shape, rows.data, *layout])
        elif isinstance(value, list | tuple):
            self._each("sequence", value)
        elif isinstance(value, Mapping):
            self._each("mapping", value.items())  # In order, which breaks a search's ties.
        elif isinstance(value, Set):
            self._each("set", sorted(self._apart(self.add, item) for item in value))
        elif isinstance(value, Metric) and is_built_in(value):
            self._text(f"metric {value.name}")
        elif isinstance(value, types.MethodType):
            self._each("method", [value.__func__, value.__self__])
        elif isinstance(value, types.ModuleType):
            self._text(f"module {value.__name__}")
        elif hasattr(value, "__wrapped__"):  # Compiled by Numba, cached, or a static method.
            self.add(value.__wrapped__)
        elif not self._table(value):
            self._object(value)

    def _array(self, array: Any) -> None:
        if array.dtype.kind in "UT" or array.dtype.hasobject:
            self._each(f"objects {array.shape}", array.ravel().tolist())
            return
        self._text(f"array {array.dtype.str} {array.shape}")
        array = np.atleast_1d(array)
        for start in range(0, len(array), _ROWS_PER_UPDATE):
            self.state.update(array[start : start + _ROWS_PER_UPDATE].tobytes())

    def _table(self, value: Any) -> bool:
        table = nw.from_native(value, eager_only=True, allow_series=True, pass_through=True)
        if table is value:
            return False
        for column in [table] if isinstance(table, nw.Series) else table.iter_columns():
            # Some models read the order of the categories.
            own = getattr(getattr(column.to_native(), "dtype", None), "categories", ())
            is_pooled = column.implementation.is_polars() and column.dtype == nw.Categorical
            if is_pooled and not self._reads_process:  # With the strings of all other columns.
                own = ()
            self._each("column", [column.name, str(column.dtype), list(own), column.to_numpy()])
        if (index := nw.maybe_get_index(table)) is not None:  # A model may read dates from it.
            for level in map(index.get_level_values, range(index.nlevels)):
                # Dates go as integers, since an object for each would be slow.
                self._each(f"index {level.dtype}", [np.asarray(getattr(level, "asi8", level))])
        return True

    def _definition(self, value: Any) -> None:
        module = value.__module__ or ""
        if module.startswith("fastresample."):
            # Private names may change between releases, which must not strand a checkpoint.
            is_public = "." not in value.__qualname__ and not value.__name__.startswith("_")
            self._text(value.__name__ if is_public else "ours")
        elif not is_users(value):
            self._text(f"{module.partition('.')[0]}.{value.__qualname__}")
            cells = getattr(value, "__closure__", None)
            if isinstance(cells, tuple):  # A library's closure may hold the user's values.
                self._each("closure", [cell.cell_contents for cell in cells])
        else:
            parts = parts_of_class(value) if isinstance(value, type) else parts_of_function(value)
            self._each(value.__name__, parts)

    def _object(self, value: Any) -> None:
        try:
            reduce = copyreg.dispatch_table.get(type(value))  # As for NumPy's functions.
            recipe = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:  # It cannot be pickled, like a lock or a file.
            self._text(re.sub("0x[0-9a-fA-F]+", "", repr(value)))
            return
        if isinstance(recipe, str):
            self._text(recipe)
            return
        maker, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        if isinstance(state, dict):
            own = state_before_1_10(value, state) if self._has_old_defaults else state
            state = identity_of(value, own)
        self._each("object", [maker, arguments, state, list(items or ()), list(pairs or ())])
