"""Means over the splits of each repeat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._stored import stored
from fastresample._core._types import Floats, Floats2, OutFloats, OutFloats2


@stored("repeat_means")
@dataclass
class RepeatMeans:
    """Turns a stream of split scores into a stream of repeat means, skipping NaN."""

    splits_per_repeat: int
    total: Floats
    count: Floats
    n_pending: int = 0

    @classmethod
    def empty(cls, n_series: int, splits_per_repeat: int | None) -> RepeatMeans:
        """With None, no repeat is ever complete."""
        return cls(splits_per_repeat or 2**62, np.zeros(n_series), np.zeros(n_series))

    def push(self, scores: Floats2) -> Floats2:
        """Add splits × series; give the means of the repeats that they complete."""
        n_complete, n_pending = divmod(self.n_pending + len(scores), self.splits_per_repeat)
        means = np.empty((n_complete, self.total.size))
        scores = np.ascontiguousarray(scores)
        _push(scores, self.splits_per_repeat, self.n_pending, self.total, self.count, means)
        self.n_pending = n_pending
        return means


@kernel
def _push(
    scores: Floats2, length: int, seen: int, total: OutFloats, count: OutFloats, means: OutFloats2
) -> None:
    n_complete = 0
    for split in range(scores.shape[0]):
        for series in range(total.size):
            if not np.isnan(scores[split, series]):
                total[series] += scores[split, series]
                count[series] += 1
        seen += 1
        if seen == length:
            for series in range(total.size):
                has_scores = count[series] > 0
                means[n_complete, series] = total[series] / count[series] if has_scores else np.nan
                total[series] = count[series] = 0.0
            n_complete, seen = n_complete + 1, 0
