"""The fast path of `LogisticRegression`: it takes the solver's own steps, and stops with it."""

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._simd import aligned_empty, padded
from fastresample._core._task import Task
from fastresample._core._types import NO_FLOATS, Array, Floats, Floats2, Floats3, Ints2
from fastresample._sklearn import UNSET, logistic_keeps_float32, logistic_solver, logistic_strength
from fastresample.fitters._fast_path import FastPath, Recipe, half_precision_obstacle
from fastresample.fitters._rules import (
    COUNT,
    FLAG,
    IGNORED,
    Rule,
    Rules,
    at_least,
    class_weights,
    one_of,
)
from fastresample.fitters._tied_ranks import hash_rows
from fastresample.fitters._verdicts import ADRIFT, TRUSTED, UNCONVERGED, Verdicts
from fastresample.fitters.paths._blocks import chunks
from fastresample.fitters.paths._class_scores import round_as_single, write_outputs
from fastresample.fitters.paths.logistic._drift import (
    DRIFT_IF_REPORTED,
    DRIFT_IN_A_CONTEST,
    DRIFTS,
    SHAKES,
    SINGLE_ROUNDING,
    bound_drift,
    harmless_drift,
    judge_drifts,
    largest_gaps,
    shaking,
)
from fastresample.fitters.paths.logistic._lbfgs import follow_lbfgs
from fastresample.fitters.paths.logistic._loss import ASTRAY, CONVERGED, OUT_OF_STEPS
from fastresample.fitters.paths.logistic._newton import follow_cholesky, follow_newton_cg
from fastresample.fitters.paths.logistic._splits import Data, Fits, Settings, Splits, split_fitter
from fastresample.fitters.paths.logistic._table import laid_out
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS
from fastresample.fitters.steps._scaler import ScalerFitter
from fastresample.fitters.steps._splits import remembered
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import can_be_dense
from fastresample.splitters._block import Block

_MOST_HESSIAN_ROWS = 640
_ROWS_AT_ONCE = 1 << 17
_SOLVERS = {
    "lbfgs": split_fitter(follow_lbfgs, is_newton=False),
    "newton-cg": split_fitter(follow_newton_cg, is_newton=True),
    "newton-cholesky": split_fitter(follow_cholesky, is_newton=True),
}
_UNSHAKEN = np.empty((0, TILE_ROWS))


def _is_inverse_strength(given: Any) -> bool:
    return float(given) > 0 if isinstance(given, numbers.Real) else one_of(UNSET).accepts(given)


