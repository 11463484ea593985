"""Each row's mean loss over the splits that tested it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastresample._jit import kernel
from fastresample._types import Floats, Ints, OutFloats


@dataclass
class RowMeans:
    """Skips NaN."""

    totals: Floats
    counts: Floats

    @classmethod
    def empty(cls, n_rows: int) -> RowMeans:
        return cls(np.zeros(n_rows), np.zeros(n_rows))

    def update(self, rows: Ints, losses: Floats) -> None:
        assert rows.size == losses.size
        _add(rows, losses, self.totals, self.counts)

    def merge(self, other: RowMeans) -> None:
        self.totals += other.totals
        self.counts += other.counts

    def value(self, weights: Floats) -> float:
        """The weighted mean of the rows' means, over the rows that have one."""
        mass = (self.counts > 0) * (weights if weights.size else 1.0)
        rows = np.flatnonzero(mass)
        if not rows.size:
            return np.nan
        return float((mass[rows] * self.totals[rows] / self.counts[rows]).sum() / mass.sum())


@kernel
def _add(rows: Ints, losses: Floats, totals: OutFloats, counts: OutFloats) -> None:
    for entry in range(rows.size):
        if not np.isnan(losses[entry]):
            totals[rows[entry]] += losses[entry]
            counts[rows[entry]] += 1
