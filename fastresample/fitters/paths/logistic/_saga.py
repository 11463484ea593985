"""The steps of "saga" (Defazio, Bach and Lacoste-Julien, 2014), on the rows that it draws.

scikit-learn puts off the part of each step that concerns a zero of a sparse row. Here all
coefficients move at once, which only differs where a put-off step would have crossed zero.
"""

from typing import NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, helper, uncounted
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)
from fastresample._core._truth import weight_of
from fastresample._core._types import Floats, Floats2, Ints, OutFloats, OutFloats2
from fastresample.fitters.paths._cholesky import dot
from fastresample.fitters.paths.logistic._line_search import Walk
from fastresample.fitters.paths.logistic._loss import ASTRAY, CONVERGED, OUT_OF_STEPS, Problem
from fastresample.fitters.paths.logistic._splits import Fit
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS
from fastresample.fitters.paths.trees.whole._streams import LARGEST, shifted

BY_WEIGHT = 1
"""The variant whose step size minds the weights."""
_LEAST_SCALE = 1e-9
_SPARSE_INTERCEPT_RATE = 0.01


class _Rows(NamedTuple):
    """The training set in the estimator's order, without the intercept's column."""

    cells: Floats2
    weights: Floats
    codes: Ints


class _State(NamedTuple):
    theta: OutFloats
    sums: OutFloats
    """Of all rows' remembered gradients."""
    memory: OutFloats2
    """By row: its latest slope for each output, and last whether it has been drawn."""
    intercepts: OutFloats2
    """By output: the intercept, the sum of its gradients, and room for a row's slope."""


