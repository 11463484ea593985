"""What the jobs that fit models on a plan's splits have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample.engine._scorer import Scoring
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fault, Fitted, Fitter
from fastresample.scheduling._job import Job
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan


class PlanJob(Job):
    def __init__(self, task: Task, plan: Plan, models: Sequence[Model], scoring: Scoring) -> None:
        self._task, self._plan, self._models = task, plan, models
        self.n_units = plan.design.n_splits
        self.is_compiled = is_compiled(models, scoring)

    @property
    def _workers_plan(self) -> Plan | None:
        """None if pieces come as blocks."""
        return self._plan if self._plan.is_random_access else None

    def piece(self, start: int, stop: int) -> range | Block:
        return range(start, stop) if self._plan.is_random_access else self._plan.block(start, stop)

    def lost(self, piece: range | Block, error: Exception) -> Any:
        return self._do(piece, [_Failing(model, self._task, error) for model in self._models])

    @abstractmethod
    def _do(self, piece: range | Block, fitters: Sequence[Fitter]) -> Any:
        """What a worker would return, had it these fitters."""


def is_compiled(models: Sequence[Model], scoring: Scoring) -> bool:
    metrics = scoring.metrics.values()
    return all(model.is_compiled for model in models) and all(m._is_compiled for m in metrics)


class _Failing:
    """Stands in for a model on a split that no worker survives."""

    def __init__(self, model: Model, task: Task, error: Exception) -> None:
        self._model, self._truth, self._error = model, task.truth, error

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        request = replace(self._model.request, outputs=self._model.outputs)
        if request.raise_errors:
            raise self._error
        fits = [Fitted.blank(queries, request, self._truth) for _ in self._model.candidates]
        for fit in fits:
            fit.failed[:] = True
            fit.faults = [Fault.of(block.first + i, None, self._error) for i in range(len(block))]
            fit.models, fit.choices = [None] * len(block) * request.keep_models, [None] * len(block)
        return fits
