"""Keep what a fast path computes once for all splits of a set of rows."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from fastresample._core._types import Ints

T = TypeVar("T")


class ByUniverse(Generic[T]):
    """Holds the result for the latest `Block.universe`. Threads may share it."""

    def __init__(self) -> None:
        self._latest: tuple[Ints, T] | None = None

    def get(self, universe: Ints, compute: Callable[[Ints], T]) -> T:
        latest = self._latest  # Read once, since another thread may replace it.
        if latest is None or latest[0] is not universe:
            # The check against a real fit has the same rows as the run, in another array.
            is_same = latest is not None and np.array_equal(latest[0], universe)
            latest = self._latest = (
                universe,
                latest[1] if latest and is_same else compute(universe),
            )
        return latest[1]
