"""Make the task and the metrics agree with what the models, scorers and splitter ask for."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from sklearn.metrics import get_scorer

from fastresample._core._checks import as_vector, as_weights, listing
from fastresample._core._task import Task, encode_groups
from fastresample._core._warnings import warn
from fastresample._sklearn import score_function
from fastresample.errors import ResamplingWarning
from fastresample.fitters._estimators import kind_of
from fastresample.fitters._routing import consumed, is_routing, route, scorer_arguments
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import on_fitted_model, scorer_of
from fastresample.metrics._timings import Timing


def settle_recipients(
    task: Task, metrics: Mapping[str, Metric], estimators: Iterable[Any], cv: Any = None
) -> tuple[Task, dict[str, Metric]]:
    task, estimators = routed_task(task, metrics, cv), list(estimators)
    return task, {name: served(metric, task, estimators) for name, metric in metrics.items()}


def routed_task(task: Task, metrics: Mapping[str, Metric], cv: Any) -> Task:
    """With routing on, `params` may hold the splitter's groups and the scorers' arguments."""
    if not is_routing() or not task.params:
        return task
    metrics = {name: each for name, each in metrics.items() if not isinstance(each, Timing)}
    claimed: set[str] = set()
    groups = route(cv, "split", task.params).requested.get("groups")
    if groups is not None and not task.groups.size:
        claimed, groups = consumed(cv, "split", task.params), as_vector("groups", groups)
        task = replace(task, groups=encode_groups(groups, task.n_rows), given_groups=groups)
    offered = dict(task.params)
    if task.truth.weights.size:  # Our own keywords come first.
        offered.pop("sample_weight", None)
    scorers = {name: _routed_as(metric) for name, metric in metrics.items()}
    routes = {name: route(scorer, "score", offered) for name, scorer in scorers.items()}
    claimed = claimed.union(*(consumed(scorer, "score", offered) for scorer in scorers.values()))
    for name, (_, undecided) in routes.items():
        if undecided:
            warn(
                f"params holds {listing(undecided)}, which scoring={name!r} takes but has not "
                "requested, so it is scored without. Pass a scorer and call its "
                "set_score_request, or weight the scores with score_weight.",
                ResamplingWarning,
            )
    if (weights := offered.get("sample_weight")) is not None:
        takers = [name for name in routes if routes[name].requested.get("sample_weight") is weights]
        # Our metrics can be weighted only through the truth. A scorer can also be on its own.
        if len(takers) == len(metrics) or any(scorer_of(metrics[name]) is None for name in takers):
            weights = as_weights("sample_weight", weights, "X", task.n_rows)
            task = replace(task, truth=replace(task.truth, weights=weights))
    return replace(task, claimed=frozenset(claimed))


def served(metric: Metric, task: Task, estimators: Iterable[Any]) -> Metric:
    """A scorer is called on the fitted model where stored predictions cannot serve it."""
    scorer, weights = scorer_of(metric), task.truth.weights
    if scorer is None:
        return metric
    arguments = scorer_arguments(scorer, task)
    usual = ["sample_weight"] if weights.size else []
    if list(arguments) != usual or any(value is not weights for value in arguments.values()):
        return replace(on_fitted_model(metric), _takes_weights=True)
    reads_labels = metric.needs == "labels" and not metric.needs_pos_label
    if reads_labels and any(_invents_labels(each, scorer, task) for each in estimators):
        return on_fitted_model(metric)
    return metric


def _routed_as(metric: Metric) -> Any:
    """Our metrics request what scikit-learn's do by default."""
    return scorer_of(metric) or (get_scorer("r2") if metric._takes_weights else None)


def _invents_labels(estimator: Any, scorer: Any, task: Task) -> bool:
    """Whether it may predict labels that are not in y, as a clusterer does."""
    kind = kind_of(estimator)
    if kind is None:
        module = str(getattr(score_function(scorer), "__module__", ""))
        return module.startswith("sklearn.metrics.cluster")
    if kind == "outlier_detector":
        return bool(task.truth.classes.tolist() != [-1, 1])
    return kind != "classifier"
