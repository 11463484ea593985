"""What the scheduler runs: numbered units of work, cut into pieces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sized
from typing import Any


class Job(ABC):
    """Stays in the calling process. Only `prepare` and the pieces travel."""

    n_units: int | None
    """None if the units last until `piece` comes back short."""
    prepare: Callable[[], Callable[[Any], Any]]
    """Picklable. Called once per process; gives the function that does a piece."""
    is_compiled: bool
    """Whether the work releases the GIL, so that threads can share it."""
    stride: int = 1
    """A piece is whole strides, or lies within one."""
    largest_piece: int = 1 << 16
    unit: str = "split"

    def piece(self, start: int, stop: int) -> Sized:
        """What a worker needs to do these units. Called in order."""
        return range(start, stop)

    @abstractmethod
    def consume(self, result: Any) -> None:
        """Take the result of the next piece. Called in order."""


def aligned_stop(start: int, size: int, stride: int) -> int:
    """The end of a piece of at most `size` units that is whole strides, or lies within one."""
    if start % stride == 0 and size >= stride:
        return start + size - size % stride
    return min(start + size, (start // stride + 1) * stride)
