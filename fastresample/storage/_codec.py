"""Records of plain data as JSON and raw arrays. Reading one runs no code from the file."""

import importlib
import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning
from fastresample.metrics._lookup import get, is_built_in
from fastresample.metrics._metric import Metric
from fastresample.stats._record import NoValidMethod
from fastresample.storage._store import Record
from fastresample.storage._stored_types import ALWAYS_STORED, STORED_TYPES

_TAG_OF = {f"fastresample.{place}": tag for tag, place in STORED_TYPES.items()}
_TRAITS = (
    "name",
    "needs",
    "better",
    "bounds",
    "is_row_mean",
    "is_proper",
    "is_binary",
    "needs_pos_label",
    "_scale",
)


def encode(value: Any) -> Record:
    encoder = _Encoder()
    return Record(encoder.encode(value), b"".join(encoder.buffers))


def decode(record: Record, damaged: Callable[[str], Exception]) -> Any:
    """A user's metric comes back as its traits alone."""
    decoder = _Decoder(record.arrays)
    try:
        value = decoder.decode(record.document)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise damaged(f"a record is malformed: {error}") from error
    if decoder.n_read != len(record.arrays):
        raise damaged("an array is missing")
    return value


class _Encoder:
    """Every container is a list that starts with its tag."""

    def __init__(self) -> None:
        self.buffers: list[bytes] = []
        self._size = 0

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, np.generic):
            return self.encode(value.item())
        if kind is float and not math.isfinite(value):
            return ["float", repr(value)]
        if value is None or kind in (bool, int, float, str):
            return value
        if kind in (list, tuple):
            return [kind.__name__, *map(self.encode, value)]
        if kind is dict:
            return ["dict", *([self.encode(key), self.encode(item)] for key, item in value.items())]
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Metric):
            traits = {name: self.encode(getattr(value, name)) for name in _TRAITS}
            return ["metric", traits, is_built_in(value)]
        if isinstance(value, BaseException):
            return None  # Whatever holds one also holds its text.
        if isinstance(value, type) and issubclass(value, Warning):
            return ["warning", f"{value.__module__}.{value.__qualname__}"]
        tag = _TAG_OF.get(f"{kind.__module__}.{kind.__name__}")
        if tag is None:
            raise TypeError(f"A {kind.__name__} cannot be stored.")
        if tag == "Tally" and any(value.models):
            warn(
                "The fitted models are not saved; store those with joblib.dump.", ResamplingWarning
            )
            value = replace(value, models=[[] for _ in value.models])
        if is_dataclass(value):
            names = [item.name for item in fields(value) if item.metadata.get("is_stored", True)]
        else:
            names = value._fields
        return [tag, {name: self.encode(getattr(value, name)) for name in names}]

    def _array(self, array: Any) -> Any:
        if array.dtype.hasobject:  # Labels such as dates; their text still tells them apart.
            array = np.array([str(item) for item in array.flat]).reshape(array.shape)
        self.buffers.append(array.tobytes())
        self._size += array.nbytes
        return ["array", array.dtype.str, array.shape, self._size - array.nbytes]


class _Decoder:
    def __init__(self, arrays: bytes) -> None:
        self._arrays, self.n_read = arrays, 0

    def decode(self, node: Any) -> Any:
        if not isinstance(node, list | dict):
            return node
        tag, *content = node
        if tag in ("list", "tuple"):
            items = [self.decode(item) for item in content]
            return items if tag == "list" else tuple(items)
        if tag == "dict":
            return {self.decode(key): self.decode(item) for key, item in content}
        if tag == "array":
            dtype, shape, offset = np.dtype(content[0]), *content[1:]
            flat = np.frombuffer(self._arrays, dtype, math.prod(shape), offset)
            self.n_read += flat.nbytes
            return flat.reshape(shape).astype(dtype.newbyteorder("="))
        if tag == "float":
            return float(content[0])
        if tag == "warning":
            return _warning_named(content[0], Warning) or UserWarning
        members = {name: self.decode(item) for name, item in content[0].items()}
        if missing := set(ALWAYS_STORED.get(tag, "").split()) - members.keys():
            raise ValueError(f"{tag} lacks {min(missing)}")
        if tag == "metric":
            if content[1]:
                return replace(get(members["name"]), **members)
            kernel = "_row_kernel" if members["is_row_mean"] else "_kernel"
            members[kernel] = _not_stored
            return Metric(**members, _is_compiled=False)
        module, name = STORED_TYPES[tag].rsplit(".", 1)
        kind = getattr(importlib.import_module(f"fastresample.{module}"), name)
        return kind(**members)


def _warning_named(name: str, base: type[Warning]) -> type[Warning] | None:
    """Among the classes that exist already, so that a file cannot cause an import."""
    if f"{base.__module__}.{base.__qualname__}" == name:
        return base
    return next(filter(None, (_warning_named(name, each) for each in base.__subclasses__())), None)


def _not_stored(*arguments: Any) -> Any:
    raise NoValidMethod(
        "A saved result lacks your metric's code; pass the metric to rescore, or run it again."
    )
