"""The work of `simulate` on a range of simulations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastresample._rng import derive_seed
from fastresample._task import Task, make_task
from fastresample.engine import _studies
from fastresample.engine._studies import BoundModel, FitCounts, Sample
from fastresample.fitters._choice import Model
from fastresample.fitters._estimators import unseeded_parts
from fastresample.fitters._protocol import Fault
from fastresample.procedures._methods import Method, Trial
from fastresample.procedures._true_error import Population, TrueScores
from fastresample.results._study_tally import ESTIMATE, RERUN, TRUTH, Grid, Simulated
from fastresample.splitters._layout import Layout

_ALWAYS_RERUN, _THEN_EVERY = 50, 20
"""Which data sets get a second set of splits, to tell their variance from the data's."""


class _Case(NamedTuple):
    """One model on one data set, ready for the methods."""

    result: Simulated
    size: int
    model: int
    trial: Trial
    rerun: Trial | None


@dataclass(frozen=True)
class Study:
    grid: Grid
    models: Sequence[Model]
    is_affine: Sequence[bool]
    methods: Sequence[Method]
    truth: TrueScores
    confidence_level: float
    seed: int
    raise_errors: bool
    n_at_once: int
    """Small data sets go through each method together, which keeps its code in the cache."""

    def __call__(self, numbers: range) -> list[Simulated]:
        results = [
            Simulated(number, self.grid.blank(), [], [FitCounts() for _ in self.models])
            for number in numbers
        ]
        for size in range(len(self.grid.sizes)):
            for start in range(0, len(results), self.n_at_once):
                together = results[start : start + self.n_at_once]
                cases = [case for result in together for case in self._prepare(result, size)]
                for method in range(len(self.methods)):
                    for case in cases:
                        self._apply(method, case)
        return results

    def _prepare(self, result: Simulated, size: int) -> list[_Case]:
        """Draw a data set, and find each model's true score."""
        n, metrics, level = self.grid.sizes[size], self.truth.metrics, self.confidence_level
        seed = _studies.simulation_seed(self.seed, n, result.number)
        rng = np.random.default_rng(seed)
        data = _studies.draw(self.truth.source, n, rng)
        population, cases, task = Population(self.truth, data, rng), [], None
        for position, model in enumerate(self.models):
            counts, rerun = result.counts[position], None
            try:
                task = task or self._task(data)
                scores = population.scores(model, self.is_affine[position], seed, counts)
                layout = Layout.of(task)
                trial = Trial(
                    task, layout, BoundModel(model, task, seed, counts), metrics, seed, level
                )
            except Exception as error:
                self._record(error, result, size, position, range(len(self.methods)))
                continue
            result.values[TRUTH, size, position] = scores
            if result.number < _ALWAYS_RERUN or result.number % _THEN_EVERY == 0:
                other = derive_seed(seed, "rerun")
                rerun = Trial(
                    task, layout, BoundModel(model, task, other, counts), metrics, other, None
                )
            cases.append(_Case(result, size, position, trial, rerun))
        return cases

    def _apply(self, column: int, case: _Case) -> None:
        method, values = self.methods[column], case.result.values[:, case.size, case.model, column]
        try:
            values.T[:, ESTIMATE:RERUN] = method(case.trial)
            if case.rerun is None:
                return
            if method.is_random or any(
                True for _ in unseeded_parts(case.trial.model.candidates[0])
            ):
                values[RERUN] = [estimate for estimate, _, _ in method(case.rerun)]
            else:
                values[RERUN] = values[ESTIMATE]
        except Exception as error:
            # An estimate stands if only its rerun fails, or those data sets would count less.
            if self.raise_errors or np.isnan(values[ESTIMATE]).all():
                self._record(error, case.result, case.size, case.model, [column])

    def _task(self, data: Sample) -> Task:
        truth = self.truth
        task = make_task(
            *data, is_classification=truth.is_classification, pos_label=truth.pos_label
        )
        for metric in truth.metrics.values():
            metric._check(task.truth)
        return task

    def _record(
        self, error: Exception, result: Simulated, size: int, model: int, methods: Iterable[int]
    ) -> None:
        n = self.grid.sizes[size]
        seed = _studies.simulation_seed(self.seed, n, result.number)
        error.add_note(
            f"Raised in simulation {result.number}, on source({n}, numpy.random.default_rng({seed}))."
        )
        if self.raise_errors:
            raise error
        fault = Fault.of(result.number, None, error)
        result.faults.extend((self.grid.run_number(size, model, m), fault) for m in methods)
