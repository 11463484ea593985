"""The models of a call that may have a checkpoint."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fastresample._core._task import Task
from fastresample.engine._runner import Runner
from fastresample.fitters._model import Model
from fastresample.metrics._metric import Metric
from fastresample.procedures._setup import prepare_model


def model_for(
    runner: Runner,
    name: str,
    candidates: Sequence[Any],
    task: Task,
    metrics: Mapping[str, Metric],
    *,
    engine: str,
    **options: Any,
) -> Model:
    """As `prepare_model`, but on the engine that the checkpoint began with."""
    prepare = partial(prepare_model, name, candidates, task, metrics, **options)
    return (
        runner.engines.choose(name, prepare, engine) if runner.engines else prepare(engine=engine)
    )
