"""The steps of "newton-cd" and "newton-cd-gram": proximal Newton (Lee, Sun and Saunders, 2014).

Each step lowers a quadratic model by cyclic coordinate descent, with the intercepts solved for.
Like the elastic net, that drops columns by the gap safe rule and stops at a small duality gap.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, helper, uncounted
from fastresample._core._simd import keep_loops_plain, store
from fastresample._core._task import Task
from fastresample._core._types import EPSILON, Floats, OutFloats, OutFloats2, OutInts
from fastresample.fitters.paths._cholesky import add_multiple, copy, dot
from fastresample.fitters.paths.logistic._columns import add_column, column_squares, column_times
from fastresample.fitters.paths.logistic._line_search import Walk, mark_place, try_step
from fastresample.fitters.paths.logistic._loss import (
    ASTRAY,
    CONVERGED,
    OUT_OF_STEPS,
    Problem,
    find_loss,
    row_step,
    tile_scores,
)
from fastresample.fitters.paths.logistic._newton import (
    MOST_HALVINGS,
    SUFFICIENT,
    centre_column,
    find_hessian,
)
from fastresample.fitters.paths.logistic._splits import Fit
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS, WEIGHTS

DESCENTS = "newton-cd", "newton-cd-gram"
_MOST_HESSIAN_ROWS = 400
"""Beyond it, and with more columns than rows, a sweep passes over the columns themselves."""
BY_SHAPE = 1
"""The variant that is "auto"."""
_MOST_SWEEPS, _FEW_SWEEPS = 1000, 4
_LEAST_SPREAD = 1e-10
"""Of a column's squares before centring. Below it, rounding decides the column's coefficient."""


def descent_obstacle(
    params: Mapping[str, Any], task: Task, width: int, is_single: bool
) -> str | None:
    n_outputs = task.truth.classes.size if task.truth.classes.size > 2 else 1
    has_hessian = params["solver"] == "newton-cd-gram" or (
        params["solver"] == "auto" and width <= task.n_rows
    )
    if is_single:
        return "in float32, rounding decides where its solver stops; pass float64"
    if n_outputs > 1 and not has_hessian:
        return "with over two classes, the fast path needs solver='newton-cd-gram'"
    if has_hessian and (size := n_outputs * (width + 1)) > _MOST_HESSIAN_ROWS:
        return (
            f"with this solver the fast path takes {_MOST_HESSIAN_ROWS} coefficients, not {size:,}"
        )
    return None


class _Model(NamedTuple):
    """A least squares problem that includes the L2 penalty, and where its solver stands."""

    hessian: OutFloats2
    """Empty if the columns are used."""
    goal: OutFloats
    slopes: OutFloats
    """At `goal`. If the columns are used, only after `_find_gap`."""
    first_slopes: OutFloats
    curvatures: OutFloats
    means: OutFloats
    active: OutInts
    bends: OutFloats
    bent_moves: OutFloats
    """Both are line sets."""
    squares: OutFloats
    """Of the residuals and of the working target; and the intercepts' part of the decrement."""


@uncounted
def _weigh_rows(problem: Problem, theta: Floats, model: _Model, has_intercept: bool) -> bool:
    """For one output. False if a row has no curvature that can be trusted."""
    keep_loops_plain()
    mass = sum_of_steps = sum_of_targets = steps = targets = 0.0
    for tile in range(len(problem.tiles)):
        store(model.bent_moves, 0, tile_scores(problem, tile, theta, 0))
        for i in range(TILE_ROWS):
            weight, (bend, step) = problem.tiles[tile, WEIGHTS, i], row_step(problem, tile, i)
            bend, step = bend * weight * problem.per_mass, step if weight else 0.0
            model.bends[tile * TILE_ROWS + i], target = bend, model.bent_moves[i] - step
            mass, steps, targets = mass + bend, steps + bend * step**2, targets + bend * target**2
            sum_of_steps, sum_of_targets = (
                sum_of_steps + bend * step,
                sum_of_targets + bend * target,
            )
    model.squares[0] = steps - has_intercept * sum_of_steps**2 / mass
    model.squares[1] = targets - has_intercept * sum_of_targets**2 / mass
    for j in range(theta.size):
        model.squares[0] += problem.penalty[j] * theta[j] ** 2
    model.bent_moves.fill(0.0)
    return steps < np.inf


@uncounted
def _centre_columns(problem: Problem, model: _Model, p: int) -> bool:
    keep_loops_plain()
    tiles, has_intercept, is_sound = problem.tiles, problem.n_columns > p, True
    mass = column_times(tiles, p, model.bends) if has_intercept else np.inf
    level = model.slopes[p] if has_intercept else 0.0
    model.curvatures[-1], model.squares[2] = mass, level * level / mass
    for j in range(p):
        mean = model.means[j] = column_times(tiles, j, model.bends) / mass
        model.curvatures[j] = column_squares(tiles, j, mean, model.bends) + problem.penalty[j]
        model.slopes[j] -= mean * level
        is_sound &= model.curvatures[j] < np.inf
    return is_sound


