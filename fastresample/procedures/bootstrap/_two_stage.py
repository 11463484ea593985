"""The further fits of ``inference="refit"``: validate samples as if they were the data."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from fastresample._core._defined import defined_means
from fastresample._core._predictions import take
from fastresample._core._rng import derive_seed
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import weights_of
from fastresample._core._types import NO_INTS, Array, Floats, Ints
from fastresample._core._warnings import collect_warnings
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.engine._resampling import block_size, resampling_job
from fastresample.engine._runner import Runner
from fastresample.engine._scorer import Scoring
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fitter
from fastresample.metrics._no_information import no_information
from fastresample.procedures._further_fits import lenient, wants_fits
from fastresample.procedures.bootstrap._bootstrapping import (
    METHODS,
    combined,
    held_out_losses,
    predict_sets,
    why_no_point632_plus,
)
from fastresample.splitters._block import Block
from fastresample.splitters._bootstrap import Bootstrap, BootstrapPlan
from fastresample.splitters._layout import Layout

MOST_OUTER, N_INNER = 1000, 10
"""The noise of ten inner samples adds about a twentieth to an interval's width."""
_FITS_EACH = 1 + N_INNER


def wants_two_stages(inference: str, n_samples: int) -> bool:
    return wants_fits(inference, min(n_samples, MOST_OUTER) * _FITS_EACH, n_samples)


def add_two_stages(
    tally: Tally, task: Task, models: Sequence[Model], stratify: Any, runner: Runner
) -> None:
    """A fit that fails only costs its sample, and warnings are dropped.

    The outer samples are never stratified, since the shares of the strata vary in new data too.
    """
    layout, seed = Layout.of(task), derive_seed(runner.seed, "two stages")
    outer = BootstrapPlan(Bootstrap(min(tally.n_splits, MOST_OUTER)), layout, seed)
    outer.largest_block = max(1, block_size(task, outer, models, True) // _FITS_EACH)
    strata = NO_INTS
    if stratify is not False:
        by_stratum = layout.strata(stratify)
        strata = by_stratum.set_numbers()[by_stratum.rows.argsort()]
    scoring = replace(tally.scoring, raise_errors=False)
    work = _ValidateSamples(scoring, outer, layout.units, strata, seed)
    own = Tally.of_scores(scoring, len(models), sides=())
    with collect_warnings():
        runner.run(resampling_job(task, outer, lenient(models), own, work))
    tally.sums["two stages"] = np.concatenate(own.sums["two stages"])


@dataclass(frozen=True)
class _ValidateSamples:
    """Gives outer samples × cells × (`METHODS`, and the score of the sample's fit on all rows)."""

    scoring: Scoring
    outer: BootstrapPlan
    units: RowSets
    strata: Ints
    """By unit, or empty."""
    seed: int
    predicts_train: bool = True

    def __call__(self, block: Block, fitters: Sequence[Fitter]) -> Outcome:
        samples, trained, tested, populations, places, n_places = [], [], [], [], [], 0
        counts = self.outer.counts(block.first, block.first + len(block))
        for number, own in enumerate(counts, block.first):
            rows, inner = self._inner_block(number, own)
            samples.append(rows)
            trained += [RowSets.single(rows), RowSets(rows[inner.train.rows], inner.train.offsets)]
            tested += [RowSets.single(NO_INTS), RowSets(rows[inner.test.rows], inner.test.offsets)]
            populations += [block.universe, *[rows] * N_INNER]
            places.append(n_places + inner.test.rows)
            n_places += rows.size
        train, test = RowSets.joined(trained), RowSets.joined(tested)
        splits = Block.of_pairs(block.first * _FITS_EACH, block.universe, train, test)
        queries, scoring = [test, train, RowSets.of(populations)], self.scoring
        fits = [predict_sets(scoring, fitter, splits, queries, False) for fitter in fitters]
        out_of_bag, on_sample, on_population = (
            scoring.score_query(sets, fits, query, splits.first, Outcome())
            .values.reshape(len(block), _FITS_EACH, -1)
            .transpose(2, 0, 1)
            for query, sets in enumerate(queries)
        )
        with np.errstate(invalid="ignore"):
            optimism = defined_means((on_sample - on_population)[..., 1:])
        drawn, held_at = RowSets.of(samples), np.concatenate(places)
        found = np.empty((len(block), len(optimism), len(METHODS) + 1))
        for cell, (fit, metric) in enumerate(product(fits, scoring.metrics.values())):
            scores, apparent = out_of_bag[cell], on_sample[cell, :, 0]
            losses = held_out_losses(
                metric, scoring.truth, test, fit.predictions[0], scores.ravel()
            )
            held_out = self._means_over_rows(drawn, held_at, losses)
            chance = np.full(len(block), np.nan)
            if not why_no_point632_plus(metric):
                for at in np.flatnonzero(~np.isnan(apparent)).tolist():
                    predicted = take(fit.predictions[1], train.span(at * _FITS_EACH))
                    with suppress(*(() if metric._is_compiled else (Exception,))):
                        truth = scoring.truth.of_rows(samples[at])
                        chance[at] = no_information(metric, truth, predicted)
            parts = np.transpose(
                [apparent, defined_means(scores), held_out, optimism[cell], chance]
            )
            found[:, cell, :-1] = [combined(metric, scoring.truth, *own) for own in parts.tolist()]
            found[:, cell, -1] = on_population[cell, :, 0]
        return Outcome(len(block), parts={"two stages": [found]})

    def _inner_block(self, number: int, counts: Ints) -> tuple[Ints, Block]:
        """An outer sample's rows, and samples of positions in them. Each copy is drawn apart."""
        drawn = np.arange(counts.size).repeat(counts)
        if len(self.units) == self.units.rows.size:
            rows, layout = self.units.rows[drawn], Layout(drawn.size, NO_INTS)
        else:
            groups = self.units.select(drawn)[0]
            rows, layout = groups.rows, Layout(groups.rows.size, groups.set_numbers())
        stratify = self.strata[drawn][layout.unit_of_row] if self.strata.size else False
        splitter = Bootstrap(N_INNER, stratify=stratify)
        return rows, BootstrapPlan(splitter, layout, derive_seed(self.seed, number)).block(
            0, N_INNER
        )

    def _means_over_rows(self, samples: RowSets, places: Ints, losses: Floats) -> Array:
        """By sample, the weighted mean of its entries' mean losses, which lie at `places`."""
        is_defined, size = ~np.isnan(losses), samples.rows.size
        counts = np.bincount(places, is_defined, size)
        totals = np.bincount(places, np.where(is_defined, losses, 0), size)
        weights = weights_of(self.scoring.truth.weights, samples.rows) * (counts > 0)
        with np.errstate(invalid="ignore"):
            terms = np.where(weights > 0, weights * totals / counts, 0)
            starts = samples.offsets[:-1]
            return np.add.reduceat(terms, starts) / np.add.reduceat(weights, starts)
