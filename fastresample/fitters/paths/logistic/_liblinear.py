"""The steps of "liblinear", whose intercept is one more penalised column.

With an L2 penalty it is a trust region Newton method (Lin, Weng and Keerthi, 2008). With an L1
penalty it is newGLMNET (Yuan, Ho and Lin, 2012), which visits the columns in a random order.
"""

from typing import NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, helper, uncounted
from fastresample._core._simd import (
    keep_loops_plain,
    lane_sum,
    load_line,
    multiply_add,
    splat,
    splat_line,
    store,
)
from fastresample._core._truth import weight_of
from fastresample._core._types import Floats, OutFloats, OutInts
from fastresample.fitters.paths._cholesky import add_multiple, copy, dot
from fastresample.fitters.paths.logistic._columns import add_column, column_squares, column_times
from fastresample.fitters.paths.logistic._line_search import Walk, mark_place, try_step
from fastresample.fitters.paths.logistic._loss import (
    ASTRAY,
    CONVERGED,
    OUT_OF_STEPS,
    Problem,
    find_loss,
    loss_of_two,
    set_penalty,
)
from fastresample.fitters.paths.logistic._newton import times_hessian
from fastresample.fitters.paths.logistic._splits import Fit
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS, WEIGHTS
from fastresample.fitters.paths.trees.whole._streams import Twister, next_word, reseed

_HUGE_SLOPE = 1e15
"""The estimator refuses an X with a value above 1e30."""
_MOST_INNER_STEPS, _MOST_HALVINGS, _MOST_IDLE_STEPS = 1000, 20, 10
_TINY, _LONGEST_MOVE = 1e-12, 10.0
_TWISTER_SIZE = 625


@uncounted
def _count_rows(fit: Fit) -> tuple[int, float]:
    """Those that have weight, and the rarer class's share of them, by which it scales `tol`."""
    keep_loops_plain()
    n_rows = n_second = 0
    for row in fit.rows:
        counts = weight_of(fit.data.weights, row) > 0
        n_rows, n_second = n_rows + counts, n_second + counts * fit.data.codes[row]
    return n_rows, min(n_second, n_rows - n_second) / n_rows


@helper
def _step_within(problem: Problem, walk: Walk, radius: float, residual: OutFloats) -> float:
    """Conjugate gradients, up to the region's edge. Gives their strain, as `follow_lbfgs` does."""
    keep_loops_plain()
    step, size, strain = walk.direction, walk.theta.size, 0.0
    heading, product = np.empty(size), np.empty(size)
    for j in range(size):
        step[j], residual[j], heading[j] = 0.0, -walk.gradient[j], -walk.gradient[j]
    squares = dot(residual, 0, residual, 0, size)
    enough = 0.01 * squares
    for _ in range(_MOST_INNER_STEPS):
        if squares <= enough or problem.halt[0]:
            return strain
        times_hessian(problem, heading, product)
        bend, length = dot(heading, 0, product, 0, size), dot(heading, 0, heading, 0, size)
        strain -= np.log(bend * bend / (length * dot(product, 0, product, 0, size)))
        along, room = dot(step, 0, heading, 0, size), radius * radius - dot(step, 0, step, 0, size)
        root = np.sqrt(along * along + length * room)
        to_edge = room / (along + root) if along >= 0 else (root - along) / length
        stride = min(squares / bend, to_edge)
        add_multiple(stride, heading, 0, step, 0, size)
        add_multiple(-stride, product, 0, residual, 0, size)
        if squares / bend > to_edge:
            return float(strain)
        last_squares, squares = squares, dot(residual, 0, residual, 0, size)
        for j in range(size):
            heading[j] = squares / last_squares * heading[j] + residual[j]
    return np.nan


