"""Resample fixed predictions: bootstrap replicates, then the jackknife values of BCa."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions, take
from fastresample._core._rng import derive_seed, random_bits, shuffle
from fastresample._core._rows import RowSets, offsets_of
from fastresample._core._stored import stored
from fastresample._core._truth import Truth
from fastresample._core._types import Array, Ints, Ints2, OutInts
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._outcome import ModelFault
from fastresample.engine._scorer import Scoring
from fastresample.metrics._counted import counted
from fastresample.metrics._counted_ranking import counted_curves
from fastresample.metrics._curves import CurveKind
from fastresample.metrics._metric import Metric
from fastresample.scheduling._job import Job
from fastresample.scheduling._scheduler import run_job
from fastresample.splitters._bootstrap import Bootstrap, BootstrapPlan
from fastresample.splitters._layout import Layout

_COUNTS_PER_CALL = 1 << 16
_EXACT_JACKKNIFE_UP_TO = 1000
_JACKKNIFE_BLOCKS = 200
_MAX_JACKKNIFE_STRATA = 20

Scored = tuple[Array, list[ModelFault]]
Scorer = Callable[[Ints2, range], Scored]
"""Takes counts, and their resamples' numbers."""


@stored("fixed_sample")
@dataclass(frozen=True, eq=False)
class FixedSample:
    """Predictions with one item per row, and how to resample them."""

    truth: Truth
    predictions: dict[str, Predictions]
    """By model."""
    units: Ints
    """By row, what is drawn: its group, or the row itself. Codes from 0 without gaps."""
    strata: Ints
    """By row, or empty."""
    n_resamples: int
    seed: int

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @property
    def is_grouped(self) -> bool:
        return self.n_units < self.units.size

    @property
    def whole(self) -> RowSets:
        return RowSets.single(np.arange(self.units.size))

    def plan(self) -> BootstrapPlan:
        """The resamples are the training sets of `Bootstrap` with the same seed."""
        splitter = Bootstrap(self.n_resamples, stratify=self.strata if self.strata.size else False)
        plan = splitter._bind(Layout(self.units.size, self.units), self.seed)
        assert isinstance(plan, BootstrapPlan)
        return plan


@stored("replicates")
@dataclass(frozen=True, eq=False)
class Replicates:
    """Each array ends in the axes models × metrics."""

    estimates: Array
    bootstrap: Array
    jackknife: list[Array]
    """By stratum."""
    n_errors: Array
    failures: FailureLog


