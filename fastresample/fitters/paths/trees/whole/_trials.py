"""Small jobs on which the check compares our draws with those of a real fit, to the last digit."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from fastresample._core._task import Task, make_task
from fastresample._core._truth import weights_of
from fastresample._sklearn import TREES_ROUND_AS_WRITTEN
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths.trees._params import has_whole_weights
from fastresample.fitters.steps._scaler import Scaler

MOST_TARGETS = 500
"""Classes or outputs. The trial has a few rows for each."""
_TREES, _ROWS, _COLUMNS = 2, 2000, 6
_FREE_OF_TIES = {"max_depth": 3, "min_samples_leaf": 100}


def is_reproduced(recipe: Recipe, task: Task | None = None) -> bool:
    """Whether the draws are scikit-learn's and all sums are of whole numbers."""
    is_seeded = recipe.params["random_state"] is not None
    if not (is_seeded and issubclass(recipe.estimator_type, ClassifierMixin)):
        return False
    weights = np.empty(0) if task is None else task.fit_weights
    return TREES_ROUND_AS_WRITTEN and has_whole_weights(recipe.params, weights)


def trial_on_own_data(recipe: Recipe, task: Task) -> tuple[Recipe, Task]:
    if not recipe.params.get("bootstrap"):  # Any deep tree knows the rows that it was grown on.
        is_kept = np.random.default_rng(0).random(task.n_rows) < 0.7
        is_kept[np.unique(task.truth.codes, return_index=True)[1]] = True
        weights = weights_of(task.fit_weights, np.arange(task.n_rows))
        task = replace(task, fit_weights=weights * is_kept)
    return _briefer(recipe), task


def trial_without_ties(recipe: Recipe, task: Task, has_gaps: bool) -> tuple[Recipe, Task]:
    """Large nodes, random values and random weights leave nothing for rounding to decide."""
    rng, truth = np.random.default_rng(0), task.truth
    X = rng.normal(size=(_ROWS, _COLUMNS))
    signal = X.sum(axis=1) + 5 * rng.normal(size=_ROWS)  # Some, or many cuts would be about alike.
    if has_gaps:
        X[rng.random(X.shape) < 0.1] = np.nan
    if truth.is_classification:
        places = (signal.argsort().argsort() / _ROWS) ** 1.5  # The classes differ in size.
        y = truth.classes[(places * truth.classes.size).astype(np.int64)]
    else:
        y = rng.normal(size=(_ROWS, *task.y.shape[1:]))
    is_even = recipe.params.get("bootstrap") and not task.fit_weights.size
    weights = None if is_even else rng.uniform(0.5, 2, _ROWS)
    trial = make_task(X, y, is_classification=truth.is_classification, sample_weight=weights)
    changes: dict[str, Any] = dict(_FREE_OF_TIES)
    if isinstance(recipe.params.get("max_samples"), int | np.integer):
        changes["max_samples"] = _ROWS // 2
    return _briefer(recipe, **changes), trial


def _briefer(recipe: Recipe, **changes: Any) -> Recipe:
    if "n_estimators" in recipe.params:
        changes["n_estimators"] = min(_TREES, recipe.params["n_estimators"])
    if recipe.params["random_state"] is None:
        changes["random_state"] = 0
    quiet = {"verbose": 0, "n_jobs": None}
    changes |= {name: value for name, value in quiet.items() if name in recipe.params}
    return Recipe(recipe.estimator_type, {**recipe.params, **changes}, Scaler())