@helper
def _in_order(problem: Problem, fit: Fit) -> _Rows:
    keep_loops_plain()
    tiles, data, n_rows = problem.tiles, fit.data, fit.rows.size
    places, codes = np.empty(len(data.table), np.int64), np.empty(n_rows, np.int64)
    for place in range(len(tiles) * TILE_ROWS - 1, -1, -1):
        places[fit.distinct[place]] = place
    cells, weights = np.zeros((n_rows, tiles.shape[1] - 2)), np.empty(n_rows)
    for entry in range(n_rows):
        row = fit.rows[entry]
        codes[entry] = data.codes[row]
        weights[entry] = weight_of(data.weights, row) * fit.class_weights[codes[entry]]
        for j in range(data.n_features):
            cells[entry, j] = tiles[places[row] // TILE_ROWS, j, places[row] % TILE_ROWS]
    return _Rows(cells, weights, codes)


@borrowing
def _find_slopes(rows: _Rows, row: int, state: _State) -> None:
    """Of the row's unweighted loss in each score."""
    intercepts, width = state.intercepts, rows.cells.shape[1]
    highest, total = -np.inf, 0.0
    for k in range(len(intercepts)):
        score = intercepts[k, 0] + dot(rows.cells, row * width, state.theta, k * width, width)
        intercepts[k, 2], highest = score, max(highest, score)
    if len(intercepts) == 1:
        intercepts[0, 2] = 1 / (1 + np.exp(-highest)) - rows.codes[row]
        return
    for k in range(len(intercepts)):
        intercepts[k, 2] = np.exp(intercepts[k, 2] - highest)
        total += intercepts[k, 2]
    for k in range(len(intercepts)):
        intercepts[k, 2] = intercepts[k, 2] / total - (k == rows.codes[row])


@uncounted
def _run_epoch(
    rows: _Rows, state: _State, draws: Ints, n_seen: int, rates: tuple[float, float, float, float]
) -> int:
    """Gives the number of rows seen so far."""
    keep_loops_plain()
    (step, decay, threshold, intercept_rate), (theta, sums, memory, intercepts) = rates, state
    width, n_outputs = rows.cells.shape[1], len(intercepts)
    for row in draws:
        n_seen += memory[row, n_outputs] == 0
        memory[row, n_outputs], by_mean = 1.0, step / n_seen
        _find_slopes(rows, row, state)
        for k in range(n_outputs):
            slope = intercepts[k, 2] * rows.weights[row]
            change, memory[row, k] = slope - memory[row, k], slope
            for j in range(0, width, LANES):
                cells, at = load(rows.cells, row * width + j), k * width + j
                total = load(sums, at)
                moved = multiply_add(splat(-by_mean), total, splat(decay) * load(theta, at))
                moved = multiply_add(splat(-step * change), cells, moved)
                store(sums, at, multiply_add(splat(change), cells, total))
                above, below = moved - splat(threshold), splat(-threshold) - moved
                store(theta, at, maximum(above, splat(0.0)) - maximum(below, splat(0.0)))
            if intercept_rate:
                intercepts[k, 1] += change
                fall = intercept_rate * by_mean * intercepts[k, 1] + change * (step - by_mean)
                intercepts[k, 0] -= fall
    return n_seen


@helper
def follow_saga(
    problem: Problem, walk: Walk, tol: float, max_iter: int, fit: Fit
) -> tuple[int, float]:
    """As `follow_lbfgs`. Its steps are short enough not to magnify rounding."""
    keep_loops_plain()
    rows, details, theta, last = _in_order(problem, fit), fit.details, walk.theta, walk.last_theta
    (n_rows, width), n_outputs = rows.cells.shape, problem.shares.shape[1]
    has_intercept, longest = problem.n_columns > fit.data.n_features, 0.0
    mean_weight, is_by_weight = 1 / (problem.per_mass * n_rows), details.variant == BY_WEIGHT
    for row in range(n_rows):
        rows.weights[row] /= mean_weight if is_by_weight else 1.0
        length = dot(rows.cells, row * width, rows.cells, row * width, width) + has_intercept
        longest = max(longest, length * (rows.weights[row] if is_by_weight else 1.0))
    strength = fit.strength * (1.0 if is_by_weight else mean_weight)
    l1, l2 = strength * details.l1_share, strength * (1 - details.l1_share)
    stiffness = longest / 4 + l2
    step = 1 / (2 * stiffness + min(2 * n_rows * l2, stiffness))
    rate = has_intercept * (_SPARSE_INTERCEPT_RATE if details.is_sparse else 1.0)
    rates = step, 1 - step * l2, step * l1, rate
    # If it rescales its coefficients at an epoch's last row, scikit-learn repeats old steps.
    period = np.floor(np.log(_LEAST_SCALE) / np.log(rates[1])) + 1
    if not step < np.inf or (l1 > 0 and 0 < period <= n_rows and n_rows % int(period) == 0):
        return ASTRAY, 0.0
    state = _State(
        theta, np.zeros(theta.size), np.zeros((n_rows, n_outputs + 1)), np.zeros((n_outputs, 3))
    )
    draws, drawn, n_seen = np.empty(n_rows, np.int64), np.uint32(details.seeds[fit.split]), 0
    last.fill(0.0)
    ending = OUT_OF_STEPS
    for n_epochs in range(1, max_iter + 1):
        for entry in range(n_rows):
            drawn = shifted(drawn)
            draws[entry] = np.uint32(drawn & np.uint32(LARGEST)) % np.uint32(n_rows)
        n_seen = _run_epoch(rows, state, draws, n_seen, rates)
        size = change = 0.0
        for j in range(theta.size):
            size, change = max(size, abs(theta[j])), max(change, abs(theta[j] - last[j]))
            last[j] = theta[j]
        if problem.halt[0] or not dot(theta, 0, theta, 0, theta.size) < np.inf:
            return ASTRAY, 0.0
        if change <= tol * size and n_epochs < max_iter:
            ending = CONVERGED
            break
    for k in range(n_outputs if has_intercept else 0):
        theta[k * width + fit.data.n_features] = state.intercepts[k, 0]
    return ending, 0.0
