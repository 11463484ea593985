"""What passes from step to step: columns that are encoded once, and each split's map of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from fastresample._core._types import Array, Bools, Floats2, Ints, Ints2
from fastresample.fitters._tied_ranks import is_discrete
from fastresample.fitters.steps._splits import Splits

FLOAT, OBJECT = np.dtype(np.float64), np.dtype(object)


class Unsupported(Exception):
    """A compiled step cannot take this table. The text says why, and follows "since"."""


class Note(NamedTuple):
    """A step's doubt about some splits, the warning that it would give there, or its wish to see
    them again, apart from the others."""

    kind: Literal["doubt", "warning", "apart"]
    text: str
    splits: Bools


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    splits: Splits
    notes: tuple[Note, ...] = ()
    is_rounded: bool = False
    """Whether scikit-learn computed any of it in float32."""
    is_inexact: bool = False
    """Whether its last digits may differ from scikit-learn's."""

    def noting(self, kind: Any, text: str, splits: Bools) -> Self:
        return (
            replace(self, notes=(*self.notes, Note(kind, text, splits))) if splits.any() else self
        )

    def doubting(self, reason: str, splits: Bools) -> Self:
        return self.noting("doubt", reason, splits)

    def history(self, *others: Table) -> dict[str, Any]:
        """The fields that a table takes over from those it is made of."""
        notes = {id(note): note for table in (self, *others) for note in table.notes}
        names = "is_rounded", "is_inexact"
        flags = {name: any(getattr(own, name) for own in (self, *others)) for name in names}
        return {"notes": tuple(notes.values()), **flags}

    @property
    def size(self) -> int:
        """Roughly, the numbers that it holds for its splits alone."""
        return 0


@dataclass(frozen=True, eq=False)
class Source:
    """A container as scikit-learn would pass it. Like the next three, it is a key by identity."""

    data: Any


@dataclass(frozen=True, eq=False)
class Values:
    array: Floats2
    has_gaps: Bools
    """By column: whether it may hold NaN."""

    @classmethod
    def of(cls, array: Array) -> Values:
        array = np.ascontiguousarray(array, np.float64)
        return cls(array, np.isnan(array).any(axis=0))

    @cached_property
    def is_discrete(self) -> bool:
        return is_discrete(self.array)


@dataclass(frozen=True, eq=False)
class Codes:
    array: Ints2
    """Each cell's *level*. Those of all columns are numbered in one sequence."""
    starts: Ints
    """Each column's first level, and last their number."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    by_column: Sequence[list[Any]]
    """In the order of an encoder's categories: ascending, then None, then NaN."""

    @cached_property
    def labels(self) -> list[Any]:
        return [label for column in self.by_column for label in column]

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *map(len, self.by_column)])

    @cached_property
    def is_nan(self) -> Bools:
        return np.array([label is np.nan for label in self.labels], bool)


