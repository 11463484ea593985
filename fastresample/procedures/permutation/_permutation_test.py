"""Whether models score better than they do on shuffled targets."""

import math
from collections.abc import Mapping
from typing import Any

from fastresample._core._checks import check_count
from fastresample._core._rng import RandomState
from fastresample._core._task import Task
from fastresample.engine._limits import check_permutations
from fastresample.engine._reducing import Tally
from fastresample.engine._resampling import resampling_job
from fastresample.engine._runner import start_run
from fastresample.engine._scorer import make_scoring
from fastresample.fitters._own_validation import warn_if_time_is_shuffled
from fastresample.metrics._timings import refuse_timings
from fastresample.procedures import _identity
from fastresample.procedures._call import Call
from fastresample.procedures._unlabelled import without_unlabelled
from fastresample.procedures.permutation._null import NullWork
from fastresample.procedures.permutation._redrawing import Redrawer, reusable
from fastresample.procedures.permutation._result import PermutationTest
from fastresample.procedures.permutation._shuffles import Shuffler
from fastresample.splitters._plan import Plan
from fastresample.storage._store import PathLike


def permutation_test(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    n_permutations: int = 999,
    shuffle: str = "auto",
    scoring: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    score_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    pos_label: Any = None,
    pooled: bool | None = None,
    engine: str = "auto",
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    max_time: float | None = None,
    fit_timeout: float | None = None,
) -> PermutationTest:
    """Test whether models score better than they would if y had nothing to do with X.

    The whole evaluation is run again on each permutation of y, and the p-value is the
    share of them that score at least as well.

    Parameters
    ----------
    estimator : estimator or dict of estimators
        All models see the same permutations and splits. Tuning and selection belong inside
        the estimator, so that each permutation repeats them.
    X, y : array-like
    cv : int, splitter or iterable of (train, test)
        As in `evaluate`. A splitter that reads y, as a stratified one does, draws its splits
        again for each permutation, which keeps the test exact.
    n_permutations : int
        The p-value is at least ``1 / (n_permutations + 1)``. Raising it leaves the earlier
        permutations unchanged, and extends a checkpoint.
    shuffle : {"auto", "rows", "within_groups", "groups"}
        Which rows swap targets: any; those of one group; or whole groups, each of which must
        have a single target. ``"auto"`` takes ``"rows"`` without `groups`, ``"groups"`` when y
        is constant in every group, and else ``"within_groups"``.
    scoring, groups, pos_label, pooled
        As in `evaluate`. A loss counts as better when it is lower.
    sample_weight, score_weight, params
        As in `evaluate`. They stay with the rows of X, unless the class alone decides them,
        as it does balancing weights; those move with y.
    engine, on_error, random_state, n_jobs, progress, checkpoint, fit_timeout
        As in `evaluate`. The seed also decides the permutations.
    max_time : float, optional
        Stop permuting after so many seconds, and test against the permutations done.

    Returns
    -------
    PermutationTest

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = fr.permutation_test(Ridge(0.1), X, y, random_state=0)
    >>> round(result.estimate()), round(result.null_scores().mean()), result.pvalue()
    (54, 78, 0.001)
    """
    n_permutations = check_count("n_permutations", n_permutations)
    if y is None:
        raise ValueError("y is None, but a permutation test shuffles it; pass the targets.")
    with start_run(
        "permutation_test", random_state, n_jobs, progress, checkpoint, fit_timeout, max_time
    ) as runner:
        call, cv = Call(runner, estimator, engine, on_error), reusable(cv)
        task = call.make_task(
            X, y, scoring, cv, groups=groups, sample_weight=sample_weight,
            score_weight=score_weight, params=params, pos_label=pos_label,
        )  # fmt: skip
        shuffler, redrawer = Shuffler.of(shuffle, task, call.seed), Redrawer.of(cv, task, call.seed)
        plan = redrawer.plan(task)
        design, names = plan.design, list(call.estimators)
        check_permutations(n_permutations, design.n_splits, len(names) * len(call.metrics))
        _check_testable(call, task, plan)
        redrawer.warn_if_balanced(task, plan, shuffler)
        scorer = make_scoring(call.metrics, task.truth, design, pooled, call.raises, is_brief=True)
        own_parts = {"shuffle": shuffler.mode, **_identity.of_scoring(scorer)}
        call.match(lambda: _identity.of_data(task, cv) | own_parts)
        n_splits = design.n_splits and design.n_splits * (n_permutations + 1)
        models = call.models(task, n_splits, plan=plan)

        observed = Tally.empty(names, scorer, "summary")
        deadline, runner.deadline = runner.deadline, math.inf  # The estimate needs all its splits.
        runner.run(resampling_job(task, plan, models, observed))
        observed.finish()
        runner.deadline = deadline
        work = NullWork(task, models, scorer, observed.roots, shuffler, redrawer)
        null = work.empty_tally(names)
        runner.run(work.job(n_permutations, null))
        engines = [model.engine for model in models]
        result = PermutationTest(observed, null, engines, call.seed, shuffler.mode, n_permutations)
        result._warn()
        return result


def _check_testable(call: Call, task: Task, plan: Plan) -> None:
    refuse_timings(call.metrics, "a permutation test asks whether predictions beat chance")
    for name, metric in call.metrics.items():
        if metric.better is None:
            raise ValueError(
                f"scoring={name!r} is better neither higher nor lower, so no permutation can be "
                "said to beat it; use a score or a loss."
            )
    if without_unlabelled(task, plan, call.estimators.values(), call.seed) is not task:
        raise ValueError(
            "y marks unlabelled rows with -1, which shuffling would move into the test sets; "
            "pass the labelled rows alone."
        )
    for each in call.estimators.values():
        warn_if_time_is_shuffled(each, task, plan)
