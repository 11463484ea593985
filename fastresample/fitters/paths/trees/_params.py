"""The parameters that trees, forests and boosting share, and what they mean."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from fastresample._core._task import Task
from fastresample._core._types import Floats
from fastresample._sklearn import FOREST_DRAWS_BY_WEIGHT
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters._rules import COUNT, Rule, Rules, at_least, one_of, or_none
from fastresample.fitters.paths.trees._cuts import ENTROPY, GINI, VARIANCE
from fastresample.fitters.steps._scaler import scaler_dtype

Params: TypeAlias = Mapping[str, Any]

IMPURITIES = {"squared_error": VARIANCE, "gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY}
_NESTING = ("n_estimators", "max_depth")
_LARGEST_WHOLE_WEIGHT = 2**12
"""Times another such weight, it can be summed exactly over any number of rows."""


def is_count(given: Any) -> bool:
    return isinstance(given, numbers.Integral)


def count_or_share(least: int, most: float, *names: str) -> Rule:
    def accepts(given: Any) -> bool:
        if is_count(given):
            return bool(least <= given < 2**31)
        return (
            bool(0 < given <= most) if isinstance(given, float) else one_of(*names).accepts(given)
        )

    return Rule(accepts, " or ".join([f"an integer from {least}", "a fraction", *map(repr, names)]))


def _is_seed(given: Any) -> bool:
    if type(given) is np.random.RandomState:
        state: Any = given.get_state(legacy=False)
        return bool(state["bit_generator"] == "MT19937")
    return is_count(given) and bool(0 <= given < 2**32)


GROWTH: Rules = {
    "max_depth": or_none(COUNT),
    "min_samples_split": count_or_share(2, 1),
    "min_samples_leaf": count_or_share(1, math.nextafter(1, 0)),
    "min_weight_fraction_leaf": Rule(lambda x: at_least(0).accepts(x) and x <= 0.5, "0 to 0.5"),
    "max_features": or_none(count_or_share(1, 1, "sqrt", "log2")),
    "min_impurity_decrease": at_least(0),
    "max_leaf_nodes": or_none(at_least(2, numbers.Integral)),
    "ccp_alpha": one_of(0.0, 0),
    "random_state": or_none(Rule(_is_seed, "an integer below 2**32 or a plain RandomState")),
}


def precision_obstacle(recipe: Recipe, task: Task) -> str | None:
    X, truth = task.matrix.values, task.truth
    if not recipe.scaler and max(np.fmax.reduce(X, None), -np.fmin.reduce(X, None)) > 3.4e38:
        return "X exceeds the range of float32; scale it"
    if scales_in(np.float16, recipe, task):
        return "X is float16, whose rounding in the scaler the fast path lacks; pass float32"
    if not truth.is_classification:
        size, spread = np.abs(truth.values).max(axis=0), np.ptp(truth.values, axis=0)
        if size.max() > 1e50 or ((spread > 0) & (spread < 1e-5 * size)).any():
            return "y is so far from 0 that rounding picks the tree's splits; standardise it"
    return None


def scales_alone(recipe: Recipe, task: Task) -> bool:
    """Otherwise the steps do, which take gaps and watch for rows on thresholds."""
    if recipe.steps is not None or task.matrix.has_gaps:
        return False
    return task.matrix.is_low_precision or recipe.params["random_state"] is None


def scales_in(dtype: type, recipe: Recipe, task: Task) -> bool:
    is_rounded = recipe.scaler and task.matrix.is_low_precision
    return bool(is_rounded and scaler_dtype(task.X) == dtype)


def row_weights(params: Params, task: Task) -> Floats:
    given, weights = params.get("class_weight"), task.fit_weights
    if not isinstance(given, dict):
        return weights
    by_row: Floats = compute_sample_weight(given, task.truth.classes)[task.truth.codes]
    return by_row * weights if weights.size else by_row


def draws_by_weight(params: Params) -> bool:
    return bool(params.get("bootstrap") and FOREST_DRAWS_BY_WEIGHT)


def has_whole_weights(params: Params, sample_weights: Floats) -> bool:
    """Those that a tree is grown on."""
    given = params.get("class_weight")
    if draws_by_weight(params):
        return bool(given != "balanced_subsample")
    if isinstance(given, str):
        return False
    weights = np.append(sample_weights, list((given or {}).values()))
    return bool(((weights == np.floor(weights)) & (weights <= _LARGEST_WHOLE_WEIGHT)).all())


def cuts_at_random(recipe: Recipe) -> bool:
    is_extra = recipe.estimator_type.__name__.startswith("ExtraTrees")
    return is_extra or recipe.params.get("splitter") == "random"


def columns_meant(given: Any, n_columns: int) -> int:
    if given is None or is_count(given):
        return int(given or n_columns)
    if isinstance(given, str):
        return max(1, int(math.sqrt(n_columns) if given == "sqrt" else math.log2(n_columns)))
    return max(1, int(given * n_columns))


def sharing_fits(candidates: Sequence[Params]) -> list[list[list[int]]]:
    """Positions, by what else they differ in, then deepest first, and then by `n_estimators`."""
    families: dict[Any, dict[float, list[int]]] = {}
    for position, params in enumerate(candidates):
        # A generator's repr gives its address, so only the very same one is shared.
        rest = tuple(repr(value) for name, value in params.items() if name not in _NESTING)
        by_depth = families.setdefault(rest, {})
        by_depth.setdefault(params["max_depth"] or np.inf, []).append(position)
    return [[own[depth] for depth in sorted(own, reverse=True)] for own in families.values()]
