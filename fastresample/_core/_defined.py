"""Means and spreads that leave undefined scores out, without a warning."""

import numpy as np

from fastresample._core._types import Array


def defined_means(scores: Array) -> Array:
    """Over the last axis, skipping NaN. Summed as scikit-learn does, so that ties are its ties."""
    is_defined = ~np.isnan(scores)
    counts = is_defined.sum(axis=-1)
    with np.errstate(invalid="ignore"):
        means: Array = np.where(is_defined, scores, 0).sum(axis=-1) / counts
    return means


def mean_scores(scores: Array, is_root: Array | bool) -> Array:
    """As `defined_means`, but where `is_root`, the root mean square with their sign."""
    means = defined_means(scores)
    if not np.any(is_root):
        return means
    return np.where(is_root, np.copysign(np.sqrt(defined_means(scores**2)), means), means)


def defined_stds(scores: Array) -> Array:
    """Sample standard deviations over the last axis, skipping NaN."""
    counts = np.count_nonzero(~np.isnan(scores), axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = defined_means((scores - defined_means(scores)[..., None]) ** 2)
        stds: Array = np.sqrt(squares * counts / (counts - 1))
    return stds
