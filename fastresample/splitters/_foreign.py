"""Splits that come from outside: scikit-learn's splitters and explicit index lists."""

from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import Any

import numpy as np

from fastresample._core._checks import check_indices
from fastresample._core._rows import RowSets
from fastresample._core._types import Ints
from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan, describe_repeats

Pair = tuple[Ints, Ints, bool]
"""Checked training rows, test rows, and whether the two partition the data."""


class ForeignPlan(Plan):
    """Draws each split once, when it is needed, and checks it."""

    writes_train = True
    is_random_access = False

    def __init__(self, pairs: Iterator[Pair], layout: Layout, design: Design) -> None:
        self._pairs, self._universe = pairs, layout.universe
        self.design = design
        self.test_size = layout.n_rows

    def block(self, start: int, stop: int) -> Block:
        pairs = list(islice(self._pairs, stop - start))
        if not pairs and start == 0:
            raise ValueError("cv gave no splits; if it is a generator, it may be used up.")
        if len(pairs) < stop - start and self.design.n_splits is not None:
            raise ValueError(
                f"cv gave {start + len(pairs)} splits, but its get_n_splits says "
                f"{self.design.n_splits}; make them agree."
            )
        return self._as_block(start, pairs)

    def peek(self) -> Iterator[Block]:
        self._pairs, ahead = tee(self._pairs)
        return (self._as_block(number, [pair]) for number, pair in enumerate(ahead))

    def _as_block(self, start: int, pairs: list[Pair]) -> Block:
        train = RowSets.of([pair[0] for pair in pairs])
        test = RowSets.of([pair[1] for pair in pairs])
        is_complement = np.array([pair[2] for pair in pairs], bool)
        return Block(start, self._universe, test, is_complement, train)


def checked_pairs(splits: Iterable[Any], layout: Layout) -> Iterator[Pair]:
    n_rows, has_warned = layout.n_rows, False
    for number, split in enumerate(splits):
        try:
            train, test = split
        except (TypeError, ValueError):
            raise ValueError(
                f"Split {number} of cv is {split!r:.60}; give a pair (train, test) of index arrays."
            ) from None
        train = _checked_side(f"The training set of split {number} of cv", train, n_rows)
        test = _checked_side(f"The test set of split {number} of cv", test, n_rows)
        if train.size == 0:
            raise ValueError(f"The training set of split {number} of cv is empty; give it rows.")
        is_trained = np.zeros(n_rows, bool)
        is_trained[layout.unit_of_row[train]] = True
        leaks = is_trained[layout.unit_of_row[test]]
        if leaks.any():
            row = test[leaks.argmax()]
            if layout.is_grouped:
                raise ValueError(
                    f"Split {number} of cv has the group of row {row} on both sides; "
                    "use a splitter that honours groups, such as fastresample.KFold."
                )
            if not has_warned:
                has_warned = True
                warn(
                    f"Split {number} of cv tests row {row}, which it also trains on, "
                    "so its scores are optimistic.",
                    ResamplingWarning,
                )
        is_used = np.zeros(n_rows, bool)
        is_used[train] = is_used[test] = True
        yield train, test, train.size + test.size == n_rows and bool(is_used.all())


def unshuffled_strata(codes: Ints, n_folds: int) -> list[Pair] | None:
    """The splits of `StratifiedKFold`, without its checks of the data, which take longer than a
    fast fit. None if a class is so rare that it would warn."""
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    if counts.min() < n_folds:
        return None
    folds, n_dealt = np.empty(codes.size, np.int64), 0
    for at in firsts.argsort():  # Each class is dealt out from where the one before stopped.
        folds[codes == codes[firsts[at]]] = np.sort((n_dealt + np.arange(counts[at])) % n_folds)
        n_dealt += counts[at]
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k), True) for k in range(n_folds)]


def design_of_list(pairs: list[Pair], layout: Layout) -> Design:
    """K-fold if every run of so many splits tests each row once; else nothing is assumed."""
    n_splits, n_rows = len(pairs), layout.n_rows
    strata = apparent_strata([test for _, test, _ in pairs[:100]], layout.class_codes)
    tested = np.cumsum([test.size for _, test, _ in pairs])
    n_folds = int(tested.searchsorted(n_rows)) + 1
    if 1 < n_folds < n_rows and n_splits % n_folds == 0 and all(pair[2] for pair in pairs):
        repeats = (pairs[start : start + n_folds] for start in range(0, n_splits, n_folds))
        counts = (np.bincount(np.concatenate([pair[1] for pair in run])) for run in repeats)
        if all(count.size == n_rows and (count == 1).all() for count in counts):
            name = describe_repeats(n_splits // n_folds, f"{n_folds} given folds")
            return Design("kfold", n_splits, n_folds, name, strata=strata)
    # A lone holdout of the last rows is too common to mean time.
    is_in_order = n_splits > 1 and all(b.size and a.max() < b.min() for a, b, _ in pairs)
    times = layout.universe if is_in_order else None
    return Design("custom", n_splits, n_splits, "given splits", strata=strata, times=times)


def apparent_strata(test_sets: Iterable[Ints], codes: Ints | None) -> Ints | None:
    """The classes, if their shares vary between test sets by far less than chance gives."""
    if codes is None:
        return None
    shares = np.bincount(codes) / codes.size
    tests = [test for test in test_sets if test.size]
    counts = np.array([np.bincount(codes[test], minlength=shares.size) for test in tests])
    sizes = counts.reshape(len(tests), shares.size).sum(axis=1, keepdims=True)
    gaps = np.abs(counts - sizes * shares)
    by_chance = sizes * shares * (1 - shares) * (1 - sizes / codes.size)
    is_even = gaps.max(initial=0) < 1 or (gaps**2).sum() < by_chance.sum() / 4
    return codes if is_even else None


def _checked_side(name: str, value: Any, n_rows: int) -> Ints:
    # A copy, since a generator may refill the array that it yielded.
    rows = check_indices(name, value, n_rows).copy()
    if rows.ndim != 1:
        raise ValueError(f"{name} has shape {rows.shape}; give a flat array of row positions.")
    return rows
