"""Derivatives of the penalised multinomial log-loss.

Class 0 is the reference: the parameters are one padded row of coefficients for each other
class, laid end to end. The Hessian is then regular, and two classes are a special case.
"""

from typing import NamedTuple

from fastresample._jit import helper, inlined
from fastresample._simd import (
    LANES,
    add,
    divide,
    exponential,
    lane_sums,
    load,
    maximum,
    multiply,
    multiply_add,
    splat,
    splat_at,
    store,
    subtract,
)
from fastresample._types import Floats, Floats3, OutFloats, OutFloats2, OutFloats3, OutInts
from fastresample.fitters._cholesky import factorise
from fastresample.fitters._gram import add_outer_products

ROWS_PER_PASS = 64
"""Few enough to stay in the first cache between their two uses."""


class Sample(NamedTuple):
    """Distinct rows, copied together and padded with weightless ones to a multiple of `LANES`."""

    rows: OutFloats2
    codes: OutInts
    weights: OutFloats
    shares: OutFloats2
    """Room for one pass's probabilities, classes × rows."""
    picked: OutFloats3
    """Room for some of one pass's rows, plain and weighted."""


@helper
def _probabilities(rows: OutFloats2, start: int, n: int, theta: Floats, out: OutFloats2) -> None:
    """Of `n` rows from `start`, for each class but the reference."""
    n_classes, width = out.shape[0], rows.shape[1]
    for i in range(0, n, LANES):
        at = (start + i) * width
        for k in range(1, n_classes):
            a = b = c = d = splat(0.0)
            for j in range(0, width, LANES):
                lanes = load(theta, (k - 1) * width + j)
                a = multiply_add(load(rows, at + j), lanes, a)
                b = multiply_add(load(rows, at + width + j), lanes, b)
                c = multiply_add(load(rows, at + 2 * width + j), lanes, c)
                d = multiply_add(load(rows, at + 3 * width + j), lanes, d)
            store(out, k * ROWS_PER_PASS + i, lane_sums(a, b, c, d))
    if n_classes == 2:
        for at in range(ROWS_PER_PASS, ROWS_PER_PASS + n, LANES):
            odds = exponential(load(out, at))
            store(out, at, divide(odds, add(odds, splat(1.0))))
        return
    for i in range(0, n, LANES):
        places = range(ROWS_PER_PASS + i, out.size, ROWS_PER_PASS)
        highest = splat(0.0)
        for at in places:
            highest = maximum(highest, load(out, at))
        total = exponential(subtract(splat(0.0), highest))
        for at in places:
            odds = exponential(subtract(load(out, at), highest))
            store(out, at, odds)
            total = add(total, odds)
        per_total = divide(splat(1.0), total)
        for at in places:
            store(out, at, multiply(load(out, at), per_total))


@inlined
def _coupling(n_classes: int) -> float:
    """With many classes the penalty falls on each one's distance from the mean of all."""
    return 1 / n_classes if n_classes > 2 else 0.0


@helper
def find_gradient(sample: Sample, penalty: Floats, theta: Floats, gradient: OutFloats) -> None:
    rows, codes, weights, shares, _ = sample
    n_classes, width = shares.shape[0], rows.shape[1]
    for j in range(0, width, LANES):
        mean = splat(0.0)
        for at in range(j, theta.size, width):
            mean = multiply_add(splat(_coupling(n_classes)), load(theta, at), mean)
        for at in range(j, theta.size, width):
            store(gradient, at, multiply(load(penalty, j), subtract(load(theta, at), mean)))
    for start in range(0, rows.shape[0], ROWS_PER_PASS):
        n = min(ROWS_PER_PASS, rows.shape[0] - start)
        _probabilities(rows, start, n, theta, shares)
        for k in range(1, n_classes):
            residuals, own_codes, own_weights = shares[k], codes[start:], weights[start:]
            for i in range(n):
                residuals[i] = (residuals[i] - (own_codes[i] == k)) * own_weights[i]
        for i in range(0, n, LANES):
            for k in range(1, n_classes):
                at, own = (start + i) * width, k * ROWS_PER_PASS + i
                a, b = splat_at(shares, own), splat_at(shares, own + 1)
                c, d = splat_at(shares, own + 2), splat_at(shares, own + 3)
                for j in range(0, width, LANES):
                    total = multiply(a, load(rows, at + j))
                    total = multiply_add(b, load(rows, at + width + j), total)
                    total = multiply_add(c, load(rows, at + 2 * width + j), total)
                    total = multiply_add(d, load(rows, at + 3 * width + j), total)
                    place = (k - 1) * width + j
                    store(gradient, place, add(total, load(gradient, place)))


@helper
def add_curvature(
    sample: Sample, theta: Floats, sign: float, negligible: float, curvature: OutFloats3
) -> None:
    """The loss's Hessian, as one lower triangle for each pair of classes.

    It only steers the search, so a row is left out where its factor is `negligible`, as most
    are in a model that fits well.
    """
    rows, _, weights, shares, picked = sample
    n_classes, width, plain, weighted = shares.shape[0], rows.shape[1], picked[0], picked[1]
    for start in range(0, rows.shape[0], ROWS_PER_PASS):
        n = min(ROWS_PER_PASS, rows.shape[0] - start)
        _probabilities(rows, start, n, theta, shares)
        pair = 0
        for k in range(1, n_classes):
            for other in range(1, k + 1):
                n_picked = 0
                for i in range(n):
                    bend = weights[start + i] * shares[k, i] * ((k == other) - shares[other, i])
                    if abs(bend) <= negligible:
                        continue
                    for j in range(0, width, LANES):
                        lanes = load(rows, (start + i) * width + j)
                        store(plain, n_picked * width + j, lanes)
                        store(weighted, n_picked * width + j, multiply(splat(sign * bend), lanes))
                    n_picked += 1
                if n_picked:
                    add_outer_products(plain, weighted, n_picked, curvature, pair * width * width)
                pair += 1


@helper
def factorise_hessian(
    curvature: Floats3, penalty: Floats, n_used: int, least_pivot: float, factor: OutFloats2
) -> bool:
    """Columns from `n_used` on are zero, and get a pivot that passes."""
    width, size = penalty.size, factor.shape[1]
    coupling, pair = _coupling(size // width + 1), 0
    for left in range(0, size, width):
        for top in range(0, left + 1, width):
            for i in range(width):
                for j in range(i):
                    value = curvature[pair, i, j]
                    factor[top + i, left + j] = factor[top + j, left + i] = value
                ridge = penalty[i] * ((top == left) - coupling)
                filler = 1 + 2 * least_pivot if top == left and i >= n_used else 0.0
                factor[top + i, left + i] = curvature[pair, i, i] + ridge + filler
            pair += 1
    return factorise(factor, size, least_pivot)
