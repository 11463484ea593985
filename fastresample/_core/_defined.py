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


def defined_stds(scores: Array) -> Array:
    """Sample standard deviations over the last axis, skipping NaN."""
    counts = np.count_nonzero(~np.isnan(scores), axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = defined_means((scores - defined_means(scores)[..., None]) ** 2)
        stds: Array = np.sqrt(squares * counts / (counts - 1))
    return stds
