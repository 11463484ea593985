"""The fast path of `KernelRidge`."""

import numbers
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import weights_of
from fastresample._core._types import EPSILON, Bools, Floats, Floats2, Ints
from fastresample.fitters._fast_path import FastPath, Recipe, target_precision_obstacle
from fastresample.fitters._rules import Rule, Rules, at_least, one_of, or_none
from fastresample.fitters._verdicts import Verdicts
from fastresample.fitters.paths._blocks import chunks
from fastresample.fitters.paths.kernel._ridge_systems import Form, Inverse, factorised, solved
from fastresample.fitters.paths.linear._least_squares import LeastSquares
from fastresample.fitters.steps._scaler import ScalerFitter
from fastresample.splitters._block import Block

_MOST_ROWS = 8192
_MOST_SHARED_VALUES = 1 << 25
_FEWEST_ROWS_TO_ITERATE = 500
_MOST_HELD_OUT = 1 / 3
_CELLS_AT_ONCE = 1 << 19
_ERROR = 1e-9
"""The share of the targets' spread that rounding may take."""


def _form_of(params: Mapping[str, Any], width: int) -> Form:
    gamma = 1 / width if params["gamma"] is None else float(params["gamma"])
    if params["kernel"] == "rbf":
        return Form(gamma, 0.0, None)
    return Form(gamma, float(params["coef0"]), int(params["degree"]))


