"""A search inside a resampling, on the fast path.

Each outer training set is split as the search itself would split it, with the same seeds.
Whatever is out of the ordinary there is handed to the search itself, as a fallback.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._features import take_rows
from fastresample._core._predictions import join
from fastresample._core._rng import resolve_seed
from fastresample._core._rows import RowSets
from fastresample._core._task import Task, encode_groups
from fastresample._core._truth import of_rows
from fastresample._core._types import Ints
from fastresample.fitters._estimators import unseeded_parts
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters._inner_splits import Choice, can_use_groups, inner_groups, warn_of_leak
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fitted, Fitter
from fastresample.fitters._reasons import Reasons, summed
from fastresample.fitters._seeding import fit_seed
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan
from fastresample.splitters._resolve import make_plan, may_read_features

NO_INNER_SPLITS = "the inner splits cannot be drawn from an outer training set"
INNER_FAILURE = "an inner fit or score failed"


class Inner(NamedTuple):
    """One outer training set."""

    train: Ints
    task: Task
    """Of those rows alone, with copies as groups. X has no columns if nothing reads them."""
    plan: Plan | None
    seed: int
    splits_copies: bool
    """Whether copies of one row may land on both sides, as in a foreign search."""


class Chosen(NamedTuple):
    choice: Choice
    fitter: Fitter
    """Of the winner, for the outer task."""
    reasons: Reasons
    """Of the inner splits that were handed back."""


Chooser = Callable[[Inner], Chosen | str]
"""Gives the reason where only the search itself can tell the outcome."""


@dataclass(kw_only=True)
class NestedModel(Model, ABC):
    """Its one candidate is the search."""

    inner: Model
    """What the search fits on its inner splits."""
    cv: Any
    """None if the search does not split."""
    is_foreign: bool = False

    @property
    def is_compiled(self) -> bool:
        return self.engine.kind != "generic" and self.inner.is_compiled

    def fitter(self, task: Task) -> Fitter:
        if self.engine.kind == "generic":  # As its checkpoint began.
            return super().fitter(task)
        return NestedFitter(self, task)

    @abstractmethod
    def chooser(self, task: Task) -> Chooser:
        """Threads may share it."""

    def final_fitter(self, winner: int, task: Task) -> Fitter:
        """Of one inner candidate, for what the outer run asks."""
        return self.inner.candidate(winner, serving=self).fitter(task)


class SplitFitter(ABC):
    """Runs one outer split at a time, and hands those that raise `NoFastPath` to the estimator."""

    def __init__(self, model: Model, task: Task) -> None:
        self._itself = cache(partial(Model.fitter, model, task))  # Without routes, that is generic.

    @abstractmethod
    def on_paths(self, split: Block, queries: Sequence[RowSets]) -> Fitted: ...

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        fits = []
        for split in range(len(block)):
            part = block.part(split, split + 1)
            asked = [part.test if q is block.test else q.part(split, split + 1) for q in queries]
            try:
                fitted = self.on_paths(part, asked)
            except NoFastPath as obstacle:
                reason = str(obstacle)
            else:
                fits.append(fitted)
                continue
            (fitted,) = self._itself().predict(part, asked)
            fits.append(replace(fitted, reasons={reason: 1}))
        return [
            Fitted(
                [join(parts) for parts in zip(*(fit.predictions for fit in fits), strict=True)],
                np.concatenate([fit.failed for fit in fits]),
                [fault for fit in fits for fault in fit.faults],
                summed(*(fit.reasons for fit in fits)),
                choices=[choice for fit in fits for choice in fit.choices],
            )
        ]


class NestedFitter(SplitFitter):
    def __init__(self, model: NestedModel, task: Task, holder: Any = None) -> None:
        """`holder` is the pipeline that the search ends, among whose parts it gets its seeds."""
        super().__init__(model, task)
        self._model, self._task = model, task
        self._choose = model.chooser(task)
        self._search = model.candidates[0]
        parts = unseeded_parts(self._search if holder is None else holder)
        self._unseeded = [id(part) for part in parts]

    def on_paths(self, split: Block, queries: Sequence[RowSets]) -> Fitted:
        inner = self._inner(split.train[0], split.first)
        chosen = inner if isinstance(inner, str) else self._choose(inner)
        if isinstance(chosen, str):
            raise NoFastPath(chosen)
        (fitted,) = chosen.fitter.predict(split, queries)
        fitted.choices = [None if fitted.failed[0] else chosen.choice]
        within = {f"in an inner split, {why}": n for why, n in chosen.reasons.items()}
        fitted.reasons = summed(fitted.reasons, within)
        return fitted

    def _inner(self, train: Ints, number: int) -> Inner | str:
        task, cv = self._task, self._model.cv
        is_read = not self._model.is_foreign or may_read_features(cv)
        truth = (task.truth if is_read else replace(task.truth, given=None)).of_rows(train)
        if truth.is_classification and np.unique(truth.codes).size < truth.classes.size:
            # The search would know of fewer classes than the metrics here.
            return "an outer training set lacks a class"
        groups = inner_groups(task, train)
        leaks = groups is not None and self._model.is_foreign and not can_use_groups(cv)
        if leaks:
            warn_of_leak(type(self._search).__name__)
            groups = None
        X = take_rows(task.X, train) if is_read else np.empty((train.size, 0))
        own = Task(
            X, task.y[train], truth, encode_groups(groups, train.size),
            of_rows(task.fit_weights, train), given_groups=groups,
        )  # fmt: skip
        if id(cv) in self._unseeded:
            cv, cv_seed = copy.copy(cv), self._seed(cv, number)
            cv.random_state = cv_seed
        seed = self._seed(self._search, number)
        try:
            return Inner(train, own, None if cv is None else make_plan(cv, own, seed), seed, leaks)
        except ValueError:
            return NO_INNER_SPLITS

    def _seed(self, part: Any, number: int) -> int:
        """The seed that the generic fitter would leave on this part of the search."""
        if id(part) in self._unseeded:
            return fit_seed(self._model.request.seed, number, self._unseeded.index(id(part)))
        return resolve_seed(copy.deepcopy(getattr(part, "random_state", 0)))
