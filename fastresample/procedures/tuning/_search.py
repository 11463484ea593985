"""What our searches share: their arguments, and their face to scikit-learn."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fastresample._core._checks import listing
from fastresample._core._features import count_rows, has_rows, sliceable
from fastresample._core._rng import RandomState
from fastresample._core._targets import is_unreadable
from fastresample._core._task import Task, make_task
from fastresample._core._warnings import collect_warnings
from fastresample.engine._runner import Runner, start_run
from fastresample.fitters import _estimators
from fastresample.fitters._generic import Refitter
from fastresample.fitters._inner_splits import InnerSplits, OwnSearch
from fastresample.fitters._model import Engine, Model
from fastresample.fitters._own_validation import warn_if_time_is_shuffled
from fastresample.fitters._protocol import Request
from fastresample.metrics import roc_auc
from fastresample.metrics._custom import takes_argument
from fastresample.metrics._metric import Metric
from fastresample.procedures import _identity, _setup
from fastresample.procedures._call import model_for
from fastresample.procedures._passing import metrics_for
from fastresample.procedures._recipients import routed_task, served
from fastresample.procedures.tuning._grid import rank_differently
from fastresample.procedures.tuning._selection import Criterion
from fastresample.splitters._plan import Plan
from fastresample.splitters._resolve import make_plan
from fastresample.storage._store import PathLike


def _winner_has(method: str) -> Callable[[Any], bool]:
    return lambda search: all(hasattr(each, method) for each in search._possible_winners())


def _gives_decisions(search: Any) -> bool:
    """Also if nothing else lets every candidate rank rows, whichever of them wins."""
    if _winner_has("decision_function")(search):
        return True
    return rank_differently(search._kinds(), {"roc_auc": roc_auc})


def candidate_models(
    runner: Runner,
    name: str,
    candidates: Sequence[Any],
    task: Task,
    metrics: Mapping[str, Metric],
    **options: Any,
) -> list[Model]:
    """One model for all candidates, unless each must be asked for its own kind of score."""
    if options["engine"] == "fast" or not rank_differently(candidates, metrics):
        return [model_for(runner, name, candidates, task, metrics, **options)]
    options["engine"] = "generic"
    models = (model_for(runner, name, [each], task, metrics, **options) for each in candidates)
    engine = Engine("generic", "the candidates differ in what they can predict")
    return [replace(model, engine=engine) for model in models]


class Search(OwnSearch, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    cv: Any
    scoring: Any
    pos_label: Any
    pooled: bool | None
    engine: str
    on_error: str
    random_state: RandomState
    n_jobs: int | None
    progress: bool | None
    checkpoint: PathLike | None
    fit_timeout: float | None
    best_estimator_: Any

    @property
    def classes_(self) -> Any:
        """The class labels, if the estimator is a classifier."""
        return self.best_estimator_.classes_

    @available_if(_winner_has("predict"))  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> Any:
        """Predict with the winner, as refitted on all rows."""
        return self._ask("predict", X)

    @available_if(_winner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The winner's class probabilities."""
        return self._ask("predict_proba", X)

    @available_if(_winner_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of the winner's class probabilities."""
        return self._ask("predict_log_proba", X)

    @available_if(_gives_decisions)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """The winner's decision values, or its probabilities if only its rivals have those."""
        check_is_fitted(self, "best_estimator_")
        if hasattr(self.best_estimator_, "decision_function"):
            return self._ask("decision_function", X)
        table = self._ask("predict_proba", X)
        return table[:, 1] - table[:, 0] if table.shape[1] == 2 else table

    @available_if(_winner_has("score"))  # type: ignore[untyped-decorator]
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """The winner's own ``score``, such as accuracy or R², whatever `scoring` is."""
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._ask("score", X, *([] if y is None else [y]), **weighted)

    def get_metadata_routing(self) -> Any:
        """Request what the estimator and the scorer do, unless `set_fit_request` was called."""
        own = super().get_metadata_routing()
        if any(alias is not None for alias in own.fit.requests.values()):
            return own
        own.fit.add_request(param="sample_weight", alias=UNUSED)
        own.fit.add_request(param="groups", alias=True)
        own.fit.add_request(param="score_weight", alias=True)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(own)
        for name, callee in (("estimator", "fit"), ("scoring", "score")):
            mapping = MethodMapping().add(caller="fit", callee=callee)
            mapping.add(caller="fit_transform", callee=callee)
            router.add(**{name: getattr(self, name)}, method_mapping=mapping)
        return router

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = _estimators.needs_target(self.estimator)
        if (own := _estimators.tags_of(self.estimator)) is not None:
            tags.estimator_type = own.estimator_type
            tags.input_tags = deepcopy(own.input_tags)
            tags.classifier_tags = deepcopy(own.classifier_tags)
            tags.regressor_tags = deepcopy(own.regressor_tags)
            tags.target_tags.multi_output = own.target_tags.multi_output
        return tags

    def _kinds(self) -> list[Any]:
        """Candidates that, between them, show which methods a winner may have."""
        return [self.estimator]

    def _possible_winners(self) -> list[Any]:
        return [self.best_estimator_] if hasattr(self, "best_estimator_") else self._kinds()

    def _winner_input(self, X: Any) -> Any:
        return X

    def _ask(self, method: str, X: Any, *more: Any, **options: Any) -> Any:
        check_is_fitted(self, "best_estimator_")
        return getattr(self.best_estimator_, method)(self._winner_input(X), *more, **options)

    def _check_options(self) -> None:
        _estimators.check_estimator("estimator", self.estimator)
        _setup.check_run_options(self.engine, self.on_error)

    def _metrics(self, task: Task) -> dict[str, Metric]:
        return metrics_for(task, self.scoring, {type(self.estimator).__name__: self.estimator})

    def _criterion(self, task: Task) -> Criterion:
        metrics = self._metrics(task)
        if len(metrics) > 1:
            raise ValueError(f"scoring names {listing(metrics)}; a search needs one to choose by.")
        ((name, metric),) = metrics.items()
        if metric.better is None:
            raise ValueError(
                f"scoring={name!r} is neither better when higher nor when lower, so it cannot "
                "choose a winner; use a loss or a score."
            )
        return Criterion(name, served(metric, task, [self.estimator]), self.pooled, self.pos_label)

    def _begin(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        score_weight: Any,
        params: Mapping[str, Any],
    ) -> tuple[Task, Any]:
        self._check_options()
        # scikit-learn's conventions fix the wording of these three errors.
        if y is None and _estimators.needs_target(self.estimator):
            raise ValueError("A search requires y to be passed, but the target y is None.")
        X = np.asarray(X) if hasattr(X, "__array__") and not has_rows(X) else X
        if count_rows(sliceable("X", X)) < 2:
            raise ValueError(f"X has {count_rows(X)} sample(s); a search needs at least 2 rows.")
        if np.asarray(y).dtype.kind == "c":
            raise ValueError("Complex data not supported; y must hold real numbers or labels.")
        if np.asarray(y).shape[1:] == (1,) and not get_tags(self).target_tags.multi_output:
            y = column_or_1d(y, warn=True)
        if _estimators.is_classifier(self.estimator) and not is_unreadable(y):
            with collect_warnings():
                check_classification_targets(y)

        of_classes = _setup.is_classification({"": self.estimator}, y, self.scoring)
        cv, pos_label = self.cv, self.pos_label
        if isinstance(cv, InnerSplits):
            groups = cv.groups if groups is None else groups
            score_weight = cv.score_weights if score_weight is None else score_weight
            pos_label = cv.pos_label if pos_label is None and of_classes else pos_label
            final = _estimators.last_step(self.estimator)[1]
            takes_weights = hasattr(final, "fit") and takes_argument(final.fit, "sample_weight")
            if sample_weight is None and takes_weights:
                sample_weight = cv.fit_weights
            cv = cv.cv
        task = make_task(
            X,
            y,
            is_classification=of_classes,
            groups=groups,
            sample_weight=sample_weight,
            score_weight=score_weight,
            params=params,
            pos_label=pos_label,
        )
        return routed_task(task, self._metrics(task), cv), cv

    def _plan(self, cv: Any, task: Task, seed: int) -> Plan:
        try:
            plan = make_plan(cv, task, seed)
        except ValueError as error:
            if isinstance(self.cv, InnerSplits):
                error.add_note(
                    f"This is the cv of {type(self).__name__}, which splits one outer training "
                    "set. The copies of a row in a bootstrap sample count as a group there."
                )
            raise
        warn_if_time_is_shuffled(self.estimator, task, plan)
        return plan

    def _start(self) -> AbstractContextManager[Runner]:
        options = self.random_state, self.n_jobs, self.progress, self.checkpoint, self.fit_timeout
        return start_run(type(self).__name__, *options)

    def _parts(self, task: Task, cv: Any) -> _identity.Parts:
        # The rule picks among the stored scores, and the others change none of them.
        free = ("estimator", "cv", "rule", "random_state", "n_jobs", "progress", "checkpoint")
        own = {name: value for name, value in self.get_params(False).items() if name not in free}
        return (
            own
            | _identity.of_estimator("the estimator", self.estimator)
            | _identity.of_data(task, cv)
        )

    def _refit(self, winner: Any, task: Task, seed: int) -> None:
        refitter = Refitter(winner, task, Request(frozenset(), seed))
        self.best_estimator_ = refitter.fit(np.arange(task.n_rows), -1)
