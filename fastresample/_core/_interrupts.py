"""Ctrl-C during compiled code, which holds off Python's signal handlers until it returns."""

import contextvars
import functools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np

from fastresample._core._types import Bools

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")

_FEW_NUMBERS = 1 << 14
_BRIEF_SECONDS = 0.05
_BRIEF_STEPS = 1 << 26
"""Some tenths of a second at most, and long beside the cost of starting a thread."""
_HALT: contextvars.ContextVar[Bools] = contextvars.ContextVar("halt")


def new_halt() -> Bools:
    """A flag that kernels can read while another thread sets it."""
    return np.zeros(1, bool)


@contextmanager
def wanted_until(halt: Bools) -> Iterator[None]:
    """Once `halt` is set, this thread ends at its next long kernel. The outermost flag counts."""
    token = _HALT.set(_HALT.get(halt))
    try:
        yield
    finally:
        _HALT.reset(token)


def haltable(kernel: Callable[Concatenate[Bools, P], None], n_steps: int) -> Callable[P, None]:
    """For a kernel that may run for seconds, and returns soon after its first argument is set.

    `n_steps` roughly bounds the turns of its innermost loop. A halted kernel leaves its output
    unfinished, so the call then raises.
    """

    def call(*arguments: P.args, **options: P.kwargs) -> None:
        halt = _HALT.get(new_halt())
        if n_steps > _BRIEF_STEPS and threading.current_thread() is threading.main_thread():
            own = new_halt()
            try:
                _in_thread(lambda: kernel(own, *arguments, **options))
            finally:
                own[0] = True
        else:
            kernel(halt, *arguments, **options)
        _end_if_halted()

    return call


def interruptible(function: F) -> F:
    """For a kernel that reads no flag, and whose time follows the size of its arguments.

    An interrupted call runs to its end unheeded, so it must write only to arrays that are then
    dropped. Small arguments, and those like the last ones if that call was brief, need no thread.
    """
    brief_size = _FEW_NUMBERS

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal brief_size
        _end_if_halted()
        if threading.current_thread() is not threading.main_thread():
            return function(*arguments)
        size = sum([getattr(argument, "size", 0) for argument in arguments])
        # Until it proves brief, the call counts as long, since it may be interrupted.
        known, brief_size, started = brief_size, _FEW_NUMBERS, time.perf_counter()
        work = functools.partial(function, *arguments)
        result = work() if size <= 2 * known else _in_thread(work)
        if time.perf_counter() - started < _BRIEF_SECONDS:
            brief_size = max(size, known)
        return result

    return cast(F, call)


def _end_if_halted() -> None:
    if _HALT.get((False,))[0]:
        raise SystemExit  # Of a thread whose run is over.


def _in_thread(work: Callable[[], Any]) -> Any:
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)  # An executor's would hold up the exit.
    thread.start()
    while not outcome.done():
        thread.join(0.1)  # On Windows, a wait without an end is deaf to Ctrl-C.
    return outcome.result()
