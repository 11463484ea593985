"""How paths go through a block: in chunks, and with what all its splits share."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._types import Bools2, Ints, Ints2
from fastresample.splitters._block import Block

T = TypeVar("T")


def chunks(
    block: Block, query: RowSets, n_splits: int
) -> Iterator[tuple[slice, slice, Block, RowSets]]:
    """So many splits at a time: their positions, their query entries, and their part of each."""
    step = max(1, n_splits)
    for start in range(0, len(block), step):
        stop = min(start + step, len(block))
        entries = slice(query.offsets[start], query.offsets[stop])
        yield slice(start, stop), entries, block.part(start, stop), query.part(start, stop)


def count_by_split(by_entry: Bools2, query: RowSets) -> Ints2:
    """By line and split, how many of its query entries are set."""
    running = np.zeros((len(by_entry), query.rows.size + 1), np.int64)
    np.cumsum(by_entry, axis=1, out=running[:, 1:])
    return np.diff(running[:, query.offsets])


def defining_rows(block: Block) -> RowSets:
    """By split: the test rows if it trains on their complement, else the training rows."""
    if block.is_complement.all():
        return block.test
    if not block.is_complement.any():
        return block.train
    sides = (block.test if flag else block.train for flag in block.is_complement)
    return RowSets.of([side[split] for split, side in enumerate(sides)])


class ByUniverse(Generic[T]):
    """Holds the result for the latest `Block.universe`. Threads may share it."""

    def __init__(self) -> None:
        self._latest: tuple[Ints, T] | None = None

    def get(self, universe: Ints, compute: Callable[[Ints], T]) -> T:
        latest = self._latest  # Read once, since another thread may replace it.
        if latest is None or latest[0] is not universe:
            # The check against a real fit has the same rows as the run, in another array.
            is_same = latest is not None and np.array_equal(latest[0], universe)
            result = latest[1] if latest and is_same else compute(universe)
            latest = self._latest = universe, result
        return latest[1]
