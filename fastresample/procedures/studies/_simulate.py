"""Monte Carlo studies of how well methods estimate a model's true score."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._checks import check_choice, check_confidence_level, check_count
from fastresample._core._rng import RandomState
from fastresample._core._targets import is_passed_through
from fastresample._core._task import Task, make_task
from fastresample.engine._limits import check_kept_numbers
from fastresample.engine._runner import start_run
from fastresample.fitters._protocol import FAILURES_TO_GIVE_UP
from fastresample.metrics._timings import refuse_timings
from fastresample.procedures import _setup
from fastresample.procedures._call import Call, model_for
from fastresample.procedures.studies import _studies, _study_sums
from fastresample.procedures.studies._crossing import (
    Crossed,
    by_source,
    common_engine,
    named_sources,
)
from fastresample.procedures.studies._methods import Method, resolve_methods
from fastresample.procedures.studies._simulation import Simulation
from fastresample.procedures.studies._small_runs import with_shortcuts
from fastresample.procedures.studies._studies import Source
from fastresample.procedures.studies._study import Study
from fastresample.procedures.studies._study_sums import Grid
from fastresample.procedures.studies._true_error import TrueScores, check_has_true_value
from fastresample.storage._store import PathLike

_NUMBERS_AT_ONCE = 1 << 15


def simulate(
    estimator: Any,
    source: Source | Mapping[Any, Source],
    *,
    methods: Mapping[str, Any],
    n_samples: int | Iterable[int],
    n_simulations: int = 1000,
    scoring: Any = None,
    pos_label: Any = None,
    confidence_level: float = 0.95,
    n_test: int = 10_000,
    keep: str = "scores",
    engine: str = "auto",
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    fit_timeout: float | None = None,
) -> Simulation:
    """Study how well methods estimate the true score of a fitted model.

    Each simulation draws a data set, fits each model to it, finds that model's true score,
    and applies each method.

    Parameters
    ----------
    estimator : estimator or dict of estimators
        All see the same data sets and splits.
    source : callable, or dict of them
        ``(n, rng) -> (X, y)``; see `fastresample.sources`. Those of a dict are crossed with
        the sizes, models and methods, and each gives the numbers that it would alone.
    methods : dict
        By name, any of:

        - a splitter or a number of folds, for the estimate and interval of `evaluate`;
        - a method of `bootstrap_validate`, such as ``".632+"``, with 200 samples;
        - a method of `error_interval`, such as ``"nested_cv"``;
        - a function ``(estimator, X, y)`` that returns a number, an `Interval` or a tuple
          ``(estimate, low, high)``. It also gets ``scoring`` and ``random_state`` if it has
          arguments of these names.
    n_samples : int or list of int
        Rows per data set.
    n_simulations : int
        Data sets of each source and size. Raising it leaves the earlier ones unchanged.
    scoring, pos_label
        As in `evaluate`.
    confidence_level : float
        Of the methods' intervals.
    n_test : int
        Fresh rows per simulation, for a true score that has no closed form.
    keep : {"summary", "scores"}
        ``"summary"`` needs constant memory; ``"scores"`` keeps each simulation's numbers.
    engine, on_error, random_state, n_jobs, progress
        As in `evaluate`. A method that fails on a data set is recorded and left out. If it
        fails on the first ten, or on all, the cause is raised.
    checkpoint, fit_timeout
        As in `evaluate`.

    Returns
    -------
    Simulation

    Examples
    --------
    Two-fold cross-validation trains on half the rows, and so overstates the error.

    >>> import fastresample as fr
    >>> from sklearn.linear_model import LinearRegression
    >>> study = fr.simulate(
    ...     LinearRegression(), fr.sources.Linear(10), methods={"2-fold": 2, "10-fold": 10},
    ...     n_samples=50, n_simulations=100, scoring="mse", random_state=0,
    ... )
    >>> study.performance("2-fold").bias.value > 5 * study.performance("10-fold").bias.value
    True
    """
    with start_run("simulate", random_state, n_jobs, progress, checkpoint, fit_timeout) as runner:
        check_choice("keep", keep, ("summary", "scores"))
        call = Call(runner, estimator, engine, on_error)
        sources, sizes = named_sources(source), _checked_sizes(n_samples)
        n_simulations = check_count("n_simulations", n_simulations)
        level, n_test = check_confidence_level(confidence_level), check_count("n_test", n_test)
        resolved = resolve_methods(methods, "version 1" if runner.resumes_version_1 else "auto")
        design = _Design(call, resolved, sizes, scoring, pos_label, level, n_test)
        studies, aims = zip(*(design.study(*each) for each in sources.items()), strict=True)
        _check_alike(studies)

        named = {name: each for name, each in sources.items() if name is not None}
        grid = replace(studies[0].grid, sources=list(named) or None)
        tally = _study_sums.empty_tally(grid, keep == "scores")
        work = Crossed(studies) if len(studies) > 1 else studies[0]
        models = [model for study in studies for model in study.models]
        job = _studies.study_job(work, tally, models, n_simulations, grid.blank().size)
        settings = {
            "source": list(named) or source, "methods": list(methods.items()), "n_samples": sizes,
            "pos_label": pos_label, "confidence_level": level, "n_test": n_test,
        }  # fmt: skip
        call.match(lambda: settings | {f"source {name}": each for name, each in named.items()})
        check_kept_numbers(keep, n_simulations, grid.blank().size)
        runner.run(job)
        _study_sums.finish(tally)
        engines = [common_engine(studies, model) for model in range(len(grid.models))]
        truths = [
            by_source(studies, [study.truth.describe(each) for study in studies])
            for each in call.estimators.values()
        ]
        at_expected = [name for name in resolved if all(name in own for own in aims)]
        return Simulation(tally, engines, truths, level, call.seed, at_expected, named or None)


class _Design(NamedTuple):
    """What all sources are crossed with."""

    call: Call
    methods: Mapping[str, Method]
    sizes: list[int]
    scoring: Any
    pos_label: Any
    level: float
    n_test: int

    def study(self, name: str | None, source: Source) -> tuple[Study, list[str]]:
        """With the methods whose intervals aim at the expected score."""
        try:
            return self._study(name, source)
        except Exception as error:
            if name is not None:
                error.add_note(f"Raised for source[{name!r}].")
            raise

    def _study(self, name: str | None, source: Source) -> tuple[Study, list[str]]:
        call, methods = self.call, self.methods
        pilot = _pilot(call, source, min(self.sizes), self.scoring, self.pos_label)
        is_classification, metrics = pilot.truth.is_classification, call.metrics
        refuse_timings(metrics, "a study compares estimates with a model's true score")
        check_has_true_value(metrics)
        for metric in metrics.values():
            metric._check(pilot.truth)
        for method in methods.values():
            method.check(pilot, metrics)
        # A checkpoint knows each engine by this name, and sources may differ in theirs.
        suffix, options = "" if name is None else f" on source {name!r}", call.options(None)
        models = [
            model_for(call.runner, model + suffix, [each], pilot, metrics, **options)
            for model, each in call.estimators.items()
        ]
        truth = TrueScores(source, metrics, is_classification, self.pos_label, self.n_test)
        is_affine = [truth.has_closed_form(each) for each in call.estimators.values()]
        grid = Grid(self.sizes, list(call.estimators), list(methods), list(metrics))
        n_at_once = max(1, _NUMBERS_AT_ONCE // (max(self.sizes) * _width(pilot) * len(models)))
        study = Study(
            grid, models, is_affine, with_shortcuts([*methods.values()], metrics),
            truth, self.level, call.seed, call.raises, n_at_once, name,
        )  # fmt: skip
        return study, [
            label
            for label, method in methods.items()
            if all(method.aims_at_expected(pilot, *each) for each in metrics.items())
        ]


def _check_alike(studies: Sequence[Study]) -> None:
    names = {study.truth.is_classification: study.source_name for study in studies}
    if len(names) > 1:
        raise ValueError(
            f"source[{names[True]!r}] draws classes, but source[{names[False]!r}] draws numbers; "
            "study them in separate calls."
        )


def _checked_sizes(n_samples: Any) -> list[int]:
    is_single = isinstance(n_samples, numbers.Number | str) or not isinstance(n_samples, Iterable)
    sizes = [check_count("n_samples", n, 2) for n in ([n_samples] if is_single else n_samples)]
    if not sizes or len(set(sizes)) < len(sizes):
        raise ValueError(f"n_samples={sizes} is not valid; give one or more distinct sizes.")
    return sizes


def _pilot(call: Call, source: Source, n: int, scoring: Any, pos_label: Any) -> Task:
    """The first data set that is fit for the checks; a small one may hold a single class."""
    errors = []
    for number in range(FAILURES_TO_GIVE_UP):
        rng = np.random.default_rng(_studies.simulation_seed(call.seed, n, number))
        X, y = _studies.draw(source, n, rng).as_given()
        is_classification = _setup.is_classification(call.estimators, y, scoring)
        if is_passed_through(y, is_classification):
            raise _studies.unserved_target(y)
        try:
            make_task(X, y, is_classification=is_classification, pos_label=pos_label)
        except ValueError as error:
            errors.append(error)
        else:
            return call.make_task(X, y, scoring, pos_label=pos_label)
    errors[0].add_note(f"None of the first {len(errors)} data sets of the source can be used.")
    raise errors[0]


def _width(task: Task) -> int:
    """Numbers per row of X; a guess if it is a list."""
    return max(1, math.prod(getattr(task.X, "shape", (0, 100))[1:]))