class Logistic(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        LogisticRegression: {
            "alpha": at_least(0),
            "C": Rule(_is_inverse_strength, "a positive number"),
            "penalty": one_of(UNSET, "l2", None),
            "l1_ratio": Rule(one_of(0, 0.0, None).accepts, "0"),
            "dual": Rule(one_of(False, UNSET).accepts, "False"),
            "tol": at_least(0),
            "fit_intercept": FLAG,
            "intercept_scaling": IGNORED,
            "class_weight": class_weights("balanced"),
            "random_state": IGNORED,
            "solver": one_of("auto", *_SOLVERS),
            "max_iter": COUNT,
            "verbose": IGNORED,
            "warm_start": FLAG,
            "n_jobs": IGNORED,
        }
    }
    method = "the solver's own steps, compiled"
    fallback_reasons = (
        "rounding decides where its solver stops; scale X, or strengthen the penalty",
        "its solver stalls, or meets a singular Hessian; scale X, or strengthen the penalty",
        "a class has no weight in the training set",
        "rounding decides whether the scaler takes a column to be constant",
    )
    is_exact = False
    fits_sparse_alike = True
    minds_ties = True
    reports_drift = True
    swept = ("C", "alpha")

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return cls._obstacle_at(
            recipe, task, task.matrix.values.shape[1]
        ) or half_precision_obstacle(task)

    @classmethod
    def _obstacle_at(cls, recipe: Recipe, task: Task, width: int) -> str | None:
        if logistic_strength(recipe.params) is None:
            return "LogisticRegression has both C and alpha; set one of them"
        size = (task.truth.classes.size - 1) * (width + 1)
        if recipe.params["solver"] == "newton-cholesky" and size > _MOST_HESSIAN_ROWS:
            return (
                f"with 'newton-cholesky' the fast path takes {_MOST_HESSIAN_ROWS} coefficients, "
                f"not {size:,}; with 'lbfgs' it takes any number"
            )
        try:
            _class_weights(recipe, task)
        except ValueError:
            return "class_weight names a label that y lacks"
        return None

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        splits, width = table.splits, int(table.n_kept[0])
        key = "logistic", repr(recipe.params), width
        if remembered(
            splits.setting.memory, key, lambda: cls._obstacle_at(recipe, splits.setting.task, width)
        ):
            return False
        return _takes_codes(recipe) or can_be_dense(table)

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        recipe, splits, task = recipes[0], table.splits, table.splits.setting.task
        key = "class weights", repr(recipe.params["class_weight"])
        weights = remembered(splits.setting.memory, key, lambda: _class_weights(recipe, task))
        parts = laid_out(table, bool(recipe.params["fit_intercept"]), weights, _takes_codes(recipe))
        solver = _Solver(recipes, task, recipe.is_single, recipe.is_single or recipe.is_rounded)
        return solver.predict(parts, splits.query, into)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        recipe, X, n_features = recipes[0], task.matrix.values, task.matrix.values.shape[1]
        n_columns = n_features + bool(recipe.params["fit_intercept"])
        table = np.zeros((len(X), padded(n_columns)))
        table[:, :n_features], table[:, n_features:n_columns] = X, 1.0
        weights, no_codes = (
            (task.fit_weights, _class_weights(recipe, task)),
            np.empty((0, 0), np.int64),
        )
        self._data = Data(table, n_features, n_columns, task.truth.codes, *weights, no_codes)
        self._scaler = ScalerFitter(recipe.scaler, table, n_passes=1)
        is_single = task.matrix.is_low_precision
        self._solver = _Solver(recipes, task, is_single, is_single or recipe.is_rounded)
        self.row_hashes = hash_rows(task.matrix.values)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        return self._solver.predict(self._parts(block, query), query, into)

    def _parts(self, block: Block, query: RowSets) -> Iterator[tuple[slice, slice, Data, Splits]]:
        for splits, entries, part, asked in chunks(
            block, query, _ROWS_AT_ONCE // block.universe.size
        ):
            train, none = (
                part.train,
                (np.empty((len(part), 0)), np.empty((len(part), 0, 0), np.int64)),
            )
            sets = train.rows, train.offsets, asked.rows, asked.offsets
            yield splits, entries, self._data, Splits(*sets, self._scalers(train), *none)

    def _scalers(self, train: RowSets) -> Floats3:
        learnt = self._scaler.fit(train)
        scalers = np.empty((len(train), 2, self._data.table.shape[1]))
        scalers[:, 0], scalers[:, 1] = learnt.shift, 1 / learnt.scale
        scalers[:, 0, self._data.n_features :] = 0.0
        return scalers


