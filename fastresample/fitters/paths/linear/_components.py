"""The components of partial least squares, with one product by X'X each and X left as it is.

This is the second of Dayal and MacGregor's (1997) improved kernel algorithms. X'X is never formed,
since that squares the condition of spectra. It is applied through rows that have it as their
cross-products: the training rows, or the triangular factor of all rows less the test rows.
"""

from typing import NamedTuple

import numpy as np

from fastresample._core._jit import kernel, uncounted
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    lane_sums,
    load,
    multiply_add,
    splat,
    splat_at,
    store,
)
from fastresample._core._types import (
    EPSILON,
    Bools,
    Floats,
    Floats2,
    Ints,
    OutFloats,
    OutFloats2,
    OutFloats3,
    OutInts2,
)
from fastresample.fitters._verdicts import TRUSTED
from fastresample.fitters.paths._cholesky import add_multiple, copy, dot
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION
from fastresample.fitters.paths._grouped import grouped

ILL_CONDITIONED, EXHAUSTED, UNSETTLED = 1, 2, 3
_WORST_AMPLIFICATION = MAX_AMPLIFICATION / 8
"""Of one component, since the errors of many add up."""
_LEAST_COVARIANCE = 1e-26
"""Squared, and relative to the sizes of X and y. What is left below it is mostly rounding."""
_LEAST_TARGET = 1e-28
"""A mean square. The estimator takes residuals under 2e-15 to be zero, whatever their unit."""


@grouped
class Rows(NamedTuple):
    """By split, a set of rows of `table`. With a `triangle`, they are taken from it."""

    table: Floats2
    triangle: Floats2
    rows: Ints
    offsets: Ints


@grouped
class Moments(NamedTuple):
    """By split and column of the table."""

    means: Floats2
    factors: Floats2
    sizes: Floats2
    """Sums of squares after the factors, and before anything was subtracted."""
    counts: Floats


@grouped
class Search(NamedTuple):
    n_features: int
    wanted: Ints
    """Numbers of components, ascending."""
    tol: float
    max_iter: int


@uncounted
def _add_rows(
    table: Floats2, rows: Ints, first: int, stop: int, sign: float, work: OutFloats2
) -> float:
    """Add to line 1 of `work` each row times its product with line 0. Gives their squares' sum.

    Without `rows`, they are those of an upper triangle.
    """
    keep_loops_plain()
    width, squares = table.shape[1], 0.0
    for entry in range(first, stop, LANES):
        a, b = entry, min(entry + 1, stop - 1)
        c, d, start = min(entry + 2, stop - 1), min(entry + 3, stop - 1), entry
        if rows.size:
            a, b, c, d, start = rows[a], rows[b], rows[c], rows[d], 0
        a, b, c, d = a * width, b * width, c * width, d * width
        s = t = u = v = splat(0.0)
        for j in range(start, width, LANES):
            lanes = load(work, j)
            s = multiply_add(load(table, a + j), lanes, s)
            t = multiply_add(load(table, b + j), lanes, t)
            u = multiply_add(load(table, c + j), lanes, u)
            v = multiply_add(load(table, d + j), lanes, v)
        at = 2 * width
        store(work, at, lane_sums(s, t, u, v) * splat(sign))
        for spare in range(stop - entry, LANES):
            work[2, spare] = 0.0
        squares += dot(work, at, work, at, LANES)
        s, t = splat_at(work, at), splat_at(work, at + 1)
        u, v = splat_at(work, at + 2), splat_at(work, at + 3)
        for j in range(start, width, LANES):
            lanes = multiply_add(load(table, a + j), s, load(work, width + j))
            lanes = multiply_add(load(table, b + j), t, lanes)
            lanes = multiply_add(load(table, c + j), u, lanes)
            store(work, width + j, multiply_add(load(table, d + j), v, lanes))
    return squares


@uncounted
def _multiply(
    data: Rows, moments: Moments, split: int, p: int, ones: int, work: OutFloats2
) -> tuple[float, float]:
    """Line 0 of `work` weights scaled columns into a score, and comes to weight the table's.

    Line 1 gets the score's products with the scaled features. Gives its sum of squares, and that
    before anything was subtracted.
    """
    keep_loops_plain()
    (table, triangle, rows, offsets), (means, factors, _, _) = data, moments
    width, at = table.shape[1], split * table.shape[1]
    for j in range(0, width, LANES):
        store(work, j, load(work, j) * load(factors, at + j))
        store(work, width + j, splat(0.0))
    work[0, ones] = -dot(work, 0, means, at, width)
    sign = -1.0 if triangle.size else 1.0
    whole = _add_rows(triangle, rows[:0], 0, len(triangle), 1.0, work)
    own = _add_rows(table, rows, offsets[split], offsets[split + 1], sign, work)
    total = splat(-work[1, ones])
    for j in range(0, width, LANES):
        lanes = multiply_add(total, load(means, at + j), load(work, width + j))
        store(work, width + j, lanes * load(factors, at + j))
    for j in range(p, width):
        work[1, j] = 0.0
    return whole + sign * own, whole + own


