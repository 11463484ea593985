"""The systems of kernel ridge regression: (S K S + alpha I) x = S y, where S² holds the weights.

The inverse for all rows gives that for a training set by a Schur complement (An, Liu and
Venkatesh, 2007, Pattern Recognition 40). Where a split scales its columns otherwise, that inverse
is still close, and preconditions conjugate gradients.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fastresample._core._jit import kernel
from fastresample._core._simd import LINE, keep_loops_plain, load_line, splat_line, store
from fastresample._core._types import Array, Floats, Floats2, Ints, OutFloats
from fastresample.fitters.paths.kernel._lanes import in_lines, power_of_two, where_less
from fastresample.fitters.paths.kernel._points import LEAST_EXPONENT

_MOST_STEPS = 20


class Form(NamedTuple):
    """(gamma x·y + coef0) ** degree; without a degree, the RBF kernel."""

    gamma: float
    coef0: float
    degree: int | None

    def between(self, left: Floats2, right: Floats2) -> Floats2:
        size = len(left) * len(right)
        flat = np.empty(in_lines(size))
        flat[size:], values = 0.0, flat[:size].reshape(len(left), len(right))
        if self.degree is None:  # Two more columns bring the squared norms into the product.
            own, other = (np.einsum("ij,ij->i", rows, rows) for rows in (left, right))
            left = np.column_stack([-2 * left, own, np.ones(len(left))])
            right = np.column_stack([right, np.ones(len(right)), other])
        np.matmul(left, right.T, out=values)
        _apply(self.gamma, self.coef0, -1 if self.degree is None else self.degree, flat)
        return values

    def rounding_of(self, rows: Floats2) -> float:
        """The usual error of its values, in units of the machine's precision."""
        norms = self.gamma * np.einsum("ij,ij->i", rows, rows)
        if self.degree is None:
            return float(1 + norms.mean())
        return float(np.mean((norms + self.coef0) ** self.degree))


@kernel
def _apply(gamma: float, coef0: float, degree: int, values: OutFloats) -> None:
    """To inner products; for a negative degree, to squared distances."""
    keep_loops_plain()
    rate, zero = -gamma / np.log(2.0), splat_line(0.0)
    farthest = splat_line(LEAST_EXPONENT / rate if rate < -1e-300 else 1e300)
    for at in range(0, values.size, LINE):
        x = load_line(values, at)
        if degree < 0:
            x = where_less(x, farthest, where_less(x, zero, zero, x), farthest)
            x = power_of_two(x, splat_line(rate))
        else:
            base, x = splat_line(gamma) * x + splat_line(coef0), splat_line(1.0)
            for _ in range(degree):
                x = x * base
        store(values, at, x)


def factorised(matrix: Floats2, roots: Floats, alpha: float, may_overwrite: bool) -> Array | None:
    """Cholesky's factor of the system, in the lower half, in Fortran's order."""
    system = matrix if may_overwrite else matrix.copy()
    if (roots != 1).any():
        system *= roots
        system *= roots[:, None]
    system.ravel()[:: len(system) + 1] += alpha
    factor, failure = lapack.dpotrf(system.T, lower=True, clean=False, overwrite_a=True)
    return None if failure else np.asarray(factor)


def solved(factor: Array, right: Floats2) -> Floats2:
    return np.asarray(lapack.dpotrs(factor, right, lower=True)[0])


class Inverse(NamedTuple):
    """That of all rows."""

    matrix: Floats2
    solution: Floats2

    @classmethod
    def of(cls, matrix: Floats2, roots: Floats, alpha: float, y: Floats2) -> "Inverse | None":
        if (factor := factorised(matrix, roots, alpha, False)) is None:
            return None
        solution = solved(factor, roots[:, None] * y)
        inverse = np.tril(lapack.dpotri(factor, lower=True, overwrite_c=True)[0])
        inverse += np.tril(inverse, -1).T
        return cls(np.ascontiguousarray(inverse), solution)

    def without(self, test: Ints) -> "Downdate | None":
        rows = self.matrix[test]
        factor, failure = lapack.dpotrf(rows[:, test], lower=True, clean=False)
        return None if failure else Downdate(self, test, rows, factor)


class Downdate(NamedTuple):
    inverse: Inverse
    test: Ints
    rows: Floats2
    factor: Array

    def residuals(self, alpha: float) -> Floats2:
        """Of all rows, times their roots, if the split has the kernel of all rows."""
        held_out = solved(self.factor, self.inverse.solution[self.test])
        residuals = alpha * (self.inverse.solution - self.rows.T @ held_out)
        residuals[self.test] = held_out
        return residuals

    def iterate(
        self, matrix: Floats2, roots: Floats, alpha: float, y: Floats, least: float
    ) -> Floats | None:
        """The predictions for all rows under another kernel; None if they do not come quickly.

        The error of one is at most its kernel's root times that of the residual's `energy`.
        """
        roots = roots.copy()
        roots[self.test] = 0.0
        residual, predictions, direction, energy = roots * y, *np.zeros((2, y.size)), 1.0
        limit = least**2 / matrix.diagonal().max()
        for _ in range(_MOST_STEPS):
            guess = self.inverse.matrix @ residual
            guess -= solved(self.factor, guess[self.test]) @ self.rows
            guess[self.test] = 0.0
            before, energy = energy, float(residual @ guess)
            if 0 <= energy <= limit:
                return np.asarray(predictions)
            direction = guess + energy / before * direction
            moved = matrix @ (roots * direction)
            image = roots * moved + alpha * direction
            step = energy / (direction @ image)
            predictions += step * moved
            residual -= step * image
        return None
