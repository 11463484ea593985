"""Candidates with their engine decided, and the traits that code outside the fitter may read."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from sklearn.utils import check_random_state

from fastresample._core._predictions import Output
from fastresample._core._stored import stored
from fastresample._core._task import Task
from fastresample.fitters._derived import LabelsAsValues, ResidualSpread
from fastresample.fitters._fast import FastFitter, PreparedPaths, Route
from fastresample.fitters._fast_path import SubsetFitter
from fastresample.fitters._generic import GenericFitter
from fastresample.fitters._protocol import Fitter, Request
from fastresample.fitters._reasons import Reasons, commonest, summed
from fastresample.fitters.steps._settle import real_steps
from fastresample.fitters.steps._unsupervised import is_unsupervised
from fastresample.splitters._block import Block


@stored("engine")
@dataclass(frozen=True)
class Engine:
    """How a model was fitted.

    Attributes
    ----------
    kind : {"exact", "equivalent", "generic"}
        A fast path that gives the estimator's own scores to 1e-8; one whose estimate
        lies within a tenth of the interval's half-width of the estimator's, or for a random
        learner as near as another seed's; or the estimator.
    reason : str
        How the fast path works, or why none was used. Further lines give the commonest
        reasons for which it handed splits back, with their counts.
    n_fallbacks : int
        Splits that the fast path handed to the estimator itself.
    """

    kind: Literal["exact", "equivalent", "generic"]
    reason: str
    n_fallbacks: int = 0

    def _after(self, *handed_back: Reasons) -> Engine:
        """As a result gives it, once the splits have run."""
        reasons = summed(*handed_back)
        lines = [self.reason, *commonest(reasons)]
        return Engine(self.kind, "\n".join(lines), sum(reasons.values()))


@dataclass
class Model:
    """It travels to workers, which build the fitter."""

    candidates: Sequence[Any]
    request: Request
    derived: frozenset[Output]
    engine: Engine
    _routes: Sequence[Route] = ()
    """By candidate, its path and recipe. Only the fitters read them."""
    _prepared: PreparedPaths | None = None
    """What the check prepared, so that this process need not do it again."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_prepared": None}

    @property
    def outputs(self) -> frozenset[Output]:
        return self.request.outputs | self.derived

    @property
    def is_compiled(self) -> bool:
        """Whether its fits release the GIL, so that threads can share them."""
        return bool(self._routes) and not any(real_steps(own.steps) for _, own in self._routes)

    @property
    def is_deterministic(self) -> bool:
        """Whether its predictions are known to follow from the rows alone, whatever the seed."""
        is_exact = bool(self._routes) and self.is_compiled and self.engine.kind == "exact"
        return is_exact and not self._draws

    @property
    def counts_votes(self) -> bool:
        """Whether its scores are shares of counts, which tie alike in any arithmetic."""
        return bool(self._routes) and all(path.counts_votes(own) for path, own in self._routes)

    @property
    def reports_drift(self) -> bool:
        """Whether its fits cost less if they are also asked how far they may be off."""
        return bool(self._routes) and all(path.reports_drift for path, _ in self._routes)

    @property
    def fits_sparse_alike(self) -> bool:
        """Whether the dense form of a sparse X gives it the same fits."""
        return all(
            path.fits_sparse_alike and not (own.steps or own.scaler) for path, own in self._routes
        )

    @property
    def fits_targets_apart(self) -> bool:
        """Whether one fit of many columns of y gives the predictions of a fit of each."""
        return (self.is_deterministic and not self.derived) and all(
            path.fits_targets_apart and is_unsupervised(own.steps) for path, own in self._routes
        )

    @property
    def minds_last_digits(self) -> bool:
        return any(path.minds_last_digits for path, _ in self._routes)

    @property
    def casts_to_float32(self) -> bool:
        return any(path.casts_to_float32 for path, _ in self._routes)

    @property
    def _draws(self) -> bool:
        return any(path.is_random(recipe) for path, recipe in self._routes)

    def fewest_fits(self, task: Task) -> int:
        """The shortest run that repays the check of its paths."""
        routes = self._routes
        return max(path.fewest_fits(own, task) if own.steps is None else 4 for path, own in routes)

    def repays_single_fit(self, n_train: int, n_query: int) -> bool:
        """Whether its paths beat the estimator on one fit that predicts so many other rows."""
        return all(path.repays_single_fit(n_train, n_query) for path, _ in self._routes)

    def obstacle(self, task: Task) -> str | None:
        """Why its paths cannot take this task, which is not the one they were chosen on."""
        readers = ((path, recipe) for path, recipe in self._routes if recipe.steps is None)
        found = (path.any_obstacle(recipe, task) for path, recipe in readers)
        return next(filter(None, found), None)

    def draw_seed(self) -> int:
        """For its path, from where the estimator itself would draw: NumPy's state, if unseeded."""
        if not self._draws:
            return 0
        own = copy.deepcopy(self._routes[0][1].params.get("random_state"))  # It must not advance.
        return int(check_random_state(own).randint(2**31 - 1))

    def on_real_fits(self, engine: Engine) -> Model:
        return replace(self, engine=engine, _routes=(), _prepared=None)

    def with_request(self, **changes: Any) -> Model:
        return replace(self, request=replace(self.request, **changes), _prepared=None)

    def candidate(self, position: int, serving: Model) -> Model:
        """One candidate on its path, asked for what the model that it serves is asked."""
        candidates, routes = [self.candidates[position]], [self._routes[position]]
        return Model(candidates, serving.request, serving.derived, serving.engine, routes)

    def paths(self, task: Task, seed: int) -> PreparedPaths:
        """Without the estimator behind them: the splits in doubt are marked as failed."""
        return PreparedPaths(self._routes, task, seed)

    def subset_fitter(self, task: Task, block: Block) -> SubsetFitter | None:
        """None unless its path can fit many sets of columns at once."""
        if not self._routes or self._routes[0][1].steps is not None or self.derived:
            return None
        path, recipe = self._routes[0]
        return path.subset_fitter(recipe, task, block)

    def fitter(self, task: Task) -> Fitter:
        """For the task that the engine was chosen on, or another of the same kind."""
        fitter: Fitter
        if self._prepared is not None and self._prepared.task is task:
            fitter = FastFitter(self.candidates, self._prepared, self.request)
        elif not self._routes or self.obstacle(task):
            fitter = GenericFitter(self.candidates, task, self.request)
        else:
            fitter = FastFitter(self.candidates, self.paths(task, self.request.seed), self.request)
        if "values" in self.derived:
            fitter = LabelsAsValues(fitter, task)
        return ResidualSpread(fitter, task) if "std" in self.derived else fitter
