"""Reduce a run's outcomes as they arrive, in split order."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastresample._core._stored import stored
from fastresample._core._types import Array
from fastresample.engine._batch import Batch, Scores
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._outcome import Outcome
from fastresample.engine._scorer import NO_SCORING, Scoring
from fastresample.fitters._reasons import ReasonsByModel, add_by_model
from fastresample.metrics._row_losses import is_root
from fastresample.reducers._choices import ChoiceLog
from fastresample.reducers._scores import ScoreStream

KEEP_LEVELS = ("summary", "scores", "predictions", "models")


@stored("side")
@dataclass
class Side:
    """The scores on one kind of set, such as the test sets."""

    stream: ScoreStream
    n_errors: Array
    """Models × metrics."""
    n_scores: int = 0

    @classmethod
    def of(cls, stream: ScoreStream) -> Side:
        return cls(stream, np.zeros((stream.n_models, stream.n_metrics), int))

    def update(self, scores: Scores) -> None:
        self.stream.update(scores.values)
        if scores.is_error.any():
            self.n_errors += scores.is_error.sum(axis=0)
        self.n_scores += len(scores.values)

    def n_undefined(self, model: int, metric: int) -> int:
        n_defined = self.stream.summary(model, metric).n
        return self.n_scores - n_defined - int(self.n_errors[model, metric])


@stored("tally")
@dataclass
class Tally:
    failures: FailureLog
    scoring: Scoring = NO_SCORING
    sides: dict[str, Side] = field(default_factory=dict)
    sums: dict[Any, Any] = field(default_factory=dict)
    """Reducers, which ``merge`` an outcome's part, and lists and counts, which it adds to."""
    reasons: ReasonsByModel = field(default_factory=dict)
    choices: list[ChoiceLog] = field(default_factory=list)
    batches: list[Batch] | None = None
    """The predictions, if they are kept."""
    n_splits: int = 0
    n_test_rows: int = 0
    n_train_rows: int = 0
    models: dict[int, list[Any]] = field(default_factory=dict)
    room: float = math.inf
    """Bytes left for predictions. Once they run out, none are kept."""
    _unscored: list[Batch] = field(default_factory=list)
    """The start of a repeat that is to be pooled."""

    @classmethod
    def empty(
        cls, names: list[str], scoring: Scoring, keep: str, sides: Sequence[str] = ("test",)
    ) -> Tally:
        level, shape = KEEP_LEVELS.index(keep), (len(names), len(scoring.metrics))
        per_repeat: dict[str, int | None]
        per_repeat = dict.fromkeys(sides, 1 if scoring.is_pooled else scoring.splits_per_repeat)
        if scoring.gives_shares:
            per_repeat["shares"] = scoring.splits_per_repeat
        return cls(
            FailureLog.empty(names, is_bounded=level == 0),
            scoring,
            {on: Side.of(ScoreStream.empty(*shape, n, level >= 1)) for on, n in per_repeat.items()},
            choices=[ChoiceLog([] if level >= 1 else None) for _ in names],
            batches=[] if level >= 2 else None,
        )

    @classmethod
    def of_scores(cls, scoring: Scoring, n_models: int, sides: Sequence[str] = ("test",)) -> Tally:
        """It keeps every score and reduces none, and it outlasts models that fail."""
        shape = n_models, len(scoring.metrics)
        failures = FailureLog.empty([""] * n_models, is_bounded=True, needs_all=False)
        return cls(failures, scoring, {on: Side.of(ScoreStream.unreduced(*shape)) for on in sides})

    @property
    def names(self) -> list[str]:
        return self.failures.names

    @property
    def scored_on(self) -> list[str]:
        return [on for on in ("test", "train") if on in self.sides]

    @property
    def by_split(self) -> ScoreStream | None:
        """Test scores by split or, if pooled, shares. The first release's files lack those."""
        if not self.scoring.is_pooled or self.scoring.splits_per_repeat == 1:
            return self.sides["test"].stream
        shares = self.sides.get("shares")
        return shares.stream if shares and shares.n_scores == self.n_splits else None

    @property
    def roots(self) -> list[bool]:
        """By metric, whether it is a root that was taken of single rows.

        The mean of such scores would be the absolute error, so their squares are averaged.
        """
        scoring = self.scoring
        are_single = self.n_test_rows == self.n_splits and (
            not scoring.is_pooled or scoring.splits_per_repeat == 1
        )
        return [are_single and is_root(each, scoring.truth) for each in scoring.metrics.values()]

    def estimate(self, model: int, metric: int, on: str = "test") -> float:
        n, mean, variance = self.sides[on].stream.summary(model, metric)
        if on == "test" and n > 1 and math.isfinite(mean) and self.roots[metric]:
            return math.copysign(math.sqrt(mean * mean + variance * (n - 1) / n), mean)
        return mean

    def add(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self.n_splits += outcome.n_splits
            self.n_test_rows += outcome.n_test_rows
            self.n_train_rows += outcome.n_train_rows
            self.failures.add(outcome.faults)
            add_by_model(self.reasons, outcome.reasons)
            for model, fitted in outcome.models.items():
                self.models.setdefault(model, []).extend(fitted)
            for log, choices in zip(self.choices, outcome.choices, strict=False):
                log.update(choices)
            for on, scores in outcome.scores.items():
                self.sides[on].update(scores)
            for key, part in outcome.parts.items():
                if key not in self.sums:
                    self.sums[key] = part
                elif hasattr(self.sums[key], "merge"):
                    self.sums[key].merge(part)
                else:
                    self.sums[key] += part
            if outcome.batch is not None:
                self._hold(outcome.batch, is_scored=bool(outcome.scores))

    def finish(self) -> None:
        self._score_the_rest()
        self.failures.finish(self.n_splits)
        if self.batches:
            self.batches = [Batch.joined(self.batches)]

    def failure_summary(self) -> str | None:
        design = self.scoring.design
        groups = None if design is None else design.held_out_groups
        return self.failures.summary(groups, self.scoring.is_pooled)

    def _hold(self, batch: Batch, is_scored: bool) -> None:
        if self.batches is not None:
            self.batches.append(batch)
            self.room -= sum(array.nbytes for own in batch.predictions for array in own.values())
            self.batches = self.batches if self.room >= 0 else None
        if not is_scored:
            self._unscored.append(batch)
            length = self.scoring.splits_per_repeat
            if length is not None and self.n_splits % length == 0:
                self._score_the_rest()

    def _score_the_rest(self) -> None:
        if self._unscored:
            batch, self._unscored = Batch.joined(self._unscored), []
            self.add([self.scoring.score(batch, Outcome())])
