"""The checks and decisions that come before any procedure's long work."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastresample._core._checks import as_array, check_choice, check_names
from fastresample._core._targets import is_unreadable
from fastresample._core._task import Task
from fastresample.fitters import _estimators
from fastresample.fitters._check import Yardstick
from fastresample.fitters._choice import ENGINE_MODES, choose_engine
from fastresample.fitters._model import Model
from fastresample.metrics._lookup import implies_classes
from fastresample.metrics._metric import Metric
from fastresample.procedures._models import make_request
from fastresample.procedures.tuning._nesting import is_search, nested_model
from fastresample.splitters._plan import Plan


def check_run_options(engine: Any, on_error: Any) -> None:
    check_choice("engine", engine, ENGINE_MODES)
    check_choice("on_error", on_error, ("record", "raise"))


def named_estimators(estimator: Any) -> dict[str, Any]:
    """A lone estimator is named after its class."""
    if not isinstance(estimator, Mapping):
        _estimators.check_estimator("estimator", estimator)
        return {type(estimator).__name__: estimator}
    named = check_names("estimator", estimator)
    for name, each in named.items():
        _estimators.check_estimator(f"estimator[{name!r}]", each)
    return named


def is_classification(estimators: Mapping[str, Any], y: Any, scoring: Any) -> bool:
    """By the estimators' tags, else by the metrics, else by the look of `y`."""
    told = {_estimators.is_classifier(each): name for name, each in estimators.items()}
    if True in told and False in told:
        raise ValueError(
            f"estimator mixes the classifier {told[True]!r} with the regressor {told[False]!r}; "
            "evaluate them in separate calls."
        )
    if True in told or False in told or is_unreadable(y):
        return True in told
    if (implied := implies_classes(scoring)) is not None:
        return implied
    y = as_array("y", y)
    if y.ndim > 1 or y.dtype.kind not in "fiu":
        return bool(y.ndim == 1)
    if any(hasattr(each, "predict_proba") for each in estimators.values()):
        return True
    return y.dtype.kind != "f" and np.unique(y).size <= min(20, max(2, y.size // 2))


def prepare_model(
    name: str,
    candidates: Sequence[Any],
    task: Task,
    metrics: Mapping[str, Metric],
    *,
    seed: int,
    engine: str,
    n_splits: int | None,
    plan: Plan | None = None,
    on_error: str = "record",
    keep: str = "scores",
) -> Model:
    """Check that the candidates can serve the task and the metrics, and choose their engine."""
    request, derived = make_request(name, candidates, task, metrics, seed, on_error, keep)
    if len(candidates) == 1 and is_search(candidates[0]):
        return nested_model(name, candidates[0], task, request, derived, engine)
    yardstick = Yardstick(metrics, plan)
    return choose_engine(name, candidates, task, request, derived, engine, n_splits, yardstick)
