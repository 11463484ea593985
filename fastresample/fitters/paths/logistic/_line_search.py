"""Moré and Thuente's (1994) line search, with the constants that SciPy gives it."""

from typing import NamedTuple

import numpy as np

from fastresample._core._jit import helper, spliced, uncounted
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import OutFloats, OutFloats2, OutFloats3
from fastresample.fitters.paths._cholesky import add_multiple, copy, dot
from fastresample.fitters.paths.logistic._loss import Problem, find_loss

MEMORY = 10
_FLATTER = 0.9
_MOST_TRIALS = 50


class Walk(NamedTuple):
    """A solver's place, and where it was before its last step."""

    theta: OutFloats
    gradient: OutFloats
    direction: OutFloats
    last_theta: OutFloats
    last_gradient: OutFloats
    history: OutFloats3
    scalars: OutFloats2
    """Both are room for L-BFGS, by remembered move."""


Point = tuple[float, float, float]
"""A step, and the loss and its slope there."""


@uncounted
def mark_place(walk: Walk) -> float:
    """Begin a step, and give the slope in its direction."""
    keep_loops_plain()
    size = walk.theta.size
    copy(walk.theta, 0, walk.last_theta, 0, size)
    copy(walk.gradient, 0, walk.last_gradient, 0, size)
    return dot(walk.gradient, 0, walk.direction, 0, size)


@spliced
def try_step(problem: Problem, walk: Walk, step: float) -> Point:
    size = walk.theta.size
    copy(walk.last_theta, 0, walk.theta, 0, size)
    add_multiple(step, walk.direction, 0, walk.theta, 0, size)
    loss = find_loss(problem, walk.theta, walk.gradient)
    return step, loss, dot(walk.gradient, 0, walk.direction, 0, size)


@helper
def _cubic_minimum(a: Point, b: Point) -> float:
    """NaN if the cubic through both has none."""
    bend = a[2] + b[2] - 3 * (a[1] - b[1]) / (a[0] - b[0])
    root = np.copysign(np.sqrt(bend * bend - a[2] * b[2]), b[0] - a[0])
    return float(b[0] - (b[0] - a[0]) * (b[2] + root - bend) / (b[2] - a[2] + 2 * root))


@helper
def _next_step(best: Point, other: Point, trial: Point, is_bracketed: bool, limit: float) -> float:
    """`limit` is the farthest step beyond the trial, as seen from the best."""
    span, cubic = trial[0] - best[0], _cubic_minimum(best, trial)
    if trial[1] > best[1]:
        quadratic = best[0] + span * best[2] / (2 * ((best[1] - trial[1]) / span + best[2]))
        return cubic if abs(cubic - best[0]) < abs(quadratic - best[0]) else (cubic + quadratic) / 2
    secant = trial[0] + span * trial[2] / np.float64(best[2] - trial[2])  # It may be zero.
    if trial[2] * best[2] < 0:
        return cubic if abs(cubic - trial[0]) > abs(secant - trial[0]) else secant
    if abs(trial[2]) >= abs(best[2]):
        return _cubic_minimum(other, trial) if is_bracketed else limit
    by_cubic = abs((cubic if (cubic - trial[0]) * span > 0 else limit) - trial[0])
    by_secant = abs(secant - trial[0])
    if is_bracketed:
        stride = min(by_cubic, by_secant, 0.66 * abs(other[0] - trial[0]))
    else:
        stride = min(max(by_cubic, by_secant), abs(limit - trial[0]))
    return float(trial[0] + np.copysign(stride, span))


@helper
def _tilted(point: Point, slope: float) -> Point:
    return point[0], point[1] - point[0] * slope, point[2] - slope


@spliced
def search_line(
    problem: Problem,
    walk: Walk,
    start: Point,
    step: float,
    sufficient: float,
    narrowest: float,
    limits: tuple[float, float],
) -> Point:
    """Walk to a step that meets the strong Wolfe conditions. Its loss is NaN if none does."""
    best = other = start
    wanted, is_bracketed, is_tilted = sufficient * start[2], False, True
    low, high, width = 0.0, 5 * step, limits[1] - limits[0]
    last_width = 2 * width
    for _ in range(_MOST_TRIALS if start[2] < 0 else 0):
        if not limits[0] < step < limits[1]:
            break
        trial = try_step(problem, walk, step)
        has_fallen = trial[1] <= start[1] + step * wanted
        if has_fallen and abs(trial[2]) <= -_FLATTER * start[2]:
            return trial
        is_tilted &= not (has_fallen and trial[2] >= 0)
        tilt = wanted if is_tilted and trial[1] <= best[1] and not has_fallen else 0.0
        a, b = _tilted(best, tilt), _tilted(trial, tilt)
        step = _next_step(a, _tilted(other, tilt), b, is_bracketed, high if b[0] > a[0] else low)
        if b[1] > a[1]:
            other, is_bracketed = trial, True
        elif b[2] * a[2] < 0:
            best, other, is_bracketed = trial, best, True
        else:
            best = trial
        if not is_bracketed:
            step = max(step, low)
            low, high = step + 1.1 * (step - best[0]), step + 4 * (step - best[0])
            continue
        low, high = min(best[0], other[0]), max(best[0], other[0])
        step = (low + high) / 2 if high - low >= 0.66 * last_width else step
        width, last_width = high - low, width
        if not low < step < high or width <= narrowest * high:
            break
    return step, np.nan, np.nan
