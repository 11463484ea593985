"""The cross-validation Wald interval of Bayle, Bayle, Janson and Mackey (2020)."""

import math
from typing import Any

import numpy as np

from fastresample._core._checks import as_vector, as_weights, check_length
from fastresample._core._types import NO_FLOATS, Array, Floats, Ints
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import Inference, NoValidMethod, as_numbers


def wald(
    losses: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    folds: Any = None,
    confidence_level: float = 0.95,
) -> Inference:
    """A normal interval for the mean held-out loss of the models that were fitted.

    It is too narrow for the expected error of the learning method.

    Parameters
    ----------
    losses : array-like
        One per row. To compare two models, their differences on the same rows.
    groups : array-like, optional
        The independent units. After repeated cross-validation, pass each loss's row.
    sample_weight : array-like, optional
    folds : array-like, optional
        Each row's fold, to use the mean variance within folds in place of that of all rows.
    confidence_level : float

    Examples
    --------
    >>> wald([0, 1, 0, 1]).standard_error
    0.25
    """
    values = as_numbers("losses", losses)
    if folds is None:
        units = np.arange(values.size) if groups is None else _codes("groups", groups, values)
        weights = NO_FLOATS
        if sample_weight is not None:
            weights = as_weights("sample_weight", sample_weight, "losses", values.size)
        return mean_by_unit(values, weights, units).inference("wald", confidence_level)
    if groups is not None or sample_weight is not None:
        raise ValueError("folds cannot be combined with groups or sample_weight; leave folds out.")
    codes = _codes("folds", folds, values)
    sizes = np.bincount(codes)
    if sizes.min() < 2:
        raise ValueError("folds has a fold of one row, which has no variance; leave folds out.")
    gaps = values - (np.bincount(codes, values) / sizes)[codes]
    variance = np.mean(np.bincount(codes, gaps**2) / (sizes - 1))
    normal = StudentT(float(values.mean()), math.sqrt(variance / values.size), math.inf)
    return normal.inference("wald", confidence_level)


def mean_by_unit(losses: Floats, weights: Floats, units: Ints) -> StudentT:
    """A weighted mean, with its sandwich standard error over independent units."""
    if weights.size:  # A row without weight is absent, even if its loss is undefined.
        losses, units, weights = losses[weights > 0], units[weights > 0], weights[weights > 0]
    else:
        weights = np.ones(losses.size)
    if not units.size or units.min() == units.max():
        raise NoValidMethod("The Wald interval needs 2 or more rows or groups that have weight.")
    if not np.isfinite(losses).all():
        raise NoValidMethod("The Wald interval needs finite losses, but some are not.")
    weights = weights / weights.max()
    mean = float(np.sum(weights * losses) / weights.sum())
    influences = np.bincount(units, weights * (losses - mean)) / weights.sum()
    return StudentT(mean, math.sqrt(np.sum(influences**2)), math.inf)


def _codes(name: str, value: Any, losses: Floats) -> Array:
    labels = as_vector(name, value)
    check_length(name, labels.size, "losses", losses.size)
    return np.unique(labels, return_inverse=True)[1]
