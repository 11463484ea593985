"""What the scheduler runs: numbered units of work, cut into pieces."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias


class Supplied(Protocol):
    """Units that come with what only the calling process has, such as foreign splits."""

    @property
    def first(self) -> int: ...

    def __len__(self) -> int: ...

    def part(self, start: int, stop: int) -> Self: ...


Piece: TypeAlias = range | Supplied


def _raise(piece: Piece, error: Exception) -> Any:
    raise error


@dataclass
class Job:
    """Stays in the calling process. Only `prepare` and the pieces travel."""

    prepare: Callable[[], Callable[[Any], Any]]
    """Picklable. Called once per process; gives the function that does a piece."""
    consume: Callable[[Any], None]
    """Takes the result of each piece, in order."""
    n_units: int | None
    """None if the units last until `piece` comes back short."""
    is_compiled: bool
    """Whether the work releases the GIL, so that threads can share it."""
    unit: str = "split"
    stride: int = 1
    """A piece is whole strides, or lies within one. A run stops early only between them."""
    smallest_piece: int = 1
    """Fewer units would cost as much as these."""
    largest_piece: int = 1 << 16
    piece: Callable[[int, int], Piece] = range
    """What a worker needs to do these units. Called in order."""
    lost: Callable[[Any, Exception], Any] = _raise
    """Gives the result that records as failed a single unit that kills every worker."""
    can_reuse: Callable[[Any], bool] = lambda result: True
    """Whether a result from a checkpoint holds all that this run needs."""
    units_to_precision: Callable[[Any], int | None] = lambda result: None
    """After how many of the next result's units the run will be precise, if it can tell."""
    is_precise: Callable[[], bool] = lambda: False
    """Whether what was consumed meets the Monte Carlo tolerance."""


def aligned_stop(start: int, size: int, stride: int) -> int:
    """The end of a piece of at most `size` units that is whole strides, or lies within one."""
    if start % stride == 0 and size >= stride:
        return start + size - size % stride
    return min(start + size, (start // stride + 1) * stride)


def part_of(piece: Piece, start: int, stop: int) -> Piece:
    return piece[start:stop] if isinstance(piece, range) else piece.part(start, stop)


def first_of(piece: Piece) -> int:
    return piece.start if isinstance(piece, range) else piece.first
