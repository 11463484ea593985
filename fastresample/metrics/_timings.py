"""The seconds that the estimator itself takes, as metrics."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex

import numpy as np

from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import ModelScorer


@dataclass(frozen=True)
class Stopwatch:
    """Stands among a request's scorers, and asks the generic fitter to time this method."""

    method: Literal["fit", "predict"]


class Timing(ModelScorer):
    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return _named, (self.name,)

    def __call__(self, y_true: Any, y_pred: Any, *more: Any, **options: Any) -> Any:
        raise TypeError(f"{self.name} times a model; pass it to evaluate as scoring.")


def _timing(method: Literal["fit", "predict"]) -> Timing:
    name = f"{method}_time"
    return Timing(
        name=name, needs="time", better="lower", bounds=(0, np.inf), _scorer=Stopwatch(method),
        _is_compiled=False, _origin=name, _doc=f"Seconds per split in the estimator's `{method}`.",
    )  # fmt: skip


TIMINGS = {each.name: each for each in (_timing("fit"), _timing("predict"))}


def _named(name: str) -> Timing:
    return TIMINGS[name]


def timed(method: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    """Its answer, and the seconds that it took."""
    start = time.perf_counter()
    answer = method(*arguments, **keywords)
    return answer, time.perf_counter() - start


def timed_columns(metrics: Mapping[str, Metric]) -> list[int]:
    return [at for at, metric in enumerate(metrics.values()) if isinstance(metric, Timing)]


def refuse_timings(metrics: Mapping[str, Metric], why: str) -> None:
    """`why` says what the procedure does instead."""
    for name, metric in metrics.items():
        if isinstance(metric, Timing):
            raise ValueError(
                f"scoring={name!r} is a time, but {why}; pass it to evaluate or benchmark."
            )
