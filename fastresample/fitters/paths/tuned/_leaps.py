"""Many sweeps of coordinate descent at once.

While no coefficient changes its sign or leaves zero, a sweep is an affine map of the others. Its
squares make 2, 4, 8... sweeps by one product. A real sweep follows each leap, which is undone if
a sign has changed by then or the estimator would have stopped.
"""

from typing import NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import (
    LANES,
    aligned_empty,
    keep_loops_plain,
    lane_sums,
    load,
    multiply_add,
    splat,
    store,
)
from fastresample._core._types import Floats2, OutFloats, OutFloats2, OutInts
from fastresample.fitters.paths._cholesky import add_multiple, copy, multiply_lines
from fastresample.fitters.paths.linear._coordinate_descent import (
    Net,
    Settings,
    find_gap,
    sweep,
)

PAUSE = 8
"""The plain sweeps between leaps."""
N_POWERS, WIDEST = 10, 260
_SHORTEST, _LONGEST = 1, 12
"""Leaps, as powers of two."""
N_MEMBERS, N_BUILT, N_USES, CALM = 0, 1, 2, 3
_SAVED_BETA, _SAVED_PULLS, _MOVING = 0, 1, 2
"""Lines. The last takes turns with the one after it."""


class Leaps(NamedTuple):
    powers: OutFloats2
    """By power, a matrix on the members, a one, and the L1 penalty."""
    signs: OutFloats
    members: OutInts
    """The columns whose sign is not zero."""
    counts: OutInts
    """Of the members; of the powers that are built; of the uses of the highest; and of the sweeps
    with these signs at this penalty."""
    lines: OutFloats2


@borrowing
def _has_signs(net: Net, leaps: Leaps) -> bool:
    keep_loops_plain()
    is_same = True
    for j in range(net.beta.size):
        is_same &= np.sign(net.beta[j]) == leaps.signs[j]
    return is_same


@borrowing
def _build_sweep(net: Net, leaps: Leaps, n_members: int, size: int) -> None:
    keep_loops_plain()
    powers, members = leaps.powers, leaps.members
    for at in range(0, size * size, LANES):
        store(powers, at, splat(0.0))
    for i in range(n_members):
        j, at = members[i], i * size
        rate = net.per_curvature[j]
        for k in range(i + 1, n_members):
            powers[0, at + k] = -rate * net.gram[j, members[k]]
        powers[0, at + n_members] = rate * net.targets[j]
        powers[0, at + n_members + 1] = -rate * leaps.signs[j]
        for k in range(i):
            add_multiple(-rate * net.gram[j, members[k]], powers, k * size, powers, at, size)
    for i in range(n_members, n_members + 2):
        powers[0, i * size + i] = 1.0


