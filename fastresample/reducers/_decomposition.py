"""Split the loss at each test point into noise, bias and variance, in constant memory."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fastresample._core._stored import stored
from fastresample._core._types import Array, Floats, Floats2

_N_GROUPS = 40
"""Training sets are dealt into groups, and a jackknife over these gives Monte Carlo errors."""


@stored("prediction_sums")
@dataclass
class PredictionSums:
    """Of one model's predictions at fixed test points, over training sets."""

    expected: Floats2
    """Points × (the mean of y, its variance), or points × the classes' probabilities."""
    is_classification: bool
    counts: Array
    """By group."""
    sums: Array
    """Groups × points × (deviations from `origin`, their squares), or × votes by class."""
    origin: Floats
    """The first predictions. Measuring from them avoids cancellation."""

    @classmethod
    def empty(cls, expected: Floats2, is_classification: bool) -> PredictionSums:
        counts, sums = np.zeros(_N_GROUPS, np.int64), np.zeros((_N_GROUPS, *expected.shape))
        return cls(expected, is_classification, counts, sums, np.zeros(len(expected)))

    def _update(self, number: int, predicted: Array) -> None:
        """Add the values, or the class codes, from training set `number`."""
        sums = self.sums[number % _N_GROUPS]
        if self.is_classification:
            sums[np.arange(predicted.size), predicted] += 1
        else:
            if not self.counts.any():
                self.origin = predicted.copy()
            deviations = predicted - self.origin
            sums[:, 0] += deviations
            sums[:, 1] += deviations**2
        self.counts[number % _N_GROUPS] += 1

    def merge(self, by_number: Mapping[int, Array]) -> None:
        for number, predicted in by_number.items():
            self._update(number, predicted)

    def terms(self, debias: bool) -> tuple[Floats2, Floats]:
        """Noise, bias, variance and total by point, and the errors of their means."""
        sums, n = self.sums.sum(axis=0), self.counts.sum()
        groups = np.flatnonzero(self.counts)
        with np.errstate(invalid="ignore", divide="ignore"):
            by_point = self._terms(sums, n, debias)
            without = [self._terms(sums - self.sums[g], n - self.counts[g], debias) for g in groups]
            # Groups may differ in size, so each pseudo-value is weighted by its precision.
            ratios = n / self.counts[groups, None]
            pseudo = (ratios - 1) * np.array([(by_point - each).mean(axis=1) for each in without])
            gaps = pseudo - (pseudo / ratios).sum(axis=0)
            return by_point, np.sqrt((gaps**2 / (ratios - 1)).mean(axis=0))

    def _terms(self, sums: Floats2, n: int, debias: bool) -> Floats2:
        if self.is_classification:
            parts = _zero_one(sums / n, self.expected)
        else:
            mean = sums[:, 0] / n
            spread = np.maximum(sums[:, 1] / n - mean**2, 0)
            # The mean prediction is itself off by the variance over n, which is no bias.
            excess = spread / (n - 1) if debias else 0
            bias2 = (self.origin - self.expected[:, 0] + mean) ** 2 - excess
            parts = self.expected[:, 1], bias2, spread + excess
        return np.array([*parts, sum(parts)])


def _zero_one(votes: Floats2, probabilities: Floats2) -> tuple[Floats, Floats, Floats]:
    """Domingos' terms, each times its factor, so that they add up to the loss.

    Bias and net variance together are the chance of missing the best label. Ties go to the
    first class, except that among equally probable labels the main prediction counts as best.
    """
    points, main = np.arange(len(votes)), votes.argmax(axis=1)
    is_biased = probabilities[points, main] < probabilities.max(axis=1)
    misses = 1 - votes[points, np.where(is_biased, probabilities.argmax(axis=1), main)]
    loss = 1 - (votes * probabilities).sum(axis=1)
    return loss - misses, is_biased.astype(float), misses - is_biased
