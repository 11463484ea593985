"""Shortcuts for methods on small data sets, where streaming would cost more than the fits.

Each gives the numbers of the method that it extends, and hands over to it if a fit fails.
"""

import copy
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastresample._core._predictions import Predictions, take
from fastresample._core._rng import derive_seed
from fastresample._core._rows import RowSets
from fastresample._core._types import NO_FLOATS, NO_INTS, Floats
from fastresample.engine._scorer import Scoring
from fastresample.inference._first_splits import HeldOut, kurtoses, strata_terms
from fastresample.inference._of_splits import bounds_on, count_events, count_trials, why_too_few
from fastresample.inference._variances import Spread, adjusted_t, linked_limits
from fastresample.metrics import mse
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses
from fastresample.procedures.evaluate._half_sampling import wants_halves
from fastresample.procedures.studies._methods import (
    ByBootstrap,
    BySplitter,
    Estimate,
    Method,
    Trial,
)
from fastresample.procedures.studies._true_error import is_squared_error
from fastresample.reducers._row_means import RowMeans
from fastresample.reducers._scores import Summary
from fastresample.splitters._block import Block
from fastresample.splitters._holdout import Holdout
from fastresample.splitters._kfold import KFold
from fastresample.splitters._layout import Layout
from fastresample.splitters._leave_one_out import LeaveOneOut
from fastresample.splitters._plan import Design
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._point632 import point632, point632_plus

_MOST_ENTRIES = 1 << 16


def with_shortcuts(methods: Sequence[Method], metrics: Mapping[str, Metric]) -> list[Method]:
    if not all(metric._is_compiled for metric in metrics.values()):
        return list(methods)
    names = {method.name for method in methods if isinstance(method, ByBootstrap)}
    is_squared = all(is_squared_error(metric) for metric in metrics.values())
    shortened: list[Method] = []
    for method in methods:
        if isinstance(method, BySplitter) and method.inference != "auto":
            pass
        elif isinstance(method, BySplitter) and type(method.cv) in (int, KFold, Holdout):
            method = _FewSplits(method.cv)
        elif isinstance(method, BySplitter) and type(method.cv) is LeaveOneOut:
            method = _EachRow(method.cv)
        elif isinstance(method, ByBootstrap) and is_squared and not names & {"oob", "optimism"}:
            method = _SquaredBootstrap(method.name, method.cv, False)
        shortened.append(method)
    return shortened


def fit_ahead(trial: Trial, methods: Sequence[Method], n_extra_rows: int) -> Predictions | None:
    """Fit all rows, and the folds of all methods, in one call of a fitter that needs no seeds.

    Gives the first fit's predictions of the rows that follow the task's, or None if one failed.
    """
    universe, n_rows = trial.layout.universe, trial.task.n_rows
    drawn = {id(method): method.drawn(trial) for method in methods if type(method) is _FewSplits}
    blocks = {key: own[0] for key, own in drawn.items() if own and own[0].is_complement.all()}
    tests = RowSets.joined([RowSets.single(NO_INTS), *(block.test for block in blocks.values())])
    stop = n_rows + n_extra_rows
    query = RowSets(np.concatenate([np.arange(stop), tests.rows]), tests.offsets + stop)
    query.offsets[0] = 0
    predicted = trial.model.predict_all(Block.of_tests(-1, universe, tests), query)
    if predicted is None:
        return None
    trial.on_all_rows, extra = take(predicted, slice(n_rows)), take(predicted, slice(n_rows, stop))
    for key, block in blocks.items():
        start, stop = stop, stop + block.test.rows.size
        trial.fitted[key] = drawn[key], take(predicted, slice(start, stop))
    return extra


@functools.lru_cache(16)
def _plain_folds(n_splits: int, n_repeats: int, shuffle: bool, n_rows: int) -> Any:
    """Without strata, the plans of all data sets of one size differ only in their key."""
    return KFold(n_splits, n_repeats=n_repeats, shuffle=shuffle)._plan(Layout(n_rows, NO_INTS), 0)


