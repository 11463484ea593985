"""Records of plain data as JSON and raw arrays. Reading one runs no code from the file."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning
from fastresample.metrics._lookup import get, is_built_in
from fastresample.metrics._metric import Metric
from fastresample.stats._record import NoValidMethod
from fastresample.storage import _version1
from fastresample.storage._format import FIELDS, OPTIONAL, build, fields_of, record_of
from fastresample.storage._store import Record

_TRAITS = "name needs better bounds is_row_mean is_proper is_binary needs_pos_label _scale"


def encode(value: Any) -> Record:
    encoder = _Encoder()
    return Record(encoder.encode(value), b"".join(encoder.buffers))


def decode(record: Record, damaged: Callable[[str], Exception], is_piece: bool = False) -> Any:
    """A user's metric comes back as its traits alone."""
    decoder = _Decoder(record.arrays)
    try:
        value = decoder.decode(record.document)
        if is_piece:
            value = *value[:3], _version1.migrated_piece(value[3]), *value[4:]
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
            traits = {name: self.encode(getattr(value, name)) for name in _TRAITS.split()}
            return ["metric", traits, is_built_in(value)]
        if isinstance(value, type) and issubclass(value, Warning):
            return ["warning", f"{value.__module__}.{value.__qualname__}"]
        record = record_of(kind)
        if record == "tally" and value.models:
            warn(
                "The fitted models are not saved; store those with joblib.dump.", ResamplingWarning
            )
        return [record, {name: self.encode(own) for name, own in fields_of(record, value).items()}]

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
        if tag[:1].isupper():
            return _version1.migrated(tag, members)
        expected = _TRAITS.split() if tag == "metric" else FIELDS[tag]
        if differing := (members.keys() ^ expected).difference(OPTIONAL.get(tag, ())):
            raise ValueError(f"{tag} differs in its field {min(differing)}")
        if tag != "metric":
            return build(tag, **members)
        if content[1]:
            return replace(get(members["name"]), **members)
        members["_row_kernel" if members["is_row_mean"] else "_kernel"] = _not_stored
        return Metric(**members, _is_compiled=False)


def _warning_named(name: str, base: type[Warning]) -> type[Warning] | None:
    """Among the classes that exist already, so that a file cannot cause an import."""
    if f"{base.__module__}.{base.__qualname__}" == name:
        return base
    return next(filter(None, (_warning_named(name, each) for each in base.__subclasses__())), None)


def lacks_code(metric: Metric) -> bool:
    """Whether it is a user's metric that came from a file."""
    return _not_stored in (metric._kernel, metric._row_kernel)


def _not_stored(*arguments: Any) -> Any:
    raise NoValidMethod(
        "A saved result lacks your metric's code; pass the metric to rescore, or run it again."
    )
