"""Nadeau and Bengio's (2003) corrected resampled t."""

import math
from typing import Any, NamedTuple

from scipy.special import stdtr, stdtrit

from fastresample._core._checks import check_confidence_level
from fastresample.stats._record import Inference, Probabilities, as_numbers, check_number


class StudentT(NamedTuple):
    """An estimate with its standard error and degrees of freedom; infinitely many if normal."""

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

    def inference(self, method: str, confidence_level: float) -> Inference:
        low, high = self.limits(check_confidence_level(confidence_level))
        test = self.statistic, self.pvalue
        return Inference(self.estimate, low, high, method, self.standard_error, *test)

    def probabilities(self, rope: float) -> Probabilities:
        """Read as a posterior: the mass above `rope`, within it, and below minus `rope`."""
        rope = check_number("rope", rope, 0)
        if self.standard_error == 0:
            above, below = float(self.estimate > rope), float(self.estimate < -rope)
        else:
            above = float(stdtr(self.df, (self.estimate - rope) / self.standard_error))
            below = float(stdtr(self.df, (-rope - self.estimate) / self.standard_error))
        return Probabilities(above, max(1 - above - below, 0.0), below)


def corrected_t_of_moments(n: int, mean: float, variance: float, test_to_train: float) -> StudentT:
    """Overlapping training sets correlate the scores, which `test_to_train` allows for."""
    return StudentT(mean, math.sqrt((1 / n + test_to_train) * variance), n - 1)


def corrected_t(scores: Any, *, test_to_train: float, confidence_level: float = 0.95) -> Inference:
    """The corrected resampled t, for the scores of k-fold or subsampling splits.

    Parameters
    ----------
    scores : array-like
        One per split. To compare two models, their differences on the same splits.
    test_to_train : float
        Test rows per training row: ``1 / (k - 1)`` for k-fold, however often repeated.
    confidence_level : float

    Examples
    --------
    >>> round(corrected_t([0.8, 0.9, 0.7, 0.8], test_to_train=1 / 3).standard_error, 4)
    0.0624
    """
    return _of_scores("scores", scores, test_to_train).inference("corrected_t", confidence_level)


def bayesian_t(differences: Any, *, test_to_train: float, rope: float) -> Probabilities:
    """Corani and Benavoli's (2015) Bayesian correlated t.

    Parameters
    ----------
    differences : array-like
        One per split, positive where model a is better.
    test_to_train : float
        As in `corrected_t`.
    rope : float
        The largest difference that does not matter. Fix it before seeing the scores.

    Examples
    --------
    >>> [round(p, 2) for p in bayesian_t([0.02, 0.0, 0.04], test_to_train=0.5, rope=0.02)]
    [0.5, 0.42, 0.08]
    """
    return _of_scores("differences", differences, test_to_train).probabilities(rope)


def _of_scores(name: str, value: Any, test_to_train: Any) -> StudentT:
    scores = as_numbers(name, value)
    ratio = check_number("test_to_train", test_to_train, 0)
    if ratio == 0:
        raise ValueError("test_to_train=0 corrects nothing; use 1 / (k - 1) for k-fold.")
    # Measured from one of them, equal scores have a variance of exactly zero.
    variance = float((scores - scores[0]).var(ddof=1))
    return corrected_t_of_moments(scores.size, float(scores.mean()), variance, ratio)