class _Solver:
    """`is_rounded` says that scikit-learn's numbers, if not its sums too, have float32's errors."""

    def __init__(
        self, recipes: Sequence[Recipe], task: Task, is_single: bool, is_rounded: bool
    ) -> None:
        params, n_classes = recipes[0].params, task.truth.classes.size
        strengths = [logistic_strength(each.params) or 0.0 for each in recipes]
        self._strengths = np.array(sorted(set(strengths)))
        self._levels = self._strengths.searchsorted(strengths).tolist()
        self._n_outputs = 1 if n_classes == 2 else n_classes
        self._solver = _SOLVERS[logistic_solver(params)]
        stopping = float(params["tol"]), int(params["max_iter"])
        self._settings = Settings(self._strengths, *stopping, _UNSHAKEN, False)
        self._is_single, self._is_rounded = is_single, is_rounded
        self._predicts_single = is_single and logistic_keeps_float32(logistic_solver(params))
        is_contest = self._strengths.size > 1 and not is_rounded
        self._harmless = DRIFT_IN_A_CONTEST if is_contest else harmless_drift(task.n_rows)

    def predict(
        self,
        parts: Iterable[tuple[slice, slice, Data, Splits]],
        query: RowSets,
        into: Sequence[Predictions],
    ) -> Verdicts:
        decisions = np.zeros((self._strengths.size, query.rows.size, self._n_outputs))
        codes = np.empty((len(query), self._strengths.size), np.int64)
        harmless = DRIFT_IF_REPORTED if "drift" in into[0] else self._harmless
        needs = harmless if into[0].keys() - {"labels"} else np.inf, "labels" in into[0]
        drifts = np.empty(codes.shape)
        for splits, entries, data, own in parts:
            decisions[:, entries], codes[splits], drifts[splits] = self._fit_and_judge(
                data, own, needs
            )
        for level, predictions in zip(self._levels, into, strict=True):
            write_outputs(decisions[level], predictions)
            if "drift" in predictions:
                is_trusted = np.isin(codes[:, level], (TRUSTED, UNCONVERGED))
                predictions["drift"][:] = np.where(is_trusted, drifts[:, level], 0).repeat(
                    query.sizes
                )
            if self._predicts_single and "probabilities" in predictions:
                round_as_single(decisions[level], predictions["probabilities"])
        return [codes[:, level].copy() for level in self._levels]

    def _fit_and_judge(
        self, data: Data, splits: Splits, needs: tuple[float, bool]
    ) -> tuple[Floats3, Ints2, Floats2]:
        is_wanted = np.ones((len(splits.scalers), self._strengths.size), bool)
        decisions, endings, strains = self._fit(data, splits, is_wanted, self._settings)
        codes = np.empty_like(endings)
        judge_drifts(decisions, splits.query_offsets, bound_drift(strains), *needs, codes)
        if not (codes.any() or endings.any() or self._is_rounded):
            return decisions, codes, bound_drift(strains)

        is_open = ((codes != TRUSTED) | self._is_rounded) & (endings < ASTRAY)
        drifts = np.where(is_open, 0.0, bound_drift(strains))
        for size, least_strain in SHAKES:
            if (is_shaken := is_open & (strains >= least_strain)).any():
                shakes = shaking(max(size, SINGLE_ROUNDING * self._is_rounded), data.n_columns)
                shaken = self._settings._replace(shakes=shakes, is_single=self._is_single)
                others, other_endings, _ = self._fit(data, splits, is_shaken, shaken)
                measured = np.maximum(drifts, largest_gaps(decisions, others, splits.query_offsets))
                drifts[is_shaken] = np.where(other_endings == endings, measured, np.inf)[is_shaken]
                judge_drifts(decisions, splits.query_offsets, drifts, *needs, codes)
                is_open &= codes != DRIFTS
        codes[(endings == OUT_OF_STEPS) & (codes == TRUSTED)] = UNCONVERGED
        codes[(endings == OUT_OF_STEPS) & (codes == DRIFTS)] = ADRIFT
        return decisions, np.where(endings < ASTRAY, codes, endings), drifts  # Those are codes too.

    def _fit(self, data: Data, splits: Splits, is_wanted: Array, settings: Settings) -> Fits:
        decisions = np.zeros((self._strengths.size, splits.query.size, self._n_outputs))
        fits = Fits(decisions, np.where(is_wanted, CONVERGED, ASTRAY), np.zeros(is_wanted.shape))
        (n_rows, width), n_entries = data.table.shape, splits.train.size
        n_tiles = -(-min(n_rows, int(np.diff(splits.train_offsets).max())) // TILE_ROWS)
        room = aligned_empty(n_tiles, width + 2, TILE_ROWS)
        n_steps = (
            8
            * n_entries
            * (data.n_columns + 4 * data.combinations.shape[1])
            * self._n_outputs
            * self._strengths.size
        )
        haltable(self._solver, n_steps)(data, settings, splits, room, fits)
        return fits


def _takes_codes(recipe: Recipe) -> bool:
    return logistic_solver(recipe.params) == "lbfgs"


def _class_weights(recipe: Recipe, task: Task) -> Floats:
    """Empty if they are to balance each training set."""
    given, classes = recipe.params["class_weight"], task.truth.classes
    if given == "balanced":
        return NO_FLOATS
    if not given:
        return np.ones(classes.size)
    return np.asarray(compute_class_weight(given, classes=classes, y=classes), np.float64)
