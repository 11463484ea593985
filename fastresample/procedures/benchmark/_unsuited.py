"""Find the metrics that a cell of a benchmark cannot have, so that it keeps the others."""

from collections.abc import Mapping
from typing import Any

from fastresample._core._task import Task
from fastresample.metrics._metric import Metric
from fastresample.procedures._models import make_request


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
            metric._check(task.truth)
            make_request(model, [estimator], task, {name: metric}, seed)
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
