"""The fast path of `LogisticRegression`."""

import copy
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from fastresample._core._predictions import Predictions
from fastresample._core._rng import derive_seed, random_bits
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import NO_INTS, Floats2, Floats3, Ints, Ints2
from fastresample._core._warnings import warn_times
from fastresample._sklearn import (
    SAG_STEPS_BY_WEIGHT,
    UNSET,
    l1_share,
    logistic_keeps_float32,
    logistic_solver,
    logistic_strength,
    penalty_warning,
)
from fastresample.fitters._fast_path import Recipe, half_precision_obstacle
from fastresample.fitters._rules import (
    COUNT,
    FLAG,
    IGNORED,
    Rule,
    Rules,
    at_least,
    class_weights,
    one_of,
    or_none,
)
from fastresample.fitters._tied_ranks import hash_rows
from fastresample.fitters._verdicts import TRUSTED, UNCONVERGED, Verdicts
from fastresample.fitters.paths._class_scores import round_as_single, write_outputs
from fastresample.fitters.paths._class_weights import fixed_class_weights
from fastresample.fitters.paths.logistic._drift import DRIFT_IF_REPORTED, judge_drifts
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
from fastresample.fitters.paths.logistic._liblinear import follow_glmnet, follow_trust_region
from fastresample.fitters.paths.logistic._newton import follow_cholesky, follow_newton_cg
from fastresample.fitters.paths.logistic._newton_descent import (
    BY_SHAPE,
    DESCENTS,
    descent_obstacle,
    follow_newton_descent,
)
from fastresample.fitters.paths.logistic._saga import BY_WEIGHT, follow_saga
from fastresample.fitters.paths.logistic._splits import Details, Splits, split_fitter
from fastresample.fitters.paths.logistic._table import laid_out
from fastresample.fitters.steps._splits import remembered
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import can_be_dense
from fastresample.splitters._block import Block

_SOLVERS = {
    "lbfgs": split_fitter(follow_lbfgs, is_newton=False),
    "newton-cg": split_fitter(follow_newton_cg, is_newton=True),
    "newton-cholesky": split_fitter(follow_cholesky, is_newton=True),
    "liblinear": split_fitter(follow_trust_region, is_newton=True, is_detailed=True),
    "saga": split_fitter(follow_saga, is_newton=False, is_detailed=True),
    **dict.fromkeys(DESCENTS, split_fitter(follow_newton_descent, True, is_detailed=True)),
}
_GLMNET = split_fitter(follow_glmnet, is_newton=False, is_detailed=True)
_MOST_CELLS_PER_NUMBER = 16
"""Of a sparse matrix for "saga", whose own steps skip the zeros."""


def _is_positive_or_unset(given: Any) -> bool:
    return float(given) > 0 if isinstance(given, numbers.Real) else one_of(UNSET).accepts(given)


