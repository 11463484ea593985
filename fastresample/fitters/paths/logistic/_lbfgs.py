"""The steps of scikit-learn's "lbfgs": L-BFGS-B (Byrd et al., 1995), which has no bounds here."""

import numpy as np

from fastresample._core._jit import uncounted
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import EPSILON, Floats3, OutFloats2
from fastresample.fitters.paths._cholesky import add_multiple, dot
from fastresample.fitters.paths.logistic._line_search import MEMORY, Walk, mark_place, search_line
from fastresample.fitters.paths.logistic._loss import (
    ASTRAY,
    CONVERGED,
    OUT_OF_STEPS,
    Problem,
    find_loss,
    largest,
)

_LEAST_GAIN = 64 * EPSILON
_STEEPEST_END = 1e-3
"""Where a steeper slope yields no gain, SciPy's rounding may still find a way on."""
_MOST_STEPS = 10_000
"""Not far beyond, SciPy's limit on evaluations would end the fit."""


@uncounted
def _find_direction(walk: Walk, history: Floats3, scalars: OutFloats2, n_moves: int) -> None:
    """The two-loop recursion (Nocedal, 1980), on the moves and the gradient's changes."""
    keep_loops_plain()
    direction, size, oldest = walk.direction, walk.theta.size, max(0, n_moves - MEMORY)
    for j in range(size):
        direction[j] = -walk.gradient[j]
    for number in range(n_moves - 1, oldest - 1, -1):
        slot = number % MEMORY
        scalars[slot, 2] = scalars[slot, 0] * dot(history, 2 * slot * size, direction, 0, size)
        add_multiple(-scalars[slot, 2], history, (2 * slot + 1) * size, direction, 0, size)
    stretch = scalars[(n_moves - 1) % MEMORY, 1] if n_moves else 1.0
    for j in range(size):
        direction[j] *= stretch
    for number in range(oldest, n_moves):
        slot = number % MEMORY
        excess = scalars[slot, 0] * dot(history, (2 * slot + 1) * size, direction, 0, size)
        add_multiple(scalars[slot, 2] - excess, history, 2 * slot * size, direction, 0, size)


@uncounted
def follow_lbfgs(problem: Problem, walk: Walk, tol: float, max_iter: int) -> tuple[int, float]:
    """The ending, and the strain: minus the summed log of the squared cosines between each move
    and the gradient's change. It tells how far the steps may have magnified rounding."""
    keep_loops_plain()
    theta, gradient, direction, _, last_gradient, history, scalars = walk
    size = theta.size
    loss, strain = find_loss(problem, theta, gradient), 0.0
    if largest(gradient) <= tol:
        return CONVERGED, strain
    for n_moves in range(min(max_iter, _MOST_STEPS)):
        _find_direction(walk, history, scalars, n_moves)
        start = 0.0, loss, mark_place(walk)
        step = 1.0 if n_moves else 1 / np.sqrt(dot(direction, 0, direction, 0, size))
        step, loss, slope = search_line(problem, walk, start, step, 1e-3, 0.1, (0.0, 1e10))
        if np.isnan(loss):
            break
        slot, bend = n_moves % MEMORY, step * (slope - start[2])
        for j in range(size):
            history[slot, 0, j] = step * direction[j]
            history[slot, 1, j] = gradient[j] - last_gradient[j]
        move, change = 2 * slot * size, (2 * slot + 1) * size
        stretch = bend / dot(history, change, history, change, size)
        scalars[slot, 0], scalars[slot, 1] = 1 / bend, stretch
        strain -= np.log(stretch * bend / dot(history, move, history, move, size))
        if n_moves + 1 == max_iter:  # SciPy looks at this first.
            return OUT_OF_STEPS, strain
        size_of_loss = max(max(start[1], -loss), 1.0)
        if largest(gradient) <= tol:
            return CONVERGED, strain
        if start[1] - loss <= _LEAST_GAIN * size_of_loss:
            is_steep = largest(gradient) > _STEEPEST_END * size_of_loss
            return ASTRAY if is_steep else CONVERGED, strain
    return ASTRAY, strain
