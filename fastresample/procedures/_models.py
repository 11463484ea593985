"""What a run asks of a model's candidates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from fastresample._core._predictions import Output
from fastresample._core._task import Task
from fastresample._core._warnings import collect_warnings
from fastresample.fitters import _estimators
from fastresample.fitters._derived import derivable
from fastresample.fitters._generic import Refitter
from fastresample.fitters._protocol import Request
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import ModelScorer
from fastresample.metrics._timings import Timing
from fastresample.procedures._passing import metrics_for
from fastresample.procedures.tuning._grid import kinds_of_candidate, rank_differently

_SOURCE_OF = {
    "labels": "predict method of a classifier",
    "scores": "decision_function or predict_proba",
    "probabilities": "predict_proba",
    "values": "predict method that gives numbers",
    "mean_and_std": "predict method of a regressor",
}


def make_request(
    name: str,
    candidates: Sequence[Any],
    task: Task,
    metrics: Mapping[str, Metric],
    seed: int,
    on_error: str = "record",
    keep: str = "scores",
) -> tuple[Request, frozenset[Output]]:
    """Check that the candidates can serve the task and the metrics. Also give what is derived."""
    for candidate in candidates:
        _check_fits_task(name, candidate, task)
        _check_can_be_timed(name, candidate, metrics)
    if keep == "predictions":
        task.truth.check_is_read("kept predictions")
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
    predicts_y = wanted or _estimators.kind_of(candidates[0]) in ("classifier", "regressor", None)
    if keep in ("predictions", "models") and predicts_y:  # All that rescore may ask for.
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
    return request, frozenset(wanted & sources.keys())


def _check_fits_task(name: str, estimator: Any, task: Task) -> None:
    _estimators.fit_arguments(estimator, task)
    if _estimators.is_pairwise(estimator) and np.shape(task.X) != (task.n_rows, task.n_rows):
        raise ValueError(
            f"X has shape {np.shape(task.X)}, but {name} takes a precomputed kernel or distances; "
            "pass the square matrix of all pairs of rows."
        )


def _check_can_be_timed(name: str, estimator: Any, metrics: Mapping[str, Metric]) -> None:
    for key, metric in metrics.items():
        if isinstance(metric, Timing) and not hasattr(estimator, method := metric._scorer.method):
            raise ValueError(f"scoring={key!r} times {method}, but {name} has no such method.")


def _offered(estimator: Any, task: Task, metrics: Mapping[str, Metric], seed: int) -> set[Output]:
    if task.truth.is_passed_through:
        return set()
    of_classes = task.truth.is_classification
    step = _estimators.last_step(estimator)[1]
    if hasattr(step, "best_estimator_"):  # The last winner's methods need not be the next one's.
        estimator = _estimators.fresh_copy(estimator)
    offered = _estimators.offered_outputs(estimator, of_classes)
    if of_classes and type(step) in (GridSearchCV, RandomizedSearchCV) and step.refit:
        grid = step.param_grid if type(step) is GridSearchCV else step.param_distributions
        kinds = kinds_of_candidate(step.estimator, grid)
        offered = set.intersection(*(_estimators.offered_outputs(each, True) for each in kinds))
        if rank_differently(kinds, metrics):
            offered.add("decisions")
    is_wrapper = hasattr(step, "estimator") or hasattr(step, "estimators")
    wants_scores = any(m.needs in ("scores", "probabilities") for m in metrics.values())
    if task.truth.classes.size > 2 and _estimators.decides_by_pairs(estimator):
        if wants_scores and "probabilities" not in offered:
            raise ValueError(
                "decision_function_shape='ovo' scores pairs of classes, but scoring needs a "
                "score per class; use decision_function_shape='ovr'."
            )
        return offered - {"decisions"}
    if of_classes and is_wrapper and wants_scores and offered <= {"labels"}:
        # Some wrappers, such as StackingClassifier, show their methods only once fitted.
        with collect_warnings():
            refitter = Refitter(estimator, task, Request(frozenset(), seed))
            return _estimators.offered_outputs(refitter.fit(np.arange(task.n_rows), -1), True)
    return offered


def unsuited_metrics(
    metrics: Mapping[str, Metric],
    model: str,
    estimator: Any,
    task: Task,
    seed: int,
    no_positive: ValueError | None,
) -> dict[str, Exception]:
    """Each with its error. `no_positive` is the refusal of pos_label, if `task` does without it."""
    errors: dict[str, Exception] = {}
    for name, metric in metrics.items():
        try:
            own = metrics_for(task, {name: metric}, {model: estimator})
            own[name]._check(task.truth)
            make_request(model, [estimator], task, own, seed)
        except ValueError as error:
            errors[name] = error
        # A metric that we do not know may read the positive class without saying so.
        reads_positive = (
            metric.is_binary
            or metric.needs_pos_label
            or (not metric._is_compiled and metric.needs in ("scores", "probabilities"))
        )
        if no_positive is not None and reads_positive:
            errors[name] = no_positive
    return errors
