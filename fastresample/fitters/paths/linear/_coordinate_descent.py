"""The sweeps of scikit-learn's elastic net, on cross-products.

Coordinate descent from zero (Friedman, Hastie and Tibshirani, 2010), which drops columns by the
gap safe rule (Fercoq, Gramfort and Salmon, 2015) and stops at a small duality gap. A sweep does
not magnify rounding, so the answer is the estimator's even where that is far from the optimum.
"""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._interrupts import interruptible
from fastresample._core._jit import borrowing, kernel
from fastresample._core._simd import LANES, keep_loops_plain, load, splat, store
from fastresample._core._types import (
    Bools,
    Floats,
    Ints,
    OutFloats,
    OutFloats2,
    OutFloats3,
    OutInts,
)
from fastresample.fitters._verdicts import TRUSTED, UNCONVERGED
from fastresample.fitters.paths._cholesky import add_multiple, dot
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION, Grams
from fastresample.fitters.paths._grouped import grouped

CANCELS, STOPS_BY_ROUNDING = 1, 2
_LEAST_SPREAD = 1e-8
_LEAST_GAP = 64
"""The latter in roundings; both relative to the sum of squares before anything was subtracted."""
_ROUNDINGS_IN_A_PULL = 4


@grouped
class Settings(NamedTuple):
    positive: bool
    tol: float
    max_iter: int
    rounding: float
    """That of the dtype of X."""
    has_ridge_gap: bool


class _Net(NamedTuple):
    """One training set's problem on the columns that the model sees, and room to solve it in."""

    gram: OutFloats2
    beta: OutFloats
    pulls: OutFloats
    """Each column's product with the residuals."""
    per_curvature: OutFloats
    active: OutInts
    l1: float
    l2: float
    positive: bool


@borrowing
def _lower(net: _Net, j: int, amount: float) -> None:
    keep_loops_plain()
    width = net.beta.size
    add_multiple(amount, net.gram, j * width, net.pulls, 0, width)
    net.beta[j] -= amount


@borrowing
def _sweep(net: _Net, n_active: int, state: Any, tol: float) -> tuple[bool, Any]:
    """Whether it changed little. The columns are drawn by xorshift, unless `state` is zero."""
    keep_loops_plain()
    largest = largest_change = 0.0
    for place in range(n_active):
        j = net.active[place]
        if state:
            state ^= state << 13 & 0xFFFFFFFF
            state ^= state >> 17
            state ^= state << 5 & 0xFFFFFFFF
            j = net.active[(state & 0x7FFFFFFF) % n_active]
        # The terms without `pull` do not wait for the column before.
        pull, fall, per_curvature = net.pulls[j], net.beta[j], net.per_curvature[j]
        own = net.gram[j, j] * fall
        if pull > net.l1 - own:
            fall = (fall - (own - net.l1) * per_curvature) - pull * per_curvature
        elif pull < -net.l1 - own and not net.positive:
            fall = (fall - (own + net.l1) * per_curvature) - pull * per_curvature
        if fall != 0:
            largest_change = max(largest_change, abs(fall))
            _lower(net, j, fall)
        largest = max(largest, abs(net.beta[j]))
    return largest == 0 or largest_change <= tol * largest, state


@borrowing
def _find_gap(net: _Net, p: int, column: int, has_ridge_gap: bool) -> tuple[float, float]:
    """The duality gap, and the strongest pull that the L2 penalty leaves."""
    keep_loops_plain()
    gram, beta, pulls, _, _, l1, l2, positive = net
    width, strongest, pull_squares, size = beta.size, 0.0, 0.0, 0.0
    for j in range(p):
        excess = pulls[j] - l2 * beta[j]
        strongest = max(strongest, excess if positive else abs(excess))
        pull_squares, size = pull_squares + pulls[j] * pulls[j], size + abs(beta[j])
    along = gram[column, column] - dot(beta, 0, gram, column * width, width)
    length = dot(beta, 0, beta, 0, width)
    squares = along - dot(beta, 0, pulls, 0, width) + l2 * length
    if l1 == 0 and has_ridge_gap:
        return squares - 0.5 * l2 * length - along + pull_squares / (2 * l2), 0.0
    shrink = l1 / strongest if strongest > l1 else 1.0
    return 0.5 * (1 + shrink * shrink) * squares + l1 * size - shrink * along, strongest


