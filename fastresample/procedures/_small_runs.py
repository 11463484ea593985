"""Shortcuts for methods on small data sets, where streaming would cost more than the fits.

Each gives the numbers of the method that it extends, and hands over to it if a fit fails.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from fastresample._predictions import Predictions, take
from fastresample._rows import RowSets
from fastresample._types import NO_INTS
from fastresample.engine._bootstrapping import BootstrapTally, OnAllRows
from fastresample.engine._scoring import Scoring
from fastresample.metrics._metric import Metric
from fastresample.metrics._no_information import no_information
from fastresample.metrics._row_losses import has_row_losses
from fastresample.procedures._methods import ByBootstrap, BySplitter, Estimate, Method, Trial
from fastresample.results._row_inference import HeldOutLosses
from fastresample.splitters._block import Block
from fastresample.splitters._holdout import Holdout
from fastresample.splitters._kfold import KFold
from fastresample.splitters._leave_one_out import LeaveOneOut
from fastresample.stats._corrected_t import corrected_t_of_moments
from fastresample.stats._record import NoValidMethod

_MOST_ENTRIES = 1 << 16


def with_shortcuts(methods: Sequence[Method], metrics: Mapping[str, Metric]) -> list[Method]:
    if not all(metric._is_compiled for metric in metrics.values()):
        return list(methods)
    names = {method.name for method in methods if isinstance(method, ByBootstrap)}
    shortened: list[Method] = []
    for method in methods:
        if isinstance(method, BySplitter) and type(method.cv) in (int, KFold, Holdout):
            method = _FewSplits(method.cv)
        elif isinstance(method, BySplitter) and type(method.cv) is LeaveOneOut:
            method = _EachRow(method.cv)
        elif isinstance(method, ByBootstrap) and not names & {"oob", "optimism"}:
            method = _RowBootstrap(method.name, method.cv, False)
        shortened.append(method)
    return shortened


def fit_ahead(trial: Trial, methods: Sequence[Method], n_extra_rows: int) -> Predictions | None:
    """Fit all rows, and the folds of all methods, in one call of a fitter that needs no seeds.

    Gives the first fit's predictions of the rows that follow the task's, or None if one failed.
    """
    universe, n_rows = trial.layout.universe, trial.task.n_rows
    drawn = {id(method): method.block(trial) for method in methods if type(method) is _FewSplits}
    blocks = {key: block for key, block in drawn.items() if block and block.is_complement.all()}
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
        trial.fitted[key] = block, take(predicted, slice(start, stop))
    return extra


class _FewSplits(BySplitter):
    def block(self, trial: Trial) -> Block | None:
        """All splits, if they are few, and more than one."""
        cv = self.cv
        if isinstance(cv, int):
            cv = KFold(cv, stratify=trial.task.truth.is_classification)
        plan = cv._bind(trial.layout, trial.seed)
        n_splits = plan.design.n_splits
        return plan.block(0, n_splits) if 1 < n_splits <= _MOST_ENTRIES / plan.test_size else None

    def __call__(self, trial: Trial) -> list[Estimate]:
        block, predicted = trial.fitted.get(id(self)) or (self.block(trial), None)
        if block is None or not (
            predicted := predicted or trial.model.predict_all(block, block.test)
        ):
            return super().__call__(trial)
        return [self._estimate(each, trial, block, predicted) for each in trial.metrics.values()]

    def _estimate(
        self, metric: Metric, trial: Trial, block: Block, predicted: Predictions
    ) -> Estimate:
        scores = metric._score(trial.task.truth, block.test, predicted).tolist()
        scores = [score for score in scores if score == score]
        mean = sum(scores) / len(scores) if scores else math.nan
        if trial.confidence_level is None or len(scores) < 2 or not math.isfinite(mean):
            return mean, math.nan, math.nan
        variance = sum((score - mean) * (score - mean) for score in scores) / (len(scores) - 1)
        ratio = block.test.rows.size / block.n_train_entries
        t = corrected_t_of_moments(len(scores), mean, variance, ratio)
        return mean, *_clipped(t.limits(trial.confidence_level), metric)


class _EachRow(_FewSplits):
    is_random = False

    def _estimate(
        self, metric: Metric, trial: Trial, block: Block, predicted: Predictions
    ) -> Estimate:
        truth, rows, level = trial.task.truth, block.test.rows, trial.confidence_level
        if level is not None and has_row_losses(metric, truth):
            with suppress(NoValidMethod):
                found = HeldOutLosses(metric, truth, rows, NO_INTS).interval(predicted, level)
                return found.estimate, *_clipped((found.low, found.high), metric)
        return float(metric._score(truth, RowSets.single(rows), predicted)[0]), math.nan, math.nan


class _RowBootstrap(ByBootstrap):
    """For the estimates that need only row losses, and no score of each sample."""

    def __call__(self, trial: Trial) -> list[Estimate]:
        truth, n_rows, n_samples = trial.task.truth, trial.task.n_rows, self.cv.n_repeats
        by_row = all(has_row_losses(metric, truth) for metric in trial.metrics.values())
        is_small = by_row and n_rows * n_samples <= 4 * _MOST_ENTRIES
        if is_small and trial.on_all_rows and not trial.bootstrapped:
            block = self.cv._bind(trial.layout, trial.seed).block(0, n_samples)
            if predicted := trial.model.predict_all(block, block.test):
                trial.bootstrapped = self._estimates(trial, block, predicted, trial.on_all_rows)
        return super().__call__(trial)

    def _estimates(
        self, trial: Trial, block: Block, predicted: Predictions, on_all_rows: Predictions
    ) -> dict[str, dict[str, float]]:
        truth, everyone, scores = trial.task.truth, RowSets.single(block.universe), []
        tally = BootstrapTally.empty([""], Scoring(trial.metrics, truth), trial.task.n_rows)
        for means, metric in zip(tally.row_means, trial.metrics.values(), strict=True):
            losses = metric._row_losses(truth, block.test, predicted)
            if np.isnan(losses).any():  # Whole samples are then undefined.
                return {}
            means.update(block.test.rows, losses)
            apparent = metric._score(truth, everyone, on_all_rows)[0]
            scores.append((apparent, no_information(metric, truth, on_all_rows)))
        tally.on_all_rows = OnAllRows(*np.array(scores).T)
        return {name: tally.estimates(cell) for cell, name in enumerate(trial.metrics)}


def _clipped(limits: tuple[float, float], metric: Metric) -> tuple[float, float]:
    least, most = metric.bounds
    return min(max(limits[0], least), most), min(max(limits[1], least), most)
