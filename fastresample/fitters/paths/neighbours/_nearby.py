"""Lists of neighbours that also serve splits whose steps scale and fill a little otherwise.

No distance can shrink by more than the most that a column did, less what the fills moved.
"""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Array, Bools, Floats, Floats2, Ints, OutFloats
from fastresample.fitters.paths.neighbours._search import (
    NO_ROW,
    Lists,
    Training,
    enter_split,
    leave_split,
    new_lists,
    squared_distance,
)
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import write_rows

_SAFETY = 1 - 1e-9
_LAYOUT = "kept", "slots", "amounts"


class Nearby(NamedTuple):
    """Lists by row, and by split their bounds: a row at distance d in the lists is at least
    ``ratio * d - moved`` away, unsquared."""

    lists: Lists
    is_served: Bools
    ratios: Floats
    moved: Floats

    def listed(
        self, table: Numbers, first: int, training: Training, query: RowSets, length: int, kind: int
    ) -> tuple[Lists, Floats]:
        """By entry of the splits from `first` on: its list, as far as that is certain, and its
        norm. `kind` is 0 for absolute differences, 1 for squared ones, and 2 if `_sift` would
        sum those."""
        out, norms = new_lists(query.rows.size, length), np.zeros(query.rows.size)
        everyone, ones = RowSets.single(np.arange(len(self.lists.rows))), np.ones(table.n_kept[0])
        for split in np.flatnonzero(self.is_served[first:][: len(query)]).tolist():
            X = write_rows(table, everyone, ones.size, first=first + split)
            _list_nearby(
                X, self.lists, self.ratios[first + split], self.moved[first + split], training,
                query.rows, query.offsets, split, ones, kind, out, norms,
            )  # fmt: skip
        return out, norms


class NearbyLists:
    """Those of one split's table, once enough rows have been asked for. They change no result."""

    def __init__(self) -> None:
        self._lock, self._n_asked = threading.Lock(), 0
        self._known: tuple[dict[str, Array], Lists] | None = None

    def of(self, table: Numbers, is_squared: bool, search: Callable[[], Lists]) -> Nearby | None:
        """`search` lists the neighbours in the first split's table."""
        own = {name: getattr(table, name) for name in (*_LAYOUT, "fill", "factor")}
        with self._lock:
            self._n_asked += table.splits.query.rows.size
            # A table that lacks a rare level is the less usual one.
            is_fuller = self._known is None or table.n_kept[0] > self._known[0]["kept"].sum()
            if is_fuller and self._n_asked > 2 * len(table.values.array):
                self._known = {name: array[0].copy() for name, array in own.items()}, search()
            if self._known is None:
                return None
            known, lists = self._known
        if any(own[name].shape[1:] != known[name].shape for name in _LAYOUT):
            return None
        is_served = np.all([(own[name] == known[name]).all(axis=1) for name in _LAYOUT], axis=0)
        kept = known["kept"]
        steps = (np.abs(table.fill - known["fill"]) * table.factor)[:, kept]
        moved = np.linalg.norm(np.where(steps > 0, steps, 0.0), 2 if is_squared else 1, axis=1)
        ratios = (table.factor / known["factor"])[:, kept].min(axis=1)
        return Nearby(lists, is_served, ratios, 2 * moved)


@kernel
def _list_nearby(
    X: Floats2,
    lists: Lists,
    ratio: float,
    moved: float,
    training: Training,
    queries: Ints,
    offsets: Ints,
    split: int,
    ones: Floats,
    kind: int,
    out: Lists,
    norms: OutFloats,
) -> None:
    """A new list's padding tells how far it is certain."""
    keep_loops_plain()
    (known_rows, known), copies = lists, training.copies
    (rows, distances), last = out, out.rows.shape[1] - 1
    enter_split(training, split)
    for line in range(offsets[split], offsets[split + 1]):
        query, reach, norm = queries[line], 0.0, 0.0
        for j in range(X.shape[1]):
            norm += X[query, j] * X[query, j] if kind else abs(X[query, j])
        norms[line] = norm
        for i in range(known.shape[1]):
            row, reach = known_rows[query, i], known[query, i]
            reach = max(_SAFETY * ratio * (np.sqrt(reach) if kind else reach) - moved, 0.0)
            reach *= reach if kind else 1.0
            if row == NO_ROW or reach > distances[line, last]:
                break
            if not copies[row]:
                continue
            distance = squared_distance(X, query, row, ones) if kind == 2 else 0.0
            for j in range(X.shape[1] if kind < 2 else 0):
                gap = abs(X[row, j] - X[query, j])
                distance += gap * gap if kind else gap
            place = last + 1
            while place and (distance, row) < (distances[line, place - 1], rows[line, place - 1]):
                place -= 1
                if place < last:
                    rows[line, place + 1] = rows[line, place]
                    distances[line, place + 1] = distances[line, place]
            if place <= last:
                rows[line, place], distances[line, place] = row, distance
        for place in range(last + 1):
            if not distances[line, place] < reach:
                rows[line, place], distances[line, place] = NO_ROW, reach
    leave_split(training, split)
