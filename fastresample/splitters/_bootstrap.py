"""The bootstrap, tested on out-of-bag rows."""

from typing import Any

import numpy as np

from fastresample._core._checks import check_count
from fastresample._core._jit import kernel
from fastresample._core._rng import RandomState, random_below, random_bits
from fastresample._core._rows import RowSets, offsets_of
from fastresample._core._types import Ints, Ints2, OutInts, OutInts2
from fastresample.splitters._base import Splitter, check_random_state, check_stratify
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan


class Bootstrap(Splitter):
    """Train on a sample drawn with replacement; test on the rows that it missed.

    With groups, whole groups are drawn. A sample that misses no row has an empty
    test set, and its scores are undefined.

    Parameters
    ----------
    n_repeats : int
        The number of samples. Raising it leaves the earlier ones unchanged.
    stratify : bool or array-like
        As in `KFold`: draw within each stratum, so that it keeps its size.
    random_state : int, optional
        By default, the seed of the procedure that uses the splitter.

    Examples
    --------
    >>> train, test = next(Bootstrap(random_state=0).split(range(8)))
    >>> len(train), sorted({*train.tolist(), *test.tolist()}) == list(range(8))
    (8, True)
    """

    def __init__(
        self, n_repeats: int = 200, *, stratify: Any = False, random_state: RandomState = None
    ) -> None:
        self.n_repeats = check_count("n_repeats", n_repeats)
        self.stratify = check_stratify(stratify)
        self.random_state = check_random_state(random_state)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of samples."""
        return self.n_repeats

    def _plan(self, layout: Layout, key: int) -> "BootstrapPlan":
        layout.check_two_units("Bootstrap")
        return BootstrapPlan(self, layout, key)


class BootstrapPlan(Plan):
    writes_train = True

    def __init__(self, splitter: Bootstrap, layout: Layout, key: int) -> None:
        self._key = key
        self._universe, self._unit_of_row = layout.universe, layout.unit_of_row
        self._unit_sizes = layout.units.sizes
        self._strata = layout.strata(splitter.stratify)
        self.test_size = layout.n_rows * 3 // 8 + 1
        name = f"{splitter.n_repeats:,} bootstrap samples"
        self.design = Design("bootstrap", splitter.n_repeats, 1, name)

    def counts(self, start: int, stop: int) -> Ints2:
        """How often each of these samples drew each unit: samples × units."""
        counts = np.zeros((stop - start, self._unit_sizes.size), np.int64)
        _draw_counts(self._key, start, self._strata.rows, self._strata.offsets, counts)
        return counts

    def block(self, start: int, stop: int) -> Block:
        counts = self.counts(start, stop)
        if self._unit_sizes.size == self._universe.size:
            train_offsets = np.arange(len(counts) + 1) * self._universe.size
        else:
            train_offsets = offsets_of(counts @ self._unit_sizes)
        train = np.empty(train_offsets[-1] + _SPARE, np.int64)
        test = np.empty(len(counts) * self._universe.size + 1, np.int64)
        test_offsets = np.zeros_like(train_offsets)
        _write_samples(counts, self._unit_of_row, train, test, test_offsets)
        return Block.of_pairs(
            start,
            self._universe,
            RowSets(train[:-_SPARE], train_offsets),
            RowSets(test[: test_offsets[-1]].copy(), test_offsets),
        )


# Copies of a row that are written whatever its count, to spare a branch that
# the processor could not predict. Few rows are drawn more often.
_SPARE = 4


@kernel
def _draw_counts(
    key: int, first: int, by_stratum: Ints, stratum_offsets: Ints, counts: OutInts2
) -> None:
    for sample in range(counts.shape[0]):
        stream = random_bits(key, first + sample)
        for stratum in range(stratum_offsets.size - 1):
            start, stop = stratum_offsets[stratum], stratum_offsets[stratum + 1]
            own, units = counts[sample], by_stratum[start:stop]
            for i in range(start, stop):  # Unsigned indices skip the check for a negative one.
                own[np.uint64(units[np.uint64(random_below(stream, i, units.size))])] += 1


@kernel
def _write_samples(
    counts: Ints2, unit_of_row: Ints, train: OutInts, test: OutInts, test_offsets: OutInts
) -> None:
    n_train = n_test = 0
    for sample in range(counts.shape[0]):
        for row in range(unit_of_row.size):
            count = counts[sample, unit_of_row[row]]
            for copy in range(_SPARE):
                train[n_train + copy] = row
            for copy in range(_SPARE, count):
                train[n_train + copy] = row
            n_train += count
            test[n_test] = row
            n_test += count == 0
        test_offsets[sample + 1] = n_test
