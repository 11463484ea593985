"""Ctrl-C during compiled code, which holds off Python's signal handlers until it returns."""

import contextvars
import functools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_FEW_NUMBERS = 1 << 14
_BRIEF_SECONDS = 0.05
"""Long beside the cost of starting a thread."""
_ENDS: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar(
    "ends", default=()
)


@contextmanager
def wanted_until(end: threading.Event) -> Iterator[None]:
    """Once `end` is set, this thread stops at its next `interruptible` call."""
    token = _ENDS.set((*_ENDS.get(), end))
    try:
        yield
    finally:
        _ENDS.reset(token)


def interruptible(function: F) -> F:
    """For a kernel that may run for seconds: the main thread waits for it in another.

    An interrupted call runs to its end unheeded, so it must write only to arrays that are then
    dropped. Small arguments, and those like the last ones if that call was brief, need no thread.
    """
    brief_size = _FEW_NUMBERS

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal brief_size
        for end in _ENDS.get():
            if end.is_set():
                raise SystemExit  # A thread of a run that was interrupted.
        if threading.current_thread() is not threading.main_thread():
            return function(*arguments)
        size = sum([getattr(argument, "size", 0) for argument in arguments])
        # Until it proves brief, the call counts as long, since it may be interrupted.
        known, brief_size, started = brief_size, _FEW_NUMBERS, time.perf_counter()
        result = function(*arguments) if size <= 2 * known else _in_thread(function, arguments)
        if time.perf_counter() - started < _BRIEF_SECONDS:
            brief_size = max(size, known)
        return result

    return cast(F, call)


def _in_thread(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)  # An executor's would hold up the exit.
    thread.start()
    while not outcome.done():
        thread.join(0.1)  # On Windows, a wait without an end is deaf to Ctrl-C.
    return outcome.result()
