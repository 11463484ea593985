"""Forward-chaining splits in time order."""

from typing import Any

import numpy as np

from fastresample._core._checks import as_vector, check_count
from fastresample._core._rows import RowSets
from fastresample._core._types import Array, Ints
from fastresample.splitters._base import Splitter
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan


class RollingOrigin(Splitter):
    """Train on the past and test on what follows.

    Parameters
    ----------
    n_splits : int
        Test windows; the last ends with the data.
    test_size : int, optional
        Rows per window. By default ``n_rows // (n_splits + 1)``.
    max_train_size : int, optional
        Train on at most this many of the latest rows.
    gap : int
        Rows left out between a training set and its test window.
    step : int, optional
        The distance between origins, by default `test_size`.
    times : array-like, optional
        Each row's date or number. Rows may then come in any order, those of one time stay
        together, and all sizes count distinct times. Without it, rows must be in time order.

    Examples
    --------
    >>> [(a.tolist(), b.tolist()) for a, b in RollingOrigin(2, test_size=1, gap=1).split(range(5))]
    [([0, 1], [3]), ([0, 1, 2], [4])]
    >>> [(a.tolist(), b.tolist()) for a, b in RollingOrigin(1, times=[2, 1, 2, 1]).split(range(4))]
    [([1, 3], [0, 2])]
    """

    step: int | None = None
    times: Array | None = None

    def __init__(
        self,
        n_splits: int = 5,
        *,
        test_size: int | None = None,
        max_train_size: int | None = None,
        gap: int = 0,
        step: int | None = None,
        times: Any = None,
    ) -> None:
        self.n_splits = check_count("n_splits", n_splits)
        self.test_size = None if test_size is None else check_count("test_size", test_size)
        self.max_train_size = (
            None if max_train_size is None else check_count("max_train_size", max_train_size)
        )
        self.gap = check_count("gap", gap, 0)
        # Only if given, so that older checkpoints of a subclass keep their fingerprint.
        if step is not None:
            self.step = check_count("step", step)
        if times is not None:
            self.times = _checked_times(times)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of test windows."""
        return self.n_splits

    def _plan(self, layout: Layout, key: int) -> Plan:
        if layout.is_grouped:
            raise ValueError(
                "RollingOrigin splits by time and would ignore groups; leave groups out, and for "
                "a panel pass times. Or pass the (train, test) pairs that you want as cv."
            )
        ranks, unit = layout.universe, "rows"
        if self.times is not None:
            if self.times.size != layout.n_rows:
                raise ValueError(
                    f"times has {self.times.size} rows but X has {layout.n_rows}; give one value "
                    "per row. A search that is itself resampled sees only some rows, so leave "
                    "times out of its cv, and sort the rows by time."
                )
            ranks, unit = np.unique(self.times, return_inverse=True)[1], "distinct times"
        n_times = int(ranks.max()) + 1
        test_size = self.test_size or max(1, n_times // (self.n_splits + 1))
        first_origin = n_times - test_size - (self.n_splits - 1) * (self.step or test_size)
        if first_origin <= self.gap:
            step = "" if self.step is None else f", step={self.step}"
            raise ValueError(
                f"n_splits={self.n_splits}, test_size={test_size}{step} and gap={self.gap} leave "
                f"none of the {n_times} {unit} for the first training set; lower one of them."
            )
        return _Windows(self, layout, ranks, first_origin, test_size)


def _checked_times(times: Any) -> Array:
    checked = as_vector("times", times)
    is_text = checked.dtype.kind in "UST" or any(isinstance(each, str) for each in checked[:1])
    if is_text:
        raise ValueError(
            f"times holds text, such as {str(checked[0])!r}, whose order need not be that of "
            "time; pass dates or numbers."
        )
    return checked


class _Windows(Plan):
    writes_train = True

    def __init__(
        self, splitter: RollingOrigin, layout: Layout, ranks: Ints, first_origin: int, length: int
    ) -> None:
        self._universe, self._gap, self._by_time = (
            layout.universe,
            splitter.gap,
            RowSets.by_code(ranks),
        )
        self._longest = splitter.max_train_size or layout.n_rows
        self._first_origin, self._length, self._step = first_origin, length, splitter.step or length
        self.test_size = length * -(-layout.n_rows // len(self._by_time))
        n_splits = splitter.n_splits
        self.design = Design(
            "time", n_splits, n_splits, f"{n_splits:,} rolling origins", times=ranks
        )

    def block(self, start: int, stop: int) -> Block:
        origins = [self._first_origin + split * self._step for split in range(start, stop)]
        ends = [origin - self._gap for origin in origins]
        train = RowSets.of([self._rows(max(0, end - self._longest), end) for end in ends])
        test = RowSets.of([self._rows(origin, origin + self._length) for origin in origins])
        return Block.of_pairs(start, self._universe, train, test)

    def _rows(self, first_time: int, stop_time: int) -> Ints:
        offsets = self._by_time.offsets
        return self._by_time.rows[offsets[first_time] : offsets[stop_time]]