def resample_scores(
    sample: FixedSample,
    metrics: Mapping[str, Metric],
    raise_errors: bool = False,
    n_workers: int = 1,
    progress: bool | None = False,
) -> Replicates:
    """Score all rows, each resample, and the rows without each jackknife block."""
    whole, names = sample.whole, list(sample.predictions)
    estimates = np.array([
        [metric._score(sample.truth, whole, own)[0] for metric in metrics.values()]
        for own in sample.predictions.values()
    ])  # fmt: skip
    plan = sample.plan()
    blocks, n_blocks = _jackknife_blocks(plan._strata, derive_seed(sample.seed, "jackknife"))
    values, faults = _score_draws(
        partial(_metric_scorer, sample, metrics, raise_errors),
        _Draws(plan, sample.n_resamples, blocks, max(1, _COUNTS_PER_CALL // sample.units.size)),
        all(metric._is_compiled for metric in metrics.values()),
        n_workers,
        progress,
    )
    faults = [item for item in faults if item[1].split < sample.n_resamples]
    failures, n_errors = FailureLog.empty(names, is_bounded=True), np.zeros(estimates.shape, int)
    failures.add(faults)
    failures.finish(sample.n_resamples)
    for model, fault in faults:
        n_errors[model, list(metrics).index(str(fault.metric))] += 1
    ends = sample.n_resamples + offsets_of(n_blocks)[:-1]
    bootstrap, *jackknife = np.split(values, ends)
    return Replicates(estimates, bootstrap, jackknife, n_errors, failures)


def resample_curves(
    sample: FixedSample, kind: CurveKind, model: str, n_workers: int, progress: bool | None
) -> Array:
    """Resamples × `GRID`, on the same resamples as the scores."""
    step = max(1, _COUNTS_PER_CALL // sample.units.size)
    draws = _Draws(sample.plan(), sample.n_resamples, np.full(1, -1), step)
    make_scorer = partial(_curve_scorer, sample, kind, model)
    return _score_draws(make_scorer, draws, True, n_workers, progress)[0]


def _jackknife_blocks(strata: RowSets, key: int) -> tuple[Ints, list[int]]:
    """The block with which each unit is left out, and the number of blocks per stratum.

    Few units are left out one by one. Many are dealt at random into blocks, which
    leaves the skewness that BCa needs unbiased, and keeps the cost linear in the rows.
    """
    units, blocks = strata.rows.copy(), np.empty(strata.rows.size, np.int64)
    spans = [span for span in strata.spans() if span.stop > span.start]
    wanted = units.size
    if units.size > _EXACT_JACKKNIFE_UP_TO:
        _shuffle_strata(units, strata.offsets, key)
        if len(spans) > _MAX_JACKKNIFE_STRATA:  # Dealing in turn spreads each stratum evenly.
            spans = [slice(0, units.size)]
        wanted = max(_JACKKNIFE_BLOCKS // len(spans), 25)
    n_blocks, first = [], 0
    for span in spans:
        size = span.stop - span.start
        n_blocks.append(int(size // max(1, size // wanted)))  # So that few blocks differ in size.
        blocks[units[span]] = first + np.arange(size) % n_blocks[-1]
        first += n_blocks[-1]
    return blocks, n_blocks


@kernel
def _shuffle_strata(units: OutInts, offsets: Ints, key: int) -> None:
    for stratum in range(offsets.size - 1):
        shuffle(units, offsets[stratum], offsets[stratum + 1], random_bits(key, 0))


@dataclass(frozen=True)
class _Draws:
    """Numbers the bootstrap resamples first, and then the jackknife's."""

    plan: BootstrapPlan
    n_resamples: int
    blocks: Ints
    step: int

    def counts(self, numbers: range) -> Ints2:
        if numbers.start < self.n_resamples:
            return self.plan.counts(numbers.start, numbers.stop)
        left_out = np.arange(numbers.start, numbers.stop) - self.n_resamples
        return np.not_equal(self.blocks, left_out[:, None]).astype(np.int64)

    def runs(self, piece: range) -> list[range]:
        """Short enough for the cache, and of one kind each."""
        border = min(max(self.n_resamples, piece.start), piece.stop)
        kinds = range(piece.start, border), range(border, piece.stop)
        return [kind[i : i + self.step] for kind in kinds for i in range(0, len(kind), self.step)]


def _score_draws(
    make_scorer: Callable[[], Scorer], draws: _Draws, is_compiled: bool, *running: Any
) -> Scored:
    parts: list[Scored] = []
    n_units = draws.n_resamples + int(draws.blocks.max()) + 1
    job = Job(partial(_prepare, make_scorer, draws), parts.extend, n_units, is_compiled, "resample")
    run_job(job, *running)
    faults = [fault for _, own in parts for fault in own]
    return np.concatenate([values for values, _ in parts]), faults


def _prepare(make_scorer: Callable[[], Scorer], draws: _Draws) -> Callable[[range], list[Scored]]:
    score = make_scorer()
    return lambda piece: [score(draws.counts(run), run) for run in draws.runs(piece)]


def _curve_scorer(sample: FixedSample, kind: CurveKind, model: str) -> Scorer:
    curves = counted_curves(kind, sample.truth, sample.predictions[model], sample.units)
    return lambda counts, _: (curves(counts), [])


def _metric_scorer(
    sample: FixedSample, metrics: Mapping[str, Metric], raise_errors: bool
) -> Scorer:
    truth, units, predictions = sample.truth, sample.units, list(sample.predictions.values())
    scorings = [Scoring({key: metrics[key]}, truth, raise_errors=raise_errors) for key in metrics]
    cells = [
        (model, column, counted(metric, truth, own, units), scorings[column])
        for model, own in enumerate(predictions)
        for column, metric in enumerate(metrics.values())
    ]
    has_functions = any(fast is None for _, _, fast, _ in cells)

    def score(counts: Ints2, numbers: range) -> Scored:
        values = np.empty((len(counts), len(predictions), len(metrics)))
        faults: list[ModelFault] = []
        if has_functions:
            rows = np.arange(units.size)
            sets = RowSets.of([rows.repeat(own[units]) for own in counts])
        for model, column, fast, scoring in cells:
            if fast is not None:
                values[:, model, column] = fast(counts)
                continue
            drawn, failed = take(predictions[model], sets.rows), np.zeros((len(sets), 1), bool)
            scores, own_faults = scoring.score_sets(sets, [drawn], failed, numbers)
            values[:, model, column] = scores.values[:, 0, 0]
            faults += [(model, fault) for _, fault in own_faults]
        return values, faults

    return score