@helper
def follow_trust_region(
    problem: Problem, walk: Walk, tol: float, max_iter: int, fit: Fit
) -> tuple[int, float]:
    """As `follow_lbfgs`."""
    keep_loops_plain()
    theta, gradient, step, size = walk.theta, walk.gradient, walk.direction, walk.theta.size
    set_penalty(problem, fit.strength / problem.per_mass, problem.n_columns)
    loss, residual = find_loss(problem, theta, gradient), np.empty(size)
    norm = np.sqrt(dot(gradient, 0, gradient, 0, size))
    # Its own objective is ours divided by the strength.
    enough, radius, n_steps, strain = tol * _count_rows(fit)[1] * norm, norm / fit.strength, 0, 0.0
    while norm > enough and n_steps < max_iter:
        strain += _step_within(problem, walk, radius, residual)
        slope, length = mark_place(walk), np.sqrt(dot(step, 0, step, 0, size))
        expected = 0.5 * (dot(step, 0, residual, 0, size) - slope)
        gain = loss - try_step(problem, walk, 1.0)[1]
        if not (abs(gain) + strain < np.inf and norm < _HUGE_SLOPE):
            return ASTRAY, strain
        radius = radius if n_steps else min(radius, length)
        best = length * (4.0 if gain + slope >= 0 else max(0.25, 0.5 * slope / (gain + slope)))
        if gain < 1e-4 * expected:
            radius = min(best, 0.5 * radius)
        else:
            least = radius * (0.25 if gain < 0.75 * expected else 1.0)
            radius = max(least, min(best, radius * (0.5 if gain < 0.25 * expected else 4.0)))
        if gain > 1e-4 * expected:
            n_steps, loss = n_steps + 1, loss - gain
            norm = np.sqrt(dot(gradient, 0, gradient, 0, size))
        else:
            try_step(problem, walk, 0.0)
        if max(abs(gain), abs(expected)) <= _TINY * loss:
            break
    return (OUT_OF_STEPS if n_steps == max_iter else CONVERGED), strain


class _Model(NamedTuple):
    """The quadratic model of the loss at `Walk.theta`, in the unit of the L1 penalty."""

    curvatures: OutFloats
    order: OutInts
    """Both by column. The active ones come first."""
    scores: OutFloats
    moves: OutFloats
    pulls: OutFloats
    bends: OutFloats
    bent_moves: OutFloats
    """These are line sets."""


@borrowing
def _draw_below(twister: Twister, bound: int) -> int:
    """Lemire's (2019) method. A bound is far below 2³¹."""
    while True:
        product = next_word(twister) * bound
        if product & 0xFFFFFFFF >= bound or product & 0xFFFFFFFF >= 2**32 % bound:
            return int(product >> 32)


@borrowing
def _violation(slope: float, coefficient: float) -> float:
    """Of the conditions for an optimum. Below zero, by how much a zero is in its place."""
    return abs(slope) - 1 if coefficient == 0 else abs(slope + (1 if coefficient > 0 else -1))


@uncounted
def _expand_at(problem: Problem, model: _Model, stride: float, unit: float) -> float:
    """The loss so far along the moves. Its derivatives there are left in the line sets."""
    keep_loops_plain()
    tiles, total = problem.tiles, splat(0.0)
    for tile in range(len(tiles)):
        at, end = tile * TILE_ROWS, (tile + 1) * tiles.shape[1] * TILE_ROWS
        moves, scores = load_line(model.moves, at), load_line(model.scores, at)
        loss, pulls = loss_of_two(problem, tile, multiply_add(splat_line(stride), moves, scores))
        wrong, total = load_line(problem.shares, 0), total + loss
        weights = splat_line(unit) * load_line(tiles, end + WEIGHTS * TILE_ROWS)
        store(model.pulls, at, splat_line(unit) * pulls)
        store(model.bends, at, weights * wrong * (splat_line(1.0) - wrong))
    return lane_sum(total) * unit


@uncounted
def _find_active(
    problem: Problem, walk: Walk, model: _Model, slack: float
) -> tuple[int, float, float]:
    """Their number, and the sum and the largest of their violations."""
    keep_loops_plain()
    order, n_active, place, total, worst = model.order, problem.n_columns, 0, 0.0, 0.0
    while place < n_active:
        j = order[place]
        walk.gradient[j] = column_times(problem.tiles, j, model.pulls)
        violation = _violation(walk.gradient[j], walk.theta[j])
        if violation < -slack:
            n_active -= 1
            order[place], order[n_active] = order[n_active], j
        else:
            model.curvatures[j] = _TINY + column_squares(problem.tiles, j, 0.0, model.bends)
            total, worst, place = total + max(violation, 0.0), max(worst, violation), place + 1
    return n_active, total, worst


