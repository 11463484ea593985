"""Recognise a search that is being resampled, and keep it on the fast path."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, check_cv

from fastresample import _sklearn
from fastresample._core._predictions import Output
from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample._sklearn import has_callbacks
from fastresample.fitters import _estimators
from fastresample.fitters._check import Yardstick
from fastresample.fitters._choice import (
    NOT_EXACT,
    check_needs_no_real_fits,
    choose_engine,
    generic_engine,
)
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters._inner_splits import holds_own_search, plain_params
from fastresample.fitters._model import Engine, Model
from fastresample.fitters._protocol import Request
from fastresample.fitters._registry import why_score_is_its_own
from fastresample.fitters._routing import declines_weights, is_routing
from fastresample.fitters._transforming import Transformer
from fastresample.metrics._lookup import resolve_scoring
from fastresample.procedures._models import make_request
from fastresample.procedures.tuning._grid import Grid, drawn_grid, expand_grid, rank_differently
from fastresample.procedures.tuning._nested import NestedModel
from fastresample.procedures.tuning._nested_grid import NestedDraws, NestedGrid
from fastresample.procedures.tuning._nested_last import after_steps
from fastresample.procedures.tuning._selection import Criterion

_FOREIGN = GridSearchCV, RandomizedSearchCV


def is_search(estimator: Any) -> bool:
    return type(_estimators.last_step(estimator)[1]) in _FOREIGN or holds_own_search(estimator)


def nested_model(
    name: str, estimator: Any, task: Task, request: Request, derived: frozenset[Output], mode: str
) -> Model:
    outer = Model([estimator], request, derived, Engine("generic", ""))
    prefix, search = _estimators.last_step(estimator)
    own_mode = getattr(search, "engine", "auto")
    try:
        if "generic" in (mode, own_mode):
            raise NoFastPath("engine='generic' was asked for")
        check_needs_no_real_fits(task, request)
        if request.keep_models or request.scorers:
            raise NoFastPath("keep='models' and scorers of the fitted model need real fits")
        if task.fit_weights.size and declines_weights(search):
            raise NoFastPath("it declines sample_weight; pass score_weight instead")
        if has_callbacks(search):
            raise NoFastPath("it has callbacks, which only real fits call")
        # By exact type, since a subclass may search in any way.
        nest: Callable[..., NestedModel] | None
        nest = _nested_scikit_learn if type(search) in _FOREIGN else None
        nest = vars(type(search)).get("_nested", nest)
        if nest is None:
            raise NoFastPath("it holds a search, which takes its own fast path in each split")
        inner_mode = own_mode if mode == "auto" else mode
        if search is estimator:
            nested: NestedModel = nest(search, outer, task, inner_mode)
            return nested
        transformer, whole = Transformer.of(estimator, task, request.seed)
        nested = nest(search, replace(outer, candidates=[search]), whole.task, inner_mode)
        model = after_steps(outer, transformer, whole, nested, prefix)
        if inner_mode == "exact" and model.engine.kind != "exact":
            raise NoFastPath(NOT_EXACT)
        return model
    except NoFastPath as obstacle:
        return replace(outer, engine=generic_engine(obstacle, mode, name))


def inner_model(
    outer: Model, candidates: Sequence[Any], criterion: Criterion, task: Task, mode: str
) -> Model:
    """The candidates on their fast path, checked once for all outer splits."""
    name, metrics = type(outer.candidates[0]).__name__, {criterion.name: criterion.metric}
    criterion.metric._check(criterion.truth_of(task))
    if rank_differently(candidates, metrics):
        raise NoFastPath("its candidates differ in what they can predict")
    request, derived = make_request(name, candidates, task, metrics, outer.request.seed)
    for candidate in candidates:
        offered = _estimators.offered_outputs(candidate, task.truth.is_classification)
        if not outer.request.outputs <= offered:
            raise NoFastPath("its candidates differ in what they can predict")
    model = choose_engine(name, candidates, task, request, derived, mode, None, Yardstick(metrics))
    if model.engine.kind == "generic":
        raise NoFastPath(model.engine.reason)
    return model


def nested_fields(outer: Model, inner: Model, cv: Any) -> dict[str, Any]:
    """What every `NestedModel` is made from."""
    engine = Engine(inner.engine.kind, f"nested search on {inner.engine.reason}")
    return {**vars(outer), "engine": engine, "inner": inner, "cv": cv}


def nested_grid(
    outer: Model,
    grid: Grid,
    criterion: Criterion,
    cv: Any,
    simplest_first: Ints | None,
    task: Task,
    mode: str,
) -> NestedGrid:
    inner = inner_model(outer, grid.candidates, criterion, task, mode)
    return NestedGrid(
        **nested_fields(outer, inner, cv),
        criterion=criterion,
        choices=[plain_params(setting) for setting in grid.settings],
        simplest_first=simplest_first,
    )


def _nested_scikit_learn(search: Any, outer: Model, task: Task, mode: str) -> NestedGrid:
    """With its own candidates, splits and score, and the first of the best."""
    if is_routing() and task.fit_weights.size:
        raise NoFastPath("metadata routing decides what is weighted; turn it off")
    try:
        _sklearn.check_parameters(search)
        if type(search) is GridSearchCV:
            grid = expand_grid(search.estimator, search.param_grid)
        else:
            grid = drawn_grid(search, 0 if search.random_state is None else search.random_state)
        for candidate in grid.candidates if search.scoring is None else ():
            if reason := why_score_is_its_own(candidate):
                raise NoFastPath(reason)
        cv = search.cv
        if not hasattr(cv, "split"):
            cv = check_cv(cv, task.y, classifier=is_classifier(search.estimator))
        model = nested_grid(outer, grid, _criterion(search, grid, task), cv, None, task, mode)
    except (ValueError, TypeError) as error:  # It is for scikit-learn to accept or refuse these.
        cause = error.__context__ if isinstance(error.__context__, NoFastPath) else error
        raise NoFastPath(str(cause).rstrip(".")) from None
    kind = NestedDraws if getattr(search, "random_state", 0) is None else NestedGrid
    return kind(**{**vars(model), "is_foreign": True})


def _criterion(search: Any, grid: Grid, task: Task) -> Criterion:
    scoring, refit, of_classes = search.scoring, search.refit, task.truth.is_classification
    if isinstance(refit, str) and isinstance(scoring, dict | list | tuple) and refit in scoring:
        scoring, refit = scoring[refit] if isinstance(scoring, dict) else refit, True
    if refit is not True or isinstance(scoring, dict | list | tuple):
        raise NoFastPath(f"the search has refit={refit!r:.40}; the fast path needs True or a name")
    if scoring is None:
        usual = "accuracy" if of_classes else "r2"
        scoring = _estimators.deviance_scorer(grid.candidates) or usual
    if not isinstance(scoring, str) and _sklearn.score_function(scoring) is None:
        raise NoFastPath("the search's scoring needs the fitted model; a name does not")
    ((name, metric),) = resolve_scoring(scoring, of_classes).items()
    is_weighted = bool(task.fit_weights.size) and metric._takes_weights
    is_weighted = is_weighted and _estimators.weight_argument(search) == "sample_weight"
    pos_label = 1 if metric.needs_pos_label else None
    return Criterion(name, metric, False, pos_label, "fit" if is_weighted else "none")
