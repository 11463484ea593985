"""Another plan's splits, with only part of each training set."""

import math
from dataclasses import replace

import numpy as np

from fastresample._core._rng import derive_seed, random_bits
from fastresample._core._rows import RowSets
from fastresample._core._types import Ints
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Plan


class Replayed(Plan):
    """The splits of a plan that can be drawn only once, kept for several runs."""

    is_random_access = False
    """So that workers get their own splits, not all."""

    def __init__(self, plan: Plan) -> None:
        self._all = plan.block(0, plan.design.n_splits or 1 << 62)
        self.design, self.test_size = replace(plan.design, n_splits=len(self._all)), plan.test_size

    def block(self, start: int, stop: int) -> Block:
        return self._all.part(start, stop)


class Thinned(Plan):
    """`size` is a count of rows, or as a float a share of each training set, rounded up.

    Under one seed, a split's smaller sets lie within its larger ones.
    """

    writes_train = True

    def __init__(self, plan: Plan, layout: Layout, size: float, seed: int) -> None:
        self._plan, self._layout, self._size, self._seed = plan, layout, size, seed
        self.design, self.test_size = plan.design, plan.test_size
        self.is_random_access = plan.is_random_access

    def block(self, start: int, stop: int) -> Block:
        block = self._plan.block(start, stop)
        kept = [self._thin(block.train[split], start + split) for split in range(len(block))]
        return Block.of_pairs(start, block.universe, RowSets.of(kept), block.test)

    def _thin(self, train: Ints, number: int) -> Ints:
        size = self._size
        count = size if isinstance(size, int) else math.ceil(size * train.size * (1 - 1e-12))
        if count > train.size:
            raise ValueError(
                f"train_sizes holds {count}, but split {number} trains on only {train.size} rows; "
                "use smaller sizes, or shares such as 0.5 and 1.0."
            )
        if self.design.scheme == "time":  # Training sets come in time order.
            return train[-count:]
        return train[np.sort(self._order(train, number)[:count])]

    def _order(self, train: Ints, number: int) -> Ints:
        """Random, but group by group; or without groups, with the classes evenly spread."""
        layout, key = self._layout, derive_seed(self._seed, "thin", number)
        units = layout.groups[train] if layout.is_grouped else np.arange(train.size)
        order = random_bits(key, units).argsort(kind="stable")  # type: ignore[arg-type]
        if layout.is_grouped or layout.class_codes is None:
            return np.asarray(order)
        classes = RowSets.by_code(layout.class_codes[train[order]])
        of_entry = classes.set_numbers()
        shares = (np.arange(train.size) - classes.offsets[of_entry]) / classes.sizes[of_entry]
        return np.asarray(order[classes.rows[np.lexsort((classes.rows, shares))]])
