"""The fits of `LogisticRegressionCV`: each penalty starts where the one before stopped."""

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Bools, Floats2, OutFloats3
from fastresample.fitters.paths._cholesky import copy
from fastresample.fitters.paths.logistic._codes import new_coded
from fastresample.fitters.paths.logistic._lbfgs import follow_lbfgs
from fastresample.fitters.paths.logistic._line_search import MEMORY, Walk
from fastresample.fitters.paths.logistic._loss import ASTRAY, new_problem, set_penalty
from fastresample.fitters.paths.logistic._splits import (
    Data,
    Fits,
    Settings,
    Splits,
    count_copies,
    decide,
    weigh_rows,
)
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS, fill_tiles

LACKS_CLASS = ASTRAY + 1


@kernel
def follow_strengths(
    halt: Bools,
    data: Data,
    settings: Settings,
    sets: Splits,
    strengths: Floats2,
    room: OutFloats3,
    fits: Fits,
    thetas: OutFloats3,
) -> None:
    """`strengths` and `thetas` are by set and level; the latter hold each set's start at first.

    A set whose first ending is set is left out, and so are the levels after one that fails.
    """
    keep_loops_plain()
    (_, tol, max_iter, shakes, _), (decisions, endings, strains) = settings, fits
    (_, n_levels, size), n_outputs, n_rows = thetas.shape, decisions.shape[2], len(data.table)
    lines, history, scalars = (
        np.empty((5, size)),
        np.empty((MEMORY, 2, size)),
        np.empty((MEMORY, 3)),
    )
    walk = Walk(lines[0], lines[1], lines[2], lines[3], lines[4], history, scalars)
    copies, distinct = np.zeros(n_rows), np.empty(n_rows + TILE_ROWS, np.int64)
    by_class = np.empty(max(n_outputs, 2))
    for at in range(len(thetas)):
        if endings[at, 0]:
            continue
        rows = sets.train[sets.train_offsets[at] : sets.train_offsets[at + 1]]
        tiles, scaler = (
            room[: -(-count_copies(rows, copies, distinct) // TILE_ROWS)],
            sets.scalers[at],
        )
        if not weigh_rows(data, distinct, copies, by_class, tiles):
            endings[at, 0] = LACKS_CLASS
            continue
        fill_tiles(data.table, distinct, len(tiles), scaler, tiles)
        for tile in range(len(tiles)):
            for j in range(len(shakes)):
                for i in range(TILE_ROWS):
                    tiles[tile, j, i] *= shakes[j, i]
        slots, hits = sets.slots[at], sets.hits[at]
        coded = new_coded(data.combinations, distinct, len(tiles), slots, hits, n_outputs)
        problem = new_problem(halt, tiles, coded, data.n_columns, n_outputs, False, False)
        copy(thetas, at * n_levels * size, walk.theta, 0, size)
        for level in range(n_levels):
            set_penalty(problem, strengths[at, level], data.n_features)
            endings[at, level], strains[at, level] = follow_lbfgs(problem, walk, tol, max_iter)
            if endings[at, level] == ASTRAY:
                break
            copy(walk.theta, 0, thetas, (at * n_levels + level) * size, size)
            asked = sets.query_offsets[at], sets.query_offsets[at + 1]
            decide(data, sets.query, asked, scaler, coded, walk.theta, decisions[level])