@uncounted
def _centre_hessian(problem: Problem, model: _Model, p: int) -> bool:
    """Eliminate the intercepts. Of many classes the last one's stays as it is."""
    keep_loops_plain()
    hessian, slopes, size = model.hessian, model.slopes, model.slopes.size
    width, is_sound = problem.tiles.shape[1] - 2, True
    for i in range(size):
        model.curvatures[i] = hessian[i, i]
        for j in range(i):
            hessian[i, j] = hessian[j, i]
    model.squares[2] = 0.0
    for at in range(p, max(width, size - width) if problem.n_columns > p else 0, width):
        model.squares[2] += slopes[at] ** 2 / hessian[at, at]
        for i in range(size):
            if i % width < p or (i % width == p and i > at):
                share = hessian[i, at] / hessian[at, at]
                add_multiple(-share, hessian, at * size, hessian, i * size, size)
                slopes[i] -= share * slopes[at]
    for i in range(size):
        # A column that is constant can only be trusted to stay at zero.
        if i % width < p and not hessian[i, i] > _LEAST_SPREAD * model.curvatures[i]:
            is_sound &= model.goal[i] == 0 and slopes[i] ** 2 <= _LEAST_SPREAD**2
            hessian[i, i] = 0.0
        model.curvatures[i] = hessian[i, i]
    return is_sound


@borrowing
def _slope(problem: Problem, walk: Walk, model: _Model, j: int) -> float:
    if not model.hessian.size:
        moved = problem.penalty[j] * (model.goal[j] - walk.theta[j])
        own = column_times(problem.tiles, j, model.bent_moves)
        model.slopes[j] = model.first_slopes[j] + moved + own
    return float(model.slopes[j])


@borrowing
def _move(problem: Problem, model: _Model, j: int, move: float) -> None:
    """The column's slope must be up to date."""
    size = model.goal.size
    model.goal[j] += move
    model.squares[0] += move * (2 * model.slopes[j] + move * model.curvatures[j])
    if model.hessian.size:
        add_multiple(move, model.hessian, j * size, model.slopes, 0, size)
    else:
        add_column(problem.tiles, j, move, model.means[j], model.bends, model.bent_moves)


@uncounted
def _find_gap(
    problem: Problem, walk: Walk, model: _Model, n_penalised: int, l1: float
) -> tuple[float, float]:
    """The duality gap, and the steepest slope."""
    keep_loops_plain()
    steepest = size = along = squares = 0.0
    for j in model.active[:n_penalised]:
        slope = _slope(problem, walk, model, j)
        steepest, squares = max(steepest, abs(slope)), squares + slope * slope
        size, along = size + abs(model.goal[j]), along + slope * model.goal[j]
    if l1 == 0:
        return squares / (2 * problem.penalty[0]), steepest
    shrink = l1 / max(l1, steepest)
    return 0.5 * (1 - shrink) ** 2 * model.squares[0] + l1 * size + shrink * along, steepest


@uncounted
def _descend(
    problem: Problem, walk: Walk, model: _Model, n_penalised: int, l1: float, tol: float
) -> int:
    """Gives the number of sweeps."""
    keep_loops_plain()
    goal, active, n_active, is_settled = model.goal, model.active, n_penalised, True
    for n_sweeps in range(_MOST_SWEEPS + 1):
        if is_settled or n_sweeps == _MOST_SWEEPS:
            gap, steepest = _find_gap(problem, walk, model, n_penalised, l1)
            enough = max(tol * model.squares[1], EPSILON * model.squares[0])
            if (n_sweeps and gap <= enough) or n_sweeps == _MOST_SWEEPS or problem.halt[0]:
                break
            radius, n_kept = np.sqrt(2 * (abs(gap) + 4 * EPSILON * model.squares[1])) / l1, 0
            for place in range(n_active):
                j = active[place]
                slack = 1 - abs(model.slopes[j]) / max(l1, steepest)
                if model.curvatures[j] > 0 and not slack > radius * np.sqrt(model.curvatures[j]):
                    active[place], active[n_kept], n_kept = active[n_kept], j, n_kept + 1
            n_dropped, n_active = n_active - n_kept, n_kept
        else:
            n_dropped = 0
        largest = largest_move = 0.0
        for place in range(-n_dropped, n_active):
            j = active[place if place >= 0 else n_active - place - 1]
            if place < 0 and goal[j] == 0:
                continue
            slope, bend, move = _slope(problem, walk, model, j), model.curvatures[j], -goal[j]
            if place >= 0:
                move = min(max(move, -(slope + l1) / bend), -(slope - l1) / bend)
                largest, largest_move = (
                    max(largest, abs(goal[j] + move)),
                    max(largest_move, abs(move)),
                )
            if move != 0:
                _move(problem, model, j, move)
        is_settled = (
            largest == 0 or largest_move <= tol * largest or n_active <= 1 or problem.halt[0]
        )
    return n_sweeps


