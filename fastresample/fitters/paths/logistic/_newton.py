"""The steps of scikit-learn's "newton-cg" and "newton-cholesky"."""

import numpy as np

from fastresample._core._jit import helper
from fastresample._core._simd import LANES, load_line, maximum, multiply_add, splat_line, store
from fastresample._core._types import EPSILON, Floats, OutFloats, OutFloats2
from fastresample.fitters.paths._cholesky import add_multiple, dot, factorise, solve
from fastresample.fitters.paths.logistic._codes import begin_pass, end_pass
from fastresample.fitters.paths.logistic._line_search import Walk, mark_place, search_line, try_step
from fastresample.fitters.paths.logistic._loss import (
    ASTRAY,
    CONVERGED,
    OUT_OF_STEPS,
    Problem,
    add_pulls,
    find_loss,
    is_regression,
    largest,
    tile_scores,
)
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS, WEIGHTS, add_rows

_MOST_INNER_STEPS = 201
MOST_HALVINGS = 20
SUFFICIENT = 2.0**-11
_LEAST_PIVOT = 1000
"""In roundings of the largest. Near 1, scikit-learn gives up the Hessian for "lbfgs"."""
_NO_CURVATURE = 1e-130
"""A probability that the exponential's clip has reached. scikit-learn's may be zero."""
_MOST_FLAT = 0.2
"""At a quarter, scikit-learn gives up the Hessian."""


@helper
def times_hessian(problem: Problem, vector: Floats, product: OutFloats) -> None:
    tiles, shares = problem.tiles, problem.shares
    n_outputs = shares.shape[1]
    lines = np.empty((n_outputs, TILE_ROWS))
    product.fill(0.0)
    begin_pass(problem.coded, vector)
    for tile in range(len(tiles)):
        end, kept = (tile + 1) * tiles.shape[1] * TILE_ROWS, tile * n_outputs * TILE_ROWS
        weights, mean = load_line(tiles, end + WEIGHTS * TILE_ROWS), splat_line(0.0)
        for k in range(n_outputs):
            moves = tile_scores(problem, tile, vector, k)
            if not is_regression(problem):
                mean = multiply_add(load_line(shares, kept + k * TILE_ROWS), moves, mean)
            store(lines, k * TILE_ROWS, moves)
        for k in range(n_outputs):
            masses = weights * load_line(shares, kept + k * TILE_ROWS)
            add_pulls(problem, tile, masses * (load_line(lines, k * TILE_ROWS) - mean), product, k)
    end_pass(problem.coded, product)
    for j in range(product.size):
        product[j] = problem.per_mass * product[j] + problem.penalty[j] * vector[j]


@helper
def _total(vector: Floats) -> float:
    total = 0.0
    for value in vector:
        total += abs(value)
    return total


@helper
def follow_newton_cg(problem: Problem, walk: Walk, tol: float, max_iter: int) -> tuple[int, float]:
    """As `follow_lbfgs`. Nothing bounds how far its inexact steps magnify rounding."""
    size, last_loss = walk.theta.size, np.inf
    residual, heading, product = np.empty(size), np.empty(size), np.empty(size)
    loss = find_loss(problem, walk.theta, walk.gradient)
    for _ in range(max_iter):
        if largest(walk.gradient) <= tol:
            return CONVERGED, np.inf
        for j in range(size):
            walk.direction[j], residual[j], heading[j] = 0.0, walk.gradient[j], -walk.gradient[j]
        enough = min(0.5, np.sqrt(_total(residual))) * _total(residual)
        squares = dot(residual, 0, residual, 0, size)
        for _ in range(_MOST_INNER_STEPS):
            if _total(residual) <= enough:
                break
            times_hessian(problem, heading, product)
            bend = dot(heading, 0, product, 0, size)
            if not bend > 32 * EPSILON * dot(heading, 0, heading, 0, size):
                return ASTRAY, np.inf
            add_multiple(squares / bend, heading, 0, walk.direction, 0, size)
            add_multiple(squares / bend, product, 0, residual, 0, size)
            last_squares, squares = squares, dot(residual, 0, residual, 0, size)
            for j in range(size):
                heading[j] = squares / last_squares * heading[j] - residual[j]
        start = 0.0, loss, mark_place(walk)
        step, last_loss = min(1.0, 2.02 * (loss - last_loss) / start[2]), loss
        loss = search_line(problem, walk, start, step, 1e-4, 1e-14, (1e-8, 50.0))[1]
        if np.isnan(loss):
            return ASTRAY, np.inf
    return OUT_OF_STEPS, np.inf


