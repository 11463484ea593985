"""A confidence interval for performance on unseen data, with the fits that it needs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastresample._core._checks import check_choice, check_confidence_level, listing
from fastresample._core._rng import RandomState
from fastresample._core._task import Task
from fastresample._core._warnings import warn
from fastresample.engine._failure_log import FailureLog
from fastresample.engine._reducing import Tally
from fastresample.engine._resampling import resampling_job, run_here
from fastresample.engine._runner import start_run
from fastresample.engine._scorer import Scoring
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning
from fastresample.fitters._model import Model
from fastresample.inference._methods import methods_for, why_not_for_metric
from fastresample.inference._of_splits import why_too_few
from fastresample.inference._records import Interval
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import at_full_size, has_row_losses, mean_loss
from fastresample.metrics._timings import refuse_timings
from fastresample.procedures import _identity
from fastresample.procedures._call import Call
from fastresample.procedures.evaluate._evaluate import run_evaluation
from fastresample.procedures.intervals._interval_runs import RUNS, IntervalRun, NestedCV
from fastresample.splitters._half_samples import FEWEST_UNITS
from fastresample.splitters._kfold import KFold
from fastresample.splitters._layout import Layout
from fastresample.storage._store import PathLike

METHODS = methods_for("interval", "own fits")

_ENOUGH_FOR_CORRECTED_T = 500


def error_interval(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    scoring: Any = None,
    method: str = "auto",
    confidence_level: float = 0.95,
    groups: Any = None,
    sample_weight: Any = None,
    score_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    pos_label: Any = None,
    engine: str = "auto",
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    fit_timeout: float | None = None,
) -> Interval:
    """A confidence interval for a model's score on unseen data.

    Parameters
    ----------
    estimator : estimator
    X, y : array-like
        Rows, or groups, must be independent draws. No method is valid for time series.
    scoring : str, Metric or scorer
        One metric; by default ``"accuracy"`` or ``"rmse"``.
    method : {"auto", "half_sampling", "nested_cv", "conservative_z", "corrected_t"}
        ``"nested_cv"`` (Bates, Hastie and Tibshirani; 375 fits) is for the model fitted on these
        rows, and needs a metric with row losses. The others are for the average over training
        sets, and take any metric: ``"half_sampling"`` (1,300 fits), as `evaluate` gives it for
        10 × 10 folds, and Nadeau and Bengio's ``"conservative_z"`` (510) and ``"corrected_t"``
        (50). ``"auto"`` is nested CV where it is possible, else conservative Z; for log loss,
        from 500 rows or groups, the corrected t.
    confidence_level : float
    groups, sample_weight, score_weight, params, pos_label
        As in `evaluate`. With groups, every split is one of whole groups.
    engine, on_error, random_state, n_jobs, progress
        As in `evaluate`. Recorded failures are left out, and summed up in a warning.
    checkpoint, fit_timeout
        As in `evaluate`.

    Returns
    -------
    Interval
        Its ``target`` says which quantity it covers.

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> found = fr.error_interval(Ridge(0.1), X, y, method="nested_cv", random_state=0)
    >>> round(found.low), round(found.estimate), round(found.high)
    (52, 55, 58)
    """
    with start_run(
        "error_interval", random_state, n_jobs, progress, checkpoint, fit_timeout
    ) as runner:
        check_choice("method", method, METHODS)
        level = check_confidence_level(confidence_level)
        call = Call(runner, estimator, engine, on_error)
        name, _ = _only("estimator", "model", call.estimators)
        data: dict[str, Any] = {
            "groups": groups, "sample_weight": sample_weight, "score_weight": score_weight,
            "params": params, "pos_label": pos_label,
        }  # fmt: skip
        task = call.make_task(X, y, scoring, **data)
        metric_name, metric = _only("scoring", "metric", call.metrics)
        refuse_timings(call.metrics, "error_interval bounds an error on unseen data")
        metric._check(task.truth)
        method = choose_method(method, task, metric_name, metric)
        if method == "half_sampling":
            result = run_evaluation(
                runner, estimator, X, y, cv=half_sampling_folds(task), pooled=None,
                scoring={metric_name: at_full_size(metric, task.truth)},
                train_scores=False, keep="scores", engine=engine, on_error=on_error,
                inference="refit", **data,
            )  # fmt: skip
            return result.interval(method=method, confidence_level=level)
        run = _make_run(task, call.metrics, method, call.seed, call.raises)
        call.match(lambda: _identity.of_data(task) | {"method": method})
        # The method fixes the number of fits, so no checkpoint will extend this run.
        models = call.models(task, run.plan.design.n_splits, can_grow=False)
        tally = Tally(FailureLog.empty([name], is_bounded=True))
        runner.run(resampling_job(task, run.plan, models, tally, run))
        tally.finish()
        interval = _intervals(task, call.metrics, method, run, tally, level)[metric_name]
        _report_gaps(tally, metric_name, interval)
        if reason := why_too_few(task.truth, task.groups):
            warn(reason, ResamplingWarning)
        return interval


def choose_method(method: str, task: Task, name: str, metric: Metric) -> str:
    """Resolve ``"auto"``, and refuse a method that does not suit the metric or the data."""
    layout = Layout.of(task)
    n_units = len(layout.units)
    metric = at_full_size(metric, task.truth)
    if method == "auto":
        method = _narrowest_that_covers(metric, has_row_losses(metric, task.truth), n_units)
    if reason := why_not_for_metric(method, name, metric, task.truth):
        raise ValueError(
            f"{reason}; use method='conservative_z', or a metric such as 'mse', 'error' or "
            "'log_loss'."
        )
    fewest = RUNS[method].fewest_units if method in RUNS else FEWEST_UNITS
    if n_units < fewest:
        raise ValueError(
            f"method={method!r} needs at least {fewest} {layout.unit_name}, "
            f"but got {n_units}; so few cannot support an interval."
        )
    return method


def half_sampling_folds(task: Task) -> KFold:
    n_folds = min(10, len(Layout.of(task).units))
    return KFold(n_folds, n_repeats=10, stratify=task.truth.is_classification)


def error_intervals(
    task: Task,
    model: Model,
    metrics: Mapping[str, Metric],
    method: str,
    seed: int,
    confidence_level: float = 0.95,
) -> dict[str, Interval]:
    """By metric, from shared fits, in this thread, with no checks and no warnings.

    `method` comes from `choose_method`. Failed fits are left out, unless `error_interval`
    would raise their cause; with too few defined scores the limits are NaN. One metric
    without row losses enlarges the test sets of all.
    """
    run = _make_run(task, metrics, method, seed, False)
    tally = Tally(FailureLog.empty(["the model"], is_bounded=True))
    run_here(task, run.plan, [model], tally, run)
    return _intervals(task, metrics, method, run, tally, confidence_level)


def _narrowest_that_covers(metric: Metric, is_by_row: bool, n_units: int) -> str:
    """By the study in docs/coverage.md. The corrected t held its level for log loss alone."""
    if not is_by_row or n_units < NestedCV.fewest_units:
        return "conservative_z"
    is_unbounded = math.isinf(metric.bounds[1] - metric.bounds[0])
    is_logarithmic = metric._is_compiled and metric.needs == "probabilities" and is_unbounded
    return "corrected_t" if is_logarithmic and n_units >= _ENOUGH_FOR_CORRECTED_T else "nested_cv"


def _only(argument: str, noun: str, named: Mapping[str, Any]) -> tuple[str, Any]:
    if len(named) > 1:
        raise ValueError(
            f"{argument} has {listing(named)}, but an interval is for one {noun}; "
            "call error_interval once for each."
        )
    return next(iter(named.items()))


def _make_run(
    task: Task, metrics: Mapping[str, Metric], method: str, seed: int, raise_errors: bool
) -> IntervalRun:
    """Where there are row losses, the interval is that of their mean, mapped to the score."""
    sized = {name: at_full_size(metric, task.truth) for name, metric in metrics.items()}
    scored = {k: mean_loss(m) if has_row_losses(m, task.truth) else m for k, m in sized.items()}
    scoring = Scoring(scored, task.truth, raise_errors=raise_errors)
    return RUNS[method](scoring, Layout.of(task), seed)


def _intervals(
    task: Task,
    metrics: Mapping[str, Metric],
    method: str,
    run: IntervalRun,
    tally: Tally,
    level: float,
) -> dict[str, Interval]:
    intervals, values = {}, np.concatenate(tally.sums["values"])
    for column, (name, given) in enumerate(metrics.items()):
        metric = at_full_size(given, task.truth)
        with np.errstate(invalid="ignore"):  # An infinite score leaves no spread.
            found = run.estimate(values[:, column])
        points = np.array([found.estimate, *found.limits(level)])
        if is_by_row := has_row_losses(metric, task.truth):
            points = metric._score_of_mean(points.clip(0) if metric._from_mean else points)
        estimate, *limits = points.clip(*metric.bounds).tolist()
        target = _target(name, run, "groups" if task.groups.size else "rows", is_by_row)
        intervals[name] = Interval(estimate, min(limits), max(limits), method, level, target)
    return intervals


def _target(name: str, run: IntervalRun, units: str, is_by_row: bool) -> str:
    if isinstance(run, NestedCV):
        return f"the true {name} of the model fitted on these {run.n_units:,} {units}"
    trained = f"the expected {name} of a model trained on {run.n_units - run.n_test:,} {units}"
    return trained if is_by_row else f"{trained} and tested on {run.n_test:,}"


def _report_gaps(tally: Tally, metric: str, interval: Interval) -> None:
    failures, n_undefined = tally.failures.summary(), int(tally.sums["n_undefined"][0])
    gaps = f"{metric} is undefined on {n_undefined:,} of {tally.n_splits:,} test sets"
    if math.isnan(interval.low):
        cause = failures or (
            f"{gaps}." if n_undefined else "A score is infinite, or few rows count."
        )
        raise ValueError(
            f"Too few scores are usable for method={interval.method!r}; "
            f"use another metric or more data. {cause}"
        )
    if failures:
        warn(f"{failures}\nUse on_error='raise' to see the cause.", FitFailedWarning)
    if n_undefined:
        warn(f"{gaps}, which the interval leaves out.", UndefinedScoreWarning)
