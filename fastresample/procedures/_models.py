"""What a run asks of a model's candidates, and which of them its check covers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from fastresample._predictions import Output
from fastresample._task import Task
from fastresample._warnings import collect_warnings
from fastresample.fitters import _estimators
from fastresample.fitters._choice import Model, choose_engine
from fastresample.fitters._derived import derivable
from fastresample.fitters._generic import Refitter
from fastresample.fitters._protocol import Request
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import ModelScorer
from fastresample.procedures._grid import kinds_of_candidate, rank_differently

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


def extreme_candidates(model: Model) -> list[int]:
    """The ends of each swept range, where an iterative solver is likeliest to stop short.

    The engine's own check covers the first candidate of each family. That is enough for
    an exact path, which guards every fit, but a weak penalty may not converge where a
    strong one does.
    """
    return sorted({at for run in _sweeps(model) for at in (run[0], run[-1]) if at != min(run)})


def doubtful_winners(model: Model, task: Task) -> frozenset[int]:
    """The candidates that fail the check, and those next to them in a swept range.

    A solver that stops short gives a fit between its own optimum and its neighbour's.
    Where that neighbour has the best optimum, such a fit may be better still.
    """
    doubtful = set()
    for run in _sweeps(model):
        ends = {run[0], run[-1]} - {min(run)}
        if failed := failed_checks(model, task, ends):
            failed |= failed_checks(model, task, set(run) - ends - {min(run)})
            for place in (run.index(at) for at in failed):
                doubtful.update(run[max(0, place - 1) : place + 2])
    return frozenset(doubtful)


def _sweeps(model: Model) -> Iterator[list[int]]:
    """Each family that an iterative path checks, in the order of its swept parameter."""
    if model.prepared is not None and model.engine.kind == "equivalent":
        for path, members in model.prepared.families:
            kind, first = model.routes[members[0]]
            for name in () if kind.is_random(first) else path.swept:
                values = {at: model.routes[at][1].params.get(name) or 0 for at in members}
                yield sorted(members, key=values.__getitem__)


def failed_checks(model: Model, task: Task, positions: Iterable[int]) -> dict[int, str]:
    """Of these candidates, those that disagree with a real fit, and how."""
    reasons = {}
    for at in positions:
        alone = [model.candidates[at]]
        engine = choose_engine("", alone, task, model.request, model.derived, "auto", None).engine
        if engine.kind == "generic":
            reasons[at] = engine.reason
    return reasons


def _check_fits_task(name: str, estimator: Any, task: Task) -> None:
    _estimators.fit_arguments(estimator, task)
    if _estimators.is_pairwise(estimator) and np.shape(task.X) != (task.n_rows, task.n_rows):
        raise ValueError(
            f"X has shape {np.shape(task.X)}, but {name} takes a precomputed kernel or distances; "
            "pass the square matrix of all pairs of rows."
        )


def _offered(estimator: Any, task: Task, metrics: Mapping[str, Metric], seed: int) -> set[Output]:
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
