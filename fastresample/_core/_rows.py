"""Many sets of rows in two flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fastresample._core._stored import stored
from fastresample._core._types import Array, Ints


@stored("row_sets")
@dataclass(slots=True)
class RowSets:
    """Set `i` is ``rows[offsets[i]:offsets[i + 1]]``. A row may repeat.

    Kernels trust these indices, so users' indices pass `check_indices` first.
    An *entry* is a position in `rows`; predictions are stored by entry.
    """

    rows: Ints
    offsets: Ints

    @classmethod
    def single(cls, rows: Ints) -> RowSets:
        return cls(rows, np.array((0, rows.size), np.int64))

    @classmethod
    def of(cls, sets: Sequence[Ints]) -> RowSets:
        rows = np.concatenate(sets) if len(sets) else np.empty(0, np.int64)
        return cls(rows, offsets_of([part.size for part in sets]))

    @classmethod
    def tiled(cls, rows: Ints, n_sets: int) -> RowSets:
        """The same rows `n_sets` times."""
        return cls(np.tile(rows, n_sets), np.arange(n_sets + 1) * rows.size)

    @classmethod
    def by_code(cls, codes: Ints) -> RowSets:
        """Set `i` holds the positions at which `codes` is `i`, ascending."""
        return cls(np.argsort(narrowed(codes), kind="stable"), offsets_of(np.bincount(codes)))

    @classmethod
    def joined(cls, parts: Sequence[RowSets]) -> RowSets:
        """The sets of all `parts`, one after another."""
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(np.concatenate([part.rows for part in parts]), offsets_of(sizes))

    def __len__(self) -> int:
        return self.offsets.size - 1

    def __getitem__(self, number: int) -> Ints:
        return self.rows[self.span(number)]

    @property
    def sizes(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def span(self, number: int) -> slice:
        """The entries of one set."""
        return slice(self.offsets[number], self.offsets[number + 1])

    def spans(self) -> list[slice]:
        return [slice(*bounds) for bounds in pairwise(self.offsets.tolist())]

    def set_numbers(self) -> Ints:
        """The set that each entry belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def part(self, start: int, stop: int) -> RowSets:
        """Sets `start` to `stop`, without copying rows."""
        offsets = self.offsets[start : stop + 1]
        return RowSets(self.rows[offsets[0] : offsets[-1]], offsets - offsets[0])

    def select(self, numbers: Ints) -> tuple[RowSets, Ints]:
        """The sets with these numbers, and the entries that they had here."""
        if numbers.size and (np.diff(numbers) == 1).all():
            start, stop = numbers[0], numbers[-1] + 1
            return self.part(start, stop), np.arange(self.offsets[start], self.offsets[stop])
        sizes = self.sizes[numbers]
        offsets = offsets_of(sizes)
        entries = np.arange(offsets[-1]) + np.repeat(self.offsets[numbers] - offsets[:-1], sizes)
        return RowSets(self.rows[entries], offsets), entries

    def pooled(self, n_sets: int) -> RowSets:
        """Each run of `n_sets` sets as one."""
        return RowSets(self.rows, self.offsets[::n_sets].copy())


def narrowed(codes: Ints) -> Array:
    """Codes from 0 on in few bits, which NumPy's stable sort takes by radix."""
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))


def offsets_of(sizes: Sequence[int] | Array) -> Ints:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(np.asarray(sizes, np.int64), out=offsets[1:])
    return offsets


def interleave(parts: Sequence[RowSets]) -> tuple[RowSets, list[Ints]]:
    """Unite the i-th sets of all `parts`; also give where each part's entries went."""
    offsets = np.sum([part.offsets for part in parts], axis=0)
    rows = np.empty(offsets[-1], np.int64)
    starts = offsets[:-1].copy()
    places = []
    for part in parts:
        entries = np.arange(part.rows.size) + np.repeat(starts - part.offsets[:-1], part.sizes)
        rows[entries] = part.rows
        places.append(entries)
        starts += part.sizes
    return RowSets(rows, offsets), places
