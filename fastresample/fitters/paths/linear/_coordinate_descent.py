"""The sweeps of scikit-learn's elastic net, on cross-products.

Coordinate descent from zero (Friedman, Hastie and Tibshirani, 2010), which drops columns by the
gap safe rule (Fercoq, Gramfort and Salmon, 2015) and stops at a small duality gap. A sweep does
not magnify rounding, so the answer is the estimator's even where that is far from the optimum.
"""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._interrupts import interruptible
from fastresample._core._jit import borrowing, kernel, uncounted
from fastresample._core._simd import LANES, keep_loops_plain, load, splat, store
from fastresample._core._types import (
    Bools,
    Floats,
    Floats2,
    Ints,
    OutFloats,
    OutFloats2,
    OutFloats3,
    OutInts,
)
from fastresample.fitters._verdicts import TRUSTED, UNCONVERGED
from fastresample.fitters.paths._cholesky import add_multiple, copy, dot
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION, Grams
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.linear._sparse_splits import Compressed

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


class Net(NamedTuple):
    """One training set's problem on the columns that the model sees, and room to solve it in."""

    gram: Floats2
    sparse: Compressed
    means: Floats
    """If `gram` is empty, the products are `sparse` less the outer product of these."""
    squares: Floats
    """Their diagonal."""
    targets: Floats
    """Each column's product with the target."""
    beta: OutFloats
    pulls: OutFloats
    """Each column's product with the residuals, but for its share of `lag`."""
    lag: OutFloats
    per_curvature: OutFloats
    active: OutInts
    l1: float
    l2: float
    positive: bool


@borrowing
def lower(net: Net, j: int, amount: float) -> None:
    keep_loops_plain()
    width = net.beta.size
    net.beta[j] -= amount
    if net.gram.size:
        add_multiple(amount, net.gram, j * width, net.pulls, 0, width)
    else:
        _lower_sparse(net.sparse, j, amount, net.pulls)
        net.lag[0] += amount * net.means[j]


@uncounted
def _lower_sparse(sparse: Compressed, j: int, amount: float, pulls: OutFloats) -> None:
    keep_loops_plain()
    for entry in range(sparse.offsets[j], sparse.offsets[j + 1]):
        pulls[np.uint64(sparse.columns[entry])] += amount * sparse.data[entry]


@borrowing
def sweep(net: Net, n_active: int, state: Any, tol: float) -> tuple[bool, Any]:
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
        if net.means.size:
            pull -= net.means[j] * net.lag[0]
        own = net.squares[j] * fall
        if pull > net.l1 - own:
            fall = (fall - (own - net.l1) * per_curvature) - pull * per_curvature
        elif pull < -net.l1 - own and not net.positive:
            fall = (fall - (own + net.l1) * per_curvature) - pull * per_curvature
        if fall != 0:
            largest_change = max(largest_change, abs(fall))
            lower(net, j, fall)
        largest = max(largest, abs(net.beta[j]))
    return largest == 0 or largest_change <= tol * largest, state


@borrowing
def find_gap(net: Net, p: int, whole: float, has_ridge_gap: bool) -> tuple[float, float]:
    """The duality gap, and the strongest pull that the L2 penalty leaves."""
    keep_loops_plain()
    _, _, means, _, targets, beta, pulls, lag, _, _, l1, l2, positive = net
    for j in range(means.size):
        pulls[j] -= means[j] * lag[0]
    lag[0] = 0.0
    width, strongest, pull_squares, size = beta.size, 0.0, 0.0, 0.0
    for j in range(p):
        excess = pulls[j] - l2 * beta[j]
        strongest = max(strongest, excess if positive else abs(excess))
        pull_squares, size = pull_squares + pulls[j] * pulls[j], size + abs(beta[j])
    along = whole - dot(beta, 0, targets, 0, width)
    length = dot(beta, 0, beta, 0, width)
    squares = along - dot(beta, 0, pulls, 0, width) + l2 * length
    if l1 == 0 and has_ridge_gap:
        return squares - 0.5 * l2 * length - along + pull_squares / (2 * l2), 0.0
    shrink = l1 / strongest if strongest > l1 else 1.0
    return 0.5 * (1 + shrink * shrink) * squares + l1 * size - shrink * along, strongest


@borrowing
def screen(net: Net, n_active: int, gap: float, strongest: float) -> int:
    """Drop the columns that are provably zero at the optimum, and count the others."""
    keep_loops_plain()
    squared_radius, per_pull, n_kept = 2 * abs(gap) / net.l1 / net.l1, 1 / max(net.l1, strongest), 0
    for place in range(n_active):
        j = net.active[place]
        slack = 1 - abs(net.pulls[j] - net.l2 * net.beta[j]) * per_pull
        if slack * abs(slack) * net.per_curvature[j] <= squared_radius:
            net.active[place], net.active[n_kept] = net.active[n_kept], j
            n_kept += 1
    for place in range(n_kept, n_active):
        lower(net, net.active[place], net.beta[net.active[place]])
    return n_kept


@borrowing
def _gap_of_rounding(net: Net, p: int, squares: float, rounding: float) -> float:
    """What the estimator's gap may stay above, since its pulls are rounded: beside a weak L1
    penalty, that makes the residuals look far from feasible."""
    keep_loops_plain()
    longest = 0.0
    for j in range(p):
        longest = max(longest, net.squares[j] * (net.beta[j] != 0))
    noise = _ROUNDINGS_IN_A_PULL * rounding * np.sqrt(longest * squares)
    share = noise / (net.l1 + noise)
    return float(0.5 * (squares * (share * share) if net.l1 else noise * noise / net.l2))


