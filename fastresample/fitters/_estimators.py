"""What can be learnt about an estimator without fitting it."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import d2_tweedie_score, make_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastresample._core._predictions import Output
from fastresample._core._task import Task
from fastresample._sklearn import untagged_type
from fastresample.fitters._inner_splits import (
    OwnSearch,
    estimators_in_grid,
    is_one_of,
    values_in_grid,
)
from fastresample.fitters._routing import is_routing, known_names, routed_to_fit
from fastresample.fitters._seeding import is_unseeded
from fastresample.metrics._custom import can_call, takes_argument

_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_HAND_ON_ARGUMENTS = (
    *_SEARCHES, "MultiOutputRegressor", "RFE", "RegressorChain", "TransformedTargetRegressor",
)  # fmt: skip
_HAND_ON_DECISIONS = (
    *_SEARCHES, "BaggingClassifier", "FrozenEstimator", "RFE", "SelfTrainingClassifier",
    "StackingClassifier",
)  # fmt: skip


def check_estimator(name: str, estimator: Any) -> None:
    if isinstance(estimator, type):
        raise TypeError(
            f"{name} is the class {estimator.__name__}; pass an instance, {estimator.__name__}()."
        )
    if not hasattr(estimator, "fit"):
        raise TypeError(
            f"{name}={estimator!r:.60} has no fit method; "
            "pass an object with fit and predict, or a dict of them by name."
        )


def deviance_power(estimator: Any) -> float | None:
    """If its `score` method gives the share of a Tweedie deviance that it explains, and not R²."""
    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[-1][1]
    powers = {"PoissonRegressor": 1, "GammaRegressor": 2}
    if type(estimator).__name__ == "TweedieRegressor":
        return float(estimator.power) or None
    return powers.get(type(estimator).__name__)


def deviance_scorer(candidates: Iterable[Any]) -> Any:
    """The scorer that stands for their `score` method, if that is neither accuracy nor R²."""
    power, *others = {deviance_power(each) for each in candidates}
    if others or (power is not None and 0 < power < 1):
        raise ValueError("its score method has no one metric here; name a scoring")
    return None if power is None else make_scorer(d2_tweedie_score, power=power)


def fresh_copy(estimator: Any) -> Any:
    """An unfitted clone, or a deep copy of an object that scikit-learn cannot clone."""
    return clone(estimator, safe=False)


def kind_of(estimator: Any) -> str | None:
    """Such as "classifier" or "clusterer"; None if the estimator does not say."""
    return getattr(tags_of(estimator), "estimator_type", None) or untagged_type(estimator)


def is_classifier(estimator: Any) -> bool | None:
    """None if it is neither that nor a regressor, or does not say."""
    return {"classifier": True, "regressor": False}.get(str(kind_of(estimator)))


def innermost(estimator: Any) -> Any:
    """The learner, within pipelines and searches."""
    step = last_step(estimator)[1]
    is_search = isinstance(step, OwnSearch) or is_one_of(step, _SEARCHES)
    return innermost(getattr(step, "best_estimator_", step.estimator)) if is_search else step


def needs_target(estimator: Any) -> bool:
    """Whether it cannot be fitted on X alone."""
    step = innermost(estimator)
    return hasattr(step, "fit") and not can_call(step.fit, 1)


def is_pairwise(estimator: Any) -> bool:
    tags = tags_of(estimator)
    return tags is not None and bool(tags.input_tags.pairwise)


def last_step(estimator: Any) -> tuple[str, Any]:
    """The step that predicts, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline) and estimator.steps:
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def fit_arguments(estimator: Any, task: Task) -> dict[str, Any]:
    """The keywords of `fit`, for all rows."""
    given = dict(task.params)
    if task.fit_weights.size:
        is_routed = is_routing() and "sample_weight" in known_names(estimator, "fit")
        keyword = "sample_weight" if is_routed else weight_argument(estimator)
        if keyword in given:
            raise ValueError("Weights are given in both sample_weight and params; use one of them.")
        given[keyword] = task.fit_weights
    return routed_to_fit(estimator, given, task) if given and is_routing() else given


