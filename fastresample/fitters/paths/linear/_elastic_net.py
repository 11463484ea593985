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
from fastresample._core._simd import padded
from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample._sklearn import DESCENT_HAS_RIDGE_GAP
from fastresample.fitters._fast_path import FastPath, Recipe, half_precision_obstacle
from fastresample.fitters._rules import COUNT, FLAG, IGNORED, Rule, Rules, at_least, one_of
from fastresample.fitters._verdicts import Verdicts
from fastresample.fitters.paths._gram import (
    MAX_AMPLIFICATION,
    Products,
    regression_source,
    width_obstacle,
)
from fastresample.fitters.paths.linear._coordinate_descent import (
    CANCELS,
    STOPS_BY_ROUNDING,
    Settings,
    descend,
    descend_sparse,
)
from fastresample.fitters.paths.linear._sparse_splits import (
    NO_MATRIX,
    Compressed,
    has_cheap_products,
    sparse_splits,
)
from fastresample.fitters.steps._products import TableProducts
from fastresample.fitters.steps._tables import Numbers
from fastresample.splitters._block import Block

_MOST_COLUMNS = 200
"""Beyond it, the cross-products cost more than scikit-learn's passes over X."""
_MOST_COLUMNS_OF_TABLE = 500
"""There it also saves the steps."""

LASSO: Rules = {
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
SHARE = Rule(lambda share: at_least(0).accepts(share) and share <= 1, "a number from 0 to 1")


class ElasticNetPath(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        Lasso: LASSO,
        ElasticNet: {**LASSO, "l1_ratio": SHARE},
    }
    method = "coordinate descent on shared cross-products"
    fallback_reasons = (
        "a column varies far less in the training set than in all rows, or not at all",
        "rounding decides where the solver stops; raise tol, or pass float64",
    )
    is_exact = False
    fits_sparse_alike = True
    swept = ("alpha",)

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        if _stops_by_rounding(recipe):
            return "rounding decides where this version's solver stops; upgrade scikit-learn"
        too_wide = width_obstacle(task.n_rows, task.matrix.values.shape[1], _MOST_COLUMNS)
        return too_wide or half_precision_obstacle(task)

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        return recipe.params["selection"] == "random" and recipe.params["random_state"] is None

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        n_rows, width = table.splits.setting.task.n_rows, int(table.n_kept[0])
        is_plain = not (cls.is_random(recipe) or _stops_by_rounding(recipe))
        is_narrow = not width_obstacle(2 * n_rows, width, _MOST_COLUMNS_OF_TABLE)
        return is_plain and (recipe.is_sparse or (is_narrow and TableProducts.suits(table)))

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        recipe, intercept = recipes[0], bool(recipes[0].params["fit_intercept"])
        rounding = float(np.finfo(np.float32 if recipe.is_single else float).eps)
        if recipe.is_sparse and not has_cheap_products(table):
            return _predict_sparse(recipes, table, rounding, into)
        states = np.full(len(table.splits), _fixed_state(recipe))
        return _predict(recipes, TableProducts.of_targets(table, intercept), rounding, states, into)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._recipes, self._rounding = recipes, task.matrix.rounding
        self._seed = seed if self.is_random(recipes[0]) else None
        self._state = _fixed_state(recipes[0]) if self._seed is None else 0
        self._source = regression_source(recipes[0], task, task.matrix.values)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        source = self._source.on(block, query)
        return _predict(self._recipes, source, self._rounding, self._states(block), into)

    def _states(self, block: Block) -> Ints:
        if self._seed is None:
            return np.full(len(block), self._state)
        numbers: Any = np.arange(block.first, block.first + len(block))
        states: Ints = (random_bits(self._seed, numbers) >> 33).astype(np.int64) | 1
        return states


def _stops_by_rounding(recipe: Recipe) -> bool:
    is_ridge = recipe.params.get("l1_ratio", 1) == 0
    return bool(is_ridge and recipe.params["positive"] and not DESCENT_HAS_RIDGE_GAP)


def _fixed_state(recipe: Recipe) -> int:
    """Of a seeded order of the columns; 0 for the cyclic one."""
    if recipe.params["selection"] != "random":
        return 0
    generator = check_random_state(copy.deepcopy(recipe.params["random_state"]))
    return int(generator.randint(2**31 - 1)) or 1


def _predict(
    recipes: Sequence[Recipe],
    source: Products,
    rounding: float,
    states: Ints,
    into: Sequence[Predictions],
) -> Verdicts:
    params, codes = recipes[0].params, np.empty((len(into), states.size), np.int64)
    settings, l1_ratio = settings_of(params, rounding), float(params.get("l1_ratio", 1))
    # Up to the default number of sweeps, the size of the arguments bounds the time.
    steps_per_number = (settings.max_iter - 1000) * (source.origin.size // 8 + 2)
    for splits, entries, grams, predict in source.chunks():
        coefficients = np.zeros((len(grams.shift), source.n_targets, source.origin.size))
        for recipe, predictions, own in zip(recipes, into, codes, strict=True):
            alpha = float(recipe.params["alpha"])
            haltable(descend, steps_per_number * coefficients.size)(
                grams, source.origin, source.n_features, alpha * l1_ratio, alpha * (1 - l1_ratio),
                settings, states[splits], NO_MATRIX, coefficients, own[splits],
            )  # fmt: skip
            predict(coefficients, predictions["values"][entries])
    return list(codes)


def _predict_sparse(
    recipes: Sequence[Recipe], table: Numbers, rounding: float, into: Sequence[Predictions]
) -> Verdicts:
    params, codes = recipes[0].params, np.empty((len(into), len(table.splits)), np.int64)
    settings, l1_ratio = settings_of(params, rounding), float(params.get("l1_ratio", 1))
    state, p = _fixed_state(recipes[0]), int(table.n_kept[0])
    for split, own in enumerate(sparse_splits(table, bool(params["fit_intercept"]))):
        products, mass = (own.X.T @ own.X).tocsr(), own.roots @ own.roots
        means, magnitude = own.means * np.sqrt(mass), products.diagonal()
        diagonal, targets = np.zeros(padded(p)), np.zeros((own.Y.shape[1], padded(p)))
        diagonal[:p], targets[:, :p] = np.maximum(magnitude - means * means, 0), own.Y.T @ own.X
        squares, endings = (own.Y**2).sum(axis=0), np.empty(len(targets), np.int64)
        for recipe, predictions, verdicts in zip(recipes, into, codes, strict=True):
            penalties = mass * recipe.params["alpha"] * np.array([l1_ratio, 1 - l1_ratio])
            coefficients = np.zeros(targets.shape)
            haltable(descend_sparse, settings.max_iter * products.nnz)(
                Compressed.of(products), means, diagonal, targets, squares, penalties, settings,
                state, coefficients, endings,
            )  # fmt: skip
            values = predictions["values"][own.entries] = own.predict(coefficients[:, :p])
            cancels = (diagonal[:p] + penalties[1]) * MAX_AMPLIFICATION < magnitude
            is_sound = np.isfinite(values).all() and not coefficients[:, :p][:, cancels].any()
            worst = STOPS_BY_ROUNDING if STOPS_BY_ROUNDING in endings else endings.min()
            verdicts[split] = worst if is_sound else CANCELS
    return list(codes)


def settings_of(params: Mapping[str, Any], rounding: float) -> Settings:
    stopping = float(params["tol"]), int(params["max_iter"]), rounding
    return Settings(bool(params["positive"]), *stopping, DESCENT_HAS_RIDGE_GAP)
