"""The parts of the data that the user's estimator and scorers are handed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._features import count_rows, has_rows, sliceable, take_pairs, take_rows
from fastresample._core._task import Task
from fastresample._core._types import Ints

_FIRST_FRESH_LABEL = 1 << 40
"""Far from any row's own label or position, so that a look-up by it cannot find another row."""


@dataclass(frozen=True)
class Handover:
    task: Task
    is_pairwise: bool
    relabels: bool = False
    """Whether pandas objects get an index without repeats."""

    def features(self, rows: Ints, train: Ints) -> Any:
        X = self.task.X
        return take_pairs(X, rows, train) if self.is_pairwise else self._take(X, rows)

    def target(self, rows: Ints) -> Any:
        return None if self.task.y is None else self._take(self.task.target, rows)

    def pair(self, rows: Ints, train: Ints) -> tuple[Any, ...]:
        """X and y. Like scikit-learn, it leaves out a y that is None."""
        X = self.features(rows, train)
        return (X,) if self.task.y is None else (X, self.target(rows))

    def arguments(self, given: Mapping[str, Any], rows: Ints) -> dict[str, Any]:
        """Those with an item per row are sliced."""
        return {
            name: self._take(sliceable(name, value), rows)
            if has_rows(value) and count_rows(value) == self.task.n_rows
            else value
            for name, value in given.items()
        }

    def repeats_labels(self, rows: Ints) -> bool:
        return any(index[rows].has_duplicates for index in self._indexes)

    def distinctly_labelled(self) -> Ints:
        return np.flatnonzero(~np.any([index.duplicated() for index in self._indexes], axis=0))

    @property
    def _indexes(self) -> list[Any]:
        return [each.index for each in (self.task.X, self.task.target) if hasattr(each, "iloc")]

    def _take(self, data: Any, rows: Ints) -> Any:
        part = take_rows(data, rows)
        if self.relabels and hasattr(part, "iloc"):
            part.index = range(_FIRST_FRESH_LABEL, _FIRST_FRESH_LABEL + rows.size)
        return part
