"""Process-wide settings that several threads need at once."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController


class SharedSetting:
    """A process-wide setting, held from the first thread's entry to the last one's exit."""

    def __init__(self, apply: Callable[[], AbstractContextManager[Any]]) -> None:
        self._apply = apply
        self._lock = threading.Lock()
        self._holders = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._undo.enter_context(self._apply())
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._undo.close()


# From threadpoolctl 3.8 on, only the thread that first set OpenBLAS's limit may change it, and
# the limits of MKL and OpenMP hold for the calling thread alone.
_release_control = getattr(OpenBLASController, "clear_controlling_thread", None)


@functools.cache
def _libraries(are_per_thread: bool) -> list[Any]:
    # Finding the libraries takes milliseconds; limiting them takes microseconds.
    return [library for library in _blas() if _is_per_thread(library) == are_per_thread]


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_per_thread(library: Any) -> bool:
    kind = library.internal_api, getattr(library, "threading_layer", None)
    return _release_control is not None and (kind[0] == "mkl" or kind == ("openblas", "openmp"))


def _set_threads(library: Any, count: int) -> None:
    if _release_control is not None:
        _release_control(force=True)
    library.set_num_threads(count)
    if _release_control is not None:
        _release_control()


@contextmanager
def _given_back(libraries: list[Any], limits: bool) -> Iterator[None]:
    """A count that is not 1 at the end was set by someone else, and stays."""
    threaded = [(library, n) for library in libraries if (n := library.num_threads) != 1]
    try:
        for library, _ in threaded if limits else ():
            _set_threads(library, 1)
        yield
    finally:
        for library, count in threaded:
            if library.num_threads == 1:
                _set_threads(library, count)


class _OneBlasThread(threading.local):
    _shared = SharedSetting(lambda: _given_back(_libraries(False), limits=True))

    def __init__(self) -> None:
        self._own = SharedSetting(lambda: _given_back(_libraries(True), limits=True))

    def __enter__(self) -> None:
        self._shared.__enter__()
        if _libraries(True):
            self._own.__enter__()

    def __exit__(self, *exception: object) -> None:
        if _libraries(True):
            self._own.__exit__()
        self._shared.__exit__()


ONE_BLAS_THREAD = _OneBlasThread()
"""BLAS's own threads would compete with ours, and their number changes the last bits."""

BLAS_THREADS_KEPT = SharedSetting(lambda: _given_back(_libraries(False), limits=False))
"""For all runs. An estimator that sets a limit of its own restores the count that it found,
which may be the 1 of a run that has ended since."""
