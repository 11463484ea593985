"""Reduce the simulations of `simulate` as they arrive, in order."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from fastresample._core._types import Array
from fastresample._core._warnings import warn
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._scorer import ModelFault
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.fitters._reasons import summed
from fastresample.procedures.studies._studies import FitCounts, failure_summary
from fastresample.stats._monte_carlo import ErrorSums

TRUTH, ESTIMATE, LOW, HIGH, RERUN = range(5)


@dataclass(frozen=True)
class Grid:
    """A *run* is a size, a model and a method. With a metric, it is a *cell*."""

    sizes: list[int]
    models: list[str]
    methods: list[str]
    metrics: list[str]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.sizes), len(self.models), len(self.methods), len(self.metrics)

    def blank(self) -> Array:
        """For one simulation's numbers: from `TRUTH` to `RERUN`, by cell."""
        return np.full((RERUN + 1, *self.shape), np.nan)

    def runs(self) -> list[tuple[int, str, str]]:
        return list(product(self.sizes, self.models, self.methods))

    def run_number(self, size: int, model: int, method: int) -> int:
        return (size * len(self.models) + model) * len(self.methods) + method


class Simulated(NamedTuple):
    number: int
    values: Array
    faults: list[ModelFault]
    """With the number of their run."""
    counts: list[FitCounts]
    """By model."""


@dataclass
class StudyTally:
    grid: Grid
    sums: ErrorSums
    failures: FailureLog
    """Its models are runs, and its splits are simulations."""
    counts: list[FitCounts]
    kept: list[Array] | None
    n_simulations: int = 0

    @classmethod
    def empty(cls, grid: Grid, keeps: bool) -> StudyTally:
        names = [f"{method!r} for {model!r} on {n:,} rows" for n, model, method in grid.runs()]
        log, counts = FailureLog.empty(names, not keeps), [FitCounts() for _ in grid.models]
        return cls(grid, ErrorSums.empty(grid.shape), log, counts, [] if keeps else None)

    def add(self, simulations: list[Simulated]) -> None:
        for simulated in simulations:
            self.failures.add(simulated.faults)
            for total, own in zip(self.counts, simulated.counts, strict=True):
                total.n_fallbacks += own.n_fallbacks
                total.reasons = summed(total.reasons, own.reasons)
                total.n_failed += own.n_failed
        values = np.stack([simulated.values for simulated in simulations], axis=1)
        self.sums.update(*values)
        self.n_simulations += len(simulations)
        if self.kept is not None:
            self.kept.append(values)

    def finish(self) -> None:
        self.failures.raise_if_all_failed(self.n_simulations)
        if self.kept:
            self.kept = [np.concatenate(self.kept, axis=1)]
        if failures := self.failure_notes():
            warn("\n".join([*failures, "Use on_error='raise' to see the cause."]), FitFailedWarning)
        if undefined := self.undefined_note():
            warn(undefined, UndefinedScoreWarning)

    def failure_notes(self) -> list[str]:
        notes = [
            f"{counts.n_failed:,} fits of {name} failed within methods, which leave them out."
            for name, counts in zip(self.grid.models, self.counts, strict=True)
            if counts.n_failed
        ]
        return [summary, *notes] if (summary := failure_summary(self.failures)) else notes

    def undefined_note(self) -> str | None:
        counted = self.sums.products[..., 0, 0].reshape(len(self.failures.names), -1)
        missing = self.n_simulations - counted - np.array(self.failures.n_failed_fits)[:, None]
        gaps = [
            f"{int(missing[run, metric]):,} of {self.grid.metrics[metric]} by "
            f"{self.failures.names[run]}"
            for run, metric in np.argwhere(missing > 0)
        ]
        if not gaps:
            return None
        return f"Simulations with an undefined or infinite score are left out: {'; '.join(gaps)}."
