"""What the paths of this folder share: they take a solver's own steps, and stop with it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from fastresample._core._interrupts import haltable
from fastresample._core._rows import RowSets
from fastresample._core._simd import aligned_empty, padded
from fastresample._core._task import Task
from fastresample._core._types import Array, Floats, Floats2, Floats3, Ints2
from fastresample.fitters._fast_path import FastPath, Recipe
from fastresample.fitters._rules import Rule, at_least
from fastresample.fitters._verdicts import ADRIFT, TRUSTED, UNCONVERGED
from fastresample.fitters.paths._blocks import chunks
from fastresample.fitters.paths.logistic._drift import (
    DRIFT_IN_A_CONTEST,
    DRIFTS,
    SHAKES,
    SINGLE_ROUNDING,
    bound_drift,
    harmless_drift,
    largest_gaps,
    shaking,
)
from fastresample.fitters.paths.logistic._loss import ASTRAY, CONVERGED, OUT_OF_STEPS
from fastresample.fitters.paths.logistic._splits import PLAIN, Data, Details, Fits, Settings, Splits
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS
from fastresample.fitters.paths.logistic._twins import as_twins, find_twins
from fastresample.fitters.steps._scaler import ScalerFitter
from fastresample.splitters._block import Block

_MOST_HESSIAN_ROWS = 640
_ROWS_AT_ONCE = 1 << 17
SHARE = Rule(lambda share: at_least(0).accepts(share) and share <= 1, "a number from 0 to 1")
_UNSHAKEN = np.empty((0, TILE_ROWS))

Part: TypeAlias = tuple[slice, slice, Data, Splits]
"""Some splits, their query entries, and what the solver reads."""
Needs: TypeAlias = tuple[float, bool]
"""The drift that is harmless, and whether labels are read."""


def reasons(bad_targets: str) -> tuple[str, ...]:
    """`DRIFTS`, and then the endings from `ASTRAY` on."""
    return (
        "rounding decides where its solver stops; scale X, or strengthen the penalty",
        "its solver stalls, or meets a singular Hessian; scale X, or strengthen the penalty",
        bad_targets,
        "rounding decides whether the scaler takes a column to be constant",
    )


def cholesky_obstacle(size: int) -> str | None:
    if size <= _MOST_HESSIAN_ROWS:
        return None
    return (
        f"with 'newton-cholesky' the fast path takes {_MOST_HESSIAN_ROWS} coefficients, "
        f"not {size:,}; with 'lbfgs' it takes any number"
    )


class OnTiles(FastPath):
    """It lays out a plain X. `laid_out` does so for what steps give."""

    method = "the solver's own steps, compiled"
    is_exact = False
    fits_sparse_alike = True

    def _lay_out(self, recipe: Recipe, task: Task, class_weights: Floats) -> None:
        X, truth, n_features = task.matrix.values, task.truth, task.matrix.values.shape[1]
        n_columns = n_features + bool(recipe.params["fit_intercept"])
        table = np.zeros((len(X), padded(n_columns)))
        table[:, :n_features], table[:, n_features:n_columns] = X, 1.0
        codes = truth.codes if truth.is_classification else np.arange(len(X))
        weights, no_codes = (task.fit_weights, class_weights), np.empty((0, 0), np.int64)
        self._data = Data(table, n_features, n_columns, codes, *weights, no_codes)
        self._scaler = ScalerFitter(recipe.scaler, table, n_passes=1)
        self._twins = find_twins([X], truth, task.fit_weights)

    def _parts(self, block: Block, query: RowSets) -> Iterator[Part]:
        for splits, entries, part, asked in chunks(
            block, query, _ROWS_AT_ONCE // block.universe.size
        ):
            train, none = (
                part.train,
                (np.empty((len(part), 0)), np.empty((len(part), 0, 0), np.int64)),
            )
            sets = as_twins(train.rows, self._twins), train.offsets, asked.rows, asked.offsets
            yield splits, entries, self._data, Splits(*sets, self._scalers(train), *none)

    def _scalers(self, train: RowSets) -> Floats3:
        learnt = self._scaler.fit(train)
        scalers = np.empty((len(train), 2, self._data.table.shape[1]))
        scalers[:, 0], scalers[:, 1] = learnt.shift, 1 / learnt.scale
        scalers[:, 0, self._data.n_features :] = 0.0
        return scalers


class Follower(ABC):
    """Runs one solver's kernel for several strengths, and again where rounding may matter.

    `is_rounded` says that scikit-learn's numbers, if not its sums too, have float32's errors.
    """

    def __init__(
        self,
        kernel: Any,
        strengths: Sequence[float],
        params: Mapping[str, Any],
        task: Task,
        is_single: bool,
        is_rounded: bool,
    ) -> None:
        self._strengths = np.array(sorted(set(strengths)))
        self._levels = self._strengths.searchsorted(strengths).tolist()
        self._n_outputs = task.truth.classes.size if task.truth.classes.size > 2 else 1
        stopping = float(params["tol"]), int(params["max_iter"])
        self._solver, self._settings = (
            kernel,
            Settings(self._strengths, *stopping, _UNSHAKEN, False),
        )
        self._is_single, self._is_rounded = is_single, is_rounded
        is_contest = self._strengths.size > 1 and not is_rounded
        self._harmless = DRIFT_IN_A_CONTEST if is_contest else harmless_drift(task.n_rows)
        self._n_passes = 8
        """Over the rows, roughly, by which a call counts as long."""

    @abstractmethod
    def _judge(
        self, decisions: Floats3, splits: Splits, drifts: Floats2, needs: Needs, details: Details
    ) -> Ints2:
        """By split and strength, whether such drifts could matter."""

    def _bound(self, fits: Fits, splits: Splits) -> Floats2:
        return bound_drift(fits.strains)

    def _follow(
        self, parts: Iterable[Part], query: RowSets, needs: Needs, details: Details
    ) -> tuple[Floats3, Ints2, Floats2]:
        """The scores by strength; and the verdicts and drifts, by split and strength."""
        decisions = np.zeros((self._strengths.size, query.rows.size, self._n_outputs))
        codes = np.empty((len(query), self._strengths.size), np.int64)
        drifts, noises = np.empty(codes.shape), np.zeros(codes.shape)
        for splits, entries, data, own in parts:
            sliced = details._replace(seeds=details.seeds[splits], noises=noises[splits])
            found = self._fit_and_judge(data, own, needs, sliced)
            decisions[:, entries], codes[splits], drifts[splits] = found
        return decisions, codes, drifts

    def _fit_and_judge(
        self, data: Data, splits: Splits, needs: Needs, details: Details = PLAIN
    ) -> tuple[Floats3, Ints2, Floats2]:
        is_wanted = np.ones((len(splits.scalers), self._strengths.size), bool)
        fits = self._fit(data, splits, is_wanted, self._settings, details)
        (decisions, endings, strains), bounds = fits, self._bound(fits, splits)
        codes = self._judge(decisions, splits, bounds, needs, details)
        if not (codes.any() or endings.any() or self._is_rounded):
            return decisions, codes, bounds

        is_open = ((codes != TRUSTED) | self._is_rounded) & (endings < ASTRAY)
        drifts = np.where(is_open, 0.0, bounds)
        for (size, least_strain), ending in product(SHAKES, (CONVERGED, OUT_OF_STEPS)):
            if (is_shaken := is_open & (strains >= least_strain) & (endings == ending)).any():
                shakes = shaking(max(size, SINGLE_ROUNDING * self._is_rounded), data.n_columns)
                shaken = self._settings._replace(shakes=shakes, is_single=self._is_single)
                if least_strain and ending == CONVERGED:  # With less luck, it would have warned.
                    shaken = shaken._replace(max_iter=shaken.max_iter - shaken.max_iter // 4)
                others, other_endings, _ = self._fit(data, splits, is_shaken, shaken, details)
                measured = np.maximum(drifts, largest_gaps(decisions, others, splits.query_offsets))
                drifts[is_shaken] = np.where(other_endings == endings, measured, np.inf)[is_shaken]
                codes = self._judge(decisions, splits, drifts, needs, details)
                is_open &= codes != DRIFTS
        codes[(endings == OUT_OF_STEPS) & (codes == TRUSTED)] = UNCONVERGED
        codes[(endings == OUT_OF_STEPS) & (codes == DRIFTS)] = ADRIFT
        return decisions, np.where(endings < ASTRAY, codes, endings), drifts  # Those are codes too.

    def _fit(
        self,
        data: Data,
        splits: Splits,
        is_wanted: Array,
        settings: Settings,
        details: Details = PLAIN,
    ) -> Fits:
        decisions = np.zeros((self._strengths.size, splits.query.size, self._n_outputs))
        fits = Fits(decisions, np.where(is_wanted, CONVERGED, ASTRAY), np.zeros(is_wanted.shape))
        n_rows, width = data.table.shape
        n_tiles = -(-min(n_rows, int(np.diff(splits.train_offsets).max())) // TILE_ROWS)
        room = aligned_empty(n_tiles, width + 2, TILE_ROWS)
        per_pass = splits.train.size * (data.n_columns + 4 * data.combinations.shape[1])
        n_steps = self._n_passes * per_pass * self._n_outputs * self._strengths.size
        haltable(self._solver, n_steps)(data, settings, splits, room, fits, details)
        return fits
