"""The equivalent fast path of decision trees and random forests."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Floats, Floats2, Ints
from fastresample._sklearn import FOREST_DRAWS_BY_WEIGHT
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
    or_none,
)
from fastresample.fitters.paths._rank_sort import RankedColumns
from fastresample.fitters.paths.trees import _growth as growth
from fastresample.fitters.paths.trees._cuts import ENTROPY, GINI, VARIANCE
from fastresample.fitters.steps._scaler_fit import scaler_dtype
from fastresample.splitters._block import Block

_NUMBERS_PER_CALL = 1 << 21
"""Bounds the memory of one kernel call."""
_STEPS_PER_CELL = 64
"""A few for each level of a deep tree."""
_IMPURITIES = {"squared_error": VARIANCE, "gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY}


def _is_count(given: Any) -> bool:
    return isinstance(given, numbers.Integral)


def _count_or_share(least: int, most: float, *names: str) -> Rule:
    def accepts(given: Any) -> bool:
        if _is_count(given):
            return bool(least <= given < 2**31)
        return (
            bool(0 < given <= most) if isinstance(given, float) else one_of(*names).accepts(given)
        )

    return Rule(accepts, " or ".join([f"an integer from {least}", "a fraction", *map(repr, names)]))


def _class_weights(*names: str) -> Rule:
    def accepts(given: Any) -> bool:
        if isinstance(given, dict):
            return all(map(at_least(0).accepts, given.values()))
        return one_of(None, *names).accepts(given)

    return Rule(accepts, f"None, {', '.join(map(repr, names))} or a dict of weights")


_GROWTH: Rules = {
    "max_depth": or_none(at_least(1, numbers.Integral)),
    "min_samples_split": _count_or_share(2, 1),
    "min_samples_leaf": _count_or_share(1, math.nextafter(1, 0)),
    "min_weight_fraction_leaf": Rule(lambda x: at_least(0).accepts(x) and x <= 0.5, "0 to 0.5"),
    "max_features": or_none(_count_or_share(1, 1, "sqrt", "log2")),
    "min_impurity_decrease": at_least(0),
    "max_leaf_nodes": one_of(None),
    "ccp_alpha": one_of(0.0, 0),
    "monotonic_cst": one_of(None),
    "categorical_features": one_of(None),
    "random_state": IGNORED,
}
_TREE: Rules = {**_GROWTH, "splitter": one_of("best")}
_FOREST: Rules = {
    **_GROWTH,
    "n_estimators": at_least(1, numbers.Integral),
    "bootstrap": FLAG,
    "max_samples": or_none(_count_or_share(1, 1)),
    "oob_score": FLAG,
    "warm_start": FLAG,
    "n_jobs": IGNORED,
    "verbose": IGNORED,
}
_OF_CLASSES: Rules = {"criterion": one_of("gini", "entropy", "log_loss")}
_OF_VALUES: Rules = {"criterion": one_of("squared_error")}


class Trees(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        DecisionTreeClassifier: {
            **_TREE,
            **_OF_CLASSES,
            "class_weight": _class_weights("balanced"),
        },
        DecisionTreeRegressor: {**_TREE, **_OF_VALUES},
        RandomForestClassifier: {
            **_FOREST,
            **_OF_CLASSES,
            "class_weight": _class_weights("balanced", "balanced_subsample"),
        },
        RandomForestRegressor: {**_FOREST, **_OF_VALUES},
    }
    method = "columns ranked once"
    doubt = (
        "scikit-learn may refuse the training rows, for their weights, a class that they lack, "
        "max_samples or their scale"
    )
    other_doubts = ("two cuts of a node are equally good, and rounding chooses between them",)
    swept = (*_FOREST, "criterion")
    casts_to_float32 = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        params, X, truth = recipe.params, task.matrix.values, task.truth
        try:
            weights = _row_weights(params, task)
        except ValueError:
            return "class_weight names labels that y lacks; use those of y"
        if not params.get("bootstrap", True) and (params["max_samples"] or params["oob_score"]):
            return "max_samples and oob_score need bootstrap=True"
        if isinstance(params.get("max_samples"), float) and weights.sum() > 2**31:
            return "max_samples is a fraction of a huge total weight; pass an integer"
        if not (recipe.centres or recipe.scales) and max(X.max(), -X.min()) > 3.4e38:
            return "X exceeds the range of float32; scale it"
        if _scales_in(np.float16, recipe, task):
            return "X is float16, whose rounding in the scaler the fast path lacks; pass float32"
        if not truth.is_classification:
            size, spread = np.abs(truth.values).max(axis=0), np.ptp(truth.values, axis=0)
            if size.max() > 1e50 or ((spread > 0) & (spread < 1e-5 * size)).any():
                return "y is so far from 0 that rounding picks the tree's splits; standardise it"
        return None

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return "equivalent"

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        return True  # Even with all columns tried, their random order breaks ties.

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        truth = task.truth
        self._recipes, self._seed = recipes, seed
        self._X, self._codes = task.matrix.values, truth.codes
        self._columns = RankedColumns(self._X)
        self._scales_in_float32 = _scales_in(np.float32, recipes[0], task)
        self._weights = _row_weights(recipes[0].params, task)
        self._targets = truth.codes[:, None].astype(float) if truth.codes.size else truth.values
        self._width = truth.classes.size or truth.values.shape[1]

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Sequence[Ints]:
        doubts = np.zeros((len(into), len(block)), np.int64)
        per_split = len(self._X) + int(query.sizes.max(initial=0)) * self._width
        step = max(1, _NUMBERS_PER_CALL // per_split)
        for start in range(0, len(block), step):
            stop = min(start + step, len(block))
            part, asked = block.part(start, stop), query.part(start, stop)
            entries = slice(query.offsets[start], query.offsets[stop])
            for recipe, predictions, verdicts in zip(self._recipes, into, doubts, strict=True):
                means = self._leaf_means(recipe, part, asked, verdicts[start:stop])
                for output, array in predictions.items():
                    array[entries] = means.argmax(axis=1) if output == "labels" else means
        return list(doubts)

    def _leaf_means(self, recipe: Recipe, block: Block, query: RowSets, verdicts: Ints) -> Floats2:
        params, columns, train = recipe.params, self._columns, block.train
        values = columns.value_of_rank
        if recipe.centres or recipe.scales:
            values = np.empty_like(values)
        sizes, balance = train.sizes, self._balance(params)
        least_leaf = _rows_meant(params["min_samples_leaf"], sizes)
        least_split = np.maximum(_rows_meant(params["min_samples_split"], sizes), 2 * least_leaf)
        n_draws = self._count_draws(params, train)
        if not FOREST_DRAWS_BY_WEIGHT:
            verdicts[n_draws > sizes] = growth.MAY_BE_REFUSED
        sums = np.zeros((query.rows.size, self._width))
        n_trees = int(params.get("n_estimators", 1))
        n_tried = _columns_meant(params["max_features"], self._X.shape[1])
        n_steps = n_trees * len(block) * len(self._X) * (n_tried + self._width) * _STEPS_PER_CELL
        haltable(growth.add_trees, n_steps)(
            self._X, columns.rank_of_row, columns.row_of_rank, values, recipe.centres,
            recipe.scales, self._scales_in_float32, self._codes, self._targets, train.rows,
            train.offsets, query.rows, query.offsets, self._seed, block.first, n_trees,
            self._weights, balance, n_draws, FOREST_DRAWS_BY_WEIGHT, least_leaf, least_split,
            _IMPURITIES[params["criterion"]],
            int(min(params["max_depth"] or 2**31, 2**31)), n_tried,
            float(params["min_weight_fraction_leaf"]), float(params["min_impurity_decrease"]),
            sums, verdicts,
        )  # fmt: skip
        return sums / n_trees

    def _balance(self, params: Mapping[str, Any]) -> int:
        given = params.get("class_weight")
        if given is None:
            return growth.UNBALANCED
        if isinstance(given, dict):
            return growth.NEEDS_ALL_CLASSES if len(given) < self._width else growth.UNBALANCED
        if given == "balanced_subsample" and params["bootstrap"]:
            return growth.BY_DRAW
        is_by_weight = "bootstrap" in params and FOREST_DRAWS_BY_WEIGHT
        return growth.BY_WEIGHT if is_by_weight else growth.BY_COUNT

    def _count_draws(self, params: Mapping[str, Any], train: RowSets) -> Ints:
        if not params.get("bootstrap"):
            return np.zeros(len(train), np.int64)
        given = params["max_samples"]
        if given is None or _is_count(given):
            return train.sizes if given is None else np.full(len(train), given, np.int64)
        if not FOREST_DRAWS_BY_WEIGHT:
            rounded: Ints = np.maximum(np.round(given * train.sizes), 1).astype(np.int64)
            return rounded
        # A share of the total weight, which balancing the classes leaves as it is.
        totals: Any = train.sizes
        if self._weights.size:
            totals = np.array([self._weights[train.rows[span]].sum() for span in train.spans()])
        counts: Ints = np.maximum(given * totals, 1).astype(np.int64)
        return counts


def _scales_in(dtype: type, recipe: Recipe, task: Task) -> bool:
    is_rounded = (recipe.centres or recipe.scales) and task.matrix.is_low_precision
    return bool(is_rounded and scaler_dtype(task.X) == dtype)


def _row_weights(params: Mapping[str, Any], task: Task) -> Floats:
    given, weights = params.get("class_weight"), task.fit_weights
    if not isinstance(given, dict):
        return weights
    by_row: Floats = compute_sample_weight(given, task.truth.classes)[task.truth.codes]
    return by_row * weights if weights.size else by_row


def _rows_meant(given: Any, sizes: Ints) -> Ints:
    if _is_count(given):
        return np.full(sizes.size, given, np.int64)
    rows: Ints = np.ceil(given * sizes).astype(np.int64)
    return rows


def _columns_meant(given: Any, n_columns: int) -> int:
    if given is None or _is_count(given):
        return int(given or n_columns)
    if isinstance(given, str):
        return max(1, int(math.sqrt(n_columns) if given == "sqrt" else math.log2(n_columns)))
    return max(1, int(given * n_columns))
