"""Reduce a run's outcomes as they arrive, in split order."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastresample._core._types import Array
from fastresample.engine._batch import Batch, Scores
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._pipeline import Outcome
from fastresample.engine._scorer import Extras, Scored, Scoring
from fastresample.fitters._reasons import ReasonsByModel, add_by_model
from fastresample.reducers._choices import ChoiceLog
from fastresample.reducers._scores import ScoreStream

KEEP_LEVELS = ("summary", "scores", "predictions", "models")


@dataclass
class Side:
    """The scores on the test sets, or those on the training sets."""

    stream: ScoreStream
    n_errors: Array
    """Models × metrics."""
    n_scores: int = 0

    def update(self, scores: Scores) -> None:
        self.stream.update(scores.values)
        if scores.is_error.any():
            self.n_errors += scores.is_error.sum(axis=0)
        self.n_scores += len(scores.values)

    def n_undefined(self, model: int, metric: int) -> int:
        n_defined = self.stream.summary(model, metric).n
        return self.n_scores - n_defined - int(self.n_errors[model, metric])


@dataclass
class Tally:
    names: list[str]
    scoring: Scoring
    sides: dict[str, Side]
    """``"test"``, and ``"train"`` if that was scored."""
    failures: FailureLog
    n_fallbacks: list[int]
    models: list[list[Any]]
    batches: list[Batch] | None
    """The predictions, if they are kept."""
    extras: list[Extras] = field(default_factory=list)
    unscored: list[Batch] = field(default_factory=list)
    """The start of a repeat that is to be pooled."""
    choices: list[ChoiceLog] = field(default_factory=list)
    n_splits: int = 0
    n_test_rows: int = 0
    n_train_rows: int = 0
    reasons: ReasonsByModel = field(default_factory=dict)
    shares: Side | None = None
    """Of the pooled test scores, by split."""

    @classmethod
    def empty(
        cls, names: list[str], scoring: Scoring, keep: str, train_scores: bool = False
    ) -> Tally:
        level, shape = KEEP_LEVELS.index(keep), (len(names), len(scoring.metrics))
        per_repeat = 1 if scoring.is_pooled else scoring.splits_per_repeat
        sides = {
            side: Side(ScoreStream.empty(*shape, per_repeat, level >= 1), np.zeros(shape, int))
            for side in ("test", "train")[: 1 + train_scores]
        }
        failures = FailureLog.empty(names, is_bounded=level == 0)
        models: list[list[Any]] = [[] for _ in names]
        return cls(
            names, scoring, sides, failures, [0] * len(names), models, [] if level >= 2 else None,
            choices=[ChoiceLog([] if level >= 1 else None) for _ in names],
        )  # fmt: skip

    def add(self, outcome: Outcome) -> None:
        self.n_splits += outcome.n_splits
        self.n_test_rows += outcome.n_test_rows
        self.n_train_rows += outcome.n_train_rows
        self.failures.add(outcome.faults)
        add_by_model(self.reasons, outcome.reasons)
        for model, fitted in enumerate(outcome.models):
            self.n_fallbacks[model] += outcome.n_fallbacks[model]
            self.models[model] += fitted
        for log, choices in zip(self.choices, outcome.choices, strict=False):
            log.update(choices)
        if self.batches is not None and outcome.batch is not None:
            self.batches.append(outcome.batch)
        if outcome.scored is not None:
            self.add_scored(outcome.scored)
        else:
            assert outcome.batch is not None
            self.unscored.append(outcome.batch)
            length = self.scoring.splits_per_repeat
            if length is not None and self.n_splits % length == 0:
                self._score_the_rest()

    def add_scored(self, scored: Scored) -> None:
        self.sides["test"].update(scored.test)
        if scored.shares is not None:
            self.add_shares(scored.shares)
        if scored.train is not None:
            self.sides["train"].update(scored.train)
        self.failures.add(scored.faults)
        for own, other in zip(self.extras, scored.extras, strict=False):
            own.merge(other)
        self.extras = self.extras or scored.extras

    def add_shares(self, shares: Array) -> None:
        if self.shares is None:
            shape, is_kept = shares.shape[1:], self.sides["test"].stream.kept is not None
            stream = ScoreStream.empty(shape[0], shape[1], self.scoring.splits_per_repeat, is_kept)
            self.shares = Side(stream, np.zeros(shape, int))
        self.shares.update(Scores(shares, np.zeros(shares.shape, bool)))

    @property
    def by_split(self) -> ScoreStream | None:
        """Test scores by split or, if pooled, shares. The first release's files lack those."""
        if not self.scoring.is_pooled or self.scoring.splits_per_repeat == 1:
            return self.sides["test"].stream
        is_whole = self.shares is not None and self.shares.n_scores == self.n_splits
        return self.shares.stream if self.shares and is_whole else None

    def failure_summary(self) -> str | None:
        design = self.scoring.design
        groups = None if design is None else design.held_out_groups
        return self.failures.summary(groups, self.scoring.is_pooled)

    def finish(self) -> None:
        self.failures.raise_if_all_failed(self.n_splits)
        self._score_the_rest()
        if self.batches:
            self.batches = [Batch.joined(self.batches)]

    def _score_the_rest(self) -> None:
        if self.unscored:
            self.add_scored(self.scoring.score(Batch.joined(self.unscored)))
            self.unscored = []
