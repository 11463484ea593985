"""Estimators that hold out random rows of their training set, to stop early or to choose."""

import numbers
from typing import Any

from sklearn.frozen import FrozenEstimator

from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning
from fastresample.fitters._inner_splits import (
    OwnSearch,
    inner_groups,
    parts_of,
    splitting_parts,
    values_in_grid,
    warn_of_leak,
)
from fastresample.splitters._plan import Plan

ROWS_TO_STOP_EARLY = 10_000
"""Above this, ``early_stopping="auto"`` means True."""
_REMEDY = (
    "Turn early stopping off, and choose the number of iterations with fastresample.GridSearch"
)


def early_stoppers(estimator: Any, task: Task) -> dict[str, int]:
    """By class name, the number of training rows above which a part draws a validation set."""
    if any(name.endswith("X_val") for name in task.params):
        return {}
    parts = parts_of(estimator)
    # Our searches look at each of their candidates, and frozen models are not fitted.
    closed = tuple(
        f"{name}__" if name else ""
        for name, part in parts.items()
        if isinstance(part, OwnSearch | FrozenEstimator)
    )
    found: dict[str, int] = {}
    for name, part in parts.items():
        if hasattr(part, "fit") and not name.startswith(closed):
            if (stops := _stops_early(part)) == "auto":
                found.setdefault(type(part).__name__, ROWS_TO_STOP_EARLY)
            elif stops:
                found[type(part).__name__] = 0
    return found


def _stops_early(part: Any) -> Any:
    own = getattr(part, "__dict__", {})
    if own.get("validation_fraction") is None or own.get("solver") == "lbfgs":
        return any(value is True for value in values_in_grid(part, "early_stopping"))
    return own.get("early_stopping", own.get("n_iter_no_change") is not None)


def warn_if_groups_are_split(stoppers: dict[str, int], task: Task, train: Ints) -> None:
    for name, n_rows in stoppers.items():
        if train.size > n_rows and inner_groups(task, train) is not None:
            warn_of_leak(name, _REMEDY)


def warn_if_time_is_shuffled(estimator: Any, task: Task, plan: Plan) -> None:
    if plan.design.times is None:
        return
    parts = parts_of(estimator)
    remedies = {
        type(parts[name]).__name__: "Give it cv=fastresample.RollingOrigin()"
        for name in splitting_parts(estimator)
        if _shuffles(parts[name])
    }
    for name, n_rows in early_stoppers(estimator, task).items():
        if task.n_rows > n_rows:
            remedies[name] = f"{_REMEDY} and cv=fastresample.RollingOrigin()"
    for name, remedy in remedies.items():
        warn(
            f"The splits are in time order, but {name} splits each training set again at random, "
            f"so it chooses what best fills gaps in the past, not what best forecasts. {remedy}.",
            ResamplingWarning,
        )


def _shuffles(part: Any) -> bool:
    if isinstance(part, OwnSearch):
        if getattr(part, "criterion", "cv") != "cv":  # AIC and BIC need no splits.
            return False
        if isinstance(vars(part)["cv"], numbers.Integral):
            return True
    cv = vars(part)["cv"]
    return bool(getattr(cv, "shuffle", hasattr(cv, "random_state")))
