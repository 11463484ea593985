"""Lists of neighbours that also serve splits whose steps scale and fill a little otherwise.

No distance can shrink by more than the most that a column did, less what the fills moved.
"""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Floats, Floats2, Ints
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.neighbours._search import NO_ROW, Lists, squared_distance
from fastresample.fitters.steps._tables import Numbers

_SAFETY = 1 - 1e-9


@grouped
class Nearby(NamedTuple):
    """Lists by row. A row at distance d there is at least ``ratio * d - moved`` away, unsquared."""

    lists: Lists
    ratio: float
    moved: float


class NearbyLists:
    """Those of one split's table, once enough rows have been asked for. They change no result."""

    def __init__(self) -> None:
        self._lock, self._n_asked = threading.Lock(), 0
        self._known: tuple[dict[str, Floats], Lists] | None = None

    def of(
        self, table: Numbers, split: int, is_squared: bool, search: Callable[[], Lists]
    ) -> Nearby | None:
        own = {
            name: getattr(table, name)[split]
            for name in ("kept", "slots", "amounts", "fill", "factor")
        }
        with self._lock:
            self._n_asked += table.splits.query.sizes[split]
            # A table that lacks a rare level is the less usual one.
            is_fuller = self._known is None or own["kept"].sum() > self._known[0]["kept"].sum()
            if is_fuller and self._n_asked > 2 * len(table.values.array):
                self._known = {name: array.copy() for name, array in own.items()}, search()
            if self._known is None:
                return None
            known, lists = self._known
        if not all(np.array_equal(own[name], known[name]) for name in ("kept", "slots", "amounts")):
            return None
        kept = np.flatnonzero(own["kept"])
        steps = np.abs(own["fill"] - known["fill"])[kept] * own["factor"][kept]
        moved = np.linalg.norm(steps[steps > 0], 2 if is_squared else 1)
        return Nearby(lists, float((own["factor"] / known["factor"])[kept].min()), 2 * float(moved))


@kernel
def list_nearby(
    X: Floats2, nearby: Nearby, copies: Ints, queries: Ints, ones: Floats, kind: int, out: Lists
) -> None:
    """Fill new lists as far as they are certain; their padding tells how far that is.

    `kind` is 0 for absolute differences, 1 for squared ones, and 2 if `_sift` would sum those.
    """
    keep_loops_plain()
    (known_rows, known), ratio, moved = nearby
    (rows, distances), last = out, out.rows.shape[1] - 1
    for line in range(queries.size):
        query, reach = queries[line], 0.0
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
