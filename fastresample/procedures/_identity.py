"""The named parts of a call that its checkpoint must agree with."""

from collections.abc import Iterable, Mapping
from typing import Any

from fastresample._core._targets import by_field
from fastresample._core._task import Task
from fastresample.engine._scorer import Scoring
from fastresample.fitters._estimators import fresh_copy
from fastresample.metrics._metric import Metric
from fastresample.splitters._base import Splitter
from fastresample.splitters._block import Block
from fastresample.storage._fingerprint import identity_of

Parts = dict[str, Any]


def of_call(
    estimators: Mapping[str, Any], metrics: Mapping[str, Metric], engine: str, on_error: str
) -> Parts:
    parts: Parts = {"the models' names": list(estimators)}
    for name, estimator in estimators.items():
        parts |= of_estimator(name, estimator)
    parts |= {f"metric {name}": metric for name, metric in metrics.items()}
    return parts | {"scoring": list(metrics), "engine": engine, "on_error": on_error}


def of_estimator(name: str, given: Any) -> Parts:
    """Each plain parameter is also a part of its own, so that a refusal can name it."""
    estimator = fresh_copy(given)
    params = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
    plain = {
        f"parameter {key} of {name}": value
        for key, value in params.items()
        if value is None or isinstance(value, int | float | str)
    }
    return plain | {f"the code or settings of {name}": estimator}


def of_data(task: Task, cv: Any = None) -> Parts:
    return {
        "X": task.X,
        "y": by_field(task.y),
        "groups": task.given_groups,
        "sample_weight": task.fit_weights,
        "score_weight": task.truth.weights,
        "params": sorted(task.params.items()),
        "pos_label": task.truth.positive,
        "cv": of_splitter(cv),
    }


def of_splitter(cv: Any) -> Any:
    """Without the number of repeats, which may grow. Foreign splits are compared as they come."""
    if isinstance(cv, Splitter):
        settings = identity_of(cv, vars(cv))
        return type(cv), {name: value for name, value in settings.items() if name != "n_repeats"}
    if hasattr(cv, "split"):
        return type(cv).__name__
    return None if isinstance(cv, Iterable) else cv


def of_splits(block: Block) -> Parts:
    return {"cv": [(sets.rows, sets.offsets) for sets in (block.train, block.test)]}


def of_scoring(scoring: Scoring, train_scores: bool = False, keep: str = "scores") -> Parts:
    return {
        "pooled": scoring.is_pooled and (scoring.splits_per_repeat or True),
        "train_scores": train_scores,
        "keep": keep == "predictions",
    }
