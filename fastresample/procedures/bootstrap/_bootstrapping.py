"""The work and the sums of bootstrap validation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._types import Array, Floats
from fastresample.engine._batch import Scores
from fastresample.engine._blockwise import FitLog, FitReport
from fastresample.engine._scorer import Scoring
from fastresample.engine._set_scores import row_losses, score_query
from fastresample.fitters._protocol import Fault, Fitted, Fitter
from fastresample.fitters._reasons import add_by_model
from fastresample.metrics._metric import Metric
from fastresample.metrics._no_information import no_information
from fastresample.metrics._row_losses import has_row_losses
from fastresample.metrics._scorers import ModelScorer
from fastresample.reducers._moments import Moments
from fastresample.reducers._row_means import RowMeans
from fastresample.splitters._block import Block
from fastresample.splitters._resamples import check_drawn_with_replacement
from fastresample.stats._point632 import point632, point632_plus

METHODS = ("apparent", "oob", "loo_bootstrap", ".632", ".632+", "optimism")


@dataclass
class OnAllRows:
    """Of the fit on all rows. Both arrays are models × metrics."""

    apparent: Array
    no_information: Array


@dataclass
class BootstrapOutcome:
    report: FitReport
    on_all_rows: OnAllRows | None
    """Comes with the first block."""
    out_of_bag: Scores
    optimism: Scores | None
    row_means: list[RowMeans]
    """By model and then metric."""


@dataclass(frozen=True)
class BootstrapWork:
    scoring: Scoring
    n_rows: int
    with_optimism: bool = True
    """Without it, only out-of-bag rows are predicted."""

    @property
    def entries_per_split(self) -> int:
        return 2 * self.n_rows if self.with_optimism else self.n_rows // 2

    def __call__(self, block: Block, fitters: Sequence[Fitter]) -> BootstrapOutcome:
        check_drawn_with_replacement(block)
        whole = Block.whole(block.universe)
        whole_fits = [_fit_on_all_rows(whole, fitter) for fitter in fitters if block.first == 0]
        queries = [block.test]
        if self.with_optimism:
            queries += [block.train, RowSets.tiled(block.universe, len(block))]
        fits = [self._predict(fitter, block, queries) for fitter in fitters]
        report = FitReport.of(fits)
        out_of_bag, *others = (
            score_query(self.scoring, sets, fits, query, block.first, report)
            for query, sets in enumerate(queries)
        )
        optimism = None
        if self.with_optimism:
            on_sample, on_data = others
            with np.errstate(invalid="ignore"):
                gaps = on_sample.values - on_data.values
            optimism = Scores(gaps, on_sample.is_error | on_data.is_error)
        losses = [
            self._losses(
                metric, block.test, fit.predictions[0], out_of_bag.values[:, model, column]
            )
            for model, fit in enumerate(fits)
            for column, metric in enumerate(self.scoring.metrics.values())
        ]
        on_all_rows = self._score_all_rows(whole, whole_fits, report) if whole_fits else None
        row_means = [RowMeans.empty(self.n_rows) for _ in losses]
        for means, own in zip(row_means, losses, strict=True):
            means.update(block.test.rows, own)
        return BootstrapOutcome(report, on_all_rows, out_of_bag, optimism, row_means)

    def _predict(self, fitter: Fitter, block: Block, queries: list[RowSets]) -> Fitted:
        """Predictions of all rows hold those of the other queries, but a scorer needs each."""
        needs_each = any(isinstance(each, ModelScorer) for each in self.scoring.metrics.values())
        if len(queries) == 1 or needs_each:
            return fitter.predict(block, queries)[0]
        fit = fitter.predict(block, queries[-1:])[0]
        for query, sets in enumerate(queries[:-1]):
            entries = sets.set_numbers() * self.n_rows + sets.rows
            own = {name: array.take(entries, axis=0) for name, array in fit.predictions[-1].items()}
            fit.predictions.insert(query, own)
        return fit

    def _losses(
        self, metric: Metric, sets: RowSets, predicted: Predictions, scores: Floats
    ) -> Floats:
        """Where a metric has no row losses, each row takes the score of its set."""
        if has_row_losses(metric, self.scoring.truth):
            return row_losses(metric, self.scoring.truth, sets, predicted, ~np.isnan(scores))
        return np.repeat(scores, sets.sizes)

    def _score_all_rows(self, whole: Block, fits: list[Fitted], report: FitReport) -> OnAllRows:
        own = FitReport.of(fits)
        scores = score_query(self.scoring, RowSets.single(whole.universe), fits, 0, -1, own)
        chance = np.full_like(scores.values[0], np.nan)
        for model, fit in enumerate(fits):
            report.n_fallbacks[model] += fit.n_fallbacks
            for column, (name, metric) in enumerate(self.scoring.metrics.items()):
                if why_no_point632_plus(metric) or scores.is_error[0, model, column]:
                    continue
                try:
                    value = no_information(metric, self.scoring.truth, fit.predictions[0])
                except Exception as error:
                    if metric._is_compiled or self.scoring.raise_errors:
                        raise
                    own.faults.append((model, Fault.of(-1, name, error)))
                else:
                    chance[model, column] = value
        report.faults += own.faults
        add_by_model(report.reasons, own.reasons)
        return OnAllRows(scores.values[0], chance)


def _fit_on_all_rows(whole: Block, fitter: Fitter) -> Fitted:
    fit = fitter.predict(whole, [RowSets.single(whole.universe)])[0]
    if fit.failed[0]:
        error = fit.faults[-1].exception
        assert error is not None
        error.add_note("The fit on all rows failed, and bootstrap validation starts from it.")
        raise error
    return fit


def why_no_point632_plus(metric: Metric) -> str | None:
    if isinstance(metric, ModelScorer):
        return "it scores a fitted model, which gives no no-information rate"
    return "neither higher nor lower is better" if metric.better is None else None


@dataclass
class Series:
    """One number per resample, model and metric, in constant memory."""

    moments: Moments
    n_errors: Array

    @classmethod
    def empty(cls, n_cells: int) -> Series:
        return cls(Moments.empty(n_cells), np.zeros(n_cells, np.int64))

    def update(self, scores: Scores) -> None:
        self.moments.update(scores.values.reshape(-1, self.n_errors.size))
        self.n_errors += scores.is_error.sum(axis=0).ravel()


@dataclass
class BootstrapTally:
    """A *cell* is a model and a metric, numbered by model first."""

    scoring: Scoring
    log: FitLog
    out_of_bag: Series
    optimism: Series
    row_means: list[RowMeans]
    on_all_rows: OnAllRows

    @classmethod
    def empty(cls, names: list[str], scoring: Scoring, n_rows: int) -> BootstrapTally:
        n_cells = len(names) * len(scoring.metrics)
        row_means = [RowMeans.empty(n_rows) for _ in range(n_cells)]
        series = Series.empty(n_cells), Series.empty(n_cells)
        unknown = OnAllRows(*np.full((2, len(names), len(scoring.metrics)), np.nan))
        return cls(scoring, FitLog.empty(names), *series, row_means, unknown)

    def add(self, outcome: BootstrapOutcome) -> None:
        self.log.add(outcome.report)
        if outcome.on_all_rows is not None:
            self.on_all_rows = outcome.on_all_rows
        self.out_of_bag.update(outcome.out_of_bag)
        if outcome.optimism is not None:
            self.optimism.update(outcome.optimism)
        for means, other in zip(self.row_means, outcome.row_means, strict=True):
            means.merge(other)

    def estimates(self, cell: int) -> dict[str, float]:
        """By method, with the no-information rate."""
        metric = list(self.scoring.metrics.values())[cell % len(self.scoring.metrics)]
        apparent = float(self.on_all_rows.apparent.flat[cell])
        chance = float(self.on_all_rows.no_information.flat[cell])
        held_out = self.row_means[cell].value(self.scoring.truth.weights)
        power = 1
        if has_row_losses(metric, self.scoring.truth):
            held_out = float(metric._score_of_mean(held_out))
            power = 2 if metric._from_mean is np.sqrt else 1  # RMSE goes through MSE.
        sign = -1 if metric.better == "higher" else 1
        losses = [(sign * score) ** power for score in (apparent, held_out, chance)]
        blends = point632(*losses[:2]), point632_plus(*losses)
        plain, plus = (sign * (math.sqrt(loss) if power == 2 else loss) for loss in blends)
        out_of_bag = float(self.out_of_bag.moments.value()[0][cell])
        corrected = apparent - float(self.optimism.moments.value()[0][cell])
        values = apparent, out_of_bag, held_out, plain, plus, corrected
        return {**dict(zip(METHODS, values, strict=True)), "no_information": chance}
