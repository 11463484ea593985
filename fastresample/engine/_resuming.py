"""A checkpoint resumes on the engine that began it.

A file names each model's engine, unless it is of version 1. A model then takes only a path that
that release had, and the file's first results are computed again, to see which engine gives them.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._types import Bools, Floats
from fastresample._core._warnings import warn
from fastresample.engine._outcome import Outcome
from fastresample.errors import ResamplingWarning
from fastresample.fitters._estimators import last_step
from fastresample.fitters._model import Engine, Model
from fastresample.scheduling._job import Job, Piece
from fastresample.scheduling._worker import Worker
from fastresample.storage import _version1
from fastresample.storage._codec import decode, encode
from fastresample.storage._journal_store import JournalStore, Refusal

_SAME, _ALIKE = 1e-9, 1e-3
_MOST_PIECES, _MOST_SECONDS = 10, 5.0
"""One piece is always computed again; more are, as two engines may tie on a coarse score."""
_AS_BEGUN = Engine("generic", "the checkpoint began with real fits")
_AS_EXACT = Engine("generic", "the checkpoint began on an exact path, whose scores these are")


class Engines:
    """Those of one call's models."""

    def __init__(self, store: JournalStore, fit_timeout: float | None) -> None:
        self._store, self._fit_timeout = store, fit_timeout
        self._lost: dict[str, Model] = {}
        self._unrecorded: dict[str, Model] = {}

    def choose(self, name: str, prepare: Callable[..., Model], mode: str) -> Model:
        if mode == "generic":
            return prepare(engine=mode)
        record = self._store.engine_of(name)
        if record is None:
            model = prepare(engine=mode)
            is_new = model.engine.kind != "generic" and not all(map(_had_a_path, model.candidates))
            if is_new and mode != "fast" and self._store.has_results:
                model = replace(prepare(engine="generic"), engine=_AS_BEGUN)
            self._unrecorded[name] = model
            return model
        if not isinstance(begun := decode(record, self._store.damaged), Engine):
            raise self._store.damaged("an engine is malformed")
        if begun.kind == "generic":
            return replace(prepare(engine="generic"), engine=begun)
        model = prepare(engine=mode)
        if (begun.kind, model.engine.kind, mode) == ("exact", "equivalent", "auto"):
            return replace(prepare(engine="generic"), engine=_AS_EXACT)
        if model.engine.kind != begun.kind:
            self._lost[name] = model
        return model

    def settle(self, job: Job) -> Callable[[Piece, Any], None]:
        """Refuse or record the choices, once the call is known to match the file.

        Gives what each stored result of the job must pass through.
        """
        for name, model in self._lost.items():
            raise _refusal(name, model, "began on a fast path that it cannot take now")
        models, self._unrecorded = self._unrecorded, {}
        for name, model in models.items():
            self._store.record_engine(name, encode(model.engine))
        unsure = {name: model for name, model in models.items() if _may_have_changed(model)}
        return _Audit(unsure, job, self._store, self._fit_timeout)


def _had_a_path(estimator: Any) -> bool:
    """In version 1, by the kind of its learner."""
    learner = last_step(estimator)[1]
    if (name := type(learner).__name__) in ("GridSearch", "GridSearchCV", "StepwiseSearch"):
        return _had_a_path(learner.estimator)
    if name in _version1.LEARNERS_WITH_A_PATH_IF_UNSEEDED.split():
        return learner.random_state is None
    return name in _version1.LEARNERS_WITH_A_PATH.split()


def _may_have_changed(model: Model) -> bool:
    """An exact path gives the scores of whichever engine began."""
    if model.engine.kind != "generic":
        return model.engine.kind == "equivalent"
    return all(map(_had_a_path, model.candidates))


def _refusal(name: str, model: Model, fact: str) -> Refusal:
    return Refusal(
        f"In the checkpoint, {name} {fact}. It would run {model.engine.kind} "
        f"({model.engine.reason}), and two engines' scores must not be mixed. Finish it with the "
        "versions of fastresample and scikit-learn that began it, or use another file."
    )


class _Audit:
    def __init__(
        self, models: Mapping[str, Model], job: Job, store: JournalStore, fit_timeout: float | None
    ) -> None:
        self._models, self._job, self._store, self._fit_timeout = models, job, store, fit_timeout
        self._n_left, self._deadline = _MOST_PIECES, time.monotonic() + _MOST_SECONDS

    def __call__(self, piece: Piece, stored: Any) -> None:
        is_late = self._n_left < _MOST_PIECES and time.monotonic() > self._deadline
        if not self._models or not self._n_left or is_late:
            return
        if any(outcome.faults for outcome in stored):
            return  # It may have been a crash.
        self._n_left -= 1
        today = self._compute(piece)
        for name, model in self._models.items():
            n_differing = _differs(stored, today, _SAME).sum()
            if n_differing and model.engine.kind != "generic":
                fast = dict(vars(model))
                # In place, since the job and the procedure hold it.
                vars(model).update(vars(model.on_real_fits(_AS_BEGUN)))
                if _differs(stored, real := self._compute(piece), _SAME).sum() < n_differing:
                    self._store.record_engine(name, encode(model.engine))
                    today, self._job.is_compiled = real, False
                else:
                    vars(model).update(fast)
        # Numbers that two computations disagree on, as of a model without a seed, tell nothing.
        n_differing = _differs(stored, today, _ALIKE).sum()
        if n_differing and n_differing > _differs(today, self._compute(piece), _SAME).sum():
            self._n_left = 0
            self._complain()

    def _compute(self, piece: Piece) -> Any:
        with closing(Worker(self._job.prepare, self._fit_timeout)) as worker:
            return worker(piece).result

    def _complain(self) -> None:
        for name, model in self._models.items():
            if model.engine.kind == "generic" and model.engine is not _AS_BEGUN:
                raise _refusal(name, model, "seems to have begun on a fast path")
        warn(
            "The checkpoint's first results differ from what their fast path gives today, so it "
            "mixes the scores of two releases; use another file to avoid that.",
            ResamplingWarning,
        )


def _differs(first: Sequence[Outcome], second: Sequence[Outcome], tolerance: float) -> Bools:
    """By number that two results both hold."""
    verdicts, theirs = [np.zeros(0, bool)], _numbers(second)
    for key, own in _numbers(first).items():
        if key in theirs and own.size == theirs[key].size:
            size = np.max(np.abs(own), where=np.isfinite(own), initial=0)
            verdicts.append(~np.isclose(own, theirs[key], 0, tolerance * size, equal_nan=True))
    return np.concatenate(verdicts)


def _numbers(outcomes: Sequence[Outcome]) -> dict[Any, Floats]:
    """Those that come by split, and so do not depend on how a piece was cut into blocks."""
    found: dict[Any, list[Any]] = defaultdict(list)
    for outcome in outcomes:
        for on, scores in outcome.scores.items():
            found[on].append(scores.values)
        for key, part in outcome.parts.items():
            if isinstance(part, list | dict) and key != "first splits":
                found[key] += part.values() if isinstance(part, dict) else part
        for model, own in enumerate(outcome.batch.predictions if outcome.batch else ()):
            for output, array in own.items():
                found[model, output].append(array)
    return {key: np.concatenate([[], *map(np.ravel, parts)]) for key, parts in found.items()}
