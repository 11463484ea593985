"""Helpers that a factory makes in several variants."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def variant(*flags: bool) -> Callable[[F], F]:
    """Give it a name of its own. Put this below the decorator that compiles it.

    Numba tells namesakes apart by a counter that each process starts afresh, so a kernel from the
    disk cache could otherwise be linked to another kernel's variant.
    """

    def rename(function: F) -> F:
        function.__qualname__ += "".join(f"_{int(flag)}" for flag in flags)
        return function

    return rename
