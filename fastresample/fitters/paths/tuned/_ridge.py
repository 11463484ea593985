"""The fast path of `RidgeCV`, which leaves one row out at a time unless it is given a `cv`."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from sklearn.linear_model import RidgeCV

from fastresample._core._predictions import Predictions
from fastresample._core._task import Task
from fastresample._core._truth import weights_of
from fastresample._core._types import EPSILON, Array, Floats2, Floats3, Ints, Ints2
from fastresample._sklearn import RIDGE_CV_SEEKS_INTERCEPT
from fastresample.fitters._fast_path import NoFastPath, Recipe, target_precision_obstacle
from fastresample.fitters._rules import FLAG, Rules, one_of
from fastresample.fitters._verdicts import TRUSTED
from fastresample.fitters.paths._gram import (
    MAX_AMPLIFICATION,
    Grams,
    linear_values,
    width_obstacle,
)
from fastresample.fitters.paths._stacked import stacked_splits
from fastresample.fitters.paths.linear._least_squares import LeastSquares
from fastresample.fitters.paths.tuned._folds import (
    INNER_CV,
    FoldMaker,
    fold_products,
    folds_obstacle,
    squared_errors,
    with_intercepts,
)
from fastresample.fitters.paths.tuned._leverages import held_out_errors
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
from fastresample.fitters.paths.tuned._spectra import Dual, Spectra
from fastresample.fitters.paths.tuned._trial import small_trial
from fastresample.fitters.steps._products import TableProducts
from fastresample.fitters.steps._splits import remembered
from fastresample.fitters.steps._sums import moments
from fastresample.fitters.steps._tables import Numbers

ILL_CONDITIONED, LOSES_INTERCEPT = 1, 2
_LARGEST_MATRIX = 1900
"""Its side. With its eigenvectors and their work it takes under 200 MiB."""
_WORST_CONDITION, _WORST_IF_EQUIVALENT = 10 * MAX_AMPLIFICATION, 1e12
"""They bound the whole spectrum, so predictions err by far less than these many roundings."""
_UNLIKE_VARIANCES = 1e4
_ROUNDINGS_IN_A_TIE = 16
_TRIED_ALPHAS = 0.5, 2.0, 4.0, 8.0, 30.0
_SQUARED, _ROOT = "neg_mean_squared_error", "neg_root_mean_squared_error"


class TunedRidge(SelfTuning):
    rules: ClassVar[Mapping[type, Rules]] = {
        RidgeCV: {
            "alphas": either(listing(POSITIVE), POSITIVE),
            "fit_intercept": FLAG,
            "scoring": one_of(None, "r2", _SQUARED, _ROOT),
            "cv": INNER_CV,
            "gcv_mode": one_of(None, "auto", "svd", "eigen"),
            "store_cv_results": FLAG,
            "alpha_per_target": FLAG,
        }
    }
    method = "one eigendecomposition for all its penalties"
    fallback_reasons = (
        LeastSquares.fallback_reasons[0],
        "this version of scikit-learn may take a column for the intercept; upgrade it",
        *SHARED_REASONS,
    )

    @classmethod
    def is_exact_on(cls, recipe: Recipe, task: Task) -> bool:
        """Eigenvectors, the estimator's too, lose digits on columns of unlike scale."""
        if recipe.steps is not None or recipe.scaler.scales:
            return not recipe.is_rounded
        X, intercept = task.matrix.values, recipe.params["fit_intercept"]
        sizes = remembered(task.readings, "variances", lambda: X.var(axis=0))
        least = sizes[sizes > EPSILON * X[0] ** 2].min(initial=np.inf)
        is_centred = intercept or recipe.scaler.centres
        return bool((sizes if is_centred else sizes + X[0] ** 2).max() <= _UNLIKE_VARIANCES * least)

    @classmethod
    def loses_digits_on(cls, recipe: Recipe, table: Numbers) -> bool:
        """Indicators count as of unit variance, since rare ones do no such harm."""
        variances = np.where(table.coded_by >= 0, 1.0, moments(table).variances[0])[table.kept[0]]
        least = variances[variances > EPSILON].min(initial=np.inf)
        return not recipe.scaler.scales and bool((variances > _UNLIKE_VARIANCES * least).any())

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return _dtype_obstacle(recipe, getattr(task.X, "dtype", None)) or super().obstacle(
            recipe, task
        )

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        if obstacle := _dtype_obstacle(recipe, table.dtype):
            raise NoFastPath(obstacle)
        return super().takes_table(recipe, table)

    @classmethod
    def obstacle_at(cls, recipe: Recipe, task: Task, width: int) -> str | None:
        params = recipe.params
        if isinstance(params["alphas"], tuple) and len(params["alphas"]) == 1:
            return "RidgeCV refuses a tuple of one alpha"
        if params["cv"] is None:
            if recipe.is_sparse and params["gcv_mode"] == "svd":
                return "gcv_mode='svd' is not for a sparse matrix; leave it out"
            if min(width, task.n_rows) > _LARGEST_MATRIX:
                return f"the fast path takes {_LARGEST_MATRIX:,} columns, or as many rows"
            if params["scoring"] and not task.fit_weights.all():
                return "RidgeCV's scoring divides by the weights, of which one is zero"
            return None
        if (
            params["store_cv_results"]
            or params["alpha_per_target"]
            or not np.ndim(params["alphas"])
        ):
            return "with a cv, RidgeCV takes a list of alphas, for all targets, and stores nothing"
        if recipe.is_sparse:
            return "with a cv, RidgeCV has another solver for a sparse matrix; make it dense"
        too_wide = width_obstacle(task.n_rows, width, _LARGEST_MATRIX)
        return too_wide or folds_obstacle(params["cv"], width) or target_precision_obstacle(task)

    @classmethod
    def needs_dense_rows(cls, recipe: Recipe, table: Numbers) -> bool:
        is_wide = table.n_kept[0] > table.splits.n_train.min()
        return bool(is_wide or not TableProducts.suits(table))

    @classmethod
    def trial(cls, recipe: Recipe, task: Task) -> tuple[Recipe, Task]:
        return small_trial(recipe, task, alphas=list(_TRIED_ALPHAS))

    @classmethod
    def tune(cls, recipe: Recipe, table: Numbers, into: Predictions) -> Ints:
        search, values = _Search(recipe, table), into["values"]
        if recipe.params["cv"] is not None:
            return search.by_folds(table, values)
        is_wide = (table.n_kept > table.splits.n_train) | (not TableProducts.suits(table))
        is_wide &= table.splits.n_train <= _LARGEST_MATRIX
        codes = np.empty(is_wide.size, np.int64)
        for numbers, way in (np.flatnonzero(is_wide), search.by_rows), (
            np.flatnonzero(~is_wide), search.by_columns,
        ):  # fmt: skip
            if numbers.size:
                entries = table.splits.query.select(numbers)[1]
                own = values[entries]
                codes[numbers] = way(table.part(numbers), own)
                values[entries] = own
        return codes


