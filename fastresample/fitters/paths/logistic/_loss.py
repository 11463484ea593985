"""The penalised log-loss as scikit-learn's solvers see it: per unit of weight.

The parameters are one padded row of coefficients for each class, or a single row for two.
"""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, helper, uncounted
from fastresample._core._simd import (
    LANES,
    exponential,
    folded_product,
    folded_sum,
    keep_loops_plain,
    lane_sum,
    load,
    load_line,
    logarithm,
    maximum,
    multiply_add,
    splat,
    splat_line,
    store,
)
from fastresample._core._types import Bools, Floats, Floats3, OutFloats, OutFloats3
from fastresample.fitters.paths.logistic._codes import (
    Coded,
    add_residuals,
    add_terms,
    begin_pass,
    end_pass,
)
from fastresample.fitters.paths.logistic._tiles import (
    CLASSES,
    TILE_ROWS,
    WEIGHTS,
    add_rows,
    combine_columns,
)

CONVERGED, OUT_OF_STEPS, ASTRAY = 0, 1, 2
"""How a solver ends. Astray, scikit-learn's takes some way out that ours does not follow."""

_CERTAIN_MISS = 80.0
"""Log-odds beyond which the loss is linear. A product of eight such odds does not overflow."""


class Problem(NamedTuple):
    tiles: Floats3
    n_columns: int
    """With the intercept's."""
    penalty: OutFloats
    """By parameter."""
    per_mass: float
    halt: Bools
    """Once it is set, the loss is NaN, which ends every solver."""
    is_plain: bool
    """Whether all weights are 0 or 1, so that one logarithm serves many rows."""
    is_single: bool
    """Whether the loss is rounded to float32."""
    shares: OutFloats3
    """The latest probabilities, by tile if there is room: of each class, or the wrong of two."""
    coded: Coded


@helper
def new_problem(
    halt: Bools,
    tiles: Floats3,
    coded: Coded,
    n_columns: int,
    n_outputs: int,
    is_single: bool,
    keeps_shares: bool,
) -> Problem:
    keep_loops_plain()
    mass, is_plain = 0.0, True
    for tile in range(len(tiles)):
        for i in range(TILE_ROWS):
            weight = tiles[tile, WEIGHTS, i]
            mass, is_plain = mass + weight, is_plain & (weight * weight == weight)
    penalty = np.zeros(n_outputs * (tiles.shape[1] - 2 + coded.hits.size))
    shares = np.empty((len(tiles) if keeps_shares else 1, n_outputs, TILE_ROWS))
    return Problem(tiles, n_columns, penalty, 1 / mass, halt, is_plain, is_single, shares, coded)


@uncounted
def set_penalty(problem: Problem, strength: float, n_penalised: int) -> None:
    keep_loops_plain()
    width = problem.tiles.shape[1] - 2
    stride = width + problem.coded.hits.size
    for j in range(problem.penalty.size):
        if not n_penalised <= j % stride < width:
            problem.penalty[j] = strength * problem.per_mass


@borrowing
def _scores(problem: Problem, tile: int, theta: Floats, output: int) -> Any:
    tiles, coded = problem.tiles, problem.coded
    at, first = tile * tiles.shape[1] * TILE_ROWS, output * (tiles.shape[1] - 2 + coded.hits.size)
    scores = combine_columns(tiles, at, problem.n_columns, theta, first)
    if coded.hits.size:
        store(coded.line, 0, scores)
        add_terms(coded, tile, output)
        scores = load_line(coded.line, 0)
    return scores


@borrowing
def _add_pulls(
    problem: Problem, tile: int, residuals: Any, gradient: OutFloats, output: int
) -> None:
    tiles, coded = problem.tiles, problem.coded
    at, first = tile * tiles.shape[1] * TILE_ROWS, output * (tiles.shape[1] - 2 + coded.hits.size)
    add_rows(tiles, at, problem.n_columns, residuals, gradient, first)
    if coded.hits.size:
        store(coded.line, 0, residuals)
        add_residuals(coded, tile, output)


