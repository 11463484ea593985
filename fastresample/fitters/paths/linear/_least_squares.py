"""The fast path of `LinearRegression` and `Ridge`."""

import copy
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Bools, Floats, Ints
from fastresample._sklearn import LEAST_SQUARES_CUTS_AT_TOL
from fastresample.fitters._fast_path import Exactness, FastPath, Recipe
from fastresample.fitters._rules import COUNT, FLAG, IGNORED, Rules, at_least, one_of, or_none
from fastresample.fitters._verdicts import Verdicts
from fastresample.fitters.paths._blocks import ByUniverse
from fastresample.fitters.paths._gram import WIDEST_FOR_KERNELS
from fastresample.fitters.paths.linear._conjugate import Stopping, follow_gradients, harmless_drift
from fastresample.fitters.paths.linear._ridge_dual import DualRidge
from fastresample.fitters.paths.linear._ridge_primal import PrimalRidge, predict_ridge
from fastresample.fitters.paths.linear._ridge_solve import HeldOut
from fastresample.fitters.paths.linear._subsets import SubsetLeastSquares
from fastresample.fitters.steps._products import TableProducts
from fastresample.fitters.steps._tables import Numbers
from fastresample.splitters._block import Block

_COMMON: Rules = {
    "fit_intercept": FLAG,
    "copy_X": FLAG,
    "positive": one_of(False),
    "tol": at_least(0),
}


def penalty_and_cutoff(recipe: Recipe) -> tuple[float, float]:
    """LinearRegression drops directions whose relative singular value is below the cutoff."""
    if recipe.estimator_type is LinearRegression:
        return 0.0, float(recipe.params["tol"])
    return float(recipe.params["alpha"]), 0.0


def _fits_rounding(recipe: Recipe, task: Task) -> bool:
    """Whether `LinearRegression` may keep, on wide X, the direction that centring should remove.

    The rounding of large means leaves a singular value there, which can pass its cutoff.
    """
    X, rounding, params = task.matrix.values, task.matrix.rounding, recipe.params
    if recipe.estimator_type is not LinearRegression or not params["fit_intercept"]:
        return False
    if recipe.scaler.centres:
        return False
    means, variances = X.mean(axis=0), X.var(axis=0)
    if recipe.scaler.scales:
        squares = np.where(variances > 0, variances, 1)
        means, variances = means / np.sqrt(squares), variances / squares
    cutoff = params["tol"] if LEAST_SQUARES_CUTS_AT_TOL else X.shape[1] * rounding
    largest = np.sqrt(max(variances.max(), variances.sum() / len(X)))
    return bool(2 * rounding * np.linalg.norm(means) > cutoff * largest)


class LeastSquares(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        LinearRegression: {**_COMMON, "n_jobs": IGNORED},
        Ridge: {
            **_COMMON,
            "alpha": at_least(0),
            "solver": one_of("auto", "cholesky", "svd"),
            "max_iter": or_none(COUNT),
            "random_state": IGNORED,
        },
    }
    method = "shared cross-products"
    fallback_reasons = (
        "X is ill-conditioned; scale its columns, drop collinear ones, or add a penalty",
        "rounding decides where its solver for a sparse matrix stops; scale X, or make it dense",
    )
    swept = ("alpha",)
    fits_targets_apart = True

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return "equivalent" if recipe.is_sparse else "exact"

    @classmethod
    def usual_gap(cls, recipe: Recipe, n_rows: int) -> float:
        return harmless_drift(n_rows) if recipe.is_sparse else super().usual_gap(recipe, n_rows)

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        width, n_rows = int(table.n_kept[0]), table.splits.setting.task.n_rows
        if not recipe.is_sparse:
            return TableProducts.suits(table) and width <= max(WIDEST_FOR_KERNELS, n_rows - 1)
        return recipe.params.get("solver", "auto") == "auto" and not recipe.is_single

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        recipe, splits, params = recipes[0], table.splits, recipes[0].params
        alphas, cutoffs = zip(*map(penalty_and_cutoff, recipes), strict=True)
        values, intercept = [own["values"] for own in into], bool(params["fit_intercept"])
        if not recipe.is_sparse:
            source = TableProducts.of_targets(table, intercept)
            return predict_ridge(source, len(splits), alphas, cutoffs[0], values)
        is_lsqr = recipe.estimator_type is LinearRegression
        stopping = Stopping(float(params["tol"]), int(params.get("max_iter") or 0), is_lsqr)
        return list(follow_gradients(table, intercept, alphas, stopping, values))

    @classmethod
    def subset_fitter(cls, recipe: Recipe, task: Task, block: Block) -> SubsetLeastSquares | None:
        is_suited = SubsetLeastSquares.suits(task, block)
        penalty = penalty_and_cutoff(recipe)
        return SubsetLeastSquares(recipe, *penalty, task, block) if is_suited else None

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        alphas, cutoffs = zip(*map(penalty_and_cutoff, recipes), strict=True)
        form = DualRidge if task.matrix.values.shape[1] >= task.n_rows else PrimalRidge
        self._solver: DualRidge | PrimalRidge = form(recipes[0], task, alphas, cutoffs[0])
        self._n_rows = task.n_rows
        self._fits_rounding = form is DualRidge and _fits_rounding(recipes[0], task)
        self._held_out = ByUniverse[tuple[Ints, HeldOut | None]]()

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Sequence[Bools]:
        if self._fits_rounding:
            return [np.zeros(len(block), bool) for _ in into]
        values = [predictions["values"] for predictions in into]
        if block.leaves_one_out and query is block.test:
            position_of_row, held_out = self._held_out.get(block.universe, self._leave_one_out)
            if held_out is not None:
                positions = position_of_row[query.rows]
                is_run = (np.diff(positions) == 1).all()  # As a rule; a slice is much cheaper.
                asked = slice(positions[0], positions[-1] + 1) if is_run else positions
                for own, predicted in zip(values, held_out.values, strict=True):
                    own[:] = predicted[asked]
                return list(held_out.is_trusted[:, asked])
        return self._solver.predict(block, query, values)

    def with_weights(self, weights: Floats) -> "LeastSquares":
        """It shares what does not depend on them."""
        other = copy.copy(self)
        other._solver, other._held_out = self._solver.with_weights(weights), ByUniverse()
        return other

    def _leave_one_out(self, universe: Ints) -> tuple[Ints, HeldOut | None]:
        """All rows at once, so that the result does not depend on the blocks."""
        position_of_row = np.zeros(self._n_rows, np.int64)
        position_of_row[universe] = np.arange(universe.size)
        held_out = self._solver.leave_one_out(universe)
        is_of_use = held_out is not None and held_out.is_trusted.any(axis=1).all()
        return position_of_row, held_out if is_of_use else None  # Columns may be collinear.
