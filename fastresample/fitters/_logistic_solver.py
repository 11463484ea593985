"""Minimise the logistic loss by L-BFGS steps from a Hessian, which is renewed if they lag.

Columns are standardised, so the length of a step is about its effect on a decision value.
"""

from typing import NamedTuple

import numpy as np

from fastresample._jit import helper
from fastresample._types import Floats, OutFloats, OutFloats2, OutFloats3
from fastresample.fitters._cholesky import add_multiple, copy, dot, solve
from fastresample.fitters._logistic_loss import (
    Sample,
    add_curvature,
    factorise_hessian,
    find_gradient,
)

LAST_STEP = 5e-8
"""A step this short is taken and ends the search; what is left is a fraction of it."""
_MEMORY = 16
_MOST_HESSIANS = 30
_MOST_BACKTRACKS = 20


class Solver(NamedTuple):
    """The state of one search, and its room to work in."""

    theta: OutFloats
    anchor: OutFloats
    """Where the Hessian in `factor` was taken."""
    curvature: OutFloats3
    factor: OutFloats2
    gradient: OutFloats
    trial: OutFloats
    trial_gradient: OutFloats
    step: OutFloats
    moves: OutFloats2
    changes: OutFloats2
    """Of the gradient, over each of `moves`."""
    solved: OutFloats
    """The gradient times the inverse Hessian."""
    solved_changes: OutFloats2
    scalars: OutFloats2


@helper
def new_solver(n_classes: int, width: int) -> Solver:
    size = (n_classes - 1) * width
    vectors, history = np.zeros((7, size)), np.zeros((3, _MEMORY, size))
    return Solver(
        vectors[0], vectors[1], np.zeros((n_classes * (n_classes - 1) // 2, width, width)),
        np.zeros((size + 1, size)), vectors[2], vectors[3], vectors[4], vectors[5],
        history[0], history[1], vectors[6], history[2], np.zeros((2, _MEMORY)),
    )  # fmt: skip


@helper
def hessian_cost(n_summed: int, n_rows: int, size: int) -> float:
    """Of summing `n_summed` rows' curvature and factorising, in steps over `n_rows` rows."""
    return size * (n_summed / 14 + size / 16) / (n_rows + size)


@helper
def renew_curvature(sample: Sample, negligible: float, solver: Solver) -> None:
    solver.curvature.fill(0.0)
    add_curvature(sample, solver.theta, 1.0, negligible, solver.curvature)
    copy(solver.theta, 0, solver.anchor, 0, solver.theta.size)


@helper
def _find_step(solver: Solver, n_moves: int) -> None:
    """The two-loop recursion (Nocedal, 1980). The step is to be subtracted.

    The loss flattens as the fit improves, so the Hessian is scaled down to the latest move's.
    """
    step, moves, changes, scalars = solver.step, solver.moves, solver.changes, solver.scalars
    solved, solved_changes, rest = solver.solved, solver.solved_changes, solver.trial
    size, oldest, stretch = step.size, max(0, n_moves - _MEMORY), 1.0
    copy(solver.gradient, 0, rest, 0, size)
    copy(rest, 0, step, 0, size)
    solve(solver.factor, size, step)
    if n_moves:
        slot = (n_moves - 1) % _MEMORY
        copy(step, 0, solved_changes, slot * size, size)
        add_multiple(-1.0, solved, 0, solved_changes, slot * size, size)
        expected = dot(changes, slot * size, solved_changes, slot * size, size)
        stretch = max(1.0, 1 / (scalars[0, slot] * expected))
    copy(step, 0, solved, 0, size)
    for number in range(n_moves - 1, oldest - 1, -1):
        slot = number % _MEMORY
        scalars[1, slot] = scalars[0, slot] * dot(moves, slot * size, rest, 0, size)
        add_multiple(-scalars[1, slot], changes, slot * size, rest, 0, size)
        add_multiple(-scalars[1, slot], solved_changes, slot * size, step, 0, size)
    add_multiple(stretch - 1, step, 0, step, 0, size)
    for number in range(oldest, n_moves):
        slot = number % _MEMORY
        excess = scalars[0, slot] * dot(changes, slot * size, step, 0, size)
        add_multiple(scalars[1, slot] - excess, moves, slot * size, step, 0, size)


@helper
def _take_step(sample: Sample, penalty: Floats, solver: Solver, length: float, slot: int) -> bool:
    """Move along the step, not far past the lowest point. The loss is convex, so its slope
    tells where that is and no logarithm is needed."""
    theta, gradient, step = solver.theta, solver.gradient, solver.step
    trial, trial_gradient, size = solver.trial, solver.trial_gradient, solver.theta.size
    descent = dot(gradient, 0, step, 0, size)
    fraction = min(1.0, (4 + np.sqrt(dot(theta, 0, theta, 0, size))) / length)
    for _ in range(_MOST_BACKTRACKS):
        copy(theta, 0, trial, 0, size)
        add_multiple(-fraction, step, 0, trial, 0, size)
        find_gradient(sample, penalty, trial, trial_gradient)
        bend = descent - dot(trial_gradient, 0, step, 0, size)
        if not bend > 0:
            return False
        if bend <= 1.7 * descent:
            for j in range(size):
                solver.moves[slot, j] = trial[j] - theta[j]
                solver.changes[slot, j] = trial_gradient[j] - gradient[j]
                theta[j], gradient[j] = trial[j], trial_gradient[j]
            solver.scalars[0, slot] = 1 / (fraction * bend)
            return True
        fraction *= max(0.2, descent / bend)
    return False


@helper
def minimise(
    sample: Sample,
    penalty: Floats,
    n_used: int,
    least_pivot: float,
    negligible: float,
    solver: Solver,
    doubt: float,
) -> bool:
    """Move `solver.theta` to the optimum; False if there is none or it is out of reach.

    `doubt` is the factor by which `solver.factor` may overstate the curvature at the anchor,
    and so understate the way left. It is infinite if there is no factor yet.
    """
    theta, anchor, size = solver.theta, solver.anchor, solver.theta.size
    patience = 2 + hessian_cost(sample.rows.shape[0], sample.rows.shape[0], size)
    find_gradient(sample, penalty, theta, solver.gradient)
    for _ in range(_MOST_HESSIANS):
        if doubt == np.inf:
            renew_curvature(sample, negligible, solver)
            if not factorise_hessian(solver.curvature, penalty, n_used, least_pivot, solver.factor):
                return False
            doubt = 1.0
        for n_moves in range(int(10 + 3 * patience)):
            _find_step(solver, n_moves)
            length = np.sqrt(dot(solver.step, 0, solver.step, 0, size))
            squares = 0.0
            for j in range(size):
                squares += (theta[j] - anchor[j]) ** 2
            # A row's curvature falls at most exponentially in its decision value.
            drift = np.exp(np.sqrt(squares / (size // penalty.size)))
            if length * doubt * drift <= LAST_STEP:
                for j in range(size):
                    theta[j] -= solver.step[j]
                    # What is left of the start must not rank rows that the optimum ties.
                    if abs(theta[j]) * max(1.0, penalty[j % penalty.size]) < LAST_STEP:
                        theta[j] = 0.0
                return True
            if n_moves >= patience and length * drift > 0.01:
                break
            if not _take_step(sample, penalty, solver, length, n_moves % _MEMORY):
                break
        doubt = np.inf
    return False
