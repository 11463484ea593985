"""Who gets which of `params` and the weights, when scikit-learn's metadata routing is on.

Requests decide. Where an object has made none, it gets what it would with routing off.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sklearn
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

from fastresample._core._task import Task
from fastresample._sklearn import score_function
from fastresample.metrics._custom import takes_argument


class Routed(NamedTuple):
    requested: dict[str, Any]
    """By the method's own keywords, which an alias differs from."""
    undecided: dict[str, Any]
    """What the method takes, but has neither requested nor declined."""


def is_routing() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def route(consumer: Any, method: str, given: Mapping[str, Any]) -> Routed:
    mapping = MethodMapping().add(caller=method, callee=method)
    router = MetadataRouter(owner="fastresample").add(consumer=consumer, method_mapping=mapping)
    try:
        return Routed(dict(router.route_params(caller=method, params=given).consumer[method]), {})
    except UnsetMetadataPassedError as error:
        return Routed(dict(error.routed_params), error.unrequested_params)


def consumed(consumer: Any, method: str, given: Mapping[str, Any]) -> set[str]:
    return set(get_routing_for_object(consumer).consumes(method, given))


def known_names(consumer: Any, method: str) -> set[str]:
    """The keywords and aliases in its own requests, or in those of its parts."""
    routing = get_routing_for_object(consumer)
    if isinstance(routing, MetadataRouter):
        return {name for _, part in routing for name in known_names(part.router, method)}
    requests = getattr(routing, method).requests
    return {*requests, *(alias for alias in requests.values() if isinstance(alias, str))}


def declines_weights(estimator: Any) -> bool:
    if not is_routing() or "sample_weight" not in known_names(estimator, "fit"):
        return False
    return not any(route(estimator, "fit", {"sample_weight": True}))


def routed_to_fit(estimator: Any, given: Mapping[str, Any], task: Task) -> dict[str, Any]:
    """What nobody knows of is passed on, for `fit` to take or refuse."""
    requested, undecided = route(estimator, "fit", given)
    known = known_names(estimator, "fit") | task.claimed
    return {name: given[name] for name in given if name not in known} | undecided | requested


def scorer_arguments(scorer: Any, task: Task) -> dict[str, Any]:
    """A scorer's keywords, for all rows."""
    weights = {"sample_weight": task.truth.weights} if task.truth.weights.size else {}
    if not is_routing():
        return weights
    requested, undecided = route(scorer, "score", {**task.params, **weights})
    has_decided = "sample_weight" in known_names(scorer, "score") - undecided.keys()
    if has_decided or "sample_weight" in task.claimed:  # The latter came in params.
        return requested
    takes_weights = takes_argument(score_function(scorer) or scorer, "sample_weight")
    return requested if requested and not takes_weights else weights | requested
