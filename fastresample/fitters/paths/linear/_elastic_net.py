"""The fast path of `Lasso` and `ElasticNet`: it makes their sweeps, and stops with them."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso
from sklearn.utils import check_random_state

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._rng import random_bits
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample._sklearn import DESCENT_HAS_RIDGE_GAP
from fastresample.fitters._fast_path import FastPath, Recipe, half_precision_obstacle
from fastresample.fitters._rules import COUNT, FLAG, IGNORED, Rule, Rules, at_least, one_of
from fastresample.fitters._verdicts import Verdicts
from fastresample.fitters.paths._gram import regression_source, width_obstacle
from fastresample.fitters.paths.linear._coordinate_descent import Settings, descend
from fastresample.splitters._block import Block

_MOST_COLUMNS = 200
"""Beyond it, the cross-products cost more than scikit-learn's passes over X."""

_LASSO: Rules = {
    "alpha": Rule(lambda alpha: at_least(0).accepts(alpha) and alpha > 0, "a positive number"),
    "fit_intercept": FLAG,
    "precompute": FLAG,
    "max_iter": COUNT,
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
    fallback_reasons = (
        "a column varies far less in the training set than in all rows, or not at all",
        "rounding decides where the solver stops; raise tol, or pass float64",
    )
    is_exact = False
    swept = ("alpha",)

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        is_ridge = recipe.params.get("l1_ratio", 1) == 0
        if is_ridge and recipe.params["positive"] and not DESCENT_HAS_RIDGE_GAP:
            return "rounding decides where this version's solver stops; upgrade scikit-learn"
        too_wide = width_obstacle(task.n_rows, task.matrix.values.shape[1], _MOST_COLUMNS)
        return too_wide or half_precision_obstacle(task)

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        return recipe.params["selection"] == "random" and recipe.params["random_state"] is None

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        recipe, params = recipes[0], recipes[0].params
        self._alphas = [float(each.params["alpha"]) for each in recipes]
        self._l1_ratio = float(params.get("l1_ratio", 1))
        stopping = float(params["tol"]), int(params["max_iter"]), task.matrix.rounding
        self._settings = Settings(bool(params["positive"]), *stopping, DESCENT_HAS_RIDGE_GAP)
        self._seed, self._state = seed if self.is_random(recipe) else None, 0
        if params["selection"] == "random" and self._seed is None:
            generator = check_random_state(copy.deepcopy(params["random_state"]))
            self._state = int(generator.randint(2**31 - 1)) or 1
        self._source = regression_source(recipe, task, task.matrix.values)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        source, states = self._source, self._states(block)
        codes = np.empty((len(into), len(block)), np.int64)
        # Up to the default number of sweeps, the size of the arguments bounds the time.
        steps_per_number = (self._settings.max_iter - 1000) * (source.origin.size // 8 + 2)
        for splits, entries, grams, asked in source.chunks(block, query):
            coefficients = np.zeros((len(asked), source.n_targets, source.origin.size))
            for alpha, predictions, own in zip(self._alphas, into, codes, strict=True):
                haltable(descend, steps_per_number * coefficients.size)(
                    grams, source.origin, source.n_features, alpha * self._l1_ratio,
                    alpha * (1 - self._l1_ratio), self._settings, states[splits], coefficients,
                    own[splits],
                )  # fmt: skip
                source.predict(coefficients, asked, predictions["values"][entries])
        return list(codes)

    def _states(self, block: Block) -> Ints:
        if self._seed is None:
            return np.full(len(block), self._state)
        numbers: Any = np.arange(block.first, block.first + len(block))
        states: Ints = (random_bits(self._seed, numbers) >> 33).astype(np.int64) | 1
        return states
