"""Each row's mean loss over the splits that tested it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastresample._core._jit import inlined, kernel
from fastresample._core._stored import stored
from fastresample._core._types import Floats, Ints, OutFloats


@stored("row_means")
@dataclass
class RowMeans:
    """Skips NaN. Each sum carries what it lost to rounding, so its order does not show."""

    totals: Floats
    remainders: Floats
    counts: Floats

    @classmethod
    def empty(cls, n_rows: int) -> RowMeans:
        return cls(np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows))

    def update(self, rows: Ints, losses: Floats) -> None:
        assert rows.size == losses.size
        _update(rows, losses, self.totals, self.remainders, self.counts)

    def merge(self, other: RowMeans) -> None:
        assert other.totals.size == self.totals.size
        _merge(other.totals, self.totals, self.remainders)
        self.remainders += other.remainders
        self.counts += other.counts

    def value(self, weights: Floats) -> float:
        """The weighted mean of the rows' means, over the rows that have one."""
        mass = (self.counts > 0) * (weights if weights.size else 1.0)
        rows = np.flatnonzero(mass)
        if not rows.size:
            return np.nan
        totals = (self.totals + self.remainders)[rows]
        return float((mass[rows] * totals / self.counts[rows]).sum() / mass.sum())


@inlined
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part) if abs(total) < np.inf else 0.0


@kernel
def _update(
    rows: Ints, losses: Floats, totals: OutFloats, remainders: OutFloats, counts: OutFloats
) -> None:
    for entry in range(rows.size):
        if not np.isnan(losses[entry]):
            row = np.uint64(rows[entry])
            totals[row], lost = _two_sum(totals[row], losses[entry])
            remainders[row] += lost
            counts[row] += 1


@kernel
def _merge(others: Floats, totals: OutFloats, remainders: OutFloats) -> None:
    for row in range(totals.size):
        totals[row], lost = _two_sum(totals[row], others[row])
        remainders[row] += lost
