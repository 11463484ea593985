"""The work of one piece: draw splits, fit, predict and score."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastresample._core._predictions import output_shape
from fastresample._core._task import Task
from fastresample.engine._batch import Batch
from fastresample.engine._scorer import ModelFault, Scored, Scoring
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fitter
from fastresample.fitters._reasons import ReasonsByModel, by_model
from fastresample.scheduling._job import aligned_stop
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan

BLOCK_BYTES = 1 << 22
"""Of indices and predictions: enough to hide Python's cost, and still in the cache."""


@dataclass
class Outcome:
    """What comes back from one block."""

    first: int
    n_splits: int
    n_test_rows: int
    n_train_rows: int
    scored: Scored | None
    """None if the block is part of a repeat that is to be pooled."""
    batch: Batch | None
    """The predictions, if they are to be kept or could not yet be scored."""
    faults: list[ModelFault]
    n_fallbacks: list[int]
    models: list[list[Any]]
    choices: list[list[Any]] = field(default_factory=list)
    reasons: ReasonsByModel = field(default_factory=dict)


@dataclass(frozen=True)
class Pipeline:
    """Travels to workers; calling it prepares the fitters."""

    task: Task
    models: Sequence[Model]
    scoring: Scoring
    plan: Plan | None
    """None if pieces come as blocks."""
    splits_per_block: int
    train_scores: bool = False
    keep_predictions: bool = False

    def __call__(self) -> PreparedPipeline:
        return PreparedPipeline(self)


class PreparedPipeline:
    """Each candidate of a model counts as a model of its own in the outcome."""

    def __init__(self, pipeline: Pipeline, fitters: Sequence[Fitter] | None = None) -> None:
        self._pipeline = pipeline
        self._fitters = fitters or [model.fitter(pipeline.task) for model in pipeline.models]

    def __call__(self, piece: range | Block) -> list[Outcome]:
        pipeline = self._pipeline
        stride = pipeline.scoring.splits_per_repeat or 1
        blocks = blocks_of(piece, pipeline.plan, pipeline.splits_per_block, stride)
        return [self.run(block) for block in blocks]

    def run(self, block: Block) -> Outcome:
        pipeline, scoring = self._pipeline, self._pipeline.scoring
        queries = [block.test, block.train] if pipeline.train_scores else [block.test]
        fits = [fit for fitter in self._fitters for fit in fitter.predict(block, queries)]
        faults = [(model, fault) for model, fit in enumerate(fits) for fault in fit.faults]
        failed = np.array([fit.failed for fit in fits]).T
        batch = Batch(block.first, block.test, [fit.predictions[0] for fit in fits], failed)
        if pipeline.train_scores:
            numbers = range(block.first, block.first + len(block))
            on_train = [fit.predictions[1] for fit in fits]
            batch.train_scores, more = scoring.score_sets(block.train, on_train, failed, numbers)
            batch.train_scores.add_scorers(scoring.metrics, fits, 1, block.first)
            faults += more
        scored = scoring.score(batch) if scoring.can_score(batch) else None
        if scored is not None:
            scored.test.add_scorers(scoring.metrics, fits, 0, block.first)
        return Outcome(
            block.first,
            len(block),
            block.test.rows.size,
            block.n_train_entries,
            scored,
            batch if scored is None or pipeline.keep_predictions else None,
            faults,
            [fit.n_fallbacks for fit in fits],
            [fit.models for fit in fits],
            [fit.choices for fit in fits],
            by_model(fit.reasons for fit in fits),
        )


def blocks_of(piece: range | Block, plan: Plan | None, size: int, stride: int) -> Iterator[Block]:
    """Cut a piece, which is sized by time, into blocks that are sized by memory."""
    first = piece.first if isinstance(piece, Block) else piece.start
    start, end = first, first + len(piece)
    while start < end:
        stop = aligned_stop(start, min(size, end - start), stride)
        if isinstance(piece, Block):
            yield piece.part(start - first, stop - first)
        else:
            assert plan is not None
            yield plan.block(start, stop)
        start = stop


def splits_per_block(task: Task, plan: Plan, models: Sequence[Model], predicts_train: bool) -> int:
    predicts_train = predicts_train or any("std" in model.derived for model in models)
    outputs = (output for model in models for output in model.outputs)
    width = 2 + sum(math.prod(output_shape(output, task.truth)) for output in outputs)
    n_numbers = (plan.test_size + 2 * predicts_train * task.n_rows) * width
    n_numbers += 2 * plan.writes_train * task.n_rows + 16
    # Many rows outgrow the cache anyway; then whole repeats share one pass over the data.
    budget = BLOCK_BYTES * min(max(task.n_rows >> 15, 1), 8)
    size, repeat = max(1, budget // (8 * n_numbers)), plan.design.splits_per_repeat or 1
    return size - size % repeat or size
