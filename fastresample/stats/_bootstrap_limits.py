"""Intervals and a test from bootstrap replicates that are already computed.

SciPy's ``bootstrap`` draws and jackknifes by itself, at a cost of rows², so it cannot serve.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from fastresample._core._checks import check_choice, check_confidence_level
from fastresample._core._features import has_rows
from fastresample._core._types import Array, Floats
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import Inference, NoValidMethod, as_numbers, check_number

BOOTSTRAP_METHODS = ("bca", "percentile", "basic")
ROUNDING = 1e-13
"""Relative to the scores. Closer numbers differ only by the order of their sums."""


def bootstrap_interval(
    estimate: float,
    replicates: Any,
    *,
    method: str = "percentile",
    jackknife: Any = None,
    confidence_level: float = 0.95,
) -> Inference:
    """A bootstrap interval. Where BCa is undefined, the result's method is ``"percentile"``.

    Parameters
    ----------
    estimate : float
        The statistic of all rows.
    replicates : array-like
        The statistic of each resample. A NaN is undefined, and is left out.
    method : {"percentile", "basic", "bca"}
    jackknife : array-like, optional
        For BCa, the statistic without each row in turn; after stratified resampling,
        a list with one such array per stratum.
    confidence_level : float

    Examples
    --------
    >>> result = bootstrap_interval(40, range(101), method="basic", confidence_level=0.5)
    >>> result.low, result.high
    (5.0, 55.0)
    """
    check_choice("method", method, BOOTSTRAP_METHODS)
    tail = (1 - check_confidence_level(confidence_level)) / 2
    estimate, values = check_number("estimate", estimate), _defined(replicates)
    shares: Array | None = np.array([tail, 1 - tail])
    if method == "bca":
        shares = _bca_shares(estimate, values, _acceleration(_by_stratum(jackknife)), tail)
    if shares is None:
        return bootstrap_interval(estimate, values, confidence_level=confidence_level)
    low, high = np.quantile(values, shares).tolist()
    if method == "basic":
        low, high = 2 * estimate - high, 2 * estimate - low
    return Inference(estimate, low, high, method, float((values - values[0]).std(ddof=1)))


def bootstrap_test(
    estimate: float, replicates: Any, *, confidence_level: float = 0.95
) -> Inference:
    """Test that a difference is zero, from its replicates on paired resamples.

    The limits are percentiles. The p-value is twice the share of replicates on the
    rarer side of zero, counting one more, so that it is never 0.

    Examples
    --------
    >>> bootstrap_test(5, range(1, 10)).pvalue
    0.2
    """
    values = _defined(replicates)
    result = bootstrap_interval(estimate, values, confidence_level=confidence_level)
    n_beyond = int(min(np.sum(values <= 0), np.sum(values >= 0)))
    statistic = StudentT(result.estimate, result.standard_error, math.inf).statistic
    pvalue = min(2 * (n_beyond + 1) / (values.size + 1), 1.0)
    return replace(result, method="bootstrap", statistic=statistic, pvalue=pvalue)


def _defined(replicates: Any) -> Floats:
    values = np.asarray(replicates, float)
    if values.ndim == 1 and (values := values[~np.isnan(values)]).size < 2:
        raise NoValidMethod(
            f"A bootstrap interval needs 2 or more defined replicates, not {values.size}; "
            "draw more resamples, or stratify them."
        )
    if np.isinf(values).any():
        raise NoValidMethod("Some replicates are infinite; use a metric that stays finite.")
    return as_numbers("replicates", values)


def _by_stratum(jackknife: Any) -> list[Array]:
    if not has_rows(jackknife) or not len(jackknife):
        raise ValueError("method='bca' needs jackknife: the statistic without each row in turn.")
    parts = jackknife if has_rows(next(iter(jackknife))) else [jackknife]
    strata = [np.asarray(part, float) for part in parts]
    if any(part.ndim != 1 for part in strata) or max(part.size for part in strata) < 2:
        raise ValueError("jackknife must be a flat array of 2 or more values, or a list of them.")
    return strata


def _acceleration(strata: Sequence[Array]) -> float:
    """NaN if the jackknife values are all equal, or not all defined."""
    strata = [part for part in strata if part.size > 1]  # A lone row is in every resample.
    values = np.concatenate(strata)
    if not np.isfinite(values).all():
        return math.nan
    influences = np.concatenate([(part.mean() - part) * (1 - 1 / part.size) for part in strata])
    if (largest := np.abs(influences).max()) <= ROUNDING * np.abs(values).max():
        return math.nan
    influences /= largest
    return float(np.sum(influences**3) / (6 * np.sum(influences**2) ** 1.5))


def _bca_shares(estimate: float, values: Floats, acceleration: float, tail: float) -> Array | None:
    slack = ROUNDING * abs(estimate)
    below = (np.mean(values < estimate - slack) + np.mean(values <= estimate + slack)) / 2
    if not 0 < below < 1 or math.isnan(acceleration):
        return None
    bias = ndtri(below)
    shifted = bias + ndtri(tail) * np.array([1, -1])
    scales = 1 - acceleration * shifted
    # Past the formula's pole, a limit would jump to the other tail.
    return ndtr(bias + shifted / scales) if (scales > 0).all() else None
