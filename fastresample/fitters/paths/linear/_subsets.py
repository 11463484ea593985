"""Least squares with one column more or less, for all such columns at once.

Each training set's cross-products are formed once. A step then inverts the block of the
columns in the model, and every candidate is a rank-one change of that inverse.
"""

from __future__ import annotations

import numpy as np

from fastresample._core._task import Task
from fastresample._core._types import Array, Bools, Floats2, Ints
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION, regression_source
from fastresample.fitters.paths.linear._ridge_solve import inverse_root
from fastresample.splitters._block import Block

_MOST_BYTES = 1 << 27
"""Of cross-products. Past it, each set of columns forms its own."""


class SubsetLeastSquares:
    @staticmethod
    def suits(task: Task, block: Block) -> bool:
        """Else fitting each set is better. Leave-one-out has its own short cut."""
        n_bytes = 8 * len(block) * task.matrix.values.shape[1] ** 2
        return not block.leaves_one_out and n_bytes <= _MOST_BYTES

    def __init__(
        self, recipe: Recipe, alpha: float, cutoff: float, task: Task, block: Block
    ) -> None:
        X, self._alpha, self._cutoff = task.matrix.values, alpha, cutoff
        self._varies = (X[0] != X).any(axis=0)
        self._place = np.cumsum(self._varies) - 1
        self._source = regression_source(recipe, task, X.compress(self._varies, axis=1))
        self._test, self._grams = block.test, self._source.of(block)

    def predict(self, support: Bools, moves: Ints, is_forward: bool) -> tuple[Array, Bools]:
        """Held-out values after each move, as moves × entries × targets, and which to trust."""
        values = np.zeros((moves.size, self._test.rows.size, self._source.n_targets))
        is_trusted = self._varies[moves] & self._varies[support].all()
        if not is_trusted.any():
            return values, is_trusted
        inside = self._place[support]
        moved = self._place[np.where(is_trusted, moves, moves[is_trusted.argmax()])]
        for split, span in enumerate(self._test.spans()):
            is_trusted &= self._predict_split(split, inside, moved, is_forward, values[:, span])
        return values, is_trusted & np.isfinite(values).all(axis=(1, 2))

    def _predict_split(
        self, split: int, inside: Ints, moved: Ints, is_forward: bool, values: Array
    ) -> Array:
        """The guards are those of `solve_ridge`, on each candidate's own block."""
        source, grams = self._source, self._grams
        products, magnitude = grams.products[split], grams.magnitude[split]
        variance, shift = grams.variance[split], grams.shift[split]
        targets = slice(source.n_features, source.ones)
        tested = source.table[self._test[split]] - shift

        penalty = self._alpha * variance
        root = inverse_root(products[np.ix_(inside, inside)] + np.diag(penalty[inside]))
        inverse: Floats2 = root.T @ root
        coefficients = inverse @ products[inside, targets]
        base = tested[:, inside] @ coefficients + (source.origin + shift)[targets]
        scaled_diagonal = products.diagonal() / variance
        amplification = magnitude[inside] @ inverse.diagonal()
        trace, inverse_trace = scaled_diagonal[inside].sum(), variance[inside] @ inverse.diagonal()
        if is_forward:
            across = products[np.ix_(inside, moved)]
            explained = inverse @ across
            pivots = products[moved, moved] + penalty[moved] - (across * explained).sum(axis=0)
            pivots = np.where(pivots > 0, pivots, np.nan)
            slopes = (products[moved, targets] - across.T @ coefficients) / pivots[:, None]
            directions = tested[:, moved] - tested[:, inside] @ explained
            amplification += (magnitude[moved] + magnitude[inside] @ explained**2) / pivots
            inverse_trace += (variance[moved] + variance[inside] @ explained**2) / pivots
            trace += scaled_diagonal[moved]
        else:  # A block is no worse conditioned than the matrix around it.
            positions = inside.searchsorted(moved)
            slopes = -coefficients[positions] / inverse.diagonal()[positions, None]
            directions = tested[:, inside] @ inverse[:, positions]
        values[:] = base + directions.T[:, :, None] * slopes[:, None, :]
        is_plain = (magnitude[targets] <= MAX_AMPLIFICATION * products.diagonal()[targets]).all()
        is_full_rank = trace * inverse_trace * self._cutoff**2 <= 0.5
        return np.asarray((amplification <= MAX_AMPLIFICATION) & is_full_rank & is_plain)
