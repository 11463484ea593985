"""The steps that scikit-learn's least squares take on a sparse matrix.

`Ridge` then runs conjugate gradients, and `LinearRegression` LSQR (Paige and Saunders, 1982), which
has the same iterates and another rule to stop. Both stop short of the optimum, and magnify
rounding, so each fit is repeated with its right side shaken in the last digits. If that
shows, chance decides where the solver stops, and the fit must agree with a much earlier and a much
later stop too.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastresample._core._interrupts import haltable
from fastresample._core._jit import kernel, uncounted
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    lane_sums,
    load,
    multiply_add,
    padded,
    splat,
    store,
)
from fastresample._core._types import (
    Array,
    Bools,
    Floats,
    Floats2,
    Floats3,
    Ints,
    OutFloats,
    OutFloats2,
)
from fastresample.fitters._verdicts import TRUSTED
from fastresample.fitters.paths._cholesky import add_multiple, copy, dot
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.linear._sparse_splits import (
    NO_MATRIX,
    Compressed,
    SparseSplit,
    has_cheap_products,
    sparse_splits,
)
from fastresample.fitters.steps._products import TableProducts
from fastresample.fitters.steps._tables import Numbers

DRIFTS = 2
_SHAKE = 1e-14
_UNSHAKEN = 1e-6
"""Of a harmless drift."""
_SLACK_OF_RIDGE, _SLACK_OF_LSQR = 2.0, 10.0
"""By how much chance moves the measure that each stops by. Without a penalty it dips and peaks."""
_WORST_CONDITION = 1e8
_SCATTERED = 0.02
"""In the errors' spreads: so much is harmless too if it moves their squares no further."""


@grouped
class Stopping(NamedTuple):
    tol: float
    max_iter: int
    """0 for the solver's default."""
    is_lsqr: bool


@grouped
class _System(NamedTuple):
    """The matrix is `products`, or if that is empty A'A for A = `rows` - `left` × `right`."""

    size: int
    products: Floats2
    rows: Compressed
    left: Floats
    right: Floats


class _Split(NamedTuple):
    system: _System
    sides: Floats2
    """By target, the right side."""
    squares: Floats
    """The targets' own, by which LSQR stops. NaN if they cancel."""
    mass: float
    entries: slice
    predict: Callable[[Floats2], Floats2]
    """From the solutions, by target."""


def harmless_drift(n_rows: int) -> float:
    """In the errors' spreads. Even all one way, it moves their squares by 1/28 of a half-width."""
    return 0.05 / float(np.sqrt(n_rows))


def follow_gradients(
    table: Numbers,
    intercept: bool,
    alphas: Sequence[float],
    stopping: Stopping,
    values: Sequence[Floats2],
) -> Ints:
    """Gives the verdicts, by penalty and split. All splits are wide, or none."""
    splits, n_rows = table.splits, table.splits.setting.task.n_rows
    codes = np.empty((len(alphas), len(splits)), np.int64)
    # With more columns than rows, ridge solves for the rows instead.
    is_dual = (splits.n_train < table.n_kept) & (not stopping.is_lsqr)
    is_narrow = has_cheap_products(table) and not is_dual[0]
    each = _by_products(table, intercept) if is_narrow else _by_rows(table, intercept, is_dual)
    slack = _SLACK_OF_LSQR if stopping.is_lsqr else _SLACK_OF_RIDGE
    for split, own in enumerate(each):
        most = (2 if stopping.is_lsqr else 10) * own.system.size
        limits = stopping._replace(max_iter=most if is_dual[split] else stopping.max_iter or most)
        for alpha, into, verdicts in zip(alphas, values, codes, strict=True):
            (plain,), left = _solve(own, alpha, limits, 0.0, np.ones(1))
            predicted = into[own.entries] = own.predict(plain)
            shaken = _solve(own, alpha, limits, _SHAKE, np.array([slack, 1, 1 / slack]))[0]
            drifts = np.array([own.predict(one) for one in shaken]) - predicted
            fitted = np.maximum(left, 0) / own.mass * len(predicted) * (not is_dual[split])
            # A wide fit has far smaller residuals than errors. Stacked rows hide the latter.
            errors = predicted - splits.truth.values[splits.query.rows[own.entries]]
            is_near = _are_harmless(drifts, errors * splits.is_shared, fitted, n_rows)
            if splits.setting.task.truth.is_classification:
                is_near &= bool((_labels(predicted + drifts) == _labels(predicted)).all())
            verdicts[split] = TRUSTED if is_near else DRIFTS
    return codes


