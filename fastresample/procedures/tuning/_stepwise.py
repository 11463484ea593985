"""Greedy selection of columns, alone or on each outer training set."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Array, Bools
from fastresample._core._warnings import warn
from fastresample.engine._reducing import Tally
from fastresample.engine._runner import Runner
from fastresample.engine._scorer import NO_SCORING
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fault
from fastresample.procedures.tuning._candidates import empty_tally
from fastresample.procedures.tuning._nested import (
    INNER_FAILURE,
    Chooser,
    Chosen,
    Inner,
    NestedModel,
)
from fastresample.procedures.tuning._selection import (
    ROUNDING,
    Criterion,
    merits,
    rounding_at,
    rounding_floor,
)
from fastresample.procedures.tuning._subset_trials import Moves, SubsetTrials
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Design, Plan

_NEGLIGIBLE = 1e-14
"""A residual variance this small beside the target's is rounding, which must not choose."""
_ALL_ROWS = Design("custom", 1, 1, "all rows")


@dataclass
class Path:
    support: Bools
    columns: list[int | None] = field(default_factory=list)
    """What each step moved; None for the full set at the start."""
    scores: list[float] = field(default_factory=list)
    tally: Tally = field(default_factory=lambda: empty_tally(NO_SCORING, 1, False, ()))
    advice: str = ""
    """What to try if scores are undefined."""

    @property
    def first_fault(self) -> Fault | None:
        return self.tally.failures.first_faults.get(0)

    def warn_of_gaps(self) -> None:
        if (fault := self.first_fault) is not None:
            warn(
                f"{self.tally.sums['n_failed']:,} sets of columns had failures, and could not be "
                f"chosen. The first raised {fault.error}: {fault.message[:300]}",
                FitFailedWarning,
            )
        if self.tally.sums.get("n_undefined"):
            warn(
                f"Some scores are undefined, and the means leave them out. {self.advice}",
                UndefinedScoreWarning,
            )


@dataclass(frozen=True)
class Stepwise:
    is_forward: bool
    size: int | None
    """None to stop at the first step that does not improve."""
    criterion: Criterion
    information: str | None = None
    """``"aic"`` or ``"bic"``; `criterion` is then the loss on the training rows."""
    has_intercept: bool = True

    def trials(self, task: Task, plan: Plan | None, model: Model) -> SubsetTrials:
        """`plan` is None for an information criterion."""
        if plan is None:
            rows = RowSets.single(np.arange(task.n_rows))
            block, design = Block.of_pairs(0, rows.rows, rows, rows), _ALL_ROWS
        else:
            block, design = plan.block(0, plan.design.n_splits or 1 << 62), plan.design
        truth = self.criterion.truth_of(task)
        scoring = self.criterion.scoring(truth, design, model.request.raise_errors)
        return SubsetTrials(task, block, model, scoring)

    def walk(self, trials: SubsetTrials, runner: Runner | None = None) -> Path:
        """Without a runner, in this thread."""
        task, metric = trials.task, self.criterion.metric
        path, best = Path(np.full(task.X.shape[1], not self.is_forward)), -np.inf
        path.advice, last_size = trials.scoring.advice, self._last_size(task)
        if self.information is None:
            floor = rounding_floor(metric, trials.scoring.truth)
        else:  # A multiple of a logarithm, which turns a relative error into an absolute one.
            floor = ROUNDING * task.n_rows
        if not self.is_forward:
            path.tally.add([trials.of_columns(path.support)])
            score = self._scores(path, task, path.support.size)
            path.columns, path.scores, best = [None], score.tolist(), merits(metric, score)[0]
        while (size := int(path.support.sum())) != last_size:
            moves = Moves(
                path.support, np.flatnonzero(path.support != self.is_forward), self.is_forward
            )
            new_size = size + (1 if self.is_forward else -1)
            if runner is None:
                path.tally.add(trials.of_moves(moves))
            else:
                runner.run(trials.job(moves, path.tally))
            scores = self._scores(path, task, new_size)
            merit = merits(metric, scores)
            top = merit.max()
            rounding = rounding_at(top, floor)
            move = int((merit >= top - rounding).argmax())
            # In a tie with the last step, fewer columns win.
            is_gain = top > best + rounding if self.is_forward else top >= best - rounding
            if self.size is None and path.scores and not is_gain:
                break
            if np.isnan(scores[move]):
                raise _no_winner(path, self.criterion.name, new_size)
            path.support, best = moves.after(move), top
            path.columns.append(int(moves.columns[move]))
            path.scores.append(float(scores[move]))
        return path

    def _last_size(self, task: Task) -> int:
        n_columns: int = task.X.shape[1]
        if self.size is not None and self.size > n_columns:
            raise ValueError(
                f"n_features_to_select={self.size} exceeds the {n_columns} feature(s) of X; "
                f"use at most {n_columns}."
            )
        # With no residual degree of freedom, any columns fit perfectly.
        most = _n_observations(task) - 1 - self.has_intercept if self.information else n_columns
        if (self.size or 1 if self.is_forward else n_columns) > most:
            raise ValueError(
                f"criterion={self.information!r} can judge at most {max(most, 0)} columns on "
                f"{_n_observations(task)} rows; use direction='forward' with fewer, or 'cv'."
            )
        return self.size or (min(n_columns, most) if self.is_forward else 1)

    def _scores(self, path: Path, task: Task, size: int) -> Array:
        """Of the sets that were tried last."""
        means = np.array(path.tally.sums.pop("means"))
        if self.information is None:
            return means
        n, truth = _n_observations(task), task.truth
        price = (2 if self.information == "aic" else math.log(n)) * (size + self.has_intercept)
        if truth.is_classification:
            return np.asarray(2 * n * means + price * (truth.classes.size - 1))
        floor = max(_NEGLIGIBLE * float(truth.values.var()), np.finfo(float).tiny)
        return np.asarray(n * np.log(np.maximum(means, floor)) + price)


def _n_observations(task: Task) -> int:
    return int(np.count_nonzero(task.fit_weights)) or task.n_rows


def _no_winner(path: Path, metric: str, size: int) -> BaseException:
    fault = path.first_fault
    if fault is None:
        return ValueError(
            f"scoring={metric!r} is undefined on every split, so no column can win. {path.advice}"
        )
    error = fault.exception or ValueError(f"{fault.error}: {fault.message}")
    error.add_note(f"No set of {size} columns could be scored; this is the first error.")
    return error


@dataclass(kw_only=True)
class NestedStepwise(NestedModel):
    stepwise: Stepwise

    def chooser(self, task: Task) -> Chooser:
        return partial(self._choose, task)

    def _choose(self, task: Task, inner: Inner) -> Chosen | str:
        if task.matrix.obstacle:
            return task.matrix.obstacle
        X = task.matrix.values
        try:
            trials = self.stepwise.trials(
                replace(inner.task, X=X[inner.train]),
                inner.plan,
                self.inner.with_request(seed=inner.seed),
            )
            path = self.stepwise.walk(trials)
        except ValueError:
            return "the search raised an error on an outer training set"
        if path.first_fault is not None:
            return INNER_FAILURE
        path.warn_of_gaps()
        fitter = self.final_fitter(0, replace(task, X=X[:, path.support]))
        choice = {"features": np.flatnonzero(path.support).tolist()}
        return Chosen(choice, fitter, path.tally.reasons.get(0, {}))
