"""The Wald method on held-out row losses, for metrics that are a function of their mean."""

import math
from dataclasses import replace

import numpy as np

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import Floats, Ints
from fastresample.metrics._metric import Metric
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import Inference
from fastresample.stats._wald import mean_by_unit


class HeldOutLosses:
    """Entries that may repeat a row. All those of one unit count as one observation."""

    def __init__(self, metric: Metric, truth: Truth, rows: Ints, groups: Ints) -> None:
        self._metric, self._truth, self._sets = metric, truth, RowSets.single(rows)
        self._weights = truth.weights[rows] if truth.weights.size else truth.weights
        self._units = groups[rows] if groups.size else rows
        self.df = self.n_units - 1.0 if groups.size else math.inf
        """Groups are often few."""

    @property
    def n_units(self) -> int:
        present = self._units[self._weights > 0] if self._weights.size else self._units
        return int(np.count_nonzero(np.bincount(present)))

    def interval(self, predicted: Predictions, level: float) -> Inference:
        """The limits of the mean loss, mapped to the score: RMSE's are the roots of MSE's."""
        found = self._mean(self._losses(predicted)).inference("wald", level)
        floor = -math.inf if self._metric._from_mean is None else 0.0
        low, high = sorted(self._score(max(limit, floor)) for limit in (found.low, found.high))
        return replace(found, estimate=self._score(found.estimate), low=low, high=high)

    def score(self, predicted: Predictions) -> StudentT:
        """By the delta method."""
        mean, error, _ = self._mean(self._losses(predicted))
        return StudentT(self._score(mean), error * abs(self._slope(mean, mean)), self.df)

    def difference(self, a: Predictions, b: Predictions) -> StudentT:
        """The test is that of the mean losses; the limits are rescaled to the score."""
        first, second = self._losses(a), self._losses(b)
        means = self._mean(first).estimate, self._mean(second).estimate
        gap, slope = self._mean(first - second), self._slope(*means)
        return StudentT(gap.estimate * slope + 0.0, gap.standard_error * abs(slope), self.df)

    def _slope(self, a: float, b: float) -> float:
        """Of the score against the mean loss, between two means."""
        if self._metric._from_mean is None or math.isclose(a, b, rel_tol=1e-5):
            return float(self._metric._slope((a + b) / 2))
        return (self._score(a) - self._score(b)) / (a - b)

    def _losses(self, predicted: Predictions) -> Floats:
        return self._metric._row_losses(self._truth, self._sets, predicted)

    def _mean(self, losses: Floats) -> StudentT:
        mean, error, _ = mean_by_unit(losses, self._weights, self._units)
        return StudentT(mean, error * math.sqrt(1 + 1 / self.df), self.df)

    def _score(self, mean_loss: float) -> float:
        return float(self._metric._score_of_mean(mean_loss))
