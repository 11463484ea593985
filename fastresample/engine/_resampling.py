"""The one route of a plan's splits: block by block through the fitters, into a tally."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from fastresample._core._predictions import output_shape
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample.engine._batch import Batch, Scores
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.engine._scorer import Scoring
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fault, Fitted, Fitter
from fastresample.metrics._timings import timed_columns
from fastresample.scheduling._job import Job, aligned_stop, first_of
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan

BLOCK_BYTES = 1 << 22
"""Of indices and predictions: enough to hide Python's cost, and still in the cache."""
_BLOCKS_PER_PIECE, _SCORES_PER_PIECE = 16, 1 << 16


class Work(Protocol):
    """Picklable. What a procedure does with a block."""

    @property
    def scoring(self) -> Scoring: ...

    @property
    def predicts_train(self) -> bool: ...

    def __call__(self, block: Block, fitters: Sequence[Fitter]) -> Outcome: ...


@dataclass(frozen=True)
class ScoreSplits:
    """The usual work: score the test sets, and perhaps the training sets."""

    scoring: Scoring
    predicts_train: bool = False
    keeps_predictions: bool = False

    @classmethod
    def for_tally(cls, tally: Tally) -> ScoreSplits:
        return cls(tally.scoring, "train" in tally.sides, tally.batches is not None)

    def __call__(self, block: Block, fitters: Sequence[Fitter]) -> Outcome:
        scoring = self.scoring
        queries = [block.test, block.train] if self.predicts_train else [block.test]
        fits = [fit for fitter in fitters for fit in fitter.predict(block, queries)]
        outcome, failed = Outcome.of(block, fits), np.array([fit.failed for fit in fits]).T
        batch = Batch(block.first, block.test, [fit.predictions[0] for fit in fits], failed)
        if self.predicts_train:
            batch.train_scores = scoring.score_query(block.train, fits, 1, block.first, outcome)
        if scoring.is_pooled and timed_columns(scoring.metrics):
            batch.times = Scores.blank(len(block), len(fits), len(scoring.metrics))
            batch.times.add_scorers(scoring.metrics, fits, 0, block.first)
        if scoring.can_score(batch):
            scores = scoring.score(batch, outcome).scores["test"]
            if not scoring.is_pooled:
                scores.add_scorers(scoring.metrics, fits, 0, block.first)
        if self.keeps_predictions or not outcome.scores:
            outcome.batch = batch
        return outcome


def resampling_job(
    task: Task, plan: Plan, models: Sequence[Model], tally: Tally, work: Work | None = None
) -> Job:
    work = work or ScoreSplits.for_tally(tally)
    scoring, stride = work.scoring, plan.design.splits_per_repeat or 1
    size = block_size(task, plan, models, work.predicts_train)
    # A piece of foreign splits holds its indices.
    largest = size * (_BLOCKS_PER_PIECE if plan.is_random_access else 1)
    largest = min(largest, max(1, _SCORES_PER_PIECE // (len(tally.names) * len(scoring.metrics))))
    if scoring.is_pooled and size < stride:
        # Such repeats are scored on arrival, so only their ends can be checked against a
        # tolerance, which a later run on the same checkpoint may bring.
        largest = min(largest, stride)
    do = partial(_do_piece, work, plan if plan.is_random_access else None, size, stride)
    return Job(
        partial(_prepare, do, models, task),
        tally.add,
        plan.design.n_splits,
        is_compiled(models, scoring),
        stride=stride,
        largest_piece=largest,
        piece=range if plan.is_random_access else plan.block,
        lost=lambda piece, error: do([_Failing(model, task, error) for model in models], piece),
    )


def run_here(
    task: Task, plan: Plan, models: Sequence[Model], tally: Tally, work: Work | None = None
) -> None:
    """What that job does, to its finish, for callers that are themselves a piece of some job."""
    work, fitters = work or ScoreSplits.for_tally(tally), [model.fitter(task) for model in models]
    blocks = blocks_of(plan, block_size(task, plan, models, work.predicts_train))
    tally.add(work(block, fitters) for block in blocks)
    tally.finish()


def is_compiled(models: Sequence[Model], scoring: Scoring) -> bool:
    metrics = scoring.metrics.values()
    return all(model.is_compiled for model in models) and all(m._is_compiled for m in metrics)


def splits_per_block(
    task: Task, models: Sequence[Model], n_predicted: int, n_listed: int = 0
) -> int:
    """From the rows that each split predicts, and those that it lists as its training set."""
    width = 2 + sum(
        len(model.candidates) * math.prod(output_shape(output, task.truth))
        for model in models
        for output in model.outputs
    )
    # Many rows outgrow the cache anyway; then whole repeats share one pass over the data.
    budget = BLOCK_BYTES * min(max(task.n_rows >> 15, 1), 8)
    return max(1, budget // (8 * (n_predicted * width + 2 * n_listed + 16)))


def block_size(task: Task, plan: Plan, models: Sequence[Model], predicts_train: bool) -> int:
    """`splits_per_block` of a plan, in whole repeats if one fits."""
    predicts_train = predicts_train or any("std" in model.derived for model in models)
    n_predicted = plan.test_size + 2 * predicts_train * task.n_rows
    size = splits_per_block(task, models, n_predicted, plan.writes_train * task.n_rows)
    size = min(size, plan.largest_block)
    return size - size % (plan.design.splits_per_repeat or 1) or size


def blocks_of(plan: Plan, size: int) -> Iterator[Block]:
    """All of a plan's splits."""
    end, stride = plan.design.n_splits or 1 << 62, plan.design.splits_per_repeat or 1
    for start, stop in _spans(0, end, size, stride):
        if len(block := plan.block(start, stop)):
            yield block
        if len(block) < stop - start:
            return


def _spans(start: int, end: int, size: int, stride: int) -> Iterator[tuple[int, int]]:
    while start < end:
        yield start, (start := aligned_stop(start, min(size, end - start), stride))


def _prepare(
    do: Callable[..., list[Outcome]], models: Sequence[Model], task: Task
) -> Callable[[range | Block], list[Outcome]]:
    return partial(do, [model.fitter(task) for model in models])


def _do_piece(
    work: Work,
    plan: Plan | None,
    size: int,
    stride: int,
    fitters: Sequence[Fitter],
    piece: range | Block,
) -> list[Outcome]:
    """A piece is sized by time, and its blocks by memory. Without a plan, it is a block itself."""
    first = first_of(piece)
    spans = _spans(first, first + len(piece), size, stride)
    if isinstance(piece, Block):
        return [work(piece.part(start - first, stop - first), fitters) for start, stop in spans]
    assert plan is not None
    return [work(plan.block(start, stop), fitters) for start, stop in spans]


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