@helper
def find_hessian(problem: Problem, hessian: OutFloats2) -> bool:
    """Its upper triangle. False if much of the weight is on rows without a positive curvature."""
    tiles, n_columns, penalty = problem.tiles, problem.n_columns, problem.penalty
    shares, per_mass, flat = problem.shares, problem.per_mass, 0.0
    n_outputs, width, size = shares.shape[1], tiles.shape[1] - 2, penalty.size
    hessian.fill(0.0)
    for tile in range(len(tiles)):
        at = tile * tiles.shape[1] * TILE_ROWS
        weights = load_line(tiles, at + (width + 1) * TILE_ROWS) * splat_line(per_mass)
        for i in range(TILE_ROWS if n_outputs == 1 else 0):
            flat += tiles[tile, WEIGHTS, i] if shares[tile, 0, i] < _NO_CURVATURE else 0.0
        for k in range(n_outputs):
            for other in range(k, n_outputs):
                own = load_line(shares, (tile * n_outputs + k) * TILE_ROWS)
                rival = load_line(shares, (tile * n_outputs + other) * TILE_ROWS)
                bends = own * (splat_line(1.0 * (k == other)) - rival)
                if is_regression(problem):
                    bends = maximum(own, splat_line(0.0) - own)
                bends = bends * weights
                for j in range(n_columns):
                    skipped = j // LANES * LANES if k == other else 0
                    add_rows(
                        tiles, at + skipped * TILE_ROWS, n_columns - skipped,
                        bends * load_line(tiles, at + j * TILE_ROWS),
                        hessian, (k * width + j) * size + other * width + skipped,
                    )  # fmt: skip
    for j in range(size):
        hessian[j, j] += penalty[j]
    return flat * per_mass < _MOST_FLAT


@helper
def follow_cholesky(problem: Problem, walk: Walk, tol: float, max_iter: int) -> tuple[int, float]:
    """As `follow_lbfgs`. Each exact step mends the rounding before it."""
    size, width, direction = walk.theta.size, problem.tiles.shape[1] - 2, walk.direction
    hessian, rounding = np.empty((size + 1, size)), 2.0**-23 if problem.is_single else EPSILON
    loss = find_loss(problem, walk.theta, walk.gradient)
    for _ in range(max_iter):
        is_sound, stiffest = find_hessian(problem, hessian), 0.0
        for j in range(size):
            stiffest, direction[j] = max(stiffest, hessian[j, j]), -walk.gradient[j]
        for j in range(size):
            # With many classes, what no penalty pins down is measured from the last class.
            if j % width >= problem.n_columns or (0 < size - width <= j and not problem.penalty[j]):
                for other in range(size):
                    hessian[j, other] = hessian[other, j] = 0.0
                hessian[j, j], direction[j] = stiffest, 0.0
        if not (is_sound and factorise(hessian, size, _LEAST_PIVOT * rounding * stiffest)):
            return ASTRAY, 0.0
        solve(hessian, size, direction)
        slope, last_loss = mark_place(walk), loss
        for n_halvings in range(MOST_HALVINGS + 1):
            step, loss, _ = try_step(problem, walk, 0.5**n_halvings)
            if largest(walk.gradient) <= tol and -slope <= 2 * tol:
                return CONVERGED, 0.0
            if loss - last_loss <= step * SUFFICIENT * slope:
                break
            is_level = abs(loss - last_loss) <= 16 * rounding * abs(last_loss)
            if is_level and _total(walk.gradient) < _total(walk.last_gradient):
                break
            if is_level or np.isnan(loss) or n_halvings == MOST_HALVINGS:
                return ASTRAY, 0.0
    return OUT_OF_STEPS, 0.0


@helper
def centre_column(theta: OutFloats, j: int, width: int) -> None:
    """So that the classes' coefficients sum to zero."""
    mean = 0.0
    for at in range(j, theta.size, width):
        mean += theta[at] / (theta.size // width)
    for at in range(j, theta.size, width):
        theta[at] -= mean


@helper
def centre_classes(problem: Problem, theta: OutFloats) -> None:
    width = problem.tiles.shape[1] - 2
    for j in range(width if problem.shares.shape[1] > 1 else 0):
        centre_column(theta, j, width)
