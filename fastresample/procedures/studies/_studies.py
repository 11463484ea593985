"""What studies over simulated data sets share: their draws, their fitters and their job."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastresample._core._checks import as_array
from fastresample._core._features import count_rows, sliceable, stack_rows
from fastresample._core._predictions import Predictions
from fastresample._core._rng import derive_seed
from fastresample._core._rows import RowSets
from fastresample._core._targets import is_unreadable, kind_of_target
from fastresample._core._task import Task
from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._types import Array
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.fitters._generic import GenericFitter
from fastresample.fitters._model import Engine, Model
from fastresample.fitters._protocol import Fitted, Fitter
from fastresample.fitters._reasons import Reasons, summed
from fastresample.scheduling._job import Job
from fastresample.splitters._block import Block

Source = Callable[[int, np.random.Generator], tuple[Any, Any]]

_NUMBERS_PER_PIECE = 1 << 20


class Sample(NamedTuple):
    X: Any
    y: Array
    like: Any = None
    """An empty pandas object of the kind that y came in."""

    def as_given(self) -> tuple[Any, Any]:
        """X and y for the user's code, which may align the two by their index."""
        if self.like is None:
            return self.X, self.y
        names = {"name": self.like.name} if self.like.ndim == 1 else {"columns": self.like.columns}
        index = self.X.index if hasattr(self.X, "iloc") else None
        return self.X, type(self.like)(self.y, index=index, **names)


def check_source(source: Any, name: str = "source") -> None:
    if isinstance(source, type):
        raise TypeError(f"{name} is the class {source.__name__}; pass an instance.")
    if not callable(source):
        raise TypeError(
            f"{name} is a {type(source).__name__}; pass a function (n, rng) -> (X, y), or one "
            "of fastresample.sources, such as Empirical(X, y) for a data set."
        )


def simulation_seed(seed: int, n_samples: int, number: int) -> int:
    """Of one data set's draw, splits and fits."""
    return derive_seed(seed, "simulation", n_samples, number)


def draw(source: Source, n: int, rng: np.random.Generator) -> Sample:
    drawn = source(n, rng)
    if not isinstance(drawn, tuple | list) or len(drawn) != 2:
        raise TypeError(f"source returned {drawn!r:.60}; make it return a pair (X, y).")
    if is_unreadable(drawn[1]):
        raise unserved_target(drawn[1])
    X, y = sliceable("The source's X", drawn[0]), as_array("The source's y", drawn[1])
    if not count_rows(X) == len(y) == n:
        raise ValueError(
            f"source was asked for {n} rows, but returned {count_rows(X)} of X and {len(y)} of y; "
            "make it return n of each."
        )
    like = drawn[1].iloc[:0] if hasattr(drawn[1], "iloc") else None
    return Sample(copy.copy(X), y.copy(), like)  # A source may refill its arrays for the next draw.


def unserved_target(y: Any) -> ValueError:
    return ValueError(
        f"The source's y is {kind_of_target(y)}, but a study compares predictions with one label "
        "or plain numbers per row; evaluate passes such a target through to the model."
    )


def stacked(first: Sample, second: Sample) -> Sample:
    """The rows of both, in the kind of `first`."""
    return Sample(stack_rows(first.X, second.X), np.concatenate([first.y, second.y]), first.like)


@dataclass
class FitCounts:
    """Of one model's fits within methods."""

    n_failed: int = 0
    reasons: Reasons = field(default_factory=dict)


class BoundModel(Model):
    """A model with its fitter for one data set and one seed. It counts how its fits go."""

    def __init__(self, model: Model, task: Task, seed: int, counts: FitCounts) -> None:
        seeded = model.with_request(seed=seed)
        super().__init__(model.candidates, seeded.request, model.derived, model.engine)
        self._unbound, self._fitter, self._counts = seeded, seeded.fitter(task), counts
        obstacle = model.obstacle(task) if type(self._fitter) is GenericFitter else None
        self._obstacle = obstacle and f"in some simulated data, {obstacle}"

    def with_request(self, **changes: Any) -> Model:
        return self._unbound.with_request(**changes)

    def fitter(self, task: Task) -> Fitter:
        return self

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        (fit,) = self._fitter.predict(block, queries)
        self._count(fit)
        return [fit]

    def predict_all(self, block: Block, query: RowSets) -> Predictions | None:
        """None if any fit fails. Nothing is counted then, since the caller starts again."""
        (fit,) = self._fitter.predict(block, [query])
        if fit.faults:
            return None
        self._count(fit)
        return fit.predictions[0]

    def _count(self, fit: Fitted) -> None:
        more = {self._obstacle: fit.failed.size} if self._obstacle else fit.reasons
        self._counts.reasons = summed(self._counts.reasons, more)
        self._counts.n_failed += sum(fault.metric is None for fault in fit.faults)


def fit_first_rows(
    model: Model, task: Task, n_train: int, seed: int, counts: FitCounts
) -> tuple[Fitted, RowSets]:
    """Train on the first rows of the task, and predict the rest. A failure is raised."""
    recording = model.with_request(raise_errors=False)
    rest = RowSets.single(np.arange(n_train, task.n_rows))
    if not model.repays_single_fit(n_train, rest.rows.size):
        recording = recording.on_real_fits(Engine("generic", ""))
    own = FitCounts()
    (fit,) = BoundModel(recording, task, seed, own).predict(Block.whole(np.arange(n_train)), [rest])
    counts.reasons = summed(counts.reasons, own.reasons)
    for fault in fit.faults:
        assert fault.exception is not None
        raise fault.exception
    return fit, rest


def failure_summary(log: FailureLog) -> str | None:
    """For a log whose splits are simulations."""
    if not log.listed:
        return None
    counts = zip(log.names, log.n_failed_fits, strict=True)
    first = log.in_order()[0]
    return (
        "Failed simulations are left out: "
        f"{'; '.join(f'{count:,} of {name}' for name, count in counts if count)}. The first, "
        f"number {first.split}, raised {first.error}: {first.message[:300]}"
    )


class Study(Protocol):
    """Picklable. The splits of its outcomes are simulations."""

    def __call__(self, numbers: range) -> Outcome: ...

    def lost(self, numbers: range, error: Exception) -> Outcome:
        """Of simulations that no worker survives."""


def study_job(
    study: Study, tally: Tally, models: Sequence[Model], n_simulations: int, numbers_each: int
) -> Job:
    return Job(
        partial(_prepare, study, all(model.is_compiled for model in models)),
        tally.add,
        n_simulations,
        is_compiled=False,  # Drawing data and setting up fits hold the GIL.
        unit="simulation",
        largest_piece=max(1, _NUMBERS_PER_PIECE // numbers_each),
        lost=lambda numbers, error: [study.lost(numbers, error)],
    )


def _prepare(study: Study, is_fast: bool) -> Callable[[range], list[Outcome]]:
    def run(piece: range) -> list[Outcome]:
        with ONE_BLAS_THREAD if is_fast else nullcontext():
            return [study(piece)]

    return run
