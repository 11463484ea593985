"""scikit-learn's splits, drawn once and kept, so that both libraries can work on them."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._types import Ints
from fastresample.splitters._block import Block

MAX_KEPT_ROWS = 1 << 26
"""scikit-learn holds one split at a time, so it takes the calls that would keep more."""

_INVALID, _OTHER, _PARTITION, _ASCENDING_PARTITION = range(4)

Pair = tuple[Ints, Ints]


def is_cv(cv: Any) -> bool:
    """Whether `cv` passes scikit-learn's check of its type, which comes before any drawing."""
    if isinstance(cv, numbers.Integral):
        return int(cv) >= 2
    if hasattr(cv, "split"):
        return hasattr(cv, "get_n_splits")
    return cv is None or isinstance(cv, Iterable)


class DrawnSplits:
    """The outcome of one call of a splitter's ``split``."""

    def __init__(self, pairs: Iterable[Any], n_rows: int) -> None:
        self.n_rows, self.n_kept_rows = n_rows, 0
        self._trains: list[Ints | None] = []  # None stands for all other rows, ascending.
        self._tests: list[Ints] = []
        self._is_complement: list[bool] = []
        self._rest: Iterator[Any] | None = None
        pairs = iter(pairs)
        for pair in pairs:
            if self.n_kept_rows > MAX_KEPT_ROWS or not self._keep(pair):
                self._rest = chain([pair], pairs)
                break

    @classmethod
    def of_tests(cls, tests: list[Ints], n_rows: int) -> DrawnSplits:
        """From distinct rows that are known to be in range. Each split trains on all others."""
        splits = cls((), n_rows)
        splits._tests, splits.n_kept_rows = tests, sum(test.size for test in tests)
        splits._trains, splits._is_complement = [None] * len(tests), [True] * len(tests)
        return splits

    def _keep(self, pair: Any) -> bool:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            return False
        sides = [np.asarray(side) for side in pair]
        if not all(side.ndim == 1 and side.size and side.dtype.kind in "iu" for side in sides):
            return False
        # Copies, since a splitter may refill the arrays that it yielded.
        train, test = (side.astype(np.int64) for side in sides)
        relation = _relation(train, test, self.n_rows)
        if relation == _INVALID:
            return False
        is_implied = relation == _ASCENDING_PARTITION
        self._trains.append(None if is_implied else train)
        self._tests.append(test)
        self._is_complement.append(relation >= _PARTITION)
        self.n_kept_rows += test.size + (0 if is_implied else train.size)
        return True

    @property
    def is_plain(self) -> bool:
        """Whether there are splits, all of them kept: row positions, in range and not empty."""
        return self._rest is None and len(self) > 0

    def __len__(self) -> int:
        return len(self._tests)

    def __getitem__(self, number: int) -> Pair:
        train, test = self._trains[number], self._tests[number]
        return np.delete(np.arange(self.n_rows), test) if train is None else train, test

    def __iter__(self) -> Iterator[Any]:
        return chain(self.pairs(range(len(self))), self._rest or ())

    def pairs(self, numbers: Iterable[int]) -> Iterator[Pair]:
        return (self[number] for number in numbers)

    @property
    def tested_rows(self) -> Ints:
        return np.concatenate(self._tests)

    def block(self, start: int, stop: int, universe: Ints) -> Block:
        test = RowSets.of(self._tests[start:stop])
        block = Block(start, universe, test, np.array(self._is_complement[start:stop]))
        if any(train is not None for train in self._trains[start:stop]):
            block.written_train = RowSets.of([self[start + i][0] for i in range(len(test))])
        block.leaves_one_out = test.rows.size == len(test) and bool(block.is_complement.all())
        return block


class Resumed:
    """A splitter whose first call gives splits that are drawn already; `cv` serves the rest."""

    def __init__(self, pairs: Iterable[Any], cv: Any = None) -> None:
        self._pairs: Iterable[Any] | None = pairs
        self._cv = cv

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[Any]:
        pairs, self._pairs = self._pairs, None
        return self._cv.split(X, y, groups=groups) if pairs is None else pairs

    def get_n_splits(self, *data: Any) -> Any:
        """scikit-learn knows a splitter by this method."""
        return self._cv.get_n_splits(*data)


@kernel
def _relation(train: Ints, test: Ints, n_rows: int) -> int:
    is_seen = np.zeros(n_rows, np.bool_)
    is_partition, is_ascending = train.size + test.size == n_rows, True
    for entry in range(train.size + test.size):
        row = train[entry] if entry < train.size else test[entry - train.size]
        if row < 0 or row >= n_rows:
            return _INVALID
        is_partition &= not is_seen[row]
        is_seen[row] = True
    for entry in range(1, train.size):
        is_ascending &= train[entry - 1] < train[entry]
    if not is_partition:
        return _OTHER
    return _ASCENDING_PARTITION if is_ascending else _PARTITION
