"""Process-wide settings that several threads need at once."""

import functools
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from threadpoolctl import ThreadpoolController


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


@functools.cache
def _blas() -> Any:
    # Finding the libraries takes milliseconds; limiting them takes microseconds.
    return ThreadpoolController().select(user_api="blas")


ONE_BLAS_THREAD = SharedSetting(lambda: _blas().limit(limits=1))
"""BLAS's own threads would compete with ours, and their number changes the last bits."""
