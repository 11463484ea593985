"""What every fitter takes and gives."""

from __future__ import annotations

import pickle
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from fastresample._core._predictions import Output, Predictions, allocate
from fastresample._core._rows import RowSets
from fastresample._core._stored import stored
from fastresample._core._truth import Truth
from fastresample._core._types import Bools, Floats2
from fastresample.fitters._reasons import Reasons
from fastresample.splitters._block import Block

FAILURES_TO_GIVE_UP = 10
"""If a model's first so many fits fail, the cause is raised."""


@dataclass(frozen=True)
class Request:
    """What a run wants of each fit."""

    outputs: frozenset[Output]
    seed: int
    raise_errors: bool = False
    keep_models: bool = False
    scorers: Mapping[str, Any] = field(default_factory=dict)
    """By name, a callable ``(model, X, y)`` or a `Stopwatch`."""
    keeps_warnings: bool = False
    """Whether a split on which a step would warn is for the estimator, whose warning is wanted."""


@stored("fault")
@dataclass
class Fault:
    """An exception from one split's fit, or from one metric there."""

    split: int
    metric: str | None
    error: str
    message: str
    exception: BaseException | None = None
    """Kept for the first splits only, since its traceback holds on to the data."""

    @classmethod
    def of(cls, split: int, metric: str | None, exception: BaseException) -> Fault:
        kept = exception if split < FAILURES_TO_GIVE_UP else None
        return cls(split, metric, type(exception).__name__, str(exception), kept)

    def as_error(self) -> BaseException:
        """A checkpoint holds only the text of an exception."""
        return self.exception or RuntimeError(f"{self.error}: {self.message}")

    def __getstate__(self) -> dict[str, Any]:
        if self.exception is None:
            return vars(self)
        try:
            portable = pickle.loads(pickle.dumps(self.exception))
        except Exception:
            portable = RuntimeError(f"{self.error}: {self.message}")
        if frames := traceback.format_tb(self.exception.__traceback__):
            portable.add_note("In the worker:\n" + "".join(frames))
        return {**vars(self), "exception": portable}


@dataclass
class Fitted:
    """What one candidate gave on one block."""

    predictions: list[Predictions]
    """By query. The entries of a failed split are meaningless, but in range."""
    failed: Bools
    faults: list[Fault] = field(default_factory=list)
    reasons: Reasons = field(default_factory=dict)
    """How many splits a fast path handed back, by reason."""
    scorer_scores: dict[str, Floats2] = field(default_factory=dict)
    """Queries × splits, for each of the request's scorers."""
    models: list[Any] = field(default_factory=list)
    choices: list[dict[str, Any] | None] = field(default_factory=list)
    """What a search chose, by split. Empty if the candidate holds no search."""

    @classmethod
    def blank(cls, queries: Sequence[RowSets], request: Request, truth: Truth) -> Fitted:
        shape = len(queries), len(queries[0])
        return cls(
            [allocate(request.outputs, query.rows.size, truth) for query in queries],
            np.zeros(shape[1], bool),
            scorer_scores={name: np.full(shape, np.nan) for name in request.scorers},
        )

    def include(self, split: int, queries: Sequence[RowSets], own: Fitted) -> None:
        """Take over the next split, which was fitted as a block of its own."""
        for sets, into, predictions in zip(queries, self.predictions, own.predictions, strict=True):
            for output, array in predictions.items():
                into[output][sets.span(split)] = array
        for name, scores in own.scorer_scores.items():
            self.scorer_scores[name][:, split] = scores[:, 0]
        self.failed[split] = own.failed[0]
        self.faults += own.faults
        self.models += own.models
        if self.choices and own.choices:
            self.choices[split] = own.choices[0]


class Fitter(Protocol):
    """Prepared once per task, for one or more candidates. Threads may share it."""

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        """Fit each candidate on each training set, and predict that split's set of each query.

        A query is often ``block.test``, but may hold any rows of the task. A split's
        predictions must not depend on which other splits share its block.
        """
        ...
