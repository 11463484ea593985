"""Train and test scores against a parameter, and against the training size."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastresample._core._checks import listing
from fastresample._core._features import has_rows
from fastresample._core._rng import RandomState
from fastresample._core._task import Task, make_task
from fastresample.engine._runner import Runner, start_run
from fastresample.engine._scorer import make_scoring
from fastresample.fitters._estimators import check_estimator
from fastresample.fitters._inner_splits import describe, plain_params
from fastresample.fitters._model import Model
from fastresample.fitters._own_validation import warn_if_time_is_shuffled
from fastresample.metrics._lookup import resolve_scoring
from fastresample.procedures import _identity, _setup
from fastresample.procedures._recipients import settle_recipients
from fastresample.procedures._unlabelled import without_unlabelled
from fastresample.procedures.tuning._candidates import CandidatesJob, Scoreboard, ScoresOnly
from fastresample.procedures.tuning._grid import expand_grid
from fastresample.procedures.tuning._score_curve import ScoreCurve
from fastresample.procedures.tuning._search import candidate_models
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Plan
from fastresample.splitters._resolve import make_plan
from fastresample.splitters._thinned import Replayed, Thinned
from fastresample.storage._store import PathLike

_CONSEQUENCE = "which their means leave out"


def validation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    param_name: str,
    param_range: Any,
    cv: Any = 10,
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
    fit_timeout: float | None = None,
) -> ScoreCurve:
    """Score each value of one parameter on the training sets and on the test sets.

    Parameters
    ----------
    estimator : estimator
    param_name : str
        As for ``set_params``, such as ``"svc__gamma"`` in a pipeline.
    param_range : list or array
        All values see the same splits. The other arguments are those of `evaluate`.

    Returns
    -------
    ScoreCurve

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> curve = fr.validation_curve(
    ...     Ridge(), X, y, param_name="alpha", param_range=[0.1, 10], random_state=0
    ... )
    >>> curve.estimate(on="train").round().tolist(), curve.estimate().round().tolist()
    ([54.0, 70.0], [54.0, 70.0])
    """
    with start_run(
        "validation_curve", random_state, n_jobs, progress, checkpoint, fit_timeout
    ) as runner:
        run = _Run(estimator, y, scoring, pooled, engine, on_error, runner)
        task = make_task(
            X, y, is_classification=run.is_classification, groups=groups, params=params,
            sample_weight=sample_weight, score_weight=score_weight, pos_label=pos_label,
        )  # fmt: skip
        grid = expand_grid(estimator, {param_name: param_range}, "The curve's grid")
        task, plan = run.plan(task, cv)
        run.match(task, cv, param_range=grid.settings)
        models = run.models(grid.candidates, task, plan.design.n_splits)
        board = run.score(task, plan, models)
        board.raise_if_all_failed()
        points = [plain_params(setting) for setting in grid.settings]
        board.warn_of_gaps([describe(point) for point in points], _CONSEQUENCE)
        values = [point[param_name] for point in points]
        return run.curve(
            param_name, values, board, models[0], f"Validation curve, {plan.design.description}"
        )


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    train_sizes: Any = (0.1, 0.25, 0.5, 0.75, 1.0),
    cv: Any = 10,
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
    fit_timeout: float | None = None,
) -> ScoreCurve:
    """Score models that were fitted on growing parts of each training set.

    The parts are random and nested. They keep the shares of the classes; with `groups`
    they grow group by group, and in a split by time they hold the latest rows.

    Parameters
    ----------
    estimator : estimator
    train_sizes : list or array
        Integers count rows; floats up to 1.0 are shares of each training set. All sizes
        see the same test sets. The other arguments are those of `evaluate`.

    Returns
    -------
    ScoreCurve

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> curve = fr.learning_curve(LinearRegression(), X, y, train_sizes=[20, 300], random_state=0)
    >>> gap = curve.estimate() - curve.estimate(on="train")
    >>> curve.values, bool(gap[0] > 10 * gap[1])
    ([20, 300], True)
    """
    with start_run(
        "learning_curve", random_state, n_jobs, progress, checkpoint, fit_timeout
    ) as runner:
        sizes = _checked_sizes(train_sizes)
        run = _Run(estimator, y, scoring, pooled, engine, on_error, runner)
        task = make_task(
            X, y, is_classification=run.is_classification, groups=groups, params=params,
            sample_weight=sample_weight, score_weight=score_weight, pos_label=pos_label,
        )  # fmt: skip
        task, plan = run.plan(task, cv)
        layout = Layout.of(task)
        plan = plan if plan.is_random_access else Replayed(plan)
        plans = [Thinned(plan, layout, size, run.seed) for size in sizes]
        # The first split shows at once whether there are so many rows.
        counts = [each.block(0, 1).n_train_entries for each in plans]
        run.match(task, cv, train_sizes=sizes)
        models = run.models([estimator], task, (plan.design.n_splits or 1) * len(sizes))
        boards = [
            run.score(task, each, models, gives_up=count == max(counts))
            for each, count in zip(plans, counts, strict=True)
        ]
        board = Scoreboard.side_by_side(boards)
        board.raise_if_all_failed()
        means = [each.n_train_rows / each.n_splits for each in boards]
        values = [int(mean) if mean.is_integer() else mean for mean in means]
        board.warn_of_gaps([f"train_size={value:g}" for value in values], _CONSEQUENCE)
        return run.curve(
            "train_size", values, board, models[0], f"Learning curve, {plan.design.description}"
        )


def _checked_sizes(train_sizes: Any) -> list[float]:
    sizes: list[float] = []
    for size in train_sizes if has_rows(train_sizes) else [None]:
        if isinstance(size, numbers.Integral) and not isinstance(size, bool) and int(size) >= 1:
            sizes.append(int(size))
        elif isinstance(size, float | np.floating) and 0 < size <= 1:
            sizes.append(float(size))
        else:
            shown = f"[{listing(train_sizes)}]" if has_rows(train_sizes) else repr(train_sizes)
            raise ValueError(
                f"train_sizes={shown} is not valid; list counts of rows as integers, "
                "or shares above 0 and up to 1.0."
            )
    if not sizes:
        raise ValueError("train_sizes is empty; list at least one size.")
    return sizes


class _Run:
    """The checked options of one curve."""

    def __init__(
        self,
        estimator: Any,
        y: Any,
        scoring: Any,
        pooled: bool | None,
        engine: str,
        on_error: str,
        runner: Runner,
    ) -> None:
        if isinstance(estimator, Mapping):
            raise TypeError("estimator is a dict, but a curve is of one model; draw one for each.")
        check_estimator("estimator", estimator)
        _setup.check_run_options(engine, on_error)
        self._name, self._pooled, self._runner = type(estimator).__name__, pooled, runner
        self._engine, self._on_error = engine, on_error
        self._estimator, self.seed = estimator, runner.seed
        self.is_classification = _setup.is_classification({self._name: estimator}, y, scoring)
        self._metrics = resolve_scoring(scoring, self.is_classification)

    def plan(self, task: Task, cv: Any) -> tuple[Task, Plan]:
        task, self._metrics = settle_recipients(task, self._metrics, [self._estimator], cv)
        plan = make_plan(cv, task, self.seed)
        warn_if_time_is_shuffled(self._estimator, task, plan)
        return without_unlabelled(task, plan, [self._estimator], self.seed, True), plan

    def match(self, task: Task, cv: Any, **settings: Any) -> None:
        named, options = {self._name: self._estimator}, (self._engine, self._on_error)
        self._runner.match(
            lambda: (
                _identity.of_call(named, self._metrics, *options)
                | _identity.of_data(task, cv)
                | {"pooled": self._pooled, **settings}
            )
        )

    def models(self, candidates: Sequence[Any], task: Task, n_splits: int | None) -> list[Model]:
        return candidate_models(
            self._runner, self._name, candidates, task, self._metrics,
            seed=self.seed, engine=self._engine, n_splits=self._runner.planned(n_splits),
            on_error=self._on_error,
        )  # fmt: skip

    def score(
        self, task: Task, plan: Plan, models: Sequence[Model], gives_up: bool = True
    ) -> Scoreboard:
        raises = self._on_error == "raise"
        scoring = make_scoring(self._metrics, task.truth, plan.design, self._pooled, raises)
        self._runner.match(lambda: _identity.of_scoring(scoring), "scoring")
        n_candidates = sum(len(model.candidates) for model in models)
        board = Scoreboard.empty(ScoresOnly.like(scoring), n_candidates, False)
        job = CandidatesJob(task, plan, models, board, train_scores=True, gives_up=gives_up)
        self._runner.run(job)
        board.finish()
        return board

    def curve(
        self, name: str, values: list[Any], board: Scoreboard, model: Model, title: str
    ) -> ScoreCurve:
        engine = model.engine._after(board.n_fallbacks, board.reasons)
        scores = {side: board.scores(side) for side in ("train", "test")}
        metrics = list(self._metrics)
        return ScoreCurve(name, values, metrics, engine, self.seed, scores, board.n_errors, title)
