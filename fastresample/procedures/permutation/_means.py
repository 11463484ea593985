"""The estimates of several permutations at once, by the rule of `Tally.estimate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastresample._core._types import Array
from fastresample.engine._batch import Scores


class Means:
    """Of the defined scores. Those of the metrics that `roots` marks are averaged as squares."""

    def __init__(self, roots: Sequence[bool]) -> None:
        self._roots = np.flatnonzero(roots)
        self._sums: Any = 0.0
        self._counts: Any = 0

    def update(self, scores: Array) -> None:
        """Permutations × test sets × models × metrics."""
        is_defined = scores == scores
        scores = np.where(is_defined, scores, 0.0)
        with np.errstate(all="ignore"):
            if self._roots.size:
                scores[..., self._roots] *= np.abs(scores[..., self._roots])
            self._sums = self._sums + scores.sum(axis=1)
        self._counts = self._counts + is_defined.sum(axis=1)

    def scores(self, has_errors: Array | bool = False) -> Scores:
        means = self._sums / np.where(self._counts > 0, self._counts, np.nan)
        if self._roots.size:
            squares = means[..., self._roots]
            means[..., self._roots] = np.copysign(np.sqrt(np.abs(squares)), squares)
        return Scores(means, np.isnan(means) & has_errors)
