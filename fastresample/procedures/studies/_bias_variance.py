"""Noise, bias and variance of models, over training sets drawn from a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from fastresample._core._checks import check_count, check_flag
from fastresample._core._features import as_matrix, count_rows
from fastresample._core._rng import RandomState, derive_seed
from fastresample._core._task import make_task
from fastresample._core._types import Array
from fastresample._core._warnings import warn
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.engine._runner import start_run
from fastresample.errors import FitFailedWarning
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Fault
from fastresample.fitters._reasons import by_model
from fastresample.metrics._lookup import resolve_scoring
from fastresample.procedures import _setup
from fastresample.procedures._call import Call
from fastresample.procedures.studies import _studies, _test_points
from fastresample.procedures.studies._studies import FitCounts, Sample, Source
from fastresample.procedures.studies._terms import BiasVariance
from fastresample.procedures.studies._test_points import Points
from fastresample.reducers._decomposition import PredictionSums
from fastresample.sources import Empirical
from fastresample.storage._store import PathLike

_N_TEST_POINTS = 1000


def bias_variance(
    estimator: Any,
    source: Source,
    *,
    n_samples: int,
    n_simulations: int = 200,
    X_test: Any = None,
    y_test: Any = None,
    fixed_design: bool = False,
    engine: str = "auto",
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    fit_timeout: float | None = None,
) -> BiasVariance:
    """Split the expected loss of models into noise, bias and variance.

    The loss is squared error for regressors, and 0-1 loss for classifiers.

    Parameters
    ----------
    estimator : estimator or dict of estimators
        All see the same training sets.
    source : callable
        ``(n, rng) -> (X, y)``; see `fastresample.sources`. Noise is told apart from bias if it
        has ``mean(X)`` and ``noise_variance``, a number or a function of X. For classifiers
        ``mean(X)`` is enough: the mean of two numeric labels, the probability of the greater
        of two others, or a column of probabilities for each sorted label.
    n_samples : int
        Rows per training set.
    n_simulations : int
        The number of training sets. Raising it leaves the earlier ones unchanged.
    X_test : array-like, optional
        The test points. By default 1,000 rows of the source; with a fixed design, its own rows.
    y_test : array-like, optional
        The targets at `X_test`, for a source without a known mean.
    fixed_design : bool
        Draw X once, and only y anew for each training set. The source's mean must be known.
    engine, on_error, random_state, n_jobs, progress
        As in `evaluate`.
    checkpoint, fit_timeout
        As in `evaluate`.

    Returns
    -------
    BiasVariance

    Examples
    --------
    Least squares with 5 coefficients on 50 fixed rows has variance 5 / 50 times the noise's.

    >>> import fastresample as fr
    >>> from sklearn.linear_model import LinearRegression
    >>> source = fr.sources.Linear(4)
    >>> terms = fr.bias_variance(
    ...     LinearRegression(), source, n_samples=50, fixed_design=True, random_state=0
    ... ).terms()
    >>> terms.noise.value, round(terms.variance.value, 1)
    (1.0, 0.1)
    """
    with start_run(
        "bias_variance", random_state, n_jobs, progress, checkpoint, fit_timeout
    ) as runner:
        call = Call(runner, estimator, engine, on_error)
        _studies.check_source(source)
        n_samples = check_count("n_samples", n_samples)
        n_simulations = check_count("n_simulations", n_simulations, 2)
        fixed_design = check_flag("fixed_design", fixed_design)
        seed, estimators = call.seed, call.estimators

        rng = np.random.default_rng(derive_seed(seed, "points"))
        drawn = _studies.draw(source, _N_TEST_POINTS, rng)
        if drawn.y.ndim > 1:
            raise ValueError(
                f"The source's y has shape {drawn.y.shape}; draw one target at a time."
            )
        is_classification = _setup.is_classification(estimators, drawn.y, None)
        design = _studies.draw(source, n_samples, rng)
        points = _choose_points(
            source, drawn, design, X_test, y_test, fixed_design, is_classification
        )

        # The engines are checked on a training set, unless it is too small to show every class.
        is_large_enough = n_samples > max(1, 2 * points.classes.size)
        is_usable = is_large_enough and np.isin(points.classes, design.y).all()
        pilot = make_task(
            *(design if is_usable else drawn).as_given(), is_classification=is_classification
        )
        call.metrics = resolve_scoring("error" if is_classification else "mse", is_classification)
        models = call.models(pilot, n_simulations)

        fixed = design.X if fixed_design else None
        study = _Study(models, source, n_samples, fixed, points, seed, call.raises)
        tally = Tally(FailureLog.empty(list(estimators), is_bounded=True))
        for model in range(len(models)):
            tally.sums["predictions", model] = PredictionSums.empty(
                points.expected, is_classification
            )
        numbers_each = len(models) * len(points.expected)
        settings = {
            "source": source, "n_samples": n_samples, "X_test": X_test, "y_test": y_test,
            "fixed_design": fixed_design,
        }  # fmt: skip
        call.match(lambda: settings)
        runner.run(_studies.study_job(study, tally, models, n_simulations, numbers_each))
        tally.finish()
        if failures := _studies.failure_summary(tally.failures):
            warn(f"{failures}\nSee the result's failures.", FitFailedWarning)
        table, is_drawn = as_matrix(points.X), X_test is None and not fixed_design
        return BiasVariance(
            tally,
            [model.engine for model in models],
            None if table.obstacle else table.values.copy(),
            _knows_noise=points.knows_noise,
            _has_drawn_points=is_drawn,
            _may_train_on_points=is_drawn and isinstance(source, Empirical),
            _is_fixed_design=fixed_design,
            n_samples=n_samples,
            n_simulations=n_simulations,
            random_state=seed,
        )


def _choose_points(
    source: Source,
    drawn: Sample,
    design: Sample,
    X_test: Any,
    y_test: Any,
    fixed_design: bool,
    is_classification: bool,
) -> Points:
    knows_mean = _test_points.knows_mean(source, is_classification)
    remedy = "give the source mean(X)" + " and noise_variance" * (not is_classification)
    if fixed_design and not knows_mean:
        raise ValueError(
            f"fixed_design=True draws new targets for the same rows, which this source cannot "
            f"do; {remedy}, or use fixed_design=False."
        )
    if X_test is not None:
        X_test = _test_points.checked_test_rows(X_test, drawn)
        if y_test is None and not knows_mean:
            raise ValueError(f"The targets at X_test are not known; pass y_test, or {remedy}.")
    elif y_test is not None:
        raise ValueError("y_test is given without X_test; pass both.")
    else:
        X_test, y_test = design.X if fixed_design else drawn.X, None if knows_mean else drawn.y
    seen = np.concatenate([drawn.y, design.y])
    return _test_points.make_points(source, X_test, y_test, seen, is_classification)


@dataclass(frozen=True)
class _Study:
    models: Sequence[Model]
    source: Source
    n_samples: int
    design: Any
    """The rows of every training set, or None to draw them."""
    points: Points
    seed: int
    raise_errors: bool

    def __call__(self, numbers: range) -> Outcome:
        outcome, counts = Outcome(len(numbers)), [FitCounts() for _ in self.models]
        for number in numbers:
            self._run(number, outcome, counts)
        outcome.reasons = by_model(own.reasons for own in counts)
        return outcome

    def _run(self, number: int, outcome: Outcome, counts: list[FitCounts]) -> None:
        seed = _studies.simulation_seed(self.seed, self.n_samples, number)
        rng, classes = np.random.default_rng(seed), self.points.classes
        if self.design is None:
            train = _studies.draw(self.source, self.n_samples, rng)
        else:
            y = _test_points.redraw_targets(self.source, self.design, classes, rng)
            train = Sample(self.design, y)
        # No fit reads these targets. They let a training set lack a class, or hold only one.
        absent_first = classes[np.isin(classes, train.y).argsort()] if classes.size else train.y
        filler = np.resize(absent_first, count_rows(self.points.X))
        both = _studies.stacked(train, Sample(self.points.X, filler))
        task = make_task(*both.as_given(), is_classification=classes.size > 0)

        for at, model in enumerate(self.models):
            try:
                fit, _ = _studies.fit_first_rows(model, task, self.n_samples, seed, counts[at])
            except Exception as error:
                error.add_note(f"Raised on training set {number}.")
                if self.raise_errors:
                    raise
                outcome.faults.append((at, Fault.of(number, None, error)))
            else:
                own = fit.predictions[0]
                if classes.size:
                    predicted = _positions(task.truth.classes, classes)[own["labels"]]
                else:
                    predicted = own["values"][:, 0]
                outcome.parts.setdefault(("predictions", at), {})[number] = predicted

    def lost(self, numbers: range, error: Exception) -> Outcome:
        if self.raise_errors:
            raise error
        cases = product(numbers, range(len(self.models)))
        return Outcome(len(numbers), faults=[(at, Fault.of(n, None, error)) for n, at in cases])


def _positions(labels: Array, classes: Array) -> Array:
    """Of each label among `classes`; one past the end for a label that is not there."""
    return np.where(np.isin(labels, classes), classes.searchsorted(labels), classes.size)
