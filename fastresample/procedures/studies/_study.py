"""The work of `simulate` on a range of simulations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._rng import derive_seed
from fastresample._core._task import Task, make_task
from fastresample._core._types import Array, Floats
from fastresample.engine._outcome import ModelFault, Outcome
from fastresample.fitters import _reasons
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fault
from fastresample.procedures.studies import _studies
from fastresample.procedures.studies._methods import Method, Trial
from fastresample.procedures.studies._small_runs import fit_ahead
from fastresample.procedures.studies._studies import BoundModel, FitCounts, Sample
from fastresample.procedures.studies._study_sums import ESTIMATE, RERUN, TRUTH, Grid
from fastresample.procedures.studies._true_error import Population, TrueScores
from fastresample.splitters._layout import Layout

_ALWAYS_RERUN, _THEN_EVERY = 50, 20
"""Which data sets get a second set of splits, to tell their variance from the data's."""


class _Simulated(NamedTuple):
    number: int
    values: Array
    faults: list[ModelFault]
    """With the number of their run."""


class _Case(NamedTuple):
    """One model on one data set, ready for the methods."""

    result: _Simulated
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
    source_name: str | None = None

    def __call__(self, numbers: range) -> Outcome:
        results, counts = self._blank(numbers)
        for size in range(len(self.grid.sizes)):
            for start in range(0, len(results), self.n_at_once):
                together = results[start : start + self.n_at_once]
                drawn = [(result, *self._draw(result.number, size)) for result in together]
                cases = [case for each in drawn for case in self._prepare(size, counts, *each)]
                for method in range(len(self.methods)):
                    for case in cases:
                        self._apply(method, case)
        return _outcome(results, counts)

    def _draw(self, number: int, size: int) -> tuple[int, Sample, np.random.Generator]:
        n = self.grid.sizes[size]
        seed = _studies.simulation_seed(self.seed, n, number)
        rng = np.random.default_rng(seed)
        try:
            return seed, _studies.draw(self.truth.source, n, rng), rng
        except Exception as error:
            error.add_note(self._where(number, size))
            raise

    def lost(self, numbers: range, error: Exception) -> Outcome:
        results, counts = self._blank(numbers)
        for result, (size, model) in product(results, np.ndindex(self.grid.shape[:2])):
            self._record(error, result, size, model, range(len(self.methods)))
        return _outcome(results, counts)

    def _blank(self, numbers: range) -> tuple[list[_Simulated], list[FitCounts]]:
        results = [_Simulated(number, self.grid.blank(), []) for number in numbers]
        return results, [FitCounts() for _ in self.models]

    def _prepare(
        self,
        size: int,
        by_model: list[FitCounts],
        result: _Simulated,
        seed: int,
        data: Sample,
        rng: np.random.Generator,
    ) -> list[_Case]:
        """Find each model's true score on one data set."""
        population, cases, task = Population(self.truth, data, rng), [], None
        for position, counts in enumerate(by_model):
            try:
                task = task or self._task(data)
                trial, scores = self._start(position, task, population, seed, counts)
            except Exception as error:
                self._record(error, result, size, position, range(len(self.methods)))
                continue
            result.values[TRUTH, size, position], rerun = scores, None
            if result.number < _ALWAYS_RERUN or result.number % _THEN_EVERY == 0:
                other = derive_seed(seed, "rerun")
                rerun = replace(
                    trial, seed=other, confidence_level=None, bootstrapped={}, fitted={}
                )
                if self._is_random[position]:
                    rerun.model = BoundModel(self.models[position], task, other, counts)
            cases.append(_Case(result, size, position, trial, rerun))
        return cases

    def _start(
        self, position: int, task: Task, population: Population, seed: int, counts: FitCounts
    ) -> tuple[Trial, Floats]:
        model, is_affine, truth = self.models[position], self.is_affine[position], self.truth
        # One fitter then serves the methods and the true score. No split holds the probes.
        has_probes = is_affine and not truth.is_classification and task.X.shape[1] < task.n_rows
        host = population.with_probes if has_probes else task
        bound = BoundModel(model, host, seed, counts)
        trial = Trial(task, Layout.of(task), bound, truth.metrics, seed, self.confidence_level)
        if not self._is_random[position] and not model.derived:
            at_probes = fit_ahead(trial, self.methods, host.n_rows - task.n_rows)
            if has_probes and at_probes:
                return trial, truth.of_probes(at_probes["values"][:, 0])
        return trial, population.scores(model, is_affine, seed, counts)

    @cached_property
    def _is_random(self) -> list[bool]:
        """By model, whether its fits may depend on their seeds."""
        return [not model.is_deterministic for model in self.models]

    def _apply(self, column: int, case: _Case) -> None:
        method, values = self.methods[column], case.result.values[:, case.size, case.model, column]
        try:
            values.T[:, ESTIMATE:RERUN] = method(case.trial)
            if case.rerun is None:
                return
            if method.is_random or self._is_random[case.model]:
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
            *data.as_given(), is_classification=truth.is_classification, pos_label=truth.pos_label
        )
        for metric in truth.metrics.values():
            metric._check(task.truth)
        return task

    def _record(
        self, error: Exception, result: _Simulated, size: int, model: int, methods: Iterable[int]
    ) -> None:
        error.add_note(self._where(result.number, size))
        if self.raise_errors:
            raise error
        fault = Fault.of(result.number, None, error)
        result.faults.extend((self.grid.run_number(size, model, m), fault) for m in methods)

    def _where(self, number: int, size: int) -> str:
        n = self.grid.sizes[size]
        seed = _studies.simulation_seed(self.seed, n, number)
        source = "source" if self.source_name is None else f"source[{self.source_name!r}]"
        return f"Raised in simulation {number}, on {source}({n}, numpy.random.default_rng({seed}))."


def _outcome(results: Sequence[_Simulated], counts: Sequence[FitCounts]) -> Outcome:
    parts: dict[Any, Any] = {("n_failed", model): own.n_failed for model, own in enumerate(counts)}
    return Outcome(
        len(results),
        parts=parts | {"simulations": [result.values for result in results]},
        faults=[fault for result in results for fault in result.faults],
        reasons=_reasons.by_model(own.reasons for own in counts),
    )
