"""The fast path of `PoissonRegressor`, `GammaRegressor` and `TweedieRegressor`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import numpy as np
from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import NO_FLOATS, Floats2, Floats3, Ints2
from fastresample._sklearn import l1_share, logistic_solver
from fastresample.fitters._fast_path import Recipe, half_precision_obstacle
from fastresample.fitters._rules import COUNT, FLAG, IGNORED, Rule, Rules, at_least, one_of
from fastresample.fitters._verdicts import TRUSTED, Verdicts
from fastresample.fitters.paths.logistic._drift import DRIFTS, largest_gaps
from fastresample.fitters.paths.logistic._family import Family
from fastresample.fitters.paths.logistic._follower import (
    SHARE,
    Follower,
    Needs,
    OnTiles,
    Part,
    cholesky_obstacle,
    reasons,
)
from fastresample.fitters.paths.logistic._lbfgs import follow_lbfgs
from fastresample.fitters.paths.logistic._newton import follow_cholesky, follow_newton_cg
from fastresample.fitters.paths.logistic._newton_descent import (
    DESCENTS,
    descent_obstacle,
    follow_newton_descent,
)
from fastresample.fitters.paths.logistic._splits import Details, Fits, Splits, split_fitter
from fastresample.fitters.paths.logistic._table import laid_out
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import can_be_dense
from fastresample.splitters._block import Block

_SOLVERS = {
    "lbfgs": split_fitter(follow_lbfgs, is_newton=False, fits_means=True),
    "newton-cg": split_fitter(follow_newton_cg, is_newton=True, fits_means=True),
    "newton-cholesky": split_fitter(follow_cholesky, is_newton=True, fits_means=True),
    **dict.fromkeys(DESCENTS, split_fitter(follow_newton_descent, True, True, fits_means=True)),
}
_LARGEST_LOGARITHM = 80.0
"""Not far beyond, a prediction overflows float32."""

_COMMON: Rules = {
    "alpha": at_least(0),
    "l1_ratio": SHARE,
    "fit_intercept": FLAG,
    "solver": one_of("auto", *_SOLVERS),
    "max_iter": COUNT,
    "tol": Rule(lambda tol: at_least(0).accepts(tol) and tol > 0, "a positive number"),
    "warm_start": FLAG,
    "verbose": IGNORED,
}
_POWER = Rule(at_least(-np.finfo(float).max).accepts, "a number")


def _family(recipe: Recipe) -> Family:
    if recipe.estimator_type is not TweedieRegressor:
        return Family(1.0 if recipe.estimator_type is PoissonRegressor else 2.0, True)
    power, link = float(recipe.params["power"]), recipe.params["link"]
    return Family(power, power > 0 if link == "auto" else link == "log")


class Regressors(OnTiles):
    rules: ClassVar[Mapping[type, Rules]] = {
        PoissonRegressor: _COMMON,
        GammaRegressor: _COMMON,
        TweedieRegressor: {**_COMMON, "power": _POWER, "link": one_of("auto", "identity", "log")},
    }
    fallback_reasons = reasons("the training targets lie outside the range of its loss")
    swept = ("alpha",)

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        if task.y.ndim > 1 and recipe.steps is None:
            return f"{recipe.estimator_type.__name__} wants y as a vector; pass y.ravel()"
        width, is_single = task.matrix.values.shape[1], task.matrix.is_low_precision
        return cls._obstacle_at(recipe, task, width, is_single) or half_precision_obstacle(task)

    @classmethod
    def _obstacle_at(cls, recipe: Recipe, task: Task, width: int, is_single: bool) -> str | None:
        params, family, solver = recipe.params, _family(recipe), logistic_solver(recipe.params)
        if task.truth.values.shape[1] > 1:
            return f"{recipe.estimator_type.__name__} takes a single target"
        if family.power and not family.is_logged:
            return "with the identity link, the fast path needs power=0"
        if solver not in DESCENTS:
            if l1_share(params):
                return f"solver={solver!r} does not take this penalty"
            return cholesky_obstacle(width + 1) if solver == "newton-cholesky" else None
        if not params["alpha"] or (family.is_logged and not 1 <= family.power <= 2):
            return "with this solver, the fast path needs alpha > 0 and a power from 1 to 2"
        return descent_obstacle(params, task, width, is_single)

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        task, width = table.splits.setting.task, int(table.n_kept[0])
        if cls._obstacle_at(recipe, task, width, recipe.is_single):
            return False
        return _takes_codes(recipe) or can_be_dense(table)

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        recipe, splits = recipes[0], table.splits
        intercept = bool(recipe.params["fit_intercept"])
        parts = laid_out(table, intercept, NO_FLOATS, _takes_codes(recipe), may_share=True)
        solver = _Solver(recipes, splits.setting.task, splits.truth.values, recipe.is_single)
        return solver.predict(parts, splits.query, into)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._lay_out(recipes[0], task, NO_FLOATS)
        self._solver = _Solver(recipes, task, task.truth.values, task.matrix.is_low_precision)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        return self._solver.predict(self._parts(block, query), query, into)


class _Solver(Follower):
    def __init__(
        self, recipes: Sequence[Recipe], task: Task, targets: Floats2, is_single: bool
    ) -> None:
        params, strengths = recipes[0].params, [float(each.params["alpha"]) for each in recipes]
        kernel, is_rounded = _SOLVERS[logistic_solver(params)], is_single or recipes[0].is_rounded
        super().__init__(kernel, strengths, params, task, is_single, is_rounded)
        (power, self._is_logged), column = _family(recipes[0]), np.ascontiguousarray(targets[:, 0])
        self._details = Details(column, power, self._is_logged, l1_share=l1_share(params))
        self._n_passes = 100 if l1_share(params) else self._n_passes

    def predict(
        self, parts: Iterable[Part], query: RowSets, into: Sequence[Predictions]
    ) -> Verdicts:
        scores, codes, _ = self._follow(parts, query, (self._harmless, False), self._details)
        for level, predictions in zip(self._levels, into, strict=True):
            own = scores[level]
            is_sane = np.abs(own) < (_LARGEST_LOGARITHM if self._is_logged else np.inf)
            predictions["values"][:] = np.where(is_sane, np.exp(own) if self._is_logged else own, 0)
        return [codes[:, level].copy() for level in self._levels]

    def _bound(self, fits: Fits, splits: Splits) -> Floats2:
        """Without a logarithm, the scores have the unit of y."""
        bounds = super()._bound(fits, splits)
        return bounds if self._is_logged else bounds * _sizes(fits.decisions, splits)

    def _judge(
        self, decisions: Floats3, splits: Splits, drifts: Floats2, needs: Needs, details: Details
    ) -> Ints2:
        noises = np.minimum(details.noises, 1.0 if self._is_logged else np.inf)
        is_sane = _sizes(decisions, splits) < (_LARGEST_LOGARITHM if self._is_logged else np.inf)
        return np.where(is_sane & (drifts <= needs[0] * noises), TRUSTED, DRIFTS)


def _sizes(scores: Floats3, splits: Splits) -> Floats2:
    return largest_gaps(scores, np.zeros((1, 1, 1)), splits.query_offsets)


def _takes_codes(recipe: Recipe) -> bool:
    return logistic_solver(recipe.params) in ("lbfgs", "newton-cg")
