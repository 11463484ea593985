"""Choose parameters by resampling."""

from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from fastresample._core._checks import check_choice
from fastresample._core._defined import defined_stds
from fastresample._core._rng import RandomState
from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample.fitters._inner_splits import Choice, describe, plain_params
from fastresample.fitters._model import Model
from fastresample.procedures._unlabelled import without_unlabelled
from fastresample.procedures.studies._true_error import check_has_true_value
from fastresample.procedures.tuning import _candidates, _nesting
from fastresample.procedures.tuning._grid import Grid, expand_grid, kinds_of_candidate
from fastresample.procedures.tuning._search import Search, candidate_models
from fastresample.procedures.tuning._search_tables import Candidates
from fastresample.procedures.tuning._selection import required, select
from fastresample.storage._store import PathLike


class GridSearch(Search):
    """Try every combination of parameter values by resampling, and refit the winner.

    It is an estimator itself, so passing it to `evaluate` is nested resampling.

    Parameters
    ----------
    estimator : estimator
    param_grid : dict of lists, or a list of them
        As in scikit-learn's ``GridSearchCV``; at most 10,000 candidates.
    cv : int, splitter or iterable of (train, test)
        An integer is shuffled `KFold`, stratified for classifiers.
    scoring : str, Metric or scorer
        One metric, by default that of `evaluate`. Our losses and times are minimised.
    rule : {"best", "one_se"}
        The first candidate with the best mean score, up to rounding, or the simplest within one
        standard error of it. Stronger penalties, more neighbours and smaller trees are
        simpler; of a parameter that is not known, the values listed first are.
    pos_label, pooled, engine, random_state, n_jobs, progress
        As in `evaluate`. Inside another procedure, that one has the workers.
    checkpoint, fit_timeout
        As in `evaluate`.
    on_error : {"record", "raise"}
        A candidate with a recorded failure cannot win, and one warning says so.

    Attributes
    ----------
    best_params_ : dict
    best_index_ : int
    best_score_ : float
        The winner's mean score. Having won makes it optimistic; see `corrected_score_`.
    best_estimator_ : estimator
        The winner, fitted on all rows.
    candidates_ : Candidates
        Every candidate's scores. Print it for a table.

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = fr.GridSearch(Ridge(), {"alpha": [0.01, 1, 100]}, random_state=0).fit(X, y)
    >>> search.best_params_, round(search.best_score_)
    ({'alpha': 0.01}, 55)
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        cv: Any = 5,
        scoring: Any = None,
        rule: str = "best",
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
        self.estimator, self.param_grid = estimator, param_grid
        self.cv, self.scoring, self.rule = cv, scoring, rule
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
        """Score the candidates and refit the winner. The arguments are those of `evaluate`."""
        with self._start() as runner:
            task, cv = self._begin(X, y, sample_weight, groups, score_weight, params)
            seed = runner.seed
            runner.match(lambda: self._parts(task, cv))
            grid, criterion = expand_grid(self.estimator, self.param_grid), self._criterion(task)
            order, plan = self._order(grid), self._plan(cv, task, seed)
            task = without_unlabelled(task, plan, grid.candidates[:1], seed)
            scoring = criterion.scoring(task.truth, plan.design, self.on_error == "raise")
            models = candidate_models(
                runner, type(self.estimator).__name__, grid.candidates, task, scoring.metrics,
                engine=self.engine, n_splits=runner.planned(plan.design.n_splits),
                plan=plan, on_error=self.on_error,
            )  # fmt: skip
            tally = _candidates.empty_tally(scoring, len(grid.candidates), keep_predictions=True)
            _candidates.score_candidates(runner, task, plan, models, tally)
            _candidates.raise_if_all_failed(tally)
            selection = select(tally, task.groups, task.n_rows, order, seed)
            choices = [plain_params(setting) for setting in grid.settings]
            _candidates.warn_of_gaps(tally, [describe(each) for each in choices], "and cannot win")

            self._refit(grid.candidates[selection.winner], task, seed)
            self.best_index_ = selection.winner
            self.best_params_ = grid.settings[selection.winner]
            self.best_score_ = float(selection.means[selection.winner])
            self._selection = selection
            scores = _candidates.scores_of(tally)[:, 0]
            self.candidates_ = Candidates(
                choices, criterion.name, selection.means, defined_stds(scores), scores,
                tally.sides["test"].n_errors[:, 0], selection.winner,
                models[0].engine._after(*tally.reasons.values()), seed,
                criterion.metric.better == "higher", selection.rule.margin, plan.design.description,
                selection.rule.rounding,
            )  # fmt: skip
            return self

    @property
    def corrected_score_(self) -> float:
        """The winner's score, corrected for selection without any further fit (BBC-CV).

        500 times, the choice is made again on a bootstrap sample of the held-out
        predictions and scored on the rows left over. It is worked out when it is read.
        """
        check_is_fitted(self, "best_estimator_")
        held_out = required(self._selection.held_out, "corrected_score_")
        check_has_true_value({self.candidates_.metric: held_out.metric}, "corrected score")
        return held_out.corrected(self._selection.rule)

    @property
    def n_features_in_(self) -> Any:
        """The number of columns that the winner was fitted on."""
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """Their names, if X had any."""
        return self.best_estimator_.feature_names_in_

    def __dir__(self) -> list[str]:
        # A notebook's display reads all that is listed, and the corrected score is slow or raises.
        names = (name for name in object.__dir__(self) if name != "corrected_score_")
        return [name for name in names if hasattr(self, name)]

    def _kinds(self) -> list[Any]:
        return kinds_of_candidate(self.estimator, self.param_grid)

    def _order(self, grid: Grid) -> Ints | None:
        check_choice("rule", self.rule, ("best", "one_se"))
        return grid.simplest_first if self.rule == "one_se" else None

    def _choice(self) -> Choice:
        return plain_params(self.best_params_)

    def _nested(self, outer: Model, task: Task, mode: str) -> Model:
        self._check_options()
        grid, criterion = expand_grid(self.estimator, self.param_grid), self._criterion(task)
        return _nesting.nested_grid(outer, grid, criterion, self.cv, self._order(grid), task, mode)