class Logistic(OnTiles):
    rules: ClassVar[Mapping[type, Rules]] = {
        LogisticRegression: {
            "alpha": at_least(0),
            "C": Rule(_is_positive_or_unset, "a positive number"),
            "penalty": one_of(UNSET, "l2", "l1", "elasticnet", None),
            "l1_ratio": or_none(SHARE),
            "dual": Rule(one_of(False, UNSET).accepts, "False"),
            "tol": at_least(0),
            "fit_intercept": FLAG,
            "intercept_scaling": Rule(_is_positive_or_unset, "a positive number"),
            "class_weight": class_weights("balanced"),
            "random_state": IGNORED,
            "solver": one_of("auto", *_SOLVERS),
            "max_iter": COUNT,
            "verbose": IGNORED,
            "warm_start": FLAG,
            "n_jobs": IGNORED,
        }
    }
    fallback_reasons = reasons("a class has no weight in the training set")
    minds_ties = True
    reports_drift = True
    swept = ("C", "alpha")

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        return _draws(recipe.params) and recipe.params["random_state"] is None

    @classmethod
    def drops_columns(cls, recipe: Recipe) -> bool:
        return l1_share(recipe.params) > 0

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        X = task.matrix.values
        is_saga = recipe.is_sparse and recipe.params["solver"] == "saga"
        if is_saga and X.size > _MOST_CELLS_PER_NUMBER * np.count_nonzero(X):
            return "on so sparse a matrix, 'saga' itself is about as quick as the fast path"
        is_single = task.matrix.is_low_precision
        return cls._obstacle_at(recipe, task, X.shape[1], is_single) or half_precision_obstacle(
            task
        )

    @classmethod
    def _obstacle_at(
        cls, recipe: Recipe, task: Task, width: int, is_single: bool = False
    ) -> str | None:
        solver, n_classes = logistic_solver(recipe.params), task.truth.classes.size
        if obstacle := _penalty_obstacle(recipe.params):
            return obstacle
        try:
            fixed_class_weights(recipe.params, task.truth)
        except ValueError:
            return "class_weight names a label that y lacks"
        if solver == "newton-cholesky":
            return cholesky_obstacle((n_classes - 1) * (width + 1))
        if solver == "liblinear" and n_classes > 2:
            return "'liblinear' takes only two classes"
        if solver == "saga" and is_single:
            return "in float32, 'saga' rounds off part of its penalty; pass float64"
        if solver in DESCENTS:
            return descent_obstacle(recipe.params, task, width, is_single)
        return None

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        splits, width, task = table.splits, int(table.n_kept[0]), table.splits.setting.task
        if remembered(
            splits.setting.memory,
            ("logistic", repr(recipe.params), width, recipe.is_single),
            lambda: cls._obstacle_at(recipe, task, width, recipe.is_single),
        ):
            return False
        n_numbers = table.dense_columns.size + table.codes.array.shape[1]
        is_saga = recipe.is_sparse and recipe.params["solver"] == "saga"
        if is_saga and width > _MOST_CELLS_PER_NUMBER * n_numbers:
            return False
        return _takes_codes(recipe) or can_be_dense(table)

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        recipe, splits, task = recipes[0], table.splits, table.splits.setting.task
        key = "class weights", repr(recipe.params["class_weight"])
        weights = remembered(
            splits.setting.memory, key, lambda: fixed_class_weights(recipe.params, task.truth)
        )
        intercept = bool(recipe.params["fit_intercept"])
        parts = laid_out(table, intercept, weights, _takes_codes(recipe), may_share=True)
        solver = _Solver(recipes, task, recipe.is_single, recipe.is_single or recipe.is_rounded)
        seed, numbers = derive_seed(splits.setting.seed, "fast"), splits.block.first + splits.places
        return solver.predict(parts, splits.query, into, _seeds(recipe.params, seed, numbers))

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        recipe, is_single = recipes[0], task.matrix.is_low_precision
        self._lay_out(recipe, task, fixed_class_weights(recipe.params, task.truth))
        self._solver = _Solver(recipes, task, is_single, is_single or recipe.is_rounded)
        self._params, self._seed = recipe.params, seed
        self.row_hashes = hash_rows(task.matrix.values)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        seeds = _seeds(self._params, self._seed, block.first + np.arange(len(block)))
        return self._solver.predict(self._parts(block, query), query, into, seeds)