@borrowing
def _apply(
    matrix: Floats2, at: int, size: int, lines: OutFloats2, source: int, target: int
) -> None:
    """From one line to another."""
    keep_loops_plain()
    source, target = source * lines.shape[1], target * lines.shape[1]
    for i in range(0, size, LANES):
        a = b = c = d = splat(0.0)
        first = at + i * size
        for j in range(size // LANES):
            lanes, own = load(lines, source + j * LANES), first + j * LANES
            a = multiply_add(load(matrix, own), lanes, a)
            b = multiply_add(load(matrix, own + size), lanes, b)
            c = multiply_add(load(matrix, own + 2 * size), lanes, c)
            d = multiply_add(load(matrix, own + 3 * size), lanes, d)
        store(lines, target + i, lane_sums(a, b, c, d))


@uncounted
def _land(net: Net, leaps: Leaps, power: int, size: int) -> bool:
    """Move the coefficients by 2^power sweeps, unless one would then have another sign."""
    keep_loops_plain()
    powers, signs, members, counts, lines = leaps
    stride, step, width, n_members = (
        lines.shape[1],
        powers.shape[1],
        net.beta.size,
        counts[N_MEMBERS],
    )
    if not counts[N_BUILT]:
        _build_sweep(net, leaps, n_members, size)
        counts[N_BUILT], counts[N_USES] = 1, 0
    # The highest power is applied again and again, until its square would have been cheaper.
    while counts[N_BUILT] <= min(power, N_POWERS - 1):
        at = (counts[N_BUILT] - 1) * step
        if counts[N_USES] + (2 << power >> counts[N_BUILT]) <= size // 2:
            break
        for i in range(at, at + size * size, LANES * size):
            multiply_lines(powers, i, size, powers, at, powers, i + step, size)
        counts[N_BUILT], counts[N_USES] = counts[N_BUILT] + 1, 0
    used, line = min(power, counts[N_BUILT] - 1), _MOVING
    store(lines, line * stride + size - LANES, splat(0.0))
    for i in range(n_members):
        lines[line, i] = net.beta[members[i]]
    lines[line, n_members], lines[line, n_members + 1] = 1.0, net.l1
    for _ in range(1 << (power - used)):
        _apply(powers, used * step, size, lines, line, line ^ 1)
        line, counts[N_USES] = line ^ 1, counts[N_USES] + (used < power)
    for i in range(n_members):
        if not lines[line, i] * signs[members[i]] > 0:
            return False
    copy(net.beta, 0, lines, _SAVED_BETA * stride, width)
    copy(net.pulls, 0, lines, _SAVED_PULLS * stride, width)
    for i in range(n_members):
        net.beta[members[i]] = lines[line, i]
    copy(net.beta, 0, lines, _MOVING * stride, width)
    _apply(net.gram, 0, width, lines, _MOVING, _MOVING ^ 1)
    for j in range(0, width, LANES):
        store(net.pulls, j, load(net.targets, j) - load(lines, (_MOVING ^ 1) * stride + j))
    return True


@uncounted
def leap(
    net: Net, leaps: Leaps, p: int, n_active: int, squares: float, settings: Settings, most: int
) -> int:
    """After a `PAUSE`. Gives the number of sweeps made, which is below `most`."""
    keep_loops_plain()
    powers, signs, members, counts, lines = leaps
    if not _has_signs(net, leaps):
        counts[N_MEMBERS] = counts[N_BUILT] = counts[CALM] = 0
        for j in range(net.beta.size):
            signs[j], members[counts[N_MEMBERS]] = np.sign(net.beta[j]), j
            counts[N_MEMBERS] += signs[j] != 0
        return 0
    counts[CALM] += PAUSE
    n_made, limit, width = 0, _LONGEST, net.beta.size
    size = (counts[N_MEMBERS] + 2 + LANES - 1) // LANES * LANES
    is_repaid = counts[N_BUILT] or 4 * counts[CALM] >= size
    while is_repaid and size * size <= powers.shape[1]:
        # Short leaps follow a change, whose quick effects could stop the estimator for a moment.
        power, reach = 0, min(2 * counts[CALM], most - n_made - 2)
        while power < limit and 2 << power <= reach:
            power += 1
        if power < _SHORTEST:
            break
        is_quiet = _land(net, leaps, power, size)
        if is_quiet:
            is_settled, _ = sweep(net, n_active, 0, settings.tol)
            is_quiet = _has_signs(net, leaps)
            if is_quiet and is_settled:
                gap, _ = find_gap(net, p, squares, settings.has_ridge_gap)
                is_quiet = gap > settings.tol * squares
            if not is_quiet:
                copy(lines, _SAVED_BETA * lines.shape[1], net.beta, 0, width)
                copy(lines, _SAVED_PULLS * lines.shape[1], net.pulls, 0, width)
        n_sweeps = (1 << power) + 1 if is_quiet else 0
        n_made, counts[CALM] = n_made + n_sweeps, counts[CALM] + n_sweeps
        if not is_quiet or limit < _LONGEST:  # The event is near, so halve the way to it.
            limit = power - 1
    return n_made


def new_room(width: int) -> tuple[OutFloats2, OutFloats2]:
    """For `powers` and `lines`."""
    size = min(width + LANES, WIDEST)
    return aligned_empty(N_POWERS, size * size), aligned_empty(4, width + LANES)
