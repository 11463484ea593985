"""How well an estimator did over simulations, with Monte Carlo standard errors.

The measures are those of Morris, White and Crowther (2019). All follow from running sums, so a
study of any length needs constant memory.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from fastresample._core._checks import check_confidence_level, check_length
from fastresample._core._stored import stored
from fastresample._core._table import Printed
from fastresample._core._types import Array, Floats

_COVERED, _WIDTH, _RERUN = range(3)
_SIMULATIONS_PER_STEP = 256
_CANCELLATION = 1e-12


@stored("measure")
@dataclass(frozen=True)
class Measure:
    """A figure from a simulation study.

    Attributes
    ----------
    value : float
        NaN if it does not apply.
    mc_error : float
        Its standard error, due to the finite number of simulations.
    """

    value: float = math.nan
    mc_error: float = math.nan

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True, repr=False)
class Measures(Printed):
    """An estimator's performance. All but `n` are a `Measure`, with `value` and `mc_error`.

    Attributes
    ----------
    bias, mse, rmse
        Of the estimate minus the truth.
    sd
        Of the estimates. Its Monte Carlo error assumes that they are normal.
    correlation
        Of estimate and truth, where the truth varies.
    coverage, width
        The share of intervals that hold the truth, limits included, and their mean width.
    model_se
        The root mean square of the estimator's own standard errors, if they were given.
    n : int
        The simulations with a finite estimate and truth, which are all that count.
    """

    bias: Measure
    sd: Measure
    mse: Measure
    rmse: Measure
    correlation: Measure
    coverage: Measure
    width: Measure
    model_se: Measure
    n: int


@stored("error_sums")
@dataclass
class ErrorSums:
    """Running sums for an array of cells, added one simulation at a time, in order."""

    origin: Array
    """Cells × 2: the first estimate and error. Measuring from them avoids cancellation."""
    products: Array
    """Cells × 6 × 6: of (1, u, e, u², e², ue), for the estimate u and the error e."""
    powers: Array
    """Cells × 3 × 3: count, sum and squares of coverage, width, and the variance of reruns."""

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> ErrorSums:
        return cls(np.full((*shape, 2), np.nan), np.zeros((*shape, 6, 6)), np.zeros((*shape, 3, 3)))

    def update(self, truth: Array, estimate: Array, low: Array, high: Array, rerun: Array) -> None:
        """Each is simulations × cells. `rerun` is a second estimate from the same data, or NaN."""
        for start in range(0, len(truth), _SIMULATIONS_PER_STEP):
            step = slice(start, start + _SIMULATIONS_PER_STEP)
            with np.errstate(invalid="ignore"):
                self._add(truth[step], estimate[step], low[step], high[step], rerun[step])

    def _add(self, truth: Array, estimate: Array, low: Array, high: Array, rerun: Array) -> None:
        pairs = np.stack([estimate, estimate - truth], axis=-1)
        counts = np.isfinite(pairs[..., 1])
        firsts = np.take_along_axis(pairs, counts.argmax(axis=0)[None, ..., None], axis=0)[0]
        is_new = np.isnan(self.origin) & counts.any(axis=0)[..., None]
        self.origin[is_new] = firsts[is_new]
        u, e = np.moveaxis(np.where(counts[..., None], pairs - self.origin, 0), -1, 0)
        terms = np.stack([counts, u, e, u * u, e * e, u * e], axis=-1)

        covered = np.where(np.isnan(high - low), np.nan, (low <= truth) & (truth <= high))
        others = np.stack([covered, high - low, (estimate - rerun) ** 2 / 2], axis=-1)
        is_given = counts[..., None] & ~np.isnan(others)
        others = np.where(is_given, others, 0)
        powers = np.stack([is_given, others, others * others], axis=-1)
        for products, own in zip(terms[..., None] * terms[..., None, :], powers, strict=True):
            self.products += products
            self.powers += own

    def measures(self, cell: tuple[int, ...], of_mean_truth: bool = False) -> Measures:
        """With `of_mean_truth`, coverage is left to the caller, since sums cannot give it."""
        sums = _Cell(self.products[cell], self.origin[cell])
        n, bias, variance = sums.n, sums.bias(), sums.variance().value
        mse = sums.mse_about_mean_truth() if of_mean_truth else sums.mse()
        sd = math.sqrt(variance)
        n_intervals, n_covered, _ = self.powers[cell][_COVERED]
        return Measures(
            bias,
            Measure(sd, sd / math.sqrt(2 * (n - 1))) if n > 1 else Measure(),
            mse,
            _root(mse),
            Measure() if of_mean_truth else sums.correlation(),
            Measure() if of_mean_truth else share(n_covered, n_intervals),
            mean_of_powers(*self.powers[cell][_WIDTH]),
            Measure(),
            n,
        )

    def variance_parts(self, cell: tuple[int, ...]) -> tuple[Measure, Measure]:
        """The estimates' variance between data sets, and that within one."""
        total = _Cell(self.products[cell], self.origin[cell]).variance()
        within = mean_of_powers(*self.powers[cell][_RERUN])
        # The two are positively correlated, so this error is on the safe side.
        error = math.hypot(total.mc_error, within.mc_error)
        return Measure(total.value - within.value, error), within


