"""A run of consecutive splits: the unit of work of every fitter."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets, offsets_of
from fastresample._core._types import Bools, Ints, OutInts


@dataclass(slots=True)
class Block:
    first: int
    """The number of the first split, which seeds its fit."""
    universe: Ints
    """The rows being split: all of them, or in a nested search one outer training
    set, copies included. Fitters may share work between blocks with the same array."""
    test: RowSets
    is_complement: Bools
    """By split: the training set is `universe` without `test`, which holds all
    copies of its rows. Such a fit can be had by downdating."""
    written_train: RowSets | None = None
    """None only if all splits are complements. Read it through `train`."""
    leaves_one_out: bool = False
    """Every split is the complement of a single row."""

    @classmethod
    def of_tests(cls, first: int, universe: Ints, test: RowSets) -> Block:
        return cls(first, universe, test, np.ones(len(test), bool))

    @classmethod
    def of_pairs(cls, first: int, universe: Ints, train: RowSets, test: RowSets) -> Block:
        return cls(first, universe, test, np.zeros(len(test), bool), train)

    @classmethod
    def whole(cls, universe: Ints, first: int = -1) -> Block:
        """One split that trains on all of `universe` and holds nothing out."""
        return cls.of_tests(first, universe, RowSets.single(universe[:0]))

    def __len__(self) -> int:
        return len(self.test)

    @property
    def train(self) -> RowSets:
        """The training sets, with a bootstrap's copies. Costs O(rows) per split."""
        if self.written_train is None:
            offsets = offsets_of(self.universe.size - self.test.sizes)
            rows = np.empty(offsets[-1] + 1, np.int64)
            held_out_by = np.zeros(self._n_positions, np.int64)
            _write_complements(self.universe, self.test.rows, self.test.offsets, held_out_by, rows)
            self.written_train = RowSets(rows[:-1], offsets)
        return self.written_train

    def train_of(self, split: int) -> Ints:
        """One training set, without writing out the others."""
        if self.written_train is not None:
            return self.written_train[split]
        # In NumPy, so that a first call with real fits has a kernel less to compile.
        is_trained = np.ones(self._n_positions, bool)
        is_trained[self.test[split]] = False
        return self.universe.compress(is_trained.take(self.universe))

    @property
    def _n_positions(self) -> int:
        return int(self.universe[self.universe.argmax()]) + 1  # On few rows, quicker than max.

    @property
    def n_train_entries(self) -> int:
        if self.written_train is None:
            return self.universe.size * len(self) - self.test.rows.size
        return self.written_train.rows.size

    def part(self, start: int, stop: int) -> Block:
        """Splits `start` to `stop`, counted from the start of this block."""
        if start == 0 and stop >= len(self):
            return self
        train = self.written_train
        return replace(
            self,
            first=self.first + start,
            test=self.test.part(start, stop),
            is_complement=self.is_complement[start:stop],
            written_train=None if train is None else train.part(start, stop),
        )

    def select(self, numbers: Ints) -> Block:
        """Those splits, ascending. It keeps `first`, so the caller must know their numbers."""
        train = self.written_train
        return replace(
            self,
            test=_sets_of(self.test, numbers),
            is_complement=self.is_complement[numbers],
            written_train=None if train is None else _sets_of(train, numbers),
        )

    def within(self, rows: Ints) -> Block:
        """This block, drawn over positions in `rows`, as splits of those rows."""
        train = self.written_train
        return replace(
            self,
            universe=rows,
            test=RowSets(rows[self.test.rows], self.test.offsets),
            written_train=None if train is None else RowSets(rows[train.rows], train.offsets),
        )


def _sets_of(sets: RowSets, numbers: Ints) -> RowSets:
    if numbers[-1] - numbers[0] == numbers.size - 1:
        return sets.part(numbers[0], numbers[-1] + 1)
    return RowSets.of([sets[number] for number in numbers.tolist()])


@kernel
def _write_complements(
    universe: Ints, test: Ints, offsets: Ints, held_out_by: OutInts, train: OutInts
) -> None:
    """`train` has one spare element, so that the inner loop needs no branch."""
    n_written, spare = 0, train.size - 1
    for split in range(1, offsets.size):
        for entry in range(offsets[split - 1], offsets[split]):
            held_out_by[test[entry]] = split
        for row in universe:
            train[n_written if n_written < spare else spare] = row  # Numba is slow to compile min.
            n_written += held_out_by[row] != split