@borrowing
def is_clear_of_rounding(own: float, size: float, squares: float, l1: float, l2: float) -> bool:
    """Whether a column's sum of squares, `size` before any subtraction, is known or no matter."""
    least = _LEAST_SPREAD * size
    cannot_enter = (own + least * _LEAST_SPREAD * 100) * squares < l1 * l1
    return (own + l2 >= least and least < np.inf) or cannot_enter


@borrowing
def ending_of(net: Net, p: int, gap: float, squares: float, size: float, settings: Settings) -> int:
    """The verdict on a descent that stopped at this gap."""
    tol, rounding = settings.tol, settings.rounding
    if max(gap / 1000, tol * squares) < _LEAST_GAP * rounding * size:
        return STOPS_BY_ROUNDING
    if gap > tol * squares:
        return UNCONVERGED
    is_rounded = _gap_of_rounding(net, p, squares, rounding) > tol * squares
    return STOPS_BY_ROUNDING if is_rounded else TRUSTED


@uncounted
def _settle(
    halt: Bools, net: Net, p: int, squares: float, size: float, settings: Settings, state: int
) -> int:
    """From zero. `squares` is the target's sum of them, and `size` that before any subtraction."""
    keep_loops_plain()
    _, tol, max_iter, _, has_ridge_gap = settings
    net.lag[0] = 0.0
    for j in range(net.beta.size):
        net.beta[j], net.pulls[j] = 0.0, net.targets[j]
        net.per_curvature[j], net.active[j] = 1 / (net.squares[j] + net.l2), j
    n_active, is_settled, gap = p, True, 0.0
    for n_sweeps in range(max_iter + 1):
        if is_settled or n_sweeps == max_iter or halt[0]:
            gap, strongest = find_gap(net, p, squares, has_ridge_gap)
            if gap <= tol * squares or halt[0]:
                break
            if net.l1 > 0:
                n_active = screen(net, n_active, gap, strongest)
        if n_sweeps < max_iter:
            is_settled, state = sweep(net, n_active, state, tol)
    return ending_of(net, p, gap, squares, size, settings)


@kernel
def descend_sparse(
    halt: Bools,
    products: Compressed,
    means: Floats,
    diagonal: Floats,
    targets: Floats2,
    squares: Floats,
    penalties: Floats,
    settings: Settings,
    state: int,
    coefficients: OutFloats2,
    codes: OutInts,
) -> None:
    """One split, by target. `diagonal`, `targets` and `coefficients` are padded."""
    keep_loops_plain()
    width = diagonal.size
    pulls, per_curvature, lag = np.empty(width), np.empty(width), np.empty(1)
    active, (l1, l2) = np.empty(width, np.int64), (penalties[0], penalties[1])
    for target in range(codes.size):
        net = Net(
            targets[:0], products, means, diagonal, targets[target], coefficients[target], pulls,
            lag, per_curvature, active, l1, l2, settings.positive,
        )  # fmt: skip
        own = squares[target]
        codes[target] = _settle(halt, net, means.size, own, own, settings, state)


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
    none: Compressed,
    coefficients: OutFloats3,
    codes: OutInts,
) -> None:
    """Coefficients as a `Chunk` takes them.

    By split, `states` seed the order of the columns, which is cyclic for zero. `none` is empty.
    """
    keep_loops_plain()
    products, shift, magnitude, variance = grams
    n_targets, width = coefficients.shape[1], coefficients.shape[2]
    ones, gram, active = p + n_targets, np.empty((width, width)), np.empty(width, np.int64)
    beta, pulls = np.empty(width), np.empty(width)
    per_curvature, factors = np.empty(width), np.empty(width)
    diagonal, targets, lag = np.empty(width), np.empty(width), np.empty(1)
    for split in range(codes.size):
        mass, code = products[split, ones, ones], TRUSTED
        l1, l2, is_sound = mass * l1_penalty, mass * l2_penalty, mass > 0
        for j in range(width):
            factors[j] = 1 / np.sqrt(variance[split, j])
        for i in range(ones):
            for j in range(0, width, LANES):
                lanes = load(products, (split * width + i) * width + j) * splat(factors[i])
                store(gram, i * width + j, lanes * load(factors, j))
        net = Net(
            gram,
            none,
            factors[:0],
            diagonal,
            targets,
            beta,
            pulls,
            lag,
            per_curvature,
            active,
            l1,
            l2,
            settings.positive,
        )
        for target in range(n_targets):
            column = p + target
            squares, size = gram[column, column], magnitude[split, column]
            is_sound &= size <= MAX_AMPLIFICATION * squares
            for j in range(p):
                before = magnitude[split, j] * (factors[j] * factors[j])
                is_sound &= is_clear_of_rounding(gram[j, j], before, squares, l1, l2)
                diagonal[j] = gram[j, j]
            if not is_sound:
                break
            copy(gram, column * width, targets, 0, width)
            own = _settle(halt, net, p, squares, size, settings, states[split])
            code = own if code == TRUSTED or own == STOPS_BY_ROUNDING else code
            intercept = origin[column] + shift[split, column]
            for j in range(p):
                coefficients[split, target, j] = beta[j] * factors[j]
                intercept -= shift[split, j] * beta[j] * factors[j]
            coefficients[split, target, ones] = intercept
            is_sound &= abs(intercept) < np.inf
        codes[split] = code if is_sound else CANCELS
