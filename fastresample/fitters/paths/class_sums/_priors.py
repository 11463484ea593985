"""The `priors` parameter of the Gaussian classifiers."""

from typing import Any

import numpy as np

from fastresample._core._task import Task
from fastresample._core._types import Floats
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters._rules import Rule, at_least, or_none


def _are_shares(given: Any) -> bool:
    is_list = isinstance(given, list | tuple) or np.ndim(given) == 1
    if not (is_list and all(map(at_least(0).accepts, given))):
        return False
    return bool(min(given, default=0) > 0 and abs(sum(given) - 1) < 1e-12)


PRIORS = or_none(Rule(_are_shares, "positive numbers that sum to 1"))


def given_priors(recipe: Recipe) -> Floats | None:
    priors = recipe.params["priors"]
    return None if priors is None else np.array(priors, np.float64)


def priors_obstacle(recipe: Recipe, task: Task) -> str | None:
    priors, n_classes = given_priors(recipe), task.truth.classes.size
    if priors is not None and priors.size != n_classes:
        return f"priors has {priors.size} values for {n_classes} classes"
    return None
