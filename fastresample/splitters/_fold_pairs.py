"""The splits of the nested cross-validation interval."""

from itertools import combinations

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._types import Array
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan


class FoldPairs(Plan):
    """Each repeat of a K-fold plan leaves out every fold, and then every pair of folds.

    The fit without folds j and k is an inner fit of both, so K(K + 1)/2 fits do for K².
    """

    def __init__(self, folds: Plan, layout: Layout) -> None:
        self._folds, self._universe = folds, layout.universe
        n_folds, n_splits = folds.design.splits_per_repeat, folds.design.n_splits
        assert n_folds is not None
        assert n_splits is not None
        self._n_folds = n_folds
        singles = [(fold, fold) for fold in range(n_folds)]
        self._pairs = np.array([*singles, *combinations(range(n_folds), 2)])
        self.test_size = 2 * folds.test_size
        n_fits = n_splits // n_folds * len(self._pairs)
        self.design = Design("custom", n_fits, len(self._pairs), "nested cross-validation")

    def block(self, start: int, stop: int) -> Block:
        return Block.of_tests(start, self._universe, self.left_out(start, stop).pooled(2))

    def left_out(self, start: int, stop: int) -> RowSets:
        """Two sets for each split: its folds, or its fold and an empty set."""
        repeats, places = np.divmod(np.arange(start, stop), len(self._pairs))
        first, last = int(repeats[0]), int(repeats[-1])
        folds = self._folds.block(first * self._n_folds, (last + 1) * self._n_folds).test
        numbers = self._pairs[places] + (repeats[:, None] - first) * self._n_folds
        numbers[places < self._n_folds, 1] = len(folds)
        with_empty = RowSets(folds.rows, np.append(folds.offsets, folds.rows.size))
        return with_empty.select(numbers.ravel())[0]

    def as_square(self, by_set: Array) -> Array:
        """Turn splits × 2 × values into repeats × K × K × values.

        Cell (k, j) is that of fold j, from the fit without folds k and j.
        """
        by_repeat = by_set.reshape(-1, len(self._pairs), 2, by_set.shape[-1])
        square = np.empty((len(by_repeat), self._n_folds, self._n_folds, by_set.shape[-1]))
        first, second = self._pairs.T
        square[:, first, second] = by_repeat[:, :, 1]
        square[:, second, first] = by_repeat[:, :, 0]  # Last, since it has the diagonal.
        return square
