"""Running means and variances of many series."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastresample._core._jit import inlined, kernel
from fastresample._core._stored import stored
from fastresample._core._types import Floats, Floats2, OutFloats


@stored("moments")
@dataclass
class Moments:
    """Welford's recurrence, skipping NaN.

    `update` takes one observation at a time, so its result does not depend on how
    the observations were batched. `merge` agrees with it to rounding.
    """

    count: Floats
    running_mean: Floats
    squares: Floats

    @classmethod
    def empty(cls, n_series: int) -> Moments:
        return cls(np.zeros(n_series), np.zeros(n_series), np.zeros(n_series))

    def update(self, observations: Floats2) -> None:
        """Add a matrix of observations × series."""
        assert observations.shape[1] == self.count.size
        state = self.count, self.running_mean, self.squares
        _update(np.ascontiguousarray(observations), 0, len(observations), *state)

    def merge(self, other: Moments) -> None:
        """Chan, Golub and LeVeque's (1979) pairwise formula."""
        count = self.count + other.count
        gap, share = other.running_mean - self.running_mean, other.count / np.maximum(count, 1)
        self.squares = self.squares + other.squares + gap * gap * self.count * share
        self.running_mean = self.running_mean + gap * share
        self.count = count

    def value(self) -> tuple[Floats, Floats]:
        """Means and sample variances; NaN where there are too few observations."""
        mean = np.where(self.count > 0, self.running_mean, np.nan)
        return mean, self.squares / np.where(self.count > 1, self.count - 1, np.nan)

    def is_precise(self, tolerances: Floats, fewest: int) -> bool:
        """Whether each mean with a finite tolerance has a smaller standard error."""
        return _check(self.count, self.squares, tolerances, fewest)

    def needed_for(self, observations: Floats2, tolerances: Floats, fewest: int) -> int:
        """How many of these would make it precise, or 0. Nothing is added."""
        state = self.count.copy(), self.running_mean.copy(), self.squares.copy()
        return _count_until_precise(observations, tolerances, fewest, *state)


@inlined
def _add(
    observed: Floats2, start: int, stop: int, count: OutFloats, mean: OutFloats, squares: OutFloats
) -> None:
    for i in range(start, stop):
        for series in range(count.size):
            value = observed[i, series]
            if not np.isnan(value):
                count[series] += 1
                gap = value - mean[series]
                if abs(gap) < np.inf:
                    mean[series] += gap * (1 / count[series])
                    squares[series] += gap * (value - mean[series])
                else:  # An infinite score makes the mean infinite, not undefined.
                    mean[series] += value
                    squares[series] = np.nan


@inlined
def _is_precise(count: Floats, squares: Floats, tolerances: Floats, fewest: int) -> bool:
    is_precise = True
    for series in range(count.size):
        if tolerances[series] < np.inf:
            n = count[series]
            is_precise &= (
                n >= fewest and np.sqrt(squares[series] / (n - 1) / n) < tolerances[series]
            )
    return is_precise


_update, _check = kernel(_add), kernel(_is_precise)


@kernel
def _count_until_precise(
    observations: Floats2,
    tolerances: Floats,
    fewest: int,
    count: OutFloats,
    mean: OutFloats,
    squares: OutFloats,
) -> int:
    for i in range(observations.shape[0]):
        _add(observations, i, i + 1, count, mean, squares)
        if _is_precise(count, squares, tolerances, fewest):
            return i + 1
    return 0