def weight_argument(estimator: Any) -> str:
    """The keyword of `fit` that weights the last step."""
    prefix, step = last_step(estimator)
    if not hasattr(step, "fit") or not takes_argument(step.fit, "sample_weight"):
        raise ValueError(
            f"sample_weight was given, but {type(step).__name__}.fit does not take it; "
            "to weight the scores alone, pass score_weight."
        )
    if isinstance(step, OwnSearch):
        weight_argument(step.estimator)
    elif is_one_of(step, _HAND_ON_ARGUMENTS) and _wrapped(step) is not None and not is_routing():
        return prefix + weight_argument(_wrapped(step))
    # With routing on, the steps' own requests say where the weights go.
    return "sample_weight" if is_routing() else f"{prefix}sample_weight"


def _wrapped(wrapper: Any) -> Any:
    """The estimator that predicts for it; None if that is its default."""
    names = (
        name for name in ("estimator", "regressor", "final_estimator") if name in vars(wrapper)
    )
    return vars(wrapper).get(next(names, ""))


def offered_outputs(estimator: Any, is_classification: bool) -> set[Output]:
    offered: set[Output] = set()
    if is_classification:
        methods: dict[Output, str] = {
            "labels": "predict",
            "probabilities": "predict_proba",
            "decisions": "decision_function",
        }
        offered.update(output for output, method in methods.items() if hasattr(estimator, method))
    elif hasattr(estimator, "predict"):
        offered.add("values")
        # A search hides the method that it will delegate to, and so counts as having no std.
        if "return_std" in inspect.signature(last_step(estimator)[1].predict).parameters:
            offered.add("std")
    return offered


def decides_by_pairs(estimator: Any) -> bool:
    """Whether `decision_function` has a column per pair of classes, not per class."""
    step = last_step(estimator)[1]
    if isinstance(step, OwnSearch) or is_one_of(step, _HAND_ON_DECISIONS):
        rivals = (_wrapped(step), *estimators_in_grid(step))
        is_tried = "ovo" in values_in_grid(step, "decision_function_shape")
        return is_tried or any(map(decides_by_pairs, rivals))
    return getattr(step, "decision_function_shape", None) == "ovo"


def unseeded_parts(estimator: Any) -> Iterator[Any]:
    """The estimator and its nested estimators and splitters, where they have no seed."""
    parts = list(_parts(estimator, set()))
    # Clones share a frozen model with the caller, and never refit it.
    frozen = [part for part in parts if isinstance(part, FrozenEstimator)]
    shared = {id(each) for part in frozen for each in (part, part.estimator)}
    return (part for part in parts if id(part) not in shared and is_unseeded(part))


def _parts(estimator: Any, seen: set[int]) -> Iterator[Any]:
    """The estimator and its parameters at any depth, then what those leave out."""
    if id(estimator) in seen or isinstance(estimator, type):
        return
    seen.add(id(estimator))
    yield estimator
    if hasattr(estimator, "get_params"):
        nested = [p for p in estimator.get_params(deep=True).values() if not isinstance(p, type)]
    else:
        nested = []
    yield from nested
    for part in (estimator, *nested):
        if hasattr(part, "fit") and not isinstance(part, FrozenEstimator | OwnSearch):
            for hidden in _unlisted(part):
                yield from _parts(hidden, seen)


def _unlisted(estimator: Any) -> Iterable[Any]:
    """What `get_params` does not reach: a search's candidates, a plain object's attributes."""
    if hasattr(estimator, "get_params"):
        return estimators_in_grid(estimator)
    return [part for part in getattr(estimator, "__dict__", {}).values() if hasattr(part, "fit")]


def tags_of(estimator: Any) -> Any:
    try:
        return get_tags(estimator)
    except AttributeError:
        return None