class _Solver(Follower):
    def __init__(
        self, recipes: Sequence[Recipe], task: Task, is_single: bool, is_rounded: bool
    ) -> None:
        params, name = recipes[0].params, logistic_solver(recipes[0].params)
        strengths = [logistic_strength(each.params) or 0.0 for each in recipes]
        kernel = _GLMNET if name == "liblinear" and l1_share(params) else _SOLVERS[name]
        self._predicts_single = is_single and logistic_keeps_float32(name)
        is_single &= name != "liblinear"  # It computes in float64.
        is_rounded &= not Logistic.is_random(recipes[0])  # Another seed would differ by more.
        super().__init__(kernel, strengths, params, task, is_single, is_rounded)
        if l1_share(params) or name == "saga":
            self._n_passes = max(100, self._settings.max_iter)
        variant = BY_WEIGHT * SAG_STEPS_BY_WEIGHT if name == "saga" else 0
        self._details = Details(
            l1_share=l1_share(params),
            is_sparse=recipes[0].is_sparse,
            variant=BY_SHAPE if params["solver"] == "auto" else variant,
        )
        scaling = params.get("intercept_scaling", UNSET)
        self._intercept_scaling = 1.0 if name != "liblinear" or scaling == UNSET else float(scaling)
        self._warning = penalty_warning(params)

    def predict(
        self,
        parts: Iterable[Part],
        query: RowSets,
        into: Sequence[Predictions],
        seeds: Ints = NO_INTS,
    ) -> Verdicts:
        harmless = DRIFT_IF_REPORTED if "drift" in into[0] else self._harmless
        needs = harmless if into[0].keys() - {"labels"} else np.inf, "labels" in into[0]
        parts, details = map(self._with_intercept, parts), self._details._replace(seeds=seeds)
        decisions, codes, drifts = self._follow(parts, query, needs, details)
        is_trusted = (codes == TRUSTED) | (codes == UNCONVERGED)
        for level, predictions in zip(self._levels, into, strict=True):
            write_outputs(decisions[level], predictions)
            if "drift" in predictions:
                own = np.where(is_trusted[:, level], drifts[:, level], 0)
                predictions["drift"][:] = own.repeat(query.sizes)
            if self._predicts_single and "probabilities" in predictions:
                round_as_single(decisions[level], predictions["probabilities"])
        if self._warning and is_trusted.any():
            warn_times(self._warning, UserWarning, int(is_trusted[:, self._levels].sum()))
        return [codes[:, level].copy() for level in self._levels]

    def _with_intercept(self, part: Part) -> Part:
        _, _, data, splits = part
        splits.scalers[:, 1, data.n_features : data.n_columns] = self._intercept_scaling
        return part

    def _judge(
        self, decisions: Floats3, splits: Splits, drifts: Floats2, needs: Needs, details: Details
    ) -> Ints2:
        codes = np.empty(drifts.shape, np.int64)
        judge_drifts(decisions, splits.query_offsets, drifts, *needs, codes)
        return codes


def _penalty_obstacle(params: Mapping[str, Any]) -> str | None:
    solver, strength, share = logistic_solver(params), logistic_strength(params), l1_share(params)
    penalty, ratio = params.get("penalty", UNSET), params["l1_ratio"]
    if strength is None:
        return "LogisticRegression has both C and alpha; set one of them"
    is_mixed = penalty == "elasticnet" or 0 < share < 1
    if (ratio and ratio != share) or (ratio is None and (is_mixed or "penalty" not in params)):
        return f"l1_ratio={ratio} does not suit the penalty"
    if (share or is_mixed) and solver not in ("saga", *DESCENTS, *["liblinear"] * (not is_mixed)):
        return f"solver={solver!r} does not take this penalty"
    if not strength and (share or solver in ("liblinear", *DESCENTS)):
        return "without a penalty, the fast path needs l1_ratio=0 and a solver such as 'lbfgs'"
    return None


def _draws(params: Mapping[str, Any]) -> bool:
    return params["solver"] == "saga" or (params["solver"] == "liblinear" and l1_share(params) > 0)


def _seeds(params: Mapping[str, Any], run_seed: int, numbers: Any) -> Ints:
    """By split, that of the solver's own generator."""
    if not _draws(params):
        return NO_INTS
    if params["random_state"] is None:
        seeds: Ints = (random_bits(run_seed, numbers) >> 33).astype(np.int64) | 1
        return seeds
    generator = check_random_state(copy.deepcopy(params["random_state"]))
    return np.full(len(numbers), generator.randint(params["solver"] == "saga", 2**31 - 1))


def _takes_codes(recipe: Recipe) -> bool:
    return logistic_solver(recipe.params) in ("lbfgs", "liblinear") and not l1_share(recipe.params)
