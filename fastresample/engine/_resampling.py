"""The job that runs a plan's splits through a pipeline and into a tally."""

from collections.abc import Sequence

import numpy as np

from fastresample._core._task import Task
from fastresample.engine._pipeline import Outcome, Pipeline, PreparedPipeline, splits_per_block
from fastresample.engine._plan_job import PlanJob
from fastresample.engine._reducing import Tally
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fitter
from fastresample.procedures.evaluate._precision import Precision
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan

_SCORES_PER_PIECE = 1 << 16


class ResamplingJob(PlanJob):
    def __init__(
        self,
        task: Task,
        plan: Plan,
        models: Sequence[Model],
        tally: Tally,
        precision: Precision | None = None,
    ) -> None:
        super().__init__(task, plan, models, tally.scoring)
        self._tally, self._precision = tally, precision
        scoring, train_scores = tally.scoring, "train" in tally.sides
        block_size = splits_per_block(task, plan, models, train_scores)
        self.prepare = self._pipeline = Pipeline(
            task,
            models,
            scoring,
            self._workers_plan,
            block_size,
            train_scores,
            keep_predictions=tally.batches is not None,
        )
        self.stride = plan.design.splits_per_repeat or 1
        self.largest_piece = max(1, _SCORES_PER_PIECE // (len(models) * len(scoring.metrics)))
        if not plan.is_random_access:  # Such a piece holds its indices.
            self.largest_piece = min(self.largest_piece, block_size)
        if scoring.is_pooled and block_size < self.stride:
            # Such repeats are scored on arrival, so only their ends can be checked against a
            # tolerance, which a later run on the same checkpoint may bring.
            self.largest_piece = min(self.largest_piece, self.stride)

    def _do(self, piece: range | Block, fitters: Sequence[Fitter]) -> list[Outcome]:
        return PreparedPipeline(self._pipeline, fitters)(piece)

    def consume(self, result: list[Outcome]) -> None:
        for outcome in result:
            self._tally.add(outcome)

    def units_to_precision(self, result: list[Outcome]) -> int | None:
        scores = [outcome.scored.test.values for outcome in result if outcome.scored is not None]
        if self._precision is None or len(scores) < len(result):
            return None
        stream = self._tally.sides["test"].stream
        n_scores = self._precision.scores_needed(stream, np.concatenate(scores))
        return n_scores and n_scores * (self.stride if self._tally.scoring.is_pooled else 1)

    def is_precise(self) -> bool:
        stream = self._tally.sides["test"].stream
        return self._precision is not None and self._precision.is_met(stream)

    def can_reuse(self, result: list[Outcome]) -> bool:
        # A single holdout keeps its predictions, which a longer run did not.
        return self._tally.batches is None or all(outcome.batch is not None for outcome in result)
