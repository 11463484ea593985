"""Check what a plot was given, and read what evaluations of either kind have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from fastresample._core._checks import check_flag
from fastresample._core._truth import Truth
from fastresample.metrics._metric import Metric
from fastresample.procedures._reporting import position_of
from fastresample.procedures.evaluate._by_group import scored_groups
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.fixed._prediction_evaluation import PredictionEvaluation

Evaluated: TypeAlias = Evaluation | PredictionEvaluation

_MOST_BANDS = 3


def check_result(result: Any, kinds: Any, makers: str) -> None:
    if not isinstance(result, kinds):
        raise TypeError(
            f"This plot cannot draw a result of type {type(result).__name__}; "
            f"pass the result of {makers}."
        )


def by_name(results: Any, kind: type, maker: str) -> dict[Any, Any]:
    """A dict of results as it is, or a lone one under the name ``""``."""
    named = dict(results) if isinstance(results, Mapping) else {"": results}
    if not named:
        raise ValueError(f"result is an empty dict; give it a result of {maker} for each name.")
    for each in named.values():
        check_result(each, kind, f"{maker}, or a dict of them")
    return named


def chosen_name(kind: str, name: Any, names: Sequence[str] | Mapping[str, Any]) -> str:
    return list(names)[position_of(kind, name, names)]


def chosen_models(names: Sequence[str], model: Any) -> dict[str, int]:
    """Each chosen name with its position among all, which decides its colour."""
    wanted = names if model is None else model if isinstance(model, list | tuple) else [model]
    if not wanted:
        raise ValueError(f"model={model!r} is empty; name a model, or leave it out to draw all.")
    return {str(name): position_of("model", name, names) for name in wanted}


def wants_bands(band: Any, n_lines: int) -> bool:
    """Many bands hide each other, so by default only a few lines get them."""
    return n_lines <= _MOST_BANDS if band is None else check_flag("band", band)


def metric_label(name: str, metric: Metric) -> str:
    name += " in seconds" * (metric.needs == "time")
    return f"{name} ({metric.better} is better)" if metric.better else name


def contents(result: Evaluated) -> tuple[list[str], Mapping[str, Metric], Truth]:
    """The models' names, the metrics and the targets."""
    check_result(result, Evaluated, "evaluate or evaluate_predictions")
    if isinstance(result, Evaluation):
        return result._tally.names, result._tally.scoring.metrics, result._tally.scoring.truth
    return list(result._sample.predictions), result._metrics, result._sample.truth


def shown_name(result: Evaluated, model: str) -> str:
    """With its subgroup, so that several can share one plot."""
    subgroup = result._tally.sums.get("subgroup", {}) if isinstance(result, Evaluation) else {}
    return ", ".join([model, *subgroup.get("labels", ())])


def scored_unit(result: Evaluated) -> str:
    """What each of the result's scores belongs to."""
    if isinstance(result, PredictionEvaluation):
        return "bootstrap resamples"
    if scored_groups(result._tally) is not None:
        return "groups"
    return "repeats" if result._tally.scoring.is_pooled else "splits"
