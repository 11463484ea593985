"""Run a plan's blocks through a procedure's own work, with or without the scheduler."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from fastresample._core._task import Task
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._pipeline import BLOCK_BYTES, blocks_of
from fastresample.engine._plan_job import PlanJob
from fastresample.engine._scorer import ModelFault, Scoring
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fitted, Fitter
from fastresample.fitters._reasons import ReasonsByModel, add_by_model, by_model
from fastresample.metrics._metric import Metric
from fastresample.reducers._choices import ChoiceLog
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan

_ROWS_PER_PIECE = 1 << 21
"""A piece may hold a few numbers for each row of each split, model and metric."""


class Work(Protocol):
    """Picklable. Turns a block into an outcome that is much smaller than its predictions."""

    @property
    def scoring(self) -> Scoring: ...

    @property
    def entries_per_split(self) -> int:
        """How many predictions it holds at once."""

    def __call__(self, block: Block, fitters: Sequence[Fitter]) -> Any: ...


@dataclass
class FitReport:
    """How the fits of one block went."""

    n_splits: int
    faults: list[ModelFault]
    n_fallbacks: list[int]
    choices: list[list[Any]] = field(default_factory=list)
    reasons: ReasonsByModel = field(default_factory=dict)

    @classmethod
    def of(cls, fits: Sequence[Fitted]) -> FitReport:
        faults = [(model, fault) for model, fit in enumerate(fits) for fault in fit.faults]
        choices, reasons = [fit.choices for fit in fits], by_model(fit.reasons for fit in fits)
        return cls(fits[0].failed.size, faults, [fit.n_fallbacks for fit in fits], choices, reasons)


@dataclass
class FitLog:
    """How the fits of a run went."""

    failures: FailureLog
    n_fallbacks: list[int]
    choices: list[ChoiceLog]
    n_splits: int = 0
    reasons: ReasonsByModel = field(default_factory=dict)

    @classmethod
    def empty(cls, names: list[str]) -> FitLog:
        choices = [ChoiceLog([]) for _ in names]
        return cls(FailureLog.empty(names, is_bounded=True), [0] * len(names), choices)

    @property
    def names(self) -> list[str]:
        return self.failures.names

    def add(self, report: FitReport) -> None:
        self.n_splits += report.n_splits
        self.failures.add(report.faults)
        for log, choices in zip(self.choices, report.choices, strict=False):
            log.update(choices)
        for model, count in enumerate(report.n_fallbacks):
            self.n_fallbacks[model] += count
        add_by_model(self.reasons, report.reasons)

    def finish(self) -> None:
        self.failures.raise_if_all_failed(self.n_splits)


class BlockwiseJob(PlanJob):
    """Hands the outcome of each block to `add`, in order."""

    def __init__(
        self,
        task: Task,
        plan: Plan,
        models: Sequence[Model],
        work: Work,
        add: Callable[[Any], None],
    ) -> None:
        super().__init__(task, plan, models, work.scoring)
        self._work, self._add = work, add
        metrics: Mapping[str, Metric] = work.scoring.metrics
        size = _splits_per_block(task, work, len(models))
        self.prepare = partial(_prepare, task, models, work, self._workers_plan, size)
        self.largest_piece = max(1, _ROWS_PER_PIECE // (task.n_rows * len(models) * len(metrics)))

    def _do(self, piece: range | Block, fitters: Sequence[Fitter]) -> list[Any]:
        return [self._work(block, fitters) for block in blocks_of(piece, self._plan, 1, 1)]

    def consume(self, result: list[Any]) -> None:
        for outcome in result:
            self._add(outcome)


def run_here(
    task: Task, plan: Plan, fitters: Sequence[Fitter], work: Work, add: Callable[[Any], None]
) -> None:
    """What `BlockwiseJob` does, for callers that are themselves a piece of some job."""
    assert plan.design.n_splits is not None
    size = _splits_per_block(task, work, len(fitters))
    for block in blocks_of(range(plan.design.n_splits), plan, size, 1):
        add(work(block, fitters))


def _splits_per_block(task: Task, work: Work, n_models: int) -> int:
    width = 2 + n_models * (task.truth.classes.size or task.truth.values.shape[1])
    return math.ceil(BLOCK_BYTES / (8 * (work.entries_per_split * width + task.n_rows)))


def _prepare(
    task: Task, models: Sequence[Model], work: Work, plan: Plan | None, size: int
) -> Callable[[range | Block], list[Any]]:
    fitters = [model.fitter(task) for model in models]
    return lambda piece: [work(block, fitters) for block in blocks_of(piece, plan, size, 1)]
