"""The splits of half-sampling: a run's own design, twice over, in each half of random halvings."""

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rng import random_below, random_bits, shuffle
from fastresample._core._rows import RowSets
from fastresample._core._types import Ints, OutInts
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan

N_HALVINGS = 30
FEWEST_UNITS = 8
_HOLDOUTS_PER_RUN = 10
_MOST_ROWS_TO_WRITE_OUT = 2000
"""Past it, a block keeps to one half, so that its fits can share work as complements."""


def run_length(design: Design, n_units: int) -> int:
    """Splits per run: as many folds as the run has, but an even number if they go in pairs."""
    if design.scheme != "kfold":
        return _HOLDOUTS_PER_RUN
    n_folds, most = design.splits_per_repeat or 2, n_units // 2
    return min(n_folds + n_folds % 2, most - most % 2) if goes_in_pairs(design, n_units) else most


def goes_in_pairs(design: Design, n_units: int) -> bool:
    """Whether two test sets in a half are nearer than one to the size of the run's own."""
    return design.scheme != "kfold" or n_units >= 1.5 * (design.splits_per_repeat or 2)


class HalfSamples(Plan):
    """Splits go by halving, half, run and fold. The halvings are not stratified; the runs are."""

    def __init__(self, layout: Layout, design: Design, tested_share: float, key: int) -> None:
        self._universe, self._unit_of_row, self._key = layout.universe, layout.unit_of_row, key
        n_units = len(layout.units)
        by_stratum = layout.strata(False if design.strata is None else design.strata)
        self._strata = np.empty(n_units, np.int64)
        self._strata[by_stratum.rows] = by_stratum.set_numbers()
        self.goes_in_pairs = goes_in_pairs(design, n_units)
        self.run_length = length = run_length(design, n_units)
        n_tested = min(max(round(tested_share * (n_units // 2)), 1), n_units // 2 - 1)
        self._n_tested = 0 if design.scheme == "kfold" else n_tested
        self.test_size = int(layout.n_rows * tested_share / 2) + 1
        self.writes_train = layout.n_rows <= _MOST_ROWS_TO_WRITE_OUT
        if not self.writes_train:
            self.largest_block = 2 * length
        self._latest: tuple[int, Ints] = -1, self._universe
        self.design = Design("custom", N_HALVINGS * 4 * length, 2 * length, "half-samples")

    def block(self, start: int, stop: int) -> Block:
        rows = np.empty((2, (stop - start) * self._universe.size + 1), np.int64)
        offsets = np.zeros((2, stop - start + 1), np.int64)
        _draw(
            self._key, start, self.run_length, self._n_tested, self._strata, self._unit_of_row,
            rows[0], offsets[0], rows[1], offsets[1],
        )  # fmt: skip
        train, test = (RowSets(rows[side, : offsets[side, -1]], offsets[side]) for side in (0, 1))
        half = start // (2 * self.run_length)
        if self.writes_train or (stop - 1) // (2 * self.run_length) != half:
            return Block.of_pairs(start, self._universe, train, test)
        latest = self._latest
        if latest[0] != half:  # Fitters know a universe by its identity.
            latest = self._latest = half, np.union1d(train[0], test[0])
        return Block.of_tests(start, latest[1], RowSets(test.rows.copy(), test.offsets))


_UNUSED, _TRAINED, _TESTED = range(3)


@kernel
def _draw(
    key: int,
    first: int,
    run_length: int,
    n_tested: int,
    strata: Ints,
    unit_of_row: Ints,
    train: OutInts,
    train_offsets: OutInts,
    test: OutInts,
    test_offsets: OutInts,
) -> None:
    """Folds if `n_tested` is 0, else holdouts of so many units.

    A half's units are shuffled, lined up by stratum, and dealt from a random place on. `train`
    and `test` have one spare element, so that writing them needs no branch.
    """
    n_units, size = strata.size, strata.size // 2
    order, places = np.empty(n_units, np.int64), np.empty(n_units, np.int64)
    roles, starts = np.empty(n_units, np.int64), np.empty(n_units + 1, np.int64)
    n_train = n_test = shift = 0
    for at in range(test_offsets.size - 1):
        split = first + at
        run, fold = split // run_length, split % run_length
        if at == 0 or fold == 0 or n_tested:
            for unit in range(n_units):
                order[unit], places[unit], starts[unit + 1] = unit, -1, 0
            shuffle(order, 0, n_units, random_bits(key, 3 * (run // 4)))
            low, deal = run // 2 % 2 * size, split if n_tested else run
            shuffle(order, low, low + size, random_bits(key, 3 * deal + 1))
            shift, starts[0] = random_below(key, 3 * deal + 2, size * run_length), 0
            for i in range(low, low + size):
                starts[strata[order[i]] + 1] += 1
            for stratum in range(n_units):
                starts[stratum + 1] += starts[stratum]
            for i in range(low, low + size):
                places[order[i]] = starts[strata[order[i]]]
                starts[strata[order[i]]] += 1
        for unit in range(n_units):
            if n_tested:
                is_tested = (places[unit] * n_tested + shift) % size < n_tested
            else:
                is_tested = (places[unit] + shift) % run_length == fold
            roles[unit] = _UNUSED if places[unit] < 0 else _TRAINED + is_tested
        for row in range(unit_of_row.size):
            train[n_train] = test[n_test] = row
            n_train += roles[unit_of_row[row]] == _TRAINED
            n_test += roles[unit_of_row[row]] == _TESTED
        train_offsets[at + 1], test_offsets[at + 1] = n_train, n_test
