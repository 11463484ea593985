"""Choose columns one at a time."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from fastresample import metrics
from fastresample._core._checks import check_choice, check_count
from fastresample._core._rng import RandomState
from fastresample._core._targets import kind_of_target
from fastresample._core._task import Task
from fastresample._core._types import Bools
from fastresample._core._warnings import collect_warnings
from fastresample.fitters import _estimators
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters._inner_splits import Choice
from fastresample.fitters._model import Engine, Model
from fastresample.procedures import _identity
from fastresample.procedures._call import model_for
from fastresample.procedures.tuning import _nesting
from fastresample.procedures.tuning._nested import NestedModel
from fastresample.procedures.tuning._search import Search
from fastresample.procedures.tuning._search_tables import Steps
from fastresample.procedures.tuning._selection import Criterion
from fastresample.procedures.tuning._stepwise import NestedStepwise, Path, Stepwise
from fastresample.storage._store import PathLike

_OF_A_SEARCH = Engine("generic", "the estimator is a search itself")


class StepwiseSearch(SelectorMixin, Search):  # type: ignore[misc]
    """Add or drop the most useful column, step by step, and refit on those that remain.

    It predicts, so passing it to `evaluate` is nested resampling. It also transforms,
    so it can select columns for the next step of a pipeline.

    Parameters
    ----------
    estimator : estimator
        It is given arrays, also where X is a frame.
    direction : {"forward", "backward"}
    criterion : {"cv", "bic", "aic"}
        The mean resampled score, or for ``LinearRegression`` and ``LogisticRegression``
        an information criterion, which uses neither `cv` nor `scoring`.
    n_features_to_select : int, optional
        By default the search stops when no step improves the criterion.
        At least one column is always kept.
    cv, scoring, pos_label, pooled, engine, on_error, random_state, n_jobs, progress
        As in `GridSearch`. All steps use the same splits.
    checkpoint, fit_timeout
        As in `evaluate`.

    Attributes
    ----------
    support_ : array of bool
        The columns that were chosen.
    best_params_ : dict
        Their positions, under ``"features"``.
    best_score_ : float
        Their criterion. A resampled score is optimistic, because it chose them.
    best_estimator_ : estimator
        Fitted on those columns of all rows.
    steps_ : Steps
        Print it for a table.

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> fr.StepwiseSearch(LinearRegression(), criterion="bic").fit(X, y).best_params_
    {'features': [1, 2, 3, 4, 5, 8]}
    """

    def __init__(
        self,
        estimator: Any,
        *,
        direction: str = "forward",
        criterion: str = "cv",
        n_features_to_select: int | None = None,
        cv: Any = 5,
        scoring: Any = None,
        pos_label: Any = None,
        pooled: bool | None = None,
        engine: str = "auto",
        on_error: str = "record",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        checkpoint: PathLike | None = None,
        fit_timeout: float | None = None,
    ) -> None:
        self.estimator, self.direction, self.criterion = estimator, direction, criterion
        self.n_features_to_select, self.cv, self.scoring = n_features_to_select, cv, scoring
        self.pos_label, self.pooled, self.engine = pos_label, pooled, engine
        self.on_error, self.random_state = on_error, random_state
        self.n_jobs, self.progress = n_jobs, progress
        self.checkpoint, self.fit_timeout = checkpoint, fit_timeout

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        score_weight: Any = None,
        **params: Any,
    ) -> Self:
        """Choose the columns and refit on them. The arguments are those of `evaluate`."""
        with self._start() as runner:
            X = self._checked(X, reset=True)
            task, cv = self._begin(X, y, sample_weight, groups, score_weight, params)
            seed = runner.seed
            runner.match(lambda: self._parts(task, cv))
            stepwise = self._stepwise(task)
            plan = None if stepwise.information else self._plan(cv, task, seed)
            model = model_for(
                runner, type(self.estimator).__name__, [self.estimator], task,
                {stepwise.criterion.name: stepwise.criterion.metric},
                engine=self.engine, n_splits=None, on_error=self.on_error,
            )  # fmt: skip
            if isinstance(model, NestedModel):  # Its check was for all columns, not for a few.
                model = Model([self.estimator], model.request, model.derived, _OF_A_SEARCH)
            trials = stepwise.trials(task, plan, model)
            # Each stored score is a mean over all splits, so these can neither change nor grow.
            runner.match(lambda: _identity.of_splits(trials.block), "splits")
            with collect_warnings() as log:
                path = stepwise.walk(trials, runner)
            log.report()
            path.warn_of_gaps()
            self._refit(self.estimator, replace(task, X=X[:, path.support]), seed)
            self.support_, self.best_score_ = path.support, path.scores[-1]
            self.best_params_ = self._choice()
            name = stepwise.information or stepwise.criterion.name
            self.steps_ = self._steps(path, name, model.engine, seed)
            return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # A pipeline does not tell whether its steps can take missing values.
        tags.input_tags.allow_nan |= isinstance(self.estimator, Pipeline)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "support_")
        return self.support_

    def _checked(self, X: Any, reset: bool) -> Any:
        is_strict = not self.__sklearn_tags__().input_tags.allow_nan
        return validate_data(
            self, X, reset=reset, accept_sparse=("csr", "csc"),
            dtype="numeric" if is_strict else None, ensure_all_finite=is_strict,
        )  # fmt: skip

    def _winner_input(self, X: Any) -> Any:
        return self._checked(X, reset=False)[:, self.support_]

    def _stepwise(self, task: Task) -> Stepwise:
        check_choice("direction", self.direction, ("forward", "backward"))
        check_choice("criterion", self.criterion, ("cv", "bic", "aic"))
        size, is_forward = self.n_features_to_select, self.direction == "forward"
        size = None if size is None else check_count("n_features_to_select", size)
        if _estimators.is_pairwise(self.estimator):
            raise ValueError(
                "estimator takes a precomputed kernel or distances, which has no columns to "
                "choose; give it the features."
            )
        if self.criterion == "cv":
            return Stepwise(is_forward, size, self._criterion(task))
        final = _estimators.last_step(self.estimator)[1]
        before = [step for _, step in getattr(self.estimator, "steps", [])[:-1]]
        is_plain = all(type(step) is StandardScaler for step in before)
        if not is_plain or type(final) not in (LinearRegression, LogisticRegression):
            raise ValueError(
                f"criterion={self.criterion!r} needs LinearRegression or LogisticRegression, alone "
                f"or after a StandardScaler, not {self.estimator!r:.80}; use criterion='cv'."
            )
        if task.truth.is_passed_through or task.y.ndim > 1:
            is_passed = task.truth.is_passed_through
            what = f"is {kind_of_target(task.y)}" if is_passed else f"has shape {task.y.shape}"
            raise ValueError(
                f"criterion={self.criterion!r} is for one target, but y {what}; use criterion='cv'."
            )
        loss = metrics.log_loss if task.truth.is_classification else metrics.mse
        criterion = Criterion(loss.name, loss, pooled=False, weights="fit")
        return Stepwise(is_forward, size, criterion, self.criterion, bool(final.fit_intercept))

    def _steps(self, path: Path, criterion: str, engine: Engine, seed: int) -> Steps:
        names = getattr(self, "feature_names_in_", range(path.support.size))
        counts = np.arange(len(path.columns))
        is_forward = self.direction == "forward"
        return Steps(
            ["start" if at is None else "add" if is_forward else "drop" for at in path.columns],
            [None if at is None else names[at] for at in path.columns],
            counts + 1 if is_forward else path.support.size - counts,
            np.array(path.scores),
            criterion,
            engine._after(*path.tally.reasons.values()),
            seed,
        )

    def _choice(self) -> Choice:
        return {"features": np.flatnonzero(self.support_).tolist()}

    def _nested(self, outer: Model, task: Task, mode: str) -> Model:
        self._check_options()
        stepwise = self._stepwise(task)
        inner = _nesting.inner_model(outer, [self.estimator], stepwise.criterion, task, mode)
        if task.matrix.obstacle:
            raise NoFastPath(task.matrix.obstacle)
        cv = None if stepwise.information else self.cv
        return NestedStepwise(**_nesting.nested_fields(outer, inner, cv), stepwise=stepwise)
