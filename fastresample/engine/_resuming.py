"""A checkpoint resumes on the engine that began it.

A file names each model's engine, unless it is older than that record. Its first results are
then computed again, to see which engine gives them.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning
from fastresample.fitters._model import Engine, Model
from fastresample.fitters._protocol import Fault
from fastresample.fitters._registry import has_a_path
from fastresample.scheduling._job import Job, Piece
from fastresample.scheduling._journal import Refusal, Shelf
from fastresample.scheduling._worker import Worker
from fastresample.storage._codec import decode, encode

_SAME, _ALIKE = 1e-9, 1e-3
_MOST_PIECES, _MOST_SECONDS = 10, 5.0
"""One piece is always computed again; more are, as two engines may tie on a coarse score."""
_AS_BEGUN = Engine("generic", "the checkpoint began with real fits")


class Engines:
    """Those of one call's models."""

    def __init__(self, shelf: Shelf, fit_timeout: float | None) -> None:
        self._shelf, self._fit_timeout = shelf, fit_timeout
        self._lost: dict[str, Model] = {}
        self._unrecorded: dict[str, Model] = {}

    def choose(self, name: str, prepare: Callable[..., Model], mode: str) -> Model:
        if mode == "generic":
            return prepare(engine=mode)
        record = self._shelf.engine_of(name)
        if record is None:
            self._unrecorded[name] = model = prepare(engine=mode)
            return model
        if not isinstance(begun := decode(record, self._shelf.damaged), Engine):
            raise self._shelf.damaged("an engine is malformed")
        if begun.kind == "generic":
            return replace(prepare(engine="generic"), engine=begun)
        if (model := prepare(engine=mode)).engine.kind != begun.kind:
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
            self._shelf.record_engine(name, encode(model.engine))
        unsure = {name: model for name, model in models.items() if _may_have_changed(model)}
        return _Audit(unsure, job, self._shelf, self._fit_timeout)


def _may_have_changed(model: Model) -> bool:
    """An exact path gives the scores of whichever engine began."""
    if model.engine.kind != "generic":
        return model.engine.kind == "equivalent"
    return all(map(has_a_path, model.candidates))


def _refusal(name: str, model: Model, fact: str) -> Refusal:
    return Refusal(
        f"In the checkpoint, {name} {fact}. It would run {model.engine.kind} "
        f"({model.engine.reason}), and two engines' scores must not be mixed. Finish it with the "
        "versions of fastresample and scikit-learn that began it, or use another file."
    )


class _Audit:
    def __init__(
        self, models: Mapping[str, Model], job: Job, shelf: Shelf, fit_timeout: float | None
    ) -> None:
        self._models, self._job, self._shelf, self._fit_timeout = models, job, shelf, fit_timeout
        self._n_left, self._deadline = _MOST_PIECES, time.monotonic() + _MOST_SECONDS

    def __call__(self, piece: Piece, stored: Any) -> None:
        is_late = self._n_left < _MOST_PIECES and time.monotonic() > self._deadline
        if not self._models or not self._n_left or is_late:
            return
        if any(isinstance(leaf, Fault) for leaf, _ in _leaves(stored, stored)):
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
                    self._shelf.record_engine(name, encode(model.engine))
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


def _differs(first: Any, second: Any, tolerance: float) -> Any:
    """By floating-point number that two results both hold."""
    verdicts = [np.zeros(0, bool)]
    for a, b in _leaves(first, second):
        if _is_float(a) and _is_float(b) and np.shape(a) == np.shape(b):
            size = np.max(np.abs(a), where=np.isfinite(a), initial=0)
            verdicts.append(~np.isclose(a, b, 0, tolerance * size, equal_nan=True).ravel())
    return np.concatenate(verdicts)


def _is_float(leaf: Any) -> bool:
    return isinstance(leaf, float | np.ndarray) and np.result_type(leaf).kind == "f"


def _leaves(a: Any, b: Any) -> Iterator[tuple[Any, Any]]:
    if type(a) is not type(b) or isinstance(a, Fault):
        yield a, b
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=False):
            yield from _leaves(*pair)
    elif isinstance(a, dict):
        for key in a.keys() & b.keys():
            yield from _leaves(a[key], b[key])
    elif is_dataclass(a):
        for field in fields(a):
            yield from _leaves(getattr(a, field.name), getattr(b, field.name))
    else:
        yield a, b
