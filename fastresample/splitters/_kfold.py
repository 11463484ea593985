"""K-fold cross-validation."""

from abc import abstractmethod
from typing import Any

import numpy as np

from fastresample._core._checks import check_count, check_flag
from fastresample._core._jit import kernel
from fastresample._core._rng import RandomState, random_bits, shuffle
from fastresample._core._rows import RowSets, offsets_of
from fastresample._core._types import Floats, Ints, OutInts, OutInts2
from fastresample.splitters._base import Splitter, check_random_state, check_stratify
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan, describe_repeats


class KFold(Splitter):
    """K-fold cross-validation: each repeat tests every row once.

    Parameters
    ----------
    n_splits : int
        Folds per repeat.
    n_repeats : int
        Independent partitions. Raising it leaves the earlier ones unchanged.
    stratify : bool or array-like
        Keep the shares of the classes (for a numeric target, of its quantile bins),
        or of these labels, alike in all folds.
    shuffle : bool
        If False, there is one repeat, and folds are runs of consecutive rows (of each
        stratum). Groups are then dealt out by size, not in runs.
    random_state : int, optional
        By default, the seed of the procedure that uses the splitter.

    Examples
    --------
    >>> [test.tolist() for _, test in KFold(2, shuffle=False).split(range(5))]
    [[0, 1, 2], [3, 4]]
    """

    def __init__(
        self,
        n_splits: int = 10,
        *,
        n_repeats: int = 1,
        stratify: Any = False,
        shuffle: bool = True,
        random_state: RandomState = None,
    ) -> None:
        self.n_splits = check_count("n_splits", n_splits, 2)
        self.n_repeats = check_count("n_repeats", n_repeats)
        self.stratify = check_stratify(stratify)
        self.shuffle = check_flag("shuffle", shuffle)
        self.random_state = check_random_state(random_state)
        if not shuffle and n_repeats > 1:
            raise ValueError(
                f"n_repeats={n_repeats} with shuffle=False would repeat the same folds; "
                "use shuffle=True or n_repeats=1."
            )

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Folds times repeats."""
        return self.n_splits * self.n_repeats

    def _plan(self, layout: Layout, key: int) -> Plan:
        n_units = len(layout.units)
        if self.n_splits > n_units:
            raise ValueError(
                f"n_splits={self.n_splits} exceeds the {n_units} {layout.unit_name}; "
                f"use n_splits <= {n_units}."
            )
        return (_GroupFolds if layout.is_grouped else _RowFolds)(self, layout, key)


class _Folds(Plan):
    def __init__(self, splitter: KFold, layout: Layout, key: int) -> None:
        self._n_folds, self._shuffle, self._key = splitter.n_splits, splitter.shuffle, key
        self._universe = layout.universe
        self.test_size = layout.n_rows // self._n_folds + 1
        name = describe_repeats(splitter.n_repeats, f"{self._n_folds}-fold cross-validation")
        strata = layout.given_strata(splitter.stratify)
        self.design = Design("kfold", splitter.get_n_splits(), self._n_folds, name, strata=strata)

    @abstractmethod
    def _draw(self, first_repeat: int, rows: OutInts, offsets: OutInts) -> None:
        """Write the test sets of as many repeats as `rows` holds."""

    def block(self, start: int, stop: int) -> Block:
        first_repeat, skipped = divmod(start, self._n_folds)
        n_repeats = -(-stop // self._n_folds) - first_repeat
        rows = np.empty(n_repeats * self._universe.size, np.int64)
        offsets = np.zeros(n_repeats * self._n_folds + 1, np.int64)
        self._draw(first_repeat, rows, offsets)
        test = RowSets(rows, offsets).part(skipped, skipped + stop - start)
        return Block.of_tests(start, self._universe, test)


class _RowFolds(_Folds):
    def __init__(self, splitter: KFold, layout: Layout, key: int) -> None:
        super().__init__(splitter, layout, key)
        self._strata = layout.strata(splitter.stratify)
        # Dealing on from one stratum to the next keeps the fold sizes within one row.
        self._seats = layout.universe % self._n_folds
        self._fold_offsets = offsets_of(np.bincount(self._seats))
        if not self._shuffle:
            self._seats = self._seats[np.lexsort((self._seats, self._strata.set_numbers()))]

    def _draw(self, first_repeat: int, rows: OutInts, offsets: OutInts) -> None:
        strata, scratch = self._strata, np.empty((2, self._seats.size), np.int64)
        _deal_rows(
            self._key, first_repeat, self._shuffle, strata.rows, strata.offsets,
            self._seats, self._fold_offsets, scratch, rows, offsets,
        )  # fmt: skip


class _GroupFolds(_Folds):
    def __init__(self, splitter: KFold, layout: Layout, key: int) -> None:
        super().__init__(splitter, layout, key)
        self._members = layout.units
        self._strata = layout.row_strata(splitter.stratify)
        self._row_shares = 1 / np.bincount(self._strata)
        sizes = self._members.sizes
        self._largest_first = np.argsort(-sizes, kind="stable")
        # A strict order by size would give the same folds in every repeat. It is
        # enough that large groups come first, for the small ones to even things out.
        self._n_large = int(np.count_nonzero(sizes * 4 * self._n_folds > layout.n_rows))

    def _draw(self, first_repeat: int, rows: OutInts, offsets: OutInts) -> None:
        _deal_groups(
            self._key, first_repeat, self._shuffle, self._n_folds, self._largest_first,
            self._n_large, self._members.rows, self._members.offsets,
            self._strata, self._row_shares, rows, offsets,
        )  # fmt: skip


@kernel
def _deal_rows(
    key: int,
    first_repeat: int,
    is_shuffled: bool,
    by_stratum: Ints,
    stratum_offsets: Ints,
    seats: Ints,
    fold_offsets: Ints,
    scratch: OutInts2,
    rows: OutInts,
    offsets: OutInts,
) -> None:
    """Give each row one of its stratum's `seats`, which are fold numbers."""
    n_rows, n_folds = seats.size, fold_offsets.size - 1
    drawn, fold_of_row = scratch[0], scratch[1]
    for repeat in range(rows.size // n_rows):
        for i in range(n_rows):
            drawn[i] = seats[i]
        if is_shuffled:
            stream = random_bits(key, first_repeat + repeat)
            for stratum in range(stratum_offsets.size - 1):
                shuffle(drawn, stratum_offsets[stratum], stratum_offsets[stratum + 1], stream)
        for i in range(n_rows):
            fold_of_row[np.uint64(by_stratum[i])] = drawn[i]
        ends = offsets[repeat * n_folds + 1 :]  # Each moves up from its fold's start.
        for fold in range(n_folds):
            ends[fold] = repeat * n_rows + fold_offsets[fold]
        for row in range(n_rows):
            own = np.uint64(fold_of_row[row])  # Unsigned indices skip the check for a negative one.
            end = ends[own]
            rows[np.uint64(end)], ends[own] = row, end + 1


@kernel
def _deal_groups(
    key: int,
    first_repeat: int,
    is_shuffled: bool,
    n_folds: int,
    largest_first: Ints,
    n_large: int,
    members: Ints,
    member_offsets: Ints,
    strata: Ints,
    row_shares: Floats,
    rows: OutInts,
    offsets: OutInts,
) -> None:
    """Put each group in the fold that holds the least of its strata so far.

    Ties go to the smallest fold, so none stays empty.
    """
    fold_of_row = np.empty(strata.size, np.int64)
    for repeat in range(rows.size // strata.size):
        order = largest_first.copy()
        if is_shuffled:
            stream = random_bits(key, first_repeat + repeat)
            shuffle(order, 0, n_large, stream)
            shuffle(order, n_large, order.size, stream)
        held = np.zeros((n_folds, row_shares.size))
        sizes = np.zeros(n_folds, np.int64)
        for group in order:
            group_rows = members[member_offsets[group] : member_offsets[group + 1]]
            best, least = 0, np.inf
            for fold in range(n_folds):
                crowding = 0.0
                for row in group_rows:
                    crowding += held[fold, strata[row]]
                if crowding < least or (crowding == least and sizes[fold] < sizes[best]):
                    best, least = fold, crowding
            for row in group_rows:
                held[best, strata[row]] += row_shares[strata[row]]
                fold_of_row[row] = best
            sizes[best] += group_rows.size
        ends = offsets[repeat * n_folds :]  # As in `_deal_rows`, but from the last repeat's end.
        ends[1] = ends[0]
        for fold in range(1, n_folds):
            ends[fold + 1] = ends[fold] + sizes[fold - 1]
        for row in range(strata.size):
            fold = fold_of_row[row] + 1
            rows[ends[fold]] = row
            ends[fold] += 1