class KernelRidgePath(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        KernelRidge: {
            "alpha": Rule(at_least(1e-300).accepts, "a positive number"),
            "kernel": one_of("linear", "poly", "polynomial", "rbf"),
            "gamma": or_none(at_least(0)),
            "degree": at_least(1, numbers.Integral),
            "coef0": at_least(0),
            "kernel_params": one_of(None, {}),
        }
    }
    method = "shared kernel matrices"
    fallback_reasons = ("the kernel matrix is ill-conditioned; scale X, or raise alpha",)
    fits_sparse_alike = True
    swept = ("alpha", "gamma", "degree", "coef0")

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        if task.n_rows > _MOST_ROWS and recipe.params["kernel"] != "linear":
            return f"X has over {_MOST_ROWS:,} rows, too many for the fast path's kernel matrices"
        return target_precision_obstacle(task)

    @classmethod
    def fewest_fits(cls, recipe: Recipe, task: Task) -> int:
        return 4 if recipe.params["kernel"] == "linear" else 8

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._X, self._y, self._scaler = task.matrix.values, task.truth.values, recipes[0].scaler
        self._weights = weights_of(task.fit_weights, np.arange(task.n_rows))
        self._maps = ScalerFitter(self._scaler, self._X)
        self._alphas = np.array([float(own.params["alpha"]) for own in recipes])
        spreads = self._y.std(axis=0)
        self._spreads = np.where(spreads > 0, spreads, 1.0)
        self._sizes = (np.abs(self._y) / self._spreads).max(axis=1) * self._weights
        self._members: dict[Form, list[int]] = {}
        for member, own in enumerate(recipes):
            self._members.setdefault(_form_of(own.params, self._X.shape[1]), []).append(member)
        self._ridge = None
        if recipes[0].params["kernel"] == "linear":
            plain = Ridge(fit_intercept=False).get_params()
            as_ridge = [
                Recipe(Ridge, {**plain, "alpha": own.params["alpha"]}, own.scaler)
                for own in recipes
            ]
            self._ridge = LeastSquares(as_ridge, task, seed)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        is_trusted = np.zeros((len(into), len(block)), bool)
        step = _CELLS_AT_ONCE // max(block.universe.size, self._X.shape[1])
        for splits, entries, part, asked in chunks(block, query, step):
            values = [own["values"][entries] for own in into]
            if self._ridge is None:
                self._fit_part(part, asked, values, is_trusted[:, splits])
            else:
                is_trusted[:, splits] = self._are_linear_fits_sure(part.train)
        if self._ridge is not None:
            is_trusted &= self._ridge.predict(block, query, into)
        return list(is_trusted)

    def _are_sure(self, rounding: Floats | float, squared_sizes: Floats | float) -> Bools:
        """By candidate. The kernel's errors meet coefficients of up to the targets over alpha."""
        errors = EPSILON * np.multiply.outer(1 / self._alphas, rounding * np.sqrt(squared_sizes))
        return np.asarray(errors <= _ERROR)

    def _are_linear_fits_sure(self, train: RowSets) -> Bools:
        """The estimator solves the dual system, which rounds far more than that of a ridge."""
        numbers, sizes = train.set_numbers(), np.maximum(train.sizes, 1)
        if not self._scaler:
            norms = np.bincount(numbers, self._norms[train.rows], len(train)) / sizes
        elif self._scaler.centres and self._scaler.scales:
            norms = np.full(len(train), float(self._X.shape[1]))
        else:
            shifts, scales = self._maps_of(train)
            own = ((self._X[train[at]] - shifts[at]) / scales[at] for at in range(len(train)))
            norms = np.array([np.vdot(rows, rows) for rows in own]) / sizes
        return self._are_sure(norms, np.bincount(numbers, self._sizes[train.rows] ** 2, len(train)))

    @cached_property
    def _norms(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", self._X, self._X))

    def _maps_of(self, train: RowSets) -> tuple[Floats2, Floats2]:
        learnt = self._maps.fit(train)
        return learnt.shift, learnt.scale

    def _fit_part(
        self, block: Block, query: RowSets, values: Sequence[Floats2], is_trusted: Bools
    ) -> None:
        n_rows, (shifts, scales) = len(self._X), self._maps_of(block.train)
        for split, span in enumerate(query.spans()):
            X = (self._X - shifts[split]) / scales[split] if self._scaler else self._X
            counts, asked = np.bincount(block.train[split], minlength=n_rows), query[split]
            rows, test = np.flatnonzero(counts * self._weights), np.flatnonzero(counts == 0)
            may_share = counts.max() == 1 and 0 < test.size <= _MOST_HELD_OUT * n_rows
            may_share &= np.array_equal(np.sort(block.test[split]), test)
            squared_size = float(counts @ self._sizes**2)
            for form, members in self._members.items() if rows.size else ():
                rounding = (
                    self._roundings[form]
                    if may_share and X is self._X
                    else form.rounding_of(X[rows])
                )
                is_sure = self._are_sure(rounding, squared_size)
                wanted = [member for member in members if is_sure[member]]
                found = self._from_inverses(form, wanted, X, test, asked) if may_share else {}
                wanted = [member for member in wanted if member not in found]
                found |= self._afresh(form, wanted, X, rows, counts[rows], asked)
                for member, own in found.items():
                    if np.isfinite(own).all():
                        values[member][span], is_trusted[member, split] = own, True

    @cached_property
    def _roundings(self) -> dict[Form, float]:
        return {form: form.rounding_of(self._X) for form in self._members}

    def _afresh(
        self, form: Form, members: list[int], X: Floats2, rows: Ints, counts: Ints, asked: Ints
    ) -> dict[int, Floats2]:
        """A row's copies are one row of more weight."""
        if not members:
            return {}
        roots, own, found = np.sqrt(counts * self._weights[rows]), X[rows], {}
        matrix, crossed = form.between(own, own), form.between(X[asked], own)
        for member in members:
            factor = factorised(matrix, roots, self._alphas[member], member == members[-1])
            if factor is not None:
                solution = solved(factor, roots[:, None] * self._y[rows])
                found[member] = crossed @ (roots[:, None] * solution)
        return found

    def _from_inverses(
        self, form: Form, members: list[int], X: Floats2, test: Ints, asked: Ints
    ) -> dict[int, Floats2]:
        found, matrix, roots = {}, None, np.sqrt(self._weights)
        # Distances do not change with the centre.
        is_fixed = not self._scaler or not (self._scaler.scales or form.degree)
        if not (roots[asked].all() if is_fixed else len(X) >= _FEWEST_ROWS_TO_ITERATE):
            return {}
        for member in members:
            inverse, alpha = self._inverses.get(member), self._alphas[member]
            if inverse is None or (downdate := inverse.without(test)) is None:
                continue
            if is_fixed:
                residuals = downdate.residuals(alpha)[asked] / roots[asked, None]
                found[member] = self._y[asked] - residuals
                continue
            matrix = form.between(X, X) if matrix is None else matrix
            columns = [
                downdate.iterate(matrix, roots, alpha, y, _ERROR * spread)
                for y, spread in zip(self._y.T, self._spreads, strict=True)
            ]
            if all(column is not None for column in columns):
                found[member] = np.array(columns).T[asked]
        return found

    @cached_property
    def _inverses(self) -> dict[int, Inverse | None]:
        """By candidate, if they all fit the budget and their rounding is harmless."""
        n_rows, roots, inverses = len(self._X), np.sqrt(self._weights), {}
        if self._alphas.size * n_rows**2 > _MOST_SHARED_VALUES:
            return {}
        shifts, scales = self._maps_of(RowSets.single(np.arange(n_rows)))
        X = (self._X - shifts) / scales
        for form, members in self._members.items():
            matrix, trace = form.between(X, X), form.rounding_of(X) * self._weights.sum()
            for member in members:
                if EPSILON * trace <= _ERROR * self._alphas[member]:
                    inverses[member] = Inverse.of(matrix, roots, self._alphas[member], self._y)
        return inverses
