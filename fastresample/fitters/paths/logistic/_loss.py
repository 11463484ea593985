"""The penalised log-loss, or deviance, as scikit-learn's solvers see it: per unit of weight.

The parameters are one padded row of coefficients for each class, or a single row for two.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, by_class, helper, spliced, uncounted
from fastresample._core._simd import (
    LANES,
    exponential,
    folded_product,
    folded_sum,
    gather_line,
    keep_loops_plain,
    lane_sum,
    load,
    load_line,
    logarithm,
    maximum,
    multiply_add,
    scatter_line,
    splat,
    splat_line,
    store,
)
from fastresample._core._types import Bools, Floats, Floats3, OutFloats, OutFloats3
from fastresample.fitters.paths.logistic._codes import (
    Coded,
    begin_pass,
    end_pass,
)
from fastresample.fitters.paths.logistic._family import CLIPPED, Family, half_deviance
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
_LEAST_SHARE = 1e-9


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


class Regression(NamedTuple):
    """It stands in for a `Problem`. Its tiles hold targets in the place of classes."""

    tiles: Floats3
    n_columns: int
    penalty: OutFloats
    per_mass: float
    halt: Bools
    is_single: bool
    shares: OutFloats3
    pulls: OutFloats3
    """By tile, the latest second and first derivatives of each row's loss."""
    coded: Coded
    family: Family


@helper
def as_regression(problem: Problem, family: Family) -> Any:
    """`problem` must keep its shares."""
    tiles, n_columns, penalty, per_mass, halt, _, is_single, shares, coded = problem
    pulls = np.empty((len(tiles), 1, TILE_ROWS))
    return Regression(
        tiles, n_columns, penalty, per_mass, halt, is_single, shares, pulls, coded, family
    )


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
def tile_scores(problem: Problem, tile: int, theta: Floats, output: int) -> Any:
    tiles, coded = problem.tiles, problem.coded
    at, first = tile * tiles.shape[1] * TILE_ROWS, output * (tiles.shape[1] - 2 + coded.hits.size)
    scores = combine_columns(tiles, at, problem.n_columns, theta, first)
    n_bundles, terms = coded.combinations.shape[1], output * coded.terms.shape[1]
    for line in range(tile * n_bundles, (tile + 1) * n_bundles):
        scores = scores + gather_line(coded.terms, terms, coded.combinations, line * TILE_ROWS)
    return scores


