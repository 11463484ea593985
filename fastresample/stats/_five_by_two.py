"""The tests of five repeats of 2-fold cross-validation."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import fdtrc

from fastresample._core._checks import as_floats
from fastresample._core._types import Array
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import Inference, NoValidMethod


def five_by_two_t(differences: Any, *, confidence_level: float = 0.95) -> Inference:
    """Dietterich's (1998) 5×2cv t test. Its numerator is the first difference alone.

    The estimate is the mean of all ten. The limits around it use the standard error
    of one difference, so they are wide, and need not agree with the p-value.

    Parameters
    ----------
    differences : array-like
        Of two models' scores: 5 repeats × 2 folds, or the ten in that order.
    confidence_level : float

    Examples
    --------
    >>> round(five_by_two_t([[3, 1]] * 5).statistic, 3)
    2.121
    """
    table, mean = _summarised(differences)
    first = mean._replace(estimate=float(table[0, 0]))
    result = mean.inference("5x2cv_t", confidence_level)
    return replace(result, statistic=first.statistic, pvalue=first.pvalue)


def five_by_two_f(differences: Any, *, confidence_level: float = 0.95) -> Inference:
    """Alpaydin's (1999) combined 5×2cv F test, which uses all ten differences.

    The arguments, the estimate and the limits are those of `five_by_two_t`.

    Examples
    --------
    >>> round(five_by_two_f([[3, 1]] * 5).statistic, 3)
    2.5
    """
    table, mean = _summarised(differences)
    statistic = float(np.mean((table / mean.standard_error) ** 2)) if table.any() else 0.0
    result = mean.inference("5x2cv_f", confidence_level)
    return replace(result, statistic=statistic, pvalue=float(fdtrc(10, 5, statistic)))


def _summarised(differences: Any) -> tuple[Array, StudentT]:
    table = as_floats("differences", differences)
    if table.shape not in ((5, 2), (10,)):
        raise ValueError(f"differences has shape {table.shape}; give 5 repeats × 2 folds.")
    table = table.reshape(5, 2)
    error = math.sqrt(np.mean((table[:, 0] - table[:, 1]) ** 2) / 2)
    if error < 1e-12 * np.abs(table).max():
        raise NoValidMethod(
            "The 5x2cv tests are undefined, because both folds of every repeat give the same "
            "difference; use the corrected t with more repeats instead."
        )
    return table, StudentT(float(table.mean()), error, 5)
