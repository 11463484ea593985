"""Reduce the simulations of `simulate` as they arrive, in order."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from fastresample._core._stored import stored
from fastresample._core._types import Array
from fastresample._core._warnings import warn
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._reducing import Tally
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.procedures.studies._studies import failure_summary
from fastresample.stats._monte_carlo import ErrorSums

TRUTH, ESTIMATE, LOW, HIGH, RERUN = range(5)


@stored("grid")
@dataclass(frozen=True)
class Grid:
    """A *sample* is a source and a size. With a model and a method it is a *run*, and that
    with a metric is a *cell*."""

    sizes: list[int]
    models: list[str]
    methods: list[str]
    metrics: list[str]
    sources: list[str] | None = None
    """None for a lone source, which has no name."""

    @property
    def samples(self) -> list[tuple[str | None, int]]:
        return [(source, n) for source in self.sources or (None,) for n in self.sizes]

    @property
    def shape(self) -> tuple[int, ...]:
        n_samples = len(self.sources or [None]) * len(self.sizes)
        return n_samples, len(self.models), len(self.methods), len(self.metrics)

    def blank(self) -> Array:
        """For one simulation's numbers: from `TRUTH` to `RERUN`, by cell."""
        return np.full((RERUN + 1, *self.shape), np.nan)

    def runs(self) -> list[tuple[tuple[str | None, int], str, str]]:
        return list(product(self.samples, self.models, self.methods))

    def labels(self) -> dict[str, tuple[Any, ...]]:
        """Of all cells, in order."""
        axes: dict[str, list[Any]] = {"source": self.sources} if self.sources else {}
        axes |= {"n_samples": self.sizes, "model": self.models}
        axes |= {"method": self.methods, "metric": self.metrics}
        return dict(zip(axes, zip(*product(*axes.values()), strict=True), strict=True))

    def run_number(self, size: int, model: int, method: int) -> int:
        return (size * len(self.models) + model) * len(self.methods) + method


def describe_sample(source: str | None, n: int) -> str:
    return f"{n:,} rows" if source is None else f"{n:,} rows of source {source}"


@stored("study_sums")
@dataclass
class StudySums:
    grid: Grid
    errors: ErrorSums
    kept: list[Array] | None

    def merge(self, simulations: list[Array]) -> None:
        values = np.stack(simulations, axis=1)
        self.errors.update(*values)
        if self.kept is not None:
            self.kept.append(values)


def empty_tally(grid: Grid, keeps: bool) -> Tally:
    """The models of its failures are runs."""
    names = [
        f"{method!r} for {model!r} on {describe_sample(*sample)}"
        for sample, model, method in grid.runs()
    ]
    sums = StudySums(grid, ErrorSums.empty(grid.shape), [] if keeps else None)
    return Tally(FailureLog.empty(names, not keeps), sums={"simulations": sums})


def finish(tally: Tally) -> None:
    tally.finish()
    if (sums := tally.sums["simulations"]).kept:
        sums.kept = [np.concatenate(sums.kept, axis=1)]
    if failures := failure_notes(tally):
        warn("\n".join([*failures, "Use on_error='raise' to see the cause."]), FitFailedWarning)
    if undefined := undefined_note(tally):
        warn(undefined, UndefinedScoreWarning)


def failure_notes(tally: Tally) -> list[str]:
    notes = [
        f"{count:,} fits of {name} failed within methods, which leave them out."
        for model, name in enumerate(tally.sums["simulations"].grid.models)
        if (count := tally.sums["n_failed", model])
    ]
    return [summary, *notes] if (summary := failure_summary(tally.failures)) else notes


def undefined_note(tally: Tally) -> str | None:
    sums = tally.sums["simulations"]
    counted = sums.errors.products[..., 0, 0].reshape(len(tally.names), -1)
    missing = tally.n_splits - counted - np.array(tally.failures.n_failed_fits)[:, None]
    gaps = [
        f"{int(missing[run, metric]):,} of {sums.grid.metrics[metric]} by {tally.names[run]}"
        for run, metric in np.argwhere(missing > 0)
    ]
    if not gaps:
        return None
    return f"Simulations with an undefined or infinite score are left out: {'; '.join(gaps)}."