def _labels(scores: Array) -> Array:
    return scores[..., 0] > 0 if scores.shape[-1] == 1 else scores.argmax(axis=-1)


def _are_harmless(drifts: Floats3, errors: Floats2, fitted: Floats, n_rows: int) -> bool:
    """`drifts` is by stop, entry and target; the errors' squares count at least `fitted`."""
    gaps, squares = (drifts**2).sum(axis=1), np.maximum(fitted, (errors**2).sum(axis=0))
    allowed = harmless_drift(n_rows) ** 2 * squares
    change = np.abs(2 * (drifts * errors).sum(axis=1) + gaps)
    cancels = (gaps <= _SCATTERED**2 * squares) & (change <= 2 * harmless_drift(n_rows) * squares)
    is_near = ((gaps <= allowed) | (cancels & errors.any())).all(axis=0)
    return bool((is_near | (gaps[1] <= _UNSHAKEN**2 * allowed)).all())


def _by_products(table: Numbers, intercept: bool) -> Iterator[_Split]:
    source, spans = TableProducts.of_targets(table, intercept), table.splits.query.spans()
    p, ones, none = source.n_features, source.ones, np.empty(0)
    for splits, _, grams, _ in source.chunks():
        for split, products, means, magnitude, _ in zip(
            range(splits.start, splits.stop), *grams, strict=True
        ):

            def predict(solutions: Floats2, split: int = split, means: Floats = means) -> Floats2:
                intercepts = means[p:ones] - solutions @ means[:p]
                return source.predict_one(split, np.column_stack([solutions, intercepts]))

            squares = products.diagonal()[p:ones]
            squares = np.where(magnitude[p:ones] <= MAX_AMPLIFICATION * squares, squares, np.nan)
            system = _System(p, products, NO_MATRIX, none, none)
            yield _Split(
                system, products[p:ones, :p], squares, products[ones, ones], spans[split], predict
            )


def _by_rows(table: Numbers, intercept: bool, is_dual: Bools) -> Iterator[_Split]:
    for own, solves_rows in zip(sparse_splits(table, intercept), is_dual, strict=True):

        def of_columns(by_row: Floats2, own: SparseSplit = own) -> Floats2:
            found: Floats2 = by_row @ own.X - np.outer(by_row @ own.roots, own.means)
            return found

        def predict(solutions: Floats2, own: SparseSplit = own) -> Floats2:
            return own.predict(of_columns(solutions, own))

        rest, none = (
            ((own.Y**2).sum(axis=0), float(own.roots @ own.roots), own.entries),
            np.empty((0, 0)),
        )
        if solves_rows:
            system = _System(
                len(own.roots), none, Compressed.of(own.X.T.tocsr()), own.means, own.roots
            )
            yield _Split(system, own.Y.T, *rest, predict)
        else:
            system = _System(len(own.means), none, Compressed.of(own.X), own.roots, own.means)
            yield _Split(system, of_columns(own.Y.T), *rest, own.predict)


def _solve(
    split: _Split, alpha: float, stopping: Stopping, shake: float, slacks: Floats
) -> tuple[Floats3, Floats]:
    """By slack and target, the solution. If it is by column, also the residuals' squares."""
    system, size = split.system, split.system.size
    width = system.products.shape[1] or padded(size)
    solutions, left = np.zeros((len(split.sides), slacks.size, width)), split.squares.copy()
    n_steps = 100 * (system.products.size + 4 * system.rows.data.size)
    for target, side in enumerate(split.sides):
        room = np.zeros((4, width))
        room[:2, :size] = side * _shaking(shake, size)
        haltable(_descend, n_steps)(
            system, alpha, stopping, slacks, room, solutions[target], left[target:]
        )
    solutions[np.isnan(split.squares)] = np.nan
    return solutions[:, :, :size].swapaxes(0, 1), left


