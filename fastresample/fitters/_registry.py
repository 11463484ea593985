"""Find the fast path of an estimator, or the reason why it has none."""

import importlib
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fastresample._task import Task
from fastresample.fitters._estimators import is_routing
from fastresample.fitters._fast_path import FLAG, IGNORED, FastPath, Recipe, Rules, one_of
from fastresample.fitters._paths import PATHS

_PIPELINE: Rules = {
    "steps": IGNORED,
    "memory": IGNORED,
    "verbose": IGNORED,
    "transform_input": one_of(None),
}
_SCALER: Rules = {"copy": FLAG, "with_mean": FLAG, "with_std": FLAG}


class NoFastPath(Exception):
    """Its text says why, and what would unlock a path."""


def path_named(class_name: str) -> type[FastPath]:
    module, name = PATHS[class_name].split(".")
    path: type[FastPath] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return path


def find_path(estimator: Any, task: Task) -> tuple[type[FastPath], Recipe]:
    *before, final = steps = _steps(estimator)
    path = _path_of(final)
    params = _checked_params(final, path.rules[type(final)])
    recipe = Recipe(type(final), params)
    if before:
        if len(before) > 1 or type(before[0]) is not StandardScaler:
            names = ", ".join(type(step).__name__ for step in before)
            raise NoFastPath(f"only a StandardScaler may precede {_name(final)}, not {names}")
        scaler = _checked_params(before[0], _SCALER)
        recipe = Recipe(type(final), params, bool(scaler["with_mean"]), bool(scaler["with_std"]))
    if task.params:
        raise NoFastPath("params holds fit arguments, which only the estimator itself can use")
    if task.fit_weights.size and steps != [estimator] and is_routing():
        raise NoFastPath("metadata routing decides which steps are weighted; turn it off")
    if obstacle := task.matrix.obstacle or path.obstacle(recipe, task):
        raise NoFastPath(obstacle)
    return path, recipe


def _steps(estimator: Any) -> list[Any]:
    if type(estimator) is not Pipeline or not estimator.steps:
        return [estimator]
    _checked_params(estimator, _PIPELINE)
    *before, final = (step for _, step in estimator.steps)
    active = [step for step in before if step is not None and step != "passthrough"]
    return [inner for step in (*active, final) for inner in _steps(step)]


def _path_of(final: Any) -> type[FastPath]:
    for kind in type(final).__mro__:
        if kind.__name__ in PATHS and kind in (path := path_named(kind.__name__)).rules:
            if kind is type(final):
                return path
            raise NoFastPath(
                f"{_name(final)} is a subclass, and only {kind.__name__} itself has a fast path"
            )
    raise NoFastPath(f"{_name(final)} has no fast path")


def _checked_params(estimator: Any, rules: Rules) -> dict[str, Any]:
    params: dict[str, Any] = estimator.get_params(deep=False)
    for name, value in params.items():
        if name not in rules:
            raise NoFastPath(f"the fast path does not know {_name(estimator)}'s {name}")
        if not rules[name].accepts(value):
            raise NoFastPath(
                f"{_name(estimator)} has {name}={value!r:.40}; "
                f"the fast path needs {rules[name].wanted}"
            )
    return params


def _name(estimator: Any) -> str:
    return type(estimator).__name__
