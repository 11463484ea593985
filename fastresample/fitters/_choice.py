"""Choose between a fast path and the generic fitter, as the `engine` argument asks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastresample._core._predictions import Output
from fastresample._core._task import Task
from fastresample._core._warnings import WarningLog, warn_once
from fastresample._sklearn import untested_version, version_warning
from fastresample.fitters._check import Yardstick, check_paths
from fastresample.fitters._deprecations import probe_warnings
from fastresample.fitters._fast import PreparedPaths, Route, families_of
from fastresample.fitters._fast_path import CostOfVersion, Mismatch, NoFastPath, Recipe
from fastresample.fitters._model import Engine, Model
from fastresample.fitters._protocol import Request
from fastresample.fitters._registry import find_path
from fastresample.fitters.steps._after_steps import AfterSteps

ENGINE_MODES = ("auto", "exact", "fast", "generic")

_FEWEST_FITS_AFTER_STEPS = 20
"""The check fits a pipeline's earlier steps once more, and they may be most of its cost."""


def choose_engine(
    name: str,
    candidates: Sequence[Any],
    task: Task,
    request: Request,
    derived: frozenset[Output],
    mode: str,
    n_splits: int | None,
    yardstick: Yardstick | None = None,
) -> Model:
    plain = Model(candidates, request, derived, Engine("generic", ""))
    try:
        return _on_paths(plain, task, mode, n_splits, yardstick or Yardstick())
    except NoFastPath as obstacle:
        return replace(plain, engine=generic_engine(obstacle, mode, name))


def generic_engine(obstacle: Exception, mode: str, name: str | None = None) -> Engine:
    """What runs for want of a path, unless `mode` insists on one."""
    if mode == "fast":
        raise ValueError(
            f"engine='fast' is not possible{f' for {name}' if name else ''}: "
            f"{str(obstacle).rstrip('.')}. Use engine='auto'."
        ) from None
    if isinstance(obstacle, CostOfVersion):
        warn_once(version_warning(), UserWarning)
    return Engine("generic", str(obstacle))


def _on_paths(
    plain: Model, task: Task, mode: str, n_splits: int | None, yardstick: Yardstick
) -> Model:
    """Or raise `NoFastPath`."""
    try:
        model = _routed(plain, task, mode)
        fewest = 0 if mode == "fast" else max(_fewest_fits(route, task) for route in model._routes)
        if n_splits is not None and n_splits * len(model.candidates) < fewest:
            raise NoFastPath("too few fits to repay the fast path's check; engine='fast' skips it")
        warned = _try_out(model, task, mode, yardstick)
    except Exception as error:
        # A new version may drop a parameter, or give it a default that the path cannot read.
        version, is_known = untested_version(), type(error) in (NoFastPath, CostOfVersion)
        if version is None or is_known:
            raise
        what = error if isinstance(error, Mismatch) else f"its fast path raised {error!r}"
        raise CostOfVersion(f"on scikit-learn {version}, {what}") from error
    warned.pass_on_deprecations()
    return model


def model_without_steps(
    estimator: Any, task: Task, request: Request, mode: str, yardstick: Yardstick
) -> Model:
    """For a caller that compares an exact path with real fits itself. Or raise `NoFastPath`."""
    model = _routed(Model([estimator], request, frozenset(), Engine("generic", "")), task, "fast")
    if not model.is_compiled:  # Such steps may warn, fail or draw numbers on any split.
        raise NoFastPath("only a StandardScaler may precede the pipeline's last step")
    is_loose = mode != "fast" and model.engine.kind != "exact"
    if is_loose:
        _routed(model, task, mode)  # This mode may refuse what the other allows.
    if untested_version() or (is_loose and not model._draws):
        return _on_paths(model, task, mode, None, yardstick)
    return model