def _dtype_obstacle(recipe: Recipe, dtype: object) -> str | None:
    is_read = RIDGE_CV_SEEKS_INTERCEPT and not recipe.scaler and recipe.params["cv"] is None
    if is_read and getattr(dtype, "kind", "f") != "f":
        return "this version's RidgeCV rounds its coefficients to the dtype of X; pass floats"
    return None


class _Search:
    def __init__(self, recipe: Recipe, table: Numbers) -> None:
        params, self._p = recipe.params, int(table.n_kept[0])
        self._ones, self._params = self._p + table.splits.truth.values.shape[1], params
        self._alphas = np.unique(np.asarray(params["alphas"], float))  # Ties are handed back.
        self._intercept = bool(params["fit_intercept"])
        is_exact = TunedRidge.is_exact_on(recipe, table.splits.setting.task)
        self._worst = _WORST_CONDITION if is_exact else _WORST_IF_EQUIVALENT

    def by_columns(self, table: Numbers, values: Floats2) -> Ints:
        p, ones, codes = self._p, self._ones, np.empty(len(table.splits), np.int64)
        source = TableProducts.of_targets(table, self._intercept)
        for splits, entries, grams, predict in source.chunks():
            spectra = Spectra.of(grams, p, ones, self._alphas)
            errors, growths = held_out_errors(
                table, splits, grams, spectra, self._alphas, self._intercept
            )
            # On rows × rows, the estimator's matrix is singular.
            is_singular = self._params["gcv_mode"] == "eigen" and RIDGE_CV_SEEKS_INTERCEPT
            conditions = spectra.conditions
            if is_singular:
                conditions = np.maximum(conditions, spectra.values[:, -1:] / self._alphas)
            sums, mass = grams.products[:, ones, p:ones], grams.products[:, ones, ones, None]
            spreads = self._squares(grams) - sums**2 / mass
            winners, own = self._choose(errors, spreads, conditions, growths)
            own[self._loses_intercept(spectra.values, mass)] = LOSES_INTERCEPT
            codes[splits] = np.where(self._cancels(grams), ILL_CONDITIONED, own)
            predict(self._fit(grams, spectra, winners, 0.0), values[entries])
        return codes

    def by_rows(self, table: Numbers, values: Floats2) -> Ints:
        p, ones, codes = self._p, self._ones, np.empty(len(table.splits), np.int64)
        for numbers, entries, splits, cells, origins in stacked_splits(table, self._intercept):
            for split, span in enumerate(splits.query.spans()):
                train = splits.block.train[split]
                weights, asked = weights_of(splits.weights, train), cells[splits.query[split]]
                dual = Dual.of(
                    cells[train, :ones], asked, p, weights, self._alphas, self._intercept
                )
                given = dual.errors, dual.spreads, dual.conditions, dual.growths
                (winners,), own = self._choose(*(array[None] for array in given))
                own[self._loses_intercept(dual.eigenvalues[None], weights.sum())] = LOSES_INTERCEPT
                codes[numbers.start + split] = own[0]
                chosen = dual.values[np.arange(ones - p), winners]
                values[entries][span] = chosen.T + origins[split, p:ones]
        return codes

    def by_folds(self, table: Numbers, values: Floats2) -> Ints:
        p, ones, codes = self._p, self._ones, np.empty(len(table.splits), np.int64)
        maker, scoring = FoldMaker(self._params["cv"], False), self._params["scoring"] or "r2"
        size = maker.n_folds * p * (p + self._alphas.size * (ones - p)) // 8
        for stacked in stacked_splits(table, self._intercept, size):
            folds, query = fold_products(stacked, p, maker, self._intercept), stacked.splits.query
            inner, whole = (Spectra.of(own, p, ones, self._alphas) for own in folds[:3:2])
            found = [squared_errors(folds, inner.slopes[:, j - p], j, ones) for j in range(p, ones)]
            errors, roundings = np.stack(found, axis=2)
            spreads = self._squares(folds.test) / folds.test.products[:, ones, ones, None]
            roundings += errors * self._noise(inner.conditions)[:, None]
            losses, most = (
                _losses(own, spreads, scoring).reshape(len(query), maker.n_folds, -1).mean(axis=1)
                for own in (errors, errors + roundings)
            )
            winners, rivals = rivals_of_least(losses, most - losses)
            own = self._verdicts(winners[:, None], rivals[:, None], whole.conditions)
            is_unsure = self._cancels(folds.train) | ~(
                inner.conditions[:, 0] < _WORST_IF_EQUIVALENT
            )
            is_unsure |= self._cancels(folds.test) & (scoring == "r2")
            own[is_unsure.reshape(len(query), -1).any(axis=1)] = ILL_CONDITIONED
            codes[stacked.numbers] = np.where(folds.is_made, own, NO_FOLDS)
            fit = self._fit(folds.whole, whole, winners[:, None], stacked.origins[:, p:ones])
            linear_values(stacked.cells, fit, query.rows, query.offsets, values[stacked.entries])
        return codes

    def _choose(
        self, errors: Floats3, spreads: Floats2, conditions: Floats2, growths: Floats2
    ) -> tuple[Ints2, Ints]:
        """From the errors of leaving one out: the penalty by split and target, and the verdicts."""
        if not self._params["alpha_per_target"]:
            errors = _losses(errors, spreads, self._params["scoring"] or _SQUARED)[:, None]
        noise = (self._noise(conditions) * np.sqrt(growths))[:, None]
        # A residual is a difference, and has the rounding of the target.
        noise = noise + self._noise(1.0) * np.sqrt(growths[:, None])
        winners, rivals = rivals_of_least(errors, errors * noise)
        codes = self._verdicts(winners, rivals, conditions)
        codes[~(np.isfinite(errors).all(axis=(1, 2)) & (spreads > 0).all(axis=1))] = ILL_CONDITIONED
        return winners, codes

    def _noise(self, conditions: Array | float) -> Array:
        """Of a loss, as a share. An equivalent path need not follow the estimator's rounding."""
        spared = self._worst / _WORST_CONDITION
        return np.asarray(_ROUNDINGS_IN_A_TIE * EPSILON * (1 + conditions / spared))

    def _verdicts(self, winners: Ints2, rivals: Array, conditions: Floats2) -> Ints:
        codes = np.where((rivals.sum(axis=2) > 1).any(axis=1), TIED_PENALTIES, TRUSTED)
        is_sound = (np.take_along_axis(conditions, winners, 1) <= self._worst).all(axis=1)
        return np.where(is_sound, codes, ILL_CONDITIONED)

    def _fit(self, grams: Grams, spectra: Spectra, winners: Ints2, origins: Array | float) -> Array:
        slopes = np.take_along_axis(spectra.slopes, winners[:, :, None, None], 2)[:, :, 0]
        levels = grams.shift[:, self._p : self._ones] + origins
        return with_intercepts(np.ascontiguousarray(slopes), grams.shift, levels, self._ones)

    def _squares(self, grams: Grams) -> Array:
        return np.asarray(grams.products.diagonal(axis1=1, axis2=2)[:, self._p : self._ones])

    def _cancels(self, grams: Grams) -> Array:
        sizes = grams.magnitude[:, self._p : self._ones]
        return np.asarray(~(sizes < MAX_AMPLIFICATION * self._squares(grams)).all(axis=1))

    def _loses_intercept(self, eigenvalues: Floats2, mass: Array | float) -> Array:
        """Whether another direction has the intercept's eigenvalue, as one scaled column does."""
        is_near = (np.abs(eigenvalues - mass) * MAX_AMPLIFICATION < eigenvalues[:, -1:]).any(axis=1)
        return np.asarray(is_near & (RIDGE_CV_SEEKS_INTERCEPT and self._intercept))


def _losses(errors: Floats3, spreads: Floats2, scoring: str) -> Array:
    """By set and penalty, from squared errors by target. They rank as the scorer's do."""
    if scoring == "r2":
        errors = errors / spreads[:, :, None]
    return np.asarray((np.sqrt(errors) if scoring == _ROOT else errors).mean(axis=1))
