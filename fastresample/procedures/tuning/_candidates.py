"""Score many candidates on the same splits: the work behind searches and curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastresample._core._task import Task
from fastresample._core._types import Array
from fastresample._core._warnings import warn
from fastresample.engine import _advice
from fastresample.engine._batch import Batch
from fastresample.engine._limits import check_candidate_scores
from fastresample.engine._pipeline import Outcome, Pipeline, PreparedPipeline, splits_per_block
from fastresample.engine._plan_job import PlanJob
from fastresample.engine._scorer import Extras, ModelFault, Scored, Scoring
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import FAILURES_TO_GIVE_UP, Fault, Fitter
from fastresample.fitters._reasons import Reasons, summed
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan

MOST_KEPT_BYTES = 1 << 28
"""Of held-out predictions. Past it, only the scores are kept."""


class ScoresOnly(Scoring):
    """Without the curves, confusion matrices and shares, which no search reads."""

    @classmethod
    def like(cls, scoring: Scoring) -> ScoresOnly:
        return cls(**vars(scoring))

    def _extras(self, *arguments: Any, **options: Any) -> Extras:
        return Extras(None, {})

    def _shares(self, *arguments: Any, **options: Any) -> None:
        return None


@dataclass
class Scoreboard:
    """Every score of every candidate. Unlike a `Tally`, it holds nothing by pair."""

    scoring: Scoring
    n_failed_fits: Array
    n_errors: Array
    """Scores lost to a fit or a metric that raised: candidates × metrics."""
    batches: list[Batch] | None
    """The predictions, if they are wanted and few enough."""
    sides: dict[str, list[Array]] = field(default_factory=lambda: {"test": [], "train": []})
    unscored: list[Batch] = field(default_factory=list)
    first_faults: dict[int, Fault] = field(default_factory=dict)
    n_splits: int = 0
    n_test_rows: int = 0
    n_train_rows: int = 0
    n_fallbacks: int = 0
    reasons: Reasons = field(default_factory=dict)
    n_kept_bytes: int = 0

    @classmethod
    def empty(cls, scoring: Scoring, n_candidates: int, keep_predictions: bool) -> Scoreboard:
        n_errors = np.zeros((n_candidates, len(scoring.metrics)), int)
        return cls(scoring, np.zeros(n_candidates, int), n_errors, [] if keep_predictions else None)

    @classmethod
    def side_by_side(cls, boards: Sequence[Scoreboard]) -> Scoreboard:
        """Finished boards of one candidate each, on the same test sets, as one."""
        return cls(
            boards[0].scoring,
            np.concatenate([board.n_failed_fits for board in boards]),
            np.concatenate([board.n_errors for board in boards]),
            None,
            {
                side: [np.hstack([np.concatenate(board.sides[side]) for board in boards])]
                for side in ("test", "train")
            },
            first_faults={i: b.first_faults[0] for i, b in enumerate(boards) if b.first_faults},
            n_splits=boards[0].n_splits,
            n_fallbacks=sum(board.n_fallbacks for board in boards),
            reasons=summed(*(board.reasons for board in boards)),
        )

    def add(self, outcome: Outcome) -> None:
        self.n_splits += outcome.n_splits
        self.n_test_rows += outcome.n_test_rows
        self.n_train_rows += outcome.n_train_rows
        self.n_fallbacks += sum(outcome.n_fallbacks)
        self.reasons = summed(self.reasons, *outcome.reasons.values())
        self._note(outcome.faults)
        batch = outcome.batch
        if self.batches is not None and batch is not None:
            self.batches.append(batch)
            self.n_kept_bytes += sum(a.nbytes for own in batch.predictions for a in own.values())
            if self.n_kept_bytes > MOST_KEPT_BYTES:
                self.batches = None
        if outcome.scored is not None:
            self._add_scored(outcome.scored)
        else:
            assert batch is not None
            self.unscored.append(batch)
            length = self.scoring.splits_per_repeat
            if length is not None and self.n_splits % length == 0:
                self.finish()

    def finish(self) -> None:
        """Score the repeat that has been waiting to be pooled."""
        if self.unscored:
            self._add_scored(self.scoring.score(Batch.joined(self.unscored)))
            self.unscored = []

    def scores(self, side: str = "test") -> Array:
        """Candidates × metrics × scores."""
        return np.ascontiguousarray(np.concatenate(self.sides[side]).transpose(1, 2, 0))

    def raise_if_all_failed(self) -> None:
        if (self.n_failed_fits == self.n_splits).all():
            error = self.first_faults[0].as_error()
            error.add_note("Every fit of every candidate failed; this is the first error.")
            raise error

    def warn_of_gaps(self, names: Sequence[str], consequence: str) -> None:
        """One warning for all failures, and one for all undefined scores."""
        if self.first_faults:
            first = min(self.first_faults)
            fault, n_failed = self.first_faults[first], self.n_failed_fits[first]
            where = f"on {n_failed:,} of {self.n_splits:,} splits" if n_failed else "in scoring"
            warn(
                f"{len(self.first_faults):,} of {len(names):,} candidates had failures, "
                f"{consequence}. The first, {names[first]}, failed {where} with {fault.error}: "
                f"{fault.message[:300]}\nRemove it, or use on_error='raise'.",
                FitFailedWarning,
            )
        scores = self.scores()
        if n_undefined := np.isnan(scores).sum() - self.n_errors.sum():
            warn(
                f"{n_undefined:,} of {scores.size:,} scores are undefined, and the means leave "
                f"them out. {_advice.for_undefined(self.scoring)}",
                UndefinedScoreWarning,
            )

    def _add_scored(self, scored: Scored) -> None:
        self.sides["test"].append(scored.test.values)
        if scored.train is not None:
            self.sides["train"].append(scored.train.values)
        self.n_errors += scored.test.is_error.sum(axis=0)
        self._note(scored.faults)

    def _note(self, faults: Sequence[ModelFault]) -> None:
        for candidate, fault in faults:
            self.first_faults.setdefault(candidate, fault)
            self.n_failed_fits[candidate] += fault.metric is None


class CandidatesJob(PlanJob):
    def __init__(
        self,
        task: Task,
        plan: Plan,
        models: Sequence[Model],
        board: Scoreboard,
        train_scores: bool = False,
        gives_up: bool = True,
    ) -> None:
        """With `gives_up`, the cause is raised once the first fits of all candidates fail."""
        super().__init__(task, plan, models, board.scoring)
        self._board, self._gives_up = board, gives_up
        check_candidate_scores(self.n_units, board.n_errors.size * (1 + train_scores))
        by_candidate = [model for model in models for _ in model.candidates]
        block_size = splits_per_block(task, plan, by_candidate, train_scores)
        self.prepare = self._pipeline = Pipeline(
            task,
            models,
            board.scoring,
            self._workers_plan,
            block_size,
            train_scores,
            keep_predictions=board.batches is not None,
        )
        self.stride = plan.design.splits_per_repeat or 1
        self.largest_piece = block_size * (16 if plan.is_random_access else 1)

    def _do(self, piece: range | Block, fitters: Sequence[Fitter]) -> list[Outcome]:
        return PreparedPipeline(self._pipeline, fitters)(piece)

    def consume(self, result: list[Outcome]) -> None:
        for outcome in result:
            self._board.add(outcome)
        if self._gives_up and self._board.n_splits >= FAILURES_TO_GIVE_UP:
            self._board.raise_if_all_failed()
