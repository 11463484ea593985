"""The fast path of `PLSRegression`. One fit gives every number of components up to the largest."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._simd import padded
from fastresample._core._task import Task
from fastresample._core._types import Floats2, Floats3, Ints, Ints2
from fastresample.fitters._fast_path import FastPath, Recipe
from fastresample.fitters._rules import COUNT, FLAG, Rules, at_least
from fastresample.fitters._verdicts import TRUSTED, Verdicts
from fastresample.fitters.paths._blocks import ByUniverse
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION, linear_values, plain_sums
from fastresample.fitters.paths._stacked import SAMPLED_ROWS, middle_values, stacked_splits
from fastresample.fitters.paths.linear._components import (
    EXHAUSTED,
    ILL_CONDITIONED,
    Moments,
    Rows,
    Search,
    find_components,
)
from fastresample.fitters.steps._tables import Numbers
from fastresample.splitters._block import Block

_WIDEST_TRIANGLE = 512
"""Up to it, the factor of all rows costs about one real fit."""
_NUMBERS_AT_ONCE = 1 << 17
_WORST_CANCELLATION = MAX_AMPLIFICATION / 100
"""In a column's sum of squares, whose error the components magnify again."""
_SHARE_OF_OFFSET = 1e-8
"""The estimator's mean is rounded, which shows if a column's spread is a millionth of it."""


class _Whole(NamedTuple):
    triangle: Floats2
    plain: Floats3


_NOTHING = _Whole(np.empty((0, 0)), np.empty((0, 0, 0)))


