"""Give the machines their memory, and their candidates in batches that fit it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from fastresample._core._interrupts import haltable
from fastresample._core._simd import LINE, aligned_empty
from fastresample._core._types import Array
from fastresample.fitters.paths.kernel._lanes import in_lines
from fastresample.fitters.paths.kernel._machines import fit_machines
from fastresample.fitters.paths.kernel._points import KINDS, RBF, TILE_SIZE, room_for_points
from fastresample.fitters.paths.kernel._records import BY_SCALE, Fits, Problems, Room, Settings
from fastresample.fitters.paths.kernel._rows import (
    N_BOOKS,
    N_FACTS,
    SPARE,
    SPARE_SIZE,
    WIDTH,
    Cache,
)
from fastresample.fitters.paths.kernel._smo import N_STATES

MOST_VALUES = 1 << 27
"""Of one kernel's rows. Beyond it, those that were used least recently give way."""
MOST_ROWS = 28_000
"""A sixth of them still fit. With fewer, libsvm's cache of shortened rows could win."""
_VALUES_OF_A_BATCH = 1 << 24
_MOST_GATHERED = 1 << 22
_ROWS_ALWAYS_FILLED = 512


class _Pool(list[Array]):
    """Memory for kernel rows, which costs as much to get anew as to fill."""

    def take(self, size: int) -> Array:
        with suppress(IndexError):
            if (memory := self.pop()).size >= size:
                return memory
        return np.zeros(size, np.float32)


_POOLS = WeakValueDictionary[int, _Pool]()
"""All solvers share one, which goes with the last of them."""


class Candidate(NamedTuple):
    form: tuple[float, float, float, float]
    margin: float
    cost: float

    @classmethod
    def of(cls, params: Mapping[str, Any], width: int) -> "Candidate":
        """Without what its kernel ignores, so that such candidates share a fit."""
        kernel, gamma = params["kernel"], params["gamma"]
        gamma = (
            0.0 if kernel == "linear" else {"scale": BY_SCALE, "auto": 1 / width}.get(gamma, gamma)
        )
        coef0, degree = (params["coef0"], params["degree"]) if kernel == "poly" else (0, 0)
        form = KINDS[kernel], float(gamma), float(coef0), float(degree)
        return cls(form, float(params.get("epsilon", 0)), float(params["C"]))


class Solver:
    """Threads may share it."""

    def __init__(
        self, all_params: Sequence[Mapping[str, Any]], width: int, is_single: bool
    ) -> None:
        given, params = [Candidate.of(own, width) for own in all_params], all_params[0]
        self.candidates = sorted(set(given))
        places = {own: place for place, own in enumerate(self.candidates)}
        self.places = [places[own] for own in given]
        """By recipe, its candidate."""
        self._width = width
        self.stopping = float(params["tol"]), int(params["max_iter"]), bool(params["shrinking"])
        self._is_single, self._share_used = is_single, np.zeros(1)
        self._pool = _POOLS.setdefault(0, _Pool())

    def fit(self, problems: Problems) -> Fits:
        (n_splits, n_classes), width = problems.class_weights.shape, problems.X.shape[1]
        n_padded = in_lines(int(np.diff(problems.train_offsets).max()))
        votes, leads = np.zeros((2, len(self.candidates), problems.query.size, n_classes))
        shape = len(self.candidates), n_splits
        fits = Fits(
            votes, leads, np.full(shape, np.inf), np.zeros(shape, np.int64), np.zeros(shape)
        )
        for batch in self._batches(n_padded, n_classes):
            own = self.candidates[batch]
            forms = np.array(list(dict.fromkeys(each.form for each in own)))
            numbers = np.cumsum(
                [at and each.form != own[at - 1].form for at, each in enumerate(own)]
            )
            costs, margins = np.array([(each.cost, each.margin) for each in own]).T.copy()
            settings = Settings(
                forms[:, 1].copy(),
                numbers,
                costs,
                margins,
                self._width,
                *self.stopping,
                self._is_single,
            )
            size = n_padded * (1 + (n_classes == 1))
            memory = self._pool.take(_count_values(len(forms), n_padded, size))
            cache = _cache(memory, forms, n_padded, size, problems)
            room = self._room(len(own), n_padded, size, width, n_classes)
            # Other kernels may take millions of steps on the smallest table.
            per_value = width + 8 * float(costs.sum()) if forms[0, 0] == RBF else np.inf
            n_steps = int(min(n_splits * size**2 * per_value, 1e18))
            part = Fits._make(array[batch] for array in fits)
            haltable(fit_machines, n_steps)(problems, settings, cache, room, part)
            self._pool.append(memory)  # Not after Ctrl-C, when the kernel may still write to it.
        return fits

    def _batches(self, n_padded: int, n_classes: int) -> Iterator[slice]:
        start = n_values = 0
        for at, own in enumerate(self.candidates):
            is_new = at == start or own.form != self.candidates[at - 1].form
            more = 2 * n_classes * (n_padded + n_classes * LINE)
            # The first matrix is needed anyway, and should serve all its candidates.
            more += n_padded**2 * (is_new and at > start)
            if at > start and n_values + more > _VALUES_OF_A_BATCH:
                yield slice(start, at)
                start, n_values, more = at, 0, more - n_padded**2 * is_new
            n_values += more
        yield slice(start, len(self.candidates))

    def _room(
        self, n_candidates: int, n_padded: int, size: int, width: int, n_classes: int
    ) -> Room:
        n_pairs = max(1, n_classes * (n_classes - 1) // 2)
        # An odd number of lines, or the rows of the state would compete for the same cache sets.
        state = aligned_empty(N_STATES, (size // LINE + 1 | 1) * LINE)
        state[:] = 0.0
        order, support = np.empty((2, n_padded + LINE), np.int64)
        return Room(
            state, order, np.empty(n_classes + 2, np.int64), support, np.empty(n_padded),
            room_for_points(LINE, width), np.empty((n_candidates, n_padded, n_classes)),
            np.zeros((n_candidates, n_pairs)), aligned_empty(n_candidates, n_pairs, LINE),
            np.ones(1) if n_padded <= _ROWS_ALWAYS_FILLED else self._share_used,
        )  # fmt: skip


def _count_values(n_forms: int, n_padded: int, size: int) -> int:
    """Of whole rows, the spare ones and the gathered ones, and some to skip."""
    n_gathered = min(size**2, _MOST_GATHERED)
    return n_forms * min(n_padded**2, MOST_VALUES) + 2 * (size + 2 * LINE) + n_gathered + LINE


def _cache(memory: Array, forms: Array, n_padded: int, size: int, problems: Problems) -> Cache:
    facts, width = np.zeros(N_FACTS, np.int64), problems.X.shape[1]
    facts[WIDTH], facts[SPARE_SIZE] = width, size + 2 * LINE
    facts[SPARE] = len(forms) * min(n_padded**2, MOST_VALUES)
    start = -(memory.ctypes.data // 4) % (LINE // 2)  # That of a cache line.
    book = np.zeros((N_BOOKS, size + LINE), np.int64)
    points, tile = room_for_points(n_padded, width), aligned_empty(TILE_SIZE)
    return Cache(memory[start:], book, facts, problems.known, points, forms, tile)
