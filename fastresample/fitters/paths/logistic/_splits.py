"""A linear model on many splits: each is laid out, solved and predicted while in the cache."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import kernel, uncounted
from fastresample._core._simd import folded_sum, keep_loops_plain, lane_sum, load_line, splat_line
from fastresample._core._truth import weight_of
from fastresample._core._types import (
    NO_FLOATS,
    NO_INTS,
    Bools,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Ints3,
    OutFloats,
    OutFloats2,
    OutFloats3,
    OutInts,
    OutInts2,
)
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.logistic._codes import Coded, begin_pass, new_coded
from fastresample.fitters.paths.logistic._family import Family, linked, lowest_target
from fastresample.fitters.paths.logistic._line_search import MEMORY, Walk
from fastresample.fitters.paths.logistic._loss import (
    ASTRAY,
    CONVERGED,
    Regression,
    as_regression,
    new_problem,
    set_penalty,
)
from fastresample.fitters.paths.logistic._newton import centre_classes
from fastresample.fitters.paths.logistic._tiles import (
    CLASSES,
    TILE_ROWS,
    WEIGHTS,
    fill_tiles,
    linear_value,
)

BAD_TARGETS, UNSURE_SCALE = ASTRAY + 1, ASTRAY + 2
"""Further endings: why a training set cannot be fitted."""


@grouped
class Data(NamedTuple):
    table: Floats2
    """X, the intercept's ones, and zeros to fill the lanes."""
    n_features: int
    n_columns: int
    codes: Ints
    """By row: its class, or the place of its target in `Details.targets`."""
    weights: Floats
    class_weights: Floats
    combinations: Ints2
    """By row and bundle of factors, if some indicators are not in the table."""


@grouped
class Settings(NamedTuple):
    strengths: Floats
    tol: float
    max_iter: int
    shakes: Floats2
    """They multiply the first lines of each tile."""
    is_single: bool


@grouped
class Splits(NamedTuple):
    train: Ints
    train_offsets: Ints
    query: Ints
    query_offsets: Ints
    scalers: Floats3
    """By split, a line of shifts, one of factors, and perhaps one of fills."""
    hits: Floats2
    slots: Ints3
    """Both by split, as `Coded` has them."""


@grouped
class Fits(NamedTuple):
    """`decisions` is by strength, entry and output; the others are by split and strength."""

    decisions: OutFloats3
    endings: OutInts2
    strains: OutFloats2


@grouped
class Details(NamedTuple):
    """What only some losses and solvers read."""

    targets: Floats = NO_FLOATS
    power: float = 0.0
    is_logged: bool = False
    noises: OutFloats2 = np.empty((0, 0))
    """By split and strength: the residuals' spread, on the scale of the scores."""
    l1_share: float = 0.0
    seeds: Ints = NO_INTS
    """By split."""
    is_sparse: bool = False
    variant: int = 0
    """Its solver gives it a meaning."""


PLAIN = Details()


class Fit(NamedTuple):
    """One fit, for a solver that needs more than its `Problem`."""

    data: Data
    details: Details
    rows: Ints
    """In the estimator's order, copies included."""
    distinct: Ints
    """The rows of the tiles."""
    class_weights: Floats
    strength: float
    """Of the penalty, per unit of weight."""
    split: int


@uncounted
def count_copies(rows: Ints, copies: OutFloats, distinct: OutInts) -> int:
    """Count the distinct rows, and list them, followed by a tile's worth of the first."""
    n_rows = 0
    for row in rows:
        distinct[n_rows] = row
        n_rows += copies[np.uint64(row)] == 0
        copies[np.uint64(row)] += 1
    for entry in range(n_rows, n_rows + TILE_ROWS):
        distinct[entry] = rows[0]
    return n_rows


