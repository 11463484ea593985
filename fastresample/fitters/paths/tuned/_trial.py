"""A small job for the check, since one real fit of these estimators is hundreds of plain ones."""

import numpy as np

from fastresample._core._task import Task, make_task
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths.tuned._folds import count_folds
from fastresample.fitters.steps._scaler import Scaler

_COLUMNS, _FEWEST_ROWS, _ROWS_PER_FOLD = 8, 48, 4


def small_trial(recipe: Recipe, task: Task, **changes: object) -> tuple[Recipe, Task]:
    """With much noise, so that the choice of the penalty shows."""
    rng, cv = np.random.default_rng(0), recipe.params["cv"]
    n_rows = max(_FEWEST_ROWS, _ROWS_PER_FOLD * count_folds(cv))
    X = rng.normal(size=(n_rows, _COLUMNS)) + rng.normal(size=(n_rows, 1)) + 1
    shape = task.y.shape[1:]
    y = X @ rng.normal(size=(_COLUMNS, *shape)) + 3 * rng.normal(size=(n_rows, *shape))
    weights = rng.uniform(0.5, 2, n_rows) if task.fit_weights.size else None
    trial = make_task(X, y, is_classification=False, sample_weight=weights)
    # The user's splitter may need more rows or groups. The path calls that very object.
    folds = {"cv": None if cv is None else count_folds(cv) + (count_folds(cv) == 1)}
    return Recipe(recipe.estimator_type, {**recipe.params, **folds, **changes}, Scaler()), trial
