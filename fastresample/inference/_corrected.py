"""Limits for a corrected bootstrap estimate, after Noma and others (2021)."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from fastresample._core._types import Array, Floats

_Map = Callable[[Array], Array]


def shifted_limits(
    estimate: float, apparent: float, on_samples: Floats, level: float
) -> tuple[float, float]:
    """The percentiles of the samples' scores on themselves, moved by the correction.

    Those scores are more optimistic than the apparent one. Where the limits would therefore miss
    the estimate, it is their median that is moved there.
    """
    tail = (1 - level) / 2
    low, middle, high = np.quantile(on_samples, [tail, 0.5, 1 - tail]).tolist()
    shift = estimate - (apparent if low < apparent < high else middle)
    return low + shift, high + shift


def two_stage_limits(
    estimate: float,
    of_samples: Floats,
    truths: Floats,
    bounds: tuple[float, float],
    n_units: int,
    level: float,
    is_skewed: bool = False,
) -> tuple[float, float]:
    """From each outer sample's corrected estimate, and its fit's score on all rows.

    All rows are that sample's population, so the second is the truth that the first aims at. The
    plain percentiles of the estimates lie too high by half the optimism, and miss how the truth
    varies. So they are centred, moved by the estimates' bias, and joined with the percentiles of
    the estimates' errors. `is_skewed` says that a few units may hold most of the loss.
    """
    link, inverse, slope = _link(estimate, np.r_[of_samples, truths], bounds)
    linked, tail = link(of_samples), (1 - level) / 2
    bias = np.mean(linked - link(truths))
    # Few units understate their own spread, as in Student's t.
    df = max((n_units - 1) / (3 if is_skewed else 1), 2)
    widening = stdtrit(df, tail) / ndtri(tail) * math.sqrt(n_units / (n_units - 1))
    errors = slope * (truths - of_samples)
    steps = np.r_[
        widening * _percentiles(linked - linked.mean(), tail) - bias,
        widening * _percentiles(errors - errors.mean(), tail) + errors.mean(),
    ]
    limits = np.r_[inverse(link(np.array(estimate)) + steps), estimate]
    return float(limits.min()), float(limits.max())


def _percentiles(values: Array, tail: float) -> Array:
    """Such that one more value would lie beyond each with the chance `tail`."""
    return np.quantile(values, [tail, 1 - tail], method="weibull")


def _exp(steps: Array) -> Array:
    return np.exp(steps.clip(None, 700))


def _link(estimate: float, scores: Floats, bounds: tuple[float, float]) -> tuple[_Map, _Map, float]:
    """The logit or log that the bounds suggest, its inverse, and its slope at the estimate."""
    least, most = bounds
    below, above = estimate - least, most - estimate
    if not 1e-300 < min(below, above) < math.inf:
        return np.asarray, np.asarray, 1.0
    # A score on a bound counts as half as far from it as the nearest other.
    inside = np.r_[scores[(least < scores) & (scores < most)], estimate]
    low = max((least + inside.min()) / 2, math.nextafter(least, most))
    high = min((most + inside.max()) / 2, math.nextafter(most, least))
    slope, width = 1 / below + 1 / above, most - least
    if math.isinf(above):
        return lambda x: np.log(x.clip(low) - least), lambda z: least + _exp(z), slope
    if math.isinf(below):
        return lambda x: -np.log(most - x.clip(None, high)), lambda z: most - _exp(-z), slope
    margin = 1e-12  # The division may round to a bound.
    return (
        lambda x: logit(((x.clip(low, high) - least) / width).clip(margin, 1 - margin)),
        lambda z: least + width * expit(z),
        slope,
    )
