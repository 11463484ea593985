"""The fast path of `LassoCV` and `ElasticNetCV`: their grid, their folds, and their sweeps."""

import numbers
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import ElasticNetCV, LassoCV

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._task import Task
from fastresample._core._types import EPSILON, Array, Floats2, Floats3, Ints
from fastresample._sklearn import DESCENT_HAS_RIDGE_GAP, GRID_MINDS_POSITIVE, UNSET
from fastresample.fitters._fast_path import (
    Recipe,
    half_precision_obstacle,
    target_precision_obstacle,
)
from fastresample.fitters._rules import COUNT, FLAG, Rule, Rules, at_least, one_of, or_none
from fastresample.fitters._verdicts import TRUSTED, UNCONVERGED
from fastresample.fitters.paths._gram import Grams, linear_values
from fastresample.fitters.paths._stacked import stacked_splits
from fastresample.fitters.paths.linear._coordinate_descent import STOPS_BY_ROUNDING
from fastresample.fitters.paths.linear._elastic_net import LASSO, SHARE, ElasticNetPath, settings_of
from fastresample.fitters.paths.linear._sparse_splits import NO_MATRIX
from fastresample.fitters.paths.tuned._folds import (
    INNER_CV,
    FoldMaker,
    FoldProducts,
    fold_products,
    folds_obstacle,
    squared_errors,
    with_intercepts,
)
from fastresample.fitters.paths.tuned._leaps import new_room
from fastresample.fitters.paths.tuned._self_tuning import (
    NO_FOLDS,
    POSITIVE,
    SHARED_REASONS,
    TIED_PENALTIES,
    SelfTuning,
    either,
    listing,
    rivals_of_least,
)
from fastresample.fitters.paths.tuned._trial import small_trial
from fastresample.fitters.paths.tuned._warm_descent import Paths, follow_paths
from fastresample.fitters.steps._tables import Numbers

_LEAST_ALPHA = float(np.finfo(np.float64).resolution)
"""A grid that would start below it holds nothing else."""
_ROUNDINGS_IN_A_TIE = 8
_TRIED_ALPHAS = 12
_SLACKS_IN_A_LOSS = 7
"""In float32 the solver may stop anywhere within its tolerance. Beside a loss of so many times
that, and the root of the rows, this stays within a tenth of a half-width."""

_RULES: Rules = {
    **{name: rule for name, rule in LASSO.items() if name not in ("alpha", "warm_start")},
    "eps": POSITIVE,
    "alphas": either(COUNT, listing(POSITIVE), one_of("warn", None)),
    "n_alphas": either(COUNT, one_of(UNSET)),
    "precompute": one_of("auto", True, False),
    "cv": INNER_CV,
    "verbose": either(FLAG, at_least(0, numbers.Integral)),
    "n_jobs": or_none(Rule(lambda n: isinstance(n, numbers.Integral) and n != 0, "a count")),
}


class TunedElasticNet(SelfTuning):
    rules: ClassVar[Mapping[type, Rules]] = {
        LassoCV: _RULES,
        ElasticNetCV: {**_RULES, "l1_ratio": either(SHARE, listing(SHARE))},
    }
    method = "coordinate descent on its inner folds' cross-products"
    fallback_reasons = (*ElasticNetPath.fallback_reasons, *SHARED_REASONS)
    is_exact = False
    fits_sparse_alike = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return super().obstacle(recipe, task) or half_precision_obstacle(task)

    @classmethod
    def obstacle_at(cls, recipe: Recipe, task: Task, width: int) -> str | None:
        params, name = recipe.params, recipe.estimator_type.__name__
        if task.truth.values.shape[1] > 1:
            return f"{name} takes one target"
        if not np.all(params.get("l1_ratio", 1)):
            if isinstance(_alphas_of(params), numbers.Integral):
                return "l1_ratio=0 needs a list of alphas"
            if not DESCENT_HAS_RIDGE_GAP:
                return "rounding decides where this version's solver stops; upgrade scikit-learn"
        is_seeded = isinstance(params["random_state"], numbers.Integral)
        if params["selection"] == "random" and not is_seeded:
            return f"with selection='random' the fast path of {name} needs an integer random_state"
        return folds_obstacle(params["cv"], width) or target_precision_obstacle(task)

    @classmethod
    def trial(cls, recipe: Recipe, task: Task) -> tuple[Recipe, Task]:
        changes: dict[str, Any] = {"verbose": 0, "n_jobs": None, "tol": 1e-4, "max_iter": 1000}
        for name in ("alphas", "n_alphas"):
            if isinstance(count := recipe.params.get(name), numbers.Integral):
                changes[name] = min(int(count), _TRIED_ALPHAS)
        return small_trial(recipe, task, **changes)

    @classmethod
    def tune(cls, recipe: Recipe, table: Numbers, into: Predictions) -> Ints:
        p, intercept = int(table.n_kept[0]), bool(recipe.params["fit_intercept"])
        search = _Search(recipe, p, table.splits.setting.task.n_rows)
        maker = FoldMaker(recipe.params["cv"], False)
        codes = np.empty(len(table.splits), np.int64)
        size = maker.n_folds * p * (p + search.states.size) // 8
        for stacked in stacked_splits(table, intercept, size):
            folds, query = fold_products(stacked, p, maker, intercept), stacked.splits.query
            slopes, codes[stacked.numbers] = search.run(folds)
            levels = (folds.whole.shift + stacked.origins)[:, p : p + 1]
            coefficients = with_intercepts(slopes, folds.whole.shift, levels, p + 1)
            values = into["values"][stacked.entries]
            linear_values(stacked.cells, coefficients, query.rows, query.offsets, values)
        return codes


