"""The worker's side of a job: prepare once, then do pieces in the caller's settings."""

from __future__ import annotations

import pickle
import threading
import time
import uuid
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import sklearn

from fastresample._core._interrupts import new_halt, wanted_until
from fastresample._core._types import Array
from fastresample._core._warnings import WarningLog, collect_warnings
from fastresample.fitters._sandbox import Guard
from fastresample.scheduling._job import Piece


class Report(NamedTuple):
    result: Any
    seconds: float
    warnings: WarningLog


class WorkerLost(Exception):
    """A worker process died with work in hand."""


class Worker:
    def __init__(
        self, prepare: Callable[[], Callable[[Any], Any]], fit_timeout: float | None
    ) -> None:
        self._prepare, self._fit_timeout = prepare, fit_timeout
        # Both are local to a thread, and joblib does not carry them over.
        self._config, self._float_errors = sklearn.get_config(), np.geterr()
        self._start()

    def _start(self) -> None:
        self._work: Callable[[Any], Any] | None = None
        self._preparing, self._guard = threading.Lock(), Guard(self._fit_timeout)
        self._halt, self._close_guard = new_halt(), weakref.finalize(self, self._guard.close)

    def close(self) -> None:
        self._halt[0] = True
        self._close_guard()

    def __getstate__(self) -> tuple[Any, ...]:
        return self._prepare, self._fit_timeout, self._config, self._float_errors

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._prepare, self._fit_timeout, self._config, self._float_errors = state
        self._start()

    def __call__(self, piece: Piece, is_suspect: bool = False) -> Report:
        """A suspect piece has been seen to kill a worker, so its fits are kept at arm's length."""
        is_guarded = is_suspect or self._fit_timeout is not None
        with (
            sklearn.config_context(**self._config),
            np.errstate(**self._float_errors),
            self._guard.applied() if is_guarded else nullcontext(),
            wanted_until(self._halt),
            collect_warnings() as log,
        ):
            with self._preparing:
                self._work = self._work or self._prepare()
            started = time.perf_counter()
            return Report(self._work(piece), time.perf_counter() - started, log)

    @cached_property
    def pickled(self) -> PickledWorker:
        buffers: list[pickle.PickleBuffer] = []
        head = cloudpickle.dumps(self, protocol=5, buffer_callback=buffers.append)
        parts = [head, *(buffer.raw() for buffer in buffers)]
        return PickledWorker(uuid.uuid4().hex, [np.frombuffer(part, np.uint8) for part in parts])


_UNPACKING = threading.Lock()
_MOST_UNPACKED = 2
_unpacked: dict[str, Worker] = {}
"""The runs that this process served last; two may take turns on one pool."""


class PickledWorker:
    """A `Worker` for other processes, pickled once and unpacked once in each.

    Its parts are arrays, of which joblib memory-maps the large ones.
    """

    def __init__(self, token: str, parts: list[Array]) -> None:
        self.token, self.parts = token, parts

    def __call__(self, piece: Piece, is_suspect: bool) -> Report:
        with _UNPACKING:
            worker = _unpacked.pop(self.token, None)
            if len(_unpacked) >= _MOST_UNPACKED:
                del _unpacked[next(iter(_unpacked))]
            head, *buffers = self.parts
            worker = _unpacked[self.token] = worker or pickle.loads(head.data, buffers=buffers)
        return worker(piece, is_suspect)
