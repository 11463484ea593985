"""The worker's side of a job: prepare once, then do pieces in the caller's settings."""

import threading
import time
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sklearn

from fastresample._warnings import WarningLog, collect_warnings

_PREPARING = threading.RLock()
_latest_prepared: dict[str, Callable[[Any], Any]] = {}
"""In a worker process, which unpickles a new `Worker` with every piece."""


class Report(NamedTuple):
    result: Any
    n_units: int
    seconds: float
    warnings: WarningLog


class Worker:
    def __init__(self, prepare: Callable[[], Callable[[Any], Any]]) -> None:
        self._prepare, self._token = prepare, uuid.uuid4().hex
        self._prepared: dict[str, Callable[[Any], Any]] | None = {}
        # Both are local to a thread, and joblib does not carry them over.
        self._config, self._float_errors = sklearn.get_config(), np.geterr()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_prepared": None}

    def __call__(self, piece: Any) -> Report:
        with (
            sklearn.config_context(**self._config),
            np.errstate(**self._float_errors),
            collect_warnings() as log,
        ):
            work = self._work()
            started = time.perf_counter()
            result = work(piece)
            return Report(result, len(piece), time.perf_counter() - started, log)

    def _work(self) -> Callable[[Any], Any]:
        prepared = _latest_prepared if self._prepared is None else self._prepared
        with _PREPARING:
            if self._token not in prepared:
                prepared.clear()
                prepared[self._token] = self._prepare()
            return prepared[self._token]
