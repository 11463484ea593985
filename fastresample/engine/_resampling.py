"""The job that runs a plan's splits through a pipeline and into a tally."""

from collections.abc import Sequence, Sized

from fastresample._task import Task
from fastresample.engine._job import Job
from fastresample.engine._pipeline import Outcome, Pipeline, splits_per_block
from fastresample.engine._tally import Tally
from fastresample.fitters._choice import Model
from fastresample.splitters._plan import Plan

_SCORES_PER_PIECE = 1 << 16


class ResamplingJob(Job):
    def __init__(self, task: Task, plan: Plan, models: Sequence[Model], tally: Tally) -> None:
        self._plan, self._tally = plan, tally
        scoring, train_scores = tally.scoring, "train" in tally.sides
        block_size = splits_per_block(task, plan, models, train_scores)
        self.prepare = Pipeline(
            task,
            models,
            scoring,
            plan if plan.is_random_access else None,
            block_size,
            train_scores,
            keep_predictions=tally.batches is not None,
        )
        self.n_units, self.stride = plan.design.n_splits, plan.design.splits_per_repeat or 1
        self.is_compiled = all(model.is_compiled for model in models) and all(
            metric._is_compiled for metric in scoring.metrics.values()
        )
        self.largest_piece = max(1, _SCORES_PER_PIECE // (len(models) * len(scoring.metrics)))
        if not plan.is_random_access:  # Such a piece holds its indices.
            self.largest_piece = min(self.largest_piece, block_size)

    def piece(self, start: int, stop: int) -> Sized:
        return range(start, stop) if self._plan.is_random_access else self._plan.block(start, stop)

    def consume(self, result: list[Outcome]) -> None:
        for outcome in result:
            self._tally.add(outcome)
