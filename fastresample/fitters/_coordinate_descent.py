"""The elastic net on cross-products.

Coordinate descent (Friedman, Hastie and Tibshirani, 2010) finds which coefficients are not
zero, and their signs. One linear solve then gives their values, and the optimality conditions
of the others prove the result, so there is no tolerance.
"""

from typing import NamedTuple

import numpy as np

from fastresample._jit import helper, kernel
from fastresample._simd import LANES
from fastresample._types import (
    Floats,
    Floats2,
    Floats3,
    OutBools,
    OutFloats,
    OutFloats2,
    OutFloats3,
    OutInts,
)
from fastresample.fitters._cholesky import add_multiple, copy, factorise, solve
from fastresample.fitters._gram import MAX_AMPLIFICATION

_MOST_ROUNDS = 60
_LEAST_PIVOT = 1e-8
"""Relative to the column's magnitude, so that it covers cancellation and collinearity."""
_TIE = 1e-12
"""Relative to the largest that a column's product with the residuals could be."""


class _Net(NamedTuple):
    """One target's problem, by column, and room to solve it in."""

    beta: OutFloats
    pulls: OutFloats
    """Each column's product with the residuals."""
    l1: OutFloats
    l2: OutFloats
    norms: OutFloats
    """The roots of the magnitudes."""
    active: OutInts
    solution: OutFloats
    factor: OutFloats2


@helper
def _find_pulls(gram: Floats2, p: int, column: int, net: _Net) -> None:
    beta, pulls, width = net.beta, net.pulls, gram.shape[1]
    copy(gram, column * width, pulls, 0, width)
    for j in range(p):
        if beta[j] != 0:
            add_multiple(-beta[j], gram, j * width, pulls, 0, width)


@helper
def _sweep(gram: Floats2, p: int, positive: bool, n_sweeps: int, net: _Net) -> None:
    beta, pulls, l1, l2, width = net.beta, net.pulls, net.l1, net.l2, gram.shape[1]
    for _ in range(n_sweeps):
        for j in range(p):
            pull, best = pulls[j] + gram[j, j] * beta[j], 0.0
            if pull > l1[j] or (pull < -l1[j] and not positive):
                best = (pull - np.copysign(l1[j], pull)) / (gram[j, j] + l2[j])
            if best != beta[j]:
                add_multiple(beta[j] - best, gram, j * width, pulls, 0, width)
                beta[j] = best


@helper
def _solve_active(gram: Floats2, p: int, column: int, net: _Net) -> bool:
    """Move towards the optimum for the present signs; True if none changes on the way."""
    beta, _, l1, l2, norms, active, solution, factor = net
    n_active = 0
    for j in range(p):
        active[n_active] = j
        n_active += beta[j] != 0
    size = -(-n_active // LANES) * LANES
    for a in range(size):
        for b in range(a, size):
            factor[a, b] = a == b
        solution[a] = 0.0
    for a in range(n_active):
        j = active[a]
        per_norm = 1 / norms[j]
        for b in range(a, n_active):
            factor[a, b] = gram[j, active[b]] * per_norm / norms[active[b]]
        factor[a, a] += l2[j] * per_norm**2
        solution[a] = (gram[j, column] - np.copysign(l1[j], beta[j])) * per_norm
    if not factorise(factor, size, _LEAST_PIVOT):
        return False
    solve(factor, size, solution)
    fraction, blocked = 1.0, -1
    for a in range(n_active):
        j = active[a]
        solution[a] /= norms[j]
        if solution[a] * beta[j] <= 0 and beta[j] / (beta[j] - solution[a]) <= fraction:
            fraction, blocked = beta[j] / (beta[j] - solution[a]), a
    for a in range(n_active):
        j = active[a]
        beta[j] = 0.0 if a == blocked else (1 - fraction) * beta[j] + fraction * solution[a]
    return blocked < 0


@helper
def _minimise(gram: Floats2, p: int, column: int, positive: bool, net: _Net) -> bool:
    """False also if a zero coefficient is on the point of entering: the optimum may then not
    be unique, and the one found would depend on the start, which has seen the test rows."""
    beta, pulls, l1, norms = net.beta, net.pulls, net.l1, net.norms
    for attempt in range(_MOST_ROUNDS):
        is_solved = _solve_active(gram, p, column, net)
        _find_pulls(gram, p, column, net)
        is_clear = True
        for j in range(p):
            excess = (pulls[j] if positive else abs(pulls[j])) - l1[j]
            if beta[j] == 0:
                is_solved &= excess <= _TIE * norms[j] * norms[column]
                is_clear &= excess < -_TIE * norms[j] * norms[column]
        if is_solved:
            return is_clear
        _sweep(gram, p, positive, 2 + 2 * attempt, net)
    return False


@kernel
def descend(
    products: Floats3,
    shift: Floats2,
    magnitude: Floats2,
    variance: Floats2,
    origin: Floats,
    p: int,
    l1_penalty: float,
    l2_penalty: float,
    positive: bool,
    start: Floats2,
    coefficients: OutFloats3,
    is_trusted: OutBools,
) -> None:
    """Coefficients for `GramSource.predict`, from the arrays of `Grams`."""
    n_targets, width = start.shape
    ones, vectors = p + n_targets, np.zeros((6, width))
    net = _Net(
        vectors[0], vectors[1], vectors[2], vectors[3], vectors[4],
        np.zeros(width, np.int64), vectors[5], np.zeros((width + 1, width)),
    )  # fmt: skip
    beta, _, l1, l2, norms, _, _, _ = net
    for split in range(is_trusted.size):
        gram, mass = products[split], products[split, ones, ones]
        is_sound = mass > 0
        for j in range(ones):
            # On unscaled columns, the scaler's work is done by the penalties.
            l1[j] = mass * l1_penalty * np.sqrt(variance[split, j])
            l2[j] = mass * l2_penalty * variance[split, j]
            norms[j] = np.sqrt(magnitude[split, j])
            is_sound &= l1[j] + norms[j] < np.inf
        for target in range(n_targets):
            column = p + target
            copy(start, target * width, beta, 0, width)
            is_sound &= magnitude[split, column] <= MAX_AMPLIFICATION * gram[column, column]
            is_sound = is_sound and _minimise(gram, p, column, positive, net)
            intercept = origin[column] + shift[split, column]
            for j in range(p):
                coefficients[split, target, j] = beta[j]
                intercept -= shift[split, j] * beta[j]
            coefficients[split, target, ones] = intercept
            is_sound &= abs(intercept) < np.inf
        is_trusted[split] = is_sound