@borrowing
def add_pulls(
    problem: Problem, tile: int, residuals: Any, gradient: OutFloats, output: int
) -> None:
    tiles, coded = problem.tiles, problem.coded
    at, first = tile * tiles.shape[1] * TILE_ROWS, output * (tiles.shape[1] - 2 + coded.hits.size)
    add_rows(tiles, at, problem.n_columns, residuals, gradient, first)
    n_bundles = coded.combinations.shape[1]
    sums = (len(coded.terms) // 2 + output) * coded.terms.shape[1]
    for line in range(tile * n_bundles, (tile + 1) * n_bundles):
        scatter_line(coded.terms, sums, coded.combinations, line * TILE_ROWS, residuals)


@borrowing
def loss_of_two(problem: Problem, tile: int, scores: Any) -> tuple[Any, Any]:
    """One tile's weighted loss, by lane, and its slope in each row's score."""
    tiles, shares = problem.tiles, problem.shares
    end = (tile + 1) * tiles.shape[1] * TILE_ROWS
    one, weights = splat_line(1.0), load_line(tiles, end + WEIGHTS * TILE_ROWS)
    signs = multiply_add(splat_line(-2.0), load_line(tiles, end + CLASSES * TILE_ROWS), one)
    misses = signs * scores
    excess = maximum(misses - splat_line(_CERTAIN_MISS), splat_line(0.0))
    odds = exponential(misses - excess)
    wrong = odds / (odds + one)
    store(shares, min(tile, len(shares) - 1) * TILE_ROWS, wrong)
    if problem.is_plain:
        loss = logarithm(folded_product(multiply_add(odds, weights, one)))
    else:
        loss = folded_sum(logarithm(odds + one) * weights)
    return loss + folded_sum(excess * weights), wrong * (signs * weights)


@borrowing
def _is_class(classes: Any, k: int) -> Any:
    distance = classes - splat_line(float(k))
    return maximum(splat_line(0.0), splat_line(1.0) - distance * distance)


@spliced
def _of_many(problem: Problem, tile: int, theta: Floats, gradient: OutFloats) -> Any:
    """Add one tile's part to the gradient, and give its weighted loss, by lane."""
    tiles, shares = problem.tiles, problem.shares
    end = (tile + 1) * tiles.shape[1] * TILE_ROWS
    n_classes = shares.shape[1]
    kept, highest = min(tile, len(shares) - 1) * n_classes * TILE_ROWS, splat_line(-np.inf)
    classes = load_line(tiles, end + CLASSES * TILE_ROWS)
    for k in range(n_classes):
        scores = tile_scores(problem, tile, theta, k)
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
        add_pulls(problem, tile, residuals, gradient, k)
    return loss


@spliced
def _penalised(problem: Problem, total: Any, theta: Floats, gradient: OutFloats) -> float:
    """End a pass whose weighted loss is `total`, by lane."""
    penalty, per_mass = problem.penalty, problem.per_mass
    end_pass(problem.coded, gradient)
    loss, squares = lane_sum(total) * per_mass, splat(0.0)
    for j in range(0, theta.size, LANES):
        pull = load(penalty, j) * load(theta, j)
        squares = multiply_add(pull, load(theta, j), squares)
        store(gradient, j, multiply_add(splat(per_mass), load(gradient, j), pull))
    return (float(np.float32(loss)) if problem.is_single else loss) + 0.5 * lane_sum(squares)


def _log_loss(problem: Any, theta: Floats, gradient: OutFloats) -> float:
    total = splat(np.nan if problem.halt[0] else 0.0)
    gradient.fill(0.0)
    begin_pass(problem.coded, theta)
    for tile in range(len(problem.tiles)):
        if problem.shares.shape[1] == 1:
            loss, pulls = loss_of_two(problem, tile, tile_scores(problem, tile, theta, 0))
            add_pulls(problem, tile, pulls, gradient, 0)
            total = total + loss
        else:
            total = total + _of_many(problem, tile, theta, gradient)
    return _penalised(problem, total, theta, gradient)


def _deviance(problem: Any, theta: Floats, gradient: OutFloats) -> float:
    """NaN if an exponential reaches its clip, since scikit-learn's goes on, and then overflows."""
    tiles, total, peaks = problem.tiles, splat(np.nan if problem.halt[0] else 0.0), splat(0.0)
    gradient.fill(0.0)
    begin_pass(problem.coded, theta)
    for tile in range(len(tiles)):
        end = (tile + 1) * tiles.shape[1] * TILE_ROWS
        scores = tile_scores(problem, tile, theta, 0)
        targets = load_line(tiles, end + CLASSES * TILE_ROWS)
        losses, pulls, bends, peak = half_deviance(problem.family, scores, targets)
        store(problem.pulls, tile * TILE_ROWS, pulls)
        store(problem.shares, tile * TILE_ROWS, bends)
        weights = load_line(tiles, end + WEIGHTS * TILE_ROWS)
        total, peaks = total + folded_sum(losses * weights), peaks + peak
        add_pulls(problem, tile, pulls * weights, gradient, 0)
    loss = _penalised(problem, total, theta, gradient)
    return loss if lane_sum(peaks) < CLIPPED else np.nan


def _class_step(problem: Any, tile: int, i: int) -> tuple[float, float]:
    wrong, sign = problem.shares[tile, 0, i], 1 - 2 * problem.tiles[tile, CLASSES, i]
    return wrong * (1 - wrong), sign / (1 - wrong) if 1 - wrong > _LEAST_SHARE else np.inf


def _mean_step(problem: Any, tile: int, i: int) -> tuple[float, float]:
    bend = problem.shares[tile, 0, i]
    return bend, problem.pulls[tile, 0, i] / bend if bend > 0 else np.inf


row_step = by_class(Regression, _mean_step, _class_step)
"""A row's curvature, and its slope over that; infinite if the curvature is not to be trusted."""
find_loss = by_class(Regression, _deviance, _log_loss)
is_regression: Callable[[Any], bool] = by_class(
    Regression, lambda problem: True, lambda problem: False
)


@uncounted
def largest(vector: Floats) -> float:
    """In size; NaN if any is."""
    size = 0.0
    for value in vector:
        size = size if abs(value) <= size or size != size else abs(value)
    return size