@uncounted
def _descend(
    problem: Problem,
    walk: Walk,
    model: _Model,
    twister: Twister,
    n_active: int,
    n_rows: int,
    enough: float,
) -> tuple[int, bool]:
    """Lower the model from `walk.direction`, its goal. Gives the sweeps, and whether any moved."""
    keep_loops_plain()
    goal, order, tiles = walk.direction, model.order, problem.tiles
    n_left, slack, has_moved = n_active, np.inf, False
    model.bent_moves.fill(0.0)
    for n_sweeps in range(1, _MOST_INNER_STEPS + 1):
        for place in range(n_left):
            other = place + _draw_below(twister, n_left - place)
            order[place], order[other] = order[other], order[place]
        place, total, worst = 0, 0.0, 0.0
        while place < n_left:
            j = order[place]
            slope = walk.gradient[j] + (goal[j] - walk.theta[j]) * _TINY
            slope += column_times(tiles, j, model.bent_moves)
            violation, bend = _violation(slope, goal[j]), model.curvatures[j]
            if violation < -slack:
                n_left -= 1
                order[place], order[n_left] = order[n_left], j
                continue
            place += 1
            move = min(max(-goal[j], -(slope + 1) / bend), -(slope - 1) / bend)
            if abs(move) >= _TINY:
                move = min(max(move, -_LONGEST_MOVE), _LONGEST_MOVE)
                total, worst, has_moved = total + max(violation, 0.0), max(worst, violation), True
                goal[j] += move
                add_column(tiles, j, move, 0.0, model.bends, model.bent_moves)
        slack = worst / n_rows
        if total <= enough or problem.halt[0]:
            if n_left == n_active:
                return n_sweeps, has_moved
            n_left, slack = n_active, np.inf
    return _MOST_INNER_STEPS, has_moved


@uncounted
def _size(coefficients: Floats) -> float:
    keep_loops_plain()
    total = 0.0
    for value in coefficients:
        total += abs(value)
    return total


@helper
def follow_glmnet(
    problem: Problem, walk: Walk, tol: float, max_iter: int, fit: Fit
) -> tuple[int, float]:
    """As `follow_lbfgs`. A sweep does not magnify rounding."""
    keep_loops_plain()
    theta, goal, size = walk.theta, walk.direction, walk.theta.size
    n_cells, unit = len(problem.tiles) * TILE_ROWS, problem.per_mass / fit.strength
    room = np.zeros(6 * n_cells + TILE_ROWS)
    room = room[-(room.ctypes.data // 8) % 8 :]  # So that no load crosses a cache line.
    ones, scores, moves = room[:n_cells], room[n_cells : 2 * n_cells], room[2 * n_cells :]
    model = _Model(
        np.empty(size), np.empty(size, np.int64), scores, moves[:n_cells],
        room[3 * n_cells :], room[4 * n_cells :], room[5 * n_cells :],
    )  # fmt: skip
    twister = np.empty(_TWISTER_SIZE, np.uint32)
    reseed(twister, fit.details.seeds[fit.split])
    ones.fill(1.0)
    for j in range(size):
        model.order[j], goal[j], walk.gradient[j] = j, 0.0, 0.0
    (n_rows, share), loss = _count_rows(fit), _expand_at(problem, model, 0.0, unit)
    slack, first, inner_tol, n_idle, has_stalled = np.inf, 0.0, 1.0, 0, False
    for n_steps in range(max_iter):
        n_active, total, worst = _find_active(problem, walk, model, slack)
        first, slack = first if n_steps else total, worst / n_rows
        if problem.halt[0] or not total * fit.strength < _HUGE_SLOPE:
            return ASTRAY, 0.0
        if total <= tol * share * first or n_idle >= _MOST_IDLE_STEPS:
            return CONVERGED, 0.0
        enough = inner_tol * first
        n_sweeps, has_moved = _descend(problem, walk, model, twister, n_active, n_rows, enough)
        n_idle, inner_tol = 0 if has_moved else n_idle + 1, inner_tol / (4 if n_sweeps == 1 else 1)
        model.moves.fill(0.0)
        old_size, stride = _size(theta), 1.0
        expected = _size(goal) - old_size
        for j in range(size):
            if goal[j] != theta[j]:
                expected += walk.gradient[j] * (goal[j] - theta[j])
                add_column(problem.tiles, j, goal[j] - theta[j], 0.0, ones, model.moves)
        for _ in range(_MOST_HALVINGS):
            new_loss = _expand_at(problem, model, stride, unit)
            if (new_loss - loss) + (_size(goal) - old_size) <= 0.01 * stride * expected:
                break
            stride, has_stalled = stride / 2, has_stalled or -expected < _TINY * loss
            for j in range(size):
                goal[j] = (goal[j] + theta[j]) / 2
        else:
            return ASTRAY, 0.0
        loss = new_loss
        copy(goal, 0, theta, 0, size)
        add_multiple(stride, model.moves, 0, scores, 0, n_cells)
    return (ASTRAY if has_stalled else OUT_OF_STEPS), 0.0
