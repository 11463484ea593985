"""The fits that each interval for the generalisation error needs, and its formula."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from fastresample._core._defined import defined_means
from fastresample._core._rng import derive_seed
from fastresample._core._truth import weights_of
from fastresample._core._types import Array
from fastresample.engine._batch import Scores
from fastresample.engine._outcome import Outcome
from fastresample.engine._scorer import Scoring, row_losses
from fastresample.fitters._protocol import Fitted, Fitter
from fastresample.metrics._row_losses import has_row_losses
from fastresample.splitters._block import Block
from fastresample.splitters._fold_pairs import FoldPairs
from fastresample.splitters._halvings import Halvings
from fastresample.splitters._holdout import Holdout
from fastresample.splitters._kfold import KFold
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Plan
from fastresample.stats._conservative_z import conservative_z
from fastresample.stats._corrected_t import StudentT, corrected_t_of_moments
from fastresample.stats._nested_cv import fold_moments, nested_cv

_N_SUBSAMPLES = 50
_N_HALVINGS, _SPLITS_PER_HALF = 25, 10
_N_FOLDS, _N_NESTED_REPEATS = 5, 25
_ENOUGH_FOR_A_SET_METRIC = 25
"""Metrics such as R² and F1 are biased, or undefined, on a handful of rows."""


class IntervalRun(ABC):
    """One method, bound to a data set and a seed. It is the `Work` of one model."""

    fewest_units: ClassVar[int]
    predicts_train = False
    plan: Plan

    def __init__(self, scoring: Scoring, layout: Layout, seed: int) -> None:
        self.scoring, self._layout, self.n_units = scoring, layout, len(layout.units)
        self.n_test = -(-self.n_units // 10)
        if not all(has_row_losses(each, scoring.truth) for each in scoring.metrics.values()):
            enough = -(-_ENOUGH_FOR_A_SET_METRIC * self.n_units // layout.n_rows)
            self.n_test = max(self.n_test, min(enough, self.n_units // 4))
        self.plan = self._plan(seed)

    def __call__(self, block: Block, fitters: Sequence[Fitter]) -> Outcome:
        """Its values are splits × metrics × whatever the method needs."""
        fits = fitters[0].predict(block, [block.test])
        outcome = Outcome.of(block, fits)
        scores = self.scoring.score_query(block.test, fits, 0, block.first, outcome)
        outcome.parts["n_undefined"] = (np.isnan(scores.values) & ~scores.is_error)[:, 0].sum(
            axis=0
        )
        outcome.parts["values"] = [self._values(block, fits[0], scores)]
        return outcome

    def _values(self, block: Block, fit: Fitted, scores: Scores) -> Array:
        """With weights or groups, each score comes with the weight of its test set."""
        values, truth, sets = scores.values[:, 0], self.scoring.truth, block.test
        if not truth.weights.size and self.n_units == self._layout.n_rows:
            return values
        weights = truth.weights[sets.rows] if truth.weights.size else None
        masses = np.bincount(sets.set_numbers(), weights, len(sets))
        is_by_row = [has_row_losses(each, truth) for each in self.scoring.metrics.values()]
        return np.stack([values, np.where(is_by_row, masses[:, None], 1.0)], axis=-1)

    @abstractmethod
    def _plan(self, seed: int) -> Plan: ...

    @abstractmethod
    def estimate(self, values: Array) -> StudentT:
        """From one metric's values on all splits; with NaN if too few are defined."""


class CorrectedT(IntervalRun):
    fewest_units = 4

    def _plan(self, seed: int) -> Plan:
        return Holdout(self.n_test, n_repeats=_N_SUBSAMPLES)._bind(self._layout, seed)

    def estimate(self, values: Array) -> StudentT:
        (scores,) = _of_equal_weight(values, len(values))
        scores = scores[~np.isnan(scores)]
        if scores.size < 2:
            return StudentT(np.nan, np.nan, 1)
        ratio = self.n_test / (self.n_units - self.n_test)
        return corrected_t_of_moments(scores.size, scores.mean(), scores.var(ddof=1), ratio)


class ConservativeZ(IntervalRun):
    fewest_units = 6

    def _plan(self, seed: int) -> Plan:
        key = derive_seed(seed, "halvings")
        return Halvings(self._layout, key, _N_HALVINGS, _SPLITS_PER_HALF, self.n_test)

    def estimate(self, values: Array) -> StudentT:
        length = self.plan.design.splits_per_repeat or 1
        scores = _of_equal_weight(values, length)
        return conservative_z(scores[0], scores[1:].reshape(-1, 2, length))


class NestedCV(IntervalRun):
    """For metrics that are plain means of row losses."""

    fewest_units = 2 * _N_FOLDS
    plan: FoldPairs

    def _plan(self, seed: int) -> Plan:
        folds = KFold(_N_FOLDS, n_repeats=_N_NESTED_REPEATS)._bind(self._layout, seed)
        return FoldPairs(folds, self._layout)

    def _values(self, block: Block, fit: Fitted, scores: Scores) -> Array:
        truth, rows = self.scoring.truth, block.test.rows
        offsets = self.plan.left_out(block.first, block.first + len(block)).offsets
        weights = weights_of(truth.weights, rows)
        units, by_metric = self._layout.unit_of_row[rows], []
        for metric, own in zip(self.scoring.metrics.values(), scores.values[:, 0].T, strict=True):
            losses = row_losses(metric, truth, block.test, fit.predictions[0], ~np.isnan(own))
            by_metric.append(fold_moments(losses, weights, units, offsets).reshape(len(own), 2, -1))
        return np.stack(by_metric, axis=1)

    def estimate(self, values: Array) -> StudentT:
        weights, n_units = self.scoring.truth.weights, self.n_units
        if weights.size:
            n_units = int(np.count_nonzero(np.bincount(self._layout.unit_of_row, weights)))
        return nested_cv(self.plan.as_square(values), n_units)


def _of_equal_weight(values: Array, length: int) -> Array:
    """Series of `length` scores, each with the mean and the variance of its weighted mean.

    A plain mean of small test sets' scores would count heavy rows and large groups too little.
    """
    if values.ndim == 1:
        return values.reshape(-1, length)
    scores, masses = values.T.reshape(2, -1, length)
    shares = masses / defined_means(np.where(np.isnan(scores), np.nan, masses))[:, None]
    mean = defined_means(shares * scores)[:, None]
    linearised: Array = mean + shares * (scores - mean)
    return linearised


RUNS: dict[str, type[IntervalRun]] = {
    "nested_cv": NestedCV,
    "conservative_z": ConservativeZ,
    "corrected_t": CorrectedT,
}
