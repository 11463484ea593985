"""Nadeau and Bengio's (2003) corrected resampled t."""

import math
from typing import NamedTuple

from scipy.special import stdtr, stdtrit


class StudentT(NamedTuple):
    """An estimate with its standard error and degrees of freedom."""

    estimate: float
    standard_error: float
    df: float

    def limits(self, confidence_level: float) -> tuple[float, float]:
        margin = float(stdtrit(self.df, (1 + confidence_level) / 2)) * self.standard_error
        return self.estimate - margin, self.estimate + margin

    @property
    def statistic(self) -> float:
        if self.standard_error == 0:
            return math.copysign(math.inf, self.estimate) if self.estimate else 0.0
        return self.estimate / self.standard_error

    @property
    def pvalue(self) -> float:
        """Two-sided, against zero."""
        return float(2 * stdtr(self.df, -abs(self.statistic)))


def corrected_t_of_moments(n: int, mean: float, variance: float, test_to_train: float) -> StudentT:
    """Overlapping training sets correlate the scores, which `test_to_train` allows for."""
    return StudentT(mean, math.sqrt((1 / n + test_to_train) * variance), n - 1)
