"""The fast path of `Lasso` and `ElasticNet`: it reaches the optimum that they approach."""

import numbers
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso

from fastresample._predictions import Predictions
from fastresample._rows import RowSets
from fastresample._task import Task
from fastresample._types import Bools, Floats2, Floats3, Ints
from fastresample.fitters._by_universe import ByUniverse
from fastresample.fitters._coordinate_descent import descend
from fastresample.fitters._fast_path import (
    FLAG,
    IGNORED,
    Exactness,
    FastPath,
    Recipe,
    Rule,
    Rules,
    at_least,
    one_of,
)
from fastresample.fitters._gram import Grams, GramSource, width_obstacle
from fastresample.splitters._block import Block

_MOST_COLUMNS = 200
"""Beyond it, the cross-products cost more than scikit-learn's passes over X."""

_LASSO: Rules = {
    "alpha": Rule(lambda alpha: at_least(0).accepts(alpha) and alpha > 0, "a positive number"),
    "fit_intercept": FLAG,
    "precompute": FLAG,
    "max_iter": at_least(1, numbers.Integral),
    "copy_X": FLAG,
    "tol": at_least(0),
    "warm_start": FLAG,
    "positive": FLAG,
    "random_state": IGNORED,
    "selection": one_of("cyclic", "random"),
}
_SHARE = Rule(lambda share: at_least(0).accepts(share) and share <= 1, "a number from 0 to 1")


class ElasticNetPath(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        Lasso: _LASSO,
        ElasticNet: {**_LASSO, "l1_ratio": _SHARE},
    }
    method = "coordinate descent on shared cross-products"
    doubt = "collinear columns leave its optimum in doubt; drop them, or lower l1_ratio"
    swept = ("alpha",)

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return width_obstacle(task.n_rows, task.matrix.values.shape[1], _MOST_COLUMNS)

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return "equivalent"

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        recipe, params = recipes[0], recipes[0].params
        self._alphas = [float(each.params["alpha"]) for each in recipes]
        self._l1_ratio, self._positive = float(params.get("l1_ratio", 1)), bool(params["positive"])
        self._source = GramSource(
            task.matrix.values, task.truth.values, task.fit_weights,
            bool(params["fit_intercept"]), recipe.centres, recipe.scales,
        )  # fmt: skip
        self._optima = ByUniverse[dict[float, Floats2]]()

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Sequence[Bools]:
        starts = self._optima.get(block.universe, self._starts)
        is_trusted = np.empty((len(into), len(block)), bool)
        for start, stop, grams in self._source.chunks(block):
            asked, entries = query.part(start, stop), slice(*query.offsets[[start, stop]])
            for alpha, predictions, verdicts in zip(self._alphas, into, is_trusted, strict=True):
                coefficients, verdicts[start:stop] = self._solve(grams, alpha, starts[alpha])
                self._source.predict(coefficients, asked, predictions["values"][entries])
        return list(is_trusted)

    def _starts(self, universe: Ints) -> dict[float, Floats2]:
        """The optima on the universe, each found from that of the next larger alpha."""
        grams, optima = self._source.of(Block.whole(universe)), {}
        optimum = np.zeros((self._source.n_targets, self._source.origin.size))
        for alpha in sorted(set(self._alphas), reverse=True):
            coefficients, is_trusted = self._solve(grams, alpha, optimum)
            optimum = optima[alpha] = coefficients[0] if is_trusted[0] else optimum
        return optima

    def _solve(self, grams: Grams, alpha: float, start: Floats2) -> tuple[Floats3, Bools]:
        coefficients = np.zeros((len(grams.products), *start.shape))
        is_trusted = np.ones(len(coefficients), bool)
        descend(
            grams.products, grams.shift, grams.magnitude, grams.variance, self._source.origin,
            self._source.n_features, alpha * self._l1_ratio, alpha * (1 - self._l1_ratio),
            self._positive, start, coefficients, is_trusted,
        )  # fmt: skip
        return coefficients, is_trusted
