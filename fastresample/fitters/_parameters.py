"""Read an estimator's parameters, if the rules of a path or a step accept them all."""

import inspect
from typing import Any

from fastresample._sklearn import untested_version
from fastresample.fitters._fast_path import CostOfVersion, NoFastPath
from fastresample.fitters._rules import Rules

_PARAMETER_NAMES: dict[type, list[str]] = {}
"""By class, as ``get_params`` reads a signature each time, which tells on a large grid."""


def checked_params(estimator: Any, rules: Rules) -> dict[str, Any]:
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
            raise obstacle(f"the fast path does not know {kind.__name__}'s {name}")
        raise NoFastPath(
            f"{kind.__name__} has {name}={value!r:.40}; the fast path needs {rules[name].wanted}"
        )
    return params


def _is_default(kind: type, name: str, value: Any) -> bool:
    parameter = inspect.signature(kind).parameters.get(name)
    return parameter is not None and repr(parameter.default) == repr(value)
