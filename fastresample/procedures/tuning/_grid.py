"""A parameter grid: checked, expanded into candidates, and ordered by simplicity."""

import copy
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid, ParameterSampler

from fastresample._core._checks import listing
from fastresample._core._types import Ints
from fastresample.fitters._estimators import offered_outputs
from fastresample.metrics._metric import Metric

MAX_CANDIDATES = 10_000

_LARGER_IS_SIMPLER = (
    "alpha", "ccp_alpha", "min_impurity_decrease", "min_samples_leaf", "min_samples_split",
    "n_neighbors", "radius", "reg_param", "shrinkage", "var_smoothing",
)  # fmt: skip
_SMALLER_IS_SIMPLER = (
    "C", "degree", "gamma", "k", "max_depth", "max_leaf_nodes", "n_components", "n_estimators",
    "n_features_to_select",
)  # fmt: skip


@dataclass(frozen=True)
class Grid:
    settings: list[dict[str, Any]]
    """In the order of scikit-learn's ``ParameterGrid``."""
    candidates: list[Any]
    simplest_first: Ints


def expand_grid(estimator: Any, param_grid: Any, argument: str = "param_grid") -> Grid:
    if not hasattr(estimator, "set_params"):
        raise TypeError(
            f"estimator is a {type(estimator).__name__}, which has no set_params, so its "
            "parameters cannot be varied; derive it from sklearn.base.BaseEstimator."
        )
    parts = _checked_parts(param_grid, argument)
    settings: list[dict[str, Any]] = []
    keys = []
    for number, part in enumerate(parts):
        ranks = {name: _simplicity(name, list(values)) for name, values in part.items()}
        settings += ParameterGrid(part)
        keys += [(number, *(own[name] for name in part)) for own in ParameterGrid(ranks)]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    template = clone(estimator)
    return Grid(settings, [_candidate(template, each, argument) for each in settings], order)


def drawn_grid(search: Any, seed: Any) -> Grid:
    """The candidates of a `RandomizedSearchCV` whose `random_state` is `seed`."""
    sampler = ParameterSampler(
        search.param_distributions, search.n_iter, random_state=copy.deepcopy(seed)
    )
    if search.n_iter > MAX_CANDIDATES:
        raise ValueError(f"n_iter is over {MAX_CANDIDATES:,}.")
    parts = [{name: [value] for name, value in setting.items()} for setting in sampler]
    return expand_grid(search.estimator, parts, "param_distributions")


def kinds_of_candidate(estimator: Any, param_grid: Any) -> list[Any]:
    """Enough candidates to show which methods they have; numbers do not change that."""
    try:
        parts = _checked_parts(param_grid, "param_grid")
        for part in parts:
            for name, values in part.items():
                if all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in values):
                    part[name] = values[:1]
        return expand_grid(estimator, parts).candidates
    except (TypeError, ValueError):  # It is for fit to refuse the grid.
        return [estimator]


def rank_differently(candidates: Sequence[Any], metrics: Mapping[str, Metric]) -> bool:
    """Whether some give their scores only as decision values, and others only as probabilities."""
    if not any(metric.needs == "scores" for metric in metrics.values()):
        return False
    offers = [offered_outputs(each, True) - {"labels"} for each in candidates]
    return {"decisions"} in offers and {"probabilities"} in offers


def _checked_parts(param_grid: Any, argument: str) -> list[dict[str, Any]]:
    parts = [param_grid] if isinstance(param_grid, Mapping) else param_grid
    if not isinstance(parts, list | tuple) or not all(isinstance(p, Mapping) for p in parts):
        raise TypeError(
            f"{argument}={param_grid!r:.60} is not a grid; pass a dict of lists, "
            "such as {'alpha': [0.1, 1]}, or a list of such dicts."
        )
    if not any(parts):
        raise ValueError(f"{argument} is empty; name a parameter and list its values.")
    for name, values in (item for part in parts for item in part.items()):
        if not isinstance(values, list | tuple | range) and getattr(values, "ndim", 0) != 1:
            raise TypeError(
                f"{argument} has {values!r:.60} for {name!r}; give a list of values, even of one."
            )
        if len(values) == 0:
            raise ValueError(f"{argument} has no values for {name!r}; list at least one.")
    size = sum(math.prod(len(values) for values in part.values()) for part in parts)
    if size > MAX_CANDIDATES:
        raise ValueError(
            f"{argument} has {size:,} candidates, over the limit of {MAX_CANDIDATES:,}; "
            "search a coarser grid first, then a finer one around its winner."
        )
    return [{name: list(values) for name, values in part.items()} for part in parts]


def _simplicity(name: str, values: list[Any]) -> list[float]:
    """A key for each value; the lowest is the simplest."""
    short = str(name).rpartition("__")[2]
    sign = (short in _SMALLER_IS_SIMPLER) - (short in _LARGER_IS_SIMPLER)
    if sign and all(isinstance(value, numbers.Real | None) for value in values):
        return [math.inf if value is None else sign * float(value) for value in values]
    return list(range(len(values)))


def _candidate(estimator: Any, setting: dict[str, Any], argument: str) -> Any:
    # A clone reads signatures, which is slow; where setting a parameter only rebinds an
    # attribute, candidates can share the rest, as each is cloned before it is fitted.
    kind = type(estimator)
    only_rebinds = (
        kind.__module__.startswith("sklearn.")
        and kind.set_params is BaseEstimator.set_params
        and not any("__" in str(name) for name in setting)
    )
    candidate = copy.copy(estimator) if only_rebinds else clone(estimator)
    try:
        return candidate.set_params(**{k: clone(v, safe=False) for k, v in setting.items()})
    except (ValueError, AttributeError):
        known = candidate.get_params(deep=True)
        unknown = next((name for name in setting if name not in known), None)
        if unknown is None:
            raise
        near = [name for name in known if name.endswith(f"__{unknown}")]
        raise ValueError(
            f"{argument} names {unknown!r}, which is no parameter of {type(estimator).__name__}; "
            f"use {listing(near) if near else 'one of ' + listing(known, 30)}."
        ) from None
