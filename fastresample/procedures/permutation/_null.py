"""The job that scores the models on shuffled targets. Its unit is a permutation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample._core._warnings import collect_warnings
from fastresample.engine._batch import Scores
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.engine._resampling import ScoreSplits, block_size, is_compiled
from fastresample.engine._scorer import NO_SCORING, Scoring
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fault
from fastresample.fitters._reasons import add_by_model
from fastresample.procedures.permutation._means import Means
from fastresample.procedures.permutation._redrawing import Redrawer, quiet_blocks
from fastresample.procedures.permutation._shuffles import Shuffler
from fastresample.procedures.permutation._side_by_side import SideBySide, permutations_per_fit
from fastresample.scheduling._job import Job
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan

_MOST_KEPT_ROWS = 1 << 23
"""Of splits that all permutations share. More are drawn again each time."""
_LARGEST_PIECE = 1 << 12


@dataclass(frozen=True)
class NullWork:
    """It travels to the workers."""

    task: Task
    models: Sequence[Model]
    scoring: Scoring
    roots: Sequence[bool]
    shuffler: Shuffler
    redrawer: Redrawer

    @property
    def stride(self) -> int:
        """The permutations that one fit serves."""
        if not self.redrawer.is_fixed:
            return 1
        return permutations_per_fit(self.task, self.models, self.scoring)

    def empty_tally(self, names: list[str]) -> Tally:
        """Each permutation counts as one split of it."""
        failures = FailureLog.empty(names, is_bounded=True, needs_all=False)
        tally = Tally.of_scores(self.scoring, len(names), ("null",))
        return replace(tally, failures=failures, scoring=NO_SCORING)

    def job(self, n_permutations: int, tally: Tally) -> Job:
        return Job(
            partial(_Permuter, self),
            tally.add,
            n_permutations,
            is_compiled(self.models, self.scoring),
            unit="permutation",
            stride=self.stride,
            smallest_piece=self.stride,
            largest_piece=_LARGEST_PIECE,
            lost=self._lost,
        )

    def _lost(self, piece: range, error: Exception) -> list[Outcome]:
        if self.scoring.raise_errors:
            raise error
        scores = Scores.blank(1, len(self.models), len(self.scoring.metrics))
        scores.is_error[:] = True
        faults = [(model, Fault.of(piece.start, None, error)) for model in range(len(self.models))]
        return [Outcome(1, {"null": scores}, faults=faults)]


class _Permuter:
    """Threads may share it."""

    def __init__(self, work: NullWork) -> None:
        self._work, self._stride = work, work.stride
        self._kept: dict[int, list[Block]] = {}
        self._fixed_plan = self._plan(work.task) if work.redrawer.is_fixed else None

    def __call__(self, piece: range) -> list[Outcome]:
        if self._stride == 1:
            return [_joined([self._alone(number) for number in piece])]
        firsts = range(piece.start - piece.start % self._stride, piece.stop, self._stride)
        return [_joined([self._together(first, piece) for first in firsts])]

    def _alone(self, number: int) -> Outcome:
        work = self._work
        (order,) = work.shuffler.orders(range(number, number + 1))
        task = work.shuffler.shuffled(work.task, order)
        scoring = replace(work.scoring, truth=task.truth)
        tally, outcome = Tally.of_scores(scoring, len(work.models)), Outcome(1)
        try:
            score, fitters = ScoreSplits(scoring), [model.fitter(task) for model in work.models]
            tally.add(score(block, fitters) for block in self._blocks(task, order))
        except Exception as error:
            error.add_note(f"Raised in permutation {number}.")
            raise
        tally.finish()
        means, side = Means(work.roots), tally.sides["test"]
        means.update(side.stream.all_kept()[None])
        outcome.scores["null"], outcome.reasons = means.scores(side.n_errors > 0), tally.reasons
        outcome.faults = [
            (model, replace(fault, split=number, exception=None))
            for model, fault in tally.failures.first_faults.items()
        ]
        return outcome

    def _together(self, first: int, piece: range) -> Outcome:
        """Always a whole stride, so that not even rounding depends on how the job was cut."""
        work, numbers = self._work, range(first, first + self._stride)
        wanted = range(max(first, piece.start), min(numbers.stop, piece.stop))
        together = SideBySide(work.task, work.shuffler.orders(numbers), work.models, work.scoring)
        means = Means(work.roots)
        for block in self._blocks(together.task, None):
            if (scores := together.score(block)) is None:
                return _joined([self._alone(number) for number in wanted])
            means.update(scores)
        own, places = means.scores(), slice(wanted.start - first, wanted.stop - first)
        scores_wanted = Scores(own.values[places], own.is_error[places])
        reasons = together.reasons(len(wanted))
        return Outcome(len(wanted), {"null": scores_wanted}, reasons=reasons)

    def _blocks(self, task: Task, order: Ints | None) -> Iterable[Block]:
        """Without an `order`, of permutations side by side, which are pooled a block at a time."""
        work, plan = self._work, self._fixed_plan or self._plan(task, order)
        size = block_size(task, plan, work.models, False)
        if order is None and work.scoring.is_pooled:
            size = max(size, plan.design.splits_per_repeat or 1 << 31)
        if plan is not self._fixed_plan:
            return quiet_blocks(plan, size)
        if size in self._kept:
            return self._kept[size]
        blocks = quiet_blocks(plan if plan.is_random_access else self._plan(work.task), size)
        if (plan.design.n_splits or 0) * task.n_rows > _MOST_KEPT_ROWS:
            return blocks
        return self._kept.setdefault(size, list(blocks))

    def _plan(self, task: Task, order: Ints | None = None) -> Plan:
        with collect_warnings():  # The splits of the real targets have given them.
            return self._work.redrawer.plan(task, order)


def _joined(parts: Sequence[Outcome]) -> Outcome:
    scores = Scores.joined([part.scores["null"] for part in parts])
    whole = Outcome(len(scores.values), {"null": scores})
    for part in parts:
        whole.faults += part.faults
        add_by_model(whole.reasons, part.reasons)
    return whole