@borrowing
def _screen(net: _Net, n_active: int, gap: float, strongest: float) -> int:
    """Drop the columns that are provably zero at the optimum, and count the others."""
    keep_loops_plain()
    radius, n_kept = np.sqrt(2 * abs(gap)) / net.l1, 0
    for place in range(n_active):
        j = net.active[place]
        slack = 1 - abs(net.pulls[j] - net.l2 * net.beta[j]) / max(net.l1, strongest)
        if slack * np.sqrt(net.per_curvature[j]) <= radius:
            net.active[place], net.active[n_kept] = net.active[n_kept], j
            n_kept += 1
    for place in range(n_kept, n_active):
        _lower(net, net.active[place], net.beta[net.active[place]])
    return n_kept


@borrowing
def _gap_of_rounding(net: _Net, p: int, squares: float, rounding: float) -> float:
    """What the estimator's gap may stay above, since its pulls are rounded: beside a weak L1
    penalty, that makes the residuals look far from feasible."""
    keep_loops_plain()
    longest = 0.0
    for j in range(p):
        longest = max(longest, net.gram[j, j] * (net.beta[j] != 0))
    noise = _ROUNDINGS_IN_A_PULL * rounding * np.sqrt(longest * squares)
    share = noise / (net.l1 + noise)
    return float(0.5 * (squares * (share * share) if net.l1 else noise * noise / net.l2))


@interruptible
@kernel
def descend(
    halt: Bools,
    grams: Grams,
    origin: Floats,
    p: int,
    l1_penalty: float,
    l2_penalty: float,
    settings: Settings,
    states: Ints,
    coefficients: OutFloats3,
    codes: OutInts,
) -> None:
    """Coefficients as a `Chunk` takes them.

    By split, `states` seed the order of the columns, which is cyclic for zero.
    """
    keep_loops_plain()
    products, shift, magnitude, variance = grams
    positive, tol, max_iter, rounding, has_ridge_gap = settings
    n_targets, width = coefficients.shape[1], coefficients.shape[2]
    ones, gram, active = p + n_targets, np.empty((width, width)), np.empty(width, np.int64)
    beta, pulls = np.empty(width), np.empty(width)
    per_curvature, factors = np.empty(width), np.empty(width)
    for split in range(codes.size):
        mass, code = products[split, ones, ones], TRUSTED
        l1, l2, is_sound = mass * l1_penalty, mass * l2_penalty, mass > 0
        for j in range(width):
            factors[j] = 1 / np.sqrt(variance[split, j])
        for i in range(ones):
            for j in range(0, width, LANES):
                lanes = load(products, (split * width + i) * width + j) * splat(factors[i])
                store(gram, i * width + j, lanes * load(factors, j))
        net = _Net(gram, beta, pulls, per_curvature, active, l1, l2, positive)
        for target in range(n_targets):
            column = p + target
            squares, size = gram[column, column], magnitude[split, column]
            is_sound &= size <= MAX_AMPLIFICATION * squares
            for j in range(p):
                least = _LEAST_SPREAD * magnitude[split, j] * (factors[j] * factors[j])
                cannot_enter = (gram[j, j] + least * _LEAST_SPREAD * 100) * squares < l1 * l1
                is_sound &= (gram[j, j] + l2 >= least and least < np.inf) or cannot_enter
                per_curvature[j], active[j] = 1 / (gram[j, j] + l2), j
            if not is_sound:
                break
            for j in range(0, width, LANES):
                store(beta, j, splat(0.0))
                store(pulls, j, load(gram, column * width + j))
            n_active, state, is_settled, gap = p, states[split], True, 0.0
            for n_sweeps in range(max_iter + 1):
                if is_settled or n_sweeps == max_iter or halt[0]:
                    gap, strongest = _find_gap(net, p, column, has_ridge_gap)
                    if gap <= tol * squares or halt[0]:
                        break
                    if l1 > 0:
                        n_active = _screen(net, n_active, gap, strongest)
                if n_sweeps < max_iter:
                    is_settled, state = _sweep(net, n_active, state, tol)
            if max(gap / 1000, tol * squares) < _LEAST_GAP * rounding * size:
                code = STOPS_BY_ROUNDING
            elif gap > tol * squares:
                code = UNCONVERGED if code == TRUSTED else code
            elif _gap_of_rounding(net, p, squares, rounding) > tol * squares:
                code = STOPS_BY_ROUNDING
            intercept = origin[column] + shift[split, column]
            for j in range(p):
                coefficients[split, target, j] = beta[j] * factors[j]
                intercept -= shift[split, j] * beta[j] * factors[j]
            coefficients[split, target, ones] = intercept
            is_sound &= abs(intercept) < np.inf
        codes[split] = code if is_sound else CANCELS
