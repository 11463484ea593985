"""A confusion matrix summed over splits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastresample._core._stored import stored
from fastresample._core._truth import Truth
from fastresample._core._types import NO_FLOATS, NO_INTS, Array, Floats, Ints


@stored("confusion_sum")
@dataclass
class ConfusionSum:
    """Only cells that occur are stored, so thousands of classes cost little per block."""

    n_classes: int
    is_weighted: bool
    cells: Ints
    sums: Floats

    @classmethod
    def empty(cls, truth: Truth) -> ConfusionSum:
        return cls(truth.classes.size, truth.weights.size > 0, NO_INTS, NO_FLOATS)

    def update(self, truth: Truth, rows: Ints, labels: Ints) -> None:
        cells = truth.codes[rows] * self.n_classes + labels
        self._add(*self._summed(cells, truth.weights[rows] if self.is_weighted else None))

    def merge(self, other: ConfusionSum) -> None:
        self._add(other.cells, other.sums)

    def value(self) -> Array:
        matrix = np.zeros((self.n_classes,) * 2, float if self.is_weighted else np.int64)
        matrix.flat[self.cells] = self.sums
        return matrix

    def _add(self, cells: Ints, sums: Floats) -> None:
        if self.cells.size:
            cells, sums = self._summed(np.r_[self.cells, cells], np.r_[self.sums, sums])
        self.cells, self.sums = cells, sums

    def _summed(self, cells: Ints, weights: Floats | None) -> tuple[Ints, Floats]:
        if self.n_classes**2 > max(cells.size, 1024):
            distinct, positions = np.unique(cells, return_inverse=True)
            return distinct, np.bincount(positions, weights).astype(float)
        sums = np.bincount(cells, weights).astype(float)
        return np.flatnonzero(sums), sums[sums != 0]
