"""Which targets may swap places, and the data of each permutation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastresample._core._checks import as_text, check_choice
from fastresample._core._features import has_rows, sliceable, take_rows
from fastresample._core._jit import kernel
from fastresample._core._rng import derive_seed, random_bits, shuffle
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Array, Bools, Ints, OutInts2
from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning
from fastresample.procedures._shuffled import shuffled_task, with_same_features

IN_WORDS = {"rows": "of rows", "within_groups": "within groups", "groups": "of whole groups"}


@dataclass(frozen=True)
class Shuffler:
    """Permutation `i` follows from the seed and `i`."""

    mode: str
    key: int
    pools: RowSets
    """Rows that swap targets within each set. For whole groups, the first row of each."""
    places: Ints
    """By row, the entry of `pools` whose new target it takes."""
    class_weights: tuple[bool, bool]
    """Whether the weights of the fit, and of the scores, go with the class."""
    class_params: tuple[str, ...]

    @classmethod
    def of(cls, asked: Any, task: Task, seed: int) -> Shuffler:
        mode, rows = _settled_mode(asked, task), np.arange(task.n_rows)
        if mode == "groups":
            pools, places = RowSets.single(_first_rows(task.groups)), task.groups
        else:
            pools = RowSets.single(rows) if mode == "rows" else RowSets.by_code(task.groups)
            places = pools.rows.argsort()
        weights = goes_with_class(task.fit_weights, task), goes_with_class(task.truth.weights, task)
        params = tuple(name for name, own in task.params.items() if goes_with_class(own, task))
        return cls(mode, derive_seed(seed, "permutation"), pools, places, weights, params)

    def orders(self, numbers: range) -> Array:
        """Permutations × rows: the row whose target each one takes."""
        drawn = np.tile(self.pools.rows, (len(numbers), 1))
        _shuffle_pools(self.key, numbers.start, self.pools.offsets, drawn)
        return drawn if self.mode == "rows" else drawn.take(self.places, axis=1)

    def shuffled(self, task: Task, order: Ints) -> Task:
        """Weights that were computed from the classes are those of the new classes."""
        own, (of_fit, of_scores) = shuffled_task(task, order), self.class_weights
        if not (of_fit or of_scores or self.class_params):
            return own
        moved = {name: _moved(name, task.params[name], order) for name in self.class_params}
        return with_same_features(
            own,
            fit_weights=task.fit_weights[order] if of_fit else task.fit_weights,
            truth=replace(own.truth, weights=task.truth.weights[order]) if of_scores else own.truth,
            params={**task.params, **moved},
        )


def goes_with_class(by_row: Any, task: Task) -> bool:
    """Whether it is one value per row that differs between classes, and never within one."""
    if not (task.truth.is_classification and has_rows(by_row)):
        return False
    try:
        values = np.asarray(by_row)
    except ValueError:  # Such as a list of evaluation sets.
        return False
    if values.shape != (task.n_rows,) or values.dtype.hasobject:
        return False
    return not _differs_within(values, task.truth.codes).any() and bool((values != values[0]).any())


def _moved(name: str, by_row: Any, order: Ints) -> Any:
    moved = take_rows(sliceable(name, by_row), order)
    return moved.set_axis(by_row.index) if hasattr(by_row, "iloc") else moved


def _settled_mode(asked: Any, task: Task) -> str:
    check_choice("shuffle", asked, ("auto", *IN_WORDS))
    if task.given_groups is None:
        if asked not in ("auto", "rows"):
            raise ValueError(f"shuffle={asked!r} needs groups; pass them, or use shuffle='rows'.")
        return "rows"
    differs = _differs_within(task.y, task.groups)
    if asked == "auto":
        return "within_groups" if differs.any() else "groups"
    if asked == "groups" and differs.any():
        row = int(differs.argmax())
        raise ValueError(
            f"shuffle='groups' needs one target per group, but y varies in group "
            f"{as_text(task.given_groups[row : row + 1])[0]!r}; use shuffle='within_groups'."
        )
    if asked == "within_groups" and not differs.any():
        raise ValueError(
            "y is constant in every group, so shuffle='within_groups' would change nothing; "
            "use shuffle='groups'."
        )
    if asked == "rows" and not differs.any() and task.groups.max() + 1 < task.n_rows:
        warn(
            "y is constant in every group, but shuffle='rows' takes the rows as independent, so "
            "its p-value is likely too small; use shuffle='groups'.",
            ResamplingWarning,
        )
    return str(asked)


def _first_rows(codes: Ints) -> Ints:
    return np.unique(codes, return_index=True)[1]


def _differs_within(values: Array, codes: Ints) -> Bools:
    """By row, from the first row that has its code."""
    cells = (values != values[_first_rows(codes)[codes]]).reshape(codes.size, -1)
    return np.asarray(cells.sum(axis=1)).ravel() > 0  # A sparse matrix has no `any`.


@kernel
def _shuffle_pools(key: int, first: int, offsets: Ints, drawn: OutInts2) -> None:
    for number in range(drawn.shape[0]):
        stream = random_bits(key, first + number)
        for pool in range(offsets.size - 1):
            shuffle(drawn[number], offsets[pool], offsets[pool + 1], stream)