def _routed(model: Model, task: Task, mode: str) -> Model:
    if mode == "generic":
        raise NoFastPath("engine='generic' was asked for")
    routes, request = [find_path(each, task) for each in model.candidates], model.request
    if request.keep_models:
        raise NoFastPath("keep='models' needs real fits; keep='predictions' does not")
    if request.scorers:
        raise NoFastPath(
            f"the scorer {next(iter(request.scorers))!r} needs the fitted model; "
            "a metric from make_metric does not"
        )
    is_exact = all(path.is_exact_on(recipe, task) for path, recipe in routes)
    if mode == "exact" and not is_exact:
        raise NoFastPath("its fast path is equivalent, not exact; engine='auto' allows it")
    readers = [(p, each) for p, each in routes if each.steps is None and not p.casts_to_float32]
    if readers and task.matrix.is_low_precision:
        if mode != "fast" and any(path.exactness(recipe) == "exact" for path, recipe in readers):
            raise NoFastPath("X is float32, whose rounding the fast path lacks; pass float64")
        is_exact = False
    for path, recipe in routes:
        is_seeded = recipe.params.get("random_state") is not None
        if mode != "fast" and is_seeded and path.is_random(recipe):
            raise NoFastPath(
                "a fixed random_state asks for scikit-learn's own draws; leave it None "
                "and seed the run instead"
            )
    method = routes[0][0].method
    if any(recipe.steps is not None for _, recipe in routes):
        method += ", in the last step only; the steps before it are refitted"
    engine = Engine("exact" if is_exact else "equivalent", method)
    return replace(model, engine=engine, _routes=routes)


def _fewest_fits(route: Route, task: Task) -> int:
    path, recipe = route
    if recipe.steps is not None:
        return _FEWEST_FITS_AFTER_STEPS
    return 0 if path.is_random(recipe) else path.fewest_fits(recipe, task)


def _try_out(model: Model, task: Task, mode: str, yardstick: Yardstick) -> WarningLog:
    """Check the paths that need it. Gives the warnings that the real fits would raise."""
    warned, checked = WarningLog(), []
    for members in families_of(model._routes):
        candidate, (path, recipe) = model.candidates[members[0]], model._routes[members[0]]
        if recipe.steps is not None:
            warned.merge(_try_out_last_step(model, members, task, mode, yardstick))
        elif untested_version() or not (mode == "fast" or path.is_random(recipe)):
            if trial := path.trial(recipe, task):
                warned.merge(_check_trial(model, (path, trial[0]), trial[1]))
            else:
                checked.append(members)
        else:
            warned.merge(probe_warnings(candidate, recipe, task))
    if checked or mode != "fast":
        model._prepared = PreparedPaths(model._routes, task, model.request.seed)
        if checked:
            warned.merge(check_paths(model, model._prepared, checked, yardstick))
    return warned


def _check_trial(model: Model, route: Route, task: Task) -> WarningLog:
    alone = Model([_built(route[1])], model.request, frozenset(), Engine("exact", ""), [route])
    return check_paths(alone, PreparedPaths([route], task, model.request.seed), [[0]], Yardstick())


def _try_out_last_step(
    model: Model, members: Sequence[int], task: Task, mode: str, yardstick: Yardstick
) -> WarningLog:
    """Transform all rows once, and try the path on them as if they were the data."""
    path, recipes = model._routes[members[0]][0], [model._routes[at][1] for at in members]
    steps = AfterSteps(path, recipes, task, model.request.seed)
    transformed = steps.transform_all()
    if mode != "fast":
        steps.check_gain(transformed)
    routes = [(path, replace(recipe, steps=None)) for recipe in recipes]
    inner = replace(model, candidates=[_built(recipe) for recipe in recipes], _routes=routes)
    return _try_out(inner, transformed, mode, yardstick)


def _built(recipe: Recipe) -> Any:
    last = recipe.estimator_type(**recipe.params)
    scaler = StandardScaler(with_mean=recipe.scaler.centres, with_std=recipe.scaler.scales)
    return make_pipeline(scaler, last) if recipe.scaler else last
