"""Resampled performance of one or more models."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fastresample._core._checks import check_choice, check_flag
from fastresample._core._rng import RandomState
from fastresample._core._task import Task
from fastresample._core._warnings import warn
from fastresample.engine._limits import check_kept, check_n_units
from fastresample.engine._reducing import KEEP_LEVELS, Tally
from fastresample.engine._resampling import resampling_job, run_here
from fastresample.engine._runner import Runner, start_run
from fastresample.engine._scorer import Scoring, make_scoring
from fastresample.errors import ResamplingWarning
from fastresample.fitters._model import Model
from fastresample.fitters._own_validation import warn_if_time_is_shuffled
from fastresample.inference._of_splits import why_too_few
from fastresample.metrics._metric import Metric
from fastresample.procedures import _identity
from fastresample.procedures._call import Call
from fastresample.procedures._further_fits import INFERENCES
from fastresample.procedures._unlabelled import without_unlabelled
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.evaluate._half_sampling import add_halves, wants_halves
from fastresample.procedures.evaluate._precision import Precision
from fastresample.procedures.evaluate._report import warn_of_gaps
from fastresample.splitters._plan import Design, Plan
from fastresample.splitters._resolve import make_plan
from fastresample.storage._store import PathLike


def evaluate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any = 10,
    scoring: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    score_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    pos_label: Any = None,
    pooled: bool | None = None,
    train_scores: bool = False,
    keep: str = "scores",
    engine: str = "auto",
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    mc_tolerance: float | Mapping[str, float] | None = None,
    max_time: float | None = None,
    fit_timeout: float | None = None,
    inference: str = "auto",
) -> Evaluation:
    """Estimate how well models do on unseen data, by resampling.

    Parameters
    ----------
    estimator : estimator or dict of estimators
        Anything with ``fit`` and ``predict``. All models see the same splits, and
        the objects passed are never changed.
    X, y : array-like
        Arrays, lists, sparse matrices, or pandas or polars objects, taken by position.
        A `y` that is structured (survival), multilabel or None is passed through to the
        model, and scored by scikit-learn's scorers or your own.
    cv : int, splitter or iterable of (train, test)
        An integer is shuffled `KFold`, stratified for classifiers.
    scoring : str, Metric, scorer, or a list or dict of them
        By default ``"accuracy"``, ``"rmse"``, or the model's own ``score`` for a `y` that is
        passed through. Our losses are positive; scikit-learn's names keep their own sign.
        ``"fit_time"`` and ``"predict_time"`` are the estimator's own seconds per split.
    groups : array-like, optional
        Rows of one group stay on one side of every split.
    sample_weight : array-like, optional
        Weights the fit (of a pipeline's last step) and the scores.
    score_weight : array-like, optional
        Weights the scores, in place of `sample_weight`.
    params : dict, optional
        Other arguments of ``fit``; those with a value per row are sliced. With scikit-learn's
        metadata routing on, they go to whichever of model, scorer and splitter requests them.
    pos_label : optional
        The positive class, where labels are not 0/1, -1/1 or booleans.
    pooled : bool, optional
        Score each repeat's held-out predictions together, not each split.
        By default only for leave-one-out.
    train_scores : bool
        Also score each training set.
    keep : {"summary", "scores", "predictions", "models"}
        Each level includes the ones before. ``"summary"`` needs constant memory. A single
        holdout and leave-one-out always keep the predictions that were scored.
    engine : {"auto", "exact", "fast", "generic"}
        ``"auto"`` takes a fast path after checking it against a real fit; ``"exact"``
        does so for exact paths only; ``"fast"`` demands one and skips the check;
        ``"generic"`` always fits the estimator itself.
    on_error : {"record", "raise"}
        A recorded failure scores NaN and is listed in ``failures``. If a model's first
        ten fits fail, or all of them, the cause is raised.
    random_state : int, optional
        Seeds an unseeded splitter, and each unseeded estimator anew for every split.
    n_jobs : int, optional
        As in joblib. It changes no split and no seed.
    progress : bool, optional
        By default a bar appears on a terminal or in a notebook after two seconds.
    checkpoint : path, optional
        The same call resumes from this file, more repeats extend it, and a different
        run is refused.
    mc_tolerance : float or dict by metric, optional
        Stop at the first repeat, from the tenth on, at which every Monte Carlo error
        is below this. The splitter's `n_repeats` is then a ceiling.
    max_time : float, optional
        Stop at the first whole repeat after so many seconds.
    fit_timeout : float, optional
        Seconds after which a generic fit is ended, and recorded as failed.
    inference : {"auto", "quick", "refit"}
        For k-fold and repeated holdouts, ``"quick"`` gives the adjusted t, and ``"refit"`` makes
        the further fits of half-sampling: 120 repeats' worth, on half the rows. ``"auto"`` makes
        them if that adds at most a quarter to the fits, also after an early stop.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = fr.evaluate(Ridge(0.1), X, y, cv=fr.KFold(10, n_repeats=100), random_state=0)
    >>> interval = result.interval("rmse")
    >>> round(interval.low), round(interval.estimate), round(interval.high)
    (51, 55, 59)
    """
    with start_run(
        "evaluate", random_state, n_jobs, progress, checkpoint, fit_timeout, max_time
    ) as runner:
        return run_evaluation(
            runner, estimator, X, y, cv=cv, scoring=scoring, groups=groups,
            sample_weight=sample_weight, score_weight=score_weight, params=params,
            pos_label=pos_label, pooled=pooled, train_scores=train_scores, keep=keep,
            engine=engine, on_error=on_error, mc_tolerance=mc_tolerance, inference=inference,
        )  # fmt: skip


def run_evaluation(
    runner: Runner,
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any,
    scoring: Any,
    pooled: bool | None,
    train_scores: bool,
    keep: str,
    engine: str,
    on_error: str,
    inference: str,
    mc_tolerance: Any = None,
    **data: Any,
) -> Evaluation:
    """`data` holds the keywords of `make_task`."""
    check_keep(keep, runner)
    check_choice("inference", inference, INFERENCES)
    call = Call(runner, estimator, engine, on_error)
    train_scores = check_flag("train_scores", train_scores)
    task, estimators = call.make_task(X, y, scoring, cv, **data), call.estimators.values()
    names, metrics = list(call.estimators), list(call.metrics)
    precision = None if mc_tolerance is None else Precision(mc_tolerance, metrics, len(names))
    plan = make_plan(cv, task, call.seed)
    task = without_unlabelled(task, plan, estimators, call.seed, train_scores)
    for each in estimators:
        warn_if_time_is_shuffled(each, task, plan)
    design = plan.design
    check_n_units(design.n_splits, "split")
    scorer = make_scoring(call.metrics, task.truth, design, pooled, call.raises)
    call.match(
        lambda: _identity.of_data(task, cv) | _identity.of_scoring(scorer, train_scores, keep)
    )
    models = call.models(task, design.n_splits, plan=plan, keep=keep)
    check_kept(keep, task, plan, models, scorer, train_scores)

    tally = empty_tally(names, scorer, design, keep, train_scores)
    job = resampling_job(task, plan, models, tally)
    # A single holdout keeps its predictions, which a longer run on the checkpoint did not.
    job.can_reuse = lambda piece: tally.batches is None or all(each.batch for each in piece)
    if precision is not None:
        job.is_precise = partial(precision.is_met, tally)
        job.units_to_precision = partial(precision.splits_needed, tally)
    stop_reason = runner.run(job)
    tally.finish()
    warn_of_gaps(tally)
    is_old = runner.resumes_version_1
    if inference == "auto" and is_old:
        inference = "quick"
    if wants_halves(inference, design, tally.n_splits, task):
        runner.deadline = math.inf
        add_halves(tally, task, design, models, call.seed, partial(_run_job, runner))
        has_interval = not why_too_few(task.truth, task.groups)
        if inference == "refit" and has_interval and "why no halves" in tally.sums:
            warn(tally.sums["why no halves"], ResamplingWarning)
    return Evaluation._of(tally, design, models, call.seed, task.groups, stop_reason, is_old)


def evaluate_here(
    task: Task, model: Model, metrics: Mapping[str, Metric], cv: Any, seed: int, inference: str
) -> Evaluation:
    """In this thread, with no checks and no warnings. `inference` may be ``"version 1"``."""
    plan = make_plan(cv, task, seed)
    design, is_old = plan.design, inference == "version 1"
    scoring = make_scoring(metrics, task.truth, design, None, model.request.raise_errors)
    tally = empty_tally(["the model"], scoring, design, "scores")
    run_here(task, plan, [model], tally)
    if not is_old and wants_halves(inference, design, tally.n_splits, task):
        add_halves(tally, task, design, [model], seed, run_here)
    return Evaluation._of(tally, design, [model], seed, task.groups, is_of_version_1=is_old)


def _run_job(runner: Runner, task: Task, plan: Plan, models: Sequence[Model], tally: Tally) -> None:
    runner.run(resampling_job(task, plan, models, tally))
    tally.finish()


def empty_tally(
    names: list[str], scoring: Scoring, design: Design, keep: str, train_scores: bool = False
) -> Tally:
    if design.is_single_holdout or design.scheme == "leave_one_out":  # Their intervals need these.
        keep = max(keep, "predictions", key=KEEP_LEVELS.index)
    return Tally.empty(names, scoring, keep, ("test", "train")[: 1 + train_scores])


def check_keep(keep: str, runner: Runner) -> None:
    check_choice("keep", keep, KEEP_LEVELS)
    if keep == "models" and runner.checkpoint is not None:
        raise ValueError(
            "keep='models' cannot be resumed, since a checkpoint holds no fitted models; "
            "use keep='predictions', or leave checkpoint out."
        )
