"""Train and test scores against a parameter, and against the training size."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastresample._core._checks import listing
from fastresample._core._features import has_rows
from fastresample._core._rng import RandomState
from fastresample._core._task import Task
from fastresample.engine._reducing import Tally
from fastresample.engine._runner import Runner, start_run
from fastresample.engine._scorer import make_scoring
from fastresample.fitters._inner_splits import describe, plain_params
from fastresample.fitters._model import Model
from fastresample.fitters._own_validation import warn_if_time_is_shuffled
from fastresample.procedures import _identity
from fastresample.procedures._call import Call
from fastresample.procedures._merging import merged
from fastresample.procedures._unlabelled import without_unlabelled
from fastresample.procedures.tuning import _candidates
from fastresample.procedures.tuning._grid import expand_grid
from fastresample.procedures.tuning._score_curve import ScoreCurve
from fastresample.procedures.tuning._search import candidate_models
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Plan
from fastresample.splitters._resolve import make_plan
from fastresample.splitters._thinned import Replayed, Thinned
from fastresample.storage._store import PathLike

_SIDES = ("train", "test")


def validation_curve(
    estimator: Any,
    X: Any,
    y: Any = None,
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
        curve = _Curve(runner, estimator, engine, on_error, pooled)
        task, plan = curve.plan(
            X, y, scoring, cv, groups=groups, params=params, sample_weight=sample_weight,
            score_weight=score_weight, pos_label=pos_label,
        )  # fmt: skip
        grid = expand_grid(estimator, {param_name: param_range}, "The curve's grid")
        curve.match_curve(task, cv, param_range=grid.settings)
        models = curve.candidates(grid.candidates, task, plan.design.n_splits)
        tally = curve.score(task, plan, models)
        points = [plain_params(setting) for setting in grid.settings]
        values = [point[param_name] for point in points]
        title = f"Validation curve, {plan.design.description}"
        return curve.result(param_name, values, list(map(describe, points)), tally, models, title)


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any = None,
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
        curve = _Curve(runner, estimator, engine, on_error, pooled)
        task, plan = curve.plan(
            X, y, scoring, cv, groups=groups, params=params, sample_weight=sample_weight,
            score_weight=score_weight, pos_label=pos_label,
        )  # fmt: skip
        layout = Layout.of(task)
        plan = plan if plan.is_random_access else Replayed(plan)
        plans = [Thinned(plan, layout, size, curve.seed) for size in sizes]
        # The first split shows at once whether there are so many rows.
        counts = [each.block(0, 1).n_train_entries for each in plans]
        curve.match_curve(task, cv, train_sizes=sizes)
        models = curve.candidates([estimator], task, (plan.design.n_splits or 1) * len(sizes))
        tallies = [
            curve.score(task, each, models, gives_up=count == max(counts))
            for each, count in zip(plans, counts, strict=True)
        ]
        means = [each.n_train_rows / each.n_splits for each in tallies]
        values = [int(mean) if mean.is_integer() else mean for mean in means]
        labels = [f"train_size={value:g}" for value in values]
        blank = _candidates.empty_tally(tallies[0].scoring, len(sizes), False, _SIDES)
        title = f"Learning curve, {plan.design.description}"
        return curve.result("train_size", values, labels, merged(tallies, blank), models, title)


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


class _Curve(Call):
    def __init__(
        self, runner: Runner, estimator: Any, engine: str, on_error: str, pooled: bool | None
    ) -> None:
        if isinstance(estimator, Mapping):
            raise TypeError("estimator is a dict, but a curve is of one model; draw one for each.")
        super().__init__(runner, estimator, engine, on_error)
        self._estimator, self._pooled = estimator, pooled

    def plan(self, X: Any, y: Any, scoring: Any, cv: Any, **data: Any) -> tuple[Task, Plan]:
        task = self.make_task(X, y, scoring, cv, **data)
        plan = make_plan(cv, task, self.seed)
        warn_if_time_is_shuffled(self._estimator, task, plan)
        return without_unlabelled(task, plan, [self._estimator], self.seed, True), plan

    def match_curve(self, task: Task, cv: Any, **settings: Any) -> None:
        self.match(lambda: _identity.of_data(task, cv) | {"pooled": self._pooled, **settings})

    def candidates(
        self, candidates: Sequence[Any], task: Task, n_splits: int | None
    ) -> list[Model]:
        (name,), options = self.estimators, self.options(n_splits)
        return candidate_models(self.runner, name, candidates, task, self.metrics, **options)

    def score(
        self, task: Task, plan: Plan, models: Sequence[Model], gives_up: bool = True
    ) -> Tally:
        scoring = make_scoring(
            self.metrics, task.truth, plan.design, self._pooled, self.raises, is_brief=True
        )
        self.runner.match(lambda: _identity.of_scoring(scoring), "scoring")
        n_candidates = sum(len(model.candidates) for model in models)
        tally = _candidates.empty_tally(scoring, n_candidates, False, _SIDES)
        _candidates.score_candidates(self.runner, task, plan, models, tally, gives_up)
        return tally

    def result(
        self,
        name: str,
        values: list[Any],
        labels: list[str],
        tally: Tally,
        models: Sequence[Model],
        title: str,
    ) -> ScoreCurve:
        _candidates.raise_if_all_failed(tally)
        _candidates.warn_of_gaps(tally, labels, "which their means leave out")
        engine, n_failed = (
            models[0].engine._after(*tally.reasons.values()),
            tally.sides["test"].n_errors,
        )
        scores = {on: _candidates.scores_of(tally, on) for on in _SIDES}
        return ScoreCurve(
            name,
            values,
            list(self.metrics),
            engine,
            self.seed,
            scores,
            n_failed,
            title,
            tally.roots,
        )