@lru_cache(32)
def _shaking(size: float, width: int) -> Floats:
    return 1 + size * np.random.default_rng(0).standard_normal(width)


@uncounted
def _multiply(system: _System, alpha: float, room: OutFloats2) -> None:
    """The penalised matrix times the second line of `room`, into its third."""
    keep_loops_plain()
    size, products, (data, columns, offsets), left, right = system
    width = room.shape[1]
    for i in range(0, size if products.size else 0, LANES):
        a = b = c = d = splat(0.0)
        for j in range(0, width, LANES):
            lanes, at = load(room, width + j), i * width + j
            a = multiply_add(lanes, load(products, at), a)
            b = multiply_add(lanes, load(products, at + width), b)
            c = multiply_add(lanes, load(products, at + 2 * width), c)
            d = multiply_add(lanes, load(products, at + 3 * width), d)
        store(room, 2 * width + i, lane_sums(a, b, c, d))
    along = across = 0.0
    for j in range(right.size):
        along, room[2, j] = along + right[j] * room[1, j], 0.0
    for row in range(left.size):
        first, stop, total = np.uint64(offsets[row]), np.uint64(offsets[row + 1]), 0.0
        for entry in range(first, stop):
            total += data[entry] * room[1, np.uint64(columns[entry])]
        total -= left[row] * along
        across += left[row] * total
        for entry in range(first, stop):
            room[2, np.uint64(columns[entry])] += data[entry] * total
    for j in range(width):
        centring = right[j] * across if j < right.size else 0.0
        room[2, j] = room[2, j] - centring + alpha * room[1, j] if j < size else 0.0


@kernel
def _descend(
    halt: Bools,
    system: _System,
    alpha: float,
    stopping: Stopping,
    slacks: Floats,
    room: OutFloats2,
    solutions: OutFloats2,
    squares: OutFloats,
) -> None:
    """Stop once for each of the descending `slacks`, which multiply the tolerance.

    `room` holds the residual, the heading, its product and the iterate. The first of `squares`
    comes as the target's, and leaves as the residuals'.
    """
    keep_loops_plain()
    (tol, max_iter, is_lsqr), width, whole = stopping, room.shape[1], squares[0]
    first = norm = dot(room, 0, room, 0, width)
    left, trace, inverse_trace, carried, n_stops = whole, 0.0, 0.0, 0.0, 0
    for n_steps in range(2 * max_iter + 1):
        length = dot(room, 3 * width, room, 3 * width, width)
        measure = np.sqrt(norm / first) if norm != 0 else 0.0
        if is_lsqr and n_steps and norm > 0:  # Its norms are the traces of Lanczos' matrix.
            unsolved = np.sqrt(max(left, 0.0)) / (np.sqrt(whole) + np.sqrt(trace * length))
            measure = min(unsolved, np.sqrt(norm / (trace * abs(left))))
        while n_stops < slacks.size:
            slack = slacks[n_stops]
            is_singular = is_lsqr and trace * inverse_trace * slack >= _WORST_CONDITION**2
            is_late = n_steps >= max_iter * (1 - np.log10(slack) / 10) or halt[0]
            if measure > tol * slack and not (is_singular or is_late):
                break
            copy(room, 3 * width, solutions, n_stops * width, width)
            n_stops += 1
        if n_stops == slacks.size:
            squares[0] = left - alpha * length
            return
        _multiply(system, alpha, room)
        bend = dot(room, width, room, 2 * width, width)
        step, last = norm / bend, norm
        inverse_trace += dot(room, width, room, width, width) / bend
        add_multiple(step, room, width, room, 3 * width, width)
        add_multiple(-step, room, 2 * width, room, 0, width)
        norm = dot(room, 0, room, 0, width)
        left, trace, carried = left - step * last, trace + 1 / step + carried, norm / last / step
        for j in range(width):
            room[1, j] = room[0, j] + norm / last * room[1, j]
