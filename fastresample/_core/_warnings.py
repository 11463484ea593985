"""Collect warnings as data, from any thread, to report each once."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from fastresample._core._stored import stored
from fastresample._core._threads import SharedSetting

_MAX_KINDS = 100
DEPRECATIONS = (FutureWarning, DeprecationWarning, PendingDeprecationWarning)
_NUMBER = re.compile(r"[-+]?\d+\.\d+(e[-+]?\d+)?")
_OWN_FRAMES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line of the user's code that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_OWN_FRAMES):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def _kind(category: type[Warning], text: str) -> tuple[type[Warning], str]:
    """Solvers quote a residual, which would make every warning a new kind."""
    return category, _NUMBER.sub("#", text)


@stored("warning_log")
@dataclass
class WarningLog:
    """The first text and the count of each kind of warning."""

    kinds: dict[tuple[type[Warning], str], tuple[str, int]] = field(default_factory=dict)

    def add(self, category: type[Warning], text: str, count: int = 1) -> None:
        key = _kind(category, text)
        if key not in self.kinds and len(self.kinds) >= _MAX_KINDS:
            key = (category, "")
            text = f"Further warnings, the first of them: {text}"
        first, earlier = self.kinds.get(key, (text, 0))
        self.kinds[key] = (first, earlier + count)

    def merge(self, other: WarningLog) -> None:
        for (category, _), (text, count) in other.kinds.items():
            self.add(category, text, count)

    def pass_on_deprecations(self) -> None:
        for (category, _), (text, _) in self.kinds.items():
            if issubclass(category, DEPRECATIONS):
                warn_once(text, category)

    def report(self) -> None:
        for (category, form), (text, count) in self.kinds.items():
            if (category, form) not in (getattr(_current, "said", None) or ()):
                _warn_as(f"{text} [{count} time{'s' * (count != 1)}]", category)


def _warn_as(message: str, category: type[Warning]) -> None:
    try:
        category(message)
    except TypeError:  # Its constructor wants other arguments.
        warn(f"{category.__name__}: {message}", UserWarning)
    else:
        warn(message, category)


_current = threading.local()


@contextmanager
def _route_to_logs() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        show = warnings.showwarning

        def route(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            log = getattr(_current, "log", None)
            if log is None:
                show(message, category, *place, **more)
            else:
                log.add(category, str(message))

        warnings.showwarning = route
        yield


_ROUTING = SharedSetting(_route_to_logs)


@contextmanager
def collect_warnings() -> Iterator[WarningLog]:
    """Log this thread's warnings. ``catch_warnings`` alone is not safe in threads."""
    outer, log = getattr(_current, "log", None), WarningLog()
    with _ROUTING:
        _current.log = log
        try:
            yield log
        finally:
            _current.log = outer


def pass_on(log: WarningLog) -> None:
    """Add warnings from elsewhere to those that this thread is collecting."""
    _current.log.merge(log)


def warn_times(message: str, category: type[Warning], count: int) -> None:
    """In the place of `count` fits that would each have warned."""
    log = getattr(_current, "log", None)
    if log is None:
        warn(message, category)
    else:
        log.add(category, message, count)


@contextmanager
def one_call() -> Iterator[None]:
    """The span within which `warn_once` does not repeat itself."""
    outer = getattr(_current, "said", None)
    _current.said = set() if outer is None else outer
    try:
        yield
    finally:
        _current.said = outer


def warn_once(message: str, category: type[Warning]) -> None:
    """Now, and not again in this call, whichever model or fit gives cause."""
    said, kind = getattr(_current, "said", None), _kind(category, message)
    if said is None or kind not in said:
        if said is not None and getattr(_current, "log", None) is None:  # A log reports it later.
            said.add(kind)
        _warn_as(message, category)
