"""Score an estimator on sets of columns, all on the same splits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastresample._core._defined import mean_scores
from fastresample._core._rows import RowSets, offsets_of
from fastresample._core._task import Task
from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._types import Bools, Floats, Ints
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.engine._resampling import ScoreSplits, is_compiled, splits_per_block
from fastresample.engine._scorer import Scoring
from fastresample.fitters._fast_path import SubsetFitter
from fastresample.fitters._model import Model
from fastresample.metrics._row_losses import is_root
from fastresample.procedures.tuning._candidates import empty_tally, scores_of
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


class SubsetTrials:
    """`task.X` is an array or a sparse matrix, and `block` holds all splits.

    Outcomes give the sets' mean scores in order, with NaN where anything failed.
    """

    def __init__(self, task: Task, block: Block, model: Model, scoring: Scoring) -> None:
        self.task, self.block, self.model, self.scoring = task, block, model, scoring

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_subset_fitter"}

    def job(self, moves: Moves, tally: Tally) -> Job:
        compiled = is_compiled([self.model], self.scoring)
        return Job(partial(self._prepare, moves), tally.add, len(moves), compiled, "candidate")

    def _prepare(self, moves: Moves) -> Callable[[range], list[Outcome]]:
        return lambda piece: self.of_moves(moves.part(piece.start, piece.stop))

    def of_moves(self, moves: Moves) -> list[Outcome]:
        outcomes, step = [], splits_per_block(self.task, [self.model], self.block.test.rows.size)
        for part in (moves.part(start, start + step) for start in range(0, len(moves), step)):
            means = self._from_cross_products(part)
            for move in np.flatnonzero(np.isnan(means)).tolist():
                outcomes.append(self.of_columns(part.after(move)))
                (means[move],) = outcomes[-1].parts.pop("means")
            outcomes.append(Outcome(parts={"means": means.tolist()}))
        return outcomes

    def of_columns(self, support: Bools) -> Outcome:
        task = replace(self.task, X=self.task.X[:, support])
        tally = empty_tally(self.scoring, 1, keep_predictions=False)
        tally.add([ScoreSplits(self.scoring)(self.block, [self.model.fitter(task)])])
        tally.finish()
        faults, scores = list(tally.failures.first_faults.items()), scores_of(tally)[0, 0]
        parts = {
            "means": [np.nan if faults else float(mean_scores(scores, tally.roots[0]))],
            "n_failed": len(faults),
            "n_undefined": 0 if faults else int(np.isnan(scores).sum()),
        }
        return Outcome(parts=parts, faults=faults, reasons=tally.reasons)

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
            by_move, (metric,) = scores.values.reshape(n_trusted, -1), self.scoring.metrics.values()
            means[is_trusted] = by_move.mean(axis=1)
            if test.rows.size == len(test) and is_root(metric, self.scoring.truth):
                means[is_trusted] = mean_scores(by_move, True)
        return means
