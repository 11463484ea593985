"""Forward-chaining splits for rows in time order."""

from typing import Any

from fastresample._core._checks import check_count
from fastresample._core._rows import RowSets
from fastresample.splitters._base import Splitter
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan


class RollingOrigin(Splitter):
    """Train on the past and test on what follows. Rows must be in time order.

    Parameters
    ----------
    n_splits : int
        Consecutive test windows; the last ends with the data.
    test_size : int, optional
        Rows per window. By default ``n_rows // (n_splits + 1)``.
    max_train_size : int, optional
        Train on at most this many of the latest rows.
    gap : int
        Rows left out between a training set and its test window.

    Examples
    --------
    >>> [(a.tolist(), b.tolist()) for a, b in RollingOrigin(2, test_size=1, gap=1).split(range(5))]
    [([0, 1], [3]), ([0, 1, 2], [4])]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        test_size: int | None = None,
        max_train_size: int | None = None,
        gap: int = 0,
    ) -> None:
        self.n_splits = check_count("n_splits", n_splits)
        self.test_size = None if test_size is None else check_count("test_size", test_size)
        self.max_train_size = (
            None if max_train_size is None else check_count("max_train_size", max_train_size)
        )
        self.gap = check_count("gap", gap, 0)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of test windows."""
        return self.n_splits

    def _plan(self, layout: Layout, key: int) -> Plan:
        if layout.is_grouped:
            raise ValueError(
                "RollingOrigin splits by time and would ignore groups; "
                "leave groups out, or pass the (train, test) pairs that you want as cv."
            )
        test_size = self.test_size or max(1, layout.n_rows // (self.n_splits + 1))
        if self.n_splits * test_size + self.gap >= layout.n_rows:
            raise ValueError(
                f"n_splits={self.n_splits}, test_size={test_size} and gap={self.gap} leave none of "
                f"the {layout.n_rows} rows for the first training set; lower one of them."
            )
        return _Windows(self, layout, test_size)


class _Windows(Plan):
    writes_train = True
    is_in_time_order = True

    def __init__(self, splitter: RollingOrigin, layout: Layout, test_size: int) -> None:
        self._universe, self._gap = layout.universe, splitter.gap
        self._longest = splitter.max_train_size or layout.n_rows
        self._first_origin = layout.n_rows - splitter.n_splits * test_size
        self.test_size = test_size
        n_splits = splitter.n_splits
        self.design = Design("time", n_splits, n_splits, f"{n_splits:,} rolling origins")

    def block(self, start: int, stop: int) -> Block:
        rows = self._universe
        origins = [self._first_origin + split * self.test_size for split in range(start, stop)]
        ends = [origin - self._gap for origin in origins]
        train = RowSets.of([rows[max(0, end - self._longest) : end] for end in ends])
        test = RowSets.of([rows[origin : origin + self.test_size] for origin in origins])
        return Block.of_pairs(start, rows, train, test)