class PartialLeastSquares(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        PLSRegression: {
            "n_components": COUNT,
            "scale": FLAG,
            "max_iter": COUNT,
            "tol": at_least(0),
            "copy": FLAG,
        }
    }
    method = "components from shared cross-products"
    fallback_reasons = (
        "a component or a column hardly varies in the training set; take fewer components",
        "the components use up what X can tell of y; take fewer",
        "the search for a component's weights does not clearly stop; raise max_iter or tol",
    )
    swept = ("n_components",)

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        if task.fit_weights.size:
            return "PLSRegression takes no sample_weight"
        if recipe.params["n_components"] > min(task.matrix.values.shape):
            return "n_components exceeds the rows or the columns of X"
        return None

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        return not (recipe.is_sparse or table.splits.weights.size)

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        p, n_targets = int(table.n_kept[0]), table.splits.truth.values.shape[1]
        solver = _Solver(recipes, p, n_targets, bool(recipes[0].params["scale"]))
        codes = np.empty((len(into), len(table.splits)), np.int64)
        for numbers, entries, own, cells, origins in stacked_splits(table, True):
            values, codes[:, numbers] = solver.fit(cells, origins, own.block.train, own.query)
            for predictions, found in zip(into, values, strict=True):
                predictions["values"][entries] = found
        return list(codes)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        X, Y = task.matrix.values, task.truth.values
        scales, n_columns = recipes[0].params["scale"] or recipes[0].scaler.scales, X.shape[1]
        sampled = slice(None, None, max(1, len(X) // SAMPLED_ROWS))
        X_origin, Y_origin = middle_values(X[sampled]), middle_values(Y[sampled])
        p, ones = n_columns, n_columns + Y.shape[1]
        self._origin, self._table = np.zeros(padded(ones + 1)), np.zeros((len(X), padded(ones + 1)))
        self._origin[:p], self._origin[p:ones], self._table[:, ones] = X_origin, Y_origin, 1.0
        np.subtract(X, X_origin, out=self._table[:, :p])
        self._table[:, p:ones] = Y - Y_origin
        self._solver, self._whole = _Solver(recipes, p, Y.shape[1], scales), ByUniverse[_Whole]()

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        (n_rows, width), n_tested = self._table.shape, block.test.sizes
        codes = np.full((len(into), len(block)), ILL_CONDITIONED)
        # A nested search has too few splits of each set of rows to repay their factor.
        is_shared = block.universe.size == n_rows and width <= min(n_rows, _WIDEST_TRIANGLE)
        is_downdate = block.is_complement & is_shared & (2 * n_tested + width // 2 < n_rows)
        if is_downdate.any():
            whole = self._whole.get(block.universe, self._factorise)
            self._fill(block, np.flatnonzero(is_downdate), whole, query, into, codes)
        # Subtraction may have lost what the training rows themselves still tell.
        is_left = (codes != TRUSTED).any(axis=0)
        self._fill(block, np.flatnonzero(is_left), _NOTHING, query, into, codes)
        return list(codes)

    def _factorise(self, universe: Ints) -> _Whole:
        triangle = np.ascontiguousarray(np.linalg.qr(self._table[universe], mode="r"))
        return _Whole(triangle, plain_sums(self._table, RowSets.single(universe)))

    def _fill(
        self,
        block: Block,
        numbers: Ints,
        whole: _Whole,
        query: RowSets,
        into: Sequence[Predictions],
        codes: Ints2,
    ) -> None:
        n_rows, width = self._table.shape
        step = max(1, _NUMBERS_AT_ONCE // (width * (4 + len(into)) + n_rows * (whole is _NOTHING)))
        for start in range(0, numbers.size, step):
            own = numbers[start : start + step]
            part, (asked, entries) = block.select(own), query.select(own)
            sets = part.train if whole is _NOTHING else part.test
            values, found = self._solver.fit(self._table, self._origin[None], sets, asked, whole)
            for predictions, predicted in zip(into, values, strict=True):
                predictions["values"][entries] = predicted
            codes[:, own] = found


class _Solver:
    def __init__(self, recipes: Sequence[Recipe], p: int, n_targets: int, scales: bool) -> None:
        params = recipes[0].params
        # Any more than the columns fail alike, and would only take up room.
        counts = [min(int(each.params["n_components"]), p + 1) for each in recipes]
        wanted, self._levels = np.unique(counts, return_inverse=True)
        self._search = Search(p, wanted, float(params["tol"]), int(params["max_iter"]))
        self._p, self._ones = p, p + n_targets
        self._is_scaled = np.zeros(padded(self._ones + 1), bool)
        self._is_scaled[:p], self._is_scaled[p : self._ones] = scales, params["scale"]

    def fit(
        self,
        table: Floats2,
        origins: Floats2,
        sets: RowSets,
        query: RowSets,
        whole: _Whole = _NOTHING,
    ) -> tuple[list[Floats2], Ints2]:
        """Values and codes by recipe. With a `whole`, `sets` are the rows that it is to lose."""
        p, ones, wanted, n_splits = self._p, self._ones, self._search.wanted, len(sets)
        moments = self._moments(plain_sums(table, sets), origins, whole)
        coefficients = np.zeros((wanted.size * n_splits, ones - p, table.shape[1]))
        codes = np.empty((wanted.size, n_splits), np.int64)
        n_steps = (sets.rows.size + n_splits * len(whole.triangle)) * table.shape[1] * wanted[-1]
        haltable(find_components, n_steps // 4)(
            Rows(table, whole.triangle, sets.rows, sets.offsets), moments, self._search,
            coefficients, codes,
        )  # fmt: skip
        codes[np.isnan(moments.factors).any(axis=1) & (codes != TRUSTED)] = ILL_CONDITIONED
        codes[wanted[:, None] > np.minimum(p, moments.counts - 1)] = EXHAUSTED
        values = np.empty((wanted.size, query.rows.size, ones - p))
        for own, out in zip(np.split(coefficients, wanted.size), values, strict=True):
            own[:, :, ones] += origins[:, p:ones]
            linear_values(table, own, query.rows, query.offsets, out)
        return [values[level] for level in self._levels], codes[self._levels]

    def _moments(self, plain: Floats3, origins: Floats2, whole: _Whole) -> Moments:
        gross = plain[:, 1]
        if whole is not _NOTHING:
            plain, gross = whole.plain - plain, whole.plain[:, 1]
        counts = plain[:, 0, self._ones, None]
        means = plain[:, 0] / counts
        squares = plain[:, 1] - means * plain[:, 0]
        varies = gross > 0
        sizes = (gross + _SHARE_OF_OFFSET * counts * origins**2) * varies
        # A factor that all features or all targets share changes no prediction.
        is_sound = (sizes <= _WORST_CANCELLATION * squares) & (sizes < 1e100)
        scaled = np.where(is_sound, np.sqrt(counts / squares), np.nan)
        factors = np.where(self._is_scaled & varies, scaled, 1.0)
        targets = slice(self._p, self._ones)
        factors[:, targets][~is_sound[:, targets]] = np.nan
        return Moments(means, factors, sizes * factors**2, counts[:, 0].copy())
