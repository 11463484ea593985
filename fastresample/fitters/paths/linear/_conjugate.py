"""The steps that scikit-learn takes on a sparse matrix, on its cross-products.

`Ridge` then runs conjugate gradients, and `LinearRegression` LSQR (Paige and Saunders, 1982), which
has the same iterates and another rule to stop. Both stop short of the optimum, and magnify
rounding, so each fit is repeated with its targets' products shaken in the last digits.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastresample._core._interrupts import haltable
from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    lane_sums,
    load,
    multiply_add,
    splat,
    store,
)
from fastresample._core._types import Bools, Floats, Floats2, Ints, OutFloats2, OutFloats3
from fastresample.fitters._verdicts import TRUSTED
from fastresample.fitters.paths._cholesky import add_multiple, dot
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION, Grams, Products
from fastresample.fitters.paths._grouped import grouped

DRIFTS = 2
_SHAKE = 1e-13
_WORST_CONDITION = 1e8
_HARMLESS = 0.05
"""Over the root of the number of rows, in residuals' spreads. Even all one way, it moves a squared
error by a thirtieth of a half-width."""


@grouped
class Stopping(NamedTuple):
    tol: float
    max_iter: int
    is_lsqr: bool


def follow_gradients(
    source: Products,
    query: RowSets,
    n_rows: int,
    alphas: Sequence[float],
    stopping: Stopping,
    values: Sequence[Floats2],
) -> Ints:
    """Gives the verdicts, by penalty and split."""
    p, ones, width = source.n_features, source.ones, source.origin.size
    codes = np.empty((len(alphas), len(query)), np.int64)
    room = np.zeros((4, width))
    for splits, entries, grams, predict in source.chunks():
        shape, sizes = (len(grams.shift), source.n_targets), query.sizes[splits]
        is_plain = grams.magnitude[:, p:ones] <= MAX_AMPLIFICATION * _squares(grams)[:, p:ones]
        for alpha, own, verdicts in zip(alphas, values, codes, strict=True):
            results = []
            for shake in (_SHAKE, 0.0):
                coefficients, squares = np.zeros((*shape, width)), np.empty(shape)
                haltable(_descend, 100 * grams.size)(
                    grams, p, alpha, stopping, _shaking(shake, width), room, coefficients, squares
                )
                centred = np.einsum("stj,sj->st", coefficients[:, :, :p], grams.shift[:, :p])
                coefficients[:, :, ones] = grams.shift[:, p:ones] - centred
                predict(coefficients, own[entries])
                results.append(own[entries].copy())
            gaps = np.add.reduceat(
                np.vstack([np.subtract(*results) ** 2, np.zeros(shape[1])]), sizes.cumsum() - sizes
            )
            allowed = _HARMLESS**2 / n_rows * squares / grams.products[:, ones, ones, None]
            is_near = (gaps <= allowed * sizes[:, None]) | (sizes[:, None] == 0)
            verdicts[splits] = np.where((is_near & is_plain).all(axis=1), TRUSTED, DRIFTS)
    return codes


def _squares(grams: Grams) -> Floats2:
    diagonal: Floats2 = np.einsum("sjj->sj", grams.products)
    return diagonal


@lru_cache(8)
def _shaking(size: float, width: int) -> Floats:
    return 1 + size * np.random.RandomState(0).standard_normal(width)


@kernel
def _descend(
    halt: Bools,
    grams: Grams,
    p: int,
    alpha: float,
    stopping: Stopping,
    shakes: Floats,
    room: OutFloats2,
    coefficients: OutFloats3,
    squares: OutFloats2,
) -> None:
    """`squares` gets the residuals' sums of squares. `room` is zero from column `p` on."""
    keep_loops_plain()
    products, (tol, max_iter, is_lsqr), width = grams.products, stopping, room.shape[1]
    residual, heading, product = 0, width, 2 * width
    for split in range(len(products)):
        for target in range(coefficients.shape[1]):
            at, whole = (
                (split * coefficients.shape[1] + target) * width,
                products[split, p + target, p + target],
            )
            for j in range(p):
                room[0, j] = room[1, j] = products[split, p + target, j] * shakes[j]
            first = norm = dot(room, residual, room, residual, width)
            left, trace, inverse_trace, carried = whole, 0.0, 0.0, 0.0
            for _ in range(max_iter):
                if halt[0] or not norm > (0.0 if is_lsqr else tol * tol * first):
                    break
                for i in range(0, p, LANES):
                    a = b = c = d = splat(0.0)
                    line = (split * width + i) * width
                    for j in range(0, width, LANES):
                        lanes = load(room, heading + j)
                        a = multiply_add(lanes, load(products, line + j), a)
                        b = multiply_add(lanes, load(products, line + width + j), b)
                        c = multiply_add(lanes, load(products, line + 2 * width + j), c)
                        d = multiply_add(lanes, load(products, line + 3 * width + j), d)
                    total = multiply_add(
                        splat(alpha), load(room, heading + i), lane_sums(a, b, c, d)
                    )
                    store(room, product + i, total)
                for j in range(p, width):
                    room[2, j] = 0.0
                bend = dot(room, heading, room, product, width)
                step, inverse_trace = (
                    norm / bend,
                    inverse_trace + dot(room, heading, room, heading, width) / bend,
                )
                add_multiple(step, room, heading, coefficients, at, width)
                add_multiple(-step, room, product, room, residual, width)
                last, norm = norm, dot(room, residual, room, residual, width)
                left, trace, carried = (
                    left - step * last,
                    trace + 1 / step + carried,
                    norm / last / step,
                )
                for j in range(p):
                    room[1, j] = room[0, j] + norm / last * room[1, j]
                if (
                    is_lsqr
                ):  # Its estimates of the matrix's norms are the traces of Lanczos' matrix.
                    length = np.sqrt(trace * dot(coefficients, at, coefficients, at, width))
                    is_solved = np.sqrt(max(left, 0.0)) <= tol * (np.sqrt(whole) + length)
                    is_singular = trace * inverse_trace >= _WORST_CONDITION**2
                    if is_solved or is_singular or norm <= tol * tol * trace * left:
                        break
            squares[split, target] = left - alpha * dot(coefficients, at, coefficients, at, width)