@dataclass(frozen=True, eq=False, kw_only=True)
class Raw(Table):
    source: Source

    @classmethod
    def of(cls, splits: Splits) -> Raw:
        """X itself."""
        return cls(splits=splits, source=splits.fixed("X", lambda: Source(splits.setting.task.X)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Joined(Table):
    """Tables side by side, until a step says whether it wants numbers or labels."""

    parts: tuple[Table, ...]
    dtype: np.dtype[Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Labels(Table):
    codes: Codes
    vocabulary: Vocabulary
    lookup: Ints2
    """By split and level, its label."""
    is_imputed: Bools
    """By level. The label of any other is the same in all splits."""
    kept: Array
    """By split and column."""

    @property
    def size(self) -> int:
        return 4 * self.lookup.size + (0 if self.splits.is_shared else self.codes.array.size)


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbers(Table):
    """In a split, a column that is `kept` holds ``(x - shift) * factor``.

    x is either the next column of `values`, with `fill` in its gaps, or is *coded*: the amount of
    the row's level where that level has this column as its slot, and else zero.
    """

    values: Values
    codes: Codes
    coded_by: Ints
    """By column, the column of `codes`, or -1."""
    slots: Ints2
    amounts: Floats2
    """Both by split and level. A level without a slot has -1."""
    fill: Floats2
    shift: Floats2
    factor: Floats2
    kept: Array
    is_open: Bools
    """By column: whether it may have gaps that nothing fills."""
    is_sparse: Bools
    """By split: whether scikit-learn would hold it in a sparse matrix."""
    dtype: np.dtype[Any] = FLOAT
    is_mapped: bool = False
    """Else it is `values` itself."""
    is_scaled: bool = False
    is_discrete: bool = False
    """Whether different rows may well get the same score."""

    @classmethod
    def of(cls, values: Values, splits: Splits, **fields: Any) -> Numbers:
        (n_rows, width), n_splits = values.array.shape, len(splits)
        shape = n_splits, width
        if "is_discrete" not in fields:
            fields["is_discrete"] = values.is_discrete
        plain = {
            "codes": Codes(np.empty((n_rows, 0), np.int64), np.zeros(1, np.int64)),
            "coded_by": np.full(width, -1),
            "slots": np.empty((n_splits, 0), np.int64),
            "amounts": np.empty((n_splits, 0)),
            "fill": np.full(shape, np.nan),
            "shift": np.zeros(shape),
            "factor": np.ones(shape),
            "kept": np.ones(shape, bool),
            "is_open": values.has_gaps,
            "is_sparse": np.zeros(n_splits, bool),
        }
        return cls(values=values, splits=splits, **{**plain, **fields})

    @property
    def width(self) -> int:
        return self.coded_by.size

    @property
    def size(self) -> int:
        stacked = 0 if self.splits.is_shared else self.values.array.size + self.codes.array.size
        return 8 * self.fill.size + 2 * self.slots.size + stacked

    @cached_property
    def dense_columns(self) -> Ints:
        """The place of each column of `values`."""
        return np.flatnonzero(self.coded_by < 0)

    @property
    def is_coded(self) -> bool:
        return bool(self.slots.shape[1])

    @cached_property
    def n_kept(self) -> Ints:
        counts: Ints = self.kept.sum(axis=1)
        return counts

    @property
    def is_mostly_dropped(self) -> bool:
        """Whether its first split is better off with the kept columns written out."""
        return bool(2 * self.n_kept[0] <= self.dense_columns.size)

    def holding(self, values: Values, splits: Splits, **fields: Any) -> Numbers:
        """Other columns, with this table's history."""
        own = {"dtype": self.dtype, "is_sparse": self.is_sparse, "is_discrete": self.is_discrete}
        own["is_mapped"] = not splits.is_shared
        return Numbers.of(values, splits, **{**self.history(), **own, **fields})

    def rescaled(self, origin: Floats2 | float, factor: Floats2 | float) -> Numbers:
        """Each value z becomes ``(z - origin) * factor``."""
        shift, factor = self.shift + origin / self.factor, self.factor * factor
        return replace(
            self, shift=shift, factor=factor, is_mapped=True, is_scaled=True, is_inexact=True
        )

    def masked(self, is_kept: Array) -> Numbers:
        return replace(self, kept=self.kept & is_kept, is_mapped=True)

    def select(self, numbers: Ints) -> Numbers:
        """Those splits, without the notes."""
        if numbers.size == len(self.splits):
            return self
        by_split = ("slots", "amounts", "fill", "shift", "factor", "kept", "is_sparse")
        own = {name: getattr(self, name)[numbers] for name in by_split}
        return replace(self, splits=self.splits.select(numbers), notes=(), **own)

    def part(self, numbers: Ints) -> Numbers:
        """As `select`, and without the others' stacked rows, as a path needs it."""
        own = self.select(numbers)
        return own if own.splits.is_shared else own.stacked()

    def stacked(self) -> Numbers:
        rows, splits = self.splits.stack
        if splits is self.splits:
            return self
        values = Values(self.values.array.take(rows.rows, axis=0), self.values.has_gaps)
        codes = Codes(self.codes.array.take(rows.rows, axis=0), self.codes.starts)
        return replace(self, splits=splits, values=values, codes=codes, is_mapped=True)

    def with_targets(self) -> Numbers:
        """On rows that have the targets which a fit would be given."""
        return self if self.splits.own_targets is None else self.stacked()
