"""Steps made of steps: a `Pipeline`, and a `ColumnTransformer`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.pipeline import Pipeline

from fastresample._core._types import Floats, Ints
from fastresample._sklearn import column_positions, index_columns
from fastresample.fitters.steps._joining import take_columns, width_of
from fastresample.fitters.steps._reading import as_numbers
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._sums import added_up, training_levels
from fastresample.fitters.steps._tables import (
    OBJECT,
    Joined,
    Labels,
    Numbers,
    Raw,
    Source,
    Table,
    Unsupported,
)


class Compound(Step):
    def __init__(
        self, kind: type, place: str, params: Mapping[str, Any], steps: Sequence[Step]
    ) -> None:
        super().__init__(kind, place, params)
        self.steps, self.own_key = steps, self.key
        self.key = self.key, *(step.key for step in steps)

    def __call__(self, table: Table) -> Table:
        return self._shared(table)

    def with_steps(self, steps: Sequence[Step]) -> "Compound":
        return type(self)(self.kind, self.place, self.params, steps)

    def leaves(self) -> Iterator[Step]:
        for step in self.steps:
            yield from step.leaves()


class Chain(Compound):
    @classmethod
    def of(cls, steps: Sequence[Step]) -> "Chain":
        return cls(Pipeline, "", {}, steps)

    def apply(self, table: Table) -> Table:
        for step in self.steps:
            table = step(table)
        return table


class Columns(Compound):
    """`params["columns"]` says what each step is given. One more that is None takes the rest."""

    def apply(self, table: Table) -> Table:
        inputs = zip(self.steps, self.inputs(table), strict=True)
        return self.joined(table, [step(own) for step, own in inputs if own is not None])

    def inputs(self, table: Table) -> list[Table | None]:
        """By step; None if it is dropped or has no columns."""
        splits = table.splits
        if not isinstance(table, Raw):
            stand_in = np.empty((1, width_of(table)))
            picked = splits.fixed((self.own_key, stand_in.size), lambda: self._positions(stand_in))
            if any(own is not None and np.isscalar(spec) for spec, own in picked):
                raise Unsupported("it hands on a single column as a vector")
            return [None if own is None else take_columns(table, own) for _, own in picked]

        def pick() -> list[Source | None]:
            data = table.source.data
            if scipy.sparse.issparse(data):
                raise Unsupported("it is given a sparse matrix")
            data = np.array(data, object) if isinstance(data, list | tuple) else data
            picked = self._positions(data)
            return [
                None if own is None else Source(index_columns(data, spec)) for spec, own in picked
            ]

        sources, key = splits.fixed((table.source, self.own_key), pick), (table, self.own_key)
        tables = [None if source is None else replace(table, source=source) for source in sources]
        found: list[Table | None] = splits.scratch.setdefault(key, tables)
        return found

    def joined(self, given: Table, outputs: Sequence[Table]) -> Table:
        if not outputs:
            raise Unsupported("it keeps no column")
        parts = tuple(map(_as_array, outputs))
        dtype = np.result_type(*map(_dtype_of, parts))
        table = Joined(splits=given.splits, parts=parts, dtype=dtype, **given.history(*parts))
        if not any(isinstance(part, Numbers) and part.is_sparse.any() for part in parts):
            return table
        numbers = [as_numbers(part) for part in parts]
        own = as_numbers(replace(table, parts=tuple(numbers)))
        density = sum(map(_stored_cells, numbers)) / (own.n_kept * own.splits.n_train).clip(1)
        return replace(own, is_sparse=own.is_sparse & (density < self.params["sparse_threshold"]))

    def _positions(self, data: Any) -> list[tuple[Any, Ints | None]]:
        found: list[tuple[Any, Ints | None]] = []
        taken: set[int] = set()
        try:
            for spec, is_dropped in zip(self.params["columns"], self.params["drops"], strict=True):
                if spec is None:
                    spec = [at for at in range(data.shape[1]) if at not in taken]
                spec = spec(data) if callable(spec) else spec
                positions = column_positions(data, spec)
                taken.update(positions)
                found.append((spec, np.array(positions) if positions and not is_dropped else None))
        except (ValueError, TypeError, IndexError, AttributeError) as error:
            raise Unsupported("its columns cannot be picked from what it is given") from error
        return found


def _as_array(table: Table) -> Table:
    """A container that is passed through becomes the array that it is stacked as."""
    if not isinstance(table, Raw):
        return table
    data = table.source.data
    if scipy.sparse.issparse(data):
        raise Unsupported("one of its transformers gives a sparse matrix")
    if np.ndim(data) != 2:
        raise Unsupported("one of its transformers gives no table")
    source = table.splits.fixed((table.source, "array"), lambda: Source(np.asarray(data)))
    return replace(table, source=source)


def _dtype_of(table: Table) -> Any:
    if isinstance(table, Raw):
        dtype = table.source.data.dtype
        return dtype if dtype.kind in "fiub" else OBJECT
    assert isinstance(table, Joined | Labels | Numbers)
    return OBJECT if isinstance(table, Labels) else table.dtype


def _stored_cells(table: Numbers) -> Floats:
    """By split, of its training rows."""
    cells: Floats = (table.n_kept * table.splits.n_train).astype(float)
    if not table.is_sparse.any():
        return cells
    if table.dense_columns.size:
        raise Unsupported("one of its transformers gives a sparse matrix of more than indicators")
    levels = training_levels(table.codes, table.splits)[:, 0] * (table.amounts != 0)
    stored = (added_up(levels, table.slots, table.width) * table.kept).sum(axis=1)
    return np.where(table.is_sparse, stored, cells)
