"""Find the fast path of an estimator, or the reason why it has none."""

import importlib
from dataclasses import replace
from typing import Any

from fastresample._core._task import Task
from fastresample.fitters._estimators import is_pairwise
from fastresample.fitters._fast_path import FastPath, Recipe
from fastresample.fitters._fast_path import NoFastPath as NoFastPath
from fastresample.fitters._inner_splits import splitting_parts
from fastresample.fitters._parameters import checked_params
from fastresample.fitters._paths import PATHS
from fastresample.fitters._routing import declines_weights, is_routing
from fastresample.fitters.steps._parse import learner_of, steps_of
from fastresample.fitters.steps._real import Unknown
from fastresample.fitters.steps._rescale import Standardise
from fastresample.fitters.steps._scaler import Scaler
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._structure import Chain


def why_fits_must_be_real(estimator: Any) -> str | None:
    """For a caller that keeps their side effects too. Settings or data may yet rule a path out."""
    if (name := _name(learner_of(estimator))) not in PATHS:
        return f"{name} has no fast path"
    for key, value in estimator.get_params(deep=True).items():
        if key.rpartition("__")[2] in ("verbose", "warm_start", "memory") and value:
            return f"the estimator's {key}={value!r:.40} needs real fits"
    return None


def why_score_is_its_own(estimator: Any) -> str | None:
    """For a caller that would take its `score` method to be accuracy or R²."""
    final = learner_of(estimator)
    scoring = final.scoring if _name(final) == "LogisticRegressionCV" else None
    if scoring in (None, "warn", "accuracy"):
        return None
    return f"{_name(final)}'s score method follows its own scoring; name a metric"


def path_named(class_name: str) -> type[FastPath]:
    module, name = PATHS[class_name].rsplit(".", 1)
    path: type[FastPath] = getattr(importlib.import_module(f"{__package__}.paths.{module}"), name)
    return path


def find_path(estimator: Any, task: Task) -> tuple[type[FastPath], Recipe]:
    """The recipe's steps have yet to be settled on the data."""
    path = _path_of(final := learner_of(estimator))
    params = checked_params(final, path.rules[type(final)])
    check_arguments(estimator, task)
    steps = steps_of(estimator)
    recipe = Recipe(
        type(final), params, Scaler(), Chain.of(steps) if steps else None, n_rows=task.n_rows
    )
    if steps and isinstance(last := steps[-1], Standardise):
        scaled = replace(
            recipe, scaler=last.scaler, steps=Chain.of(steps[:-1]) if steps[1:] else None
        )
        recipe = scaled if path.applies_scaler(scaled, task) else recipe
    if recipe.steps is None:
        if obstacle := path.any_obstacle(recipe, task):
            raise NoFastPath(obstacle)
    else:
        check_unknown_steps(estimator, recipe.steps, final)
    return path, recipe


def check_arguments(estimator: Any, task: Task) -> None:
    if task.params:
        raise NoFastPath(
            "params holds fit arguments, which only the estimator itself can use; "
            "pass weights as sample_weight"
        )
    if task.fit_weights.size and learner_of(estimator) is not estimator and is_routing():
        raise NoFastPath("metadata routing decides which steps are weighted; turn it off")
    if task.fit_weights.size and declines_weights(estimator):
        raise NoFastPath("it declines sample_weight; pass score_weight to weight the scores alone")


def check_unknown_steps(estimator: Any, steps: Step, final: Any) -> None:
    """Raise for those that cannot be refitted apart from the rest."""
    leaves = [*steps.leaves()]
    if not any(isinstance(step, Unknown) for step in leaves):
        return
    if is_pairwise(estimator):
        raise NoFastPath(f"{leaves[0]} takes a precomputed kernel; pass it features")
    for name in splitting_parts(estimator):
        part = estimator.get_params().get(name)
        if part is not final and hasattr(part, "scoring"):
            raise NoFastPath(f"its step {name!r} is a search, whose choices need real fits")


def _path_of(final: Any) -> type[FastPath]:
    for kind in type(final).__mro__:
        if kind.__name__ in PATHS and kind in (path := path_named(kind.__name__)).rules:
            if kind is type(final):
                return path
            raise NoFastPath(
                f"{_name(final)} is a subclass, and only {kind.__name__} itself has a fast path; "
                "use that if it fits alike"
            )
    raise NoFastPath(f"{_name(final)} has no fast path")


def _name(estimator: Any) -> str:
    return type(estimator).__name__
