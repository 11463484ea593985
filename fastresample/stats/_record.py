"""What the methods on plain arrays take and give."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._checks import as_floats
from fastresample._core._table import Printed
from fastresample._core._types import Floats


class NoValidMethod(ValueError):
    """The design or the data support no interval or test of this kind."""


@dataclass(frozen=True, repr=False)
class Inference(Printed):
    """An estimate with its confidence limits and, where there is one, its test.

    Attributes
    ----------
    estimate, low, high : float
    method : str
        The one that was used.
    standard_error : float
    statistic, pvalue : float
        Of the two-sided test that the quantity is zero; NaN for a mere interval.
    """

    estimate: float
    low: float
    high: float
    method: str
    standard_error: float
    statistic: float = math.nan
    pvalue: float = math.nan


class Probabilities(NamedTuple):
    """That model a is better by more than the rope, that neither is, and that b is."""

    a_better: float
    equivalent: float
    b_better: float


def as_numbers(name: str, value: Any, minimum: int = 2) -> Floats:
    """A flat array of at least so many finite numbers."""
    numbers = as_floats(name, value)
    if numbers.ndim != 1 or numbers.size < minimum:
        raise ValueError(
            f"{name} has shape {numbers.shape}; give a flat array of {minimum} or more numbers."
        )
    return numbers


def check_number(name: str, value: Any, minimum: float = -math.inf) -> float:
    is_real = isinstance(value, int | float | np.integer | np.floating)
    if isinstance(value, bool) or not is_real or not math.isfinite(value) or value < minimum:
        bound = f" of at least {minimum}" if minimum > -math.inf else ""
        raise ValueError(f"{name}={value!r:.60} is not valid; use a finite number{bound}.")
    return float(value)
