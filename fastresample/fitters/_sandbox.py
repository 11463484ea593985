"""Run fits in a child process, so that one that hangs or crashes is an ordinary failure.

A plain subprocess, because Dask's workers may not start multiprocessing's, and
forking a process that has used OpenMP hangs.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import cloudpickle
import numpy as np
import sklearn

from fastresample._core._warnings import collect_warnings, pass_on
from fastresample.metrics import brier

_MOST_TARGETS = 32
_current = threading.local()


class Guard:
    """A pool of child processes, one for each thread that is fitting."""

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._idle: queue.SimpleQueue[_Child] = queue.SimpleQueue()
        self._started: set[_Child] = set()
        self._is_closed = False

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Make this the thread's `current_guard`."""
        outer, _current.guard = current_guard(), self
        try:
            yield
        finally:
            _current.guard = outer

    def call(self, target: Callable[..., Any], *arguments: Any) -> Any:
        """``target(*arguments)``, or TimeoutError, or ChildProcessError if it crashes twice.

        A target is sent to each child once, so it may hold the data.
        """
        try:
            return self._attempt(target, arguments)
        except _Died:  # It may have been killed from outside.
            try:
                return self._attempt(target, arguments)
            except _Died as death:
                raise ChildProcessError(
                    f"The fit ended its process twice, with exit code {death}."
                ) from None

    def close(self) -> None:
        self._is_closed = True
        while self._started:
            self._started.pop().kill()

    def _attempt(self, target: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if self._is_closed:
            raise SystemExit  # A thread of a run that was interrupted.
        try:
            child = self._idle.get_nowait()
        except queue.Empty:
            child = _Child()
            self._started.add(child)
        try:
            error, result, log = child.call(target, arguments, self._timeout)
        except BaseException:
            self._started.discard(child)
            child.kill()
            raise
        self._idle.put(child)
        pass_on(log)
        if error is not None:
            raise error
        return result


def current_guard() -> Guard | None:
    return getattr(_current, "guard", None)


def has_timeout() -> bool:
    guard = current_guard()
    return guard is not None and guard._timeout is not None


class _Died(Exception):
    """Its text is the exit code."""


class _Child:
    def __init__(self) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import _serve; _serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._targets: list[Callable[..., Any]] = []
        assert self._process.stdout is not None
        _read_in_background(self._process.stdout, self._replies, lambda: self._replies.put(b""))

    def call(self, target: Callable[..., Any], arguments: Any, timeout: float | None) -> Any:
        slot = next((i for i, known in enumerate(self._targets) if known is target), None)
        if slot is None:  # Starting up and loading the data do not count against the timeout.
            slot = len(self._targets) % _MOST_TARGETS
            self._exchange((slot, target, None), None)
            self._targets[slot:] = [target]
        return self._exchange((slot, arguments, (sklearn.get_config(), np.geterr())), timeout)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()

    def _exchange(self, message: Any, timeout: float | None) -> Any:
        with suppress(BrokenPipeError):  # The empty reply tells of that.
            _send(self._process.stdin, message)
        try:
            reply = self._replies.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError(f"The fit was ended after fit_timeout={timeout} seconds.") from None
        if not reply:
            raise _Died(self._process.wait())
        return pickle.loads(reply)


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(cloudpickle.dumps(message), pipe)
    pipe.flush()


def _read_in_background(
    pipe: IO[bytes], into: queue.SimpleQueue[bytes], at_end: Callable[[], Any]
) -> None:
    def read() -> None:
        with pipe, suppress(Exception):  # Whatever ends the reading, nobody may wait for ever.
            while True:
                into.put(pickle.load(pipe))
        at_end()

    threading.Thread(target=read, daemon=True).start()


def _serve() -> None:
    """The child's life. It ends when its parent does, even in the middle of a fit."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a model prints must not mix with the replies.
    messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    _read_in_background(os.fdopen(os.dup(0), "rb"), messages, lambda: os._exit(0))
    brier([0, 1], [0.0, 1.0])  # Loads Numba, which the first fit should not pay for.
    targets: list[Callable[..., Any]] = []
    while True:
        slot, content, settings = pickle.loads(messages.get())
        if settings is None:
            targets[slot:] = [content]
            _send(replies, None)
            continue
        config, float_errors = settings
        with (
            sklearn.config_context(**config),
            np.errstate(**float_errors),
            collect_warnings() as log,
        ):
            try:
                outcome = None, targets[slot](*content)
            except Exception as error:
                outcome = error, None  # type: ignore[assignment]
        _send(replies, (*outcome, log))
