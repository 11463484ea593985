"""Keep Numba's disk cache from serving a kernel that is stale or damaged.

Numba notices edits to the kernel's own file only, and runs whatever bytes it finds.
"""

import enum
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"llvmlite", "numba", "numpy", "scipy", *sys.stdlib_module_names}
_CONSTANTS = (int, float, complex, str, bytes, enum.Enum, np.generic, np.dtype, type(None))


def digest_of_code(function: Any, options_file: str) -> str:
    """Covers the functions, classes and constants that `function` reaches, and their files."""
    walk = _Walk()
    digest = hashlib.sha256(repr(list(walk.parts(function))).encode())
    for content in sorted(Path(path).read_bytes() for path in {options_file, *walk.files}):
        digest.update(content)
    return digest.hexdigest()[:10]


@contextmanager
def sealed(folder: str, name: str) -> Iterator[None]:
    """Remove the kernel's files unless they are as this context last left them."""
    seal, found = Path(folder, f"{name}.seal"), _checksum(folder, name)
    is_intact = seal.exists() and seal.read_bytes() == found
    for path in [] if is_intact else _files(folder, name):
        path.unlink(missing_ok=True)
    yield
    if (left := _checksum(folder, name)) != found or not is_intact:
        seal.write_bytes(left)


def _files(folder: str, name: str) -> list[Path]:
    own = sorted(entry for entry in os.listdir(folder) if name in entry)
    return [Path(folder, entry) for entry in own if entry.endswith((".nbi", ".nbc"))]


def _checksum(folder: str, name: str) -> bytes:
    contents = (path.name.encode() + path.read_bytes() for path in _files(folder, name))
    return hashlib.sha256(b"".join(contents)).digest()


class _Walk:
    def __init__(self) -> None:
        self.files: set[str] = set()
        self._seen: set[Any] = set()

    def parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, _CONSTANTS):
            yield value, getattr(value, "value", None)
        elif isinstance(value, np.ndarray):
            yield value.dtype, value.shape, value.tobytes()
        elif isinstance(value, tuple | list):
            yield len(value), getattr(value, "_fields", None)
            for item in value:
                yield from self.parts(item)
        elif isinstance(value, type):
            yield value.__qualname__, getattr(value, "_fields", None)
            yield from self.parts(list(value) if issubclass(value, enum.Enum) else None)
        elif isinstance(value, CodeType):  # Its file may have changed since it was imported.
            yield value.co_code, value.co_names
            yield from self.parts(value.co_consts)
        elif inspect.isfunction(value):
            yield from self._function(value)
        elif callable(value):  # An intrinsic, or a function that Numba has compiled.
            yield from self.parts(getattr(value, "__wrapped__", getattr(value, "__name__", None)))

    def _function(self, function: Any) -> Iterator[Any]:
        yield function.__name__
        if function in self._seen or _is_library(function.__module__):
            return
        self._seen.add(function)
        self.files.add(function.__code__.co_filename)
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        attached = list(vars(function).values())  # As the code that `_simd` emits for it is.
        yield from self.parts([function.__code__, function.__defaults__, cells, attached])
        yield from self._members(function.__globals__, sorted({*_names(function.__code__)}), ())

    def _members(
        self, scope: dict[str, Any], names: list[str], outer: tuple[ModuleType, ...]
    ) -> Iterator[Any]:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield from self.parts(value)
            elif value not in outer and not _is_library(value.__name__):
                yield from self._members(vars(value), names, (*outer, value))


def _is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
