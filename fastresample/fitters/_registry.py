"""Find the fast path of an estimator, or the reason why it has none."""

import importlib
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fastresample._core._task import Task
from fastresample._sklearn import has_callbacks, untested_version
from fastresample.fitters._estimators import fresh_copy, is_pairwise, last_step
from fastresample.fitters._fast_path import CostOfVersion, FastPath, Recipe
from fastresample.fitters._fast_path import NoFastPath as NoFastPath
from fastresample.fitters._inner_splits import splitting_parts
from fastresample.fitters._paths import PATHS
from fastresample.fitters._routing import declines_weights, is_routing
from fastresample.fitters._rules import FLAG, IGNORED, Rules
from fastresample.fitters.steps._after_steps import StandIn
from fastresample.fitters.steps._scaler import Scaler

_PIPELINE: Rules = {
    "steps": IGNORED,
    "memory": IGNORED,
    "verbose": IGNORED,
    "transform_input": IGNORED,  # It acts on fit arguments, which no path takes.
}
_SCALER: Rules = {"copy": FLAG, "with_mean": FLAG, "with_std": FLAG}

_PARAMETER_NAMES: dict[type, list[str]] = {}
"""By class, as ``get_params`` reads a signature each time, which tells on a large grid."""


def why_fits_must_be_real(estimator: Any) -> str | None:
    """For a caller that keeps their side effects too. Settings or data may yet rule a path out."""
    if (name := _name(last_step(estimator)[1])) not in PATHS:
        return f"{name} has no fast path"
    for key, value in estimator.get_params(deep=True).items():
        if key.rpartition("__")[2] in ("verbose", "warm_start", "memory") and value:
            return f"the estimator's {key}={value!r:.40} needs real fits"
    return None


def path_named(class_name: str) -> type[FastPath]:
    module, name = PATHS[class_name].rsplit(".", 1)
    path: type[FastPath] = getattr(importlib.import_module(f"{__package__}.paths.{module}"), name)
    return path


def find_path(estimator: Any, task: Task) -> tuple[type[FastPath], Recipe]:
    *before, final = steps = _steps(estimator)
    path = _path_of(final)
    params = _checked_params(final, path.rules[type(final)])
    recipe = Recipe(type(final), params, Scaler(), n_rows=task.n_rows)
    if any(map(has_callbacks, [estimator, *steps])):
        raise NoFastPath("it has callbacks, which only real fits call")
    if task.params:
        raise NoFastPath(
            "params holds fit arguments, which only the estimator itself can use; "
            "pass weights as sample_weight"
        )
    if task.fit_weights.size and steps != [estimator] and is_routing():
        raise NoFastPath("metadata routing decides which steps are weighted; turn it off")
    if task.fit_weights.size and declines_weights(estimator):
        raise NoFastPath("it declines sample_weight; pass score_weight to weight the scores alone")
    scaler = before.pop() if before and type(before[-1]) is StandardScaler else None
    if scaler is not None:
        flags = _checked_params(scaler, _SCALER)
        recipe = replace(recipe, scaler=Scaler(bool(flags["with_mean"]), bool(flags["with_std"])))
    if before:
        if is_pairwise(estimator):
            raise NoFastPath(f"{_name(before[0])} takes a precomputed kernel; pass it features")
        for part in splitting_parts(estimator):
            if hasattr(estimator.get_params().get(part), "scoring"):
                raise NoFastPath(f"its step {part!r} is a search, whose choices need real fits")
        return path, replace(recipe, steps=_earlier_steps(estimator, scaler is not None))
    if obstacle := path.any_obstacle(recipe, task):
        raise NoFastPath(obstacle)
    return path, recipe


def _earlier_steps(pipeline: Any, ends_in_scaler: bool) -> Any:
    """A copy without the steps that the path does itself."""
    copy = fresh_copy(pipeline)
    *before, (owner, position) = _places(copy)
    name, final = owner.steps[position]
    is_unseeded = getattr(final, "random_state", 0) is None
    owner.steps[position] = name, StandIn(None if is_unseeded else 0)
    if ends_in_scaler:
        owner, position = before[-1]
        owner.steps[position] = owner.steps[position][0], "passthrough"
    return copy


def _places(pipeline: Any) -> Iterator[tuple[Any, int]]:
    """Each active step's pipeline and position, with nested pipelines opened."""
    _checked_params(pipeline, _PIPELINE)
    for position, (_, step) in enumerate(pipeline.steps):
        if type(step) is Pipeline and step.steps:
            yield from _places(step)
        elif step is not None and step != "passthrough":
            yield pipeline, position


def _steps(estimator: Any) -> list[Any]:
    if type(estimator) is not Pipeline or not estimator.steps:
        return [estimator]
    steps = [owner.steps[position][1] for owner, position in _places(estimator)]
    # The last place may be left empty, or hold a subclass of Pipeline.
    return steps if steps and steps[-1] is last_step(estimator)[1] else [estimator]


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


def _checked_params(estimator: Any, rules: Rules) -> dict[str, Any]:
    kind = type(estimator)
    if kind not in _PARAMETER_NAMES:
        _PARAMETER_NAMES[kind] = list(estimator.get_params(deep=False))
    params = {name: getattr(estimator, name) for name in _PARAMETER_NAMES[kind]}
    for name, value in params.items():
        if name in rules and rules[name].accepts(value):
            continue
        if untested_version() and _is_default(kind, name, value):
            continue  # The check tells whether it matters.
        if name not in rules:
            obstacle = CostOfVersion if untested_version() else NoFastPath
            raise obstacle(f"the fast path does not know {_name(estimator)}'s {name}")
        raise NoFastPath(
            f"{_name(estimator)} has {name}={value!r:.40}; the fast path needs {rules[name].wanted}"
        )
    return params


def _is_default(kind: type, name: str, value: Any) -> bool:
    parameter = inspect.signature(kind).parameters.get(name)
    return parameter is not None and repr(parameter.default) == repr(value)


def _name(estimator: Any) -> str:
    return type(estimator).__name__
