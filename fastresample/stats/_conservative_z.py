"""Nadeau and Bengio's (2003) conservative Z."""

import math

from fastresample._core._defined import defined_means
from fastresample._core._types import Array, Floats
from fastresample.stats._corrected_t import StudentT


def conservative_z(on_all: Floats, on_halves: Array) -> StudentT:
    """From split scores on all rows, and halvings × 2 × splits. NaN scores are left out.

    The halves share no row, so the gap between them shows the variance of an
    estimate from half the data, which is more than that from all of it.
    """
    first, second = defined_means(on_halves).T
    variance = defined_means((first - second) ** 2) / 2
    return StudentT(float(defined_means(on_all)), math.sqrt(variance), math.inf)
