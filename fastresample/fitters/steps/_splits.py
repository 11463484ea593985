"""The splits that pass through the steps together, as rows of the tables in hand.

At first those are the task's rows, which all splits *share*. A step whose output is no map of
fixed columns *stacks* them: each split then has rows of its own, its training rows first.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import keep_loops_plain
from fastresample._core._task import Task
from fastresample._core._truth import Truth, of_rows
from fastresample._core._types import Floats, Floats2, Ints, OutInts
from fastresample.fitters.paths._blocks import ByUniverse, defining_rows
from fastresample.splitters._block import Block

T = TypeVar("T")
_MOST_SHARED_NUMBERS = 1 << 25
_INDICES_OF_A_STACK = 6


def remembered(memory: dict[Any, Any], key: Hashable, make: Callable[[], T]) -> T:
    """Threads may share `memory`: all get the first result."""
    found: T = memory[key] if key in memory else memory.setdefault(key, make())
    return found


@dataclass(frozen=True, eq=False)
class Setting:
    """What all blocks of one fitter have in common."""

    task: Task
    seed: int
    has_real_steps: bool = False
    """These take one split at a time, and each copy of a row on its own."""
    memory: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Splits:
    setting: Setting
    truth: Truth
    weights: Floats
    block: Block
    query: RowSets
    places: Ints
    entries: Ints
    """The positions of the splits and of their query entries, in the block that was asked for."""
    may_share: bool = True
    """Whether a step may assume that a split learns what all rows teach, and set others apart."""
    task_rows: Ints | None = None
    """By stacked row."""
    bounds: Ints | None = None
    """Of each split's stacked rows, if there are no others."""
    own_targets: Floats2 | None = None
    """By row of the stack, if a step gave each split targets of its own."""
    inverses: tuple[Callable[[Floats2], Floats2], ...] = ()
    """Of the steps that changed the targets. Each takes the values of all query entries."""
    scratch: dict[Any, Any] = field(default_factory=dict)
    """Results that candidates share, for as long as these splits are in hand."""

    @classmethod
    def of(cls, setting: Setting, block: Block, query: RowSets) -> Splits:
        task, numbers = setting.task, (np.arange(len(block)), np.arange(query.rows.size))
        return cls(setting, task.truth, task.fit_weights, block, query, *numbers)

    def __len__(self) -> int:
        return len(self.block)

    @property
    def is_shared(self) -> bool:
        return self.task_rows is None

    @cached_property
    def n_train(self) -> Ints:
        written = self.block.written_train
        return (
            self.block.universe.size - self.block.test.sizes if written is None else written.sizes
        )

    @cached_property
    def defining(self) -> RowSets:
        return defining_rows(self.block)

    def fixed(self, key: Hashable, make: Callable[[], T]) -> T:
        """What follows from X alone."""
        return remembered(self.setting.task.readings if self.is_shared else self.scratch, key, make)

    def lasting(self, key: Hashable, make: Callable[[], T]) -> T:
        """What follows from the whole task."""
        return remembered(self.setting.memory if self.is_shared else self.scratch, key, make)

    def of_universe(self, key: Hashable, compute: Callable[[RowSets], T]) -> T:
        """What the splits that train on a complement take their test rows from."""
        latest = self.lasting(("universe", key), ByUniverse[T])
        return latest.get(self.block.universe, lambda rows: compute(RowSets.single(rows)))

    def forget_if_large(self) -> int:
        """Between candidates. Gives how many numbers their steps have left in `scratch`."""
        tables = {own for own in self.scratch.values() if hasattr(own, "splits")}
        is_stacked = not all(own.splits.is_shared for own in tables)
        n_rows = self.block.n_train_entries + self.query.rows.size
        size: int = sum(own.size for own in tables) + n_rows * _INDICES_OF_A_STACK * is_stacked
        if size > _MOST_SHARED_NUMBERS:
            self.scratch.clear()
        return size + self.defining.rows.size

    def select(self, numbers: Ints) -> Splits:
        """Ascending `numbers`. A split's own number is ``block.first + places``."""
        if numbers.size == len(self):
            return self
        query, entries = self.query.select(numbers)
        return replace(
            self, block=self.block.select(numbers), query=query, places=self.places[numbers],
            entries=self.entries[entries], bounds=None,
        )  # fmt: skip

    @property
    def stack(self) -> Stack:
        if self.bounds is not None:
            return Stack(RowSets(np.arange(self.bounds[-1]), self.bounds), self)
        return self._new_stack

    @cached_property
    def _new_stack(self) -> Stack:
        train, query = self.block.train, self.query
        rows, known = np.empty((2, train.rows.size + query.rows.size), np.int64)
        own_train, own_query = np.empty_like(train.rows), np.empty_like(query.rows)
        bounds, merges = np.zeros(len(self) + 1, np.int64), not self.setting.has_real_steps
        _stack(
            train.rows, train.offsets, query.rows, query.offsets, merges,
            rows, known, bounds, own_train, own_query,
        )  # fmt: skip
        rows, known = rows[: bounds[-1]], known[: bounds[-1]]
        values = of_rows(self.truth.values, known) if self.own_targets is None else self.own_targets
        truth = Truth(
            values, self.weights[:0], of_rows(self.truth.codes, known), self.truth.classes
        )
        asked = RowSets(own_query, query.offsets)
        block = Block.of_pairs(self.block.first, rows, RowSets(own_train, train.offsets), asked)
        splits = replace(
            self, truth=truth, weights=of_rows(self.weights, known), block=block, query=asked,
            task_rows=known if self.task_rows is None else self.task_rows[known], bounds=bounds,
            own_targets=None,
        )  # fmt: skip
        return Stack(RowSets(rows, bounds), splits)


class Stack(NamedTuple):
    rows: RowSets
    """By split, the rows that it is to have of its own."""
    splits: Splits


@kernel
def _stack(
    train: Ints,
    train_offsets: Ints,
    query: Ints,
    query_offsets: Ints,
    merges_copies: bool,
    rows: OutInts,
    known: OutInts,
    bounds: OutInts,
    own_train: OutInts,
    own_query: OutInts,
) -> None:
    """`known` is `rows` with a training row in each query row's place, to hide its target."""
    keep_loops_plain()
    last = -1
    for split in range(bounds.size - 1):
        before = -1
        for entry in range(train_offsets[split], train_offsets[split + 1]):
            row = train[np.uint64(entry)]
            last += (row != before) | (not merges_copies)
            rows[np.uint64(last)] = known[np.uint64(last)] = before = row
            own_train[np.uint64(entry)] = last
        for entry in range(query_offsets[split], query_offsets[split + 1]):
            last += 1
            rows[last], known[last], own_query[entry] = query[entry], max(before, 0), last
        bounds[split + 1] = last + 1
