"""Nadeau and Bengio's (2003) conservative Z."""

import math

import numpy as np

from fastresample._types import Array, Floats
from fastresample.stats._corrected_t import StudentT


def conservative_z(on_all: Floats, on_halves: Array) -> StudentT:
    """From split scores on all rows, and halvings × 2 × splits. NaN scores are left out.

    The halves share no row, so the gap between them shows the variance of an
    estimate from half the data, which is more than that from all of it.
    """
    first, second = defined_mean(on_halves).T
    variance = defined_mean((first - second) ** 2) / 2
    return StudentT(float(defined_mean(on_all)), math.sqrt(variance), math.inf)


def defined_mean(values: Array) -> Array:
    """Along the last axis, without NaN; NaN, and no warning, where nothing is left."""
    counts = np.count_nonzero(values == values, axis=-1)
    means: Array = np.nansum(values, axis=-1) / np.where(counts > 0, counts, np.nan)
    return means