def _alphas_of(params: Mapping[str, Any]) -> Any:
    """A number of them, or a list."""
    if not one_of("warn", None).accepts(params["alphas"]):
        return params["alphas"]
    return 100 if params.get("n_alphas", UNSET) == UNSET else params["n_alphas"]


class _Search:
    def __init__(self, recipe: Recipe, p: int, n_rows: int) -> None:
        params, self._p, self._n_rows = recipe.params, p, n_rows
        self._rounding = float(np.finfo(np.float32).eps) if recipe.is_single else EPSILON
        self._settings, self._alphas = settings_of(params, self._rounding), _alphas_of(params)
        self._ratios = np.atleast_1d(params.get("l1_ratio", 1)).astype(float)
        self._eps, self._is_counted = params["eps"], isinstance(self._alphas, numbers.Integral)
        n_alphas = int(self._alphas) if self._is_counted else len(self._alphas)
        self.states = np.zeros(n_alphas, np.int64)
        if (
            params["selection"] == "random"
        ):  # Each fold, and the last fit, draws from the seed anew.
            draws = np.random.RandomState(params["random_state"])
            self.states[:] = [draws.randint(2**31 - 1) or 1 for _ in self.states]

    def run(self, folds: FoldProducts) -> tuple[Floats3, Ints]:
        """The slopes of the fit with the best penalty, and the verdicts."""
        n_splits, n_alphas, p = len(folds.is_made), self.states.size, self._p
        n_folds, grids = len(folds.train.shift) // n_splits, self._grids(folds.whole)
        shape = n_splits, n_folds, n_alphas
        (losses, margins), is_null = np.empty((2, *grids.shape)), np.empty(grids.shape[:2], bool)
        endings = []
        for at, ratio in enumerate(self._ratios):
            alphas = grids[:, at].repeat(n_folds, axis=0)
            paths = self._follow(folds.train, alphas * ratio, alphas * (1 - ratio), True)
            errors, roundings = squared_errors(folds, paths.slopes, p, p + 1)
            losses[:, at], margins[:, at] = (
                own.reshape(shape).mean(1) for own in (errors, roundings)
            )
            # Penalties at which no fold moves tie exactly, and the first of them wins.
            moves = np.ones((n_splits, n_alphas), bool)
            is_other = (paths.slopes[:, 1:] != paths.slopes[:, :-1]).any(axis=2)
            moves[:, 1:] = is_other.reshape(n_splits, n_folds, -1).any(axis=1)
            losses[:, at][~moves] = np.inf
            is_null[:, at] = ~paths.slopes[:, 0].reshape(n_splits, -1).any(axis=1)
            endings.append(paths.endings.reshape(n_splits, -1))
        # So do the ratios at whose first penalty no fold has a slope.
        losses[:, :, 0][is_null & (is_null.cumsum(axis=1) > 1)] = np.inf
        margins += _ROUNDINGS_IN_A_TIE * self._rounding * np.where(losses < np.inf, losses, 0)
        winners, rivals = rivals_of_least(*(own.reshape(n_splits, -1) for own in (losses, margins)))
        alphas = np.take_along_axis(grids.reshape(n_splits, -1), winners[:, None], 1)
        ratios = self._ratios[winners // n_alphas, None]
        last = self._follow(folds.whole, alphas * ratios, alphas * (1 - ratios), False)
        every = np.hstack([*endings, last.endings])
        codes = np.where((every == UNCONVERGED).any(axis=1), UNCONVERGED, TRUSTED)
        codes[rivals.sum(axis=1) > 1] = TIED_PENALTIES
        if self._rounding > EPSILON:
            squares, mass = folds.whole.products[:, p, p], folds.whole.products[:, p + 1, p + 1]
            slack = _SLACKS_IN_A_LOSS * self._settings.tol * squares / mass * np.sqrt(self._n_rows)
            codes[losses.min(axis=(1, 2)) < slack] = STOPS_BY_ROUNDING
        codes = np.where(every.max(axis=1) > TRUSTED, every.max(axis=1), codes)
        return last.slopes, np.where(folds.is_made, codes, NO_FOLDS)

    def _grids(self, whole: Grams) -> Array:
        """By split and ratio, descending."""
        p, shape = self._p, (len(whole.shift), self._ratios.size, self.states.size)
        if not self._is_counted:
            return np.broadcast_to(np.sort(np.asarray(self._alphas, float))[::-1], shape)
        pulls = whole.products[:, p, :p] / whole.products[:, p + 1, p + 1, None]
        is_signed = self._settings.positive and GRID_MINDS_POSITIVE
        largest = (pulls if is_signed else np.abs(pulls)).max(axis=1)[:, None, None]
        largest = largest / self._ratios[:, None]
        shares = np.sort(np.geomspace(1, self._eps, shape[2]))[::-1]
        return np.where(largest <= _LEAST_ALPHA, _LEAST_ALPHA, largest * shares)

    def _follow(self, grams: Grams, l1: Floats2, l2: Floats2, may_leap: bool) -> Paths:
        width = grams.shift.shape[1]
        slopes, endings = np.zeros((*l1.shape, width)), np.empty(l1.shape, np.int64)
        paths = Paths(l1, l2, self.states, slopes, endings)
        powers, lines = new_room(width)
        haltable(follow_paths, slopes.size * width * self._settings.max_iter // 256)(
            grams, self._p, self._settings, paths, NO_MATRIX,
            powers if may_leap and not self.states[0] else powers[:0], lines,
        )  # fmt: skip
        return paths
