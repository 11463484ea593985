"""The nested cross-validation interval of Bates, Hastie and Tibshirani (2024).

Their formulas are for rows of equal weight. Here a mean loss is a ratio of sums over
independent *units* (rows or groups), each with a mass m and a total loss t, and its
variance is that of a ratio. For plain rows the two agree.
"""

import math

import numpy as np

from fastresample._core._defined import defined_means
from fastresample._core._jit import kernel
from fastresample._core._types import Array, Floats, Ints, OutFloats2
from fastresample.stats._corrected_t import StudentT

_COUNT, _MASS, _MEAN, _SQUARES, _CROSS, _MASS_SQUARES = range(6)
"""Of a fold's units: their number, Σm, Σt/Σm, and with r = t − m·mean, Σr², Σmr and Σm²."""


def fold_moments(losses: Floats, weights: Floats, units: Ints, offsets: Ints) -> Array:
    """Folds × moments; zeros for a fold whose mean is undefined.

    The first three arguments have one item per entry, and `offsets` cuts them into folds.
    """
    moments = np.zeros((offsets.size - 1, 6))
    _fold_moments(losses, weights, units, int(units.max(initial=0)) + 1, offsets, moments)
    return moments


def nested_cv(moments: Array, n_units: int) -> StudentT:
    """From repeats × K × K × moments.

    Cell (k, j) describes fold j under the model that was trained without folds k and j.
    """
    n_folds = moments.shape[1]
    is_outer = np.eye(n_folds, dtype=bool)
    outer = moments[:, is_outer].reshape(-1, 6)
    inner = moments[:, ~is_outer].reshape(len(outer), n_folds - 1, 6)
    with np.errstate(invalid="ignore", divide="ignore"):
        squared_gaps = (_pooled_mean(inner) - outer[:, _MEAN]) ** 2
        count = np.where(outer[:, _COUNT] > 1, outer[:, _COUNT], np.nan)
        test_noise = count / (count - 1) * outer[:, _SQUARES] / outer[:, _MASS] ** 2
        squared_error = (n_folds - 1) / n_folds * defined_means(squared_gaps - test_noise)

        all_inner = inner.reshape(-1, 6)
        inner_mean = _pooled_mean(all_inner)
        floor = np.sqrt(_variance_of_unit(all_inner, inner_mean) / n_units)
        error = np.clip(np.sqrt(np.maximum(squared_error, 0)), floor, math.sqrt(n_folds) * floor)
        # From K - 2 folds of training rows to K - 1, and on to all K.
        bias = (1 + (n_folds - 2) / n_folds) * (inner_mean - _pooled_mean(outer))
    return StudentT(float(inner_mean - bias), float(error), math.inf)


def _pooled_mean(moments: Array) -> Array:
    mass = moments[..., _MASS]
    means: Array = (mass * moments[..., _MEAN]).sum(axis=-1) / mass.sum(axis=-1)
    return means


def _variance_of_unit(moments: Array, mean: Array) -> Array:
    """The sample variance of all folds' units about `mean`, for a unit of average mass."""
    count, mass, own_mean, squares, cross, mass_squares = moments.T
    shift = own_mean - mean
    total = (squares + 2 * shift * cross + shift**2 * mass_squares).sum()
    variance: Array = np.maximum(total, 0) / (count.sum() - 1) * (count.sum() / mass.sum()) ** 2
    return variance


@kernel
def _fold_moments(
    losses: Floats, weights: Floats, units: Ints, n_units: int, offsets: Ints, moments: OutFloats2
) -> None:
    totals, masses = np.zeros(n_units), np.zeros(n_units)
    for fold in range(moments.shape[0]):
        total = mass = 0.0
        for entry in range(offsets[fold], offsets[fold + 1]):
            if weights[entry] > 0:
                totals[units[entry]] += weights[entry] * losses[entry]
                masses[units[entry]] += weights[entry]
                total += weights[entry] * losses[entry]
                mass += weights[entry]
        mean = total / mass if mass > 0 else np.nan
        for entry in range(offsets[fold], offsets[fold + 1]):
            unit = units[entry]
            if masses[unit] > 0 and not np.isnan(mean):
                residual = totals[unit] - masses[unit] * mean
                moments[fold, _COUNT] += 1
                moments[fold, _MASS] += masses[unit]
                moments[fold, _MEAN] = mean
                moments[fold, _SQUARES] += residual * residual
                moments[fold, _CROSS] += masses[unit] * residual
                moments[fold, _MASS_SQUARES] += masses[unit] * masses[unit]
            totals[unit] = masses[unit] = 0.0  # So that each unit counts once.