@borrowing
def _of_two(problem: Problem, tile: int, theta: Floats, gradient: OutFloats) -> Any:
    """Add one tile's part to the gradient, and give its weighted loss, by lane."""
    tiles, shares = problem.tiles, problem.shares
    end = (tile + 1) * tiles.shape[1] * TILE_ROWS
    one, weights = splat_line(1.0), load_line(tiles, end + WEIGHTS * TILE_ROWS)
    signs = multiply_add(splat_line(-2.0), load_line(tiles, end + CLASSES * TILE_ROWS), one)
    misses = signs * _scores(problem, tile, theta, 0)
    excess = maximum(misses - splat_line(_CERTAIN_MISS), splat_line(0.0))
    odds = exponential(misses - excess)
    wrong = odds / (odds + one)
    store(shares, min(tile, len(shares) - 1) * TILE_ROWS, wrong)
    if problem.is_plain:
        loss = logarithm(folded_product(multiply_add(odds, weights, one)))
    else:
        loss = folded_sum(logarithm(odds + one) * weights)
    loss = loss + folded_sum(excess * weights)
    _add_pulls(problem, tile, wrong * (signs * weights), gradient, 0)
    return loss


@borrowing
def _is_class(classes: Any, k: int) -> Any:
    distance = classes - splat_line(float(k))
    return maximum(splat_line(0.0), splat_line(1.0) - distance * distance)


@borrowing
def _of_many(problem: Problem, tile: int, theta: Floats, gradient: OutFloats) -> Any:
    tiles, shares = problem.tiles, problem.shares
    end = (tile + 1) * tiles.shape[1] * TILE_ROWS
    n_classes = shares.shape[1]
    kept, highest = min(tile, len(shares) - 1) * n_classes * TILE_ROWS, splat_line(-np.inf)
    classes = load_line(tiles, end + CLASSES * TILE_ROWS)
    for k in range(n_classes):
        scores = _scores(problem, tile, theta, k)
        highest = maximum(highest, scores)
        store(shares, kept + k * TILE_ROWS, scores)
    total = own = splat_line(0.0)
    for k in range(n_classes):
        lags = load_line(shares, kept + k * TILE_ROWS) - highest
        odds, own = exponential(lags), multiply_add(_is_class(classes, k), lags, own)
        total = total + odds
        store(shares, kept + k * TILE_ROWS, odds)
    weights, per_total = load_line(tiles, end + WEIGHTS * TILE_ROWS), splat_line(1.0) / total
    loss = folded_sum((logarithm(total) - own) * weights)
    for k in range(n_classes):
        share = load_line(shares, kept + k * TILE_ROWS) * per_total
        store(shares, kept + k * TILE_ROWS, share)
        residuals = (share - _is_class(classes, k)) * weights
        _add_pulls(problem, tile, residuals, gradient, k)
    return loss


@uncounted
def find_loss(problem: Problem, theta: Floats, gradient: OutFloats) -> float:
    tiles, _, penalty, per_mass, halt, _, is_single, shares, coded = problem
    total = splat(np.nan if halt[0] else 0.0)
    gradient.fill(0.0)
    begin_pass(coded, theta)
    for tile in range(len(tiles)):
        if shares.shape[1] == 1:
            total = total + _of_two(problem, tile, theta, gradient)
        else:
            total = total + _of_many(problem, tile, theta, gradient)
    end_pass(coded, gradient)
    loss, squares = lane_sum(total) * per_mass, splat(0.0)
    for j in range(0, theta.size, LANES):
        pull = load(penalty, j) * load(theta, j)
        squares = multiply_add(pull, load(theta, j), squares)
        store(gradient, j, multiply_add(splat(per_mass), load(gradient, j), pull))
    return (float(np.float32(loss)) if is_single else loss) + 0.5 * lane_sum(squares)


@uncounted
def largest(vector: Floats) -> float:
    """In size; NaN if any is."""
    size = 0.0
    for value in vector:
        size = size if abs(value) <= size or size != size else abs(value)
    return size