class _Cell:
    """Functions of the means of (u, e, u², e², ue), with errors by the delta method."""

    def __init__(self, products: Array, origin: Floats) -> None:
        self.n = n = int(products[0, 0])
        self._means = means = products[0, 1:] / (n or math.nan)
        self._covariance = (products[1:, 1:] - n * np.outer(means, means)) / (n - 1 or math.nan)
        self._first_error = float(origin[1])

    def _measure(self, value: Any, gradient: Any) -> Measure:
        variance = gradient @ self._covariance @ np.asarray(gradient) / (self.n or math.nan)
        return Measure(float(value), math.sqrt(max(variance, 0)))

    def bias(self) -> Measure:
        return self._measure(self._first_error + self._means[1], [0, 1, 0, 0, 0])

    def variance(self) -> Measure:
        return self._measure(max(self._covariance[0, 0], 0), [-2 * self._means[0], 0, 1, 0, 0])

    def mse(self) -> Measure:
        (_, e, _, ee, _), first = self._means, self._first_error
        return self._measure(max(ee + first * (2 * e + first), 0), [0, 2 * first, 0, 1, 0])

    def mse_about_mean_truth(self) -> Measure:
        (u, _, uu, _, _), bias = self._means, self.bias().value
        return self._measure(max(uu - u * u, 0) + bias * bias, [-2 * u, 2 * bias, 1, 0, 0])

    def correlation(self) -> Measure:
        u, e, uu, ee, ue = self._means
        # Each moment has its gradient after it. The truth is u - e, up to a constant.
        of_u = np.array([uu - u * u, -2 * u, 0, 1, 0, 0])
        of_e = np.array([ee - e * e, 0, -2 * e, 0, 1, 0])
        of_both = np.array([ue - u * e, -e, -u, 0, 0, 1])
        of_truth, cross = of_u + of_e - 2 * of_both, of_u - of_both
        if not min(of_u[0], of_truth[0]) > _CANCELLATION * (uu + ee):
            return Measure()
        scale = math.sqrt(of_u[0] * of_truth[0])
        r = min(max(cross[0] / scale, -1), 1)
        gradient = cross / scale - r * (of_u / of_u[0] + of_truth / of_truth[0]) / 2
        return self._measure(r, gradient[1:])


def share(count: float, n: float) -> Measure:
    if not n:
        return Measure()
    return Measure(float(count / n), math.sqrt(count * (n - count) / n**3))


def mean_of_powers(n: float, total: float, squares: float) -> Measure:
    mean = float(total) / float(n or math.nan)
    spread = max(float(squares) - float(total) * mean, 0)
    return Measure(mean, math.sqrt(spread / (n * (n - 1))) if n > 1 else math.nan)


def _root(square: Measure) -> Measure:
    root = math.sqrt(square.value)
    return Measure(root, square.mc_error / (2 * root) if root else square.mc_error)


def monte_carlo_performance(
    estimates: Any,
    truth: Any,
    *,
    low: Any = None,
    high: Any = None,
    standard_errors: Any = None,
    confidence_level: float = 0.95,
) -> Measures:
    """Bias, spread, RMSE and coverage over independent simulations, with Monte Carlo errors.

    Parameters
    ----------
    estimates : array-like
        One per simulation; NaN for one that failed.
    truth : float or array-like
        The true value, or that of each simulation.
    low, high : array-like, optional
        The limits of each simulation's interval.
    standard_errors : array-like, optional
        Each simulation's own. Without limits, they give normal intervals at `confidence_level`.
    confidence_level : float

    Returns
    -------
    Measures

    Examples
    --------
    >>> monte_carlo_performance([1.0, 3.0], truth=1.5).bias
    Measure(value=0.5, mc_error=1.0)
    """
    level = check_confidence_level(confidence_level)
    estimates = _series("estimates", estimates, None)
    n = estimates.size
    if (low is None) != (high is None):
        raise ValueError("Only one of low and high is given; give both limits, or neither.")
    truth, errors = _series("truth", truth, n), _series("standard_errors", standard_errors, n)
    if (errors < 0).any():
        raise ValueError(f"standard_errors holds {errors[errors < 0][0]}; use zero or more.")
    if low is None:
        margins = ndtri((1 + level) / 2) * errors
        low, high = estimates - margins, estimates + margins
    low, high = _series("low", low, n), _series("high", high, n)
    if (low > high).any():
        raise ValueError(f"low exceeds high in simulation {(low > high).argmax()}; swap them.")
    sums = ErrorSums.empty((1,))
    sums.update(*(part[:, None] for part in (truth, estimates, low, high, np.full(n, np.nan))))
    squares = errors[np.isfinite(estimates) & np.isfinite(truth) & ~np.isnan(errors)] ** 2
    model_se = _root(mean_of_powers(squares.size, squares.sum(), squares @ squares))
    return replace(sums.measures((0,)), model_se=model_se)


def _series(name: str, value: Any, n: int | None) -> Floats:
    try:
        array = np.asarray(value, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}={value!r:.60} is not valid; give numbers.") from error
    if array.ndim == 0 and n is not None:
        return np.full(n, array)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}; give one number per simulation.")
    check_length(name, array.size, "estimates", n or array.size)
    return array
