"""The sweeps of scikit-learn's `enet_path`: each penalty starts where the one before stopped."""

from typing import NamedTuple

import numpy as np

from fastresample._core._jit import kernel, uncounted
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Bools, Floats2, Ints, OutFloats2, OutFloats3, OutInts2
from fastresample.fitters.paths._cholesky import copy
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION, Grams
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.linear._coordinate_descent import (
    CANCELS,
    Net,
    Settings,
    ending_of,
    find_gap,
    is_clear_of_rounding,
    screen,
    sweep,
)
from fastresample.fitters.paths.linear._sparse_splits import Compressed
from fastresample.fitters.paths.tuned._leaps import CALM, N_BUILT, PAUSE, Leaps, leap


@grouped
class Paths(NamedTuple):
    """By training set and penalty."""

    l1: Floats2
    l2: Floats2
    """Both per unit of weight."""
    states: Ints
    """By penalty, the seed of the order of the columns, which is cyclic for zero."""
    slopes: OutFloats3
    endings: OutInts2


@uncounted
def _settle(
    halt: Bools, net: Net, leaps: Leaps, p: int, squares: float, settings: Settings, state: int
) -> float:
    """Gives the last gap."""
    keep_loops_plain()
    _, tol, max_iter, _, has_ridge_gap = settings
    for j in range(p):
        net.per_curvature[j], net.active[j] = 1 / (net.squares[j] + net.l2), j
    n_active, is_settled, n_sweeps, n_plain = p, True, 0, 0
    while True:
        if is_settled or n_sweeps == max_iter or halt[0]:
            gap, strongest = find_gap(net, p, squares, has_ridge_gap)
            if gap <= tol * squares or halt[0]:
                return gap
            if net.l1 > 0:
                n_active = screen(net, n_active, gap, strongest)
            if n_sweeps == max_iter:
                return gap
        if n_plain > PAUSE and n_plain % PAUSE == 0 and leaps.powers.size:
            n_sweeps += leap(net, leaps, p, n_active, squares, settings, max_iter - n_sweeps)
        is_settled, state = sweep(net, n_active, state, tol)
        n_sweeps, n_plain = n_sweeps + 1, n_plain + 1


@kernel
def follow_paths(
    halt: Bools,
    grams: Grams,
    p: int,
    settings: Settings,
    paths: Paths,
    none: Compressed,
    powers: OutFloats2,
    lines: OutFloats2,
) -> None:
    """For one target. `none` is empty; so is `powers` if every sweep is to be made."""
    keep_loops_plain()
    (products, _, magnitude, _), (l1s, l2s, states, slopes, endings) = grams, paths
    width = slopes.shape[2]
    work, places = np.empty((7, width)), np.empty((3, width), np.int64)
    diagonal, beta, pulls, per_curvature, signs = work[0], work[1], work[2], work[3], work[4]
    leaps = Leaps(powers, signs, places[1], places[2], lines)
    for number in range(len(slopes)):
        gram = products[number]
        mass, squares, size = gram[p + 1, p + 1], gram[p, p], magnitude[number, p]
        for j in range(width):
            diagonal[j], beta[j], pulls[j], signs[j] = gram[j, j], 0.0, gram[p, j], np.nan
        for at in range(slopes.shape[1]):
            l1, l2 = mass * l1s[number, at], mass * l2s[number, at]
            net = Net(
                gram, none, work[5, :0], diagonal, gram[p], beta, pulls, work[6], per_curvature,
                places[0], l1, l2, settings.positive,
            )  # fmt: skip
            is_sound = mass > 0 and size <= MAX_AMPLIFICATION * squares and l1 + l2 < np.inf
            for j in range(p):
                is_sound &= is_clear_of_rounding(diagonal[j], magnitude[number, j], squares, l1, l2)
            endings[number, at], leaps.counts[CALM] = CANCELS, 0
            if l2:  # It is part of the map.
                leaps.counts[N_BUILT] = 0
            if is_sound:
                gap = _settle(halt, net, leaps, p, squares, settings, states[at])
                endings[number, at] = ending_of(net, p, gap, squares, size, settings)
            copy(beta, 0, slopes, (number * slopes.shape[1] + at) * width, width)
