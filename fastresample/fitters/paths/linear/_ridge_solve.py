"""Solve penalised normal equations, and judge whether the answer can be trusted.

An entry of a cross-product matrix A is off by about 2⁻⁵² times the root of its two
columns' magnitudes. The solution's relative error is that times at most
Σ magnitude_j (A⁻¹)_jj, which so measures cancellation and collinearity together.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fastresample._core._jit import kernel
from fastresample._core._simd import (
    LANES,
    aligned_empty,
    keep_loops_plain,
    load,
    multiply_add,
    splat,
    splat_at,
    store,
)
from fastresample._core._types import (
    Array,
    Bools,
    Floats,
    Floats2,
    Floats3,
    OutBools,
    OutFloats2,
    OutFloats3,
)
from fastresample.fitters.paths._gram import (
    MAX_AMPLIFICATION,
    WIDEST_FOR_KERNELS,
    Grams,
    Products,
)

_PENALTIES_TO_REPAY_EIGENVECTORS = 8
_WORST_CONDITION_FOR_EIGENVECTORS = MAX_AMPLIFICATION / 100


class HeldOut(NamedTuple):
    """Leave-one-out predictions, as penalties × rows × targets, and which to trust."""

    values: Floats3
    is_trusted: Array


class Penalised:
    """The inverses of ``matrix + alpha * diag(scale)``, from one decomposition for many alphas.

    Eigenvectors are accurate only relative to the largest eigenvalue, so columns of unlike
    scale hurt them but not a Cholesky factor. That is used where the condition is poor.
    """

    def __init__(self, matrix: Floats2, n_penalties: int, scale: Floats | None = None) -> None:
        self._matrix, self._scale = matrix, np.ones(len(matrix)) if scale is None else scale
        self.eigenvalues, self.basis = np.full(1, np.nan), matrix[:0]
        if n_penalties >= _PENALTIES_TO_REPAY_EIGENVECTORS and matrix.size:
            roots = np.sqrt(self._scale)
            scaled = matrix / np.outer(roots, roots)
            if np.isfinite(scaled).all():
                self.eigenvalues, vectors = np.linalg.eigh(scaled)
                self.basis = np.ascontiguousarray(vectors.T / roots)

    def condition(self, alpha: float) -> float:
        """By how much the eigenvectors magnify rounding; 0 if they are not used for `alpha`."""
        least, most = self.eigenvalues[0] + alpha, self.eigenvalues[-1] + alpha
        is_used = least > 0 and most <= least * _WORST_CONDITION_FOR_EIGENVECTORS
        return float(most / least) if is_used else 0.0

    def root(self, alpha: float) -> Array:
        """As `inverse_root`."""
        if self.condition(alpha):
            return np.asarray(self.basis / np.sqrt(self.eigenvalues + alpha)[:, None])
        matrix = self._matrix.copy()
        matrix.flat[:: len(matrix) + 1] += alpha * self._scale
        return inverse_root(matrix)


def solve_ridge(
    source: Products, grams: Grams, alphas: Sequence[float], cutoff: float
) -> Iterator[tuple[Floats3, Bools]]:
    """By penalty: coefficients as a `Chunk` takes them, and whether each split's can be trusted.

    `cutoff` is the relative singular value below which the estimator drops a direction.
    """
    n_splits, p = len(grams.products), source.n_features
    # A small matrix is inverted in a kernel in less time than a call from Python takes.
    wide = [
        Penalised(grams.products[split, :p, :p], len(alphas), grams.variance[split, :p])
        for split in range(n_splits if p > WIDEST_FOR_KERNELS else 0)
    ]
    room = aligned_empty(0 if wide else 2 * p + 1, source.origin.size)
    for alpha in alphas:
        coefficients = np.zeros((n_splits, source.n_targets, source.origin.size))
        inverse_diagonal = np.empty((n_splits, p))
        if not wide:
            _gauss_jordan(
                grams.products, grams.variance, alpha, room, coefficients, inverse_diagonal
            )
        for split, system in enumerate(wide):
            root, targets = system.root(alpha), grams.products[split, :p, p : source.ones]
            coefficients[split, :, :p] = (root @ targets).T @ root
            inverse_diagonal[split] = np.einsum("ij,ij->j", root, root)
        is_trusted = np.empty(n_splits, bool)
        _judge(grams, inverse_diagonal, source.origin, cutoff**2, coefficients, is_trusted)
        yield coefficients, is_trusted


def inverse_root(matrix: Floats2) -> Array:
    """R with R'R = matrix⁻¹, or NaN if it is not positive definite. Overwrites `matrix`."""
    if matrix.size == 0:
        return matrix
    factor, failure = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failure:
        return np.full(matrix.shape, np.nan)
    root: Array = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return root


