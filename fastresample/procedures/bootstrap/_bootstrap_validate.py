"""Bootstrap estimates of performance, all from one pass of fits."""

from collections.abc import Mapping
from typing import Any

from fastresample._core._checks import check_choice
from fastresample._core._rng import RandomState
from fastresample._core._task import Task
from fastresample.engine._limits import check_kept_samples
from fastresample.engine._reducing import KEEP_LEVELS
from fastresample.engine._resampling import resampling_job, run_here
from fastresample.engine._runner import start_run
from fastresample.engine._scorer import Scoring
from fastresample.fitters._model import Model
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import at_full_size
from fastresample.metrics._timings import refuse_timings
from fastresample.procedures import _identity
from fastresample.procedures._call import Call
from fastresample.procedures._further_fits import INFERENCES
from fastresample.procedures._own_score import with_own_sums_at_full_size
from fastresample.procedures.bootstrap._bootstrapping import BootstrapWork, estimates
from fastresample.procedures.bootstrap._two_stage import add_two_stages, wants_two_stages
from fastresample.procedures.bootstrap._validation import BootstrapValidation
from fastresample.splitters._bootstrap import Bootstrap
from fastresample.splitters._layout import Layout
from fastresample.splitters._resamples import make_bootstrap_plan
from fastresample.storage._store import PathLike

_BOOTSTRAP = Bootstrap(200)


def bootstrap_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any = _BOOTSTRAP,
    scoring: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    score_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    pos_label: Any = None,
    keep: str = "scores",
    engine: str = "auto",
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    fit_timeout: float | None = None,
    inference: str = "auto",
) -> BootstrapValidation:
    """Estimate by the bootstrap how well models fitted on all rows do on unseen data.

    One fit on all rows and one per sample give the apparent, out-of-bag, leave-one-out
    bootstrap, .632, .632+ and optimism-corrected scores.

    Parameters
    ----------
    estimator : estimator or dict of estimators
        All models see the same samples. Tuning and selection belong inside the
        estimator, so that each sample repeats them.
    X, y : array-like
    cv : Bootstrap or iterable
        Explicit resamples are arrays of rows drawn with replacement, or pairs of such
        an array and its out-of-bag rows.
    scoring, groups, sample_weight, score_weight, params, pos_label
        As in `evaluate`. With groups, whole groups are drawn.
    keep : {"summary", "scores", "predictions"}
        The shifted interval needs ``"scores"``. ``"predictions"`` adds every sample's
        predictions for all rows, up to 16 GiB, for the calibration curve and instability.
    engine, on_error, random_state, n_jobs, progress
        As in `evaluate`. A failure of the fit on all rows is always raised.
    checkpoint, fit_timeout
        As in `evaluate`.
    inference : {"auto", "quick", "refit"}
        ``"quick"`` gives the shifted interval. ``"refit"`` makes the further fits of the two-stage
        one: 11 for each of the first 1,000 samples. ``"auto"`` makes them if that adds at most a
        quarter to the fits, which is from 44,000 samples on.

    Returns
    -------
    BootstrapValidation

    Warns
    -----
    ResamplingWarning
        If a model nearly interpolates its training rows, so that the optimism-corrected
        and .632 scores are too good.

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = fr.bootstrap_validate(LinearRegression(), X, y, scoring="r2", random_state=0)
    >>> round(result.estimate(method="apparent"), 2), round(result.estimate(), 2)
    (0.52, 0.5)
    """
    with start_run(
        "bootstrap_validate", random_state, n_jobs, progress, checkpoint, fit_timeout
    ) as runner:
        check_choice("keep", keep, KEEP_LEVELS[:3])
        check_choice("inference", inference, INFERENCES)
        call = Call(runner, estimator, engine, on_error)
        task = call.make_task(
            X, y, scoring, cv, groups=groups, sample_weight=sample_weight,
            score_weight=score_weight, params=params, pos_label=pos_label,
        )  # fmt: skip
        plan = make_bootstrap_plan(cv, task, call.seed)
        refuse_timings(call.metrics, "bootstrap validation corrects scores for overfitting")
        call.metrics = with_own_sums_at_full_size(call.metrics, task)
        for metric in call.metrics.values():
            metric._check(task.truth)
        kept = {}  # Earlier releases' checkpoints have no such part.
        if keep == "predictions":
            check_kept_samples(plan.design.n_splits, task.truth, task.n_rows, len(call.estimators))
            kept["keep"] = True
        call.match(lambda: _identity.of_data(task, cv) | kept)
        models = call.models(task, plan.design.n_splits, plan=plan, keep=keep)
        work = BootstrapWork(_scoring(call.metrics, task, call.raises), keep=keep)
        tally = work.empty_tally(list(call.estimators))
        runner.run(resampling_job(task, plan, models, tally, work))
        work.finish(tally)
        stratify = cv.stratify if isinstance(cv, Bootstrap) else False
        tally.sums["is stratified"] = stratify is not False
        tally.sums["groups"] = task.groups
        if wants_two_stages(inference, tally.n_splits):
            add_two_stages(tally, task, models, stratify, runner)
        result = BootstrapValidation(tally, [model.engine for model in models], call.seed)
        result._warn()
        return result


def bootstrap_estimates(
    task: Task,
    model: Model,
    metrics: Mapping[str, Metric],
    seed: int,
    *,
    cv: Bootstrap = _BOOTSTRAP,
    with_optimism: bool = True,
) -> dict[str, dict[str, float]]:
    """By metric and method, in this thread, with no checks and no warnings.

    Failed fits are left out, unless `bootstrap_validate` would raise their cause. Without
    optimism, that estimate is NaN, and only out-of-bag rows are predicted.
    """
    work = BootstrapWork(_scoring(metrics, task, False), with_optimism)
    tally = work.empty_tally(["the model"])
    run_here(task, cv._bind(Layout.of(task), seed), [model], tally, work)
    return {name: estimates(tally, cell) for cell, name in enumerate(metrics)}


def _scoring(metrics: Mapping[str, Metric], task: Task, raise_errors: bool) -> Scoring:
    comparable = {name: at_full_size(metric, task.truth) for name, metric in metrics.items()}
    return Scoring(comparable, task.truth, raise_errors=raise_errors)
