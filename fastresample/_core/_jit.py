"""The one place that sets Numba's options.

``@kernel`` marks a function that Python calls. It compiles on first use, for
the one signature that its annotations spell out, and is cached on disk.
``@helper`` marks a function that kernels call; it is compiled into them.
"""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args, get_type_hints

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from fastresample._core._kernel_cache import digest_of_code, sealed

F = TypeVar("F", bound=Callable[..., Any])

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
# Lets sums vectorise. Full fastmath would also assume that NaN never occurs.
_REORDER = {"reassoc", "contract"}
_COMPILING = threading.RLock()


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL."""
    compiled: Any = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with _COMPILING:
                if compiled is None:
                    compiled = _compile(function)
        return compiled(*arguments)

    return cast(F, call)


def helper(function: F) -> F:
    """Make a function callable from kernels. Called from Python, it stays Python."""
    return cast(F, register_jitable(error_model="numpy")(function))


def inlined(function: F) -> F:
    """A small `helper` for inner loops, where a call would cost more than the work."""
    return cast(F, register_jitable(error_model="numpy", forceinline=True)(function))


def borrowing(function: F) -> F:
    """An `inlined` helper that makes no array, not even a slice, and so counts no references.

    Numba otherwise pays two atomic operations per array argument wherever the body branches much.
    """
    options = {"error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(F, register_jitable(**options)(function))


def uncounted(function: F) -> F:
    """As `borrowing`, but too large to inline."""
    return cast(F, register_jitable(error_model="numpy", _nrt=False)(function))


def vectorised(function: F) -> F:
    """A `helper` whose floating-point sums may be reordered, so that they use SIMD."""
    return cast(F, register_jitable(error_model="numpy", fastmath=_REORDER)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, message: str) -> None:
        self._unsaid = [message]

    def on_start(self, _: Any) -> None:
        if self._unsaid:
            print(self._unsaid.pop(), flush=True)

    def on_end(self, _: Any) -> None:
        pass


def announcing_compilation(message: str) -> Any:
    """A context that prints `message` the first time that a kernel is not found in the cache."""
    return event.install_listener("numba:compile", _Announcer(message))


def _compile(function: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_numba_type(hints[name]) for name in inspect.signature(function).parameters)
    # The cache's files take the function's name, so a name that covers its code keeps them fresh.
    function.__qualname__ = f"{function.__name__}_{digest_of_code(function, __file__)}"
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
        with sealed(compiled.stats.cache_path, function.__qualname__):
            compiled.compile(signature)
        compiled.disable_compile()
        return compiled
    except (RuntimeError, OSError):  # No directory can hold the cache.
        return numba.njit([signature], **_OPTIONS)(function)


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    spec = get_args(annotation)[1]
    element = numba.from_dtype(np.dtype(spec.dtype))
    return numba.types.Array(element, spec.ndim, "C", readonly=not spec.writable)