class _FewSplits(BySplitter):
    def drawn(self, trial: Trial) -> tuple[Block, Design] | None:
        """All splits, if they are few, and more than one."""
        cv = self.cv
        if isinstance(cv, int):
            cv = KFold(cv, stratify=trial.task.truth.is_classification)
        if trial.task.n_rows > _MOST_ENTRIES:
            return None
        if type(cv) is KFold and cv.stratify is False and cv.random_state is None:
            plan = copy.copy(_plain_folds(cv.n_splits, cv.n_repeats, cv.shuffle, trial.task.n_rows))
            plan._key = derive_seed(trial.seed, "split")
        else:
            plan = cv._bind(trial.layout, trial.seed)
        design, n_splits = plan.design, plan.design.n_splits
        # Test sets of single rows and half-sampling have rules of their own.
        is_plain = design.scheme == "leave_one_out" or (
            plan.test_size > 2 and not wants_halves("auto", design, n_splits, trial.task)
        )
        is_few = 1 < n_splits <= _MOST_ENTRIES / plan.test_size
        return (plan.block(0, n_splits), design) if is_plain and is_few else None

    def __call__(self, trial: Trial) -> list[Estimate]:
        drawn, predicted = trial.fitted.get(id(self)) or (self.drawn(trial), None)
        if drawn is None or not (
            predicted := predicted or trial.model.predict_all(drawn[0], drawn[0].test)
        ):
            return super().__call__(trial)
        return [self._estimate(each, trial, *drawn, predicted) for each in trial.metrics.values()]

    def _estimate(
        self, metric: Metric, trial: Trial, block: Block, design: Design, predicted: Predictions
    ) -> Estimate:
        truth, level = trial.task.truth, trial.confidence_level
        by_split, length = (
            metric._score(truth, block.test, predicted).tolist(),
            design.splits_per_repeat or 1,
        )
        scores, n_events = _summary(by_split), count_events(truth)
        if level is None or not math.isfinite(scores.variance) or why_too_few(truth, NO_INTS):
            return scores.mean, math.nan, math.nan
        means = [_summary(by_split[at : at + length]).mean for at in range(0, len(block), length)]
        scoring = Scoring({"": metric}, truth, splits_per_repeat=length, design=design)
        n_first = min(scoring.n_first_splits, len(block))
        entries = slice(block.test.offsets[n_first])
        first = HeldOut(scoring, block.test.rows[entries], take(predicted, entries), n_first)
        terms = NO_FLOATS if design.strata is None else strata_terms(first, design.strata, NO_INTS)
        spread = Spread(
            scores, block.test.rows.size / block.n_train_entries, _summary(means),
            float(np.nansum(terms**2)), trial.task.n_rows, kurtoses(first)[0],
        )  # fmt: skip
        share = min(block.test.rows.size / trial.task.n_rows, 1)
        n_trials = count_trials(metric, share * trial.task.n_rows, share * n_events)
        found = adjusted_t(spread, is_kfold=design.scheme == "kfold")
        return scores.mean, *_clipped(
            linked_limits(found, bounds_on(metric, truth), level, n_trials), metric
        )


def _summary(values: list[float]) -> Summary:
    defined = [value for value in values if value == value]
    n = len(defined)
    mean = sum(defined) / n if n else math.nan
    squares = sum((value - mean) * (value - mean) for value in defined)
    return Summary(n, mean, squares / (n - 1) if n > 1 else math.nan)


class _EachRow(_FewSplits):
    is_random = False

    def _estimate(
        self, metric: Metric, trial: Trial, block: Block, design: Design, predicted: Predictions
    ) -> Estimate:
        truth, rows, level = trial.task.truth, block.test.rows, trial.confidence_level
        if level is not None and has_row_losses(metric, truth):
            losses = metric._row_losses(truth, block.test, predicted)
            if math.isfinite(mean := float(losses.sum()) / rows.size):
                gaps = losses - mean
                low, high = StudentT(mean, math.sqrt(gaps @ gaps) / rows.size, math.inf).limits(
                    level
                )
                points = mean, max(low, 0) if metric._from_mean else low, high
                estimate, *limits = (float(metric._score_of_mean(point)) for point in points)
                return estimate, *_clipped((min(limits), max(limits)), metric)
        return float(metric._score(truth, RowSets.single(rows), predicted)[0]), math.nan, math.nan


class _SquaredBootstrap(ByBootstrap):
    """For squared error, and the estimates that need no score of each sample."""

    def __call__(self, trial: Trial) -> list[Estimate]:
        truth, n_rows, n_samples = trial.task.truth, trial.task.n_rows, self.cv.n_repeats
        is_small = n_rows * n_samples <= 4 * _MOST_ENTRIES and truth.values.shape[1] == 1
        if is_small and trial.on_all_rows and not trial.bootstrapped:
            block = self.cv._bind(trial.layout, trial.seed).block(0, n_samples)
            if predicted := trial.model.predict_all(block, block.test):
                means = RowMeans.empty(n_rows)
                means.update(block.test.rows, mse._row_losses(truth, block.test, predicted))
                fitted = trial.on_all_rows["values"][:, 0]
                losses = _blends(truth.values[:, 0], fitted, means.value(truth.weights))
                trial.bootstrapped = {
                    name: {key: float(metric._score_of_mean(loss)) for key, loss in losses.items()}
                    for name, metric in trial.metrics.items()
                }
        return super().__call__(trial)


def _blends(y: Floats, fitted: Floats, held_out: float) -> dict[str, float]:
    """Mean squared errors, by method."""
    residuals, centred = y - fitted, y - y.sum() / y.size
    apparent = float(residuals @ residuals) / y.size
    # Over all pairs of a target and a prediction: the targets' variance, plus the predictions'
    # mean squared distance from the targets' mean.
    distances = centred - residuals
    chance = float(centred @ centred + distances @ distances) / y.size
    return {
        "apparent": apparent,
        "loo_bootstrap": held_out,
        ".632": point632(apparent, held_out),
        ".632+": point632_plus(apparent, held_out, chance),
    }


def _clipped(limits: tuple[float, float], metric: Metric) -> tuple[float, float]:
    least, most = metric.bounds
    return min(max(limits[0], least), most), min(max(limits[1], least), most)
