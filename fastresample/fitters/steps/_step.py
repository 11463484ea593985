"""What a step declares and does. See "Adding to it" in docs/architecture.md."""

from __future__ import annotations

import pickle
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np

from fastresample._core._types import Array, Bools
from fastresample.fitters._rules import Rules
from fastresample.fitters.steps._splits import remembered
from fastresample.fitters.steps._tables import Numbers, Table, Unsupported

T = TypeVar("T", bound=Table)


def state_of(value: Any) -> bytes | int:
    """Equal only for objects that act alike, which their abridged reprs do not tell."""
    try:
        return pickle.dumps(value)
    except Exception:
        return id(value)


class Step(ABC):
    """A plain description of a transformer, and of where it stands in the user's estimator."""

    rules: ClassVar[Mapping[type, Rules]]
    """As a path's. A transformer that does not pass them is refitted for real."""

    def __init__(self, kind: type, place: str, params: Mapping[str, Any]) -> None:
        self.kind, self.place, self.params = kind, place, params
        self.key: Hashable = type(self), kind, place, state_of(params)

    def __repr__(self) -> str:
        return f"{self.kind.__name__} {self.place!r}" if self.place else self.kind.__name__

    def __call__(self, table: Table) -> Table:
        with np.errstate(all="ignore"):  # What overflows or divides by zero is put in doubt.
            return self._shared(table)

    def _shared(self, table: Table) -> Table:
        """Candidates that reach an equal step with the same table share its output."""
        return remembered(table.splits.scratch, (self.key, table), lambda: self.apply(table))

    @abstractmethod
    def apply(self, table: Table) -> Table:
        """Learn from each training set alone, copies counted, and transform its split's rows.

        Where scikit-learn would raise, or its rounding would decide, the split is put in doubt.
        Raises `Unsupported` if that holds for the table as such.
        """

    def leaves(self) -> Iterator[Step]:
        yield self

    def doubt(self, table: T, what: str, splits: Bools) -> T:
        return table.doubting(f"{self} {what}", splits)

    def doubt_columns(self, table: Numbers, what: str, columns: Array) -> Numbers:
        return self.doubt(table, what, (columns & table.kept).any(axis=1))

    def warn(self, table: T, what: str, splits: Bools) -> T:
        return table.noting("warning", f"{self} {what}.", splits)

    def dense(self, table: Numbers) -> Numbers:
        return self.doubt(table, "is given a sparse matrix", table.is_sparse)

    def complete(self, table: Numbers) -> Numbers:
        return self.doubt(table, "is given missing values", has_gaps(table))


def has_gaps(table: Numbers) -> Bools:
    """By split. In shared rows, the gap of any row counts."""
    is_open = table.kept & table.is_open
    if table.splits.bounds is not None and is_open.any():
        is_gap, firsts = np.isnan(table.values.array), table.splits.bounds[:-1]
        is_open = is_open[:, table.dense_columns] & np.logical_or.reduceat(is_gap, firsts)
    found: Bools = is_open.any(axis=1)
    return found


def finite(step: Step, table: Numbers) -> Numbers:
    """For columns that were just computed, without a map."""
    is_strange = ~np.isfinite(table.values.array)
    if not is_strange.any():
        return table
    if table.splits.bounds is None:
        raise Unsupported("it gives values that are not finite")
    by_column = np.logical_or.reduceat(is_strange, table.splits.bounds[:-1])
    return step.doubt_columns(table, "gives values that are not finite", by_column)
