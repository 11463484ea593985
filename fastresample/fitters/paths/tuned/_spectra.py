"""Ridge regression for many penalties from one eigendecomposition, of columns or of rows."""

from typing import NamedTuple

import numpy as np

from fastresample._core._types import Array, Floats, Floats2, Floats3
from fastresample.fitters.paths._gram import Grams


class Spectra(NamedTuple):
    """By training set."""

    values: Floats2
    vectors: Floats3
    slopes: Array
    """By target, penalty and column."""
    conditions: Floats2
    """By penalty: how far rounding may be magnified. NaN if the sums are not finite."""

    @classmethod
    def of(cls, grams: Grams, p: int, ones: int, alphas: Floats) -> "Spectra":
        products = grams.products
        is_finite = np.isfinite(products).all(axis=(1, 2))[:, None]
        values, vectors = np.linalg.eigh(np.where(is_finite[..., None], products[:, :p, :p], 0))
        shrinkage = 1 / (np.maximum(values, 0)[:, None] + alphas[:, None])
        pulls = products[:, p:ones, :p] @ vectors
        slopes = np.zeros((len(values), ones - p, alphas.size, products.shape[1]))
        slopes[..., :p] = (pulls[:, :, None] * shrinkage[:, None]) @ vectors.mT[:, None]
        sizes = np.maximum(values[:, -1], grams.magnitude[:, :p].max(axis=1))[:, None]
        return cls(values, vectors, slopes, np.where(is_finite, sizes * shrinkage[:, :, 0], np.nan))


class Dual(NamedTuple):
    """One training set with more columns than rows. The first two are by target and penalty."""

    errors: Floats2
    values: Floats3
    """Of the rows asked for."""
    conditions: Floats
    growths: Floats
    eigenvalues: Floats
    spreads: Floats

    @classmethod
    def of(
        cls, rows: Floats2, asked: Floats2, p: int, weights: Floats, alphas: Floats, intercept: bool
    ) -> "Dual":
        """`rows` holds X and then Y, and is overwritten."""
        shares, roots = weights / weights.sum(), np.sqrt(weights)
        means, unit = shares @ rows * intercept, np.sqrt(shares) * intercept
        spreads = weights @ (rows[:, p:] - shares @ rows[:, p:]) ** 2
        rows -= means
        X, Y = rows[:, :p], rows[:, p:] * roots[:, None]
        inner = X @ X.T * np.outer(roots, roots)
        # Centring leaves a zero eigenvalue, in a direction in which the targets have no part.
        filler = inner.trace() / len(inner)
        inner += filler * np.outer(unit, unit)
        is_finite = np.isfinite(inner).all()
        values, vectors = np.linalg.eigh(inner if is_finite else np.eye(len(inner)))
        shrinkage = 1 / (np.maximum(values, 0) + alphas[:, None])
        duals = ((Y.T @ vectors)[:, None] * shrinkage) @ vectors.T
        whole = shrinkage @ (vectors**2).T
        diagonals = whole - unit**2 / (alphas[:, None] + filler)
        across = (asked[:, :p] - means[:p]) @ X.T * roots
        size = values[-1] + weights.sum() * (means[:p] @ means[:p]) if is_finite else np.nan
        return cls(
            ((duals / diagonals) ** 2).sum(axis=2), duals @ across.T + means[p:, None, None],
            size * shrinkage[:, 0], ((whole / diagonals) ** 2).max(axis=1), values, spreads,
        )  # fmt: skip
