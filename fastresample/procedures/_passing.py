"""The metrics of a target that is passed through: scorers, called on the fitted model."""

from collections.abc import Mapping
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from fastresample._core._targets import is_structured, kind_of_target
from fastresample._core._task import Task
from fastresample._sklearn import score_function
from fastresample.fitters._estimators import needs_target
from fastresample.metrics._lookup import is_built_in, resolve_scoring
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import (
    ModelScorer,
    check_scores_itself,
    is_scikit_learns,
    metric_of_scorer,
    on_fitted_model,
    scorer_of,
)
from fastresample.procedures._own_score import own_score

_INSTEAD = "leave scoring out for the model's own score, or pass a function of the model"


def metrics_for(task: Task, scoring: Any, estimators: Mapping[str, Any]) -> dict[str, Metric]:
    """Read `scoring`, whose default depends on the target."""
    if not task.truth.is_passed_through:
        return resolve_scoring(scoring, task.truth.is_classification)
    for name, estimator in estimators.items():
        if task.y is None and needs_target(estimator):
            raise ValueError(f"y is None, but {name} needs a target to be fitted on; pass y.")
    if scoring is None:
        return own_score(estimators)
    metrics = resolve_scoring(scoring, False, has_y=task.y is not None)
    return {name: _as_scorer(name, metric, task) for name, metric in metrics.items()}


def _as_scorer(name: str, metric: Metric, task: Task) -> Metric:
    if isinstance(metric, ModelScorer) and score_function(metric._scorer) is None:
        return metric
    kind = kind_of_target(task.y)
    if is_built_in(metric) and metric.better == "higher" and metric.name in get_scorer_names():
        metric = metric_of_scorer(get_scorer(metric.name), metric.name, False)
    scorer = scorer_of(metric)
    if task.y is None:
        raise ValueError(f"scoring={name!r} compares with y, but y is None; {_INSTEAD} and X.")
    if scorer is None or (is_structured(task.y) and is_scikit_learns(scorer)):
        others = "" if is_structured(task.y) else "a name of scikit-learn's, such as 'f1_macro', "
        raise ValueError(
            f"scoring={name!r} needs one label or plain numbers per row, but y is {kind}; use "
            f"{others}the model's own score by leaving scoring out, or a scorer: a function "
            "(model, X, y), or make_scorer of a function (y_true, y_pred)."
        )
    check_scores_itself(name, scorer, task.y, kind)
    return on_fitted_model(metric)