@uncounted
def weigh_rows(
    data: Data, distinct: Ints, copies: OutFloats, by_class: OutFloats, tiles: OutFloats3
) -> bool:
    """By the product of their copies, which are cleared, `weights` and their classes' weights.

    Without `class_weights`, the classes are balanced. False if a class has no weight.
    """
    keep_loops_plain()
    codes, weights, class_weights = data[3:6]
    by_class.fill(0.0)
    for tile in range(len(tiles)):
        for i in range(TILE_ROWS):
            row = distinct[tile * TILE_ROWS + i]
            code, weight, copies[row] = codes[row], copies[row] * weight_of(weights, row), 0.0
            tiles[tile, CLASSES, i], tiles[tile, WEIGHTS, i] = code, weight
            by_class[np.uint64(code)] += weight
    total, has_all, is_plain = 0.0, True, True
    for mass in by_class:
        total += mass
    for k in range(by_class.size):
        factor = class_weights[k] if class_weights.size else total / (by_class.size * by_class[k])
        has_all, is_plain = has_all and by_class[k] * factor > 0, is_plain and factor == 1
        by_class[k] = factor
    for tile in range(0 if is_plain else len(tiles)):
        for i in range(TILE_ROWS):
            tiles[tile, WEIGHTS, i] *= by_class[int(tiles[tile, CLASSES, i])]
    return has_all


@uncounted
def _weigh_targets(
    data: Data, details: Details, distinct: Ints, copies: OutFloats, tiles: OutFloats3
) -> float:
    """As `weigh_rows`. Gives the score of their mean; NaN if the estimator would refuse them."""
    keep_loops_plain()
    codes, weights, targets = data.codes, data.weights, details.targets
    total, mass, lowest = 0.0, 0.0, np.inf
    for tile in range(len(tiles)):
        for i in range(TILE_ROWS):
            row = np.uint64(distinct[tile * TILE_ROWS + i])
            target, weight = targets[np.uint64(codes[row])], copies[row] * weight_of(weights, row)
            tiles[tile, CLASSES, i], tiles[tile, WEIGHTS, i], copies[row] = target, weight, 0.0
            total, mass, lowest = total + weight * target, mass + weight, min(lowest, target)
    is_in_range = lowest >= lowest_target(details.power)
    return linked(total / mass, details.is_logged) if is_in_range else np.nan


@uncounted
def _noise(problem: Regression) -> float:
    keep_loops_plain()
    squares = bends = splat_line(0.0)
    for tile in range(len(problem.tiles)):
        end = (tile + 1) * problem.tiles.shape[1] * TILE_ROWS
        weights = load_line(problem.tiles, end + WEIGHTS * TILE_ROWS)
        pulls = load_line(problem.pulls, tile * TILE_ROWS)
        squares = squares + weights * pulls * pulls
        bends = bends + weights * load_line(problem.shares, tile * TILE_ROWS)
    spread = np.sqrt(lane_sum(folded_sum(squares)) / problem.per_mass)
    return float(spread / abs(lane_sum(folded_sum(bends))))


