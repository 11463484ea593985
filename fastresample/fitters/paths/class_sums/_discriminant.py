"""The exact fast path of `LinearDiscriminantAnalysis`.

The cross-products of the columns with the classes' indicators hold the class means. Taking
their scatter from the total leaves the pooled covariance.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import NO_FLOATS, Array, Bools, Floats3
from fastresample._sklearn import DISCRIMINANT_SVD_SUBTRACTS_CLASSES
from fastresample.fitters._fast_path import FastPath, Recipe
from fastresample.fitters._rules import COUNT, FLAG, Rules, at_least, one_of, or_none
from fastresample.fitters._tied_ranks import hash_rows
from fastresample.fitters._verdicts import Verdicts, as_codes
from fastresample.fitters.paths._class_scores import ROUNDING, doubt_close_calls, write_outputs
from fastresample.fitters.paths._gram import (
    MAX_AMPLIFICATION,
    Grams,
    GramSource,
    Products,
    constant_columns,
    width_obstacle,
)
from fastresample.fitters.paths.class_sums._priors import PRIORS, given_priors, priors_obstacle
from fastresample.fitters.paths.linear._null_space import stiffened
from fastresample.fitters.paths.linear._ridge_solve import solve_ridge
from fastresample.fitters.steps._products import TableProducts
from fastresample.fitters.steps._scaler import Scaler
from fastresample.fitters.steps._tables import Numbers
from fastresample.splitters._block import Block

_LSQR_CUTOFF = 1e-4
"""That solver is not invariant to scale, and loses digits below this ratio of spreads."""
_MOST_CLASSES = 100
_MOST_COLUMNS = 1000


class Discriminant(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        LinearDiscriminantAnalysis: {
            "solver": one_of("svd", "lsqr", "eigen"),
            "shrinkage": or_none(at_least(0)),
            "priors": PRIORS,
            "n_components": or_none(COUNT),
            "store_covariance": FLAG,
            "tol": at_least(0),
            "covariance_estimator": one_of(None),
        }
    }
    method = "shared cross-products"
    fallback_reasons = (
        "X is ill-conditioned within the classes; scale its columns or drop collinear ones",
    )
    minds_ties = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        # The SVD drops a constant column only if its mean is exact, and else blows rounding up.
        X, is_svd = task.matrix.values, recipe.params["solver"] == "svd"
        constants = X[0, constant_columns(X)]
        is_dropped = is_svd & (constants % 1 == 0) & (np.abs(constants) < 2**20)
        has_constants = not is_dropped.all() or constants.size == X.shape[1]
        obstacle = cls._obstacle_at(recipe, task, X.shape[1])
        return obstacle or ("X has constant columns; drop them" if has_constants else None)

    @classmethod
    def _obstacle_at(cls, recipe: Recipe, task: Task, width: int) -> str | None:
        params, n_classes = recipe.params, task.truth.classes.size
        is_svd, shrinkage = params["solver"] == "svd", params["shrinkage"]
        if shrinkage is not None and (is_svd or shrinkage > 1):
            return "shrinkage needs solver='lsqr' or 'eigen', and a value of at most 1"
        if params["priors"] is not None and not is_svd:
            return "priors weight this solver's covariance; solver='svd' has a fast path"
        if (params["n_components"] or 1) > min(n_classes - 1, width):
            return "n_components is too large"
        if n_classes > _MOST_CLASSES:
            return f"y has {n_classes} classes, and the fast path takes {_MOST_CLASSES}"
        return priors_obstacle(recipe, task) or width_obstacle(task.n_rows, width, _MOST_COLUMNS)

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        obstacle = cls._obstacle_at(recipe, table.splits.setting.task, int(table.n_kept[0]))
        return not (obstacle or recipe.is_sparse) and TableProducts.suits(table)

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        splits, truth = table.splits, table.splits.truth
        key = "indicators", table.values
        indicators = splits.lasting(key, lambda: np.eye(truth.classes.size)[truth.codes])
        source = TableProducts(table, indicators, NO_FLOATS, True)
        return _Solver(recipes[0], source).predict(splits.query, into)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._recipe, truth = recipes[0], task.truth
        indicators = np.eye(truth.classes.size)[truth.codes]
        scaler = Scaler(
            scales=self._recipe.scaler.scales and self._recipe.params["solver"] != "svd"
        )
        self._source = GramSource(task.matrix.values, indicators, NO_FLOATS, True, scaler)
        self.row_hashes = hash_rows(task.matrix.values)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        return _Solver(self._recipe, self._source.on(block, query)).predict(query, into)


class _Solver:
    def __init__(self, recipe: Recipe, source: Products) -> None:
        self._source, self._is_binary = source, source.n_targets == 2
        self._solver, self._tol = recipe.params["solver"], float(recipe.params["tol"])
        self._shrinkage, self._priors = float(recipe.params["shrinkage"] or 0), given_priors(recipe)
        self._subtracts_classes = self._solver == "svd" and DISCRIMINANT_SVD_SUBTRACTS_CLASSES
        # The other solvers measure from the origin, which adds one term to all of a row's scores.
        self._is_centred = self._solver == "svd" or recipe.scaler.centres or self._is_binary

    def predict(self, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        source, is_trusted = self._source, np.empty(len(query), bool)
        decisions = np.empty((query.rows.size, 1 if self._is_binary else source.n_targets))
        for splits, entries, grams, predict in source.chunks():
            coefficients, is_trusted[splits] = self._fit(grams)
            predict(coefficients, decisions[entries])
        codes = as_codes(is_trusted)
        doubt_close_calls(decisions, query.offsets, ROUNDING, codes)
        for predictions in into:
            write_outputs(decisions, predictions)
        return [codes] * len(into)

    def _fit(self, grams: Grams) -> tuple[Floats3, Bools]:
        """Overwrites `grams`. A class that is missing leaves NaN, which fails the guards."""
        source, products = self._source, grams.products
        p, ones = source.n_features, source.ones
        n_rows = products[:, ones, ones, None].copy()
        counts = np.rint(n_rows * (source.origin + grams.shift)[:, p:ones])
        priors = (
            counts / n_rows if self._priors is None else np.tile(self._priors, (len(counts), 1))
        )
        sums = products[:, p:ones, :p]
        means = sums / np.where(counts > 0, counts, np.nan)[:, :, None]
        scatter = products[:, :p, :p]
        scatter -= sums.transpose(0, 2, 1) @ means

        if self._is_centred:
            offset = (priors[:, :, None] * means).sum(axis=1)
        else:
            offset = -(source.origin + grams.shift)[:, :p]
        means -= offset[:, None]
        divisor = n_rows - source.n_targets * self._subtracts_classes
        products[:, :p, p:ones] = (means * divisor[:, None]).transpose(0, 2, 1)
        grams.shift[:, :p] += offset
        grams.shift[:, p:ones], grams.magnitude[:, p:ones] = -source.origin[p:ones], 0.0
        coefficients, is_trusted = self._solve(grams)

        distances = coefficients[:, :, :p] @ means.transpose(0, 2, 1)
        own_distances = distances.diagonal(axis1=1, axis2=2)
        coefficients[:, :, ones] += np.log(priors) - 0.5 * own_distances
        is_trusted &= (own_distances <= MAX_AMPLIFICATION).all(axis=1)
        if self._is_binary:
            return coefficients[:, 1:] - coefficients[:, :1], is_trusted
        if self._solver == "svd":
            is_trusted[is_trusted] = self._keeps_rank(distances[is_trusted], priors[is_trusted])
        return coefficients, is_trusted

    def _solve(self, grams: Grams) -> tuple[Floats3, Bools]:
        p = self._source.n_features
        scatter, units = grams.products[:, :p, :p], grams.variance[:, :p]
        diagonal = np.einsum("sjj->sj", scatter)
        if self._shrinkage:
            target = (diagonal / units).mean(axis=1, keepdims=True) * units
            scatter *= 1 - self._shrinkage
            diagonal += self._shrinkage * target
        cutoff = _LSQR_CUTOFF if self._solver == "lsqr" else 0.0
        if self._solver == "svd":  # It drops singular values of the correlations below tol.
            units[:], cutoff = diagonal, self._tol / np.sqrt(p)
        coefficients, is_trusted = next(solve_ridge(self._source, grams, [0.0], cutoff))
        if self._solver != "svd" or is_trusted.all():
            return coefficients, is_trusted
        # Collinear columns. The classes' means must not differ in a direction that is dropped.
        stiff = stiffened(grams, p, self._source.n_targets)
        others, are_sound = next(solve_ridge(self._source, stiff.grams, [0.0], cutoff))
        are_sound &= (stiff.ignored <= min(self._tol**2 / 4, ROUNDING)) & (stiff.pull <= ROUNDING)
        are_sound &= (units * MAX_AMPLIFICATION > grams.magnitude[:, :p]).all(axis=1)
        coefficients[~is_trusted] = others[~is_trusted]
        return coefficients, is_trusted | are_sound

    def _keeps_rank(self, distances: Array, priors: Array) -> Array:
        """Whether the SVD keeps every direction in which the class means differ."""
        roots = np.sqrt(priors)
        spreads = np.linalg.eigvalsh(distances * roots[:, :, None] * roots[:, None, :])
        rank = min(self._source.n_targets - 1, self._source.n_features)
        keeps: Array = spreads[:, -rank] > 2 * self._tol**2 * spreads[:, -1]
        return keeps