@kernel
def _gauss_jordan(
    products: Floats3,
    variance: Floats2,
    alpha: float,
    work: OutFloats2,
    coefficients: OutFloats3,
    inverse_diagonal: OutFloats2,
) -> None:
    """Invert in place with the targets' columns alongside, which become the solutions.

    A positive definite matrix needs no pivoting; any other leaves NaN. After the matrix, `work`
    holds vectors that pick out or blank one column, where a scalar store would stall the next
    load; and last the factors of the pivot's row.
    """
    keep_loops_plain()
    p, width = inverse_diagonal.shape[1], products.shape[1]
    only, factors = p * width, 2 * p * width
    for k in range(p):
        for j in range(width):
            work[p + k, j] = j == k
    for split in range(products.shape[0]):
        for i in range(p):
            # Penalising unscaled coefficients by their variances is ridge on scaled columns.
            penalty = splat(alpha * variance[split, i])
            for j in range(i * width, (i + 1) * width, LANES):
                lanes = load(products, split * width * width + j)
                store(work, j, multiply_add(penalty, load(work, only + j), lanes))
        for k in range(p):
            per_pivot = splat(1 / work[k, k] if work[k, k] > 0 else np.nan)
            for i in range(p):
                work[2 * p, i] = -work[i, k]
            for j in range(0, width, LANES):
                at = k * width + j
                keep = splat(1.0) - load(work, only + at)
                pivot_row = multiply_add(load(work, at), keep, load(work, only + at)) * per_pivot
                for i in range(p):
                    kept = load(work, i * width + j) * keep
                    factor = splat_at(work, factors + i)
                    store(work, i * width + j, multiply_add(factor, pivot_row, kept))
                store(work, at, pivot_row)
        for i in range(p):
            inverse_diagonal[split, i] = work[i, i]
            for target in range(coefficients.shape[1]):
                coefficients[split, target, i] = work[i, p + target]


@kernel
def _judge(
    grams: Grams,
    inverse_diagonal: Floats2,
    origin: Floats,
    limit: float,
    coefficients: OutFloats3,
    is_trusted: OutBools,
) -> None:
    """Apply the guards, and add the intercepts. NaN fails each. `limit` is the squared cutoff."""
    keep_loops_plain()
    products, shift, magnitude, variance = grams
    p, n_targets = inverse_diagonal.shape[1], coefficients.shape[1]
    for split in range(is_trusted.size):
        amplification = trace = inverse_trace = 0.0
        for j in range(p):
            amplification += magnitude[split, j] * inverse_diagonal[split, j]
            trace += products[split, j, j] / variance[split, j]
            inverse_trace += inverse_diagonal[split, j] * variance[split, j]
        # The product of the traces bounds the squared ratio of the singular values.
        is_sound = amplification <= MAX_AMPLIFICATION and trace * inverse_trace * limit <= 0.5
        for target in range(n_targets):
            column = p + target
            intercept = origin[column] + shift[split, column]
            for j in range(p):
                intercept -= shift[split, j] * coefficients[split, target, j]
            coefficients[split, target, p + n_targets] = intercept
            is_sound &= abs(intercept) < np.inf
            is_sound &= (
                magnitude[split, column] <= MAX_AMPLIFICATION * products[split, column, column]
            )
        is_trusted[split] = is_sound
