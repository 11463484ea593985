"""The named parts of a call that its checkpoint must agree with."""

from collections.abc import Mapping
from typing import Any

from fastresample._task import Task
from fastresample.fitters._estimators import fresh_copy
from fastresample.metrics._metric import Metric
from fastresample.splitters._base import Splitter


def of_data(task: Task) -> dict[str, Any]:
    return {
        "X": task.X,
        "y": task.y,
        "groups": task.given_groups,
        "sample_weight": task.fit_weights,
        "score_weight": task.truth.weights,
        "params": task.params,
        "pos_label": task.truth.positive,
    }


def of_splitter(cv: Any) -> Any:
    """Without the number of repeats, which may grow. Foreign splits are compared as they come."""
    if isinstance(cv, Splitter):
        return type(cv), {name: value for name, value in vars(cv).items() if name != "n_repeats"}
    return cv if not hasattr(cv, "split") and not hasattr(cv, "__iter__") else None


def of_metrics(metrics: Mapping[str, Metric]) -> dict[str, Any]:
    own = {f"metric {name}": metric for name, metric in metrics.items()}
    return {"scoring": list(metrics), **own}


def of_estimators(estimators: Mapping[str, Any]) -> dict[str, Any]:
    """Each plain parameter is also a part of its own, so that a refusal can name it."""
    parts: dict[str, Any] = {"the models' names": list(estimators)}
    for name, given in estimators.items():
        estimator = fresh_copy(given)
        params = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
        for key, value in params.items():
            if value is None or isinstance(value, int | float | str):
                parts[f"parameter {key} of {name}"] = value
        parts[f"the code or settings of {name}"] = estimator
    return parts


def of_fitting(engine: str, on_error: str, fit_timeout: float | None) -> dict[str, Any]:
    """The last two decide which fits count as failed."""
    return {"engine": engine, "on_error": on_error, "fit_timeout": fit_timeout}
