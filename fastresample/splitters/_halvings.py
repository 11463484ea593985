"""The splits of the conservative Z interval."""

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rng import random_below, random_bits, shuffle
from fastresample._core._rows import RowSets
from fastresample._core._types import Ints, OutInts
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan


class Halvings(Plan):
    """Runs of `run_length` holdouts: one on all units, then one on each half of each halving.

    All test `n_test` units, which must be fewer than a half has.
    """

    writes_train = True

    def __init__(
        self, layout: Layout, key: int, n_halvings: int, run_length: int, n_test: int
    ) -> None:
        self._universe, self._unit_of_row = layout.universe, layout.unit_of_row
        self._key, self._run_length, self._n_test = key, run_length, n_test
        self._n_units = len(layout.units)
        assert 0 < n_test < self._n_units // 2
        self.test_size = int(np.sort(layout.units.sizes)[-n_test:].sum())  # At most.
        n_splits = (2 * n_halvings + 1) * run_length
        self.design = Design("custom", n_splits, run_length, "holdouts on random halves")

    def block(self, start: int, stop: int) -> Block:
        train = np.empty((stop - start) * self._universe.size + 1, np.int64)
        test = np.empty((stop - start) * self.test_size + 1, np.int64)
        train_offsets, test_offsets = np.zeros((2, stop - start + 1), np.int64)
        _draw(
            self._key, start, self._run_length, self._n_units, self._n_test, self._unit_of_row,
            train, train_offsets, test, test_offsets,
        )  # fmt: skip
        return Block.of_pairs(
            start,
            self._universe,
            RowSets(train[: train_offsets[-1]], train_offsets),
            RowSets(test[: test_offsets[-1]], test_offsets),
        )


_UNUSED, _TRAINED, _TESTED = range(3)


@kernel
def _draw(
    key: int,
    first: int,
    run_length: int,
    n_units: int,
    n_test: int,
    unit_of_row: Ints,
    train: OutInts,
    train_offsets: OutInts,
    test: OutInts,
    test_offsets: OutInts,
) -> None:
    """`train` and `test` have one spare element, so that writing them needs no branch."""
    order, pool = np.empty(n_units, np.int64), np.empty(n_units, np.int64)
    roles = np.empty(n_units, np.int64)
    n_trained = n_tested = 0
    ordered_for = -1
    for split in range(test_offsets.size - 1):
        run = (first + split) // run_length
        halving = (run + 1) // 2
        if halving != ordered_for:
            for unit in range(n_units):
                order[unit] = unit
            shuffle(order, 0, n_units, random_bits(key, 2 * halving))
            ordered_for = halving
        size = n_units // 2 if run else n_units
        for unit in range(n_units):
            roles[unit] = _UNUSED
        for i in range(size):
            pool[i] = order[run % 2 * size + i]
            roles[pool[i]] = _TRAINED
        stream = random_bits(key, 2 * (first + split) + 1)
        for i in range(n_test):
            j = i + random_below(stream, i, size - i)
            roles[pool[j]] = _TESTED
            pool[j] = pool[i]
        for row in range(unit_of_row.size):
            train[n_trained] = test[n_tested] = row
            n_trained += roles[unit_of_row[row]] == _TRAINED
            n_tested += roles[unit_of_row[row]] == _TESTED
        train_offsets[split + 1], test_offsets[split + 1] = n_trained, n_tested