@uncounted
def _find_direction(problem: Problem, walk: Walk, model: _Model, p: int) -> float:
    """To the goal, with the intercepts that suit it. Gives the Newton decrement."""
    keep_loops_plain()
    direction, size, width = walk.direction, walk.theta.size, problem.tiles.shape[1] - 2
    decrement = model.squares[2]
    for j in range(size):
        direction[j] = model.goal[j] - walk.theta[j]
        decrement += direction[j] * (model.slopes[j] - model.first_slopes[j])
    last = max(0, size - 2 * width) + p if problem.n_columns > p else -1
    for at in range(last, -1, -width):
        if model.hessian.size:
            pull = model.first_slopes[at] + dot(model.hessian, at * size, direction, 0, size)
            direction[at] = -pull / model.hessian[at, at]
        else:
            shift = dot(model.means, 0, direction, 0, size)
            direction[at] = -model.first_slopes[at] / model.curvatures[-1] - shift
    return float(decrement)


@uncounted
def _l1_terms(walk: Walk, width: int, p: int, l1: float) -> tuple[float, float]:
    """The L1 penalty, and the largest entry of the shortest subgradient."""
    keep_loops_plain()
    total = steepest = 0.0
    for j in range(walk.theta.size):
        own, value, slope = l1 * (j % width < p), walk.theta[j], walk.gradient[j]
        slope = abs(slope) - own if value == 0 else abs(slope + (own if value > 0 else -own))
        total, steepest = total + own * abs(value), max(steepest, slope)
    return total, steepest


@helper
def follow_newton_descent(
    problem: Problem, walk: Walk, tol: float, max_iter: int, fit: Fit
) -> tuple[int, float]:
    """As `follow_lbfgs`. A sweep does not magnify rounding."""
    keep_loops_plain()
    theta, size, p, n_rows = walk.theta, walk.theta.size, fit.data.n_features, fit.rows.size
    width, n_outputs = problem.tiles.shape[1] - 2, problem.shares.shape[1]
    if n_outputs > 1 and n_rows < p and fit.details.variant == BY_SHAPE:
        return ASTRAY, 0.0  # "auto" then has another method.
    side = size if n_outputs > 1 or size <= min(_MOST_HESSIAN_ROWS, n_rows) else 0
    l1, n_cells = fit.strength * fit.details.l1_share, len(problem.tiles) * TILE_ROWS
    model = _Model(
        np.empty((side, side)), np.empty(size), np.empty(size), np.empty(size), np.empty(size + 1),
        np.zeros(size), np.empty(size, np.int64), np.empty(n_cells), np.empty(n_cells), np.empty(3),
    )  # fmt: skip
    loss, size_of_l1, inner_tol = find_loss(problem, theta, walk.gradient), 0.0, tol
    ending = OUT_OF_STEPS
    for _ in range(max_iter):
        copy(theta, 0, model.goal, 0, size)
        copy(walk.gradient, 0, model.slopes, 0, size)
        is_sound = n_outputs > 1 or _weigh_rows(problem, theta, model, problem.n_columns > p)
        if side:
            is_sound &= find_hessian(problem, model.hessian) and _centre_hessian(problem, model, p)
        else:
            is_sound &= _centre_columns(problem, model, p)
        if not is_sound:
            return ASTRAY, 0.0
        copy(model.slopes, 0, model.first_slopes, 0, size)
        if n_outputs > 1:  # scikit-learn takes a working target of ones.
            model.squares[0] = model.squares[1] = n_rows
        for place in range(p * n_outputs):
            j = model.active[place] = place % n_outputs * width + place // n_outputs
            if n_outputs > 1:
                pull = dot(model.hessian, j * size, theta, 0, size)
                model.squares[0] += theta[j] * (2 * model.slopes[j] - pull)
        n_sweeps = _descend(problem, walk, model, p * n_outputs, l1, inner_tol)
        inner_tol /= 4 if n_sweeps <= _FEW_SWEEPS else 1
        decrement = _find_direction(problem, walk, model, p)
        expected, start = mark_place(walk), loss + size_of_l1
        for n_halvings in range(MOST_HALVINGS + 1):
            step, loss, _ = try_step(problem, walk, 0.5**n_halvings)
            new_size, steepest = _l1_terms(walk, width, p, l1)
            expected += 0.0 if n_halvings else new_size - size_of_l1
            if loss + new_size - start <= step * SUFFICIENT * expected:
                break
            if not n_halvings and abs(SUFFICIENT * expected) <= tol and steepest <= tol:
                break
            if not abs(loss + new_size - start) > 64 * EPSILON * abs(start):
                return ASTRAY, 0.0
        else:
            return ASTRAY, 0.0
        size_of_l1 = new_size
        if steepest <= tol and decrement <= 2 * tol:
            ending = CONVERGED
            break
    if n_outputs > 1 and problem.n_columns > p:
        centre_column(theta, p, width)
    return ending, 0.0
