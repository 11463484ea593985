"""Find metrics by name, and read the `scoring` argument."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from fastresample._core._checks import suggestion
from fastresample.metrics._metric import BUILT_IN, Metric
from fastresample.metrics._scorers import metric_of_scorer, name_of_scorer
from fastresample.metrics._timings import TIMINGS

_NEGATED = {
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
    "neg_median_absolute_error": "median_ae",
    "neg_mean_absolute_percentage_error": "mape",
    "neg_max_error": "max_error",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
}
_RENAMED = {"matthews_corrcoef": "mcc"}
# scikit-learn fixes the positive label of these, whatever pos_label says.
_OF_POSITIVE_CLASS = ("jaccard", "positive_likelihood_ratio", "neg_negative_likelihood_ratio")
_NOT_NUMBERS = {
    "confusion_matrix": "accuracy",
    "roc_curve": "roc_auc",
    "pr_curve": "average_precision",
}


def get(name: str) -> Metric:
    """The metric of this name: ours, or scikit-learn's for one that has a kernel.

    Examples
    --------
    >>> get("neg_mean_squared_error")([1, 2], [1, 4])
    -2.0
    """
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name in TIMINGS:
        return TIMINGS[name]
    if name in _NEGATED:
        return BUILT_IN[_NEGATED[name]]._negated(name)
    if name in _RENAMED:
        return replace(BUILT_IN[_RENAMED[name]], name=name)
    if name in _NOT_NUMBERS:
        raise ValueError(
            f"{name!r} is not a single number; score {_NOT_NUMBERS[name]!r} and call the "
            f"result's {name}(), or call fastresample.metrics.{name} itself."
        )
    if name in get_scorer_names():
        raise ValueError(f"{name!r} has no kernel here; it works as scoring, through scikit-learn.")
    near = suggestion(str(name), {*BUILT_IN, *TIMINGS, *get_scorer_names()})
    ours = ", ".join([*BUILT_IN, *TIMINGS])
    raise ValueError(f"{name!r} is not a metric.{near} Ours are: {ours}.")


def is_built_in(metric: Metric) -> bool:
    """Whether `get` gives this metric by its name. A user's may have the same name."""
    return metric._origin is not None


def resolve_scoring(scoring: Any, is_classification: bool, has_y: bool = True) -> dict[str, Metric]:
    """Unless `has_y`, a scorer may take only the model and X."""
    resolve = partial(_resolve, is_classification=is_classification, has_y=has_y)
    if scoring is None:
        scoring = "accuracy" if is_classification else "rmse"
    if isinstance(scoring, Mapping):
        named = [(str(key), resolve(item)) for key, item in scoring.items()]
    else:
        named = [(metric.name, metric) for metric in map(resolve, _items(scoring))]
    if not named:
        raise ValueError("scoring is empty; name at least one metric.")
    names = [name for name, _ in named]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"scoring names {repeated!r} twice; pass a dict with distinct keys.")
    return dict(named)


def implies_classes(scoring: Any) -> bool | None:
    """Whether the metrics are for classes or for numbers; None if they do not tell."""
    if scoring is not None:
        both = (resolve_scoring(scoring, kind, has_y=False).values() for kind in (True, False))
        told = [a.needs for a, b in zip(*both, strict=True) if a.needs == b.needs != "time"]
        if told:
            return any(needs not in ("values", "mean_and_std") for needs in told)
    return None


def _items(scoring: Any) -> list[Any]:
    if isinstance(scoring, set | frozenset):
        return sorted(scoring, key=str)
    return list(scoring) if isinstance(scoring, list | tuple) else [scoring]


def _resolve(item: Any, is_classification: bool, has_y: bool) -> Metric:
    if isinstance(item, Metric):
        return item
    if isinstance(item, str):
        has_kernel = item in BUILT_IN or item in _NEGATED or item in _RENAMED
        if not has_kernel and item in get_scorer_names():
            scorer = get_scorer(item)
            return metric_of_scorer(scorer, item, is_classification, item in _OF_POSITIVE_CLASS)
        try:
            return get(item)
        except ValueError as error:
            raise ValueError(f"scoring={error}") from None
    if callable(item):
        return metric_of_scorer(item, name_of_scorer(item), is_classification, has_y=has_y)
    raise TypeError(
        f"scoring={item!r} is not valid; use a name, a Metric, a scorer, or a list or dict of them."
    )
