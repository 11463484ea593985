"""Ridge and least squares on tall data, through the columns' cross-products."""

from collections.abc import Sequence

import numpy as np

from fastresample._rows import RowSets
from fastresample._types import Bools, Floats, Floats2, Ints
from fastresample.fitters._gram import MAX_AMPLIFICATION, GramSource
from fastresample.fitters._ridge_solve import inverse_root, solve_ridge
from fastresample.splitters._block import Block


class PrimalRidge:
    def __init__(
        self, X: Floats2, Y: Floats2, weights: Floats, intercept: bool, centres: bool, scales: bool
    ) -> None:
        self._source = GramSource(X, Y, weights, intercept, centres, scales)
        self._has_hat_matrix = not scales and (intercept or not centres)

    def predict(
        self,
        block: Block,
        query: RowSets,
        alphas: Sequence[float],
        cutoff: float,
        values: Sequence[Floats2],
    ) -> Sequence[Bools]:
        is_trusted = np.empty((len(alphas), len(block)), bool)
        for start, stop, grams in self._source.chunks(block):
            asked, entries = query.part(start, stop), slice(*query.offsets[[start, stop]])
            for candidate, alpha in enumerate(alphas):
                coefficients, verdicts = solve_ridge(self._source, grams, alpha, cutoff)
                is_trusted[candidate, start:stop] = verdicts
                self._source.predict(coefficients, asked, values[candidate][entries])
        return list(is_trusted)

    def leave_one_out(
        self, universe: Ints, alphas: Sequence[float], cutoff: float
    ) -> list[tuple[Floats2, Bools]] | None:
        """A held-out residual is the fitted one over 1 - h, where h is the row's leverage.

        None if a scaler makes the penalty depend on the row left out.
        """
        if not self._has_hat_matrix:
            return None
        source = self._source
        p, ones = source.n_features, source.ones
        grams = source.of(Block.whole(universe))
        products, magnitude = grams.products[0], grams.magnitude[0]
        centred = source.table[universe] - grams.shift[0]
        X, Y = centred[:, :p], centred[:, p:ones]
        weights = source.weights[universe] if source.weights.size else np.ones(universe.size)
        mass = products[ones, ones]
        of_intercept = weights / mass if source.intercept else np.zeros(universe.size)
        # What is left of the targets' spread, and of the weight, without each row.
        spread = products.diagonal()[p:ones] - (weights / (1 - of_intercept))[:, None] * Y**2
        is_plain = (spread * MAX_AMPLIFICATION >= magnitude[p:ones]).all(axis=1)
        is_plain &= (mass - weights) * MAX_AMPLIFICATION > mass

        results = []
        for alpha in alphas:
            root = inverse_root(products[:p, :p] + alpha * np.eye(p))
            whitened = X @ root.T
            fitted = whitened @ (root @ products[:p, p:ones])
            slack = 1 - of_intercept - weights * np.einsum("ij,ij->i", whitened, whitened)
            held_out = Y - (Y - fitted) / slack[:, None] + (source.origin + grams.shift[0])[p:ones]
            # Dropping a row enlarges the inverse by at most 1 / (1 - h).
            diagonal = np.einsum("ij,ij->j", root, root)
            least_slack = np.maximum(
                (1 + magnitude[:p] @ diagonal) / MAX_AMPLIFICATION,
                2 * products[:p, :p].trace() * diagonal.sum() * cutoff**2,
            )
            results.append((held_out, is_plain & (slack >= least_slack)))
        return results
