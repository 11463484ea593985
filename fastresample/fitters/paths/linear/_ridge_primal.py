"""Ridge and least squares on tall data, through the columns' cross-products."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import weights_of
from fastresample._core._types import Bools, Floats, Floats2, Ints, OutBools, OutFloats3
from fastresample._sklearn import LEAST_SQUARES_CUTS_AT_TOL
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION, Products, regression_source
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.linear._null_space import Stiffened, stiffened
from fastresample.fitters.paths.linear._ridge_solve import HeldOut, Penalised, solve_ridge
from fastresample.splitters._block import Block

_NUMBERS_PER_PASS = 1 << 15
"""So that the arrays of one pass stay in the cache."""
_FEWEST_ROWS_PER_PASS = 256
_LEAST_SHARE = 1e-6
"""Of the penalty: an eigenvalue below it moves no prediction."""
_LEAST_PULL = 1e-11
"""Above it, a direction varies a little after all, which a row that lies far along it shows."""


@grouped
class _Whole(NamedTuple):
    """The fit on all rows. `least_slack` is by penalty, and the other arrays by target."""

    mass: float
    intercept: bool
    squares: Floats
    magnitude: Floats
    level: Floats
    least_slack: Floats


def predict_ridge(
    source: Products,
    n_splits: int,
    alphas: Sequence[float],
    cutoff: float,
    values: Sequence[Floats2],
) -> Sequence[Bools]:
    is_trusted = np.empty((len(alphas), n_splits), bool)
    for splits, entries, grams, predict in source.chunks():
        stiff = None
        for at, (coefficients, verdicts) in enumerate(solve_ridge(source, grams, alphas, cutoff)):
            if not verdicts.all():
                stiff = stiff or stiffened(grams, source.n_features, source.n_targets)
                others, are_sound = next(
                    solve_ridge(source, stiff.grams, alphas[at : at + 1], cutoff)
                )
                are_sound &= _drops_the_same(source, splits, stiff, alphas[at], cutoff)
                coefficients[~verdicts] = others[~verdicts]
                verdicts |= are_sound
            is_trusted[at, splits] = verdicts
            predict(coefficients, values[at][entries])
    return list(is_trusted)


def _drops_the_same(
    source: Products, splits: slice, stiff: Stiffened, alpha: float, cutoff: float
) -> Bools:
    """Whether the estimator too finds nothing in the directions that were taken to have none."""
    is_dropped: Bools = stiff.ignored <= cutoff**2 / 4 * stiff.largest + _LEAST_SHARE * alpha
    is_dropped &= stiff.pull <= _LEAST_PULL
    if cutoff and not LEAST_SQUARES_CUTS_AT_TOL:  # Cross-products cannot tell rounding from 1e-7.
        is_dropped &= ~(stiff.is_involved & ~source.binary_columns(splits)).any(axis=1)
    return is_dropped


class PrimalRidge:
    def __init__(self, recipe: Recipe, task: Task, alphas: Sequence[float], cutoff: float) -> None:
        self._alphas, self._cutoff = alphas, cutoff
        self._source = regression_source(recipe, task, task.matrix.values)

    def with_weights(self, weights: Floats) -> "PrimalRidge":
        other = copy.copy(self)
        other._source = self._source.with_weights(weights)
        return other

    def predict(self, block: Block, query: RowSets, values: Sequence[Floats2]) -> Sequence[Bools]:
        products = self._source.on(block, query)
        return predict_ridge(products, len(block), self._alphas, self._cutoff, values)

    def leave_one_out(self, universe: Ints) -> HeldOut | None:
        """A held-out residual is the fitted one over 1 - h, where h is the row's leverage.

        None if a scaler makes the penalty depend on the row left out.
        """
        if self._source.scaler:
            return None
        source, alphas, cutoff = self._source, self._alphas, self._cutoff
        p, ones = source.n_features, source.ones
        grams = source.of(Block.whole(universe))
        products, magnitude, shift = grams.products[0], grams.magnitude[0], grams.shift[0]
        system = Penalised(products[:p, :p], len(alphas))
        least_slack, coefficients = np.empty(len(alphas)), np.empty((len(alphas), ones - p, p))
        own_roots = {}
        for candidate, alpha in enumerate(alphas):
            root, condition = system.root(alpha), system.condition(alpha)
            coefficients[candidate] = (root @ products[:p, p:ones]).T @ root
            # Dropping a row enlarges the inverse by at most 1 / (1 - h).
            diagonal = np.einsum("ij,ij->j", root, root)
            least_slack[candidate] = np.maximum(
                (1 + condition + magnitude[:p] @ diagonal) / MAX_AMPLIFICATION,
                2 * products[:p, :p].trace() * diagonal.sum() * cutoff**2,
            )
            if not condition:
                own_roots[candidate] = root
        shrinkage = 1 / (system.eigenvalues + np.array(alphas)[:, None])

        squares, level = products.diagonal()[p:ones].copy(), (source.origin + shift)[p:ones]
        mass = products[ones, ones]
        whole = _Whole(mass, source.intercept, squares, magnitude[p:ones], level, least_slack)
        shape = len(alphas), universe.size
        held_out = HeldOut(np.empty((*shape, ones - p)), np.empty(shape, bool))
        step = max(_FEWEST_ROWS_PER_PASS, _NUMBERS_PER_PASS // max(ones, len(alphas)))
        for start in range(0, universe.size, step):
            rows = universe[start : start + step]
            centred = source.table.take(rows, axis=0)
            centred -= shift
            X = centred[:, :p]
            if len(own_roots) < len(alphas):
                rotated = X @ system.basis.T
                distances = shrinkage @ np.square(rotated, out=rotated).T
            else:
                distances = np.empty((len(alphas), rows.size))
            for candidate, root in own_roots.items():
                whitened = X @ root.T
                distances[candidate] = np.einsum("ij,ij->i", whitened, whitened)
            fitted = coefficients.reshape(len(alphas) * (ones - p), p) @ X.T
            _hold_out(
                np.ascontiguousarray(centred[:, p:ones]), weights_of(source.weights, rows), fitted,
                distances, whole, start, held_out.values, held_out.is_trusted.reshape(-1),
            )  # fmt: skip
        return held_out


@kernel
def _hold_out(
    Y: Floats2,
    weights: Floats,
    fitted: Floats2,
    distances: Floats2,
    whole: _Whole,
    start: int,
    values: OutFloats3,
    is_trusted: OutBools,
) -> None:
    mass, intercept, squares, magnitude, level, least_slack = whole
    n_rows, n_targets = Y.shape
    room, is_plain, slack = np.empty(n_rows), np.empty(n_rows, np.bool_), np.empty(n_rows)
    for row in range(n_rows):
        room[row] = 1 - weights[row] / mass if intercept else 1.0
        # What is left of the weight, and of the targets' spread, without this row.
        is_plain[row] = (mass - weights[row]) * MAX_AMPLIFICATION > mass
        for target in range(n_targets):
            spread = squares[target] - weights[row] / room[row] * Y[row, target] ** 2
            is_plain[row] &= spread * MAX_AMPLIFICATION >= magnitude[target]
    for candidate in range(least_slack.size):
        verdicts, least = is_trusted[candidate * values.shape[1] + start :], least_slack[candidate]
        for row in range(n_rows):
            slack[row] = room[row] - weights[row] * distances[candidate, row]
            verdicts[row] = is_plain[row] & (slack[row] >= least)
        own = values[candidate, start:]
        for target in range(n_targets):
            for row in range(n_rows):
                residual = Y[row, target] - fitted[candidate * n_targets + target, row]
                own[row, target] = Y[row, target] - residual / slack[row] + level[target]
