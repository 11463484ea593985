"""Proportions of one test set: Wilson's interval and McNemar's test."""

import math
from typing import Any

import numpy as np
import scipy.stats

from fastresample._core._checks import (
    check_choice,
    check_confidence_level,
    check_count,
    check_length,
)
from fastresample._core._types import Array
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import Inference, as_numbers


def wilson(successes: int, n: int, *, confidence_level: float = 0.95) -> Inference:
    """Wilson's score interval for a proportion. It keeps a width at 0 and at 1.

    Examples
    --------
    >>> round(wilson(20, 20).low, 3)
    0.839
    """
    level = check_confidence_level(confidence_level)
    successes, n = check_count("successes", successes, 0), check_count("n", n)
    if successes > n:
        raise ValueError(f"successes={successes} exceeds n={n}; give at most n.")
    low, high = scipy.stats.binomtest(successes, n).proportion_ci(level, "wilson")
    share = successes / n
    return Inference(share, float(low), float(high), "wilson", math.sqrt(share * (1 - share) / n))


def mcnemar(a: Any, b: Any, *, method: str = "exact", confidence_level: float = 0.95) -> Inference:
    """McNemar's test of two fixed models on one test set.

    The estimate is a's share of correct rows minus b's, and the statistic is χ². The limits
    are normal ones, after adding one row that only a gets right and one that only b does.

    Parameters
    ----------
    a, b : array-like of bool
        Whether each model is right on each row.
    method : {"exact", "asymptotic", "corrected"}
        The binomial p-value, or that of χ² without or with the continuity correction.
    confidence_level : float

    Examples
    --------
    >>> mcnemar([1, 1, 1, 1, 1, 0], [0, 0, 0, 0, 0, 0]).pvalue
    0.0625
    """
    check_choice("method", method, ("exact", "asymptotic", "corrected"))
    level = check_confidence_level(confidence_level)
    first, second = _outcomes("a", a), _outcomes("b", b)
    check_length("b", second.size, "a", first.size)
    only_a, only_b = int(np.sum(first > second)), int(np.sum(first < second))
    gap, n_discordant = only_a - only_b, only_a + only_b
    statistic, pvalue = 0.0, 1.0
    if gap:
        statistic = (abs(gap) - (method == "corrected")) ** 2 / n_discordant
        if method == "exact":
            pvalue = float(scipy.stats.binomtest(only_a, n_discordant).pvalue)
        else:
            pvalue = float(scipy.stats.chi2.sf(statistic, 1))
    n = first.size + 2
    error = math.sqrt((n_discordant + 2 - gap**2 / n) / n**2)
    low, high = StudentT(gap / n, error, math.inf).limits(level)
    low, high = max(low, -1.0), min(high, 1.0)
    return Inference(gap / first.size, low, high, "mcnemar", error, statistic, pvalue)


def _outcomes(name: str, value: Any) -> Array:
    outcomes = as_numbers(name, value, 1)
    if (is_other := (outcomes != 0) & (outcomes != 1)).any():
        row = int(is_other.argmax())
        raise ValueError(f"{name} is {outcomes[row]} at row {row}; pass y_pred == y_true.")
    return outcomes
