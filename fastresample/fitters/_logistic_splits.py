"""Fit a logistic model on a universe of rows, and from there on each of its training sets."""

import numpy as np

from fastresample._jit import helper, kernel
from fastresample._simd import LANES, load, multiply, multiply_add, splat_at, store
from fastresample._truth import weight_of
from fastresample._types import (
    Bools,
    Floats,
    Floats2,
    Ints,
    OutBools,
    OutFloats,
    OutFloats2,
    OutFloats3,
)
from fastresample.fitters._cholesky import add_multiple, copy, dot
from fastresample.fitters._gram import is_spread_sound
from fastresample.fitters._logistic_loss import (
    ROWS_PER_PASS,
    Sample,
    add_curvature,
    factorise_hessian,
)
from fastresample.fitters._logistic_solver import (
    hessian_cost,
    minimise,
    new_solver,
    renew_curvature,
)

_LEAST_PIVOT = 1e-11
"""Per unit of weight. Less means collinear columns or separable classes."""
_STEPS_SAVED_BY_OWN_HESSIAN = 12


@kernel
def standardise(X: Floats2, centres: bool, table: OutFloats2, units: OutFloats2) -> None:
    """`table` gets ``(X - units[0]) / units[1]`` and a column of ones. Both come zeroed."""
    n_rows, p = X.shape
    for row in range(n_rows if centres else 0):
        for j in range(p):
            units[0, j] += X[row, j] * (1 / n_rows)
    for row in range(n_rows):
        for j in range(p):
            units[1, j] += (X[row, j] - units[0, j]) ** 2
    for j in range(p):
        units[1, j] = np.sqrt(units[1, j] / n_rows) if units[1, j] > 0 else 1.0
    for row in range(n_rows):
        for j in range(p):
            table[row, j] = (X[row, j] - units[0, j]) / units[1, j]
        table[row, p] = 1.0


@helper
def _new_sample(n_rows: int, n_classes: int, width: int) -> Sample:
    return Sample(
        np.empty((n_rows + LANES, width)), np.empty(n_rows + LANES, np.int64),
        np.empty(n_rows + LANES), np.zeros((n_classes, ROWS_PER_PASS)),
        np.empty((2, ROWS_PER_PASS, width)),
    )  # fmt: skip


