"""Leave-one-out cross-validation."""

from typing import Any

import numpy as np

from fastresample._core._features import count_rows
from fastresample._core._task import encode_groups
from fastresample.splitters._base import Splitter
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan


class LeaveOneOut(Splitter):
    """Test each row in turn, or each group if there are groups.

    Examples
    --------
    >>> splits = LeaveOneOut().split(range(3), groups=["a", "b", "a"])
    >>> [test.tolist() for _, test in splits]
    [[0, 2], [1]]
    """

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of rows of `X`, or of distinct `groups`."""
        if groups is not None:
            return int(encode_groups(groups, count_rows(groups)).max()) + 1
        if X is None:
            raise ValueError("X=None gives no number of rows; pass X or groups.")
        return count_rows(X)

    def _plan(self, layout: Layout, key: int) -> Plan:
        layout.check_two_units("LeaveOneOut")
        return _EachUnit(layout)


class _EachUnit(Plan):
    def __init__(self, layout: Layout) -> None:
        self._universe, self._units = layout.universe, layout.units
        n_units = len(self._units)
        self.test_size = -(-layout.n_rows // n_units)
        name = "leave-one-group-out" if layout.is_grouped else "leave-one-out"
        labels = None if layout.given_groups is None else np.unique(layout.given_groups)
        self.design = Design("leave_one_out", n_units, n_units, name, labels)

    def block(self, start: int, stop: int) -> Block:
        block = Block.of_tests(start, self._universe, self._units.part(start, stop))
        block.leaves_one_out = self.test_size == 1
        return block