@uncounted
def _find_weights(
    covariances: Floats2, search: Search, noise: float, weights: OutFloats, work: OutFloats2
) -> bool:
    """By the estimator's power iteration from the first target. False unless it surely stops."""
    keep_loops_plain()
    n_targets, width = covariances.shape
    copy(covariances, 0, work, 0, width)
    for step in range(1, search.max_iter):
        per_length = 1 / np.sqrt(dot(work, 0, work, 0, width))
        for j in range(0, width, LANES):
            lanes = load(work, j) * splat(per_length)
            store(work, width + j, lanes - load(weights, j))
            store(weights, j, lanes)
            store(work, j, splat(0.0))
        if n_targets == 1:
            return True
        change = np.sqrt(dot(work, width, work, width, width)) - np.sqrt(search.tol)
        if step > 1 and change < noise:
            return bool(change < -noise)
        for at in range(0, n_targets * width, width):
            add_multiple(dot(covariances, at, weights, 0, width), covariances, at, work, 0, width)
    return False


@kernel
def find_components(
    halt: Bools,
    data: Rows,
    moments: Moments,
    search: Search,
    coefficients: OutFloats3,
    codes: OutInts2,
) -> None:
    """`codes` is by wanted number and split, and `coefficients` by both, as a `Chunk` has them."""
    keep_loops_plain()
    (means, factors, sizes, counts), p, wanted = moments, search.n_features, search.wanted
    n_splits, (_, n_targets, width) = counts.size, coefficients.shape
    ones, work, weights = p + n_targets, np.empty((3, width)), np.empty(width)
    covariances, slopes = np.empty((n_targets, width)), np.empty((n_targets, width))
    rotations, loadings = np.empty((wanted[-1], width)), np.empty((wanted[-1], width))
    for split in range(n_splits):
        size = target_size = 0.0
        for j in range(p):
            size += sizes[split, j]
        for target in range(n_targets):
            for j in range(width):
                work[0, j], slopes[target, j], weights[j] = j == p + target, 0.0, 0.0
            _multiply(data, moments, split, p, ones, work)
            copy(work, width, covariances, target * width, width)
            target_size += sizes[split, p + target]
        level, code = 0, TRUSTED
        for component in range(wanted[-1]):
            first = dot(covariances, 0, covariances, 0, width) / (size * sizes[split, p])
            share = dot(covariances, 0, covariances, 0, covariances.size) / (size * target_size)
            least = max(_LEAST_COVARIANCE, _LEAST_TARGET * counts[split] / sizes[split, p])
            if halt[0] or not first > least:
                code = EXHAUSTED
                break
            if not _find_weights(covariances, search, 64 * EPSILON / first**0.5, weights, work):
                code = UNSETTLED
                break
            for at in range(0, component * width, width):
                add_multiple(
                    -dot(loadings, at, weights, 0, width), rotations, at, weights, 0, width
                )
            copy(weights, 0, work, 0, width)
            squares, gross = _multiply(data, moments, split, p, ones, work)
            length = dot(weights, 0, weights, 0, width) * max(1.0, share / first)
            if not np.sqrt(gross * size * length) < _WORST_AMPLIFICATION * squares:
                code = ILL_CONDITIONED
                break
            copy(weights, 0, rotations, component * width, width)
            for j in range(0, width, LANES):
                store(loadings, component * width + j, load(work, width + j) * splat(1 / squares))
            for target in range(n_targets):
                slope = dot(covariances, target * width, weights, 0, width) / squares
                add_multiple(-slope, work, width, covariances, target * width, width)
                add_multiple(
                    slope / factors[split, p + target], work, 0, slopes, target * width, width
                )
            if component + 1 == wanted[level]:
                number = level * n_splits + split
                copy(slopes, 0, coefficients, number * slopes.size, slopes.size)
                for target in range(n_targets):
                    coefficients[number, target, ones] += means[split, p + target]
                level += 1
        for each in range(wanted.size):
            codes[each, split] = TRUSTED if each < level else code