@helper
def _gather(table: Floats2, codes: Ints, rows: Ints, counts: Floats, room: Sample) -> Sample:
    """The given rows, weighted by their counts alone."""
    width, n_rows = table.shape[1], -(-rows.size // LANES) * LANES
    own_rows, own_codes, own_weights, shares, picked = room
    for i in range(n_rows):
        row = rows[min(i, rows.size - 1)]
        copy(table, row * width, own_rows, i * width, width)
        own_codes[i], own_weights[i] = codes[row], counts[row] if i < rows.size else 0.0
    return Sample(own_rows[:n_rows], own_codes[:n_rows], own_weights[:n_rows], shares, picked)


@helper
def _find_scales(
    sample: Sample, units: Floats2, scales: bool, means: OutFloats, penalty: OutFloats
) -> bool:
    """The scaler's means, and the penalty that is 1 on the coefficients that the model sees."""
    rows, counts, p = sample.rows, sample.weights, units.shape[1]
    width = rows.shape[1]
    means.fill(0.0)
    penalty.fill(0.0)
    for start in range(0, rows.shape[0], ROWS_PER_PASS):
        for j in range(0, width, LANES):
            total, squares = load(means, j), load(penalty, j)
            for i in range(start, min(start + ROWS_PER_PASS, rows.shape[0])):
                lanes, count = load(rows, i * width + j), splat_at(counts, i)
                total = multiply_add(count, lanes, total)
                squares = multiply_add(multiply(count, lanes), lanes, squares)
            store(means, j, total)
            store(penalty, j, squares)
    n_rows = float(means[p])
    for j in range(p):
        means[j] /= n_rows
        squares, penalty[j] = penalty[j] / n_rows, 1 / units[1, j] ** 2
        spread = squares - means[j] ** 2
        if scales and is_spread_sound(
            spread, squares, means[j] + units[0, j] / units[1, j], n_rows
        ):
            penalty[j] = spread
        elif scales:  # The scaler leaves a constant column alone; a nearly constant one is unsure.
            for i in range(rows.shape[0]):
                if rows[i, j] != rows[0, j]:
                    return False
    means[p] = penalty[p] = 0.0
    return True


@helper
def _weigh(sample: Sample, rows: Ints, weights: Floats, by_class: Floats) -> None:
    for i in range(rows.size):
        sample.weights[i] *= weight_of(weights, rows[i]) * by_class[sample.codes[i]]


@helper
def _weigh_classes(
    sample: Sample, rows: Ints, weights: Floats, given: Floats, by_class: OutFloats
) -> float:
    """Fill in the classes' weights, which are balanced if none are given.

    Gives the total weight, or NaN if a class has none: its intercept has no optimum.
    """
    by_class.fill(0.0)
    for i in range(rows.size):
        by_class[sample.codes[i]] += sample.weights[i] * weight_of(weights, rows[i])
    total = mass = 0.0
    for k in range(by_class.size):
        total += by_class[k]
    for k in range(by_class.size):
        own = by_class[k]
        by_class[k] = given[k] if given.size else total / (by_class.size * own)
        mass += own * by_class[k] if own * by_class[k] > 0 else np.nan
    return mass


@kernel
def fit_splits(
    table: Floats2,
    units: Floats2,
    codes: Ints,
    weights: Floats,
    class_weights: Floats,
    intercept: bool,
    centres: bool,
    scales: bool,
    strengths: Floats,
    in_universe: Floats,
    is_complement: Bools,
    defining: Ints,
    offsets: Ints,
    is_universe: bool,
    optima: OutFloats2,
    curvatures: OutFloats2,
    factors: OutFloats3,
    universe_class_weights: OutFloats,
    coefficients: OutFloats3,
    is_trusted: OutBools,
) -> None:
    """For each split and each of the falling `strengths` of the penalty.

    The four arrays from `optima` on describe the fit on the universe, whose rows' counts are
    `in_universe`. They are written if `is_universe`, and else read. `coefficients` and
    `is_trusted` are by strength, then split, and come zeroed.
    """
    n_rows, width = table.shape
    p, n_classes, size = units.shape[1], universe_class_weights.size, optima.shape[1]
    solver = new_solver(n_classes, width)
    theta, curvature, factor = solver.theta, solver.curvature, solver.factor
    room, test_room = _new_sample(n_rows, n_classes, width), _new_sample(n_rows, n_classes, width)
    counts, by_class = np.empty(n_rows), np.empty(n_classes)
    train_rows, test_rows = np.empty(n_rows + 1, np.int64), np.empty(n_rows + 1, np.int64)
    shift, unit_penalty, penalty = np.empty(width), np.empty(width), np.empty(width)
    n_used = p + intercept

    for split in range(is_complement.size):
        for row in range(n_rows):
            counts[row] = in_universe[row] if is_complement[split] else 0.0
        n_train = n_test = 0
        for row in defining[offsets[split] : offsets[split + 1]]:
            test_rows[n_test] = row
            n_test += is_complement[split] and counts[row] > 0
            counts[row] = 0.0 if is_complement[split] else counts[row] + 1
        for row in range(n_rows):
            train_rows[n_train] = row
            n_train += counts[row] > 0
        train = _gather(table, codes, train_rows[:n_train], counts, room)
        mass = _weigh_classes(train, train_rows[:n_train], weights, class_weights, by_class)
        if not (mass > 0 and _find_scales(train, units, scales, shift, unit_penalty)):
            continue
        _weigh(train, train_rows[:n_train], weights, by_class)
        if not intercept:  # The column of ones goes, and nothing absorbs the scaler's means.
            for j in range(p + 1):
                shift[j] = 1.0 if j == p else shift[j] * centres
            for i in range(train.rows.shape[0]):
                add_multiple(-1.0, shift, 0, train.rows, i * width, width)
        downdates = is_complement[split] and intercept and n_test < n_train
        test = _gather(table, codes, test_rows[: n_test * downdates], in_universe, test_room)
        _weigh(test, test_rows[: n_test * downdates], weights, universe_class_weights)
        cost = hessian_cost(n_test if downdates else n_train, n_train, size)
        least_pivot = _LEAST_PIVOT * mass

        for level in range(strengths.size):
            weakest = 1.0
            for j in range(width):
                penalty[j] = strengths[level] * unit_penalty[j]
                weakest = min(weakest, penalty[j] if j < p else 1.0)
            # All such rows together curve the loss less than the penalty does.
            negligible = 0.3 * min(weakest, mass / 100) / n_rows
            doubt, has_curvature = np.inf, is_universe and level > 0
            if not is_universe:
                copy(optima, level * size, theta, 0, size)
                copy(theta, 0, solver.anchor, 0, size)
                if np.isnan(theta[0]):
                    continue
                if cost > _STEPS_SAVED_BY_OWN_HESSIAN:
                    # Where only held-out rows curve the loss, the penalty is all that is left.
                    copy(factors, level * factor.size, factor, 0, factor.size)
                    doubt = 1 / weakest
                elif downdates:
                    copy(curvatures, level * curvature.size, curvature, 0, curvature.size)
                    add_curvature(test, theta, -1.0, negligible, curvature)
                    has_curvature = True
            elif level == 0 and cost > _STEPS_SAVED_BY_OWN_HESSIAN:
                for j in range(size):  # The Hessian at zero is not worth its price.
                    factor[size, j] = 1 / np.sqrt(mass / 4 + penalty[j % width])
                doubt = (1 + mass) / weakest
            if has_curvature and factorise_hessian(curvature, penalty, n_used, least_pivot, factor):
                doubt = 1.0
            if not minimise(train, penalty, n_used, least_pivot, negligible, solver, doubt):
                if is_universe:
                    return
                continue
            if is_universe:
                renew_curvature(train, negligible, solver)
                if not factorise_hessian(curvature, penalty, n_used, least_pivot, factor):
                    return
                copy(theta, 0, optima, level * size, size)
                copy(curvature, 0, curvatures, level * curvature.size, curvature.size)
                copy(factor, 0, factors, level * factor.size, factor.size)
                for k in range(n_classes):
                    universe_class_weights[k] = by_class[k]
            at = level * is_complement.size + split
            is_trusted[at] = True
            _write_coefficients(theta, shift, -1 if intercept else p, coefficients[at])


@helper
def _write_coefficients(theta: Floats, shift: Floats, ones: int, out: OutFloats2) -> None:
    """As scikit-learn has them: with many classes, a row for each, summing to zero.

    Unless `ones` is negative, that column takes the place of the shift.
    """
    n_outputs, width = out.shape
    first = int(n_outputs > 1)
    copy(theta, 0, out, first * width, theta.size)
    for k in range(first, n_outputs if ones >= 0 else 0):
        out[k, ones] = -dot(out, k * width, shift, 0, width)
    for j in range(width * first):
        total = 0.0
        for k in range(n_outputs):
            total += out[k, j]
        for k in range(n_outputs):
            out[k, j] -= total / n_outputs
