"""Ridge and least squares on wide data, through the rows' inner products.

With no more rows than columns, that matrix is no larger than X itself.
"""

import copy
from collections.abc import Sequence

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Array, Bools, Floats, Floats2, Ints, OutFloats2
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION
from fastresample.fitters.paths.linear._ridge_solve import HeldOut, Penalised
from fastresample.fitters.steps._scaler import Scaler, ScalerFitter
from fastresample.splitters._block import Block

_COLUMNS_PER_PASS = 512
"""Few enough to be scaled and multiplied while they are in the cache."""


class DualRidge:
    def __init__(self, recipe: Recipe, task: Task, alphas: Sequence[float], cutoff: float) -> None:
        self._alphas, self._cutoff = alphas, cutoff
        X, weights, scaler = task.matrix.values, task.fit_weights, recipe.scaler
        self._intercept = intercept = bool(recipe.params["fit_intercept"])
        self._X, self._Y = X, task.truth.values
        self._weights = weights if weights.size else np.ones(len(X))
        self._inner: Floats2 | None = None
        if scaler.scales or (scaler.centres and not intercept):  # It differs from split to split.
            own = Scaler(scaler.centres or intercept, scaler.scales)
            self._scaler = ScalerFitter(own, X, n_passes=1)
        else:
            near_origin = X - X.mean(axis=0) if intercept else X
            self._inner = near_origin @ near_origin.T

    def with_weights(self, weights: Floats) -> "DualRidge":
        other = copy.copy(self)
        other._weights = weights
        return other

    def predict(self, block: Block, query: RowSets, values: Sequence[Floats2]) -> Sequence[Bools]:
        is_trusted = np.zeros((len(self._alphas), len(block)), bool)
        for split, span in enumerate(query.spans()):
            train = block.train_of(split)
            rows, counts = np.unique(train, return_counts=True)
            weights = counts * self._weights[rows]
            if not weights.any():
                continue
            inner, across = self._inner_products(train, rows, query.rows[span])
            if not weights.all():
                used = weights > 0
                inner, across = inner[used][:, used], across[:, used]
                rows, weights = rows[used], weights[used]
            system = _System(inner, self._Y[rows], weights, self._intercept, len(self._alphas))
            across = system.centred(across)
            for candidate, alpha in enumerate(self._alphas):
                root, headroom = system.factor(alpha, self._cutoff)
                values[candidate][span] = system.level + across @ (root.T @ (root @ system.targets))
                is_trusted[candidate, split] = headroom >= 1
        return list(is_trusted)

    def leave_one_out(self, universe: Ints) -> HeldOut | None:
        """A residual is its dual coefficient over its diagonal entry of the inverse."""
        weights = self._weights[universe]
        if self._inner is None or not weights.all():
            return None
        Y = self._Y[universe]
        inner = self._inner[np.ix_(universe, universe)]
        system = _System(inner, Y, weights, self._intercept, len(self._alphas))
        results = []
        for alpha in self._alphas:
            root, headroom = system.factor(alpha, self._cutoff)
            whole = np.einsum("ij,ij->j", root, root)
            diagonal = whole - system.unit**2 / (alpha + system.filler)
            residuals = root.T @ (root @ system.targets) / (diagonal * np.sqrt(weights))[:, None]
            squares = system.targets**2
            # An outlying target would be cancelled by its own residual.
            rest = squares.sum(axis=0) - squares / (1 - system.unit**2)[:, None]
            is_plain = (rest * MAX_AMPLIFICATION >= squares.sum(axis=0)).all(axis=1)
            results.append((Y - residuals, (headroom * diagonal >= whole) & is_plain))
        return HeldOut(*map(np.array, zip(*results, strict=True)))

    def _inner_products(self, train: Ints, rows: Ints, asked: Ints) -> tuple[Array, Array]:
        """Among the distinct training `rows`, and of the rows asked for with them."""
        if self._inner is not None:
            return self._inner[rows][:, rows], self._inner[asked][:, rows]
        both, n_train = np.concatenate([rows, np.setdiff1d(asked, rows)]), rows.size
        products = np.zeros((both.size, n_train))
        learnt, n_columns = self._scaler.fit(RowSets.single(train)), self._X.shape[1]
        shift, factors = learnt.shift[0], 1 / learnt.scale[0]
        for start in range(0, n_columns, _COLUMNS_PER_PASS):
            part = np.empty((both.size, min(_COLUMNS_PER_PASS, n_columns - start)))
            _standardise(self._X, both, start, shift[start:], factors[start:], part)
            products[:n_train] += part[:n_train] @ part[:n_train].T
            products[n_train:] += part[n_train:] @ part[:n_train].T
        order = both.argsort()
        return products[:n_train], products[order[both.searchsorted(asked, sorter=order)]]


@kernel
def _standardise(
    X: Floats2, rows: Ints, start: int, shift: Floats, factors: Floats, part: OutFloats2
) -> None:
    """The columns of `rows` from `start` on."""
    for i in range(rows.size):
        given, scaled = X[rows[i], start:], part[i]
        for j in range(part.shape[1]):
            scaled[j] = (given[j] - shift[j]) * factors[j]


class _System:
    """One training set's dual problem, with the roots of the weights folded in."""

    def __init__(
        self, inner: Array, Y: Floats2, weights: Floats, intercept: bool, n_penalties: int
    ) -> None:
        self._roots = np.sqrt(weights)
        self._shares = weights / weights.sum() if intercept else np.zeros(weights.size)
        self._means = inner @ self._shares
        self._magnitude = weights * (inner.diagonal() + self._shares @ inner.diagonal())
        matrix = self._roots[:, None] * self.centred(inner)
        self._trace = matrix.trace()
        self.level = self._shares @ Y
        self.targets = self._roots[:, None] * (Y - self.level)
        # Centring leaves a zero eigenvalue along `unit`. The targets have no part
        # in that direction, so filling it in changes nothing but the conditioning.
        self.unit = np.sqrt(self._shares)
        self.filler = self._trace / weights.size
        matrix += np.outer(self.filler * self.unit, self.unit)
        self._penalised = Penalised(matrix, n_penalties)

    def centred(self, across: Array) -> Array:
        """Inner products with the training rows, taken about their mean and weighted."""
        centred: Array = across - self._means
        centred -= (centred @ self._shares)[:, None]
        centred *= self._roots
        return centred

    def factor(self, alpha: float, cutoff: float) -> tuple[Array, float]:
        """The inverse root, and by what factor the guards are met: below 1 or NaN if not."""
        root, condition = self._penalised.root(alpha), self._penalised.condition(alpha)
        diagonal = np.einsum("ij,ij->j", root, root)
        amplification = (condition + self._magnitude @ diagonal) / MAX_AMPLIFICATION
        return root, 1 / np.maximum(amplification, 2 * self._trace * diagonal.sum() * cutoff**2)
