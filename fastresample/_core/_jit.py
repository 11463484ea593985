"""The one place that sets Numba's options.

``@kernel`` marks a function that Python calls. It compiles on first use, for
the one signature that its annotations spell out, and is cached on disk.
``@helper`` marks a function that kernels call; it is compiled into them.
"""

import functools
import gc
import inspect
import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast, get_args, get_type_hints

import numba
import numpy as np
from numba.core import event
from numba.extending import overload, register_jitable

from fastresample._core._kernel_cache import digest_of_code, sealed

F = TypeVar("F", bound=Callable[..., Any])

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
# Nothing takes the address of our functions, so none needs a wrapper for C.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Lets sums vectorise. Full fastmath would also assume that NaN never occurs.
_REORDER = {"reassoc", "contract"}
_COMPILING = threading.RLock()

KERNELS: list[Callable[[], Any]] = []
"""For each kernel imported so far, a function that compiles or loads it."""
UNSAID = ["fastresample is compiling kernels. This happens once; later runs load them."]


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL."""
    compiled: Any = None

    def load() -> Any:
        nonlocal compiled
        with _COMPILING:
            if compiled is None:
                with _collector_paused(), event.install_listener("numba:compile", _Announcer()):
                    compiled = _compile(function)
        return compiled

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return (load() if compiled is None else compiled)(*arguments)

    KERNELS.append(load)
    return cast(F, call)


def helper(function: F, **options: Any) -> F:
    """Make a function callable from kernels. Called from Python, it stays Python."""
    return cast(F, register_jitable(**_OPTIONS, **options)(function))


def inlined(function: F) -> F:
    """A small `helper` for inner loops, where a call would cost more than the work."""
    return helper(function, forceinline=True)


def borrowing(function: F) -> F:
    """An `inlined` helper that makes no array, not even a slice, and so counts no references.

    Numba otherwise pays two atomic operations per array argument wherever the body branches much.
    """
    return helper(function, forceinline=True, _nrt=False)


def uncounted(function: F) -> F:
    """As `borrowing`, but too large to inline."""
    return helper(function, _nrt=False)


def spliced(function: F) -> F:
    """A `helper` whose code is copied into its caller before either is compiled.

    Numba optimises a helper again for each helper above it, so this saves time in a deep chain.
    """
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def by_class(kind: type, own: F, other: F) -> F:
    """An `uncounted` helper: `own` if its first argument is this named tuple, and else `other`.

    A kernel compiles only the one that it calls. Both must have the same parameters.
    """

    def dispatch(*arguments: Any) -> Any:
        return (own if isinstance(arguments[0], kind) else other)(*arguments)

    @overload(dispatch, jit_options={**_OPTIONS, "_nrt": False}, strict=False)  # type: ignore[untyped-decorator]
    def choose(*types: Any) -> F:
        return own if types[0].instance_class is kind else other

    return cast(F, dispatch)


def vectorised(function: F) -> F:
    """A `helper` whose floating-point sums may be reordered, so that they use SIMD."""
    return helper(function, fastmath=_REORDER)


def is_watched() -> bool:
    """Whether a person sees the output, on a terminal or in a notebook."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        # Workers share their parent's terminal, and a notebook paints stderr as a warning.
        if UNSAID and is_watched() and multiprocessing.parent_process() is None:
            stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
            print(UNSAID.pop(), file=stream, flush=True)

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes so many objects that searching them for cycles adds a tenth to its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _compile(function: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_numba_type(hints[name]) for name in inspect.signature(function).parameters)
    # The cache's files take the function's name, so a name that covers its code keeps them fresh.
    function.__qualname__ = f"{function.__name__}_{digest_of_code(function, __file__)}"
    try:
        compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
        with sealed(compiled.stats.cache_path, function.__qualname__):
            compiled.compile(signature)
        compiled.disable_compile()
        return compiled
    except (RuntimeError, OSError):  # No directory can hold the cache.
        return numba.njit([signature], nogil=True, **_OPTIONS)(function)


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    spec = get_args(annotation)[1]
    element = numba.from_dtype(np.dtype(spec.dtype))
    return numba.types.Array(element, spec.ndim, "C", readonly=not spec.writable)
