"""The checks and decisions that come before any procedure's long work."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastresample._checks import as_array, check_choice, check_flag, listing
from fastresample._predictions import Output
from fastresample._task import Task
from fastresample._warnings import collect_warnings
from fastresample.fitters import _estimators
from fastresample.fitters._choice import ENGINE_MODES, Model, choose_engine
from fastresample.fitters._derived import derivable
from fastresample.fitters._generic import Refitter
from fastresample.fitters._protocol import Request
from fastresample.metrics._lookup import implies_classes
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import ModelScorer

_SOURCE_OF = {
    "labels": "predict method of a classifier",
    "scores": "decision_function or predict_proba",
    "probabilities": "predict_proba",
    "values": "predict method that gives numbers",
    "mean_and_std": "predict method of a regressor",
}


def check_run_options(engine: Any, on_error: Any, progress: Any) -> None:
    check_choice("engine", engine, ENGINE_MODES)
    check_choice("on_error", on_error, ("record", "raise"))
    if progress is not None:
        check_flag("progress", progress)


def named_estimators(estimator: Any) -> dict[str, Any]:
    """A lone estimator is named after its class."""
    if not isinstance(estimator, Mapping):
        _estimators.check_estimator("estimator", estimator)
        return {type(estimator).__name__: estimator}
    named = {str(name): each for name, each in estimator.items()}
    if not named or len(named) < len(estimator):
        raise ValueError(
            f"estimator has the names [{listing(estimator)}]; give one or more distinct names."
        )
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
    if True in told or False in told:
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
    on_error: str = "record",
    keep: str = "scores",
) -> Model:
    """Check that the candidates can serve the task and the metrics, and choose their engine."""
    for candidate in candidates:
        _check_fits_task(name, candidate, task)
    offered = set.intersection(*(_offered(each, task, metrics, seed) for each in candidates))
    sources = derivable(offered, task)
    wanted: set[Output] = set()
    for metric_name, metric in metrics.items():
        if not isinstance(metric, ModelScorer):
            output = metric._output({*offered, *sources})
            if output is None:
                raise ValueError(
                    f"scoring={metric_name!r} needs {metric.needs.replace('_', ' ')}, but {name} "
                    f"has no {_SOURCE_OF[metric.needs]}; choose another metric or another model."
                )
            wanted.add(output)
    if keep in ("predictions", "models"):  # All that rescore may ask for later.
        is_unread = task.truth.classes.size > 2 and "probabilities" in offered
        wanted |= offered - {"std", *(["decisions"] if is_unread else [])}
    if "std" in wanted:
        wanted.add("values")
    request = Request(
        outputs=frozenset(sources.get(output, output) for output in wanted),
        seed=seed,
        raise_errors=on_error == "raise",
        keep_models=keep == "models",
        scorers={key: m._scorer for key, m in metrics.items() if isinstance(m, ModelScorer)},
    )
    derived = frozenset(wanted & sources.keys())
    return choose_engine(name, candidates, task, request, derived, engine, n_splits)


def _check_fits_task(name: str, estimator: Any, task: Task) -> None:
    if task.fit_weights.size and _estimators.weight_argument(estimator) in task.params:
        raise ValueError("Weights are given in both sample_weight and params; use one of them.")
    if _estimators.is_pairwise(estimator) and np.shape(task.X) != (task.n_rows, task.n_rows):
        raise ValueError(
            f"X has shape {np.shape(task.X)}, but {name} takes a precomputed kernel or distances; "
            "pass the square matrix of all pairs of rows."
        )


def _offered(estimator: Any, task: Task, metrics: Mapping[str, Metric], seed: int) -> set[Output]:
    of_classes = task.truth.is_classification
    offered = _estimators.offered_outputs(estimator, of_classes)
    step = _estimators.last_step(estimator)[1]
    is_wrapper = hasattr(step, "estimator") or hasattr(step, "estimators")
    wants_scores = any(m.needs in ("scores", "probabilities") for m in metrics.values())
    if of_classes and is_wrapper and wants_scores and offered <= {"labels"}:
        # Some wrappers, such as StackingClassifier, show their methods only once fitted.
        with collect_warnings():
            refitter = Refitter(estimator, task, Request(frozenset(), seed))
            return _estimators.offered_outputs(refitter.fit(np.arange(task.n_rows), -1), True)
    return offered