@uncounted
def decide(
    data: Data,
    query: Ints,
    entries: tuple[int, int],
    scaler: Floats2,
    coded: Coded,
    theta: Floats,
    decisions: OutFloats2,
) -> None:
    keep_loops_plain()
    begin_pass(coded, theta)
    n_outputs = decisions.shape[1]
    for entry in range(*entries):
        for k in range(n_outputs):
            value = linear_value(
                data.table, query[entry], scaler, theta, k * (theta.size // n_outputs)
            )
            for bundle in range(data.combinations.shape[1]):
                value += coded.terms[k, data.combinations[query[entry], bundle]]
            decisions[entry, k] = value


def split_fitter(
    solve: Callable[..., tuple[int, float]],
    is_newton: bool,
    is_detailed: bool = False,
    fits_means: bool = False,
) -> Any:
    """A kernel for one solver and kind of loss, so that only those in use are compiled.

    A solver that `is_detailed` is also given the `Fit`.
    """
    keeps_shares, centres = is_newton or fits_means, is_newton and not (is_detailed or fits_means)

    @kernel
    def fit_splits(
        halt: Bools,
        data: Data,
        settings: Settings,
        splits: Splits,
        room: OutFloats3,
        fits: Fits,
        details: Details,
    ) -> None:
        """Fits whose ending is set are left out. `room` is for the tiles."""
        keep_loops_plain()
        table, n_features, n_columns = data[:3]
        strengths, tol, max_iter, shakes, is_single = settings
        train, train_offsets, query, query_offsets, scalers, hits, slots = splits
        decisions, endings, strains = fits
        width, n_outputs = table.shape[1], decisions.shape[2]
        size, combinations = n_outputs * (width + hits.shape[1]), data.combinations
        theta, history, scalars = np.empty(size), np.empty((MEMORY, 2, size)), np.empty((MEMORY, 3))
        walk = Walk(
            theta, np.empty(size), np.empty(size), np.empty(size), np.empty(size), history, scalars
        )
        copies, distinct = np.zeros(len(table)), np.empty(len(table) + TILE_ROWS, np.int64)
        by_class = np.empty(max(n_outputs, 2))
        for split in range(len(endings)):
            obstacle = ASTRAY
            for level in range(strengths.size):
                obstacle = min(obstacle, endings[split, level])
            if obstacle != CONVERGED:
                continue
            rows = train[train_offsets[split] : train_offsets[split + 1]]
            tiles = room[: -(-count_copies(rows, copies, distinct) // TILE_ROWS)]
            scaler = scalers[split]
            for j in range(n_features):
                obstacle = obstacle if scaler[1, j] > 0 else UNSURE_SCALE
            if fits_means:
                start = _weigh_targets(data, details, distinct, copies, tiles)
                obstacle = obstacle if abs(start) < np.inf else BAD_TARGETS
            elif not weigh_rows(data, distinct, copies, by_class, tiles):
                obstacle = BAD_TARGETS
            fill_tiles(table, distinct, len(tiles), scaler, tiles)
            for j in range(len(shakes)):
                for tile in range(len(tiles)):
                    for i in range(TILE_ROWS):
                        tiles[tile, j, i] *= shakes[j, i]
            coded = new_coded(
                combinations, distinct, len(tiles), slots[split], hits[split], n_outputs
            )
            plain = new_problem(halt, tiles, coded, n_columns, n_outputs, is_single, keeps_shares)
            if fits_means:
                problem = as_regression(plain, Family(details.power, details.is_logged))
            else:
                problem = plain
            for level in range(strengths.size):
                endings[split, level] = max(endings[split, level], obstacle)
                if endings[split, level] != CONVERGED:
                    continue
                # A regressor's penalty is on the mean loss, and a classifier's on the sum.
                strength = strengths[level] / (plain.per_mass if fits_means else 1.0)
                set_penalty(plain, strength * (1 - details.l1_share), n_features)
                theta.fill(0.0)
                if fits_means:
                    for j in range(n_features, n_columns):
                        theta[j] = start
                if is_detailed:
                    per_mass = strength * plain.per_mass
                    fit = Fit(data, details, rows, distinct, by_class, per_mass, split)
                    outcome = solve(problem, walk, tol, max_iter, fit)
                else:
                    outcome = solve(problem, walk, tol, max_iter)
                endings[split, level], strains[split, level] = outcome
                if fits_means:
                    details.noises[split, level] = _noise(problem)
                if centres:
                    centre_classes(problem, theta)
                asked = query_offsets[split], query_offsets[split + 1]
                decide(data, query, asked, scaler, coded, theta, decisions[level])

    def call(
        halt: Bools, data: Data, settings: Settings, splits: Splits, room: OutFloats3, fits: Fits,
        details: Details = PLAIN,
    ) -> None:  # fmt: skip
        fit_splits(halt, data, settings, splits, room, fits, details)

    return call
