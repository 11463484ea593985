"""The inner splits that a real fit would make of each training set, and their cross-products."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as sk

from fastresample._core._rows import RowSets
from fastresample._core._simd import aligned_empty
from fastresample._core._types import EPSILON, Array, Bools, Floats3, Ints
from fastresample.fitters._inner_splits import InnerSplits, can_use_groups, inner_groups
from fastresample.fitters._rules import Rule, at_least
from fastresample.fitters.paths._gram import Grams, centre, cross_products
from fastresample.fitters.paths._stacked import Stacked
from fastresample.fitters.steps._splits import Splits
from fastresample.splitters._kfold import KFold

_PARTITIONS = sk.KFold, sk.StratifiedKFold, sk.GroupKFold, sk.StratifiedGroupKFold
_BY_POSITION = sk.KFold, sk.RepeatedKFold, sk.ShuffleSplit, sk.TimeSeriesSplit
_OTHERS = sk.RepeatedStratifiedKFold, sk.StratifiedShuffleSplit, sk.GroupShuffleSplit, KFold
_MOST_PRODUCTS = 1 << 22
"""Of one split's folds. Each is held about four times, in 128 MiB."""
_ROUNDINGS_IN_A_LOSS = 64


def _is_repeatable(cv: Any) -> bool:
    if type(cv) not in (*_PARTITIONS, *_BY_POSITION, *_OTHERS):
        return cv is None or at_least(2, numbers.Integral).accepts(cv)
    draws = getattr(cv, "shuffle", hasattr(cv, "random_state"))
    return not draws or isinstance(cv.random_state, numbers.Integral)


INNER_CV = Rule(
    _is_repeatable,
    "None, a number of folds, or a k-fold, shuffle or time series splitter, which has an integer "
    "as its random_state if it draws",
)


def count_folds(cv: Any) -> int:
    return int(sk.check_cv(cv).get_n_splits())


def folds_obstacle(cv: Any, width: int) -> str | None:
    widest = int(np.sqrt(_MOST_PRODUCTS / (count_folds(cv) + 1)))
    if width > widest:
        return f"with these inner splits the fast path takes {widest:,} columns, not {width:,}"
    return None


class Folds(NamedTuple):
    """By split and fold, as rows of the splits' table."""

    train: RowSets
    test: RowSets
    is_made: Bools
    """By split. Otherwise its folds only hold their places."""


class FoldMaker:
    def __init__(self, cv: Any, is_classification: bool) -> None:
        if cv is None or isinstance(cv, numbers.Integral):
            cv = (sk.StratifiedKFold if is_classification else sk.KFold)(cv or 5)
        self._cv, self.n_folds = cv, count_folds(cv)
        self.is_partition = type(cv) in _PARTITIONS
        self._by_size: dict[int, list[tuple[Ints, Ints]]] = {}

    def of(self, splits: Splits) -> Folds:
        trains, tests, is_made = [], [], np.ones(len(splits), bool)
        for split in range(len(splits)):
            rows = splits.block.train[split]
            try:
                pairs = self._by_size.get(rows.size) or self._pairs(splits, rows)
            except (ValueError, TypeError):  # The real fit will report it.
                pairs = []
            if len(pairs) != self.n_folds or not all(side.size for own in pairs for side in own):
                pairs, is_made[split] = [(np.arange(rows.size),) * 2] * self.n_folds, False
            trains += [rows[train] for train, _ in pairs]
            tests += [rows[test] for _, test in pairs]
        return Folds(RowSets.of(trains), RowSets.of(tests), is_made)

    def _pairs(self, splits: Splits, rows: Ints) -> list[tuple[Ints, Ints]]:
        cv, truth, X = self._cv, splits.truth, np.empty((rows.size, 1))
        if type(cv) in _BY_POSITION:
            return self._by_size.setdefault(rows.size, list(cv.split(X)))
        if truth.is_classification and np.bincount(truth.codes[rows]).min() < 2:
            return []  # A fold would lack that class, and the real fit warn a second time.
        if can_use_groups(cv):
            known = rows if splits.task_rows is None else splits.task_rows[rows]
            groups = inner_groups(splits.setting.task, known)
            cv = cv if groups is None else InnerSplits(cv, groups)
        y: Array = truth.codes[rows] if truth.is_classification else truth.values[rows]
        return list(cv.split(X, y[:, 0] if y.shape[1:] == (1,) else y))


class FoldProducts(NamedTuple):
    """Of a `Stacked`. The first two are by split and fold."""

    train: Grams
    test: Grams
    """About their own means, with or without an intercept."""
    whole: Grams
    is_made: Bools


def fold_products(stacked: Stacked, p: int, maker: FoldMaker, intercept: bool) -> FoldProducts:
    splits, folds = stacked.splits, maker.of(stacked.splits)
    ones, width = p + splits.truth.values.shape[1], stacked.cells.shape[1]
    test = cross_products(stacked.cells, splits.weights, folds.test, p)
    if maker.is_partition:  # Sums without subtraction keep a constant column at exactly zero.
        by_fold = test.reshape(len(splits), maker.n_folds, width, width)
        train, whole, after = aligned_empty(*by_fold.shape), *np.zeros((2, *by_fold[:, 0].shape))
        for fold in range(maker.n_folds):
            train[:, fold] = whole
            whole += by_fold[:, fold]
        for fold in reversed(range(maker.n_folds)):
            train[:, fold] += after
            after += by_fold[:, fold]
    else:
        train = cross_products(stacked.cells, splits.weights, folds.train, p)
        whole = cross_products(stacked.cells, splits.weights, splits.block.train, p)
    sums = (train.reshape(test.shape), intercept), (test, True), (whole, intercept)
    train_grams, test_grams, whole_grams = (_centred(own, ones, flag) for own, flag in sums)
    masses = np.minimum(train_grams.products[:, ones, ones], test_grams.products[:, ones, ones])
    is_made = folds.is_made & (masses > 0).reshape(len(splits), -1).all(axis=1)
    return FoldProducts(train_grams, test_grams, whole_grams, is_made)


def _centred(products: Floats3, ones: int, intercept: bool) -> Grams:
    shape = products.shape[:2]
    grams = Grams(products, np.zeros(shape), np.empty(shape), np.ones(shape))
    centre(np.zeros(len(products), bool), products, ones, intercept, grams)
    return grams


def squared_errors(
    folds: FoldProducts, slopes: Floats3, column: int, ones: int
) -> tuple[Array, Array]:
    """By fold and line of `slopes`: the mean squared error of that target, and its rounding."""
    lines, test = slopes.copy(), folds.test
    lines[:, :, column] = -1.0
    masses = test.products[:, ones, ones, None]
    biases = (lines @ (test.shift - folds.train.shift)[:, :, None])[:, :, 0]
    spreads = np.einsum("fkj,fkj->fk", lines @ test.products, lines)
    sizes = (np.abs(lines) @ np.sqrt(test.magnitude)[:, :, None])[:, :, 0] ** 2
    return spreads / masses + biases**2, _ROUNDINGS_IN_A_LOSS * EPSILON * sizes / masses


def with_intercepts(slopes: Floats3, shift: Array, levels: Array, ones: int) -> Floats3:
    """As a `Chunk` takes them, from splits × targets × columns and the targets' `levels`."""
    slopes[:, :, ones] = levels - (slopes * shift[:, None]).sum(axis=2)
    return slopes
