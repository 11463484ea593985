"""Monte Carlo studies of how well methods estimate a model's true score."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastresample._core._checks import check_choice, check_confidence_level, check_count
from fastresample._core._rng import RandomState
from fastresample._core._task import Task, make_task
from fastresample.engine._limits import check_kept_numbers
from fastresample.engine._runner import start_run
from fastresample.fitters._protocol import FAILURES_TO_GIVE_UP
from fastresample.procedures import _setup
from fastresample.procedures._call import Call
from fastresample.procedures.studies import _studies, _study_sums
from fastresample.procedures.studies._methods import resolve_methods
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
    source: Source,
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
    source : callable
        ``(n, rng) -> (X, y)``; see `fastresample.sources`.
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
        Data sets of each size. Raising it leaves the earlier ones unchanged.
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
        _studies.check_source(source)
        sizes, n_simulations = (
            _checked_sizes(n_samples),
            check_count("n_simulations", n_simulations),
        )
        level, n_test = check_confidence_level(confidence_level), check_count("n_test", n_test)
        seed, estimators, resolved = (
            call.seed,
            call.estimators,
            resolve_methods(methods, "version 1" if runner.resumes_version_1 else "auto"),
        )

        pilot = _pilot(call, source, min(sizes), scoring, pos_label)
        is_classification, metrics = pilot.truth.is_classification, call.metrics
        check_has_true_value(metrics)
        for metric in metrics.values():
            metric._check(pilot.truth)
        for method in resolved.values():
            method.check(pilot, metrics)
        models = call.models(pilot, None)

        truth = TrueScores(source, metrics, is_classification, pos_label, n_test)
        is_affine = [truth.has_closed_form(each) for each in estimators.values()]
        grid = Grid(sizes, list(estimators), list(resolved), list(metrics))
        n_at_once = max(1, _NUMBERS_AT_ONCE // (max(sizes) * _width(pilot) * len(models)))
        study = Study(
            grid, models, is_affine, with_shortcuts([*resolved.values()], metrics),
            truth, level, seed, call.raises, n_at_once,
        )  # fmt: skip
        tally = _study_sums.empty_tally(grid, keep == "scores")
        job = _studies.study_job(study, tally, models, n_simulations, grid.blank().size)
        settings = {
            "source": source, "methods": list(methods.items()), "n_samples": sizes,
            "pos_label": pos_label, "confidence_level": level, "n_test": n_test,
        }  # fmt: skip
        call.match(lambda: settings)
        check_kept_numbers(keep, n_simulations, grid.blank().size)
        runner.run(job)
        _study_sums.finish(tally)
        engines = [model.engine for model in models]
        truths = [truth.describe(each) for each in estimators.values()]
        at_expected = [
            name
            for name, method in resolved.items()
            if all(method.aims_at_expected(pilot, *each) for each in metrics.items())
        ]
        return Simulation(tally, engines, truths, level, seed, at_expected)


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
