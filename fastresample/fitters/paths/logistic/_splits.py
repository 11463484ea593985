"""Logistic regression on many splits: each is laid out, solved and predicted while in the cache."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import kernel, uncounted
from fastresample._core._simd import keep_loops_plain
from fastresample._core._truth import weight_of
from fastresample._core._types import (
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
from fastresample.fitters.paths.logistic._line_search import MEMORY, Walk
from fastresample.fitters.paths.logistic._loss import ASTRAY, CONVERGED, new_problem, set_penalty
from fastresample.fitters.paths.logistic._newton import centre_classes
from fastresample.fitters.paths.logistic._tiles import (
    CLASSES,
    TILE_ROWS,
    WEIGHTS,
    fill_tiles,
    linear_value,
)

LACKS_CLASS, UNSURE_SCALE = ASTRAY + 1, ASTRAY + 2
"""Further endings: why a training set cannot be fitted."""


@grouped
class Data(NamedTuple):
    table: Floats2
    """X, the intercept's ones, and zeros to fill the lanes."""
    n_features: int
    n_columns: int
    codes: Ints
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
    """By split, a line of shifts and one of factors."""
    hits: Floats2
    slots: Ints3
    """Both by split, as `Coded` has them."""


@grouped
class Fits(NamedTuple):
    """`decisions` is by strength, entry and output; the others are by split and strength."""

    decisions: OutFloats3
    endings: OutInts2
    strains: OutFloats2


@uncounted
def _count_copies(rows: Ints, copies: OutFloats, distinct: OutInts) -> int:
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
def _weigh_rows(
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
def _decide(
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


def split_fitter(solve: Callable[..., tuple[int, float]], is_newton: bool) -> Any:
    """A kernel for one solver, so that only the solvers in use are compiled."""

    @kernel
    def fit_splits(
        halt: Bools, data: Data, settings: Settings, splits: Splits, room: OutFloats3, fits: Fits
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
            tiles = room[: -(-_count_copies(rows, copies, distinct) // TILE_ROWS)]
            scaler = scalers[split]
            for j in range(n_features):
                obstacle = obstacle if scaler[1, j] > 0 else UNSURE_SCALE
            if not _weigh_rows(data, distinct, copies, by_class, tiles):
                obstacle = LACKS_CLASS
            fill_tiles(table, distinct, len(tiles), scaler, tiles)
            for j in range(len(shakes)):
                for tile in range(len(tiles)):
                    for i in range(TILE_ROWS):
                        tiles[tile, j, i] *= shakes[j, i]
            coded = new_coded(
                combinations, distinct, len(tiles), slots[split], hits[split], n_outputs
            )
            problem = new_problem(halt, tiles, coded, n_columns, n_outputs, is_single, is_newton)
            for level in range(strengths.size):
                endings[split, level] = max(endings[split, level], obstacle)
                if endings[split, level] != CONVERGED:
                    continue
                set_penalty(problem, strengths[level], n_features)
                theta.fill(0.0)
                endings[split, level], strains[split, level] = solve(problem, walk, tol, max_iter)
                if is_newton:
                    centre_classes(problem, theta)
                asked = query_offsets[split], query_offsets[split + 1]
                _decide(data, query, asked, scaler, coded, theta, decisions[level])

    return fit_splits
