"""The model's own `score` as a metric: the default for a target that is passed through."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.utils.metadata_routing import get_routing_for_object

from fastresample._core._features import count_rows
from fastresample._core._task import Task
from fastresample.fitters._estimators import fresh_copy, innermost
from fastresample.fitters._inner_splits import is_one_of
from fastresample.fitters._routing import is_routing
from fastresample.metrics._custom import takes_argument
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import ModelScorer, metric_of_scorer, scorer_of

_SUM_OVER_ROWS = ("BisectingKMeans", "KernelDensity", "KMeans", "MiniBatchKMeans")


@dataclass(frozen=True)
class _OwnScore:
    requester: Any = None
    """With metadata routing on, the model whose requests count."""
    full_size: float | None = None
    """The number or weight of the rows that a sum is to stand for."""

    def __call__(self, model: Any, X: Any, *y: Any, **arguments: Any) -> Any:
        score = model.score(X, *y, **arguments)
        if self.full_size is None or not is_one_of(innermost(model), _SUM_OVER_ROWS):
            return score
        weights = arguments.get("sample_weight")
        return score * self.full_size / (count_rows(X) if weights is None else weights.sum())

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.requester)


def own_score(estimators: Mapping[str, Any]) -> dict[str, Metric]:
    for name, estimator in estimators.items():
        if not hasattr(estimator, "score"):
            raise ValueError(
                f"scoring=None stands here for the model's own score, but {name} has no score "
                "method; name a metric, or pass a function of the model as scoring."
            )
    scorer = _OwnScore(fresh_copy(next(iter(estimators.values()))) if is_routing() else None)
    methods = (getattr(innermost(each), "score", each.score) for each in estimators.values())
    takes_weights = all(takes_argument(method, "sample_weight") for method in methods)
    metric = metric_of_scorer(scorer, "score", False)
    return {"score": replace(metric, _takes_weights=takes_weights)}


def is_own_sum(metric: Metric, estimator: Any) -> bool:
    """Whether it is this model's own score, and is known to grow with the number of rows."""
    is_own = isinstance(scorer_of(metric), _OwnScore)
    return is_own and is_one_of(innermost(estimator), _SUM_OVER_ROWS)


def with_own_sums_at_full_size(metrics: Mapping[str, Metric], task: Task) -> dict[str, Metric]:
    """As for `sse`, every set then stands for all rows."""
    weights, scaled = task.truth.weights, dict(metrics)
    size = float(weights.sum() if weights.size else task.n_rows)
    for name, metric in metrics.items():
        if isinstance(metric, ModelScorer) and isinstance(metric._scorer, _OwnScore):
            scaled[name] = replace(metric, _scorer=replace(metric._scorer, full_size=size))
    return scaled
