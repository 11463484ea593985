"""Score an estimator on sets of columns, all on the same splits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastresample._core._defined import defined_means
from fastresample._core._rows import RowSets, offsets_of
from fastresample._core._task import Task
from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._types import Bools, Floats, Ints
from fastresample.engine._pipeline import BLOCK_BYTES, Pipeline
from fastresample.engine._plan_job import is_compiled
from fastresample.engine._scorer import Scoring
from fastresample.fitters._fast_path import SubsetFitter
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fault
from fastresample.fitters._reasons import Reasons, summed
from fastresample.procedures.tuning._candidates import Scoreboard
from fastresample.scheduling._job import Job
from fastresample.splitters._block import Block


@dataclass(frozen=True)
class Moves:
    """Each of `columns` in turn is added to `support`, or dropped from it."""

    support: Bools
    columns: Ints
    is_forward: bool

    def __len__(self) -> int:
        return self.columns.size

    def part(self, start: int, stop: int) -> Moves:
        return replace(self, columns=self.columns[start:stop])

    def after(self, move: int) -> Bools:
        support = self.support.copy()
        support[self.columns[move]] = self.is_forward
        return support


@dataclass
class Tried:
    """How some sets of columns did."""

    means: list[float] = field(default_factory=list)
    """NaN where anything failed."""
    first_fault: Fault | None = None
    n_failed: int = 0
    n_undefined: int = 0
    n_fallbacks: int = 0
    reasons: Reasons = field(default_factory=dict)

    def add(self, other: Tried) -> None:
        self.means += other.means
        self.first_fault = self.first_fault or other.first_fault
        self.n_failed += other.n_failed
        self.n_undefined += other.n_undefined
        self.n_fallbacks += other.n_fallbacks
        self.reasons = summed(self.reasons, other.reasons)


class SubsetTrials:
    """`task.X` is an array or a sparse matrix, and `block` holds all splits."""

    def __init__(self, task: Task, block: Block, model: Model, scoring: Scoring) -> None:
        self.task, self.block, self.model, self.scoring = task, block, model, scoring

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_subset_fitter"}

    def prepare(self) -> Callable[[Moves], Tried]:
        return self.of_moves

    def of_moves(self, moves: Moves) -> Tried:
        tried, step = Tried(), max(1, BLOCK_BYTES // (16 * self.block.test.rows.size + 1))
        for part in (moves.part(start, start + step) for start in range(0, len(moves), step)):
            for move, mean in enumerate(self._from_cross_products(part).tolist()):
                if mean == mean:
                    tried.means.append(mean)
                else:
                    tried.add(self.of_columns(part.after(move)))
        return tried

    def of_columns(self, support: Bools) -> Tried:
        task = replace(self.task, X=self.task.X[:, support])
        board = Scoreboard.empty(self.scoring, 1, keep_predictions=False)
        board.add(Pipeline(task, [self.model], self.scoring, None, 1)().run(self.block))
        board.finish()
        handed_back = board.n_fallbacks, board.reasons
        if board.first_faults:
            return Tried([np.nan], board.first_faults[0], 1, 0, *handed_back)
        scores = board.scores()[0, 0]
        n_undefined = int(np.isnan(scores).sum())
        return Tried([float(defined_means(scores))], None, 0, n_undefined, *handed_back)

    @cached_property
    def _subset_fitter(self) -> SubsetFitter | None:
        return self.model.subset_fitter(self.task, self.block)

    def _from_cross_products(self, moves: Moves) -> Floats:
        """Mean scores; NaN for the moves that must be tried on their own."""
        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            if self._subset_fitter is None:
                return np.full(len(moves), np.nan)
            values, is_trusted = self._subset_fitter.predict(
                moves.support, moves.columns, moves.is_forward
            )
        test, means = self.block.test, np.full(len(moves), np.nan)
        if self.scoring.is_pooled:
            test = test.pooled(self.scoring.splits_per_repeat or len(test))
        if n_trusted := int(is_trusted.sum()):
            offsets = offsets_of(np.tile(test.sizes, n_trusted))
            sets = RowSets(np.tile(test.rows, n_trusted), offsets)
            predicted = values[is_trusted].reshape(sets.rows.size, -1)
            none_failed = np.zeros((len(sets), 1), bool)
            scores, _ = self.scoring.score_sets(
                sets, [{"values": predicted}], none_failed, range(len(sets))
            )
            means[is_trusted] = scores.values.reshape(n_trusted, -1).mean(axis=1)
        return means


class StepJob(Job):
    """The moves of one step."""

    unit = "candidate"

    def __init__(self, trials: SubsetTrials, moves: Moves) -> None:
        self.tried, self.n_units = Tried(), len(moves)
        self.prepare = partial(_prepare_step, trials, moves)
        self.is_compiled = is_compiled([trials.model], trials.scoring)

    def consume(self, result: Tried) -> None:
        self.tried.add(result)


def _prepare_step(trials: SubsetTrials, moves: Moves) -> Callable[[range], Tried]:
    try_moves = trials.prepare()
    return lambda piece: try_moves(moves.part(piece.start, piece.stop))
